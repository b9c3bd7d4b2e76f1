package plan

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

type routesInput struct {
	cluster        *cluster
	domainPrefixes []netip.Prefix
	limit          uint32
}

type routing struct {
	routes   map[dataplane.RouteKey]dataplane.Route
	domain   []netip.Prefix
	warnings []*Problem
}

func planRoutes(in routesInput) routing {
	c := in.cluster
	out := routing{routes: map[dataplane.RouteKey]dataplane.Route{}, domain: slices.Clone(in.domainPrefixes)}

	// What protects the node comes first, and is never left out.
	for _, cidr := range c.ranges {
		out.routes[keyOf(cidr)] = dataplane.Route{Kind: dataplane.RouteUnreachable}
	}
	out.routes[keyOf(c.locators.Block)] = dataplane.Route{Kind: dataplane.RouteForbidden}
	for _, m := range c.members() {
		if m.locator.IsValid() { // a node keeps its locator when the chart's block changes
			out.routes[keyOf(m.locator.Block())] = dataplane.Route{Kind: dataplane.RouteForbidden}
		}
		if m.address.IsValid() {
			out.domain = append(out.domain, netip.PrefixFrom(m.address, m.address.BitLen()))
		}
	}
	for _, block := range c.self.blocks {
		out.routes[keyOf(block)] = dataplane.Route{Kind: dataplane.RouteLocal, Node: c.self.name}
	}

	for _, peer := range c.peers {
		for _, block := range peer.blocks {
			if len(out.routes) >= int(in.limit) {
				out.warn(v1alpha1.ReasonTableFull, "limits.routes is %d: block %s of node %s, and those after it, have no route", in.limit, block, peer.name)
				return out
			}
			out.addPeerBlock(c, peer, block)
		}
	}
	return out
}

func (out *routing) addPeerBlock(c *cluster, peer *member, block netip.Prefix) {
	if slices.ContainsFunc(c.self.blocks, block.Overlaps) {
		out.warn(v1alpha1.ReasonRangesOverlap, "block %s of node %s overlaps one of this node's, and has no route", block, peer.name)
		return
	}
	if tunnel, ok := c.tunnel(peer, srv6.DecapsulationOf(block.Addr())); ok {
		out.routes[keyOf(block)] = dataplane.Route{Kind: dataplane.RouteTunnel, Node: peer.name, Tunnel: tunnel}
	} else if _, taken := out.routes[keyOf(block)]; !taken {
		out.routes[keyOf(block)] = dataplane.Route{Kind: dataplane.RouteUnreachable, Node: peer.name}
	}
}

func (out *routing) warn(reason, format string, args ...any) {
	out.warnings = append(out.warnings, Problemf(reason, format, args...))
}

func keyOf(prefix netip.Prefix) dataplane.RouteKey {
	return dataplane.RouteKey{Network: dataplane.DefaultNetwork, Prefix: prefix}
}
