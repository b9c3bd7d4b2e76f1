package ipam

import (
	"net/netip"

	"go4.org/netipx"
)

// NodeAddress returns a block's first address, which is the node's and never a pod's.
func NodeAddress(block netip.Prefix) netip.Addr { return block.Addr().Next() }

// podRange returns the addresses that a block has for pods. The last is left out: in IPv4 it looks like a broadcast.
func podRange(block netip.Prefix) netipx.IPRange {
	return netipx.IPRangeFrom(NodeAddress(block).Next(), netipx.PrefixLastIP(block).Prev())
}

// Size counts the addresses that a block has for pods, up to 2^32.
func Size(block netip.Prefix) int64 {
	const reserved, mostBits = 3, 32
	hostBits := block.Addr().BitLen() - block.Bits()
	if hostBits > mostBits {
		return 1 << mostBits
	}
	return max(0, int64(1)<<hostBits-reserved)
}
