package speaker

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// sentInternally is the attributes that an internal peer gets with every route, and some more.
func sentInternally(more map[byte]string) map[byte]string {
	attributes := map[byte]string{1: "4000", 2: "40", 5: "4000000064"}
	for kind, value := range more {
		attributes[kind] = tight(value)
	}
	return attributes
}

func TestAdvertisesAsTheRFCsSay(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA)))
	peer := r.meet(plain)

	r.Policies = []*bgp.Policy{{
		PolicyKey: keyOf(7), NextHop: endpoint, Headends: []netip.Addr{peerID}, NoAdvertise: true,
		Preference: 200, Name: "gold", PathName: "a", BindingSID: binding, SpecifiedOnly: true,
		Lists: []bgp.List{
			{Weight: 1, Segments: []bgp.Segment{{SID: sid1}, {SID: sid2, Behavior: srv6.EndDT6, Structure: bgp.Structure{Block: 32, Node: 16, Function: 24, Argument: 8}}}},
			{Weight: 3, Segments: []bgp.Segment{{SID: sid2, Behavior: srv6.EndDT4, Unflagged: true}}},
		},
	}}
	r.apply()
	same(t, "a full SR policy", peer.update(), sentInternally(map[byte]string{
		8:  "c0 ffffff02",
		14: "80 0002 49 10" + endpointHex + "00 c0 01020304 00000007" + endpointHex,
		16: "c0 0102 c0000202 0000",
		23: "c0 000f 008d" + "81 0002 00 61" + "0c 06 00 00 000000c8" + "0d 12 80 00" + bindingHex + "82 0005 00 676f6c64" +
			"80 0039 00" + "09 06 00 00 00000001" + "0d 12 00 00" + sid1Hex + "0d 1a 10 00" + sid2Hex + "0012 0000 20 10 18 08" +
			"80 0025 00" + "09 06 00 00 00000003" + "0d 1a 00 00" + sid2Hex + "0013 0000 00 00 00 00",
	}))

	r.Policies = []*bgp.Policy{{PolicyKey: keyOf(7), DropUponInvalid: true}}
	r.apply()
	same(t, "one with no next hop or binding SID", peer.update(), sentInternally(map[byte]string{
		14: "80 0002 49 10 fd00 0000 0000 0000 0000 0000 0000 0001 00" + policyNLRI(7),
		23: "c0 000f 001c" + "0c 06 00 00 00000000" + "14 12 40 00" + strings.Repeat("00", 16),
	}))

	for prefix, want := range map[string]string{"10.1.2.0/24": ipv4 + "10" + endpointHex + "00 18 0a0102", "fd11:2233::/32": ipv6 + "10" + endpointHex + "00 20 fd112233"} {
		r.Prefixes = append(r.Prefixes, &bgp.Prefix{Prefix: netip.MustParsePrefix(prefix), NextHop: endpoint})
		r.apply()
		same(t, prefix, peer.update(), sentInternally(map[byte]string{14: "80" + want}))
	}
	r.Prefixes = slices.DeleteFunc(slices.Clone(r.Prefixes), func(p *bgp.Prefix) bool { return p.Prefix.Addr().Is4() })
	r.apply()
	same(t, "a withdrawal", peer.update(), map[byte]string{0: "180a0102"})
}

func TestSendsOnePolicyInEachUpdate(t *testing.T) {
	t.Parallel()
	const count, capExtendedMessages = 50, "06 00"
	config := configOf(passive(peerA))
	config.Policies = policiesOf(upTo(count)...) // with equal attributes
	r := start(t, Options{}, config)
	peer := r.meet(script{from: peerA, asn: ourASN, capabilities: capAll + capExtendedMessages})
	for range count {
		same(t, "bytes of MP_REACH_NLRI", len(peer.update()[14])/2-1, 21+25)
	}
	r.Policies = nil
	r.apply()
	for range count {
		same(t, "bytes of MP_UNREACH_NLRI", len(peer.update()[15])/2-1, 3+25)
	}
}

func TestSendsOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA), passive(peerB)))
	peer := r.meet(plain)
	r.meet(script{from: peerB, asn: ourASN, capabilities: capIPv6})
	for color := 1; color <= 3; color++ {
		r.Policies = policiesOf(upTo(color)...)
		r.apply()
		r.apply()
		same(t, "colour", colorIn(peer.update()[14]), color)
	}
	same(t, "sent", []bool{r.Sent(peerA, keyOf(3)), r.Sent(peerA, keyOf(4)), r.Sent(peerB, keyOf(3))}, []bool{true, false, false})
}

func TestPassesNothingOnAndCannotBeOutbid(t *testing.T) {
	t.Parallel()
	outsider := passive(peerB)
	outsider.ASN = 65001
	config := configOf(passive(peerA), outsider)
	config.Policies = policiesOf(1)
	r := start(t, Options{}, config)
	inside := r.meet(plain)
	inside.send(update("40 01 01 00 40 02 00 40 05 04 ffffffff"+reach(srPolicy, policyNLRI(1))+tunnel("")), announce(2))
	r.awaitColors(1, 2)

	outside := r.meet(script{from: peerB, asn: 65001, capabilities: capAll})
	got := outside.update()
	same(t, "colour, AS_PATH and LOCAL_PREF", []any{colorIn(got[14]), got[2], got[5]}, []any{1, tight("40 02 01 0000fc00"), ""})
	outside.send(update("40 01 01 00 40 02 06 02 01 0000fde9" + reach(srPolicy, policyNLRI(3)) + tunnel(oneList)))
	r.awaitColors(1, 2, 3)

	r.Policies = policiesOf(1, 9)
	r.apply()
	same(t, "colours sent", []int{colorIn(inside.update()[14]), colorIn(inside.update()[14]), colorIn(outside.update()[14])}, []int{1, 9, 9})
}

func TestTheLargestRouteArrivesAndLargerOnesAreRefused(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA)))
	peer := r.meet(plain)
	largest, tooLarge := policiesOf(1)[0], policiesOf(2)[0]
	for Check(tooLarge) == nil {
		largest.Name, tooLarge.Name = tooLarge.Name, tooLarge.Name+"x"
	}
	r.Policies = []*bgp.Policy{tooLarge, largest}
	for range 2 {
		refused(t, r.Apply(r.Config), "with colour 2: it needs a BGP message of 4097 bytes")
	}
	same(t, "colour", colorIn(peer.update()[14]), 1)
	same(t, "sent", r.Sent(peerA, keyOf(2)), false)

	refused(t, Check(&bgp.Policy{PolicyKey: bgp.PolicyKey{Endpoint: ourID}}), "endpoint is not an IPv6 address")
	refused(t, Check(&bgp.Policy{PolicyKey: keyOf(1), Headends: []netip.Addr{sid1}}), "is not a router ID")
	refused(t, Check(&bgp.Policy{PolicyKey: keyOf(1), Lists: []bgp.List{{Segments: []bgp.Segment{{SID: ourID}}}}}), "segment 192.0.2.1")
}
