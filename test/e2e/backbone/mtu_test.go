package backbone

import (
	"fmt"
	"net/netip"
	"strconv"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// longestOverhead is an outer header with an SRH of maxSegments.
const longestOverhead = underlayMTU - podMTU

func TestAFullSizePacketFitsTheLongestList(t *testing.T) { newBed(t).expectFullSizeToFit(t, longest) }

func (b bed) expectFullSizeToFit(t *testing.T, r route) {
	harness.Equal(t, "the pod's MTU", b.client.Link(t, harness.PodInterface).Attrs().MTU, podMTU)
	steer(t, r)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		lastRouter := harness.Host(t, "r8").Capture(t, harness.AnyInterface)
		harness.Must(t, b.client.Echo("udp", b.echo(family), fullPayload(family)))
		harness.Equal(t, "its length on the wire", lastRouter.Await(t, 1, arrivingFor(b.echo(family)))[0].Length(), underlayMTU)
	})
}

func TestLargeDatagramsArriveInFragments(t *testing.T) {
	b := newBed(t)
	steer(t, longest)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, size := range []int{fullPayload(family) + 1, 4096, 60000} {
			harness.Must(t, b.client.Echo("udp", b.echo(family), size))
		}
	})
}

func TestAPodLearnsOfANarrowHop(t *testing.T) {
	b := newBed(t)
	services := harness.SharedServices(t, harness.NewService("balanced", b.server), harness.LeftToKubeProxy(harness.NewService("proxied", b.server)))
	steer(t, longest)
	const narrow = 1450
	narrowLastLink(t, addressOf(t, endpoint), narrow)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		t.Run("directly", func(t *testing.T) { b.expectToLearnFromUnderlay(t, b.echo(family), narrow-longestOverhead) })
		for _, service := range services {
			t.Run("through a "+service.Object.Name+" Service", func(t *testing.T) {
				b.expectToLearnFromUnderlay(t, service.Address(family), narrow-longestOverhead)
			})
		}
	})
}

// narrowLastLink narrows r8's link to the endpoint. A route does it, since a veth's MTU would also lose what comes back.
func narrowLastLink(t *testing.T, to netip.Addr, mtu int) {
	t.Helper()
	addRoute(t, "r8", to.String(), "via", addressOf(t, endpoint).String(), "mtu", "lock", strconv.Itoa(mtu))
}

func (b bed) expectToLearnFromUnderlay(t *testing.T, to netip.AddrPort, mtu int) {
	uplink := harness.Host(t, headend).Capture(t, topology.Uplink)
	b.crossing().ExpectToLearn(t, to, mtu)
	quoted := uplink.Await(t, 1, harness.ICMP(0, 2))[0].Quoted() // Packet Too Big
	if len(quoted.Outer) != 1 || quoted.Outer[0].Source != addressOf(t, headend) {
		t.Errorf("the underlay's error quotes %+v, want the headend's outer header", quoted.Outer)
	}
}

func TestLoweringTheUplinkUnderRunningPods(t *testing.T) {
	b := newBed(t)
	steer(t, longest)
	const narrow = 1450
	t.Cleanup(func() { awaitPodMTU(t, podMTU) })
	harness.Host(t, headend).SetMTU(t, topology.Uplink, narrow)
	awaitPodMTU(t, narrow-longestOverhead)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		b.crossing().ExpectToLearn(t, b.echo(family), narrow-longestOverhead)
	})
	newcomer := harness.StartPods(t, harness.NewPod("newcomer", headend))[0]
	harness.Equal(t, "a new pod's MTU", newcomer.Link(t, harness.PodInterface).Attrs().MTU, narrow-longestOverhead)
}

func awaitPodMTU(t *testing.T, want int32) {
	t.Helper()
	harness.Eventually(t, "the headend's pod MTU", func() error {
		if got := harness.Report(t, headend).PodMTU; got != want {
			return fmt.Errorf("it is %d, want %d", got, want)
		}
		return nil
	})
}
