package lab

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"sixlane.dev/sixlane/internal/lab/topology"
)

var defaultPodRanges = Site(0).podRanges()

// NodeAddresses returns a node's addresses, the primary one first.
func (l *Lab) NodeAddresses(node string) []netip.Addr {
	return primaryFirst(l, l.Topology.Addresses(node))
}

// ServiceRanges returns the ranges of ClusterIPs, the primary one first.
func (l *Lab) ServiceRanges() []netip.Prefix { return primaryFirst(l, l.Options.Site.serviceRanges()) }

// DNSAddresses returns the ClusterIPs of kube-dns, the primary one first.
func (l *Lab) DNSAddresses() []netip.Addr { return primaryFirst(l, l.Options.Site.dnsAddresses()) }

func (l *Lab) apiServer() netip.AddrPort {
	return netip.AddrPortFrom(l.NodeAddresses(topology.Master)[0], 6443)
}

// clusterCIDRs are the pod ranges as Kubernetes takes them: one of each family.
func (l *Lab) clusterCIDRs() []netip.Prefix {
	candidates := append(slices.Concat(l.Options.Values, l.Options.Site.values()).podRanges(), defaultPodRanges...)
	first := func(is func(netip.Addr) bool) netip.Prefix {
		return candidates[slices.IndexFunc(candidates, func(p netip.Prefix) bool { return is(p.Addr()) })]
	}
	return primaryFirst(l, []netip.Prefix{first(netip.Addr.Is6), first(netip.Addr.Is4)})
}

// primaryFirst orders a list in which IPv6 comes before IPv4.
func primaryFirst[T netip.Addr | netip.Prefix](l *Lab, ipv6First []T) []T {
	ordered := slices.Clone(ipv6First)
	if l.Options.IPv4Primary {
		slices.Reverse(ordered)
	}
	return ordered
}

func commaSeparated[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ",")
}
