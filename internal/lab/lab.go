// Package lab runs a real Kubernetes cluster, and the network around it, in namespaces on one Linux machine.
//
// One outer machine (see package machine) holds a machine for each host of the topology. A Lab is only a handle:
// what it knows is in the lab's folder or is asked of those machines, so any process may Open a running lab.
package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"sixlane.dev/sixlane/internal/lab/cgroup"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/toolbox"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// ErrNotUp means that no lab of that name is running.
var ErrNotUp = errors.New("is not up")

// Lab is a handle on a running lab. It is safe for concurrent use.
type Lab struct {
	Topology topology.Topology
	record
}

// record is what Up leaves in the lab's folder for Open and Down.
type record struct {
	Options     Options
	Toolbox     toolbox.Toolbox
	Hierarchies []cgroup.Hierarchy
}

// Open returns a handle on the running lab of that name.
func Open(name string) (*Lab, error) {
	l, err := load(name)
	if err == nil {
		_, err = l.outer().PID()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, machine.ErrOff) {
		return nil, fmt.Errorf("lab %q %w: start it with `%s`", name, ErrNotUp, commandLine("up", name))
	}
	return l, err
}

func load(name string) (*Lab, error) {
	if err := errors.Join(checkName(name), checkRoot()); err != nil {
		return nil, err
	}
	encoded, err := os.ReadFile(filepath.Join(folderOf(name), "lab.json"))
	if err != nil {
		return nil, err
	}
	var l Lab
	if err := json.Unmarshal(encoded, &l.record); err != nil {
		return nil, fmt.Errorf("reading the record of lab %q: %w", name, err)
	}
	l.Topology, err = l.Options.network()
	return &l, err
}

// Name is the lab's name.
func (l *Lab) Name() string { return l.Options.Name }

// Logs is the folder that holds HOST/COMPONENT.log for every component.
func (l *Lab) Logs() string { return l.path("logs") }

// folderOf is in /run, so that a lab leaves nothing even if the machine loses power.
func folderOf(name string) string { return "/run/sixlane-lab-" + name }

// path names a file in the lab's folder, which every host sees at the same place.
func (l *Lab) path(elements ...string) string {
	return filepath.Join(folderOf(l.Name()), filepath.Join(elements...))
}

func (l *Lab) outer() machine.Machine {
	return machine.Machine{Name: "lab " + l.Name(), Socket: l.path("lab.sock")}
}

func (l *Lab) machine(host string) machine.Machine {
	return machine.Machine{Name: host, Socket: l.path("hosts", host, "init.sock")}
}

func (l *Lab) cgroup() cgroup.Group { return cgroup.New(l.Hierarchies, "sixlane-lab-"+l.Name()) }

func (l *Lab) nodes() []topology.Host { return l.Topology.WithRole(topology.Node) }

func (l *Lab) routers() []topology.Host { return l.Topology.WithRole(topology.Router) }

// commandLine spells a command for an error message.
func commandLine(verb, name string) string {
	if name == DefaultName {
		return "sixlane-lab " + verb
	}
	return "sixlane-lab " + verb + " --name " + name
}

// inParallel does the same to every item, and returns the first failure.
func inParallel[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// writeFiles writes files into a folder, by their relative paths.
func writeFiles(folder string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
