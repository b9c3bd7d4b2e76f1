package probe

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/internal/dataplane"
)

const (
	protocolUDP, protocolIPv6, protocolRouting = 17, 41, 43

	routingTypeSRH = 4
	hopLimit       = 64
	// classCS6 is network control (RFC 4594 §3.2), so that a full queue is not taken for a dead path.
	classCS6      = 48 << 2
	flowLabelMask = 1<<20 - 1

	datagramLen    = 8 + dataplane.ProbeLen
	checksumOffset = 6
)

// stamp is a probe's payload.
type stamp struct {
	// token tells this process's probes from an earlier agent's, and from those of one who has seen none.
	token    uint64
	target   ID
	sequence uint64
	sent     time.Duration
}

func (s stamp) put(payload []byte) {
	for i, field := range [...]uint64{s.token, uint64(s.target), s.sequence, uint64(s.sent)} {
		binary.BigEndian.PutUint64(payload[8*i:], field)
	}
}

func readStamp(payload [dataplane.ProbeLen]byte) stamp {
	field := func(i int) uint64 { return binary.BigEndian.Uint64(payload[8*i:]) }
	return stamp{field(0), ID(field(1)), field(2), time.Duration(field(3))}
}

// packet is a target's probe, built once.
type packet struct {
	bytes []byte
	// pseudoHeader is its share of the UDP checksum.
	pseudoHeader uint32
}

func newPacket(target Target) packet {
	// A steady label keeps to one branch of any ECMP. A witness's is taken over, to stay on its branch where that can be.
	label := cmp.Or(uint32(cmp.Or(target.Witness, target.ID))&flowLabelMask, 1)

	bytes := make([]byte, datagramLen)
	for i, field := range [...]uint16{dataplane.ProbePort, dataplane.ProbePort, datagramLen} {
		binary.BigEndian.PutUint16(bytes[2*i:], field)
	}
	protocol := byte(protocolUDP)
	for _, leg := range slices.Backward(target.Legs) {
		bytes, protocol = leg.wrap(bytes, protocol, label), protocolIPv6
	}
	// The checksum covers the destination as it will be on arrival (RFC 9800 §6.5).
	source := target.Legs[len(target.Legs)-1].Source
	return packet{bytes, sum(source.AsSlice()) + sum(target.Home.AsSlice()) + datagramLen + protocolUDP}
}

// wrap puts the leg's headers before a payload. A single segment needs no SRH.
func (l Leg) wrap(payload []byte, protocol byte, label uint32) []byte {
	var srh []byte
	if len(l.Segments) > 1 {
		listed := l.Segments
		if l.Reduced {
			listed = listed[1:]
		}
		srh = []byte{protocol, byte(2 * len(listed)), routingTypeSRH, byte(len(l.Segments) - 1), byte(len(listed) - 1), 0, 0, 0}
		for _, segment := range slices.Backward(listed) {
			srh = append(srh, segment.AsSlice()...)
		}
		protocol = protocolRouting
	}
	header := binary.BigEndian.AppendUint32(nil, 6<<28|classCS6<<20|label)
	header = binary.BigEndian.AppendUint16(header, uint16(len(srh)+len(payload)))
	return slices.Concat(header, []byte{protocol, hopLimit}, l.Source.AsSlice(), l.Segments[0].AsSlice(), srh, payload)
}

// stamped returns the probe with another payload. It is good until the next call.
func (p packet) stamped(s stamp) []byte {
	datagram := p.bytes[len(p.bytes)-datagramLen:]
	s.put(datagram[datagramLen-dataplane.ProbeLen:])
	binary.BigEndian.PutUint16(datagram[checksumOffset:], 0)
	// The remainder is the one's complement sum (RFC 1071), and the result never 0, which would mean "none".
	binary.BigEndian.PutUint16(datagram[checksumOffset:], ^uint16((p.pseudoHeader+sum(datagram))%0xffff))
	return p.bytes
}

func sum(bytes []byte) (total uint32) {
	for i := 0; i < len(bytes); i += 2 {
		total += uint32(binary.BigEndian.Uint16(bytes[i:]))
	}
	return total
}

// Addresses returns the source and the destination of a probe.
func Addresses(probe []byte) (source, destination netip.Addr) {
	return netip.AddrFrom16([16]byte(probe[8:])), netip.AddrFrom16([16]byte(probe[24:]))
}
