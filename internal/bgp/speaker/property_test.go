package speaker

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/srv6"
)

var (
	anySID = rapid.Map(rapid.SliceOfN(rapid.ByteMin(1), 16, 16), func(b []byte) netip.Addr { return netip.AddrFrom16([16]byte(b)) })

	anySegment = rapid.Custom(func(t *rapid.T) bgp.Segment {
		segment := bgp.Segment{SID: anySID.Draw(t, "SID"), Behavior: rapid.Make[srv6.Behavior]().Draw(t, "behaviour")}
		if segment.Behavior != 0 {
			segment.Structure, segment.Unflagged = rapid.Make[bgp.Structure]().Draw(t, "structure"), rapid.Bool().Draw(t, "unflagged")
		}
		return segment
	})

	anyPolicy = rapid.Custom(func(t *rapid.T) *bgp.Policy {
		number, flag, name := rapid.Uint32(), rapid.Bool(), rapid.StringMatching(`[ -~é]{0,100}`)
		p := &bgp.Policy{
			PolicyKey: bgp.PolicyKey{Distinguisher: number.Draw(t, "distinguisher"), Color: number.Draw(t, "colour"), Endpoint: anySID.Draw(t, "endpoint")},
			NextHop:   anySID.Draw(t, "next hop"), NoAdvertise: flag.Draw(t, "NO_ADVERTISE"), Preference: number.Draw(t, "preference"),
			Name: name.Draw(t, "name"), PathName: name.Draw(t, "path name"), SpecifiedOnly: flag.Draw(t, "S"), DropUponInvalid: flag.Draw(t, "I"),
			BindingSID: rapid.OneOf(rapid.Just(netip.Addr{}), anySID).Draw(t, "binding SID"),
		}
		for range rapid.IntRange(0, 40).Draw(t, "headends") {
			p.Headends = append(p.Headends, netip.AddrFrom4(rapid.Make[[4]byte]().Draw(t, "headend")))
		}
		for range rapid.IntRange(0, 6).Draw(t, "lists") {
			p.Lists = append(p.Lists, bgp.List{Weight: number.Draw(t, "weight"), Segments: rapid.SliceOfN(anySegment, 0, 12).Draw(t, "segments")})
		}
		return p
	})
)

// overTheWire is the route as another speaker would hear it, but for Via.
func overTheWire(t rapid.TB, p *bgp.Policy) *bgp.Policy {
	path, err := encodePolicy(p)
	if err != nil {
		t.Fatal(err)
	}
	data, err := wire.NewBGPUpdateMessage(nil, path.Attrs, nil).Serialize()
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := wire.ParseBGPMessage(data)
	if err != nil {
		t.Fatal(err)
	}
	heard := &apiutil.Path{Attrs: parsed.Body.(*wire.BGPUpdate).PathAttributes}
	key, _ := decodePolicyKey(heard.Attrs[2].(*wire.PathAttributeMpReachNLRI).Value[0].NLRI.(*wire.SRPolicyNLRI))
	decoded := decodePolicy(key, heard, false)
	decoded.Via = p.Via
	clear(data) // nothing may point into it
	return decoded
}

func TestPoliciesSurviveTheWire(t *testing.T) {
	t.Parallel()
	proptest.Check(t, func(t *rapid.T) {
		want := anyPolicy.Draw(t, "policy")
		if got := overTheWire(t, want); !got.Equal(want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestEqualSeesEveryField(t *testing.T) {
	t.Parallel()
	full := bgp.Policy{
		PolicyKey: keyOf(1), NextHop: endpoint, Via: viaA, Headends: []netip.Addr{ourID}, OtherTargets: true, NoAdvertise: true, Malformed: "x",
		Preference: 1, Name: "x", PathName: "x", BindingSID: binding, SpecifiedOnly: true, DropUponInvalid: true, Lists: []bgp.List{{}},
	}
	for i := range reflect.TypeOf(full).NumField() {
		other := full
		if reflect.ValueOf(&other).Elem().Field(i).SetZero(); other.Equal(&full) {
			t.Errorf("Equal, or this test, overlooks %s", reflect.TypeOf(full).Field(i).Name)
		}
	}
}

func TestTableListsWhatAMapWouldHold(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		routes, listed, model := newTable(policyKind), listing[bgp.PolicyKey, *bgp.Policy]{kind: policyKind}, map[[2]int]*bgp.Policy{}
		peers := []netip.Addr{peerA, peerB}
		for range 60 {
			color, peer := rapid.IntRange(0, 5).Draw(t, "colour"), rapid.IntRange(0, 1).Draw(t, "peer")
			switch step := rapid.Uint32Range(0, 3).Draw(t, "step"); step {
			case 0:
				routes.remove(peers[peer], keyOf(color))
				delete(model, [2]int{color, peer})
			case 1:
				var want []*bgp.Policy
				for _, at := range slices.SortedFunc(maps.Keys(model), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
					want = append(want, model[at])
				}
				listed.merge(routes.takeChanges())
				if got := listed.routes; !slices.EqualFunc(got, want, (*bgp.Policy).Equal) {
					t.Fatalf("got %v, want %v", got, want)
				}
			default:
				model[[2]int{color, peer}] = &bgp.Policy{PolicyKey: keyOf(color), Via: bgp.Via{Peer: peers[peer]}, Preference: step}
				routes.put(model[[2]int{color, peer}], false)
			}
		}
	})
}

// FuzzDecode takes the value of a Tunnel Encapsulation attribute.
func FuzzDecode(f *testing.F) {
	for _, subTLVs := range []string{
		oneList, "0c 06 0000 00000007" + "0d 12 8000" + bindingHex, "14 1a 2000" + bindingHex + "000e 0000 20101808",
		"82 0003 00 61ff 81 0002 00 62", "80" + sized("00 09 06 0000 00000003 01 06 0000 03e810ff 0d 1a 1000"+sid1Hex+"0012 0000 20101808"),
	} {
		f.Add(unhex("000f" + sized(subTLVs)))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var attribute wire.PathAttributeTunnelEncap
		if len(value) > maxUpdate/4 || attribute.DecodeFromBytes(append([]byte{0xd0, 23, byte(len(value) >> 8), byte(len(value))}, value...)) != nil {
			return
		}
		p := decodePolicy(keyOf(1), &apiutil.Path{Attrs: []wire.PathAttributeInterface{&attribute}}, false)
		if p.Malformed != "" {
			same(t, "a malformed route", *p, bgp.Policy{PolicyKey: p.PolicyKey, Via: p.Via, Malformed: p.Malformed})
			return
		}
		for _, name := range []string{p.Name, p.PathName} {
			if len(name) > maxName || !utf8.ValidString(name) {
				t.Fatalf("got the name %q", name)
			}
		}
		p.NextHop = endpoint
		for i := range p.Lists {
			// We never send labels, so a list of nothing else comes back with no segments.
			p.Lists[i].MPLS = false
			if len(p.Lists[i].Segments) == 0 {
				p.Lists[i].Segments = nil
			}
		}
		same(t, "the route, sent on", *overTheWire(t, p), *p)
	})
}
