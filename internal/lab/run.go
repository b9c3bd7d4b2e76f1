package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/injector"
	"sixlane.dev/sixlane/internal/lab/cgroup"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Command prepares a program of this machine to run in a place's network, with kubectl, helm and Sixlane's programs
// on its PATH and KUBECONFIG set. Down ends it if nothing else has.
func (l *Lab) Command(ctx context.Context, place, program string, arguments ...string) *exec.Cmd {
	return exec.CommandContext(ctx, l.ownProgram(),
		append([]string{"run", "--name", l.Name(), "--on", place, "--", program}, arguments...)...)
}

// NodeCommand is like Command, but the program joins all of a node's namespaces and so sees its files and processes.
func (l *Lab) NodeCommand(ctx context.Context, node, program string, arguments ...string) *exec.Cmd {
	cmd := l.Command(ctx, node, program, arguments...)
	cmd.Args = slices.Insert(cmd.Args, 2, "--inside")
	// To enter a PID namespace takes a fork, so there are two processes to end.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	return cmd
}

// Exec replaces the calling process by a command in a place's network. It returns only on failure.
func (l *Lab) Exec(place string, command []string) error {
	network, err := l.NetworkNamespace(place)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := l.visitors().Join(); err != nil {
		return err
	}
	if err := enterNetwork(network); err != nil {
		return fmt.Errorf("entering the network of %s: %w", place, err)
	}
	// As with `ip netns exec`, /sys/class/net should show the interfaces that the command can use.
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	if err := machine.MountAll([]machine.Mount{machine.Sysfs(), machine.Bind(cgroup.Root, cgroup.Root)}); err != nil {
		return err
	}
	return l.become(command)
}

// ExecInHost is like Exec, but enters all of a host's namespaces.
func (l *Lab) ExecInHost(name string, command []string) error {
	host, err := l.Topology.Host(cmp.Or(name, topology.Master))
	if err != nil {
		return err
	}
	pid, err := l.machine(host.Name).PID()
	if err != nil {
		return err
	}
	if err := l.visitors().Join(); err != nil {
		return err
	}
	// A program with threads cannot change its mount namespace, so nsenter does it.
	return l.become(append([]string{
		"nsenter", "--target", strconv.Itoa(pid), "--net", "--mount", "--uts", "--ipc", "--pid", "--cgroup",
		"env", "--chdir", workingDirectoryIn(pid),
	}, command...))
}

// workingDirectoryIn returns the caller's working directory, or the root if the process has no such folder.
func workingDirectoryIn(pid int) string {
	here, err := os.Getwd()
	if err != nil || unix.Access(fmt.Sprintf("/proc/%d/root%s", pid, here), unix.F_OK) != nil {
		return "/"
	}
	return here
}

// visitors is the control group by which Down finds the commands that were run in the lab. One hierarchy is enough.
func (l *Lab) visitors() cgroup.Group {
	pids := slices.IndexFunc(l.Hierarchies, func(h cgroup.Hierarchy) bool { return h.Controllers == "pids" })
	return cgroup.Group{l.cgroup().Child("visitors")[max(pids, 0)]}
}

// LookPath returns the file that Command would run for a program, or nothing.
func (l *Lab) LookPath(program string) string { return findIn(l.searchPath(), program) }

func (l *Lab) searchPath() string {
	return strings.Join([]string{l.Options.Programs, l.Toolbox.Bin(), cmp.Or(os.Getenv("PATH"), systemPath), systemPath}, ":")
}

func (l *Lab) become(command []string) error {
	for name, value := range map[string]string{
		"PATH":         l.searchPath(),
		"KUBECONFIG":   l.Kubeconfig(),
		"KUBECACHEDIR": l.path("kubectl-cache"),
		// Even a lab with no injector must not reach the user's own.
		injector.SocketVariable: l.InjectorSocket(),
		// No proxy of the real machine's can be reached from here.
		"NO_PROXY": "*", "no_proxy": "*",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", path, syscall.Exec(path, command, os.Environ()))
}

// runQuietly shows a command's complaints only if it fails.
func runQuietly(cmd *exec.Cmd) error {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}
