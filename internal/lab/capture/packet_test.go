package capture

import (
	"encoding/hex"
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
		Segments: []netip.Addr{addr("fcff:5::1"), addr("5f00:0:1002:e004::")}, SegmentsLeft: 1,
	}
	if got, ok := parse(data); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for length := range data {
		if got, ok := parse(data[:length]); ok {
			t.Errorf("the first %d bytes passed for %+v", length, got)
		}
	}
}
