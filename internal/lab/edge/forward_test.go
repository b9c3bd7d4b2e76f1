package edge

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

var (
	west = Config{Address: netip.MustParseAddr("fd00:e:1::2"), Locator: netip.MustParsePrefix("fcee:0:1::/48")}
	east = Config{Address: netip.MustParseAddr("fd00:e:2::2"), Locator: netip.MustParsePrefix("fcee:0:2::/48")}
)

// westWith has a route for the prefix to each SID.
func westWith(prefix string, sids ...netip.Addr) *router {
	var routes []*bgp.VPNRoute
	for _, sid := range sids {
		routes = append(routes, &bgp.VPNRoute{Prefix: netip.MustParsePrefix(prefix), VPNPath: &bgp.VPNPath{SID: sid}})
	}
	r := &router{Config: west}
	r.vrf.Store(newVRF(routes))
	return r
}

func datagram(t *testing.T, to string, sourcePort layers.UDPPort) []byte {
	t.Helper()
	address := netip.MustParseAddr(to)
	source, destination := address.Next().AsSlice(), address.AsSlice()
	ip := gopacket.SerializableLayer(&layers.IPv6{Version: 6, NextHeader: layers.IPProtocolUDP, SrcIP: source, DstIP: destination})
	if address.Is4() {
		ip = &layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: source, DstIP: destination}
	}
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, ip, &layers.UDP{SrcPort: sourcePort, DstPort: 7}); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func withSRH(packet []byte, segmentsLeft byte) []byte {
	const payloadLength, nextHeader, destination = 5, 6, 24
	srh := append([]byte{packet[nextHeader], 2, 4, segmentsLeft, 0, 0, 0, 0}, packet[destination:ipv6Header]...)
	packet = slices.Insert(slices.Clone(packet), ipv6Header, srh...)
	packet[payloadLength], packet[nextHeader] = packet[payloadLength]+byte(len(srh)), byte(layers.IPProtocolIPv6Routing)
	return packet
}

func TestASIDDeliversOnlyItsFamilyAsTheLastSegment(t *testing.T) {
	for _, c := range []struct {
		prefix, inside, outside string
		family, other           srv6.Family
	}{
		{"10.1.0.0/16", "10.1.2.3", "10.2.2.3", srv6.IPv4, srv6.IPv6},
		{"fd00:1::/32", "fd00:1::3", "fd00:2::3", srv6.IPv6, srv6.IPv4},
	} {
		sender, receiver, inner := westWith(c.prefix, east.SID(c.family)), &router{Config: east}, datagram(t, c.inside, 1)
		sent := sender.encapsulate(inner)
		for name, step := range map[string]struct{ got, want []byte }{
			"with no SRH":         {receiver.decapsulate(sent), inner},
			"with a spent SRH":    {receiver.decapsulate(withSRH(sent, 0)), inner},
			"with a segment left": {receiver.decapsulate(withSRH(sent, 1)), nil},
			"at the wrong SID":    {receiver.decapsulate(westWith(c.prefix, east.SID(c.other)).encapsulate(inner)), nil},
			"with no route":       {sender.encapsulate(datagram(t, c.outside, 1)), nil},
		} {
			if !bytes.Equal(step.got, step.want) {
				t.Errorf("%s %s: got %x, want %x", c.family, name, step.got, step.want)
			}
		}
	}
}

func TestRoutesForOnePrefixShareItsFlows(t *testing.T) {
	const flows, destination = 200, 24
	sender := westWith("10.1.0.0/16", west.SID(srv6.IPv4), east.SID(srv6.IPv4))
	toEast := 0
	for port := range layers.UDPPort(flows) {
		if bytes.HasPrefix(sender.encapsulate(datagram(t, "10.1.2.3", 40000+port))[destination:], east.SID(srv6.IPv4).AsSlice()) {
			toEast++
		}
	}
	if toEast < flows/3 || toEast > 2*flows/3 {
		t.Errorf("one of two routes has %d of %d flows", toEast, flows)
	}
}
