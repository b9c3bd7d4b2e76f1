// Package multus is what the tests under Multus share: those here, and those of `make interop`.
package multus

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// Object reads a namespaced object from YAML, whose lines may be indented with tabs.
func Object(t testing.TB, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	harness.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(manifest, "\t", "  ")), object))
	object.SetNamespace(metav1.NamespaceDefault)
	return object
}

// Definition describes a NetworkAttachmentDefinition for a Network. Each of the keys is a member of its JSON.
func Definition(t testing.TB, name, network string, keys ...string) *unstructured.Unstructured {
	t.Helper()
	own := fmt.Sprintf(`"cniVersion": "1.0.0", "name": %q, "type": "sixlane-cni", "network": %q`, name, network)
	return Object(t, fmt.Sprintf(`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: %s}, spec: {config: %q}}`,
		name, "{"+strings.Join(append(keys, own), ", ")+"}"))
}

// AwaitNetwork waits until pods can join.
func AwaitNetwork(t testing.TB, name string) {
	t.Helper()
	network := harness.NewNetwork(t, name, "{}")
	harness.Eventually(t, "Network "+name, func() error {
		err := harness.Refresh(t, network)
		if err == nil && !meta.IsStatusConditionTrue(network.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("it is not ready: %+v", network.Status)
		}
		return err
	})
}

// AwaitNoLease waits until no Network holds an address for the pod.
func AwaitNoLease(t testing.TB, pod *corev1.Pod) {
	t.Helper()
	harness.Eventually(t, "the leases of "+pod.Name+" to go", func() error {
		var shares v1alpha1.NetworkShareList
		err := harness.Client(t).List(t.Context(), &shares)
		for _, share := range shares.Items {
			for _, lease := range share.Spec.Leases {
				if lease.PodUID == string(pod.UID) {
					return fmt.Errorf("%s has %+v", share.Name, lease)
				}
			}
		}
		return err
	})
}

// Pod describes one that asks Multus for networks.
func Pod(name, node, networks string) *corev1.Pod {
	return harness.Annotated(harness.NewPod(name, node), "k8s.v1.cni.cncf.io/networks", networks)
}

// CalicoService describes one that is named after its Network, and is put there by Calico-VPP's annotations.
func CalicoService(network string, backend harness.Pod) *corev1.Service {
	service := harness.NewService(network, backend)
	service.Annotations = map[string]string{
		"extensions.projectcalico.org/network":  network,
		"extensions.projectcalico.org/selector": labels.FormatLabels(service.Spec.Selector),
	}
	service.Spec.Selector = nil
	return service
}

// AwaitRefusal waits for the Event that says why a pod has no sandbox.
func AwaitRefusal(t testing.TB, pod *corev1.Pod, cause string) {
	t.Helper()
	harness.AwaitEvent(t, pod, cause)
	harness.Must(t, harness.Refresh(t, pod))
	harness.Equal(t, "the pod's phase", pod.Status.Phase, corev1.PodPending)
}

// attachment is an entry of a pod's network-status.
type attachment struct {
	Name, Interface, MAC string
	IPs                  []netip.Addr
	Default              bool
}

// ExpectStatus waits until a pod's network-status has just these names by interface, each with its real addresses.
func ExpectStatus(t testing.TB, pod harness.Pod, names map[string]string) {
	t.Helper()
	var want []attachment
	for link, name := range names {
		mac := pod.Link(t, link).Attrs().HardwareAddr.String()
		want = append(want, attachment{name, link, mac, On(t, pod, link).Addresses, link == harness.PodInterface})
	}
	harness.Eventually(t, "the network-status of "+pod.Name, func() error {
		var got []attachment
		if err := harness.Refresh(t, pod.Object); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(pod.Object.Annotations[v1alpha1.AnnotationNetworkStatus]), &got); err != nil {
			return err
		}
		if diff := cmp.Diff(want, got, inAnyOrder...); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		return nil
	})
}

var inAnyOrder = []cmp.Option{
	cmpopts.EquateComparable(netip.Addr{}),
	cmpopts.SortSlices(netip.Addr.Less),
	cmpopts.SortSlices(func(a, b attachment) bool { return a.Interface < b.Interface }),
}
