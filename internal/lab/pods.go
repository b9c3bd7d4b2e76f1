package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sixlane.dev/sixlane/internal/lab/machine"
)

// containerd keeps a folder here for each container that it runs.
const containerBundles = "run/containerd/io.containerd.runtime.v2.task/k8s.io/*"

// sandbox is the container that holds a pod's namespaces.
type sandbox struct {
	namespace, pod string
	network        string
	started        time.Time
}

// podNetwork asks the nodes rather than the API server, which a test may have stopped.
func (l *Lab) podNetwork(namespace, name string) (string, error) {
	var sandboxes []sandbox
	for _, node := range l.nodes() {
		root, err := l.machine(node.Name).Proc("root")
		if errors.Is(err, machine.ErrOff) {
			continue
		} else if err != nil {
			return "", err
		}
		bundles, err := filepath.Glob(filepath.Join(root, containerBundles))
		if err != nil {
			return "", err
		}
		for _, bundle := range bundles {
			if found, running := readSandbox(root, bundle); running && found.namespace == namespace && found.pod == name {
				sandboxes = append(sandboxes, found)
			}
		}
	}
	if len(sandboxes) == 0 {
		return "", fmt.Errorf("no pod %q is running in namespace %q", name, namespace)
	}
	// A pod that was deleted by force may linger beside a new one of the same name.
	return slices.MaxFunc(sandboxes, func(a, b sandbox) int { return a.started.Compare(b.started) }).network, nil
}

// readSandbox passes over a bundle that it cannot read, since that one is being made or removed.
func readSandbox(root, bundle string) (found sandbox, running bool) {
	var spec struct{ Annotations map[string]string }
	config, err := os.ReadFile(filepath.Join(bundle, "config.json"))
	if err != nil || json.Unmarshal(config, &spec) != nil || spec.Annotations["io.kubernetes.cri.container-type"] != "sandbox" {
		return sandbox{}, false
	}
	pidFile := filepath.Join(bundle, "init.pid")
	pid, readErr := os.ReadFile(pidFile)
	written, statErr := os.Stat(pidFile)
	network := filepath.Join(root, "proc", string(pid), "ns/net")
	if _, err := os.Stat(network); errors.Join(readErr, statErr, err) != nil {
		return sandbox{}, false
	}
	return sandbox{
		namespace: spec.Annotations["io.kubernetes.cri.sandbox-namespace"],
		pod:       spec.Annotations["io.kubernetes.cri.sandbox-name"],
		network:   network,
		started:   written.ModTime(),
	}, true
}
