package ebpf

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestOpenWithoutABPFFileSystem(t *testing.T) {
	testenv.NewNetwork(t)
	dir := t.TempDir()
	_, err := Open(Options{PinDir: filepath.Join(dir, "sixlane")})
	wantError(t, err, "mount -t bpf bpf "+dir)
}

func TestOpenWithoutIPv6(t *testing.T) {
	empty, result := testenv.BPFFS(t), make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the thread's mount namespace ends with it
		err := unix.Unshare(unix.CLONE_NEWNS)
		if err == nil {
			err = unix.Mount(empty, "/proc/sys/net", "", unix.MS_BIND, "")
		}
		if err == nil {
			_, err = Open(Options{PinDir: filepath.Join(empty, "sixlane")})
		}
		result <- err
	}()
	wantError(t, <-result, "IPv6 is off")
}

// The library remembers what it has probed, so the test runs again in a process that never was root.
func TestOpenWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		_, err := Open(Options{PinDir: "/nonexistent/sixlane"})
		wantError(t, err, "needs root")
		return
	}
	const nobody = 65534
	again := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	again.Dir, again.Env = "/", []string{}
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
