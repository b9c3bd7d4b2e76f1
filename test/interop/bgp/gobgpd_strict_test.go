//go:build interop

package bgp

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	active  = "Active " + v1alpha1.ReasonInForce
	standby = "Standby " + v1alpha1.ReasonOutranked
)

// steered is a cluster with gobgpd as its traffic-engineering controller.
type steered struct {
	bed
	gobgpd
}

func TestGoBGPSendsStrictPolicies(t *testing.T) {
	useMesh(t, "full")
	s := steered{newBed(t), startGoBGP(t)}
	s.addNodes(t, listener)
	awaitEstablished(t, peerWith(t, s.router, v1alpha1.BGPPeerSpec{ASN: ourASN}))

	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a route target picks one headend", s.testRouteTarget},
		{"NO_ADVERTISE is for whoever gets it", s.testNoAdvertise},
		{"the higher preference wins, and names show", s.testPreference},
		{"weights share the flows", s.testWeights},
		{"two colours coexist in either order", s.testColors},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(t)
			awaitCandidates(t, s.router)
			s.awaitPath(t, s.client)
		})
	}
}

// toEndpoint describes a path for the headend's uncoloured traffic.
func (s steered) toEndpoint(t *testing.T, lists ...list) policy {
	t.Helper()
	return policy{
		Distinguisher: 1, Endpoint: addressOf(t, endpoint), NextHop: loopbackOf(s.router),
		Targets: []string{harness.SRNode(t, headend).RouterID}, Preference: 100, Lists: lists,
	}
}

func (s steered) testRouteTarget(t *testing.T) {
	p := s.toEndpoint(t, through(1, "r5", "r7"))
	p.Targets = append([]string{"192.0.2.200"}, p.Targets...)
	defer s.announce(t, p.encode(t))()
	s.awaitPath(t, s.client, "r5", "r7")
	awaitHeard(t, master, s.router, heard{Policies: 1})
	s.awaitPath(t, s.bystander)
}

func (s steered) testNoAdvertise(t *testing.T) {
	p := s.toEndpoint(t, through(1, "r4"))
	p.Targets, p.NoAdvertise = nil, true
	defer s.announce(t, p.encode(t))()
	s.awaitPath(t, s.client, "r4")
	s.awaitPath(t, s.bystander, "r4")
}

func (s steered) testPreference(t *testing.T) {
	// The higher distinguisher would win a tie (RFC 9256 §2.9).
	primary, backup := s.toEndpoint(t, through(1, "r5")), s.toEndpoint(t, through(1, "r1"))
	primary.Preference, primary.Name, primary.PathName = 200, "to-worker2", "southern"
	backup.Distinguisher, backup.PathName = 2, "northern"
	withdrawPrimary := s.announce(t, primary.encode(t))
	defer s.announce(t, backup.encode(t))()

	paths := awaitCandidates(t, s.router, active, standby)
	for i, sent := range []policy{primary, backup} {
		harness.Equal(t, "a path's preference", paths[i].Preference, int64(sent.Preference))
		if !strings.Contains(paths[i].Path, sent.Name) || !strings.Contains(paths[i].Path, sent.PathName) {
			t.Errorf("the path is called %q, which lacks %q or %q", paths[i].Path, sent.Name, sent.PathName)
		}
	}
	s.awaitPath(t, s.client, "r5")
	withdrawPrimary()
	s.awaitPath(t, s.client, "r1")
}

func (s steered) testWeights(t *testing.T) {
	// The slack is six standard deviations, and still tells 1:3 from 1:2.
	const flows, slack = 2400, 128
	defer s.announce(t, s.toEndpoint(t, through(1, "r1"), through(3, "r5")).encode(t))()
	awaitCandidates(t, s.router, active)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		uplink, shares := watchUplink(t, headend), map[string]int{}
		for range flows {
			harness.Must(t, s.client.Echo("udp", s.echo(family), 8))
		}
		for _, packet := range uplink.Packets(t, harness.To(s.echo(family))) {
			shares[fmt.Sprint(packet.SegmentsAhead())]++
		}
		light, heavy := shares[fmt.Sprint(segmentsBy(t, family, "r1"))], shares[fmt.Sprint(segmentsBy(t, family, "r5"))]
		if light+heavy != flows || light < flows/4-slack || light > flows/4+slack {
			t.Errorf("%d flows split as %v", flows, shares)
		}
	})
}

func (s steered) testColors(t *testing.T) {
	red, blue := s.toEndpoint(t, through(1, "r1")), s.toEndpoint(t, through(1, "r4", "r5"))
	red.Color, red.BindingSID = 100, netip.MustParseAddr("cafe:1122:3344:5566:7788:99aa:bbcc:dd01")
	blue.Color, blue.BindingSID = 4000000000, netip.MustParseAddr("cafe:1122:3344:5566:7788:99aa:bbcc:dd02")
	for _, order := range [][]policy{{red, blue}, {blue, red}} {
		t.Run(fmt.Sprint(order[0].Color, " first"), func(t *testing.T) {
			withdrawFirst := s.announce(t, order[0].encode(t))
			awaitCandidates(t, s.router, active)
			withdrawSecond := s.announce(t, order[1].encode(t))
			awaitCandidates(t, s.router, active, active)
			s.expectBindingSIDToSteer(t, red)
			s.expectBindingSIDToSteer(t, blue)
			s.awaitPath(t, s.client)

			withdrawFirst()
			harness.Equal(t, "the colour that is left", awaitCandidates(t, s.router, active)[0].Policy.Color, int64(order[1].Color))
			s.expectBindingSIDToSteer(t, order[1])
			withdrawSecond()
			awaitCandidates(t, s.router)
		})
	}
}

// expectBindingSIDToSteer sends from the SR domain, which is how traffic takes a colour.
func (b bed) expectBindingSIDToSteer(t *testing.T, p policy) {
	t.Helper()
	var want []netip.Addr
	for _, waypoint := range p.Lists[0].Segments {
		want = append(want, waypoint.SID)
	}
	want = append(want, p.Endpoint, harness.SID(t, endpoint, v1alpha1.BehaviorEnd))
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		const sinkPort = 9
		from, to := b.client.At(family, sinkPort), b.server.At(family, sinkPort)
		sender, sink, uplink := harness.Host(t, topology.Injector), b.server.ListenUDP(t, to), watchUplink(t, headend)
		segments := slices.Concat([]netip.Addr{addressOf(t, headend), p.BindingSID}, segmentsBy(t, family))
		sender.SendIPv6(t, harness.Encapsulate(t, sender.Address(harness.IPv6), segments, harness.Datagram(t, from, to, "steered")))

		harness.Equal(t, "the datagram", harness.Receive(t, sink), "steered")
		bound := uplink.Await(t, 1, func(p harness.Packet) bool { return p.To() == to && len(p.Outer) == 2 })
		harness.Equal(t, "its segments from the headend", bound[0].SegmentsAhead(), want)
	})
}
