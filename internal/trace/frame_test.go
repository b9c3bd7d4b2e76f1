package trace

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
)

var addr = netip.MustParseAddr

func TestFrameIsWhatAnotherDecoderReads(t *testing.T) {
	for _, c := range []struct {
		source, destination string
		icmp                gopacket.LayerType
	}{{"10.0.0.1", "10.0.0.2", layers.LayerTypeICMPv4}, {"fc00::1", "fc00::2", layers.LayerTypeICMPv6}} {
		for protocol, layer := range map[string]gopacket.LayerType{"tcp": layers.LayerTypeTCP, "udp": layers.LayerTypeUDP, "sctp": layers.LayerTypeSCTP, "icmp": c.icmp} {
			for _, size := range []int{0, 1400} {
				p := Packet{Source: addr(c.source), Destination: addr(c.destination), Protocol: protocol, SourcePort: 40000, DestinationPort: 8080, Size: size}
				headers, err := p.HeaderLength()
				frame := p.Frame([6]byte{2})
				decoded := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default)
				if err != nil || decoded.Layer(layer) == nil || decoded.Metadata().Truncated {
					t.Fatalf("%+v: %v\n%s", p, err, decoded)
				}
				ip := decoded.NetworkLayer()
				if length := len(ip.LayerContents()) + len(ip.LayerPayload()); length != max(size, headers) || length != len(frame)-ethernetLen {
					t.Errorf("%+v is %d bytes long, in a frame of %d", p, length, len(frame))
				}
				if ip.NetworkFlow().String() != c.source+"->"+c.destination ||
					protocol != "icmp" && decoded.TransportLayer().TransportFlow().String() != "40000->8080" {
					t.Errorf("%+v was decoded as\n%s", p, decoded)
				}
			}
		}
	}
}

func TestImpossiblePacketsAreRefusedWithTheCause(t *testing.T) {
	v4, v6 := addr("10.0.0.1"), addr("fc00::1")
	for _, c := range []struct {
		packet Packet
		words  string
	}{
		{Packet{Source: v4, Destination: v6, Protocol: "tcp"}, "one family"},
		{Packet{Destination: v6, Protocol: "tcp"}, "one family"},
		{Packet{Source: v4, Destination: v4, Protocol: "gre"}, `protocol "gre"`},
		{Packet{Source: v4, Destination: v4, Protocol: "tcp", Size: 39}, "not from 40"},
		{Packet{Source: v6, Destination: v6, Protocol: "udp", Size: -1}, "not from 48"},
		{Packet{Source: v6, Destination: v6, Protocol: "udp", Size: 65536}, "to 65535"},
	} {
		if _, err := c.packet.HeaderLength(); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%+v: got %v, want %q", c.packet, err, c.words)
		}
	}
}

func TestReadEncapsulation(t *testing.T) {
	source, a, b, c := addr("fd00::1"), addr("5f00::a"), addr("5f00::b"), addr("5f00::c")
	for _, want := range []struct {
		srh      []byte // RFC 8754 §2
		behavior v1alpha1.Encapsulation
		segments []Segment
	}{
		{nil, v1alpha1.EncapsulationReduced, []Segment{{SID: a}}},
		{slices.Concat([]byte{4, 4, 4, 2, 1, 0, 0, 0}, c.AsSlice(), b.AsSlice()), v1alpha1.EncapsulationReduced, []Segment{{SID: a}, {SID: b}, {SID: c}}},
		{slices.Concat([]byte{4, 4, 4, 1, 1, 0, 0, 0}, b.AsSlice(), a.AsSlice()), v1alpha1.EncapsulationFull, []Segment{{SID: a}, {SID: b}}},
	} {
		outer := &layers.IPv6{Version: 6, TrafficClass: 0xff, FlowLabel: 0xabcde, NextHeader: layers.IPProtocolIPv4, SrcIP: source.AsSlice(), DstIP: a.AsSlice()}
		if want.srh != nil {
			outer.NextHeader = layers.IPProtocolIPv6Routing
		}
		buffer := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{}, gopacket.Payload(make([]byte, ethernetLen)), outer, gopacket.Payload(want.srh)); err != nil {
			t.Fatal(err)
		}
		got := ReadEncapsulation(buffer.Bytes())
		if got.Behavior != want.behavior || !reflect.DeepEqual(got.Segments, want.segments) ||
			got.Source != source || got.FlowLabel != 0xabcde || got.Overhead != 40+len(want.srh) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
