// Package guest boots a distribution's Linux under QEMU's software emulation, and runs shell scripts in it.
// A guest has no disk, and no network other than the taps that it is given.
package guest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Emulator is the program that runs a guest.
const Emulator = "qemu-system-x86_64"

// endOfOutput, ASCII's record separator, comes between a script's output and its exit status.
const endOfOutput = '\x1e'

// Options describe a guest. Kernel, Busybox and Folder are required.
type Options struct {
	Kernel Kernel
	// Busybox is the path of a static busybox, which gives the guest its shell and small tools.
	Busybox string
	// Folder is an empty one, for the initramfs and the console's log.
	Folder string
	// Arguments are added to the kernel's command line.
	Arguments []string
	// Hardware is added to the emulator's, and overrides it.
	Hardware []string
	// Modules are loaded at boot, with those that they depend on.
	Modules []string
	// Programs maps a command in the guest to a program of this machine. Its libraries come along.
	Programs map[string]string
	// Files maps a path in the guest to a file of this machine.
	Files map[string]string
	// Taps are the far ends of the guest's eth0, eth1 and so on. See OpenTap.
	Taps []*os.File
}

// Guest is a running guest. It runs one script at a time.
type Guest struct {
	emulator *exec.Cmd
	shell    net.Conn
	output   *bufio.Reader
	console  string
}

// Boot returns once the guest's shell answers. The guest outlives ctx, until Close or the end of this process.
func Boot(ctx context.Context, options Options) (*Guest, error) {
	initramfs, err := assemble(options)
	if err != nil {
		return nil, fmt.Errorf("assembling the initramfs: %w", err)
	}
	g, err := start(options, initramfs)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", Emulator, err)
	}
	if _, err := g.result(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("booting Linux %s: %w\n%s", options.Kernel.Release, err, g.Console()), g.Close())
	}
	return g, nil
}

func start(options Options, initramfs string) (*Guest, error) {
	g := &Guest{console: filepath.Join(options.Folder, "console.log")}
	console, err := os.Create(g.console)
	if err != nil {
		return nil, err
	}
	defer console.Close()
	shell, serialPort, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer serialPort.Close()
	g.shell, g.output = shell, bufio.NewReader(shell)

	// Without its defaults QEMU makes no user-mode network. A panic reboots, and so ends the emulator.
	g.emulator = exec.Command(Emulator, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
		"-accel", "tcg", "-m", "1024", "-kernel", options.Kernel.Image(), "-initrd", initramfs,
		"-append", "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests "+strings.Join(options.Arguments, " "),
		"-serial", "stdio", "-chardev", "socket,id=shell,fd=3", "-serial", "chardev:shell")
	g.emulator.Args = append(g.emulator.Args, options.Hardware...)
	g.emulator.ExtraFiles = []*os.File{serialPort}
	for i, tap := range options.Taps {
		g.emulator.Args = append(g.emulator.Args,
			"-netdev", fmt.Sprintf("tap,id=tap%d,fd=%d", i, 4+i), "-device", fmt.Sprintf("virtio-net-pci,netdev=tap%d,romfile=", i))
		g.emulator.ExtraFiles = append(g.emulator.ExtraFiles, tap)
	}
	g.emulator.Stdout, g.emulator.Stderr = console, console
	g.emulator.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
	if err := g.emulator.Start(); err != nil {
		return nil, errors.Join(err, shell.Close())
	}
	return g, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	near, far := os.NewFile(uintptr(ends[0]), "shell"), os.NewFile(uintptr(ends[1]), "serial port")
	defer near.Close()
	if ours, err = net.FileConn(near); err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return ours, far, nil
}

// Run runs a script up to its first failing command, and returns all that it printed. What the script leaves in the
// background must print elsewhere. If ctx ends first, the guest is of no further use.
func (g *Guest) Run(ctx context.Context, script string) (string, error) {
	if _, err := fmt.Fprintf(g.shell, "(set -e\n%s\n) </dev/null; report\n", script); err != nil {
		return "", fmt.Errorf("writing to the guest: %w", err)
	}
	return g.result(ctx)
}

func (g *Guest) result(ctx context.Context) (string, error) {
	defer context.AfterFunc(ctx, func() { _ = g.shell.SetDeadline(time.Now()) })() // fails only once closed

	output, err := g.output.ReadString(endOfOutput)
	if err != nil {
		return output, fmt.Errorf("no answer from the guest after %q: %w", output, errors.Join(ctx.Err(), err))
	}
	output = strings.TrimSpace(strings.TrimSuffix(output, string(endOfOutput)))
	status, err := g.output.ReadString('\n')
	if err == nil && status != "0\n" {
		err = fmt.Errorf("exit status %s: %s", strings.TrimSpace(status), output)
	}
	return output, err
}

// Console returns what the kernel and the emulator have printed.
func (g *Guest) Console() string {
	text, err := os.ReadFile(g.console)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Close cuts the guest's power.
func (g *Guest) Close() error {
	err := errors.Join(g.emulator.Process.Kill(), g.shell.Close())
	var killed *exec.ExitError
	if waitErr := g.emulator.Wait(); !errors.As(waitErr, &killed) {
		return errors.Join(err, waitErr)
	}
	return err
}
