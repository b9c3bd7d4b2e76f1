package capture

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"sixlane.dev/sixlane/internal/srv6"
)

const csidLen, probeFunction = 2, 0xe001

// Ahead returns the SIDs that a packet has yet to visit, starting with the one that it is on its way to. What lies
// in the block is expanded.
func (p Packet) Ahead(block netip.Prefix) (sids []netip.Addr) {
	for _, segment := range p.remaining() {
		sids = append(sids, srv6.CSIDBlocks{block}.Expand(segment)...)
	}
	return sids
}

func (p Packet) remaining() []netip.Addr {
	return append([]netip.Addr{p.Outer.Destination}, p.Segments[max(0, len(p.Segments)-p.SegmentsLeft):]...)
}

// csids returns an address without the zero CSIDs at its end.
func csids(address netip.Addr) []byte {
	all := address.AsSlice()
	used := len(bytes.TrimRight(all, "\x00"))
	return all[:used+used%csidLen]
}

// endsInProbeSID needs no block: no list ends in a router's End.X, which may have the same function.
func (p Packet) endsInProbeSID() bool {
	remaining := p.remaining()
	return bytes.HasSuffix(csids(remaining[len(remaining)-1]), binary.BigEndian.AppendUint16(nil, probeFunction))
}
