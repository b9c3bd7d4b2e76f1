package ebpf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// preflight says what this machine lacks, before a failed system call says it obscurely.
func preflight(pinDir string) error {
	if _, err := os.Stat("/proc/sys/net/ipv6"); err != nil {
		return errors.New("IPv6 is off in this kernel, and SRv6 needs it: boot without ipv6.disable=1")
	}
	if err := features.HaveProgramType(ebpf.SchedCLS); errors.Is(err, os.ErrPermission) {
		return errors.New("loading eBPF programs needs root, or CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN")
	} else if err != nil {
		return fmt.Errorf("this kernel cannot run eBPF traffic classifiers (CONFIG_BPF_SYSCALL, CONFIG_NET_XGRESS): %w", err)
	}
	if err := haveTCX(); err != nil {
		return err
	}

	mount := filepath.Dir(pinDir)
	var stat unix.Statfs_t
	if err := unix.Statfs(mount, &stat); err != nil || uint32(stat.Type) != unix.BPF_FS_MAGIC {
		return fmt.Errorf("%s is not a BPF file system: run `mount -t bpf bpf %[1]s` on the node", mount)
	}
	return nil
}

// haveTCX asks the kernel and not its version number, since distributions backport.
func haveTCX() error {
	const loopback = 1
	_, err := link.QueryPrograms(link.QueryOptions{Target: loopback, Attach: ebpf.AttachTCXIngress})
	if errors.Is(err, unix.EINVAL) || errors.Is(err, ebpf.ErrNotSupported) {
		var name unix.Utsname
		return errors.Join(unix.Uname(&name),
			fmt.Errorf("this kernel (%s) has no tcx hooks: Sixlane needs Linux 6.6 or later", unix.ByteSliceToString(name.Release[:])))
	}
	return err
}
