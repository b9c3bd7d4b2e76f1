package plan

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// heardPath is an SR Policy route that concerns this headend.
type heardPath struct {
	*bgp.Policy
	from *peer
	// own is set if the route is the tunnel that its endpoint advertises for itself.
	own *srv6.Tunnel
	// refusal says why the route counts as withdrawn.
	refusal *Problem
	// better is set if BGP prefers another peer's route with the same NLRI.
	better *peer
}

type heardInput struct {
	cluster *cluster
	peering *peering
	routes  []*bgp.Policy
	byBGP   bool
}

type heard struct {
	paths []heardPath
	// counts has the number of routes from each peer.
	counts map[netip.Addr]int64
}

// readHeard applies RFC 9830 §4.2 to all that the peers have sent.
func readHeard(in heardInput) heard {
	out := heard{counts: map[netip.Addr]int64{}}
	for routes := range runs(in.routes, func(route *bgp.Policy) bgp.PolicyKey { return route.PolicyKey }) {
		first := len(out.paths)
		for _, route := range routes {
			out.counts[route.Via.Peer]++
			if path, concerns := in.read(route); concerns {
				out.paths = append(out.paths, path)
			}
		}
		chooseBest(out.paths[first:])
	}
	return out
}

func (in heardInput) read(route *bgp.Policy) (path heardPath, concerns bool) {
	c, from := in.cluster, in.peering.byAddress[route.Via.Peer]
	forOthers := len(route.Headends) > 0 && !slices.Contains(route.Headends, c.self.routerID)
	if from == nil || forOthers || route.Endpoint == c.self.planeOf(route.Endpoint).address {
		return path, false
	}

	path = heardPath{Policy: route, from: from}
	if tunnel, own := c.ownTunnel(route, from); own {
		path.own, path.refusal = &tunnel, c.checkOwnTunnel(tunnel)
		toldByKubernetes := !in.byBGP && c.byName[route.Endpoint.String()] != nil
		return path, !toldByKubernetes && !from.ignorePrefixes
	}
	switch {
	case route.Malformed != "":
		path.refusal = &Problem{v1alpha1.ReasonMalformedRoute, route.Malformed}
	case from.ignorePolicies:
		path.refusal = &Problem{v1alpha1.ReasonPoliciesIgnored, "the BGPPeer has ignorePolicies"}
	case route.OtherTargets && len(route.Headends) == 0:
		path.refusal = Problemf(v1alpha1.ReasonNoRouteTarget,
			"none of its route targets is a router ID (RFC 9830 §4.2.1); this node's is %s", c.self.routerID)
	case !addressed(route) && !from.lenient:
		path.refusal = &Problem{v1alpha1.ReasonNoRouteTarget,
			"it has neither a route target nor NO_ADVERTISE (RFC 9830 §4.2.1), and the BGPPeer does not have lenientPolicies"}
	}
	return path, true
}

// addressed says whether a route tells which headends it is for.
func addressed(route *bgp.Policy) bool {
	return len(route.Headends) > 0 || route.OtherTargets || route.NoAdvertise
}

// chooseBest leaves one of the routes for an NLRI to compete. An endpoint's own tunnel is a class apart, so that
// nobody else's route can take its place.
func chooseBest(paths []heardPath) {
	for i := range paths {
		best := &paths[i]
		for j := range paths {
			if other := &paths[j]; other.refusal == nil && (other.own == nil) == (best.own == nil) && other.Via.Compare(best.Via) < 0 {
				best = other
			}
		}
		if best != &paths[i] {
			paths[i].better = best.from
		}
	}
}

// behaviorOf returns the behaviour that a segment states, as far as this peer is believed.
func (p *peer) behaviorOf(segment bgp.Segment) srv6.Behavior {
	if segment.Unflagged && !p.lenient {
		return 0
	}
	return segment.Behavior
}
