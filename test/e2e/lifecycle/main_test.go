// Package lifecycle_test tries what happens over time: pods come and go, agents and nodes die, and things drift.
package lifecycle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestMain(m *testing.M) {
	// Five pods fill a block.
	harness.Main(m, lab.Options{Name: "e2e-lifecycle", Values: lab.Values{"pods.blockSize.ipv4=29", "pods.blockSize.ipv6=125", "pods.holdTime=4s"}})
}

// pair returns a client on worker1, and a pod on worker2 with an echo server.
func pair(t *testing.T) (client, far harness.Pod, server *harness.Server) {
	pods := harness.SharedPods(t, harness.NewPod("client", "worker1"), harness.NewPod("server", "worker2"))
	return pods[0], pods[1], pods[1].Serve(t, 7)
}

// streams starts traffic in both families, and returns what ends it and checks that nothing was lost.
func streams(t *testing.T, from harness.Pod, to *harness.Server) (finish func()) {
	return from.StartStreams(t, to.Address(harness.IPv4), to.Address(harness.IPv6))
}

func awaitEchoes(t *testing.T, from harness.Place, to *harness.Server) {
	t.Helper()
	for _, family := range harness.Families {
		harness.Eventually(t, fmt.Sprint("an echo from ", to.Address(family)), func() error { return from.Probe("udp", to.Address(family)) })
	}
}

// onNode runs a shell script with the node's own files and processes.
func onNode(t *testing.T, node, script string, arguments ...string) (string, error) {
	output, err := harness.Lab(t).NodeCommand(context.WithoutCancel(t.Context()), node, "sh", append([]string{"-ec", script, "sh"}, arguments...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func mustOnNode(t *testing.T, node, script string, arguments ...string) string {
	t.Helper()
	output, err := onNode(t, node, script, arguments...)
	harness.Must(t, err)
	return output
}

func awaitPods(t *testing.T, node string, want int32) {
	t.Helper()
	harness.Eventually(t, "the leases of "+node, func() error {
		report := harness.Report(t, node)
		var used int64
		for _, block := range report.Blocks {
			used += block.Used
		}
		if report.Pods != want || used != 2*int64(want) || !meta.IsStatusConditionTrue(report.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("%d pods use %d addresses, want %d with two each: %v", report.Pods, used, want, report.Conditions)
		}
		return nil
	})
}
