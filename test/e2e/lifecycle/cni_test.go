package lifecycle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestEveryConfigurationVersionWorks(t *testing.T) {
	_, far, _ := pair(t)
	for _, version := range []string{"0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"} {
		r := newRuntime(t, "worker1", version)
		sandbox := r.sandbox("v" + version)
		awaitPing(t, far, r.add(sandbox))
		r.del(sandbox)
	}
	awaitPods(t, "worker1", 1)
}

func TestCheckSeesWhatCameUndone(t *testing.T) {
	pair(t)
	r := newRuntime(t, "worker1", "1.1.0")
	harness.Must(t, r.status())
	for i, trial := range []struct{ damage, want string }{
		{"address flush eth0 scope global", "lost its address"},
		{"-6 route delete default", "lost its route via fe80::1"},
		{"link set eth0 down", "eth0 is down"},
	} {
		sandbox := r.sandbox(fmt.Sprint("check", i))
		r.add(sandbox)
		harness.Must(t, r.check(sandbox))
		mustOnNode(t, "worker1", `ip -n "$1" $2`, sandbox.ContainerID, trial.damage)
		if err := r.check(sandbox); err == nil || !strings.Contains(err.Error(), trial.want) {
			t.Errorf("after %q CHECK says %v, want %q", trial.damage, err, trial.want)
		}
		r.del(sandbox)
	}
}

func TestALateDELSparesANewPodOfTheSameName(t *testing.T) {
	_, far, _ := pair(t)
	r := newRuntime(t, "worker1", "1.1.0")
	old, successor := r.sandbox("old"), r.sandbox("successor")
	r.add(old)
	mustOnNode(t, "worker1", "ip netns delete old")
	awaitPods(t, "worker1", 1) // collected with no DEL

	result := r.add(successor)
	r.del(old)
	r.del(old)
	harness.Must(t, r.check(successor))
	awaitPing(t, far, result)
}

func TestGCRemovesOnlyWhatTheRuntimeForgot(t *testing.T) {
	near, _, server := pair(t)
	r := newRuntime(t, "worker1", "1.1.0")
	kept, forgotten := r.sandbox("kept"), r.sandbox("forgotten")
	r.add(kept)
	r.add(forgotten)

	amnesiac := newRuntime(t, "worker1", "1.1.0") // with an empty cache, so that libcni sends no DEL of its own
	harness.Must(t, amnesiac.cni.GCNetworkList(t.Context(), r.network,
		&libcni.GCArgs{ValidAttachments: []types.GCAttachment{{ContainerID: "kept", IfName: "eth0"}}}))
	harness.Must(t, r.check(kept))
	harness.Equal(t, "CHECK's code for the forgotten sandbox", codeOf(r.check(forgotten)), types.ErrUnknownContainer)
	awaitEchoes(t, near.Place, server) // a pod of another configuration
}

func TestAFullNodeGetsMoreBlocks(t *testing.T) {
	_, far, _ := pair(t)
	r := newRuntime(t, "worker1", "1.1.0")
	given := map[string]bool{}
	for i := range 7 {
		result := r.add(r.sandbox(fmt.Sprint("crowd", i)))
		awaitPing(t, far, result)
		for _, ip := range result.IPs {
			given[ip.Address.String()] = true
		}
	}
	harness.Equal(t, "distinct addresses", len(given), 14)
	harness.Equal(t, "blocks", len(harness.SRNode(t, "worker1").PodBlocks), 4)
}

func TestAPodThatCannotBeWiredDoesNotStart(t *testing.T) {
	pair(t)
	awaitPods(t, "worker2", 1)
	// A folder in the place of the leases makes writing them fail.
	mustOnNode(t, "worker2", `cd /var/lib/sixlane; mv leases.json kept; mkdir leases.json`)
	defer mustOnNode(t, "worker2", `cd /var/lib/sixlane; rmdir leases.json; mv kept leases.json`)

	pod := harness.NewPod("unwired", "worker2")
	harness.Create(t, pod)
	defer harness.Delete(t, pod)
	harness.Eventually(t, "an Event with the cause", func() error {
		var events corev1.EventList
		err := harness.Client(t).List(t.Context(), &events, client.MatchingFields{"involvedObject.name": pod.Name})
		for _, event := range events.Items {
			if strings.Contains(event.Message, "address leases: ") {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("there are only %v", events.Items))
	})
	harness.Must(t, harness.Refresh(t, pod))
	harness.Equal(t, "the pod's phase", pod.Status.Phase, corev1.PodPending)
	harness.Equal(t, "pods' veths", mustOnNode(t, "worker2", "ip -o link | grep -c sxl"), "1")
}

func TestADeletedNodesBlocksReturnAfterTheHoldTime(t *testing.T) {
	join := func(name string) (*corev1.Node, *v1alpha1.SRNode) {
		node, srNode := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, &v1alpha1.SRNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		harness.Create(t, node)
		harness.Eventually(t, "SRNode "+name, func() error { return harness.Refresh(t, srNode) })
		return node, srNode
	}
	node, first := join("first")
	blocks := first.Spec.PodBlocks
	harness.Delete(t, node)
	harness.Eventually(t, "the SRNode to be released", func() error {
		if harness.Refresh(t, first) == nil {
			return errors.New("it is still there")
		}
		return nil
	})
	_, second := join("second")
	harness.Equal(t, "the next node's blocks", second.Spec.PodBlocks, blocks)
}
