package speaker

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestSpeaksVPNOnlyWhereAsked(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(vpnPeer(peerA), passive(peerB)))
	peer := r.meet(edge)
	peer.wantInOpen("01 04 0001 00 80" + "01 04 0002 00 80")
	peer.wantInOpen("05 0c 0001 0001 0002 0001 0080 0002")
	peer.wantInOpen("0001 80 00 0002 80 00")
	if open := r.meet(plain.at(peerB)).open; strings.Contains(open, tight("01 04 0001 00 80")) {
		t.Errorf("want no VPN in the OPEN %s", open)
	}
}

func TestAdvertisesVPNRoutesAsTheRFCsSay(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, importing())
	peer := r.meet(edge)
	advertise := func(route *bgp.VPNRoute) map[byte]string {
		r.VPNRoutes = append(r.VPNRoutes, route)
		r.apply()
		r.apply()
		return peer.update()
	}

	route := hostRoute(1)
	route.Targets, route.Colors = []bgp.Assigned{blue, 0x0001_c0000209_0708, 0x0002_fa56ea01_0304}, []uint32{0x01020304, 7}
	same(t, "VPN-IPv4", advertise(route), sentInternally(map[byte]string{
		14: "80 0001 80 18 0000000000000000" + endpointHex + "00" + "78 a6a701 0001c00002020102 0a000001",
		16: "c0 0002 fc00 00000064" + "0102 c0000209 0708" + "0202 fa56ea01 0304" + "030b 0000 01020304" + "030b 0000 00000007",
		40: "c0 05 0022 00" + "01 001e 00" + sid1Transposed + "00 0013 00" + "01 0006 20 10 10 00 10 30",
	}))

	route = hostRoute(0)
	route.Prefix, route.Distinguisher = netip.MustParsePrefix("fd11:2233:4400::/39"), 0x0002_fa56ea01_0304
	route.Behavior, route.Structure = srv6.EndDT6, bgp.Structure{Block: 40, Node: 21, Function: 13}
	same(t, "VPN-IPv6, with a function that fills no byte", advertise(route), sentInternally(map[byte]string{
		14: "80" + vpnNextHop(vpnIPv6) + "7f f51001 0002fa56ea010304 fd11223344",
		16: "c0" + blueHex,
		40: "c0 05 0022 00" + "01 001e 00 fca1 a2a3 a4a5 a6a0 0029 aaab acad aeaf 00 0012 00" + "01 0006 28 15 0d 00 0d 3d",
	}))

	for n, c := range []struct {
		structure bgp.Structure
		want      string
	}{{bgp.Structure{}, ""}, {bgp.Structure{Block: 32, Node: 16, Function: 24}, structureOf("20 10 18 00 00 00")}} {
		route = hostRoute(2 + n)
		route.Structure = c.structure
		same(t, "a whole SID", advertise(route), sentInternally(map[byte]string{
			14: "80" + vpnNextHop(vpnIPv4) + hostNLRI("000031", 2+n),
			16: "c0" + blueHex,
			40: "c0" + l3Of(sidInformation(sid1Hex, c.want)),
		}))
	}

	r.VPNRoutes = r.VPNRoutes[1:]
	r.apply()
	withdrawal := peer.update()[15] // whose label means nothing (RFC 8277 §2.4)
	same(t, "a withdrawal", withdrawal[:10]+"800000"+withdrawal[16:], tight("80"+vpnIPv4+hostNLRI("800000", 1)))
}

func TestAdvertisesANewSIDThatDiffersOnlyInTheLabel(t *testing.T) {
	t.Parallel()
	config := importing()
	config.VPNRoutes = []*bgp.VPNRoute{hostRoute(1)}
	r := start(t, Options{}, config)
	peer := r.meet(edge)
	peer.update()
	r.VPNRoutes = []*bgp.VPNRoute{hostRoute(1)}
	r.VPNRoutes[0].SID = netip.MustParseAddr("fca1:a2a3:a4a5:8000:a8a9:aaab:acad:aeaf")
	r.apply()
	same(t, "MP_REACH_NLRI", peer.update()[14], tight("80"+vpnNextHop(vpnIPv4)+hostNLRI("800001", 1)))
}

