//go:build interop

// Package bench_test runs `sixlane bench` where the pod network is the reference bridge plugin's, and in clusters that resist it.
package bench_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "interop-bench", Values: lab.Values{"cni.secondary=true"}})
}

var uninstall sync.Once

// namespace makes one in the cluster, from which Sixlane is gone.
func namespace(t *testing.T, name string) string {
	uninstall.Do(func() { harness.Must(t, harness.Lab(t).Uninstall(t.Context())) })
	return harness.RestrictedNamespace(t, name)
}

// editor returns the flags of a user who may edit one namespace, and see no nodes.
func editor(t *testing.T, namespace string) []string {
	harness.Kubectl(t, "create", "rolebinding", "editor", "-n", namespace, "--clusterrole=edit", "--user=editor")
	return []string{"--as=editor", "--client-node=master", "--server-node=worker1"}
}

func cordon(t *testing.T, node string) {
	harness.Kubectl(t, "cordon", node)
	t.Cleanup(func() { harness.Kubectl(t, "uncordon", node) })
}

func TestAnEditorMeasuresTheBridgePlugin(t *testing.T) {
	ns := namespace(t, "bridge")
	run := harness.Bench(t, ns, editor(t, ns)...)
	harness.Equal(t, "the cases", len(run.Results), 13)
	harness.Equal(t, "the nodes", run.Client.Name+" to "+run.Server.Name, "master to worker1")
	harness.Equal(t, "the MTU", run.Results[0].MTU, 1500)
}

func TestOneNode(t *testing.T) {
	ns := namespace(t, "alone")
	cordon(t, "master")
	cordon(t, "worker2")
	run := harness.Bench(t, ns, "--tests=tcp", "--mtu=1000")
	harness.Contains(t, strings.Join(run.Notes, "\n"), "Both pods ran on one node")
	harness.Equal(t, "the MTU", run.Results[0].MTU, 1000)
}

func TestFailuresAreExplainedAndLeaveNothing(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(t *testing.T, namespace string) (flags []string)
		want    string
	}{
		"no-image":    {func(*testing.T, string) []string { return []string{"--image=sixlane.local/absent:1"} }, "cannot be pulled"},
		"wrong-image": {func(*testing.T, string) []string { return []string{"--image", harness.ToolsImage} }, "name it with --image"},
		"no-rights":   {func(*testing.T, string) []string { return []string{"--as=nobody"} }, "you may not create jobs, delete jobs"},
		"quota": {func(t *testing.T, namespace string) []string {
			harness.Kubectl(t, "create", "quota", "one", "-n", namespace, "--hard=pods=1")
			return nil
		}, "its pod was refused"},
		"unschedulable": {func(t *testing.T, namespace string) []string {
			cordon(t, "worker1")
			return editor(t, namespace)
		}, "the server on worker1 did not start: it cannot be scheduled"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := namespace(t, name)
			_, err := harness.Host(t, "master").Try("sixlane", append([]string{"bench", "-n", ns}, c.prepare(t, ns)...)...)
			harness.Contains(t, fmt.Sprint(err), c.want)
			harness.Must(t, harness.NoWorkloadsIn(t, ns))
		})
	}
}

// The run would take most of an hour, so neither its end nor the Jobs' deadline can be what clears it away.
func TestAKilledRunClearsItselfAway(t *testing.T) {
	ns := namespace(t, "killed")
	harness.SignalBench(t, ns, os.Kill)
	harness.Eventually(t, "the run's objects to go", func() error { return harness.NoWorkloadsIn(t, ns) })
}
