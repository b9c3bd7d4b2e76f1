package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const isolatedVariable = "SIXLANE_TEST_ISOLATED"

// Isolated is a TestMain for packages that use NewNetwork. As root it runs the tests in network and mount
// namespaces that end with them, so that neither a stray goroutine nor a crash can touch the machine's own.
func Isolated(m *testing.M) {
	if os.Geteuid() != 0 || os.Getenv(isolatedVariable) != "" {
		os.Exit(m.Run())
	}
	runtime.LockOSThread() // the parent-death signal follows the thread
	tests := exec.Command("/proc/self/exe")
	tests.Args, tests.Env = os.Args, append(os.Environ(), isolatedVariable+"=true")
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}

	if err := tests.Start(); errors.Is(err, os.ErrPermission) {
		os.Exit(m.Run()) // the tests that need namespaces say so
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "isolating the tests:", err)
		os.Exit(1)
	}
	if tests.Wait() != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func requireIsolation(t testing.TB) {
	t.Helper()
	RequireRoot(t)
	if os.Getenv(isolatedVariable) == "" {
		Unavailable(t, "needs CAP_SYS_ADMIN for namespaces, and testenv.Isolated as its TestMain")
	}
}

// Network is a network namespace that lasts as long as one test.
type Network struct{ handle netns.NsHandle }

// NewNetwork moves the test's goroutine into a new network namespace, until the test ends.
func NewNetwork(t testing.TB) Network {
	t.Helper()
	requireIsolation(t)
	returnAtEnd(t)
	handle, err := netns.New()
	Must(t, err)
	t.Cleanup(func() { Must(t, handle.Close()) })
	Run(t, "ip link set lo up")
	return Network{handle}
}

// Path is one by which any process can open the namespace.
func (n Network) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.handle) }

// Enter moves a subtest, which has a goroutine of its own, into the namespace.
func (n Network) Enter(t testing.TB) {
	t.Helper()
	returnAtEnd(t)
	Must(t, netns.Set(n.handle))
}

func returnAtEnd(t testing.TB) {
	t.Helper()
	runtime.LockOSThread()
	home, err := netns.Get()
	Must(t, err)
	t.Cleanup(func() {
		Must(t, errors.Join(netns.Set(home), home.Close()))
		runtime.UnlockOSThread()
	})
}

// BPFFS mounts a BPF file system for one test. All that is pinned in it goes when the test ends.
func BPFFS(t testing.TB) string {
	t.Helper()
	requireIsolation(t)
	dir := t.TempDir()
	Must(t, unix.Mount("bpf", dir, "bpf", 0, ""))
	t.Cleanup(func() { Must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// Run runs a command line, split at spaces, in the goroutine's namespace and returns what it printed.
func Run(t testing.TB, line string) string {
	t.Helper()
	return runWithInput(t, "", strings.Fields(line))
}

// IP runs commands of iproute2's ip, one to a line.
func IP(t testing.TB, commands string) string {
	t.Helper()
	return runWithInput(t, commands+"\n", []string{"ip", "-batch", "-"})
}

func runWithInput(t testing.TB, input string, words []string) string {
	t.Helper()
	requireIsolation(t)
	RequireProgram(t, words[0])
	command := exec.Command(words[0], words[1:]...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, input)
	}
	return string(output)
}

// Must stops the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition, for far longer than it should ever take.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