func TestRefusesToAdvertiseBadVPNRoutes(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, importing())
	peer := r.meet(edge)
	largest := hostRoute(2)
	largest.Colors = make([]uint32, maxCommunities-1)
	for why, spoil := range map[string]func(*bgp.VPNRoute){
		"no host bits":           func(r *bgp.VPNRoute) { r.Prefix = netip.MustParsePrefix("10.0.0.1/8") },
		"next hop":               func(r *bgp.VPNRoute) { r.NextHop = ourID },
		"must be IPv6":           func(r *bgp.VPNRoute) { r.VPNPath = nil },
		"structure has 288 bits": func(r *bgp.VPNRoute) { r.Structure.Node = 240 },
		"needs route targets":    func(r *bgp.VPNRoute) { r.Targets = nil },
		"AS or an IPv4 address":  func(r *bgp.VPNRoute) { r.Targets[0] = 3 << 48 },
		"fit in a BGP message":   func(r *bgp.VPNRoute) { r.Colors = make([]uint32, maxCommunities) },
	} {
		r.VPNRoutes = []*bgp.VPNRoute{hostRoute(1), largest}
		spoil(r.VPNRoutes[0])
		refused(t, r.Apply(r.Config), why)
	}
	same(t, "the good route", peer.update()[14], tight("80"+vpnNextHop(vpnIPv4)+hostNLRI(sid1Label, 2)))
}

func TestHearsServiceSIDs(t *testing.T) {
	t.Parallel()
	with := func(sid, structure string) string {
		return prefixSID(l3Of(sidInformation(sid, structureOf(structure))))
	}
	shaped := func(block, node, function uint8) func(*bgp.VPNPath) {
		return func(p *bgp.VPNPath) { p.Structure = bgp.Structure{Block: block, Node: node, Function: function} }
	}
	unusable := func(why string) func(*bgp.VPNPath) {
		return func(p *bgp.VPNPath) {
			*p = bgp.VPNPath{NextHop: p.NextHop, Via: p.Via, Targets: p.Targets, Unusable: why}
		}
	}
	usual, none := func(*bgp.VPNPath) {}, unusable(errNoServiceSID.Error())
	good, other := sidInformation(sid1Transposed, structureOf(usualStructure)), sidInformation(sid2Hex, "")
	cases := []struct {
		name, label, attribute string
		want                   func(*bgp.VPNPath)
	}{
		{"no structure", "000031", prefixSID(l3Of(sidInformation(sid1Hex, ""))), shaped(0, 0, 0)},
		{"nothing transposed", "fffff1", with(sid1Hex, "20 10 10 00 00 00"), usual},
		{"FRR's", "a8a901", with("fca1 a2a3 a4a5 a6a7 0000 aaab acad aeaf", "28 18 10 00 10 40"), shaped(40, 24, 16)},
		{"all 20 bits, to the end", "daeaf1", with("fca1 a2a3 a4a5 a6a7 a8a9 aaab aca0 0000", "40 2c 14 00 14 6c"), shaped(64, 44, 20)},
		{"13 bits across three bytes", "f517f1", with("fca1 a2a3 a4a5 a6a0 0029 aaab acad aeaf", "28 15 0d 00 0d 3d"), shaped(40, 21, 13)},
		{"part of the function", "a70001", with("fca1 a2a3 a4a5 a600 a8a9 aaab acad aeaf", "20 10 10 00 08 38"), usual},
		{"transposed bits left set", sid1Label, with("fca1 a2a3 a4a5 ffff a8a9 aaab acad aeaf", usualStructure), usual},
		{"no bottom of stack", "a6a70e", usualSID, usual},
		{"a label like a withdrawal's", "800000", usualSID, func(p *bgp.VPNPath) { p.SID = netip.MustParseAddr("fca1:a2a3:a4a5:8000:a8a9:aaab:acad:aeaf") }},
		{"opaque behaviour", sid1Label, strings.Replace(usualSID, "0013", "ffff", 1), func(p *bgp.VPNPath) { p.Behavior = 0xffff }},
		{"unknown TLVs at each level", sid1Label,
			prefixSID("63 0002 0102" + l3Of("07 0001 ff"+sidInformation(sid1Transposed, "09 0000"+structureOf(usualStructure)))), usual},
		{"an L2 service first", sid1Label, prefixSID("06" + sized("00"+other) + l3Of(good)), usual},
		{"two services", sid1Label, prefixSID(l3Of(good) + l3Of(other)), usual},
		{"two SIDs", sid1Label, prefixSID(l3Of(good + other)), usual},
		{"two structures", sid1Label, prefixSID(l3Of(sidInformation(sid1Transposed, structureOf(usualStructure)+structureOf("ff ff ff ff ff ff")))), usual},
		{"two attributes", sid1Label, usualSID + prefixSID(l3Of(other)), usual},

		{"MPLS", sid1Label, "", none},
		{"a label index alone", sid1Label, prefixSID("01 0007 00 0000 00000001"), none},
		{"empty service", sid1Label, prefixSID("05 0000"), none},
		{"service past the end", sid1Label, prefixSID("05 00ff 00" + good), none},
		{"short SID", sid1Label, prefixSID(l3Of("01 0005 00 fca1a2a3")), none},
		{"short structure", sid1Label, with(sid1Transposed, "20 10 10 00"), none},
		{"no SID", sid1Label, prefixSID(l3Of("")), unusable("its L3 Service TLV has no SID")},
		{"structure too long", sid1Label, with(sid1Hex, "80 80 10 00 00 00"), unusable("its SID structure has 272 bits")},
		{"argument", sid1Label, with(sid1Transposed, "20 10 10 08 10 30"), unusable("its SID has an argument, which no behaviour of an L3 service takes")},
		{"more than a label", sid1Label, with(sid1Hex, "20 10 18 00 15 30"), unusable("it transposes 21 bits of its SID, and a label has 20")},
		{"offset alone", sid1Label, with(sid1Hex, "20 10 10 00 00 30"), unusable("it transposes nothing, yet at offset 48")},
		{"past the structure", sid1Label, with(sid1Hex, "20 10 10 00 10 31"), unusable("it transposes 16 bits at offset 49, and its SID structure has only 64")},
		{"past the SID", sid1Label, with(sid1Hex, "40 30 10 00 10 f8"), unusable("it transposes 16 bits at offset 248, and its SID structure has only 128")},
		{"zero SID", "000031", with(strings.Repeat("00", 16), "20 10 10 00 00 00"), unusable("its SID, ::, is no routable IPv6 address")},
	}

	// Each replaces a good route. The session lasts, and the last route shows that all have been read.
	r := start(t, Options{}, importing(blue))
	peer := r.meet(edge)
	for i, c := range cases {
		peer.send(announceHosts(blueHex, i+1), update(internal+vpnReach(vpnIPv4, hostNLRI(c.label, i+1))+communities(blueHex)+c.attribute))
	}
	peer.send(announceHosts(blueHex, len(cases)+1))
	r.awaitHosts(upTo(len(cases) + 1)...)
	for i, c := range cases {
		want := hostRoute(i + 1)
		want.Via = viaA
		c.want(want.VPNPath)
		sameRoute(t, c.name, r.RIB().VPNRoutes[i], want)
	}
}

