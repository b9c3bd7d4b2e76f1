// Package lanes tests Lanes with packets, across the backbone's routers.
//
//	r1 ─ r2 ───────── r7 ──┐
//	     │            │    r8 ─ worker2
//	     r3 ─ r4 ──── r6 ──┘
//	     │     └─ r5 ─┘
//	     master, worker1
package lanes

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// The ways from worker1 to worker2. North is the IGP's.
const (
	north     = "r3 r2 r7 r8"
	south     = "r3 r4 r6 r8"
	farSouth  = "r3 r4 r5 r6 r8"
	fromVoice = "from: {podSelector: {matchLabels: {name: voice}}}"
)

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "e2e-lanes", Topology: "backbone", Values: lab.Values{"locators.routable=true"}})
}

// bed is two clients on worker1, an echo server on worker2, and a capture on every router.
type bed struct {
	voice, bulk, server harness.Pod
	routers             harness.Routers
}

func newBed(t *testing.T) bed {
	t.Helper()
	pods := harness.SharedPods(t,
		harness.NewPod("voice", topology.Worker1), harness.NewPod("bulk", topology.Worker1), harness.NewPod("server", topology.Worker2))
	pods[2].Serve(t, harness.EchoPort)
	b := bed{pods[0], pods[1], pods[2], harness.WatchRouters(t)}
	b.await(t, b.bulk, north) // IS-IS may still be mending what the last test broke
	return b
}

func (b bed) echo(family harness.Family) netip.AddrPort { return b.server.At(family, harness.EchoPort) }

// ways has a datagram echoed on each socket. It returns the different ways that they went, and came back, both as
// seen from worker1.
func (b bed) ways(t *testing.T, exchange func(net.Conn, int) error, sockets ...net.Conn) (there, back string) {
	t.Helper()
	for _, capture := range b.routers {
		capture.Reset(t)
	}
	for _, socket := range sockets {
		if err := exchange(socket, 32); err != nil {
			return err.Error(), "unknown"
		}
	}
	client := harness.LocalAddress(sockets[0]).Addr()
	describe := func(match func(harness.Packet) bool, order func([]string)) string {
		var all []string
		for _, journey := range b.routers.Journeys(t, match) {
			var routers []string
			for _, hop := range journey {
				routers = append(routers, hop.Router)
			}
			order(routers)
			all = append(all, strings.Join(routers, " "))
		}
		if len(all) != len(sockets) {
			return fmt.Sprintf("%d flows of %d", len(all), len(sockets))
		}
		slices.Sort(all)
		return strings.Join(slices.Compact(all), ", ")
	}
	return describe(func(p harness.Packet) bool { return p.Source == client }, func([]string) {}),
		describe(func(p harness.Packet) bool { return p.Destination == client }, slices.Reverse)
}

func (b bed) awaitWays(t *testing.T, socket net.Conn, wantThere, wantBack string) {
	t.Helper()
	harness.Eventually(t, "the way to "+socket.RemoteAddr().String(), func() error {
		if there, back := b.ways(t, harness.Attempt, socket); there != wantThere || back != wantBack {
			return fmt.Errorf("it is %q and back %q, want %q and %q", there, back, wantThere, wantBack)
		}
		return nil
	})
}

// await waits until a client's traffic takes one way, there and back, in both families.
func (b bed) await(t *testing.T, client harness.Pod, way string) {
	t.Helper()
	for _, family := range harness.Families {
		b.awaitWays(t, client.Dial(t, "udp", b.echo(family)), way, way)
	}
}

// expect holds so many new flows to one way, there and back.
func (b bed) expect(t *testing.T, client harness.Pod, to netip.AddrPort, flows int, way string) {
	t.Helper()
	sockets := make([]net.Conn, flows)
	for i := range sockets {
		sockets[i] = client.Dial(t, "udp", to)
	}
	there, back := b.ways(t, harness.Exchange, sockets...)
	harness.Equal(t, fmt.Sprintf("the ways of %s to %s, there and back", client.Name, to), []string{there, back}, []string{way, way})
}

// newLane takes the fields of its spec in YAML, and lasts until the test ends.
func newLane(t *testing.T, name string, fields ...string) *v1alpha1.Lane {
	t.Helper()
	lane := harness.NewLane(t, name, strings.Join(fields, "\n"))
	harness.Create(t, lane)
	return lane
}

// awaitReady waits for the Ready condition of an object's newest version to have a reason, and returns its message.
func awaitReady(t *testing.T, object client.Object, conditions *[]metav1.Condition, reason string) (message string) {
	t.Helper()
	harness.Eventually(t, object.GetName()+" to be "+reason, func() error {
		if err := harness.Refresh(t, object); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(*conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || ready.ObservedGeneration != object.GetGeneration() {
			return fmt.Errorf("it is %+v", ready)
		}
		message = ready.Message
		return nil
	})
	return message
}

func awaitLane(t *testing.T, lane *v1alpha1.Lane, reason string) string {
	t.Helper()
	return awaitReady(t, lane, &lane.Status.Conditions, reason)
}

// awaitPath waits until the Lane's status has a path from r3 to r8 that suits.
func awaitPath(t *testing.T, lane *v1alpha1.Lane, suits func(v1alpha1.LanePath) bool) {
	t.Helper()
	harness.Eventually(t, "the status of Lane "+lane.Name, func() error {
		if err := harness.Refresh(t, lane); err != nil {
			return err
		}
		for _, route := range lane.Status.Routes {
			if route.From == "r3" && route.To == "r8" && slices.ContainsFunc(route.Paths, suits) {
				return nil
			}
		}
		text, _ := yaml.Marshal(lane.Status)
		return fmt.Errorf("it is\n%s", text)
	})
}
