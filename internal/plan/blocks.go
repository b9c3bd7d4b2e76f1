package plan

import (
	"net/netip"
	"slices"
)

// ParseCIDRs reads an object's ranges. It passes over what the API server's validation would have refused.
func ParseCIDRs[S ~string](cidrs []S) []netip.Prefix {
	var blocks []netip.Prefix
	for _, cidr := range cidrs {
		if block, err := netip.ParsePrefix(string(cidr)); err == nil {
			blocks = append(blocks, block.Masked())
		}
	}
	return blocks
}

// OpenBlocks returns those of a node's blocks from which new pods get addresses. A block of a range that has since
// left the chart stays routed for the pods that it has, but takes no more.
func OpenBlocks(blocks, podCIDRs, ranges []netip.Prefix) []netip.Prefix {
	return keep(blocks, func(block netip.Prefix) bool { return slices.Contains(podCIDRs, block) || covered(block, ranges) })
}

func covered(block netip.Prefix, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Bits() <= block.Bits() && r.Contains(block.Addr()) })
}

// OfFamily returns the prefixes that are of an address's family.
func OfFamily(prefixes []netip.Prefix, like netip.Addr) []netip.Prefix {
	return keep(prefixes, func(p netip.Prefix) bool { return p.Addr().Is4() == like.Is4() })
}
