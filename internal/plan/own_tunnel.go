package plan

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// A node advertises its own tunnels as Calico-VPP does: one for each family, whose number is the colour.
const ownTunnelPreference = 11

// advertisements returns the two steps by which others reach this node's pods: its blocks, and its tunnels.
func (c *cluster) advertisements() (prefixes []*bgp.Prefix, policies []*bgp.Policy) {
	self := c.self
	has := map[srv6.Family]bool{}
	for _, block := range self.blocks {
		prefixes = append(prefixes, &bgp.Prefix{Prefix: block, NextHop: self.podPlane().address})
		has[srv6.FamilyOf(block.Addr())] = true
	}
	for _, family := range srv6.Families {
		if has[family] {
			policies = append(policies, c.advertiseTunnel(family))
		}
	}
	return prefixes, policies
}

func (c *cluster) advertiseTunnel(family srv6.Family) *bgp.Policy {
	self := c.self.podPlane()
	tunnel := c.tunnel(self, family.Decapsulation())
	var segments []bgp.Segment
	if !tunnel.Routable {
		segments = append(segments, bgp.Segment{SID: tunnel.Endpoint})
	}
	segments = append(segments, bgp.Segment{
		SID: tunnel.SID, Behavior: family.Decapsulation(), Structure: self.sidStructure(),
	})
	return &bgp.Policy{
		PolicyKey: bgp.PolicyKey{Color: uint32(family), Endpoint: self.address}, NextHop: self.address,
		Preference: ownTunnelPreference, BindingSID: self.locator.TunnelBindingSID(family),
		Lists: []bgp.List{{Weight: 1, Segments: segments}},
	}
}

// ownTunnel says whether a route is the tunnel that its endpoint advertises for itself. The next hop alone does not
// tell, since SRv6-PI sets that to the endpoint too.
func (c *cluster) ownTunnel(route *bgp.Policy, from *peer) (srv6.Tunnel, bool) {
	if addressed(route) || route.NextHop != route.Endpoint || len(route.Lists) != 1 || route.Lists[0].MPLS {
		return srv6.Tunnel{}, false
	}
	if m := c.byName[route.Endpoint.String()]; m != nil && route.Via.Peer != m.address && route.Via.OriginID != m.routerID {
		return srv6.Tunnel{}, false
	}

	segments := route.Lists[0].Segments
	routable := len(segments) == 1
	if !routable && (len(segments) != 2 || segments[0].SID != route.Endpoint) {
		return srv6.Tunnel{}, false
	}
	last := segments[len(segments)-1]
	family := from.behaviorOf(last).Delivers()
	return srv6.Tunnel{Endpoint: route.Endpoint, SID: last.SID, Routable: routable}, family != srv6.AnyFamily && route.Color == uint32(family)
}

// checkOwnTunnel keeps a peer from leading a tunnel back into this cluster.
func (c *cluster) checkOwnTunnel(tunnel srv6.Tunnel) *Problem {
	for _, segment := range []netip.Addr{tunnel.Endpoint, tunnel.SID} {
		if err := c.checkUnderlay(segment); err != nil {
			return invalidSegment(err)
		}
	}
	if owner := c.ownerOf(tunnel.SID); owner != nil && owner.address != tunnel.Endpoint {
		return invalidSegmentf("%s is in the locator of %s: clusters that peer need disjoint locators.firstNode and lastNode", tunnel.SID, owner.name)
	}
	return nil
}
