package lifecycle_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// viaMaster creates an SRPolicy that has master as its waypoint, and waits until it is in force.
func viaMaster(t *testing.T, endpoint string) *v1alpha1.SRPolicy {
	master := harness.Host(t, "master").Address(harness.IPv6)
	policy := &v1alpha1.SRPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "to-" + endpoint},
		Spec: v1alpha1.SRPolicySpec{Endpoint: endpoint, Paths: []v1alpha1.CandidatePath{{
			SegmentLists: []v1alpha1.SegmentList{{Segments: []v1alpha1.IPv6Address{v1alpha1.IPv6Address(master.String())}}},
		}}},
	}
	harness.Create(t, policy)
	harness.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=60s", "srpolicy/"+policy.Name)
	return policy
}

// awaitFirstSegment waits until a node's packets to a server leave for the given host.
func awaitFirstSegment(t *testing.T, from harness.Pod, to netip.AddrPort, host string) {
	t.Helper()
	capture, want := harness.Host(t, from.Node()).Capture(t, "eth0"), harness.Host(t, host).Address(harness.IPv6)
	harness.Eventually(t, "packets by way of "+host, func() error {
		capture.Reset(t)
		if err := from.Probe("udp", to); err != nil {
			return err
		}
		if got := capture.Await(t, 1, harness.To(to))[0].Outer[0].Destination; got != want {
			return fmt.Errorf("they go to %s", got)
		}
		return nil
	})
}

func TestADeadAgentLosesNothingAndCatchesUp(t *testing.T) {
	near, far, server := pair(t)
	service := harness.SharedServices(t, harness.NewService("server", far))[0]
	r := newRuntime(t, "worker1", "1.1.0")
	withdrawn, leaving := viaMaster(t, "worker2"), r.sandbox("leaving")
	r.add(leaving)
	finish := streams(t, near, server)
	finishBalanced := near.StartStreams(t, service.Address(harness.IPv4), service.Address(harness.IPv6))

	resume := harness.StopAgent(t, "worker1", "KILL")

	_, err := r.cni.AddNetworkList(t.Context(), r.network, r.sandbox("early"))
	harness.Equal(t, "ADD's code with no agent", codeOf(err), types.ErrTryAgainLater)
	harness.Equal(t, "STATUS's code with no agent", codeOf(r.status()), types.ErrPluginNotAvailable)
	r.del(leaving)
	harness.Delete(t, withdrawn)
	awaitFirstSegment(t, near, server.Address(harness.IPv4), "master")

	resume()
	awaitFirstSegment(t, near, server.Address(harness.IPv4), "worker2")
	awaitPods(t, "worker1", 1)
	finish()
	finishBalanced()
}

func TestAnAgentThatRestartsWithNoAPIServerDeletesNothing(t *testing.T) {
	near, far, server := pair(t)
	l, r := harness.Lab(t), newRuntime(t, "worker2", "1.1.0")
	viaMaster(t, "worker1")
	bindingSID := harness.Report(t, "worker2").Policies[0].BindingSID
	back := near.Serve(t, 7)
	finish := streams(t, near, server)

	agent := harness.AgentOf(t, "worker2")
	harness.Must(t, l.Stop("master", lab.APIServer))
	agent.Kill(t, "KILL")
	harness.Eventually(t, "the next agent", func() error {
		if err := r.status(); err == nil || !strings.Contains(err.Error(), "waiting for the API server") {
			return fmt.Errorf("STATUS says %w", err)
		}
		return nil
	})
	awaitFirstSegment(t, far, back.Address(harness.IPv6), "master")

	harness.Must(t, l.Start("master", lab.APIServer))
	harness.Eventually(t, "the agent to be ready", r.status)
	harness.Must(t, l.WaitReady(t.Context()))
	awaitFirstSegment(t, far, back.Address(harness.IPv6), "master")
	harness.Equal(t, "the binding SID", harness.Report(t, "worker2").Policies[0].BindingSID, bindingSID)
	finish()
}

func TestARebootedNodeKeepsItsShareAndLeaksNothing(t *testing.T) {
	_, far, _ := pair(t)
	before := harness.SRNode(t, "worker1")
	r := newRuntime(t, "worker1", "1.1.0")
	for i := range 2 {
		r.add(r.sandbox(fmt.Sprint("lost", i))) // no one will ever send their DEL
	}
	awaitPods(t, "worker1", 3)

	harness.Must(t, harness.Lab(t).Reboot(t.Context(), "worker1"))
	fresh := harness.StartPods(t, harness.NewPod("fresh", "worker1"))[0]
	awaitEchoes(t, far.Place, fresh.Serve(t, 7))
	awaitPods(t, "worker1", 2)
	harness.Equal(t, "the SRNode", harness.SRNode(t, "worker1"), before)

	// The shared client has new addresses now, which its status may not show yet.
	harness.Delete(t, harness.NewPod("client", "worker1"))
}
