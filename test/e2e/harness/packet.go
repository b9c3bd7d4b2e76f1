package harness

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"k8s.io/utils/ptr"
)

// Packet is a captured frame. Its own fields describe the innermost IP packet, whether or not that is in a tunnel.
type Packet struct {
	Header
	// The ports are those of TCP, UDP or SCTP.
	SourcePort, DestinationPort uint16
	// Transport is all that follows the IP headers.
	Transport []byte
	// Outer holds the headers around the packet, the outermost first.
	Outer []Header

	Frame    []byte
	Outgoing bool
}

// Header is an IP header of either family, with its extension headers.
type Header struct {
	Source, Destination    netip.Addr
	Protocol               layers.IPProtocol
	HopLimit, TrafficClass uint8
	FlowLabel              uint32
	// Segments are the SRH's, if there is one, in the order of travel.
	Segments     []netip.Addr
	SegmentsLeft int
	// LaterFragment is set on every fragment but the first.
	LaterFragment bool
	// VNI is set if the header holds VXLAN.
	VNI *uint32
}

// From returns the source address and port.
func (p Packet) From() netip.AddrPort { return netip.AddrPortFrom(p.Source, p.SourcePort) }

// To returns the destination address and port.
func (p Packet) To() netip.AddrPort { return netip.AddrPortFrom(p.Destination, p.DestinationPort) }

// Length is that of the outermost IP packet.
func (p Packet) Length() int { return len(p.Frame) - ethernetLength }

// ChecksumIsRight verifies a whole TCP or UDP packet's checksum, which a veth would take on trust (RFC 1071).
func (p Packet) ChecksumIsRight() bool {
	sum := uint32(p.Protocol) + uint32(len(p.Transport))
	for _, part := range [][]byte{p.Source.AsSlice(), p.Destination.AsSlice(), p.Transport} {
		sum = gopacket.ComputeChecksum(part, sum)
	}
	return gopacket.FoldChecksum(sum) == 0
}

// To matches the packets for an address and port.
func To(destination netip.AddrPort) func(Packet) bool {
	return func(p Packet) bool { return p.To() == destination }
}

// ICMP matches the messages of a type, given for each family.
func ICMP(ipv4Type, ipv6Type uint8) func(Packet) bool {
	return func(p Packet) bool {
		return !p.LaterFragment && len(p.Transport) >= icmpLength &&
			(p.Protocol == layers.IPProtocolICMPv4 && p.Transport[0] == ipv4Type ||
				p.Protocol == layers.IPProtocolICMPv6 && p.Transport[0] == ipv6Type)
	}
}

// Quoted returns the packet that an ICMP error is about.
func (p Packet) Quoted() Packet {
	quoted, _ := decodeIP(p.Transport[icmpLength:]) // what cannot be decoded matches nothing
	return quoted
}

const (
	ethernetLength = 14
	icmpLength     = 8
	extensionUnit  = 8
)

func decodeFrame(frame []byte) (packet Packet, isIP bool) {
	var ethernet layers.Ethernet
	if ethernet.DecodeFromBytes(frame, gopacket.NilDecodeFeedback) != nil ||
		ethernet.EthernetType != layers.EthernetTypeIPv4 && ethernet.EthernetType != layers.EthernetTypeIPv6 {
		return Packet{}, false
	}
	packet, isIP = decodeIP(ethernet.Payload)
	packet.Frame = frame
	return packet, isIP
}

func decodeIP(data []byte) (packet Packet, ok bool) {
	if familyOfPacket(data) == IPv4 {
		packet.Header, packet.Transport, ok = decodeIPv4(data)
	} else {
		packet.Header, packet.Transport, ok = decodeIPv6(data)
	}
	if !ok || packet.LaterFragment || len(packet.Transport) < 4 {
		return packet, ok
	}
	switch packet.Protocol {
	case layers.IPProtocolIPv4, layers.IPProtocolIPv6:
		if inner, ok := decodeIP(packet.Transport); ok {
			inner.Outer = slices.Insert(inner.Outer, 0, packet.Header)
			return inner, true
		}
	case layers.IPProtocolTCP, layers.IPProtocolUDP, layers.IPProtocolSCTP:
		packet.SourcePort = binary.BigEndian.Uint16(packet.Transport)
		packet.DestinationPort = binary.BigEndian.Uint16(packet.Transport[2:])
	}
	const vxlanPort, vniAt, frameAt = 4789, 12, 16
	if packet.Protocol == layers.IPProtocolUDP && packet.DestinationPort == vxlanPort && len(packet.Transport) > frameAt {
		if inner, ok := decodeFrame(packet.Transport[frameAt:]); ok {
			packet.VNI = ptr.To(binary.BigEndian.Uint32(packet.Transport[vniAt:]) >> 8)
			inner.Outer = slices.Insert(inner.Outer, 0, packet.Header)
			return inner, true
		}
	}
	return packet, true
}

func decodeIPv4(data []byte) (header Header, payload []byte, ok bool) {
	var ip layers.IPv4
	if ip.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return Header{}, nil, false
	}
	return Header{
		Source: addressOf(ip.SrcIP), Destination: addressOf(ip.DstIP), Protocol: ip.Protocol,
		HopLimit: ip.TTL, TrafficClass: ip.TOS, LaterFragment: ip.FragOffset != 0,
	}, ip.Payload, true
}

func decodeIPv6(data []byte) (header Header, payload []byte, ok bool) {
	var ip layers.IPv6
	if ip.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return Header{}, nil, false
	}
	header = Header{
		Source: addressOf(ip.SrcIP), Destination: addressOf(ip.DstIP), Protocol: ip.NextHeader,
		HopLimit: ip.HopLimit, TrafficClass: ip.TrafficClass, FlowLabel: ip.FlowLabel,
	}
	payload = ip.Payload
	if header.Protocol == layers.IPProtocolIPv6Routing {
		payload = header.readSRH(payload)
	}
	if header.Protocol == layers.IPProtocolIPv6Fragment && len(payload) >= extensionUnit { // RFC 8200 §4.5
		header.Protocol, header.LaterFragment = layers.IPProtocol(payload[0]), binary.BigEndian.Uint16(payload[2:])>>3 != 0
		payload = payload[extensionUnit:]
	}
	return header, payload, true
}

// readSRH returns what follows the SRH (RFC 8754 §2), or nothing if it is cut short.
func (h *Header) readSRH(data []byte) []byte {
	if len(data) < extensionUnit || len(data) < (int(data[1])+1)*extensionUnit {
		return nil
	}
	end := (int(data[1]) + 1) * extensionUnit
	h.Protocol, h.SegmentsLeft = layers.IPProtocol(data[0]), int(data[3])
	for entry := range slices.Chunk(data[extensionUnit:end], net.IPv6len) {
		h.Segments = slices.Insert(h.Segments, 0, addressOf(entry))
	}
	return data[end:]
}

func addressOf(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip) // a slice of another length gives the zero address
	return address
}

// SegmentsAhead returns those that a packet has yet to visit, by its outermost header. A bare packet has none.
func (p Packet) SegmentsAhead() []netip.Addr {
	if len(p.Outer) == 0 {
		return nil
	}
	outer := p.Outer[0]
	return append([]netip.Addr{outer.Destination}, outer.Segments[len(outer.Segments)-outer.SegmentsLeft:]...)
}
