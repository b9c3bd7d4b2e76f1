package plan

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

// export returns the VPN routes for what this node has of a network (RFC 9252 §5.1, §5.2).
func (c *cluster) export(plane *member, n *tenant.Network, prefixes []netip.Prefix) (routes []*bgp.VPNRoute) {
	self, vpn := c.self, n.VPN
	if len(vpn.Export) == 0 || !c.hasPublished(plane) || !self.routerID.Is4() {
		return nil
	}
	var paths byFamily[*bgp.VPNPath]
	for _, family := range srv6.Families {
		paths[family] = &bgp.VPNPath{
			NextHop: plane.address, Targets: vpn.Export, Colors: keep([]uint32{vpn.Color}, func(color uint32) bool { return color != 0 }),
			SID: plane.locator.TenantSID(uint16(n.Number), family), Behavior: family.Decapsulation(), Structure: plane.sidStructure(),
		}
	}
	distinguisher := ptr.Deref(vpn.Distinguisher, bgp.AssignedBy(self.routerID, uint16(n.Number)))
	slices.SortFunc(prefixes, netipx.ComparePrefix)
	for _, prefix := range slices.Compact(prefixes) {
		routes = append(routes, &bgp.VPNRoute{Prefix: prefix, Distinguisher: distinguisher, VPNPath: paths[srv6.FamilyOf(prefix.Addr())]})
	}
	return routes
}

func (m *member) sidStructure() bgp.Structure {
	return bgp.Structure{Block: uint8(m.locator.Block().Bits()), Node: srv6.NodeBits, Function: srv6.FunctionBits}
}

// withVPNs adds the tenants' part to a speaker's work.
func withVPNs(work bgp.Config, tenants []ownRouting) bgp.Config {
	for _, t := range tenants {
		if t.vpn != nil {
			work.VPNRoutes, work.ImportTargets = append(work.VPNRoutes, t.exports...), append(work.ImportTargets, t.vpn.Import...)
		}
	}
	slices.Sort(work.ImportTargets)
	work.ImportTargets = slices.Compact(work.ImportTargets)
	return work
}
