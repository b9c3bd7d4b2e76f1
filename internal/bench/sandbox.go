package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/pkg/invoke"
	current "github.com/containernetworking/cni/pkg/types/100"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// sandbox is a pod's network on a lab's node, made as a container runtime makes one: by the CNI library, from the
// plugin that the agent installed.
type sandbox struct {
	pod
	// addTime runs from before the plugin starts until its result has been read.
	addTime time.Duration

	lab            *lab.Lab
	node, id, root string
}

func addSandbox(ctx context.Context, l *lab.Lab, node string) (s *sandbox, err error) {
	s = &sandbox{lab: l, node: node, id: rand.Text()}
	if s.root, err = rootOf(l, node); err != nil {
		return nil, err
	}
	if s.namespace, err = newNamespace(); err != nil {
		return nil, err
	}
	if err := l.Do(node, func() error { return s.add(ctx) }); err != nil {
		return nil, errors.Join(fmt.Errorf("CNI ADD on %s: %w", node, err), s.namespace.Close())
	}
	return s, nil
}

func (s *sandbox) add(ctx context.Context) error {
	start := time.Now()
	result, err := invoke.ExecPluginWithResult(ctx, s.plugin(), s.configuration(), s.arguments("ADD"), nil)
	if err != nil {
		return err
	}
	s.addTime = time.Since(start)
	attached, err := current.GetResult(result)
	if err != nil {
		return err
	}
	s.address, err = ipv4Of(attached)
	return err
}

func (s *sandbox) Close() error {
	err := s.lab.Do(s.node, func() error {
		return invoke.ExecPluginWithoutResult(context.Background(), s.plugin(), s.configuration(), s.arguments("DEL"), nil)
	})
	return errors.Join(annotate("CNI DEL on "+s.node, err), s.namespace.Close())
}

func (s *sandbox) plugin() string {
	return filepath.Join(s.root, config.Default().CNI.BinDir, nodeapi.PluginName)
}

func (s *sandbox) configuration() []byte {
	return fmt.Appendf(nil, `{"cniVersion": %q, "name": "sixlane", "type": %q, "socket": %q}`,
		config.Default().CNI.Version, nodeapi.PluginName, filepath.Join(s.root, nodeapi.Socket))
}

func (s *sandbox) arguments(command string) *invoke.Args {
	return &invoke.Args{
		Command: command, ContainerID: s.id, NetNS: pathOf(s.File), IfName: uplink, Path: filepath.Dir(s.plugin()),
		PluginArgs: [][2]string{{"K8S_POD_NAMESPACE", "bench"}, {"K8S_POD_NAME", s.id}},
	}
}

// sampleCNIAdd fills worker1 with pods. An ADD counts only if the pod's first packet then reaches worker2 and back.
func sampleCNIAdd(ctx context.Context, l *lab.Lab) (samples []float64, err error) {
	const pods, rest = 31, 100 * time.Millisecond
	var added closers
	defer func() { err = errors.Join(err, added.Close()) }()
	server, err := addSandbox(ctx, l, topology.Worker2)
	if err != nil {
		return nil, err
	}
	added.add(server)
	return repeat(ctx, pods, rest, func() (float64, error) {
		client, err := addSandbox(ctx, l, topology.Worker1)
		if err != nil {
			return 0, err
		}
		added.add(client)
		flow, err := openDatagrams(client.pod, server.pod)
		if err != nil {
			return 0, fmt.Errorf("from a new pod: %w", err)
		}
		return milliseconds(client.addTime), flow.Close()
	})
}
