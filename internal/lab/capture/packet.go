package capture

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
)

// The UDP ports at which a capture looks for VXLAN.
const (
	VXLANPort      = 4789 // RFC 7348 §5
	LinuxVXLANPort = 8472 // the kernel's default, which Flannel keeps
)

// Tunnel is what a packet is wrapped in.
type Tunnel string

// The tunnels that a capture tells apart. The families are those of a packet's Outer and Inner.
const (
	NoTunnel Tunnel = "no tunnel"
	VXLAN    Tunnel = "VXLAN"
	IPIP     Tunnel = "IP in IPv4" // protocol 4, or 41 around IPv6
	WithSRH  Tunnel = "IPv6 with an SRH"
	NoSRH    Tunnel = "IPv6 with no SRH"
)

// Ends are the addresses in an IP header.
type Ends struct{ Source, Destination netip.Addr }

// Reversed returns the ends of a reply.
func (e Ends) Reversed() Ends { return Ends{e.Destination, e.Source} }

// Packet is one captured IP packet.
type Packet struct {
	Tunnel Tunnel
	// Outer and Inner are the same where there is no inner header.
	Outer, Inner Ends
	// Segments are the SRH's, in the order of travel.
	Segments     []netip.Addr
	SegmentsLeft int
	// VNI is VXLAN's.
	VNI uint32
	// HopLimit is the outer header's, or its TTL.
	HopLimit int
	// SourcePort is that of the innermost TCP or UDP header.
	SourcePort uint16
	// Probe marks an agent's probe, on its way out or back.
	Probe bool
	// Ping marks an echo request or reply, in whatever tunnel.
	Ping bool
	// Length exceeds the MTU for a GSO packet.
	Length int
	// Overhead is the part of Length that comes before the inner header.
	Overhead int
	Outgoing bool
}

// Parse reads an IP packet. It is written out because gopacket refuses a routing header of type 4.
func Parse(data []byte) (Packet, bool) {
	outer, protocol, payload, ok := parseIP(data)
	if !ok {
		return Packet{}, false
	}
	packet := Packet{Outer: outer, HopLimit: hopLimitOf(data)}
	hasSRH := protocol == unix.IPPROTO_ROUTING
	if hasSRH {
		if protocol, payload, ok = packet.readSRH(payload); !ok {
			return Packet{}, false
		}
	}
	isFor := func(port uint16) bool {
		return protocol == unix.IPPROTO_UDP && len(payload) >= udpHeader && binary.BigEndian.Uint16(payload[2:]) == port
	}
	packet.Probe = outer.Source.Is6() && (protocol == unix.IPPROTO_IPV6 || isFor(dataplane.ProbePort)) && packet.endsInProbeSID()
	switch holdsIP := protocol == unix.IPPROTO_IPIP || protocol == unix.IPPROTO_IPV6; {
	case holdsIP && outer.Source.Is6():
		packet.Tunnel = NoSRH
	case holdsIP:
		packet.Tunnel = IPIP
	case (isFor(VXLANPort) || isFor(LinuxVXLANPort)) && len(payload) >= vxlanHeaders:
		packet.Tunnel, packet.VNI, payload = VXLAN, binary.BigEndian.Uint32(payload[vniOffset:])>>8, payload[vxlanHeaders:]
	default:
		packet.Tunnel, payload = NoTunnel, data
	}
	if hasSRH {
		packet.Tunnel = WithSRH
	}
	packet.Overhead = len(data) - len(payload)
	packet.Inner, protocol, payload, ok = parseIP(payload)
	if (protocol == unix.IPPROTO_TCP || protocol == unix.IPPROTO_UDP) && len(payload) >= 2 {
		packet.SourcePort = binary.BigEndian.Uint16(payload)
	}
	packet.Ping = len(payload) > 0 && slices.Contains(echoTypes[protocol], payload[0])
	return packet, ok
}

// echoTypes are those of a request and a reply, by protocol (RFC 792, RFC 4443 §4).
var echoTypes = map[byte][]byte{unix.IPPROTO_ICMP: {8, 0}, unix.IPPROTO_ICMPV6: {128, 129}}

const udpHeader = 8

// vxlanHeaders is the length of UDP, VXLAN and the inner Ethernet header (RFC 7348 §5).
const vxlanHeaders, vniOffset = udpHeader + 8 + 14, udpHeader + 4

func hopLimitOf(header []byte) int {
	if header[0]>>4 == 6 {
		return int(header[7])
	}
	return int(header[8])
}

func parseIP(data []byte) (ends Ends, protocol byte, payload []byte, ok bool) {
	switch {
	case len(data) >= 40 && data[0]>>4 == 6:
		return Ends{ipv6At(data, 8), ipv6At(data, 24)}, data[6], data[40:], true
	case len(data) >= 20 && data[0]>>4 == 4:
		ends = Ends{netip.AddrFrom4([4]byte(data[12:])), netip.AddrFrom4([4]byte(data[16:]))}
		return ends, data[9], data[min(4*int(data[0]&0xf), len(data)):], true
	}
	return Ends{}, 0, nil, false
}

// readSRH returns what follows the header (RFC 8754 §2), if it is a whole SRH.
func (p *Packet) readSRH(header []byte) (protocol byte, payload []byte, ok bool) {
	const fixed, segmentRouting = 8, 4
	if len(header) < fixed || header[2] != segmentRouting {
		return 0, nil, false
	}
	length, segments := fixed+8*int(header[1]), int(header[4])+1
	if length > len(header) || fixed+16*segments > length {
		return 0, nil, false
	}
	for i := range segments {
		p.Segments = append(p.Segments, ipv6At(header, fixed+16*i))
	}
	slices.Reverse(p.Segments)
	p.SegmentsLeft = int(header[3])
	return header[0], header[length:], true
}

func ipv6At(data []byte, offset int) netip.Addr { return netip.AddrFrom16([16]byte(data[offset:])) }
