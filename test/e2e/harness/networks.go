package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

// NewNetwork describes a Network, with its spec in YAML.
func NewNetwork(t testing.TB, name, spec string) *v1alpha1.Network {
	t.Helper()
	network := &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: name}}
	Must(t, yaml.UnmarshalStrict([]byte(spec), &network.Spec))
	return network
}

// NewLane describes a Lane, with its spec in YAML.
func NewLane(t testing.TB, name, spec string) *v1alpha1.Lane {
	t.Helper()
	lane := &v1alpha1.Lane{ObjectMeta: metav1.ObjectMeta{Name: name}}
	Must(t, yaml.UnmarshalStrict([]byte(spec), &lane.Spec))
	return lane
}

// Annotated gives an object some annotations, as keys and values in turn.
func Annotated[O client.Object](object O, pairs ...string) O {
	annotations := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		annotations[pairs[i]] = pairs[i+1]
	}
	object.SetAnnotations(annotations)
	return object
}

// NewTenantPod is NewPod with the annotation sixlane.dev/networks.
func NewTenantPod(name, node, networks string) *corev1.Pod {
	return Annotated(NewPod(name, node), v1alpha1.AnnotationNetworks, networks)
}

// Status waits until the pod's network-status annotation has an interface.
func (p Pod) Status(t testing.TB, link string) (found tenant.Status) {
	t.Helper()
	Eventually(t, "the status of "+link, func() error {
		object := p.Object.DeepCopy()
		if err := Refresh(t, object); err != nil {
			return err
		}
		var all []tenant.Status
		annotation := object.Annotations[v1alpha1.AnnotationNetworkStatus]
		err := json.Unmarshal([]byte(annotation), &all)
		for _, found = range all {
			if found.Interface == link {
				return err
			}
		}
		return fmt.Errorf("the annotation is %q", annotation)
	})
	return found
}

// On returns the pod with the addresses that its annotation gives for one interface.
func (p Pod) On(t testing.TB, link string) Pod {
	t.Helper()
	p.Addresses = Addresses(p.Status(t, link).IPs...)
	return p
}

// AwaitEvent waits for an Event on an object whose message has some words.
func AwaitEvent(t testing.TB, object client.Object, words string) {
	t.Helper()
	Eventually(t, "an Event on "+object.GetName(), func() error {
		var events corev1.EventList
		err := Client(t).List(t.Context(), &events, client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
		var messages []string
		for _, event := range events.Items {
			if messages = append(messages, event.Message); strings.Contains(event.Message, words) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("none of %q has %q", messages, words))
	})
}

// Shares returns a network's, by node.
func Shares(t testing.TB, network string) map[string]v1alpha1.NetworkShareSpec {
	t.Helper()
	var list v1alpha1.NetworkShareList
	Must(t, Client(t).List(context.WithoutCancel(t.Context()), &list, client.MatchingLabels{v1alpha1.LabelNetwork: network}))
	shares := map[string]v1alpha1.NetworkShareSpec{}
	for _, share := range list.Items {
		shares[share.Spec.Node] = share.Spec
	}
	return shares
}

// TenantSID returns a node's End.DT4 or End.DT6 SID into a network.
func TenantSID(t testing.TB, network, node string, family Family) netip.Addr {
	t.Helper()
	return tenant.ReadSite(Shares(t, network)[node]).SIDs[srv6.ParseFamily(string(family))]
}
