package services

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestANetworkPolicyThatDoesNotFitFailsClosed(t *testing.T) {
	g := newGuardedBed(t)
	fitting := "ingress: [{from: " + ipBlocks(g.client.Addresses) + "}]"
	peers := slices.Clone(g.client.Addresses)
	for i := range ruleTableSize {
		peers = append(peers, netip.MustParseAddr(fmt.Sprintf("2001:db8:%x::1", i)))
	}
	policy := enforce(t, "oversized", "ingress: [{from: "+ipBlocks(peers)+"}]")
	fromClient, fromLocal := direct(g.client.Place, g.far.Pod).witnessedBy(harness.Host(t, there)), direct(g.local.Place, g.far.Pod)

	event := awaitEvent(t, policy, there)
	names := []string{"NetworkPolicy guarded/oversized", fmt.Sprint("limits.rules is ", ruleTableSize)}
	harness.Equal(t, "the Event's type and reason", []string{event.Type, event.Reason}, []string{corev1.EventTypeWarning, v1alpha1.ReasonTableFull})
	harness.Contains(t, event.Message, names...)
	degraded := awaitDegraded(t, there, policy.Name, true)
	harness.Equal(t, "the condition's reason", degraded.Reason, v1alpha1.ReasonTableFull)
	harness.Contains(t, degraded.Message, names...)
	fromClient.awaitDenied(t)

	enforce(t, "modest", "ingress: [{from: "+ipBlocks(g.local.Addresses)+"}]")
	fromLocal.awaitAllowed(t)
	fromClient.awaitDenied(t)

	amend(t, policy, fitting)
	fromClient.awaitAllowed(t)
	fromLocal.awaitAllowed(t)
	awaitDegraded(t, there, policy.Name, false)
}

func awaitEvent(t *testing.T, about client.Object, node string) (found corev1.Event) {
	t.Helper()
	harness.Eventually(t, "an Event about "+about.GetName(), func() error {
		var events corev1.EventList
		err := harness.Client(t).List(t.Context(), &events,
			client.InNamespace(about.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(about.GetUID())})
		for _, found = range events.Items {
			if found.Source.Host == node {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("none is from %s", node))
	})
	return found
}

// awaitDegraded goes by the cause, since this lab's small flow table may degrade the node as well.
func awaitDegraded(t *testing.T, node, cause string, want bool) (degraded *metav1.Condition) {
	t.Helper()
	harness.Eventually(t, "the Degraded condition of "+node, func() error {
		degraded = meta.FindStatusCondition(harness.Report(t, node).Conditions, v1alpha1.ConditionDegraded)
		if degraded == nil || (degraded.Status == metav1.ConditionTrue && strings.Contains(degraded.Message, cause)) != want {
			return fmt.Errorf("it is %v", degraded)
		}
		return nil
	})
	return degraded
}
