package capture

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"reflect"
	"testing"
)

func TestAnSRHIsReadInTheOrderOfTravel(t *testing.T) {
	data, err := hex.DecodeString("60000000003c2b40" + "fd110000000000000000000000001000" + "fcff0005000000000000000000000001" +
		"0404040101000000" + "5f0000001002e0040000000000000000" + "fcff0005000000000000000000000001" +
		"4500001400000000403b0000" + "0af40102" + "0af40202")
	if err != nil {
		t.Fatal(err)
	}
	addr := netip.MustParseAddr
	want := Packet{
		Tunnel: WithSRH, Outer: Ends{addr("fd11::1000"), addr("fcff:5::1")}, Inner: Ends{addr("10.244.1.2"), addr("10.244.2.2")},
		Segments: []netip.Addr{addr("fcff:5::1"), addr("5f00:0:1002:e004::")}, SegmentsLeft: 1, HopLimit: 64, Overhead: 80,
	}
	if got, ok := Parse(data); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for length := range data {
		if got, ok := Parse(data[:length]); ok {
			t.Errorf("the first %d bytes passed for %+v", length, got)
		}
	}
}

const (
	nodeAddress = "fd110000000000000000000000001000"
	probeSID    = "5f0000001002e0010000000000000000"
	datagram    = "4000035e00080000"
	returning   = "6000000000081140" + nodeAddress + probeSID + datagram
	returnsFar  = "6000000000202b40" + nodeAddress + "5f000000000500000000000000000000" + "1102040100000000" + probeSID + datagram
)

func TestTheOtherOverlaysAreOpened(t *testing.T) {
	const (
		nodes4, nodes6 = "0a0001020a000202", nodeAddress + "fd120000000000000000000000001000"
		inner4         = "4500001c0000000040110000" + "0af401020af40202" + datagram
		inner6         = "6000000000081140" + "fd000244000000000000000000010002" + "fd000244000000000000000000020002" + datagram
		frame          = "020000000002" + "020000000001" + "0800"
		vni            = "08000000" + "01020300"
	)
	for _, c := range []struct {
		outer, inner string
		want         string
	}{
		{"45000000000000003f040000" + nodes4, inner4, "IP in IPv4 0 10.0.2.2 10.244.2.2"},
		{"45000000000000003f290000" + nodes4, inner6, "IP in IPv4 0 10.0.2.2 fd00:244::2:2"},
		{"45000000000000003f110000" + nodes4 + "c00012b500000000" + vni + frame, inner4, "VXLAN 66051 10.0.2.2 10.244.2.2"},
		{"45000000000000003f110000" + nodes4 + "c000211800000000" + vni + frame, inner4, "VXLAN 66051 10.0.2.2 10.244.2.2"},
		{"600000000000113f" + nodes6 + "c00012b500000000" + vni + frame, inner6, "VXLAN 66051 fd12::1000 fd00:244::2:2"},
	} {
		data, err := hex.DecodeString(c.outer + c.inner)
		p, ok := Parse(data)
		if got := fmt.Sprint(p.Tunnel, " ", p.VNI, p.Outer.Destination, p.Inner.Destination); err != nil || !ok || got != c.want {
			t.Errorf("got %q, %t and %v, want %q", got, ok, err, c.want)
		}
		if p.Overhead != len(c.outer)/2 || p.HopLimit != 63 || p.SourcePort != 0x4000 {
			t.Errorf("%s: got %+v", c.want, p)
		}
		for length := range p.Overhead {
			if got, ok := Parse(data[:length]); ok && got.Tunnel != NoTunnel {
				t.Errorf("%s: the first %d bytes passed for %+v", c.want, length, got)
			}
		}
	}
}

var block = netip.MustParsePrefix("5f00::/32")

func TestProbesAreToldFromPodTraffic(t *testing.T) {
	const tunnel = "6000000000302940" + nodeAddress
	for packet, want := range map[string]bool{
		returning: true, returnsFar: true,
		tunnel + "5f00000000050002e0011002e0010000" + returning:   true,
		tunnel + "5f00000000050002e0011002e0060000" + returning:   false,
		"6000000000081140" + nodeAddress + nodeAddress + datagram: false,
	} {
		data, err := hex.DecodeString(packet)
		if got, ok := Parse(data); err != nil || !ok || got.Probe != want {
			t.Errorf("%s: got %+v, %t and %v", packet, got, ok, err)
		}
	}
}

func TestPingsAreToldFromErrors(t *testing.T) {
	const ends = nodeAddress + nodeAddress
	for inner, want := range map[string]bool{
		"6000000000013a40" + ends + "80": true, "6000000000013a40" + ends + "01": false, "6000000000011140" + ends + "80": false,
		"450000150000000040010000" + "0af401020af40202" + "00": true,
	} {
		data, err := hex.DecodeString("6000000000002940" + ends + inner)
		if got, ok := Parse(data); err != nil || !ok || got.Ping != want {
			t.Errorf("%s: got %+v, %t and %v", inner, got, ok, err)
		}
	}
}

func TestContainersAreExpanded(t *testing.T) {
	addr := netip.MustParseAddr
	packet := Packet{
		Outer:    Ends{Destination: addr("5f00:0:4:e005:6:100::")},
		Segments: []netip.Addr{addr("5f00:0:3:4:e005:6:100:0"), addr("fd12::1000"), addr("5f00:0:1002:e004::")}, SegmentsLeft: 2,
	}
	const want = "[5f00:0:4:e005:: 5f00:0:6:: 5f00:0:100:: fd12::1000 5f00:0:1002:e004::]"
	if got := fmt.Sprint(packet.Ahead(block)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{returning, returnsFar} {
		data, _ := hex.DecodeString(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if packet, ok := Parse(data); ok && len(packet.Ahead(block)) == 0 {
			t.Errorf("%+v is going nowhere", packet)
		}
	})
}
