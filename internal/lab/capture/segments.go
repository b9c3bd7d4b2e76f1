package capture

import (
	"bytes"
	"encoding/binary"
	"net/netip"
)

// A CSID is 16 bits. From firstFunction up it is a function of the router or node that comes before it.
const (
	csidLen       = 2
	firstFunction = 0xe000
	probeFunction = 0xe001
)

// Ahead returns the SIDs that a packet has yet to visit, starting with the one that it is on its way to. What lies
// in the block is expanded.
func (p Packet) Ahead(block netip.Prefix) (sids []netip.Addr) {
	for _, segment := range p.remaining() {
		sids = append(sids, Expand(block, segment)...)
	}
	return sids
}

func (p Packet) remaining() []netip.Addr {
	return append([]netip.Addr{p.Outer.Destination}, p.Segments[max(0, len(p.Segments)-p.SegmentsLeft):]...)
}

// Expand returns the SIDs in a NEXT-CSID container (RFC 9800 §4.1). An address outside the block stands for itself.
func Expand(block netip.Prefix, container netip.Addr) (sids []netip.Addr) {
	start := block.Bits() / 8
	if !block.Contains(container) || container == block.Masked().Addr() {
		return []netip.Addr{container}
	}
	for rest := csids(container)[start:]; len(rest) > 0; {
		length := csidLen
		if len(rest) > csidLen && binary.BigEndian.Uint16(rest[csidLen:]) >= firstFunction {
			length += csidLen
		}
		sid := block.Masked().Addr().As16()
		copy(sid[start:], rest[:length])
		sids, rest = append(sids, netip.AddrFrom16(sid)), rest[length:]
	}
	return sids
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