// sameRoute compares field by field, and not by Equal.
func sameRoute(t *testing.T, what string, got, want *bgp.VPNRoute) {
	t.Helper()
	type fields bgp.VPNPath
	same(t, what+": prefix", got.Prefix, want.Prefix)
	same(t, what+": distinguisher", got.Distinguisher, want.Distinguisher)
	same(t, what, fields(*got.VPNPath), fields(*want.VPNPath))
}

func TestHearsVPNIPv6AndEveryFormOfCommunity(t *testing.T) {
	t.Parallel()
	const byAddress, byLongASN bgp.Assigned = 0x0001_c0000209_0708, 0x0002_fa56ea01_0304
	r := start(t, Options{}, importing(byAddress, byLongASN))
	const (
		colors     = "030b 0000 00000007" + "030b 4000 01020304" + "030b 0000 00000007"
		notTargets = "0003 fc00 00000064" + "4002 fc00 00000064" + "0602 010203040506"
		twoHops    = "30 0000000000000000" + endpointHex + "0000000000000000 fe80 0000 0000 0000 0000 0000 0000 0001 00"
	)
	r.meet(edge).send(
		announceHosts("0102 c0000209 0708", 1),
		announceHosts("0202 fa56ea01 0304", 2),
		announceHosts("0102 c0000209 0709"+"0103 c0000209 0708"+"4102 c0000209 0708", 3),
		update(internal+"90 0e"+sized(vpnIPv6+twoHops+"7f"+sid1Label+"0009 010203040506 fd11223345")+
			communities("0202 fa56ea01 0304"+colors+notTargets+redHex+redHex)+usualSID))
	r.awaitHosts(1, 2, 0)

	want := hostRoute(0)
	want.Prefix, want.Distinguisher = netip.MustParsePrefix("fd11:2233:4400::/39"), 0x0009_010203040506
	want.Via, want.Targets, want.Colors = viaA, []bgp.Assigned{red, byLongASN}, []uint32{0x01020304, 7}
	sameRoute(t, "VPN-IPv6", r.RIB().VPNRoutes[2], want)
}

