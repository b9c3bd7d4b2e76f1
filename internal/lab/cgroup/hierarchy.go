// Package cgroup gives the lab control groups of its own, under cgroup v1, v2 or both.
package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Root is where control groups are mounted.
const Root = "/sys/fs/cgroup"

// Hierarchy is one mounted tree of control groups.
type Hierarchy struct {
	MountPoint  string
	Controllers string // as mount options, such as "cpu,cpuacct"; empty under v2
	Parent      string // the folder in which to make new groups
}

// Hierarchies lists the trees of this machine.
func Hierarchies() ([]Hierarchy, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(Root, &fs); err != nil {
		return nil, fmt.Errorf("no control groups at %s: %w", Root, err)
	}
	if fs.Type == unix.CGROUP2_SUPER_MAGIC {
		// Under v2 only the root may have both processes and children with controllers.
		return []Hierarchy{{MountPoint: Root, Parent: Root}}, requireControllers("cpu", "memory", "pids")
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(parseV1(string(memberships)), func(h Hierarchy) bool { return !exists(h.Parent) }), nil
}

// parseV1 nests new groups in the caller's, so that its limits hold for the lab too.
func parseV1(memberships string) []Hierarchy {
	var hierarchies []Hierarchy
	for line := range strings.Lines(memberships) {
		_, membership, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(membership, ":")
		mountPoint := filepath.Join(Root, strings.TrimPrefix(controllers, "name="))
		if controllers == "" {
			mountPoint = filepath.Join(Root, "unified")
		}
		hierarchies = append(hierarchies, Hierarchy{mountPoint, controllers, filepath.Join(mountPoint, group)})
	}
	return hierarchies
}

func requireControllers(needed ...string) error {
	path := filepath.Join(Root, "cgroup.subtree_control")
	enabled, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, controller := range needed {
		if !slices.Contains(strings.Fields(string(enabled)), controller) {
			return fmt.Errorf("kubelet needs the %s controller: turn it on with `echo +%[1]s | sudo tee %s`", controller, path)
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
