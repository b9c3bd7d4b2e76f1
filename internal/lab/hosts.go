package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// buildShell makes what holds the hosts, in the order that lets Down find it all at any moment.
func (l *Lab) buildShell(ctx context.Context) error {
	if err := l.saveRecord(); err != nil {
		return err
	}
	if err := l.createCgroups(); err != nil {
		return fmt.Errorf("making the lab's control groups: %w", err)
	}
	return l.bootOuter(ctx)
}

// buildHosts makes every host and link, and writes what their programs will read. It starts none of those.
func (l *Lab) buildHosts(ctx context.Context) error {
	if err := errors.Join(l.issueCredentials(), l.prepareNodes(), l.prepareRouters(), l.unpackChart()); err != nil {
		return err
	}
	if err := inParallel(l.Topology.Hosts, func(host topology.Host) error { return l.boot(ctx, host) }); err != nil {
		return err
	}
	if err := inParallel(l.Topology.Cables(), l.createLink); err != nil {
		return err
	}
	return l.setLocatorBlock(l.Options.Values.locatorBlock())
}

func (l *Lab) saveRecord() error {
	encoded, err := json.MarshalIndent(l.record, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.path("lab.json"), encoded, 0o644, renameio.WithTempDir(l.path()))
}

func (l *Lab) createCgroups() error {
	if err := l.cgroup().Create(); err != nil {
		return err
	}
	if err := l.cgroup().Delegate(); err != nil {
		return err
	}
	return l.visitors().Create()
}

func (l *Lab) bootOuter(ctx context.Context) error {
	spec := machine.Spec{
		Hostname: "lab", Socket: l.outer().Socket,
		Mounts: []machine.Mount{machine.Proc(), machine.Tmpfs(l.disk())},
	}
	pid1, err := spec.Init(l.ownProgram(), l.path("logs", "lab.log"))
	if err != nil {
		return err
	}
	process, err := pid1.Start()
	if err != nil {
		return err
	}
	// Down finds the lab by its socket, so not even Ctrl-C may cut this wait short.
	ctx, ended := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		_, err := process.Wait()
		ended(errors.Join(err, errors.New(pid1.LastWords())))
	}()
	return waitUntilOn(ctx, l.outer())
}

// boot starts a host with no links.
func (l *Lab) boot(ctx context.Context, host topology.Host) error {
	spec := machine.Spec{
		Hostname: host.Name, Socket: l.machine(host.Name).Socket,
		Mounts: []machine.Mount{machine.Proc(), machine.Sysfs()},
	}
	switch host.Role {
	case topology.Node:
		spec.Cgroup = l.cgroup().Child(host.Name)
		spec.Mounts = append(spec.Mounts, l.nodeMounts(host.Name)...)
	case topology.Router:
		spec.Mounts = append(spec.Mounts, l.routerMounts()...)
	case topology.Customer:
		spec.Mounts = append(spec.Mounts, l.ownRun()...)
	}
	pid1, err := spec.Init(machine.Self, l.path("logs", host.Name, "init.log"))
	if err := errors.Join(err, spec.Cgroup.Create(), os.MkdirAll(filepath.Dir(spec.Socket), 0o755)); err != nil {
		return err
	}
	if err := l.outer().Start(pid1); err != nil {
		return err
	}
	if err := waitUntilOn(ctx, l.machine(host.Name)); err != nil {
		return err
	}
	return l.inHost(host.Name, func() error { return configureStack(host) })
}

func waitUntilOn(ctx context.Context, m machine.Machine) error {
	return waitFor(ctx, m.Name+" to boot", kernelPoll, func(context.Context) error {
		_, err := m.PID()
		return err
	})
}

// ownRun gives a host an empty /run, and brings back the folders that this or an earlier mount has hidden.
func (l *Lab) ownRun() []machine.Mount {
	mounts := []machine.Mount{machine.Tmpfs("/run")}
	for _, folder := range []string{l.path(), string(l.Toolbox), l.Options.Programs} {
		mounts = append(mounts, machine.Bind(folder, folder))
	}
	return mounts
}

// disk names a file in the memory that stands in for disks. Only the lab's own processes can open that path.
func (l *Lab) disk(elements ...string) string { return l.path("disk", filepath.Join(elements...)) }

// reach returns a path at which any process can open a file on the lab's disk.
func (l *Lab) reach(diskPath string) (string, error) { return l.outer().Proc("root", diskPath) }

func (l *Lab) ownProgram() string { return filepath.Join(l.Options.Programs, "sixlane-lab") }
