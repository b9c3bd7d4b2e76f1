package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// detour is the End SID of r5, which no path of the backbone takes unless it is told to.
var detour = netip.MustParseAddr("fcff:5::1")

func measureInjection(ctx context.Context, l *lab.Lab) (measured []series, err error) {
	const injections, rest = 21, 150 * time.Millisecond
	if err := awaitSessions(ctx, l); err != nil {
		return nil, err
	}
	s, err := openSteering(ctx, l, detour)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	file, err := newPolicyFile(0, 1)
	if err != nil {
		return nil, err
	}
	s.add(file)

	latencies := []series{{name: testInjectLatency, unit: "ms"}, {name: "withdraw-latency", unit: "ms"}}
	for range injections {
		for i, verb := range []string{"inject", "withdraw"} {
			if err := pause(ctx, rest); err != nil {
				return nil, err
			}
			latency, err := s.timeWrite(ctx, verb == "inject", func() error { return runPolicy(ctx, l, verb, "-f", pathOf(file)) })
			if err != nil {
				return nil, annotate(verb, err)
			}
			latencies[i].samples = append(latencies[i].samples, milliseconds(latency))
		}
	}
	return latencies, nil
}

// newPolicyFile writes SRPolicies of consecutive colours from worker1 to worker2, by way of the detour. The file has
// no name, so that even a killed benchmark leaves none behind.
func newPolicyFile(firstColor, count int) (*os.File, error) {
	file, err := os.CreateTemp("", "sixlane-bench")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for color := firstColor; color < firstColor+count; color++ {
		writeSRPolicy(&text, color)
	}
	_, err = text.WriteTo(file)
	if err := errors.Join(err, os.Remove(file.Name())); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func writeSRPolicy(out io.Writer, color int) {
	fmt.Fprintf(out, `---
apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata: {name: bench-%d}
spec:
  headends: {matchLabels: {kubernetes.io/hostname: %s}}
  endpoint: %s
  paths:
  - segmentLists:
    - segments: ["%s", "fcff:8::1"]
`, color, topology.Worker1, topology.Worker2, detour)
	if color != 0 {
		fmt.Fprintf(out, "  color: %d\n", color)
	}
}

// runPolicy runs the real `sixlane policy`, and not through the lab's own command, whose start would be timed too.
func runPolicy(ctx context.Context, l *lab.Lab, arguments ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(l.Options.Programs, "sixlane"),
		slices.Concat([]string{"policy"}, arguments, []string{"--socket", l.InjectorSocket()})...)
	var output []byte
	if err := l.Do(topology.Injector, func() (err error) { output, err = cmd.CombinedOutput(); return err }); err != nil {
		return fmt.Errorf("sixlane policy %s: %w: %s", arguments[0], err, bytes.TrimSpace(output))
	}
	return nil
}

// awaitSessions returns once every node has a session with each of the others, and with the injector.
func awaitSessions(ctx context.Context, l *lab.Lab) error {
	api, err := newAPIClient(ctx, l)
	if err != nil {
		return err
	}
	nodes := l.Topology.WithRole(topology.Node)
	isDown := func(peer v1alpha1.PeerReport) bool { return peer.State != v1alpha1.SessionEstablished }
	return await(ctx, "the BGP sessions", time.Minute, func() (bool, error) {
		for _, node := range nodes {
			if report, err := reportOf(ctx, api, node.Name); len(report.Peers) != len(nodes) || slices.ContainsFunc(report.Peers, isDown) {
				return false, err
			}
		}
		return true, nil
	})
}

func reportOf(ctx context.Context, api client.Client, node string) (v1alpha1.NodeReport, error) {
	var object v1alpha1.SRNodeStatus
	err := api.Get(ctx, client.ObjectKey{Name: node}, &object)
	return object.Status, err
}
