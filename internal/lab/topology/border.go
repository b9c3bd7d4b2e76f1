package topology

import (
	"net/netip"
	"slices"
)

// Border returns the host at which another lab may be joined: basic's gateway, or the backbone's first router.
func (t Topology) Border() Host {
	return t.Hosts[slices.IndexFunc(t.Hosts, func(host Host) bool { return host.Role == Gateway || host.Role == Router })]
}

// Underlay returns what a joined lab may reach: every link's subnet, and the routers' End SIDs.
func (t Topology) Underlay() []netip.Prefix {
	var underlay []netip.Prefix
	for _, link := range t.Cables() {
		for _, address := range slices.Concat(link.A.Addresses, link.B.Addresses) {
			if subnet := address.Masked(); !slices.Contains(underlay, subnet) {
				underlay = append(underlay, subnet)
			}
		}
	}
	for _, router := range t.WithRole(Router) {
		for _, sid := range router.Loopback {
			underlay = append(underlay, netip.PrefixFrom(sid, sid.BitLen()))
		}
	}
	return underlay
}
