package srv6

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/internal/proptest"
)

func addrs(texts ...string) (all []netip.Addr) {
	for _, text := range texts {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

var twoBlocks = CSIDBlocks{netip.MustParsePrefix("5f00::/32"), netip.MustParsePrefix("2001:db8:b1::/48")}

func TestCompress(t *testing.T) {
	for name, c := range map[string]struct{ sids, want []netip.Addr }{
		"RFC 9800, figure 2": {
			addrs("2001:db8:b1:10::", "2001:db8:b1:20::", "2001:db8:b1:30::", "2001:db8:b1:40::", "2001:db8:b1:50::",
				"2001:db8:b1:60::", "2001:db8:b1:70::", "2001:db8:b1:80::"),
			addrs("2001:db8:b1:10:20:30:40:50", "2001:db8:b1:60:70:80::"),
		},
		"every run": {
			addrs("5f00:0:1::", "5f00:0:2:e003::", "fcff:5::1", "5f00:0:6::", "5f00:0:7::", "2001:db8:b1:10::", "2001:db8:b1:20::"),
			addrs("5f00:0:1:2:e003::", "fcff:5::1", "5f00:0:6:7::", "2001:db8:b1:10:20::"),
		},
		"a SID with a gap, or the bare block": {
			addrs("5f00:0:1::", "5f00:0:2::1", "5f00:0:3::", "5f00::", "5f00:0:4::"),
			addrs("5f00:0:1::", "5f00:0:2::1", "5f00:0:3::", "5f00::", "5f00:0:4::"),
		},
	} {
		if got := twoBlocks.Compress(c.sids); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if got := CSIDBlocks(nil).Compress(c.sids); !slices.Equal(got, c.sids) {
			t.Errorf("%s: with no blocks, got %v", name, got)
		}
	}
}

// visit does what RFC 9800 §4.1.1 has each endpoint do, knowing only the lengths of the SIDs that exist.
func visit(segments []netip.Addr, exists map[netip.Prefix]int) (visited []netip.Addr) {
	for _, destination := range segments {
		for more := true; more; {
			sid, block := netip.PrefixFrom(destination, 128), 0
			for bits := range 128 {
				if length, ok := exists[netip.PrefixFrom(destination, bits).Masked()]; ok {
					sid, block = netip.PrefixFrom(destination, bits).Masked(), length
				}
			}
			visited, more = append(visited, sid.Addr()), sid.Addr() != destination
			var shifted [16]byte
			copy(shifted[copy(shifted[:], destination.AsSlice()[:block/8]):], destination.AsSlice()[sid.Bits()/8:])
			destination = netip.AddrFrom16(shifted)
		}
	}
	return visited
}

func TestAPackedListVisitsTheSameSIDs(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		exists := map[netip.Prefix]int{}
		draw := func(functions ...uint16) netip.Addr {
			block := rapid.SampledFrom(append(twoBlocks, twoBlocks[0], twoBlocks[0], netip.MustParsePrefix("fcff::/16"))).Draw(t, "block")
			bytes, function := block.Addr().As16(), rapid.SampledFrom(functions).Draw(t, "function")
			binary.BigEndian.PutUint32(bytes[block.Bits()/8:], rapid.Uint32Range(1, 0xdfff).Draw(t, "node")<<16|uint32(function))
			exists[netip.PrefixFrom(netip.AddrFrom16(bytes), block.Bits()+16+min(int(function), 16))] = block.Bits()
			return netip.AddrFrom16(bytes)
		}
		var list SegmentList
		for range rapid.IntRange(0, 12).Draw(t, "waypoints") {
			list.Waypoints = append(list.Waypoints, draw(0, 0, 0xe000, 0xe0ff))
		}
		if rapid.Bool().Draw(t, "whole") {
			list.End = draw(functionDT6)
		}
		routable, endpoint := rapid.Bool().Draw(t, "routable"), netip.MustParseAddr("fd12::1000")
		tunnels := []Tunnel{{endpoint, draw(functionDT4), routable}, {endpoint, draw(functionDT6), routable}}

		packed := twoBlocks.Pack(list, tunnels...)
		for _, tunnel := range tunnels {
			sent, want := packed.Segments(tunnel), list.Segments(tunnel)
			if got := visit(sent, exists); !slices.Equal(got, want) {
				t.Fatalf("%v visits %v, want %v", sent, got, want)
			}
			var expanded []netip.Addr
			for _, segment := range sent {
				expanded = append(expanded, twoBlocks.Expand(segment)...)
			}
			if !slices.Equal(expanded, want) || CheckLength(packed, tunnel, len(sent)) != nil || CheckLength(packed, tunnel, len(sent)-1) == nil {
				t.Fatalf("%v expands to %v, or its length is misjudged", sent, expanded)
			}
		}
	})
}
