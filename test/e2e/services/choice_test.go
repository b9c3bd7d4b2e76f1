package services

import (
	"errors"
	"net/netip"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// The tests here are about which backend a new flow gets.

func TestFlowsSpreadOverBackendsThatEachHaveTheirOwnPort(t *testing.T) {
	f := newFleet(t)
	f.awaitSpread(t, f.expose(t, "spread", corev1.ServiceSpec{Selector: everyReplica()}), harness.Nodes...)
}

func TestSessionAffinity(t *testing.T) {
	f := newFleet(t)
	service := f.expose(t, "sticky", corev1.ServiceSpec{Selector: onlyOn(there), SessionAffinity: corev1.ServiceAffinityClientIP})
	f.awaitSpread(t, service, there)
	expectToKeep := func(replica string) {
		reselect(t, service, everyReplica())
		service.AwaitBackends(t, here, len(f.replicas))
		eachProtocol(t, service, func(t *testing.T, network string, to netip.AddrPort) {
			harness.Eventually(t, "flows to stick", func() error { return f.checkSpread(network, to, replica) })
		})
	}
	expectToKeep(there)

	reselect(t, service, onlyOn(elsewhere))
	f.awaitSpread(t, service, elsewhere)
	expectToKeep(elsewhere)
}

func TestInternalTrafficPolicyLocal(t *testing.T) {
	f := newFleet(t)
	service := f.expose(t, "node-bound", corev1.ServiceSpec{
		Selector: everyReplica(), InternalTrafficPolicy: ptr.To(corev1.ServiceInternalTrafficPolicyLocal),
	})
	service.AwaitBackends(t, there, 1)
	f.awaitSpread(t, service, here)

	reselect(t, service, onlyOn(there))
	f.expectRefusal(t, service)
	service.AwaitBackends(t, there, 1)
}

func TestTrafficDistribution(t *testing.T) {
	f := newFleet(t)
	for node, zone := range map[string]string{here: "east", elsewhere: "east", there: "west"} {
		setLabel(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, corev1.LabelTopologyZone, zone)
	}
	service := f.expose(t, "nearest", corev1.ServiceSpec{Selector: everyReplica()})
	service.AwaitBackends(t, here, len(f.replicas))
	distribute := func(t *testing.T, how string) {
		harness.Update(t, service.Object, func() { service.Object.Spec.TrafficDistribution = &how })
	}

	t.Run("PreferClose", func(t *testing.T) {
		distribute(t, corev1.ServiceTrafficDistributionPreferClose)
		f.awaitSpread(t, service, here, elsewhere)
	})
	t.Run("PreferSameNode", func(t *testing.T) {
		distribute(t, corev1.ServiceTrafficDistributionPreferSameNode)
		f.awaitSpread(t, service, here)
	})
	t.Run("with no backend nearby", func(t *testing.T) {
		reselect(t, service, onlyOn(there))
		f.awaitSpread(t, service, there)
	})
}

// setLabel gives an object a label until the test ends.
func setLabel(t *testing.T, object client.Object, key, value string) (remove func()) {
	t.Helper()
	remove = func() { harness.Update(t, object, func() { delete(object.GetLabels(), key) }) }
	harness.Update(t, object, func() { object.GetLabels()[key] = value })
	t.Cleanup(remove)
	return remove
}

func TestAServiceWithNoBackendRefuses(t *testing.T) {
	f := newFleet(t)
	drops := harness.WatchDrops(t, here)
	f.expectRefusal(t, f.expose(t, "empty", corev1.ServiceSpec{Selector: onlyOn("no-node")}))
	drops.Expect(t, harness.Drops{"NoBackend": 4}) // or else it was kube-proxy that refused
}

func (f fleet) expectRefusal(t *testing.T, service harness.Service) {
	t.Helper()
	service.AwaitBackends(t, here, 0)
	eachProtocol(t, service, func(t *testing.T, network string, to netip.AddrPort) {
		if err := f.client.Echo(network, to, 32); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}
