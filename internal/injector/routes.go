package injector

import (
	"cmp"
	"math"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// route is a path as one peer is sent it.
type route struct {
	*bgp.Policy
	subject *Subject
	path    *path
	to      *audience
}

// routesFor returns all of a peer's routes in order of NLRI, which no two share.
func routesFor(peer Peer, entries []entry) []route {
	routes := make([]route, 0, len(entries))
	for i := range entries {
		for j := range entries[i].Offers {
			if offered := &entries[i].Offers[j]; offered.To.reaches(peer) {
				routes = offered.appendRoutes(routes, &entries[i].Subject)
			}
		}
	}
	slices.SortStableFunc(routes, func(a, b route) int { return compareSRPolicy(a.PolicyKey, b.PolicyKey) })
	for rest := routes; len(rest) > 0; {
		rivals := 1
		for rivals < len(rest) && compareSRPolicy(rest[0].PolicyKey, rest[rivals].PolicyKey) == 0 {
			rivals++
		}
		if rivals > 1 {
			distinguish(rest[:rivals])
		}
		rest = rest[rivals:]
	}
	return routes
}

func (o *offer) appendRoutes(routes []route, subject *Subject) []route {
	for i := range o.Paths {
		policy := o.Paths[i].Route
		if o.To.RouterIDs {
			targeted := *policy
			targeted.Headends = o.To.routeTargets()
			policy = &targeted
		}
		routes = append(routes, route{policy, subject, &o.Paths[i], &o.To})
	}
	return routes
}

// compareSRPolicy takes the candidate paths of one SR policy for equal.
func compareSRPolicy(a, b bgp.PolicyKey) int {
	return cmp.Or(a.Endpoint.Compare(b.Endpoint), cmp.Compare(a.Color, b.Color))
}

// usualDistinguisher is that of an SRPolicy's path that has no rival for it. It is the discriminator, as RFC 9256 §2.5
// has it, or else shows the preference, far from the numbers that people choose.
func usualDistinguisher(preference, discriminator uint32) uint32 {
	return cmp.Or(discriminator, 1_000_000_000+preference%1_000_000_000)
}

// distinguish numbers the candidate paths of one SR policy, given by name and place, and sorts them by number.
// At equal preference the higher distinguisher wins (RFC 9256 §2.9), so the numbers must run as the paths would rank in
// a cluster: by discriminator, name and place. A route that was given with its NLRI keeps it.
func distinguish(rivals []route) {
	type claim struct {
		*route
		number int64
	}
	var claims []claim
	fixed, discriminated := map[int64]bool{}, map[uint32]bool{}
	for i, rival := range rivals {
		if rival.subject.SRPolicy == "" {
			fixed[int64(rival.Distinguisher)] = true
			continue
		}
		claims = append(claims, claim{&rivals[i], int64(rival.Distinguisher)})
		discriminated[rival.Preference] = discriminated[rival.Preference] || rival.path.Discriminator > 0
	}
	for i, c := range claims {
		if discriminated[c.Preference] {
			claims[i].number = int64(c.path.Discriminator)
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(b.number, a.number) })

	// The best of a tie keeps the number, so a path that comes or goes never puts a worse one in its place for a moment.
	ceiling := int64(math.MaxUint32)
	for i := range claims {
		for ceiling = min(ceiling, claims[i].number); fixed[ceiling]; {
			ceiling--
		}
		claims[i].number = ceiling
		ceiling--
	}
	// Those that ran out of room push the others back up. 0 is left to the tunnels that endpoints advertise.
	floor := int64(1)
	for _, c := range slices.Backward(claims) {
		for floor = max(floor, c.number); fixed[floor]; {
			floor++
		}
		c.renumber(uint32(floor))
		floor++
	}
	slices.SortFunc(rivals, func(a, b route) int { return cmp.Compare(a.Distinguisher, b.Distinguisher) })
}

func (r *route) renumber(distinguisher uint32) {
	if r.Distinguisher != distinguisher {
		renumbered := *r.Policy
		renumbered.Distinguisher = distinguisher
		r.Policy = &renumbered
	}
}

func findRoute(routes []route, key bgp.PolicyKey) (route, bool) {
	i, found := slices.BinarySearchFunc(routes, key, func(r route, key bgp.PolicyKey) int { return r.Compare(key) })
	if !found {
		return route{}, false
	}
	return routes[i], true
}

func policies(routes []route) []*bgp.Policy {
	policies := make([]*bgp.Policy, len(routes))
	for i, r := range routes {
		policies[i] = r.Policy
	}
	return policies
}
