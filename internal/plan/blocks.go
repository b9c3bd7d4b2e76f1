package plan

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/cidr"
)

// OpenBlocks returns those of a node's blocks from which new pods get addresses. A block of a range that has since
// left the chart stays routed for the pods that it has, but takes no more.
func OpenBlocks(blocks, podCIDRs, ranges []netip.Prefix) []netip.Prefix {
	return keep(blocks, func(block netip.Prefix) bool { return slices.Contains(podCIDRs, block) || cidr.Covered(block, ranges) })
}
