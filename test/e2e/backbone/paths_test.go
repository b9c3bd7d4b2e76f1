package backbone

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTrafficFollowsItsWaypoints(t *testing.T) {
	newBed(t).expectToFollow(t, shortest, viaR5, viaThree, longest)
}

func (b bed) expectToFollow(t *testing.T, routes ...route) {
	for _, r := range routes {
		t.Run(r.hosts, func(t *testing.T) {
			steer(t, r)
			b.expectRoute(t, r)
		})
	}
}

func TestANodeIsAWaypoint(t *testing.T) {
	b := newBed(t)
	address, sid := addressOf(t, master), harness.SID(t, master, v1alpha1.BehaviorEnd)
	b.expectToFollow(t,
		route{waypoints: []netip.Addr{address}, hosts: "r3 master r3 r2 r7 r8"},
		route{waypoints: append([]netip.Addr{address, sid}, viaR5.waypoints...), hosts: "r3 master r3 r4 r5 r6 r8"},
	)
}

// Linux's End refuses a reduced SRH as its first segment, so a node takes that place.
func TestReducedEncapsulationLeavesOutTheFirstSegment(t *testing.T) {
	newBed(t).expectToFollow(t, route{
		waypoints: append([]netip.Addr{addressOf(t, master)}, viaR5.waypoints...),
		hosts:     "r3 master r3 r4 r5 r6 r8",
		reduced:   true,
	})
}

func TestListsShareFlowsByWeight(t *testing.T) {
	b := newBed(t)
	apply(t, srPolicy("weighted", candidate(100, viaR1.list(1), viaR5.list(3))), v1alpha1.ReasonInForce)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		const flows, leeway = 800, 65 // over five standard deviations
		journeys, _ := b.client.Journeys(t, b.echo(family), flows)
		count := func(r route) int {
			want := r.journey(t, b.tunnel(t, family))
			return len(slices.DeleteFunc(slices.Clone(journeys), func(got []harness.Hop) bool { return !reflect.DeepEqual(got, want) }))
		}
		light, heavy := count(viaR1), count(viaR5)
		if light+heavy != flows || light < flows/4-leeway || light > flows/4+leeway {
			t.Errorf("%d flows split %d:%d, want about 1:3", flows, light, heavy)
		}
	})
}

func TestTheBestValidPathCarriesTheTraffic(t *testing.T) {
	b := newBed(t)
	policy := srPolicy("two-paths", viaR1.path(100), viaR5.path(200))
	awaitFates := func(t *testing.T, want map[string]string) {
		t.Helper()
		awaitStatus(t, policy, fmt.Sprint(want), func(s v1alpha1.SRPolicyStatus) bool { return reflect.DeepEqual(fates(s), want) })
	}
	apply(t, policy, v1alpha1.ReasonInForce)
	b.expectRoute(t, viaR5)

	t.Run("one headend loses the route to its first segment", func(t *testing.T) {
		addRoute(t, headend, "unreachable", viaR5.waypoints[0].String())
		awaitFates(t, map[string]string{headend: "Active paths[0]", master: "Active paths[1]"})
		b.expectRoute(t, viaR1)
	})
	t.Run("the route returns", func(t *testing.T) {
		awaitFates(t, map[string]string{headend: "Active paths[1]", master: "Active paths[1]"})
		b.expectRoute(t, viaR5)
	})
}

func TestSRPoliciesCompete(t *testing.T) {
	b := newBed(t)
	best, backup := srPolicy("best", viaR5.path(200)), srPolicy("backup", viaR1.path(100))
	apply(t, best, v1alpha1.ReasonInForce)
	apply(t, backup, v1alpha1.ReasonOutranked)
	harness.Equal(t, "the backup's headends", fates(backup.Status), map[string]string{headend: "Standby paths[0]", master: "Standby paths[0]"})
	b.expectRoute(t, viaR5)

	withdraw(t, best)
	awaitReason(t, backup, v1alpha1.ReasonInForce)
	b.expectRoute(t, viaR1)
}

func TestAColouredSRPolicyCarriesNoPodTraffic(t *testing.T) {
	b := newBed(t)
	policy := srPolicy("coloured", viaR5.path(100))
	policy.Spec.Color = 100
	apply(t, policy, v1alpha1.ReasonInForce)
	b.expectRoute(t, shortest)
}

func TestTheEndpointMayBeAnAddress(t *testing.T) {
	b := newBed(t)
	policy := srPolicy("by-address", viaR5.path(100))
	policy.Spec.Endpoint = addressOf(t, endpoint).String()
	apply(t, policy, v1alpha1.ReasonInForce)
	harness.Equal(t, "headends", fates(policy.Status), map[string]string{headend: "Active paths[0]", master: "Active paths[0]"})
	b.expectRoute(t, viaR5)
}

