package services

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	// guardedNamespace has all the NetworkPolicies, so that a late one cannot upset another test's pods.
	guardedNamespace = "guarded"

	// witnessPort is one that a test's rules leave open. An echo on it shows that the path works, and that whatever was
	// sent before it has had its chance to arrive.
	witnessPort = 8
)

// guardedBed adds the pods that NetworkPolicies select: near is on the client's node, and far on another.
type guardedBed struct {
	bed
	near, far backend
}

func newGuardedBed(t *testing.T) guardedBed {
	t.Helper()
	harness.Must(t, client.IgnoreAlreadyExists(harness.Client(t).Create(t.Context(), namespace(guardedNamespace))))
	harness.Eventually(t, "the namespace to take pods", func() error {
		return harness.Refresh(t, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: guardedNamespace, Name: "default"}})
	})
	backends := sharedBackends(t, newGuardedPod("near", here), newGuardedPod("far", there))
	g := guardedBed{newBed(t), backends[0], backends[1]}
	// No denial may be left over from an earlier test.
	direct(g.client.Place, g.near.Pod).awaitAllowed(t)
	direct(g.near.Place, g.far.Pod).awaitAllowed(t)
	return g
}

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func newGuardedPod(name, node string) *corev1.Pod {
	pod := harness.NewPod(name, node)
	pod.Namespace = guardedNamespace
	return pod
}

// enforce creates a NetworkPolicy until the test ends. It returns before any node has it.
func enforce(t *testing.T, name, spec string) *networkingv1.NetworkPolicy {
	t.Helper()
	policy := harness.NewNetworkPolicy(t, guardedNamespace, name, spec)
	harness.Create(t, policy)
	return policy
}

func amend(t *testing.T, policy *networkingv1.NetworkPolicy, spec string) {
	t.Helper()
	harness.Update(t, policy, func() { policy.Spec = harness.NewNetworkPolicy(t, guardedNamespace, policy.Name, spec).Spec })
}

// path is a way to a pod's echo port.
type path struct {
	from harness.Place
	// via is the address that the sender uses.
	via func(harness.Family) netip.AddrPort
	to  harness.Pod
	// witness may reach the pod's witnessPort.
	witness harness.Place
}

func direct(from harness.Place, to harness.Pod) path {
	return path{from, func(family harness.Family) netip.AddrPort { return to.At(family, harness.EchoPort) }, to, from}
}

func (p path) through(service harness.Service) path {
	p.via = service.Address
	return p
}

func (p path) witnessedBy(witness harness.Place) path {
	p.witness = witness
	return p
}

func (p path) describe(family harness.Family) string {
	return fmt.Sprintf("%s to %s by %s", p.from.Name, p.to.Name, p.via(family))
}

// awaitAllowed also shows that awaitDenied would see what it looks for.
func (p path) awaitAllowed(t *testing.T) {
	t.Helper()
	p.awaitArrivals(t, len(networks))
	for _, family := range harness.Families {
		for _, network := range networks {
			harness.Must(t, p.from.Echo(network, p.via(family), 32))
		}
	}
}

func (p path) awaitDenied(t *testing.T) {
	t.Helper()
	p.awaitArrivals(t, 0)
}

// awaitArrivals waits until so many of TCP and UDP get their first packet to the pod, in each family.
func (p path) awaitArrivals(t *testing.T, want int) {
	t.Helper()
	w := p.watch(t)
	defer w.server.Stop()
	for _, family := range harness.Families {
		harness.Eventually(t, p.describe(family), func() error {
			w.capture.Reset(t)
			for _, network := range networks {
				defer p.from.Knock(t, network, p.via(family))()
			}
			got, err := w.arrivals(t, family)
			if len(got) != want {
				err = errors.Join(err, fmt.Errorf("%v arrive, want %d protocols", got, want))
			}
			return err
		})
	}
}

// watch sees what comes to the end of a path.
type watch struct {
	path
	capture *harness.Capture
	server  *harness.Server
}

func (p path) watch(t *testing.T) watch {
	t.Helper()
	return watch{p, p.to.Capture(t, harness.PodInterface), p.to.Serve(t, witnessPort)}
}

// arrivals counts the packets for the echo port by protocol, up to the witness's echo.
func (w watch) arrivals(t *testing.T, family harness.Family) (map[string]int, error) {
	t.Helper()
	err := w.witness.Probe("udp", w.server.Address(family))
	counts := map[string]int{}
	for _, packet := range w.capture.Packets(t, harness.To(w.to.At(family, harness.EchoPort))) {
		counts[packet.Protocol.String()]++
	}
	return counts, err
}