func TestOnePrefixFromTwoRouters(t *testing.T) {
	t.Parallel()
	config := importing(blue)
	config.VPNRoutes = []*bgp.VPNRoute{hostRoute(1)} // our own hides neither
	r := start(t, Options{}, config)
	a, b := r.meet(edge), r.meet(edge.at(peerB))
	a.send(announceHosts(blueHex, 1, 2))
	b.send(announceHosts(blueHex, 1), update(internal+vpnReach(vpnIPv4, "78"+sid1Label+"0000 fc00 00000001 0a000002")+communities(blueHex)+usualSID))
	r.awaitHosts(1, 1, 2, 2)
	routes := r.RIB().VPNRoutes
	same(t, "the order of peers", []netip.Addr{routes[0].Via.Peer, routes[1].Via.Peer, routes[2].Via.Peer}, []netip.Addr{peerA, peerB, peerB})
	if routes[0].VPNPath != routes[3].VPNPath || routes[1].VPNPath != routes[2].VPNPath {
		t.Error("alike routes do not share their path")
	}

	a.send(withdrawHost(1))
	r.awaitHosts(1, 2, 2)
	same(t, "the peer that is left", r.RIB().VPNRoutes[0].Via.Peer, peerB)
	b.conn.Close()
	r.awaitHosts(2)
	a.send(update(internal + "80 09 04 c0000201" + vpnReach(vpnIPv4, hostNLRI(sid1Label, 2)) + communities(blueHex) + usualSID)) // a loop
	r.awaitHosts()
	r.after(0)
	r.view.edit(func() { same(t, "paths left", len(r.view.vpnRoutes.paths), 0) })
}

func TestImportTargetsChangeInPlace(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, importing())
	peer := r.meet(script{from: peerA, asn: ourASN, capabilities: capVPN + capPolicy})
	peer.send(announceHosts(blueHex, 1), announceHosts(redHex, 2), announceHosts(blueHex+redHex, 3), announce(1))
	r.awaitColors(1)
	held := func() int {
		_, routes := r.view.list()
		return len(routes)
	}
	same(t, "routes held with no target", held(), 0)

	retarget := func(targets ...bgp.Assigned) {
		r.ImportTargets = targets
		r.apply()
	}
	retarget(blue)
	r.awaitHosts(1, 3)
	before := r.RIB().VPNRoutes
	retarget(blue, red+1)
	peer.send(announceHosts(blueHex, 1), announceHosts(redHex, 4), announce(2))
	r.awaitColors(1, 2)
	if &r.RIB().VPNRoutes[0] != &before[0] {
		t.Error("the list of VPN routes was replaced, though none changed")
	}

	retarget(red)
	r.awaitHosts(2, 3, 4)
	peer.send(announceHosts(blueHex, 2))
	r.awaitHosts(3, 4)
	retarget()
	same(t, "routes", r.RIB().VPNRoutes, nil)
	testenv.Eventually(t, "none is held", func() bool { return held() == 0 })
}

