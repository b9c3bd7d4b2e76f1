package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/host"
)

// namespace is a network namespace with no name. It ends with its last file descriptor, so even a killed benchmark
// leaves none behind.
type namespace struct{ *os.File }

const ownNamespace = "/proc/thread-self/ns/net"

func newNamespace() (created namespace, err error) {
	home, err := os.Open(ownNamespace)
	if err != nil {
		return namespace{}, err
	}
	defer home.Close()
	err = host.InNamespace(home, func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("making a network namespace: %w", err)
		}
		created.File, err = os.Open(ownNamespace)
		return err
	})
	return created, err
}

// do runs the steps in the namespace, up to the first that fails.
func (n namespace) do(steps ...func() error) error {
	return host.InNamespace(n.File, func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
}

// visit runs a function in the namespace on the caller's own thread, which must be locked and end with its goroutine.
func (n namespace) visit(run func() error) error {
	home, err := os.Open(ownNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Setns(int(n.Fd()), unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("entering a network namespace: %w", err)
	}
	return errors.Join(run(), unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
}

// pathOf names an open file for any process on the machine.
func pathOf(file *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()) }

// newFileSystem returns the root of a file system that is mounted nowhere, and so ends as a namespace does.
func newFileSystem(kind string) (*os.File, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making a %s file system: %w", kind, err)
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return nil, fmt.Errorf("making a %s file system: %w", kind, err)
	}
	root, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("mounting a %s file system: %w", kind, err)
	}
	return os.NewFile(uintptr(root), kind), nil
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// closers closes what it was given, the last first.
type closers []io.Closer

func (c *closers) add(closer io.Closer) { *c = append(*c, closer) }

func (c *closers) Close() (err error) {
	for _, closer := range slices.Backward(*c) {
		err = errors.Join(err, closer.Close())
	}
	*c = nil
	return err
}
