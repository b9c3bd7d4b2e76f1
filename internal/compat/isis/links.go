package isis

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// unusableMetric keeps a link out of the IGP's paths (RFC 5305 §3).
const unusableMetric = 1<<24 - 1

// end is a router's adjacency.
type end struct {
	router *system
	*adjacency
}

// link is two routers that list each other, or the same LAN.
type link struct {
	a, b end
	// lan names a LAN that other routers are on too.
	lan string
}

// findLinks makes the IGP's own check that a link is listed from both ends.
func findLinks(systems []*system, note Note) ([]link, error) {
	var links []link
	byID, towards := map[string]*system{}, map[*system]map[vertex][]*adjacency{}
	for _, s := range systems {
		byID[s.id], towards[s] = s, byNeighbour(s.adjacencies)
	}
	delete(byID, "")
	paired := map[*adjacency]bool{}
	for _, s := range systems {
		for _, a := range s.adjacencies {
			if other := byID[a.to.systemID]; other != nil && other != s && a.to.pseudonode == 0 && !paired[a] {
				links = append(links, pairUp(s, other, towards[s][a.to], towards[other][vertex{s.id, 0}], paired, note)...)
			}
		}
		for _, pseudonode := range slices.Sorted(maps.Keys(s.lans)) {
			var members []end
			for _, listed := range s.lans[pseudonode] {
				member := byID[listed.to.systemID]
				if onto := towards[member][vertex{s.id, pseudonode}]; len(onto) > 0 && !paired[onto[0]] {
					members, paired[onto[0]] = append(members, end{member, onto[0]}), true
				}
			}
			links = append(links, mesh(members, fmt.Sprintf("lan-%s.%02x", s, pseudonode), note)...)
			if len(links) > maxLinks {
				break
			}
		}
		if len(links) > maxLinks {
			return nil, fmt.Errorf("the database has more than the %d links that a Topology may have; a LAN counts one for each pair of its routers", maxLinks)
		}
	}
	for _, s := range systems {
		for _, a := range s.adjacencies {
			if !paired[a] {
				neighbour := a.to.systemID
				if other := byID[neighbour]; other != nil {
					neighbour = other.name
				}
				note("adjacencies are left out where the other end does not list them", s.name+" to "+neighbour)
			}
		}
	}
	return slices.DeleteFunc(links, func(l link) bool {
		unusable := max(l.a.metric, l.b.metric) >= unusableMetric
		if unusable {
			note("links are left out where an end has the greatest metric", l.String())
		}
		return unusable
	}), nil
}

func (l link) String() string { return l.a.router.name + "-" + l.b.router.name }

// pairUp matches the adjacencies of parallel links by their addresses, then by metric, and last by order.
func pairUp(a, b *system, out, back []*adjacency, paired map[*adjacency]bool, note Note) (links []link) {
	faces := func(x, y *adjacency) bool {
		return slices.ContainsFunc(x.remote, func(address netip.Addr) bool { return hasAddress(y.local, address) })
	}
	free := func(adjacencies []*adjacency) []*adjacency {
		return slices.DeleteFunc(slices.Clone(adjacencies), func(x *adjacency) bool { return paired[x] })
	}
	pair := func(match func(x, y *adjacency) bool) {
		for _, x := range free(out) {
			if i := slices.IndexFunc(back, func(y *adjacency) bool { return !paired[y] && match(x, y) }); i >= 0 {
				links, paired[x], paired[back[i]] = append(links, link{a: end{a, x}, b: end{b, back[i]}}), true, true
			}
		}
	}
	pair(func(x, y *adjacency) bool { return faces(x, y) || faces(y, x) })
	if x, y := len(free(out)), len(free(back)); min(x, y) > 0 && max(x, y) > 1 {
		note("the ends of parallel links are paired by metric and order where no addresses tie them, so check these", a.name+"-"+b.name)
	}
	pair(func(x, y *adjacency) bool { return x.metric == y.metric })
	pair(func(_, _ *adjacency) bool { return true })
	return links
}

// mesh turns a LAN into links that give the same paths: to cross it costs the metric of the router that enters it.
func mesh(members []end, name string, note Note) (links []link) {
	if len(members) > 2 {
		note("a LAN becomes a link for each pair of its routers, all in one risk group", name)
	} else {
		name = ""
	}
	for i, a := range members {
		for _, b := range members[i+1:] {
			links = append(links, link{a, b, name})
		}
		if len(links) > maxLinks {
			break
		}
	}
	return links
}

// riskGroups are those of either end.
func (l link) riskGroups() (groups []string) {
	if l.lan != "" {
		groups = append(groups, l.lan)
	}
	numbers := slices.Concat(l.a.riskGroups, l.b.riskGroups)
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, number := range slices.Compact(numbers) {
		groups = append(groups, "srlg-"+number)
	}
	return groups
}
