// Package machine makes a set of namespaces act like a computer: its PID 1 mounts its file systems, and then starts
// and stops programs on request. Killing that PID 1 ends all that the machine holds, other machines included.
package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/cgroup"
)

// Self is the running program, even if its file has since been rebuilt.
const Self = "/proc/self/exe"

const namespaces = unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWPID

// Spec describes a machine.
type Spec struct {
	Hostname string
	Socket   string       // where its PID 1 takes requests
	Cgroup   cgroup.Group // if set, the root of its own cgroup namespace
	Mounts   []Mount
}

// Init returns the PID 1 of the machine. The program at path must answer `internal boot SPEC` by calling Boot, and
// `internal supervise SOCKET` by calling Supervise.
func (s Spec) Init(path, log string) (Program, error) {
	spec, err := json.Marshal(s)
	return Program{
		Name: s.Hostname, Path: path, Args: []string{"sixlane-lab", "internal", "boot", string(spec)},
		Log: log, NewMachine: true,
	}, err
}

// Boot sets up the namespaces of which the caller is PID 1, and becomes their supervisor. It returns only on failure.
func Boot(encodedSpec string) error {
	if os.Getpid() != 1 {
		return errors.New("only the first process of a new set of namespaces may boot a machine")
	}
	var spec Spec
	if err := json.Unmarshal([]byte(encodedSpec), &spec); err != nil {
		return err
	}
	// A new cgroup namespace belongs to one thread. The exec below hands it to the whole process.
	runtime.LockOSThread()
	if err := enterCgroup(spec.Cgroup); err != nil {
		return fmt.Errorf("entering the control group: %w", err)
	}
	if err := unix.Sethostname([]byte(spec.Hostname)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if err := MountAll(spec.Mounts); err != nil {
		return err
	}
	// A pipe or a lock that came down from the user's shell must not stay open for the machine's life.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	return syscall.Exec(Self, []string{"sixlane-lab", "internal", "supervise", spec.Socket}, os.Environ())
}

func enterCgroup(group cgroup.Group) error {
	if len(group) == 0 {
		return nil
	}
	if err := group.Join(); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return err
	}
	// Under v2, kubelet can make groups with controllers only in one that holds no process.
	system := group.Child("system")
	if err := system.Create(); err != nil {
		return err
	}
	if err := system.Join(); err != nil {
		return err
	}
	return group.Delegate()
}
