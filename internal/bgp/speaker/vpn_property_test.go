package speaker

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"reflect"
	"testing"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestTranspositionAgreesWithArithmetic(t *testing.T) {
	t.Parallel()
	proptest.Check(t, func(t *rapid.T) {
		sid, length := anySID.Draw(t, "SID"), rapid.UintRange(0, labelBits).Draw(t, "length")
		offset := rapid.UintRange(0, sidBits-length).Draw(t, "offset")
		whole, below := new(big.Int).SetBytes(sid.AsSlice()), sidBits-offset-length
		bits := new(big.Int).Rsh(whole, below)
		bits.Mod(bits, big.NewInt(1<<length))
		wantLabel := uint32(bits.Uint64()) << (labelBits - length)
		wantRest := netip.AddrFrom16([16]byte(whole.Sub(whole, bits.Lsh(bits, below)).FillBytes(make([]byte, 16))))

		moved := transposition{uint8(offset), uint8(length)}
		if rest, label := moved.swap(sid, 0); rest != wantRest || label != wantLabel {
			t.Fatalf("got %v and the label %#x, want %v and %#x", rest, label, wantRest, wantLabel)
		}
		if back, _ := moved.swap(wantRest, wantLabel); back != sid {
			t.Fatalf("rebuilt %v", back)
		}
	})
}

func TestEqualAndTheHashSeeEveryFieldOfAVPNPath(t *testing.T) {
	t.Parallel()
	full := *hostRoute(1).VPNPath
	full.Via, full.Colors, full.Unusable = viaA, []uint32{1}, "x"
	for i := range reflect.TypeOf(full).NumField() {
		other := full
		if reflect.ValueOf(&other).Elem().Field(i).SetZero(); other.Equal(&full) || hashOf(&other) == hashOf(&full) {
			t.Errorf("Equal, hashOf or this test overlooks %s", reflect.TypeOf(full).Field(i).Name)
		}
	}
}

// hearVPNRoute returns the first VPN route of an UPDATE, or nil if GoBGP would pass none on.
func hearVPNRoute(message []byte) *bgp.VPNRoute {
	parsed, err := wire.ParseBGPMessage(message)
	if err != nil {
		return nil
	}
	path := &apiutil.Path{Attrs: parsed.Body.(*wire.BGPUpdate).PathAttributes}
	for _, attribute := range path.Attrs {
		if reach, ok := attribute.(*wire.PathAttributeMpReachNLRI); ok && len(reach.Value) > 0 {
			if nlri, ok := reach.Value[0].NLRI.(*wire.LabeledVPNIPAddrPrefix); ok {
				key, decoded := decodeVPNKey(nlri), decodeVPNPath(nlri, path, false)
				decoded.Via = bgp.Via{}
				return &bgp.VPNRoute{Prefix: key.prefix, Distinguisher: key.distinguisher, VPNPath: &decoded}
			}
		}
	}
	return nil
}

// FuzzVPNRoute takes the attributes of an UPDATE.
func FuzzVPNRoute(f *testing.F) {
	for _, attributes := range []string{
		vpnReach(vpnIPv4, hostNLRI(sid1Label, 1)) + communities(blueHex) + usualSID,
		vpnReach(vpnIPv4, hostNLRI(sid1Label, 1)) + communities(blueHex),
		vpnReach(vpnIPv6, "78 800000 0002 fa56ea01 0304 fd112233") + communities("0102 c0000209 0708 030b 0000 00000007") +
			prefixSID("63 0001 00"+l3Of(sidInformation(sid2Hex, structureOf("28 15 0d 00 0d 3d")))),
	} {
		f.Add(unhex(attributes))
	}
	f.Fuzz(func(t *testing.T, attributes []byte) {
		if len(attributes) > maxUpdate/4 {
			return
		}
		heard := hearVPNRoute(update(hex.EncodeToString(attributes)))
		if heard == nil {
			return
		}
		if heard.SID.IsValid() == (heard.Unusable != "") {
			t.Fatalf("want either a SID or a reason, got %+v", heard.VPNPath)
		}
		if heard.Unusable != "" || !heard.NextHop.Is6() || len(heard.Targets) == 0 {
			return
		}
		path, err := encodeVPNRoute(heard)
		testenv.Must(t, err)
		sent, err := wire.NewBGPUpdateMessage(nil, path.Attrs, nil).Serialize()
		testenv.Must(t, err)
		sameRoute(t, "the route, sent on", hearVPNRoute(sent), heard)
	})
}
