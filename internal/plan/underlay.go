package plan

import (
	"cmp"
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
	// Subnets are what it reaches with no router.
	Subnets  []netip.Prefix
	Ethernet bool
	// GSOSize is the largest GSO packet that it takes in both families.
	GSOSize int
	// VXLANPort is set if it is a VXLAN device.
	VXLANPort uint16
}

// Underlay is how a node's tunnels leave it.
type Underlay struct {
	// Address is the IPv6 one of the tunnels. The node may lack either of the two.
	Address, IPv4 netip.Addr
	Uplinks       []dataplane.Interface
	Subnets       []netip.Prefix
	// MTU is that of the uplink named Narrowest.
	MTU       int
	Narrowest string
	// GSOSize is the least of the uplinks'.
	GSOSize int
	// Own are all of the node's addresses, and Internal those of them that its Node lists.
	Own, Internal []netip.Addr
	// VXLANOwner is another's device that listens on our VXLAN port.
	VXLANOwner string
}

// ChooseUnderlay picks the tunnel addresses and the uplinks. It keeps a previous address for as long as that is as
// good as any other, so that a passing virtual address does not move the tunnels.
func ChooseUnderlay(cfg config.Config, node Node, interfaces []Interface, previous ...netip.Addr) (Underlay, *Problem) {
	underlay := Underlay{Own: addressesOf(interfaces)}
	underlay.Internal = keep(node.Addresses, func(addr netip.Addr) bool { return slices.Contains(underlay.Own, addr) })
	if i := slices.IndexFunc(interfaces, func(iface Interface) bool { return iface.VXLANPort == cfg.VXLAN.Port }); i >= 0 {
		underlay.VXLANOwner = interfaces[i].Name
	}

	named := keep(interfaces, func(iface Interface) bool { return matchesAny(cfg.Underlay.Interfaces, iface.Name) })
	if len(named) == 0 && len(cfg.Underlay.Interfaces) > 0 {
		return Underlay{}, Problemf(v1alpha1.ReasonNoUplink, "no interface of node %s matches underlay.interfaces %q", node.Name, cfg.Underlay.Interfaces)
	}

	choice := addressChoice{interfaces: interfaces, preferred: slices.Concat(previous, underlay.Internal)}
	for _, family := range srv6.Families {
		if ranges := keep(cfg.Underlay.CIDRs, func(r netip.Prefix) bool { return srv6.FamilyOf(r.Addr()) == family }); ranges != nil {
			if choice.pick(family, keep(underlay.Own, func(addr netip.Addr) bool { return cidr.Covered(cidr.Only(addr), ranges) })); !choice.picked[family].IsValid() {
				return Underlay{}, Problemf(reasonNoAddress(family), "node %s has no %s address in underlay.cidrs %v", node.Name, family, cfg.Underlay.CIDRs)
			}
		}
	}
	choice.complete(named, holders(interfaces, node.Addresses...))
	underlay.IPv4, underlay.Address = choice.picked[srv6.IPv4], choice.picked[srv6.IPv6]

	uplinks := named
	if len(uplinks) == 0 {
		uplinks = choice.holders()
	}
	if len(choice.holders()) == 0 {
		return Underlay{}, noAddress(node.Name, srv6.IPv6)
	}
	return underlay.over(uplinks, cfg.Underlay.MTU)
}

// addressChoice picks one address of each family.
type addressChoice struct {
	interfaces []Interface
	// preferred has the best last.
	preferred []netip.Addr
	picked    byFamily[netip.Addr]
}

// pick does nothing for a family that has its address.
func (c *addressChoice) pick(family srv6.Family, among []netip.Addr) {
	among = keep(among, func(addr netip.Addr) bool { return srv6.FamilyOf(addr) == family })
	if len(among) == 0 || c.picked[family].IsValid() {
		return
	}
	c.picked[family] = slices.MinFunc(among, netip.Addr.Compare)
	for _, preferred := range c.preferred {
		if slices.Contains(among, preferred) {
			c.picked[family] = preferred
		}
	}
}

// complete takes what is still missing from the named interfaces, or else from those that Kubernetes itself uses. The
// second family comes from the interface of the first, so that it brings no further uplink, and no smaller MTU.
func (c *addressChoice) complete(named, kubernetes []Interface) {
	for _, family := range []srv6.Family{srv6.IPv6, srv6.IPv4} {
		c.pick(family, addressesOf(named))
		c.pick(family, addressesOf(c.holders()))
		if len(c.holders()) == 0 || (len(named) > 0 && family == srv6.IPv6) {
			c.pick(family, addressesOf(kubernetes))
		}
	}
}

func (c *addressChoice) holders() []Interface { return holders(c.interfaces, c.picked[:]...) }

func reasonNoAddress(family srv6.Family) string {
	if family == srv6.IPv4 {
		return v1alpha1.ReasonNoIPv4Address
	}
	return v1alpha1.ReasonNoIPv6Address
}

func noAddress(node string, family srv6.Family) *Problem {
	return Problemf(reasonNoAddress(family), "node %s has no %s address for its tunnels: give its uplink a routable one, "+
		"or name another interface in underlay.interfaces", node, family)
}

// over completes an Underlay with its uplinks, and with the MTU of the narrowest.
func (u Underlay) over(uplinks []Interface, mostMTU int) (Underlay, *Problem) {
	narrowest := slices.MinFunc(uplinks, func(a, b Interface) int { return a.MTU - b.MTU })
	u.MTU, u.Narrowest = min(narrowest.MTU, cmp.Or(mostMTU, narrowest.MTU)), narrowest.Name
	u.GSOSize = slices.MinFunc(uplinks, func(a, b Interface) int { return a.GSOSize - b.GSOSize }).GSOSize
	for _, uplink := range uplinks {
		if !uplink.Ethernet {
			return Underlay{}, Problemf(v1alpha1.ReasonNoUplink,
				"%s cannot carry the tunnels of %s: name the Ethernet interfaces that do in underlay.interfaces", uplink.Name, cmp.Or(u.Address, u.IPv4))
		}
		u.Uplinks, u.Subnets = append(u.Uplinks, dataplane.Interface{Name: uplink.Name, Index: uplink.Index}), append(u.Subnets, uplink.Subnets...)
	}
	return u, nil
}

// bigGSO returns the size of pods' GSO packets, or 0 for the usual one. TCP stays far enough below it for any outer header.
func (u Underlay) bigGSO(wanted bool) (int, []*Problem) {
	const usual = 64 << 10
	switch {
	case !wanted:
		return 0, nil
	case u.GSOSize <= usual:
		return 0, []*Problem{Problemf(v1alpha1.ReasonNoBigTCP,
			"bigTCP has no effect until each uplink takes larger packets: ip link set %s gso_max_size 196608 gso_ipv4_max_size 196608", u.Uplinks[0].Name)}
	}
	return u.GSOSize, nil
}

func holders(interfaces []Interface, addrs ...netip.Addr) []Interface {
	return keep(interfaces, func(iface Interface) bool {
		return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return slices.Contains(iface.Addresses, addr) })
	})
}

func addressesOf(interfaces []Interface) (addrs []netip.Addr) {
	for _, iface := range interfaces {
		addrs = append(addrs, iface.Addresses...)
	}
	return addrs
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // config has checked the patterns
		return matched
	})
}