func TestOnlySelectedHeadendsSteer(t *testing.T) {
	b := newBed(t)
	fromMaster := b
	fromMaster.client = harness.SharedPods(t, harness.NewPod("bystander", master))[0]
	policy := srPolicy("one-headend", viaR5.path(100))
	policy.Spec.Headends = only(headend)
	apply(t, policy, v1alpha1.ReasonInForce)

	harness.Equal(t, "headends", fates(policy.Status), map[string]string{headend: "Active paths[0]"})
	harness.Equal(t, "selected and active", []int32{policy.Status.SelectedHeadends, policy.Status.ActiveHeadends}, []int32{1, 1})
	b.expectRoute(t, viaR5)
	fromMaster.expectRoute(t, shortest)
}

func TestDropUponInvalid(t *testing.T) {
	b := newBed(t)
	policy := srPolicy("drained", candidate(100, viaR5.list(0)))
	policy.Spec.DropUponInvalid = true
	harness.Contains(t, apply(t, policy, v1alpha1.ReasonZeroWeight).Message, "traffic is dropped")

	drops, uplink := harness.WatchDrops(t, headend), harness.Host(t, headend).Capture(t, topology.Uplink)
	for _, family := range harness.Families {
		harness.Send(t, b.client.Dial(t, "udp", b.echo(family)), 32)
	}
	drops.Expect(t, harness.Drops{"NoValidPath": 2})
	for _, family := range harness.Families {
		harness.Equal(t, "packets that left the headend", len(uplink.Packets(t, harness.To(b.echo(family)))), 0)
	}

	change(t, policy, v1alpha1.ReasonZeroWeight, func(spec *v1alpha1.SRPolicySpec) { spec.DropUponInvalid = false })
	b.expectRoute(t, shortest)
}

func TestTheDomainSteersByABindingSID(t *testing.T) { newBed(t).expectBindingSIDToSteer(t) }

func (b bed) expectBindingSIDToSteer(t *testing.T) {
	policy := srPolicy("bound", viaR5.path(100))
	policy.Spec.Headends, policy.Spec.Color = only(headend), 100
	apply(t, policy, v1alpha1.ReasonInForce)
	toBindingSID := harness.Addresses(policy.Status.Headends[0].BindingSID)
	boundTunnel := []netip.Addr{harness.SID(t, endpoint, v1alpha1.BehaviorEnd)}
	if !b.routable {
		toBindingSID = slices.Insert(toBindingSID, 0, addressOf(t, headend))
		boundTunnel = slices.Insert(boundTunnel, 0, addressOf(t, endpoint))
	}

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		from, to := b.client.At(family, sinkPort), b.server.At(family, sinkPort)
		injector, sink, captures := harness.Host(t, topology.Injector), b.server.ListenUDP(t, to), harness.WatchRouters(t)
		segments := slices.Concat(toBindingSID, b.tunnel(t, family))
		injector.SendIPv6(t, harness.Encapsulate(t, injector.Address(harness.IPv6), segments, harness.Datagram(t, from, to, "steered")))

		harness.Equal(t, "the datagram", harness.Receive(t, sink), "steered")
		bound := captures.Journeys(t, func(p harness.Packet) bool { return p.To() == to && len(p.Outer) == 2 })
		harness.Equal(t, "its journey from the headend", bound, [][]harness.Hop{viaR5.journey(t, boundTunnel)})
	})
}

func TestChangingPathLosesNothing(t *testing.T) {
	b := newBed(t)
	lastRouter := harness.Host(t, "r8").Capture(t, harness.AnyInterface)
	streams := map[harness.Family]*harness.Stream{}
	for _, family := range harness.Families {
		streams[family] = b.client.StartStream(t, b.echo(family))
	}
	expectStreamsOn := func(r route) {
		t.Helper()
		for family, stream := range streams {
			want := r.journey(t, b.tunnel(t, family))[0].Segments
			lastRouter.Reset(t)
			for _, protocol := range []layers.IPProtocol{layers.IPProtocolTCP, layers.IPProtocolUDP} {
				lastRouter.Await(t, 1, func(p harness.Packet) bool {
					return arrivingFor(b.echo(family))(p) && p.Protocol == protocol && slices.Equal(p.Outer[0].Segments, want)
				})
			}
			stream.Flow(t)
		}
	}

	policy := srPolicy("moving", viaR5.path(100))
	apply(t, policy, v1alpha1.ReasonInForce)
	expectStreamsOn(viaR5)
	for _, r := range []route{longest, viaR1, viaThree} {
		change(t, policy, v1alpha1.ReasonInForce, func(spec *v1alpha1.SRPolicySpec) { spec.Paths[0] = r.path(100) })
		expectStreamsOn(r)
	}
	withdraw(t, policy)
	expectStreamsOn(shortest)
	for _, stream := range streams {
		stream.Finish(t)
	}
}