func TestVPNRoutesSurviveOurRestart(t *testing.T) {
	t.Parallel()
	options, config := withStateFile(t), importing(blue, red)
	config.Peers, config.VPNRoutes = config.Peers[:1], []*bgp.VPNRoute{hostRoute(9)}
	r := start(t, options, config)
	r.meet(gracefulEdge).send(announceHosts(blueHex, 1, 2), announceHosts(redHex, 3),
		update(internal+vpnReach(vpnIPv4, hostNLRI("123401", 4))+communities(blueHex)+usualSID),
		update(internal+vpnReach(vpnIPv4, hostNLRI(sid1Label, 5))+communities(blueHex)))
	r.awaitHosts(1, 2, 3, 4, 5)
	heard := r.RIB()
	testenv.Must(t, r.Close())

	// A whole run that has yet to learn of its targets loses nothing.
	config.ImportTargets = nil
	r = start(t, options, config)
	same(t, "routes with no target", r.hosts(), nil)
	testenv.Must(t, r.Close())
	r = start(t, options, config)
	r.ImportTargets = []bgp.Assigned{blue, red}
	r.apply()
	same(t, "RIB", r.RIB(), heard)
	same(t, "state", r.Sessions()[peerA].State, bgp.Restarting)
	if routes := r.RIB().VPNRoutes; routes[0].VPNPath != routes[1].VPNPath {
		t.Error("alike routes do not share their path")
	}

	peer := r.meet(gracefulEdge)
	peer.wantInOpen("0001 80 80 0002 80 80")
	peer.send(endOfRIB(vpnIPv6), announceHosts(blueHex, 2, 6))
	r.awaitHosts(1, 2, 3, 4, 5, 6)
	peer.send(endOfRIB(vpnIPv4))
	r.awaitHosts(2, 6)

	var sent []string
	for !slices.Contains(sent, tight("80"+vpnIPv4)) {
		if attributes := peer.update(); attributes[15] != tight("80"+vpnIPv6) {
			sent = append(sent, attributes[14]+attributes[15])
		}
	}
	same(t, "the table and End-of-RIB", sent, []string{tight("80" + vpnNextHop(vpnIPv4) + hostNLRI(sid1Label, 9)), tight("80" + vpnIPv4)})
}

func TestVPNRoutesSurviveAPeersRestart(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, importing(blue))
	peer := r.meet(gracefulEdge)
	peer.send(announceHosts(redHex, 3), announceHosts(blueHex, 1, 2))
	r.awaitHosts(1, 2)
	peer.conn.Close()
	r.awaitState(peerA, bgp.Restarting)
	r.ImportTargets = []bgp.Assigned{blue, red}
	r.apply()
	r.awaitHosts(1, 2, 3)

	r.meet(script{from: peerA, asn: ourASN, capabilities: capVPN + capVPNRestarted}).send(announceHosts(blueHex, 2), endOfRIB(vpnIPv4), endOfRIB(vpnIPv6))
	r.awaitHosts(2)
}

// storedVPN is a state file of version 1, which later releases must go on reading.
const storedVPN = `{"version": 1, "content": {"peers": ["fd00::a"], "vpnPaths": [{
	"nextHop": "fd11:2233:4455:6677:8899:aabb:ccdd:eeff", "via": {"peer": "fd00::a"}, "targets": [277076930199652],
	"behavior": 19, "structure": {"block": 32, "node": 16, "function": 16},
	"routes": [{"prefix": "10.0.0.1/32", "distinguisher": 492581242929410, "sid": "fca1:a2a3:a4a5:a6a7:a8a9:aaab:acad:aeaf"}]}]}}`

func TestStoredVPNRoutes(t *testing.T) {
	t.Parallel()
	open := func(stored string, config bgp.Config) *rig {
		options := withStateFile(t)
		testenv.Must(t, os.WriteFile(options.StateFile, []byte(stored), 0o600))
		return start(t, options, config)
	}
	r, want := open(storedVPN, importing(blue)), hostRoute(1)
	want.Via.Peer = peerA
	sameRoute(t, "the route", r.RIB().VPNRoutes[0], want)
	r.after(121 * time.Second)
	same(t, "routes once their time is up", r.hosts(), nil)

	config := importing(blue)
	config.Peers[0].VPN = false
	same(t, "routes of a peer with no VPN", open(storedVPN, config).hosts(), nil)
	same(t, "routes of a damaged file", open(strings.Replace(storedVPN, `"sid"`, `"mud"`, 1), importing(blue)).hosts(), nil)
}

func TestLimitCountsVPNRoutesThatAreNotImported(t *testing.T) {
	t.Parallel()
	config := importing(blue)
	config.Peers[0].MaxPrefixes = 2
	r := start(t, Options{}, config)
	peer := r.meet(gracefulEdge)
	peer.send(announceHosts(blueHex, 1, 2))
	r.awaitHosts(1, 2)
	peer.send(announceHosts(redHex, 3))
	same(t, "NOTIFICATION", peer.ending(), "6/1")
	same(t, "session", r.Sessions()[peerA], bgp.Session{State: bgp.OverLimit, Cause: "the peer sent more than the limit of 2 VPN-IPv4 routes"})
	same(t, "RIB", r.RIB(), bgp.RIB{})
}
