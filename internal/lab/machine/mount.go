package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Mount is a new file system of some Type or, with a Source instead, a bind mount.
type Mount struct {
	Target  string
	Type    string `json:",omitempty"`
	Options string `json:",omitempty"`
	Source  string `json:",omitempty"`
}

// Bind shows source at target. The source is looked up before any mount of the same list can hide it.
func Bind(source, target string) Mount { return Mount{Source: source, Target: target} }

// Tmpfs hides target behind an empty folder.
func Tmpfs(target string) Mount { return Mount{Type: "tmpfs", Target: target, Options: "mode=755"} }

// Sysfs shows the interfaces of the caller's network namespace in /sys.
func Sysfs() Mount { return Mount{Type: "sysfs", Target: "/sys"} }

// Proc shows the processes of the caller's PID namespace in /proc.
func Proc() Mount { return Mount{Type: "proc", Target: "/proc"} }

// MountAll mounts the list in order. The caller must be in a mount namespace of its own.
func MountAll(mounts []Mount) error {
	// Nothing mounted here may spread to the parent, but what the parent unmounts should not live on here.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("detaching from the parent's mounts: %w", err)
	}
	sources, err := openSources(mounts)
	if err != nil {
		return err
	}
	for i, mount := range mounts {
		if err := mount.attach(sources[i]); err != nil {
			return fmt.Errorf("mounting %s%s on %s: %w", mount.Type, mount.Source, mount.Target, err)
		}
	}
	// Containers that ask for mount propagation need what systemd does at boot.
	return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
}

func openSources(mounts []Mount) ([]*os.File, error) {
	sources := make([]*os.File, len(mounts))
	for i, mount := range mounts {
		if mount.Source == "" {
			continue
		}
		fd, err := unix.OpenTree(unix.AT_FDCWD, mount.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return nil, fmt.Errorf("opening %s: %w", mount.Source, err)
		}
		sources[i] = os.NewFile(uintptr(fd), mount.Source)
	}
	return sources, nil
}

func (m Mount) attach(source *os.File) error {
	if _, err := os.Stat(m.Target); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(m.Target, 0o755); err != nil {
			return err
		}
	}
	if source == nil {
		return unix.Mount(m.Type, m.Target, m.Type, 0, m.Options)
	}
	defer source.Close()
	return unix.MoveMount(int(source.Fd()), "", unix.AT_FDCWD, m.Target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}
