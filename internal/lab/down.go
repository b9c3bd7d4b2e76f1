package lab

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Down removes the lab of that name, in whatever state it is. One that does not exist is no error.
func Down(name string) error {
	l, err := load(name)
	if errors.Is(err, fs.ErrNotExist) {
		// The record is written before anything else is made.
		return os.RemoveAll(folderOf(name))
	} else if err != nil {
		return err
	}
	return l.Down()
}

// Down removes the lab. Its mounts, interfaces and disks go with its processes.
func (l *Lab) Down() error {
	if err := errors.Join(l.cgroup().Thaw(), l.outer().Kill()); err != nil {
		return err
	}
	if err := l.cgroup().Destroy(); err != nil {
		return err
	}
	return os.RemoveAll(l.path())
}

// claim makes a lab's folder, clearing away a lab that crashed or was never finished, and locks it against another Up.
func claim(name string) (io.Closer, error) {
	if err := clearStale(name); err != nil {
		return nil, err
	}
	if err := os.Mkdir(folderOf(name), 0o700); err != nil {
		return nil, err
	}
	return lockFolder(name)
}

func clearStale(name string) error {
	lock, err := lockFolder(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	_, openErr := Open(name)
	if _, err := os.Stat(startedMark(name)); err == nil && openErr == nil {
		return fmt.Errorf("lab %q is already up: remove it with `%s`, or give this one another --name", name, commandLine("down", name))
	}
	return Down(name)
}

func lockFolder(name string) (io.Closer, error) {
	folder, err := os.Open(folderOf(name))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		folder.Close()
		return nil, fmt.Errorf("lab %q is already being started: %w", name, err)
	}
	return folder, nil
}

func startedMark(name string) string { return filepath.Join(folderOf(name), "started") }

func (l *Lab) markStarted() error { return os.WriteFile(startedMark(l.Name()), nil, 0o644) }
