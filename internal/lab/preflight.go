package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// preflight names all that this machine lacks.
func (l *Lab) preflight() error {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	return errors.Join(
		checkRoot(),
		checkKernel(unix.ByteSliceToString(system.Release[:])),
		checkIPv6(),
		l.checkOwnPrograms(),
		l.checkDependencies(),
		l.checkTools(),
		l.checkVPP(l.Options.Values),
	)
}

func checkRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root, to make and enter namespaces: run it with sudo")
	}
	return nil
}

func checkKernel(release string) error {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("cannot tell the version of Linux %q: %w", release, err)
	}
	if slices.Compare([]int{major, minor}, []int{6, 6}) < 0 {
		return fmt.Errorf("this is Linux %s, and Sixlane needs 6.6 or later, for tcx", release)
	}
	return nil
}

// checkIPv6 passes a machine that turned IPv6 off by sysctl, since the lab's namespaces have their own.
func checkIPv6() error {
	if _, err := os.Stat("/proc/sys/net/ipv6"); err != nil {
		return errors.New("this kernel has IPv6 turned off: boot it without ipv6.disable=1")
	}
	return nil
}

func (l *Lab) checkOwnPrograms() error {
	needed := []string{"sixlane-lab"}
	if !l.Options.NoInstall {
		needed = append(needed, "sixlaned", "sixlane-cni")
	}
	if l.hasInjector() {
		needed = append(needed, "sixlane")
	}
	if missing := missingFrom(l.Options.Programs, needed...); len(missing) > 0 {
		return fmt.Errorf("%s lacks %s: run `make build`", l.Options.Programs, strings.Join(missing, ", "))
	}
	return nil
}

func (l *Lab) checkDependencies() error {
	missing := slices.Concat(
		missingFrom(l.Toolbox.Bin(), "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet",
			"kube-proxy", "kubectl", "helm", "coredns", "containerd", "containerd-shim-runc-v2", "ctr", "runc", "busybox", "iperf3"),
		missingFrom(l.Toolbox.CNIPlugins(), "loopback"),
		missingFrom(systemPath, "nft", "iptables", "nsenter", "mount"),
	)
	if len(l.Topology.WithRole(topology.Router)) > 0 {
		missing = append(missing, missingFrom(l.Toolbox.Bin(), "zebra", "isisd")...)
	}
	if len(missing) > 0 {
		return fmt.Errorf("the lab needs %s: run `make build` or `sixlane-lab setup` (the cache folder is %s)",
			strings.Join(missing, ", "), l.Toolbox)
	}
	return nil
}

func (l *Lab) checkTools() error {
	needed := slices.Clone(l.Options.Tools)
	if l.Options.Multus {
		needed = append(needed, multus)
	}
	if missing := missingFrom(l.searchPath(), needed...); len(missing) > 0 {
		return fmt.Errorf("this lab needs %s: run `make tools`", strings.Join(missing, ", "))
	}
	return nil
}

// missingFrom returns the programs that are in no folder of the search path.
func missingFrom(searchPath string, programs ...string) []string {
	return slices.DeleteFunc(programs, func(program string) bool { return findIn(searchPath, program) != "" })
}

func findIn(searchPath, program string) string {
	for _, folder := range filepath.SplitList(searchPath) {
		if path := filepath.Join(folder, program); unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}
