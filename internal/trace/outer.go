package trace

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/api/v1alpha1"
)

const (
	nextHeaderAt = 6
	srhLen       = 8
	segmentLen   = 16
	udpLen       = 8
	vxlanLen     = 8
)

// Tunnelled returns the Frame as it would come to a SID.
func (p Packet) Tunnelled(mac [6]byte, from, sid netip.Addr) []byte {
	inner, payload := p.Frame(mac)[ethernetLen:], byte(unix.IPPROTO_IPV6)
	if p.Source.Is4() {
		payload = unix.IPPROTO_IPIP
	}
	frame := Packet{Source: from, Destination: sid, Size: ipv6Len + len(inner)}.Frame(mac)
	frame[ethernetLen+nextHeaderAt] = payload
	copy(frame[ethernetLen+ipv6Len:], inner)
	return frame
}

// InVXLAN returns the Frame as a node would send it to itself.
func (p Packet) InVXLAN(mac [6]byte, node netip.AddrPort, vni uint32) []byte {
	const hasVNI = 0x08
	inner := slices.Concat([]byte{hasVNI, 0, 0, 0}, binary.BigEndian.AppendUint32(nil, vni<<8), p.Frame(mac))
	outer := Packet{Source: node.Addr(), Destination: node.Addr(), Protocol: "udp", DestinationPort: node.Port()}
	outer.Size = outer.ipLength() + udpLen + len(inner)
	frame := outer.Frame(mac)
	copy(frame[len(frame)-len(inner):], inner)
	return frame
}

// NoEncapsulation describes a packet that leaves as it is.
func NoEncapsulation() *Encapsulation {
	return &Encapsulation{Tunnel: v1alpha1.TunnelNone, Segments: []Segment{}}
}

// ReadEncapsulation reads the outer header of a frame that a headend has just written.
func ReadEncapsulation(frame []byte) *Encapsulation {
	outer, read := frame[ethernetLen:], NoEncapsulation()
	protocol := outer[nextHeaderAt]
	if binary.BigEndian.Uint16(frame[ethernetLen-2:]) == unix.ETH_P_IP {
		read.Tunnel, read.Overhead, protocol = v1alpha1.TunnelIPIP, ipv4Len, outer[9]
		read.Source, read.Destination = netip.AddrFrom4([4]byte(outer[12:])), netip.AddrFrom4([4]byte(outer[16:]))
	} else if srv6 := readSRv6(outer); protocol != unix.IPPROTO_UDP {
		return srv6
	} else {
		read.Overhead, read.Source, read.Destination, read.FlowLabel = ipv6Len, srv6.Source, srv6.Segments[0].SID, srv6.FlowLabel
	}
	if udp := outer[read.Overhead:]; protocol == unix.IPPROTO_UDP {
		read.Tunnel, read.Overhead = v1alpha1.TunnelVXLAN, read.Overhead+udpLen+vxlanLen+ethernetLen
		read.VXLAN = &VXLAN{binary.BigEndian.Uint16(udp), binary.BigEndian.Uint16(udp[2:]), binary.BigEndian.Uint32(udp[udpLen+4:]) >> 8}
	}
	return read
}

func readSRv6(outer []byte) *Encapsulation {
	addressAt := func(offset int) netip.Addr { return netip.AddrFrom16([16]byte(outer[offset:])) }
	read := &Encapsulation{
		Tunnel:    v1alpha1.TunnelSRv6,
		Behavior:  v1alpha1.EncapsulationReduced,
		FlowLabel: binary.BigEndian.Uint32(outer) & 0xfffff,
		Source:    addressAt(8),
		Segments:  []Segment{{SID: addressAt(24)}},
		Overhead:  ipv6Len,
	}
	if nextHeader := outer[nextHeaderAt]; nextHeader != unix.IPPROTO_ROUTING {
		return read
	}

	segmentsLeft, lastEntry := int(outer[ipv6Len+3]), int(outer[ipv6Len+4])
	if segmentsLeft <= lastEntry {
		read.Behavior = v1alpha1.EncapsulationFull
	}
	read.Overhead += srhLen + (lastEntry+1)*segmentLen
	for i := segmentsLeft - 1; i >= 0; i-- {
		read.Segments = append(read.Segments, Segment{SID: addressAt(ipv6Len + srhLen + i*segmentLen)})
	}
	return read
}
