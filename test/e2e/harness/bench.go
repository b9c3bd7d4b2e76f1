package harness

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/podbench/report"
)

// RestrictedNamespace makes one that enforces the strictest Pod Security level, and stays for as long as the lab.
func RestrictedNamespace(t testing.TB, name string) string {
	t.Helper()
	Kubectl(t, "create", "namespace", name)
	Kubectl(t, "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
	return name
}

// Bench runs the shortest `sixlane bench`, and checks that traffic flowed in every case and that nothing is left.
func Bench(t testing.TB, namespace string, flags ...string) report.Run {
	t.Helper()
	run, err := report.Parse([]byte(Sixlane(t, append([]string{"bench", "-n", namespace, "--rounds=2", "--duration=50ms", "-o", "json"}, flags...)...)))
	Must(t, err)
	for _, result := range run.Results {
		if headline := result.Test.OwnMetrics(); len(headline) > 0 && result.Metrics[headline[0]].Mean == 0 || result.Metrics[report.ServerMemory].Mean == 0 {
			t.Errorf("%s measured nothing: %v", result.Case, result.Metrics)
		}
	}
	Must(t, NoWorkloadsIn(t, namespace))
	return run
}

// SignalBench signals a long `sixlane bench` in its first round, and returns what it said after that and its exit code.
func SignalBench(t testing.TB, namespace string, signal os.Signal) (said string, code int) {
	t.Helper()
	cmd := Lab(t).Command(t.Context(), topology.Master, "sixlane", "bench", "-n", namespace, "--tests=latency", "--rounds=2", "--duration=5m")
	pipe, err := cmd.StderrPipe()
	Must(t, err)
	Must(t, cmd.Start())
	progress := bufio.NewReader(pipe)
	for !strings.Contains(said, "Round 1") {
		line, err := progress.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("it ended early, with %v: %s", cmd.Wait(), said)
		}
	}
	if NoWorkloadsIn(t, namespace) == nil {
		t.Error("a run's objects do not show")
	}
	Must(t, cmd.Process.Signal(signal))
	rest, err := io.ReadAll(progress)
	Must(t, err)
	_ = cmd.Wait() // The exit code tells.
	return string(rest), cmd.ProcessState.ExitCode()
}

// NoWorkloadsIn returns an error that names a namespace's Jobs, pods and Services, if it has any.
func NoWorkloadsIn(t testing.TB, namespace string) error {
	t.Helper()
	if left := Kubectl(t, "get", "jobs,pods,services", "-n", namespace, "--output=name"); left != "" {
		return errors.New("these are left:\n" + left)
	}
	return nil
}
