//go:build interop

package bgp

import (
	"fmt"
	"net/netip"
	"testing"

	api "github.com/osrg/gobgp/v3/api"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// r1 stands in for a Calico-VPP node of another cluster. Its SIDs have no zero byte, so that none can be lost unseen.
var (
	calicoAddress = netip.MustParseAddr("fcf0:0:1:2::1")
	calicoLocator = netip.MustParsePrefix("fcdd:1122:3344:5566::/64")
	calicoBlocks  = []netip.Prefix{netip.MustParsePrefix("172.16.166.128/26"), netip.MustParsePrefix("fd20::1cc0:b1ac:ad47:e7c0/122")}
)

func calicoSID(family harness.Family) netip.Addr {
	return netip.MustParseAddr("fcdd:1122:3344:5566:7788:99aa:bbcc:" + harness.Choose(family, "dd04", "dd06"))
}

func calicoPod(family harness.Family) netip.AddrPort {
	return netip.AddrPortFrom(harness.Choose(family, calicoBlocks[0], calicoBlocks[1]).Addr().Next(), harness.EchoPort)
}

// calicoTunnels are field for field what a Calico-VPP node gives GoBGP. There is no route target, and the segment
// states its behaviour under the wrong flag.
func calicoTunnels(t *testing.T) (paths []*api.Path) {
	t.Helper()
	for _, family := range harness.Families {
		color := harness.Choose[uint32](family, 4, 6)
		bindingSID := netip.MustParseAddr(fmt.Sprint("cafe::1c2:", color))
		segment := &api.SegmentTypeB{
			Flags: &api.SegmentFlags{SFlag: true}, Sid: calicoSID(family).AsSlice(),
			EndpointBehaviorStructure: &api.SRv6EndPointBehavior{Behavior: decapsulation(family)},
		}
		tunnel := tunnelAttribute(t,
			&api.TunnelEncapSubTLVSRBindingSID{Bsid: pack(t, &api.SRBindingSID{SFlag: true, Sid: bindingSID.AsSlice()})[0]},
			&api.TunnelEncapSubTLVSRSegmentList{Weight: &api.SRWeight{Weight: 12}, Segments: pack(t, segment)},
			&api.TunnelEncapSubTLVSRPreference{Preference: 11},
			&api.TunnelEncapSubTLVSRPriority{Priority: 10})
		nlri := &api.SRPolicyNLRI{Length: ipv6NLRIBits, Color: color, Endpoint: calicoAddress.AsSlice()}
		paths = append(paths, newPath(t, srPolicies, nlri, calicoAddress, tunnel))
	}
	return paths
}

func decapsulation(family harness.Family) api.SRv6Behavior {
	return harness.Choose(family, api.SRv6Behavior_END_DT4, api.SRv6Behavior_END_DT6)
}

// beside is a cluster with a Calico-VPP node beside it.
type beside struct {
	bed
	calico gobgpd
}

func TestGoBGPSendsCalicosEncoding(t *testing.T) {
	useMesh(t, "full")
	c := beside{newBed(t), startGoBGP(t)}
	c.calico.addNodes(t, listener)
	peer := peerWith(t, "r1", v1alpha1.BGPPeerSpec{ASN: ourASN})
	awaitEstablished(t, peer)
	c.routeLocator(t)
	blocks, tunnels := unicast(t, calicoAddress, calicoBlocks...), calicoTunnels(t)

	t.Run("a strict peer's is refused", func(t *testing.T) {
		defer c.calico.announce(t, append(blocks, tunnels...)...)()
		const refused = "Invalid " + v1alpha1.ReasonNoRouteTarget
		awaitCandidates(t, peer.Name, refused, refused)
		c.awaitNoRoute(t, heard{Prefixes: 2, Policies: 2})
	})

	harness.Update(t, peer, func() { peer.Spec.LenientPolicies = true })
	for _, order := range []struct {
		name          string
		first, second []*api.Path
		firstAlone    heard
	}{
		{"prefixes first", blocks, tunnels, heard{Prefixes: 2}},
		{"tunnels first", tunnels, blocks, heard{Policies: 2}},
	} {
		t.Run(order.name, func(t *testing.T) {
			defer c.calico.announce(t, order.first...)()
			c.awaitNoRoute(t, order.firstAlone)
			withdrawSecond := c.calico.announce(t, order.second...)
			awaitHeard(t, headend, peer.Name, heard{Prefixes: 2, Routed: 2, Policies: 2})
			harness.EachFamily(t, c.expectExchange)
			withdrawSecond()
			c.awaitNoRoute(t, order.firstAlone)
		})
	}

	t.Run("a default route and prefixes in our range harm nothing, though they have a tunnel", func(t *testing.T) {
		harmful := unicast(t, calicoAddress, c.harmfulPrefixes(t)...)
		defer c.calico.announce(t, append(append(harmful, blocks...), tunnels...)...)()
		awaitHeard(t, headend, peer.Name, heard{Prefixes: int64(len(harmful)) + 2, Routed: 2, Policies: 2})
		c.expectNoHarm(t)
		harness.EachFamily(t, c.expectExchange)
	})
}

// routeLocator has IS-IS lead the SIDs to r1, where they end, since its kernel need not have seg6local.
func (c beside) routeLocator(t *testing.T) {
	t.Helper()
	host := harness.Host(t, c.calico.router)
	host.Run(t, "ip", "route", "add", "blackhole", calicoLocator.String())
	t.Cleanup(func() { host.Run(t, "ip", "route", "delete", "blackhole", calicoLocator.String()) })
	for _, router := range []string{"r2", "r3"} {
		harness.Eventually(t, "IS-IS on "+router, func() error {
			_, err := harness.Host(t, router).Try("ip", "route", "get", calicoSID(harness.IPv6).String())
			return err
		})
	}
}

func (c beside) awaitNoRoute(t *testing.T, want heard) {
	t.Helper()
	awaitHeard(t, headend, c.calico.router, want)
	c.awaitNoTunnel(t, calicoPod)
}

// expectExchange catches a datagram at the foreign node's SID, and answers along the tunnel that gobgpd has heard of.
func (c beside) expectExchange(t *testing.T, family harness.Family) {
	host := harness.Host(t, c.calico.router)
	wire, socket := host.Capture(t, "to-r2"), c.client.Dial(t, "udp", calicoPod(family))
	harness.Send(t, socket, 32)
	request := wire.Await(t, 1, harness.To(calicoPod(family)))[0]
	harness.Equal(t, "its segments", request.SegmentsAhead(), []netip.Addr{calicoSID(family)})
	harness.Equal(t, "its outer source", request.Outer[0].Source, addressOf(t, headend))
	harness.Equal(t, "its inner source", request.From(), harness.LocalAddress(socket))

	var back []netip.Addr
	for _, s := range c.calico.policiesFrom(t, addressOf(t, headend))[harness.Choose(family, 0, 1)].Lists[0].Segments {
		back = append(back, s.SID)
	}
	host.SendIPv6(t, harness.Encapsulate(t, calicoAddress, back, harness.Datagram(t, request.To(), request.From(), "answer")))
	harness.Equal(t, "the answer", harness.Receive(t, socket), "answer")
}
