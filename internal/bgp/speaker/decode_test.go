package speaker

import (
	"net/netip"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

var viaA = bgp.Via{Peer: peerA, OriginASN: ourASN, OriginID: peerID, LocalPref: 100}

func TestHearsPolicies(t *testing.T) {
	t.Parallel()
	structure := bgp.Structure{Block: 32, Node: 16, Function: 24, Argument: 8}
	malformed := func(why string) func(*bgp.Policy) {
		return func(p *bgp.Policy) { p.Malformed, p.Preference, p.Lists = why, 0, nil }
	}
	unreadable := malformed(errNoTunnel.Error())
	cases := []struct {
		name, attributes string
		want             func(*bgp.Policy)
	}{
		{"preference", tunnel("0c 06 00 00 01020304" + oneList), func(p *bgp.Policy) { p.Preference = 0x01020304 }},
		{"no list", tunnel("0c 06 00 00 00000000"), func(p *bgp.Policy) { p.Preference, p.Lists = 0, nil }},
		{"weighted lists", tunnel(oneList + "80" + sized("00"+"09 06 00 00 00000003"+"0d 12 00 00"+sid2Hex+"0d 1a 10 00"+sid1Hex+"0012 0000 20 10 18 08")),
			func(p *bgp.Policy) {
				p.Lists = append(p.Lists, bgp.List{Weight: 3, Segments: []bgp.Segment{{SID: sid2}, {SID: sid1, Behavior: srv6.EndDT6, Structure: structure}}})
			}},
		{"B flag clear", tunnel("80" + sized("00"+"0d 1a 00 00"+sid1Hex+"0013 0000 00000000")),
			func(p *bgp.Policy) {
				p.Lists[0].Segments[0] = bgp.Segment{SID: sid1, Behavior: srv6.EndDT4, Unflagged: true}
			}},
		{"MPLS segment", tunnel("80" + sized("00"+"01 06 00 00 03e810ff"+"0d 12 00 00"+sid1Hex)), func(p *bgp.Policy) { p.Lists[0].MPLS = true }},
		{"names", tunnel("82 0005 00 676f6c64" + "81 0006 00 611bffc3a9" + oneList), func(p *bgp.Policy) { p.Name, p.PathName = "gold", "a\ufffd\ufffdé" }},
		{"long name", tunnel("82" + sized("00"+strings.Repeat("c3a9", 200)) + oneList), func(p *bgp.Policy) { p.Name = strings.Repeat("é", 127) }},
		{"binding SID", tunnel("0d 12 80 00" + bindingHex + oneList), func(p *bgp.Policy) { p.BindingSID, p.SpecifiedOnly = binding, true }},
		{"MPLS binding SID", tunnel("0d 06 00 00 03e81000" + oneList), func(*bgp.Policy) {}},
		{"empty binding SID", tunnel("0d 02 40 00" + oneList), func(p *bgp.Policy) { p.DropUponInvalid = true }},
		{"SRv6 binding SID", tunnel("14 12 40 00" + bindingHex + oneList), func(p *bgp.Policy) { p.BindingSID, p.DropUponInvalid = binding, true }},
		{"zero SRv6 binding SID", tunnel("14 12 40 00" + strings.Repeat("00", 16) + oneList), func(p *bgp.Policy) { p.DropUponInvalid = true }},
		{"both binding SIDs", tunnel("0d 12 40 00" + sid2Hex + "14 1a 20 00" + bindingHex + "000e 0000 20101808" + oneList), func(p *bgp.Policy) { p.BindingSID = binding }},
		{"duplicates", tunnel("0c 06 0000 00000007 0c 06 0000 00000009" + "0d 12 0000" + bindingHex + "0d 12 c000" + sid2Hex + "82 0002 0061 82 0002 0062" + oneList),
			func(p *bgp.Policy) { p.Preference, p.BindingSID, p.Name = 7, binding, "a" }},
		{"unknown sub-TLVs", tunnel("63 03 010203" + "f0 0002 0102" + "0f 02 05 00" + oneList), func(*bgp.Policy) {}},
		{"attribute twice", tunnel(oneList) + tunnel("0c 06 0000 00000007"), func(*bgp.Policy) {}},
		{"NO_ADVERTISE", "c0 08 08 fde80001 ffffff02" + tunnel(oneList), func(p *bgp.Policy) { p.NoAdvertise = true }},
		{"route targets", "c0 10 18 0102 c0000201 0000 0102 c0000209 0007 030b 0000 00000001" + tunnel(oneList),
			func(p *bgp.Policy) { p.Headends = []netip.Addr{ourID, netip.MustParseAddr("192.0.2.9")} }},
		{"route target of an AS", "c0 10 08 0002 fde8 00000001" + tunnel(oneList), func(p *bgp.Policy) { p.OtherTargets = true }},
		{"reflected", "80 04 04 00000005" + "80 09 04 c0000207" + tunnel(oneList),
			func(p *bgp.Policy) { p.Via.MED, p.Via.OriginID = 5, netip.MustParseAddr("192.0.2.7") }},
		{"route origin", "80 09 04 c0000207" + "c0 10 08 0103 c0000208 0000" + tunnel(oneList), func(p *bgp.Policy) { p.Via.OriginID = netip.MustParseAddr("192.0.2.8") }},

		{"no tunnel", "", unreadable},
		{"short preference", tunnel("0c 02 0000" + oneList), unreadable},
		{"short segment", tunnel("80 0007 00 0d 04 0000 fca1"), unreadable},
		{"list past the end", tunnel("80 00ff 00"), unreadable},
		{"segment of Type I", tunnel("80" + sized("00"+"0e 12 00 00"+sid1Hex)), unreadable},
		{"another tunnel type", "c0 17 04 0008 0000", malformed("the tunnel type is 8, and must be 15 (SR Policy)")},
		{"two TLVs", "c0 17 08 000f 0000 000f 0000", malformed("there are 2 SR Policy TLVs, and only one is allowed")},
		{"short SRv6 binding SID", tunnel("14 06 0000 fcc1c2c3" + oneList), malformed("the SRv6 Binding SID sub-TLV has length 6, and must have 18 or 26")},
		{"short name", tunnel("82 0000" + oneList), malformed("the SR Policy Name sub-TLV has length 0, and must have 1 or more")},
	}

	// Each replaces a good route. The session lasts, and the last route shows that all have been read.
	r := start(t, Options{}, configOf(passive(peerA)))
	peer := r.meet(plain)
	for i, c := range cases {
		peer.send(announce(i+1), policyUpdate(i+1, c.attributes))
	}
	peer.send(announce(len(cases) + 1))
	r.awaitColors(upTo(len(cases) + 1)...)
	for i, c := range cases {
		want := policiesOf(i + 1)[0]
		want.NextHop, want.Via = endpoint, viaA
		c.want(want)
		same(t, c.name, *r.RIB().Policies[i], *want)
	}
}

func TestHearsPrefixesFromEveryPeer(t *testing.T) {
	t.Parallel()
	outsider := passive(peerIPv4)
	outsider.ASN = 65001
	r := start(t, Options{}, configOf(passive(peerA), outsider))
	inside, outside := r.meet(plain), r.meet(script{from: peerIPv4, asn: 65001, capabilities: capAll})

	inside.send(update(internal+reach(ipv4, "18 0a0102")), update(internal+reach(ipv6, "20 fd112233")))
	// ORIGIN INCOMPLETE, the path 65001 65002, and a LOCAL_PREF that counts for nothing from outside.
	outside.send(message(msgUpdate, "0000"+sized("40 01 01 02"+"40 02 0a 02 02 0000fde9 0000fdea"+"40 03 04 c6336401"+"40 05 04 000003e8")+"18 0a0102"))
	want := []*bgp.Prefix{
		{Prefix: netip.MustParsePrefix("10.1.2.0/24"), NextHop: netip.MustParseAddr("198.51.100.1"),
			Via: bgp.Via{Peer: peerIPv4, External: true, OriginASN: 65002, OriginID: peerID, LocalPref: 100, PathLength: 2, Origin: 2}},
		{Prefix: netip.MustParsePrefix("10.1.2.0/24"), NextHop: endpoint, Via: viaA},
		{Prefix: netip.MustParsePrefix("fd11:2233::/32"), NextHop: endpoint, Via: viaA},
	}
	r.await("all three are heard", func() bool { return len(r.RIB().Prefixes) == 3 })
	same(t, "prefixes", r.RIB().Prefixes, want)

	outside.send(message(msgUpdate, sized("18 0a0102")+"0000"))
	r.await("the one that was not the best goes", func() bool { return len(r.RIB().Prefixes) == 2 })
	same(t, "prefixes", r.RIB().Prefixes, want[1:])

	before := r.RIB().Prefixes
	inside.send(update(internal+reach(ipv4, "18 0a0102")), announce(1))
	r.awaitColors(1)
	if &r.RIB().Prefixes[0] != &before[0] {
		t.Error("the list of prefixes was replaced, though none changed")
	}
}

func TestDamageWithdrawsOnlyItsOwnRoute(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA)))
	peer := r.meet(plain)
	peer.send(announce(1, 2, 3, 4, 5, 6))
	r.awaitColors(1, 2, 3, 4, 5, 6)
	peer.send(
		policyUpdate(2, "c0 08 03 ffffff"+tunnel(oneList)),                           // short COMMUNITIES (RFC 7606 §7.8)
		update("40 02 00"+reach(srPolicy, policyNLRI(3))+tunnel(oneList)),            // no ORIGIN (§3 d)
		policyUpdate(4, "80 09 04 c0000201"+tunnel(oneList)),                         // our own ORIGINATOR_ID
		update(unreach(srPolicy, policyNLRI(5))),                                     // a plain withdrawal
		update(internal+reach(srPolicy, "60 01020304 00000009 c0000201")+tunnel("")), // an IPv4 endpoint
		announce(7),
	)
	r.awaitColors(1, 6, 7)
}

func TestWorseDamageResetsTheSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		message []byte
		ending  string
	}{
		"MP_REACH_NLRI twice":     {policyUpdate(2, reach(srPolicy, policyNLRI(3))), "3/1"},
		"NLRI cut short":          {update(internal + reach(srPolicy, "c0 01020304 00000002 fd11")), "3/"},
		"attributes past the end": {message(msgUpdate, "0000 00ff 40 01 01 00"), "3/1"},
		"no marker":               {make([]byte, 19), "1/1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, Options{}, configOf(passive(peerA), passive(peerB)))
			bad, good := r.meet(graceful), r.meet(graceful.at(peerB))
			bad.send(announce(1))
			good.send(announce(8))
			r.awaitColors(1, 8)
			bad.send(c.message)
			if got := bad.ending(); !strings.HasPrefix(got, c.ending) {
				t.Errorf("got NOTIFICATION %s, want %s", got, c.ending)
			}
			r.awaitColors(8)
			r.awaitCause(peerA, "the peer sent a bad message")
		})
	}
}
