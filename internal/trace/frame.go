package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	ethernetLen = 14
	ipv4Len     = 20
	ipv6Len     = 40
	hopLimit    = 64
	largestSize = 65535
)

// LargestDSCP has all six bits set.
const LargestDSCP = 63

// HeaderLength returns the length of the packet's IP and transport headers, or says why there is no such packet.
func (p Packet) HeaderLength() (int, error) {
	if !p.Source.IsValid() || !p.Destination.IsValid() || p.Source.Is4() != p.Destination.Is4() {
		return 0, errors.New("the source and the destination must be addresses of one family")
	}
	_, transport := p.transport()
	if transport == nil {
		return 0, fmt.Errorf("protocol %q is not tcp, udp, sctp or icmp", p.Protocol)
	}
	if p.DSCP > LargestDSCP {
		return 0, fmt.Errorf("DSCP %d is not from 0 to %d", p.DSCP, LargestDSCP)
	}
	length := p.ipLength() + len(transport)
	if p.Size != 0 && (p.Size < length || p.Size > largestSize) {
		return 0, fmt.Errorf("size %d is not from %d, the packet's headers, to %d", p.Size, length, largestSize)
	}
	return length, nil
}

func (p Packet) ipLength() int {
	if p.Source.Is4() {
		return ipv4Len
	}
	return ipv6Len
}

// transport returns the protocol's number, and the header that would open a flow.
func (p Packet) transport() (byte, []byte) {
	ports := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, p.SourcePort), p.DestinationPort)
	identifier := ports[:2]
	switch {
	case p.Protocol == "tcp":
		const fiveWords, syn = 5 << 4, 0x02
		return unix.IPPROTO_TCP, slices.Concat(ports, make([]byte, 8), []byte{fiveWords, syn}, make([]byte, 6))
	case p.Protocol == "udp":
		return unix.IPPROTO_UDP, slices.Concat(ports, make([]byte, 4))
	case p.Protocol == "sctp":
		return unix.IPPROTO_SCTP, slices.Concat(ports, make([]byte, 8))
	case p.Protocol == "icmp" && p.Source.Is4():
		const echoRequest = 8
		return unix.IPPROTO_ICMP, slices.Concat([]byte{echoRequest, 0, 0, 0}, identifier, []byte{0, 1})
	case p.Protocol == "icmp":
		const echoRequest = 128
		return unix.IPPROTO_ICMPV6, slices.Concat([]byte{echoRequest, 0, 0, 0}, identifier, []byte{0, 1})
	}
	return 0, nil
}

// Frame returns a packet that HeaderLength accepts as an Ethernet frame. No data plane reads checksums, so it has none.
func (p Packet) Frame(mac [6]byte) []byte {
	protocol, transport := p.transport()
	size := max(p.Size, p.ipLength()+len(transport))

	frame := slices.Concat(mac[:], mac[:])
	if p.Source.Is4() {
		const dontFragment = 0x40
		frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_IP)
		frame = binary.BigEndian.AppendUint16(append(frame, 0x45, p.DSCP<<2), uint16(size))
		frame = append(frame, 0, 0, dontFragment, 0, hopLimit, protocol, 0, 0)
	} else {
		frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_IPV6)
		frame = binary.BigEndian.AppendUint16(append(frame, 0x60|p.DSCP>>2, p.DSCP<<6, 0, 0), uint16(size-ipv6Len))
		frame = append(frame, protocol, hopLimit)
	}
	frame = slices.Concat(frame, p.Source.AsSlice(), p.Destination.AsSlice(), transport)
	return append(frame, make([]byte, ethernetLen+size-len(frame))...)
}
