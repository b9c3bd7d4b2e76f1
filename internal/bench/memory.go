package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// sampleAgentMemory follows the largest of the agents while the cluster is left alone.
func sampleAgentMemory(ctx context.Context, l *lab.Lab) ([]float64, error) {
	const samples, rest = 9, time.Second
	var agents []string
	for _, node := range l.Topology.WithRole(topology.Node) {
		agent, err := agentProcess(l, node.Name)
		if err != nil {
			return nil, err
		}
		agents = append(agents, agent)
	}
	return repeat(ctx, samples, rest, func() (largest float64, err error) {
		for _, agent := range agents {
			size, err := residentMegabytes(agent)
			if err != nil {
				return 0, err
			}
			largest = max(largest, size)
		}
		return largest, nil
	})
}

// agentProcess returns the /proc folder of a node's agent. The controller and the probes are the same program.
func agentProcess(l *lab.Lab, node string) (string, error) {
	root, err := rootOf(l, node)
	if err != nil {
		return "", err
	}
	for _, pid := range processesNamed(root+"/proc", "sixlaned") {
		folder := fmt.Sprintf("%s/proc/%d", root, pid)
		if command, err := os.ReadFile(filepath.Join(folder, "cmdline")); err == nil && strings.Contains(string(command), "\x00agent\x00") {
			return folder, nil
		}
	}
	return "", fmt.Errorf("no agent runs on %s", node)
}

func residentMegabytes(process string) (float64, error) {
	statm, err := os.ReadFile(filepath.Join(process, "statm"))
	if err != nil {
		return 0, err
	}
	var virtualPages, residentPages int
	if _, err := fmt.Sscan(string(statm), &virtualPages, &residentPages); err != nil {
		return 0, fmt.Errorf("reading %s/statm: %w", process, err)
	}
	return float64(residentPages*os.Getpagesize()) / 1e6, nil
}
