package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/cidr"
)

// guard keeps another cluster's prefixes from taking this one's traffic, or the tunnels' own.
type guard struct {
	ranges []namedRanges
	// addresses are sorted.
	addresses []netip.Addr
}

type namedRanges struct {
	what   string
	ranges []netip.Prefix
}

// ownRanges are the cluster's, as the chart and Kubernetes give them.
type ownRanges struct{ pods, services, moreServices []netip.Prefix }

// special are the ranges that no pod has. The data plane keeps IPv4 routes within the first.
var special = cidr.Parse([]string{"::/8", "fe80::/10", "ff00::/8", "0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3"})

func (r *router) newGuard() *guard {
	pods, sids := slices.Clone(r.ownRanges.pods), []netip.Prefix{r.cluster.locators.Block}
	addresses := slices.AppendSeq(slices.Clone(r.ownAddresses), maps.Keys(r.peering.byAddress))
	addresses = slices.AppendSeq(addresses, maps.Keys(r.cluster.roles))
	for _, m := range r.cluster.members() {
		pods = append(pods, keep(m.blocks, func(block netip.Prefix) bool { return !cidr.Covered(block, r.ownRanges.pods) })...)
	}
	for _, e := range r.endpoints {
		if e.member == nil {
			addresses = slices.AppendSeq(append(addresses, e.address), maps.Keys(e.serves))
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return &guard{addresses: addresses, ranges: []namedRanges{
		{"this cluster's pod range", pods},
		{"this cluster's Service range", slices.Concat(r.ownRanges.services, r.ownRanges.moreServices)},
		{"the SID block", sids},
		{"the special range", special},
	}}
}

func (g *guard) check(prefix netip.Prefix) error {
	for _, named := range g.ranges {
		if i := slices.IndexFunc(named.ranges, prefix.Overlaps); i >= 0 {
			return fmt.Errorf("it overlaps %s %s", named.what, named.ranges[i])
		}
	}
	if i, _ := slices.BinarySearchFunc(g.addresses, prefix.Addr(), netip.Addr.Compare); i < len(g.addresses) && prefix.Contains(g.addresses[i]) {
		return fmt.Errorf("it holds %s, which tunnels or BGP sessions must reach by the underlay", g.addresses[i])
	}
	return nil
}
