package services

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// The tests here are about what becomes of open flows when a Service's backends change. They open no others in the
// meantime, which would evict the UDP ones from this lab's small table.

func TestOpenFlowsStayPutWhenBackendsAreAdded(t *testing.T) {
	f := newFleet(t)
	service := f.expose(t, "growing", corev1.ServiceSpec{Selector: onlyOn(there)})
	service.AwaitBackends(t, here, 1)
	open := f.connect(t, service, 10)

	reselect(t, service, everyReplica())
	service.AwaitBackends(t, here, len(f.replicas))
	f.expectToStayWith(t, there, open)
	f.awaitSpread(t, service, harness.Nodes...)
}

// The old backend still answers, so nothing but the change itself can move the socket.
func TestAConnectedUDPSocketMovesWhenItsBackendGoes(t *testing.T) {
	f := newFleet(t)
	service := f.expose(t, "moving", corev1.ServiceSpec{Selector: onlyOn(there)})
	service.AwaitBackends(t, here, 1)
	open := f.connect(t, service, 1)
	f.expectToStayWith(t, there, open)

	reselect(t, service, onlyOn(elsewhere))
	for _, connection := range open {
		if _, isUDP := connection.(*net.UDPConn); !isUDP {
			continue
		}
		harness.Eventually(t, "the socket to move", func() (err error) {
			got := f.answering(func() { err = harness.Exchange(connection, 32) })
			if err == nil && !slices.Equal(got, []string{elsewhere}) {
				return fmt.Errorf("it reaches %v", got)
			}
			return err
		})
	}
	f.expectToStayWith(t, elsewhere, open)
}

func TestATerminatingBackendIsTheLastResort(t *testing.T) {
	f := newFleet(t)
	const leaving = "leaving"
	pod := startSlowToStop(t, newReplica(leaving, there, harness.EchoPort), onlyOn(leaving))
	f.replicas[leaving] = serveReplica(t, pod)
	service := f.expose(t, "draining", corev1.ServiceSpec{Selector: onlyOn(leaving)})
	service.AwaitBackends(t, here, 1)
	open := f.connect(t, service, 3)
	reselect(t, service, everyReplica())
	service.AwaitBackends(t, here, len(f.replicas))

	harness.Must(t, harness.Client(t).Delete(t.Context(), pod.Object))
	service.AwaitBackends(t, here, len(harness.Nodes))
	f.expectToStayWith(t, leaving, open)
	f.awaitSpread(t, service, harness.Nodes...)

	reselect(t, service, onlyOn(leaving))
	f.awaitSpread(t, service, leaving)
}

// startSlowToStop starts a pod that, once deleted, goes on terminating until the test ends.
func startSlowToStop(t *testing.T, object *corev1.Pod, labels map[string]string) harness.Pod {
	t.Helper()
	const releasePort = 9000
	object.Labels, object.Spec.TerminationGracePeriodSeconds = labels, ptr.To[int64](600)
	object.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
		Exec: &corev1.ExecAction{Command: []string{"nc", "-l", "-p", strconv.Itoa(releasePort), "-e", "true"}},
	}}
	pod := harness.StartPods(t, object)[0]
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		harness.Must(t, client.IgnoreNotFound(harness.Client(t).Delete(ctx, object)))
		harness.Eventually(t, "the pod's preStop hook", func() error {
			connection, err := harness.Lab(t).Dial(ctx, pod.Node(), "tcp", pod.At(harness.IPv4, releasePort).String())
			if err != nil {
				return err
			}
			return connection.Close()
		})
	})
	return pod
}
