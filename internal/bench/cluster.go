package bench

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"sixlane.dev/sixlane/internal/lab"
)

const (
	testCNIAdd         = "cni-add"
	testPolicyLatency  = "policy-latency"
	testUplinkRecovery = "uplink-recovery"
	testAgentMemory    = "agent-memory"
)

// clusterTest is a figure of the real agent, in a lab. Its value is the median of its samples.
type clusterTest struct {
	name, unit string
	sample     func(context.Context, *lab.Lab) ([]float64, error)
}

// Memory comes last, so that the agents have done some work before they idle.
var clusterTests = []clusterTest{
	{testCNIAdd, "ms", sampleCNIAdd},
	{testPolicyLatency, "ms", samplePolicyLatency},
	{testUplinkRecovery, "ms", sampleUplinkRecovery},
	{testAgentMemory, "MB", sampleAgentMemory},
}

func (b *benchmark) checkLabIsFree() error {
	_, err := lab.Open(b.Lab)
	if err == nil {
		return fmt.Errorf("lab %q is already up: remove it with `sixlane-lab down --name %[1]s`, or give the benchmark another --name", b.Lab)
	} else if errors.Is(err, lab.ErrNotUp) {
		return nil
	}
	return err
}

func (b *benchmark) measureCluster(ctx context.Context) (results []Result, err error) {
	dismiss, err := b.postJanitor()
	if err != nil {
		return nil, fmt.Errorf("arranging the lab's removal: %w", err)
	}
	defer func() { err = errors.Join(err, dismiss()) }()

	b.Progress(fmt.Sprintf("starting lab %q", b.Lab))
	l, err := lab.Up(ctx, lab.Options{Name: b.Lab, Programs: b.Programs, Progress: b.Progress})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.Down()) }()

	for _, test := range b.clusterTests {
		b.Progress("measuring " + test.name)
		samples, err := test.sample(ctx, l)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", test.name, err)
		}
		results = append(results, Result{Variant: variantSRv6, Test: test.name, Unit: test.unit, Estimate: medianEstimate(samples)})
	}
	return results, nil
}

// postJanitor starts a process that removes the lab if this one dies, which it learns from the end of its input.
// It has a session of its own, so that a signal to our process group spares it.
func (b *benchmark) postJanitor() (dismiss func() error, err error) {
	janitor := exec.Command("sh", "-c", `read -r dismissed || exec "$0" down --name "$1"`, filepath.Join(b.Programs, "sixlane-lab"), b.Lab)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := janitor.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error {
		_, err := fmt.Fprintln(input)
		return errors.Join(err, janitor.Wait())
	}, janitor.Start()
}

// repeat takes samples, each after a rest in which the cluster finishes what the last one began.
func repeat(ctx context.Context, count int, rest time.Duration, sample func() (float64, error)) ([]float64, error) {
	samples := make([]float64, count)
	for i := range samples {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(rest):
		}
		var err error
		if samples[i], err = sample(); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// rootOf returns the path at which a node's own files can be seen.
func rootOf(l *lab.Lab, node string) (string, error) {
	network, err := l.NetworkNamespace(node) // /proc/PID/ns/net
	return filepath.Join(network, "../../root"), err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
