package plan

import (
	"net/netip"
	"path"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// Interface is one of the node's own interfaces, with its routable addresses.
type Interface struct {
	Name      string
	Index     int
	MTU       int
	Addresses []netip.Addr
	Ethernet  bool
}

// Underlay is how a node's tunnels leave it.
type Underlay struct {
	Address netip.Addr
	Uplinks []dataplane.Interface
	PodMTU  int
	// Own are all of the node's addresses, and Internal those of them that its Node lists.
	Own, Internal []netip.Addr
}

// ChooseUnderlay picks the tunnel address and the uplinks. It keeps the previous address for as long as that is as
// good as any other, so that a passing virtual address does not move the tunnels.
func ChooseUnderlay(cfg config.Config, node Node, interfaces []Interface, previous netip.Addr) (Underlay, *Problem) {
	var underlay Underlay
	for _, iface := range interfaces {
		underlay.Own = append(underlay.Own, iface.Addresses...)
	}
	underlay.Internal = keep(node.Addresses, func(addr netip.Addr) bool { return slices.Contains(underlay.Own, addr) })

	named := keep(interfaces, func(iface Interface) bool { return matchesAny(cfg.Underlay.Interfaces, iface.Name) })
	if len(named) == 0 && len(cfg.Underlay.Interfaces) > 0 {
		return Underlay{}, Problemf(v1alpha1.ReasonNoUplink, "no interface of node %s matches underlay.interfaces %q", node.Name, cfg.Underlay.Interfaces)
	}

	candidates, problem := tunnelAddresses(cfg.Underlay.CIDRs, node, interfaces, named)
	if problem != nil {
		return Underlay{}, problem
	}
	underlay.Address = slices.MinFunc(candidates, netip.Addr.Compare)
	for _, preferred := range slices.Concat([]netip.Addr{previous}, underlay.Internal) {
		if slices.Contains(candidates, preferred) {
			underlay.Address = preferred // the last that fits is the best
		}
	}

	uplinks := named
	if len(uplinks) == 0 {
		uplinks = holders(interfaces, underlay.Address)
	}
	return underlay.over(uplinks, cfg)
}

// tunnelAddresses returns the addresses that would do: those in underlay.cidrs, or else those of the named
// interfaces, or else those of the interfaces that Kubernetes itself uses.
func tunnelAddresses(cidrs []netip.Prefix, node Node, interfaces, named []Interface) ([]netip.Addr, *Problem) {
	if len(cidrs) > 0 {
		found := keep(ipv6Of(interfaces), func(addr netip.Addr) bool { return cidr.Covered(cidr.Only(addr), cidrs) })
		if len(found) == 0 {
			return nil, Problemf(v1alpha1.ReasonNoIPv6Address, "node %s has no IPv6 address in underlay.cidrs %v", node.Name, cidrs)
		}
		return found, nil
	}
	if found := ipv6Of(named); len(found) > 0 {
		return found, nil
	}
	if found := ipv6Of(holders(interfaces, node.Addresses...)); len(found) > 0 {
		return found, nil
	}
	return nil, Problemf(v1alpha1.ReasonNoIPv6Address,
		"node %s has no IPv6 address for its tunnels: give the interface of its InternalIP %v a global or unique local one, "+
			"or name another interface in underlay.interfaces", node.Name, node.Addresses)
}

// over completes an Underlay with its uplinks, and with the MTU of the narrowest.
func (u Underlay) over(uplinks []Interface, cfg config.Config) (Underlay, *Problem) {
	narrowest := slices.MinFunc(uplinks, func(a, b Interface) int { return a.MTU - b.MTU })
	mtu := narrowest.MTU
	if cfg.Underlay.MTU != 0 {
		mtu = min(mtu, cfg.Underlay.MTU)
	}
	for _, uplink := range uplinks {
		if !uplink.Ethernet {
			return Underlay{}, Problemf(v1alpha1.ReasonNoUplink,
				"%s cannot carry the tunnels of %s: name the Ethernet interfaces that do in underlay.interfaces", uplink.Name, u.Address)
		}
		u.Uplinks = append(u.Uplinks, dataplane.Interface{Name: uplink.Name, Index: uplink.Index})
	}
	var err error
	if u.PodMTU, err = srv6.PodMTU(mtu, cfg.MaxSegments); err != nil {
		return Underlay{}, Problemf(v1alpha1.ReasonMTUTooSmall, "%s: %v", narrowest.Name, err)
	}
	return u, nil
}

func holders(interfaces []Interface, addrs ...netip.Addr) []Interface {
	return keep(interfaces, func(iface Interface) bool {
		return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return slices.Contains(iface.Addresses, addr) })
	})
}

func ipv6Of(interfaces []Interface) []netip.Addr {
	var addrs []netip.Addr
	for _, iface := range interfaces {
		addrs = append(addrs, keep(iface.Addresses, netip.Addr.Is6)...)
	}
	return addrs
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // config has checked the patterns
		return matched
	})
}
