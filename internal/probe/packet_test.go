package probe

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/proptest"
)

// follow does what the segments' endpoints would (RFC 8754 §4.3.1.1), and returns those visited and what is inside.
func follow(t *rapid.T, packet []byte) (visited []netip.Addr, protocol byte, payload []byte) {
	if int(binary.BigEndian.Uint16(packet[4:])) != len(packet)-40 || binary.BigEndian.Uint16(packet)>>6 != 6<<6|48 {
		t.Fatalf("a bad header: %x", packet)
	}
	_, first := Addresses(packet)
	visited, protocol, payload = []netip.Addr{first}, packet[6], packet[40:]
	if protocol != protocolRouting {
		return visited, protocol, payload
	}
	length, left, last := int(payload[1]), int(payload[3]), int(payload[4])
	if payload[2] != 4 || last != length/2-1 || left > last+1 || left == 0 {
		t.Fatalf("a bad SRH: %x", payload)
	}
	for ; left > 0; left-- {
		visited = append(visited, netip.AddrFrom16([16]byte(payload[8+16*(left-1):])))
	}
	return visited, payload[0], payload[8+8*length:]
}

func TestAProbeFollowsItsLegsAndEndsInAValidDatagram(t *testing.T) {
	address := rapid.Map(rapid.Uint16(), func(n uint16) netip.Addr { return netip.AddrFrom16([16]byte{0xfc, 14: byte(n >> 8), byte(n)}) })
	leg := rapid.Custom(func(t *rapid.T) Leg {
		return Leg{address.Draw(t, "source"), rapid.SliceOfN(address, 1, 34).Draw(t, "segments"), rapid.Bool().Draw(t, "reduced")}
	})
	proptest.Check(t, func(t *rapid.T) {
		target := NewTarget(address.Draw(t, "home"), rapid.SliceOfN(leg, 1, 2).Draw(t, "legs")...)
		built, sent := newPacket(target), stamp{rapid.Uint64().Draw(t, "token"), target.ID, 5, 6}
		built.stamped(stamp{1, 2, 3, 4})
		packet, protocol, source := built.stamped(sent), byte(protocolIPv6), netip.Addr{}
		for _, leg := range target.Legs {
			var visited []netip.Addr
			if source, _ = Addresses(packet); protocol != protocolIPv6 || source != leg.Source {
				t.Fatalf("protocol %d from %s", protocol, source)
			}
			if visited, protocol, packet = follow(t, packet); !slices.Equal(visited, leg.Segments) {
				t.Fatalf("visited %v", visited)
			}
		}

		var udp layers.UDP
		if err := udp.DecodeFromBytes(packet, gopacket.NilDecodeFeedback); err != nil || protocol != protocolUDP {
			t.Fatalf("protocol %d: %v", protocol, err)
		}
		if err := udp.SetNetworkLayerForChecksum(&layers.IPv6{SrcIP: source.AsSlice(), DstIP: target.Home.AsSlice()}); err != nil {
			t.Fatal(err)
		}
		if err, checksum := udp.VerifyChecksum(); err != nil || !checksum.Valid || udp.Checksum == 0 {
			t.Fatalf("checksum %+v: %v", checksum, err)
		}
		if udp.DstPort != dataplane.ProbePort || readStamp([dataplane.ProbeLen]byte(udp.Payload)) != sent {
			t.Fatalf("got %+v", udp)
		}
	})
}
