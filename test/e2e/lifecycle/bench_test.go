package lifecycle_test

import (
	"os"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestBenchMeasuresAndLeavesNothing(t *testing.T) {
	namespace := harness.RestrictedNamespace(t, "bench")
	run := harness.Bench(t, namespace)
	harness.Equal(t, "the cases", len(run.Results), 13)
	harness.Equal(t, "the nodes", run.Client.Name+" to "+run.Server.Name, "worker1 to worker2")
	harness.Equal(t, "the MTU", run.Results[0].MTU, int(harness.Report(t, "worker1").PodMTU))
	harness.Equal(t, "whether the nodes share a kernel", run.SharedKernel, true)

	said, code := harness.SignalBench(t, namespace, os.Interrupt)
	harness.Equal(t, "what follows Ctrl-C", said, "Removing the pods\nsixlane: interrupted\n")
	harness.Equal(t, "the exit code", code, 1)
	harness.Must(t, harness.NoWorkloadsIn(t, namespace))
}
