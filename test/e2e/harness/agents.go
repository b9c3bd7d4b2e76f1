package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/trace"
)

// Daemon is one run of a node's agent, or of its VPP.
type Daemon struct{ component, node, container string }

// AgentOf waits until a node's agent is ready.
func AgentOf(t testing.TB, node string) Daemon {
	t.Helper()
	return Daemon{component: "agent", node: node}.Successor(t)
}

// Successor waits until it is ready in another container.
func (d Daemon) Successor(t testing.TB) Daemon {
	t.Helper()
	next := d
	Eventually(t, "the "+d.component+" of "+d.node, func() error {
		var pods corev1.PodList
		err := Client(t).List(t.Context(), &pods, client.InNamespace(lab.Namespace),
			client.MatchingLabels{"app.kubernetes.io/component": d.component}, client.MatchingFields{"spec.nodeName": d.node})
		for _, pod := range pods.Items {
			for _, status := range pod.Status.ContainerStatuses {
				if next.container = strings.TrimPrefix(status.ContainerID, "containerd://"); status.Ready && next != d {
					return nil
				}
			}
		}
		return errors.Join(err, errors.New("it is not ready"))
	})
	return next
}

// Kill sends a signal, such as KILL, and waits until it has ended.
func (d Daemon) Kill(t testing.TB, signal string) {
	t.Helper()
	tasks := func(arguments ...string) string {
		command := append([]string{"-n", "k8s.io", "tasks"}, arguments...)
		output, err := Lab(t).NodeCommand(context.WithoutCancel(t.Context()), d.node, "ctr", command...).CombinedOutput()
		if err != nil {
			t.Fatalf("ctr %s: %v: %s", command, err, output)
		}
		return string(output)
	}
	tasks("kill", "--signal", signal, d.container)
	Eventually(t, "the "+d.component+" to end", func() error {
		if strings.Contains(tasks("list", "--quiet"), d.container) {
			return fmt.Errorf("task %s is still there", d.container)
		}
		return nil
	})
}

// StopAgent is Kill for an agent that must stay down, so kubelet stops too. Resume returns once the next is ready.
func StopAgent(t testing.TB, node, signal string) (resume func()) {
	t.Helper()
	l, agent := Lab(t), AgentOf(t, node)
	Must(t, l.Stop(node, lab.Kubelet))
	startKubelet := sync.OnceFunc(func() { Must(t, l.Start(node, lab.Kubelet)) })
	t.Cleanup(startKubelet)
	agent.Kill(t, signal)
	return func() {
		startKubelet()
		agent.Successor(t)
	}
}

// dryRun asks a node's agent what `sixlane trace` would, but without an exec, which is too slow to poll.
func dryRun(t testing.TB, node string, packet trace.Packet) (trace.Result, error) {
	t.Helper()
	root, err := rootOf(Lab(t), node)
	Must(t, err)
	return nodeapi.Call[trace.Result](filepath.Join(root, nodeapi.Socket), nodeapi.Trace, packet, nil)
}
