package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Group is one control group, as its folder in each hierarchy.
type Group []string

// New names a group in every hierarchy. It creates nothing.
func New(hierarchies []Hierarchy, name string) Group {
	var parents Group
	for _, hierarchy := range hierarchies {
		parents = append(parents, hierarchy.Parent)
	}
	return parents.Child(name)
}

// Child names a group inside this one.
func (g Group) Child(name string) Group {
	child := make(Group, len(g))
	for i, folder := range g {
		child[i] = filepath.Join(folder, name)
	}
	return child
}

// Create makes the group, with all the controllers and processors that its parent has.
func (g Group) Create() error {
	for _, folder := range g {
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
		if err := inheritCPUSet(folder); err != nil {
			return err
		}
	}
	return nil
}

// inheritCPUSet fills a v1 cpuset, which starts empty and so accepts no process.
func inheritCPUSet(folder string) error {
	if !exists(filepath.Join(folder, "tasks")) || !exists(filepath.Join(folder, "cpuset.cpus")) {
		return nil
	}
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(folder), file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, file), value, 0); err != nil {
			return err
		}
	}
	return nil
}

// Delegate lets the group's children use its controllers, as v1 always does. The group must hold no process.
func (g Group) Delegate() error {
	for _, folder := range g {
		controllers, err := os.ReadFile(filepath.Join(folder, "cgroup.controllers"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		for controller := range strings.FieldsSeq(string(controllers)) {
			if err := os.WriteFile(filepath.Join(folder, "cgroup.subtree_control"), []byte("+"+controller), 0); err != nil {
				return fmt.Errorf("delegating the %s controller: %w", controller, err)
			}
		}
	}
	return nil
}

// Join moves the calling process into the group.
func (g Group) Join() error {
	for _, folder := range g {
		if err := os.WriteFile(filepath.Join(folder, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	return nil
}

// Thaw lets the paused processes within the group go on. In v1 they cannot even die until then.
func (g Group) Thaw() error {
	var failures []error
	for _, folder := range g {
		failures = append(failures, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Base(path) == "freezer.state" {
				err = os.WriteFile(path, []byte("THAWED"), 0)
			}
			if err != nil && !exists(path) { // A container may end meanwhile, and its group go.
				return nil
			}
			return err
		}))
	}
	return errors.Join(failures...)
}

// Destroy kills the processes of the group and of those inside it, and removes them all. The caller is spared.
func (g Group) Destroy() error {
	deadline := time.Now().Add(30 * time.Second)
	for _, folder := range g {
		err := destroy(folder, filepath.Dir(folder))
		// A group is busy until its processes have finished dying.
		for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
			err = destroy(folder, filepath.Dir(folder))
		}
		if err != nil {
			return fmt.Errorf("removing a control group: %w", err)
		}
	}
	return nil
}

func destroy(folder, refuge string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	failures := []error{err, evict(folder, refuge)}
	for _, entry := range entries {
		if entry.IsDir() {
			failures = append(failures, destroy(filepath.Join(folder, entry.Name()), refuge))
		}
	}
	return errors.Join(append(failures, os.Remove(folder))...)
}

func evict(folder, refuge string) error {
	members, err := os.ReadFile(filepath.Join(folder, "cgroup.procs"))
	if err != nil {
		return err
	}
	for member := range strings.FieldsSeq(string(members)) {
		pid, err := strconv.Atoi(member)
		switch {
		case err != nil:
		case pid == os.Getpid():
			err = Group{refuge}.Join()
		case pid > 0: // Zero stands for a process outside our PID namespace.
			err = unix.Kill(pid, unix.SIGKILL)
		}
		if err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}
