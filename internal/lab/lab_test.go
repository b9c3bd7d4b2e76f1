package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/testenv"
)

// TestLab takes one lab without Sixlane through its life, which ends in a crash.
func TestLab(t *testing.T) {
	options := testOptions(t, "life")
	options.Topology = "backbone"
	l, err := Up(t.Context(), options)
	must(t, err)

	t.Run("a second up is refused", func(t *testing.T) {
		if _, err := Up(t.Context(), options); err == nil || !strings.Contains(err.Error(), "already up") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a command keeps its input, folder and exit code", func(t *testing.T) { testCommand(t, l) })
	t.Run("links", func(t *testing.T) { testLinks(t, l) })
	t.Run("delay", func(t *testing.T) { testDelay(t, l) })
	t.Run("routers serve compressed SIDs", func(t *testing.T) { testSIDs(t, l) })
	t.Run("only locators are spread by IS-IS", func(t *testing.T) { testLocators(t, l) })
	t.Run("a stopped component stays down", func(t *testing.T) { testStopAndStart(t, l) })
	t.Run("a reboot keeps only the disk", func(t *testing.T) { testReboot(t, l) })
	t.Run("down leaves nothing after a crash", func(t *testing.T) { testCrash(t, l) })
}

func TestAnInterruptedUpLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options := testOptions(t, "interrupted")
	var traces []string
	options.Progress = func(string) {
		l, err := Open(options.Name)
		if err != nil {
			t.Error(err)
			return
		}
		traces = tracesOf(t, l)
		interrupt()
	}
	if _, err := Up(ctx, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	expectGone(t, traces)
}

func testCommand(t *testing.T, l *Lab) {
	cmd := l.Command(t.Context(), "r5", "sh", "-c", "cat; pwd; ls /sys/class/net; exit 7")
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader("hello\n")
	output, err := cmd.Output()
	if want := "hello\n" + cmd.Dir + "\nlo\nto-r4\nto-r6\n"; string(output) != want || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("got %q and %v, want %q and status 7", output, err, want)
	}
}

func testLinks(t *testing.T, l *Lab) {
	expectPath := func(want string) {
		t.Helper()
		must(t, waitFor(t.Context(), "IS-IS", kernelPoll, func(context.Context) error {
			if got, err := exitTowards(l, "r3", l.NodeAddresses(topology.Worker2)[0]); got != want {
				return errors.Join(err, fmt.Errorf("r3 sends by %q, not %s", got, want))
			}
			return carries(l, topology.Worker1, topology.Worker2)
		}))
	}
	expectPath("to-r2")

	must(t, l.SetLink("r3", "r2", LinkDrop))
	if carries(l, topology.Worker1, topology.Worker2) == nil || carries(l, topology.Worker2, topology.Worker1) == nil {
		t.Error("a link that should drop everything carried a packet")
	}
	expectPath("to-r4") // so r3 hears no more hellos
	must(t, l.SetLink("r2", "r3", LinkUp))
	expectPath("to-r2")

	must(t, l.SetLink("r2", "r7", LinkDown))
	expectPath("to-r4")
	must(t, l.SetLink("r2", "r7", LinkUp))
	expectPath("to-r2")
	// Each router converges in its own time, and the way back must use the link again too.
	for router, want := range map[string]string{"r8": "to-r7", "r7": "to-r2"} {
		must(t, waitFor(t.Context(), "IS-IS", kernelPoll, func(context.Context) error {
			if got, err := exitTowards(l, router, l.NodeAddresses(topology.Worker1)[0]); got != want {
				return errors.Join(err, fmt.Errorf("%s sends by %q, not %s", router, got, want))
			}
			return nil
		}))
	}
}

func testLocators(t *testing.T, l *Lab) {
	locator := netip.MustParsePrefix("5f00:0:1002::/48")
	expectRouted := func(want bool) {
		t.Helper()
		must(t, waitFor(t.Context(), "IS-IS", kernelPoll, func(context.Context) error {
			if exit, _ := exitTowards(l, "r1", locator.Addr().Next()); (exit != "") != want {
				return fmt.Errorf("r1 sends the locator by %q", exit)
			}
			return nil
		}))
	}
	must(t, l.routeLocators(map[nodePlane]netip.Prefix{{topology.Worker2, v1alpha1.DataPlaneEBPF}: locator}))
	expectRouted(true)
	if exit, err := exitTowards(l, "r1", netip.MustParseAddr("fcdd:0:0:12aa::1")); err == nil {
		t.Errorf("r1 has a route, by %s, that only r8 should have", exit)
	}
	must(t, l.routeLocators(nil))
	expectRouted(false)
}

func testStopAndStart(t *testing.T, l *Lab) {
	const kubeletHealth = "127.0.0.1:10248"
	must(t, l.waitForListener(t.Context(), topology.Worker1, "tcp", kubeletHealth))
	must(t, l.Stop(topology.Worker1, Kubelet))
	if _, err := l.Dial(t.Context(), topology.Worker1, "tcp", kubeletHealth); !errors.Is(err, unix.ECONNREFUSED) {
		t.Errorf("dialling a stopped kubelet: got %v", err)
	}
	must(t, l.Crashes())
	must(t, l.Start(topology.Worker1, Kubelet))
	must(t, l.waitForListener(t.Context(), topology.Worker1, "tcp", kubeletHealth))
}

func testReboot(t *testing.T, l *Lab) {
	shell := func(script string) string {
		t.Helper()
		output, err := l.NodeCommand(t.Context(), topology.Worker2, "sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return strings.Join(strings.Fields(string(output)), " ")
	}
	const folders = "/etc /opt /var/lib /run /sys/fs/bpf"
	shell(`for f in ` + folders + `; do mkdir $f/lab-test; done; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding`)
	must(t, l.Reboot(t.Context(), topology.Worker2))

	got := shell(`find ` + folders + ` -maxdepth 1 -name lab-test; cat /proc/sys/net/ipv6/conf/all/forwarding`)
	if want := "/etc/lab-test /opt/lab-test /var/lib/lab-test 0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := os.Stat("/etc/lab-test"); err == nil {
		t.Error("a node wrote to this machine's /etc")
	}
	must(t, waitFor(t.Context(), "the uplink", kernelPoll, func(context.Context) error {
		return carries(l, topology.Worker2, topology.Master)
	}))
	must(t, l.Crashes())
}

func testCrash(t *testing.T, l *Lab) {
	// A pod and a command that was left running bring control groups and processes that the lab did not start itself.
	must(t, runQuietly(l.Command(t.Context(), "", "kubectl", "run", "idle", "--image=sixlane.local/tools:latest",
		`--overrides={"spec": {"hostNetwork": true, "nodeName": "master"}}`)))
	must(t, runQuietly(l.Command(t.Context(), "", "kubectl", "wait", "--for=condition=Ready", "pod/idle", "--timeout=1m")))
	visitor := l.Command(t.Context(), "pod/idle", "sh", "-c", "echo in; exec sleep 300")
	started, err := visitor.StdoutPipe()
	must(t, errors.Join(err, visitor.Start()))
	_, err = started.Read(make([]byte, 1))
	must(t, err)
	pauseAll := "ctr -n k8s.io tasks list --quiet | xargs -n 1 ctr -n k8s.io tasks pause"
	must(t, runQuietly(l.NodeCommand(t.Context(), topology.Master, "sh", "-c", pauseAll)))

	traces := tracesOf(t, l)
	pid, err := l.outer().PID()
	must(t, errors.Join(err, unix.Kill(pid, unix.SIGKILL)))
	must(t, Down(l.Name()))

	if err := visitor.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("a command that ran in the lab ended with %v", err)
	}
	expectGone(t, traces)
	if _, err := Open(l.Name()); !errors.Is(err, ErrNotUp) {
		t.Errorf("got %v", err)
	}
}

// tracesOf lists paths that exist for as long as a lab's files, control groups and hosts do.
func tracesOf(t *testing.T, l *Lab) []string {
	traces := append([]string{l.path()}, l.cgroup()...)
	for _, host := range l.Topology.Hosts {
		mounts, err := l.machine(host.Name).Proc("ns", "mnt")
		if err != nil {
			t.Error(err)
		}
		traces = append(traces, mounts)
	}
	for _, trace := range traces {
		if _, err := os.Stat(trace); err != nil {
			t.Error(err)
		}
	}
	return traces
}

func expectGone(t *testing.T, traces []string) {
	t.Helper()
	left := slices.DeleteFunc(traces, func(trace string) bool {
		_, err := os.Stat(trace)
		return errors.Is(err, fs.ErrNotExist)
	})
	if len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

// carries sends one datagram between two nodes.
func carries(l *Lab, from, to string) error {
	var server *net.UDPConn
	err := l.Do(to, func() (err error) {
		server, err = net.ListenUDP("udp", &net.UDPAddr{IP: l.NodeAddresses(to)[0].AsSlice()})
		return err
	})
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := l.Dial(context.Background(), from, "udp", server.LocalAddr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	_, sendErr := client.Write([]byte("x"))
	deadlineErr := server.SetDeadline(time.Now().Add(200 * time.Millisecond))
	_, receiveErr := server.Read(make([]byte, 1))
	return errors.Join(sendErr, deadlineErr, receiveErr)
}

func exitTowards(l *Lab, router string, destination netip.Addr) (name string, err error) {
	err = l.Do(router, func() error {
		routes, err := netlink.RouteGet(destination.AsSlice())
		if err != nil {
			return err
		}
		exit, err := netlink.LinkByIndex(routes[0].LinkIndex)
		if err == nil {
			name = exit.Attrs().Name
		}
		return err
	})
	return name, err
}

func testOptions(t *testing.T, purpose string) Options {
	testenv.RequireRoot(t)
	options := Options{Name: fmt.Sprintf("test-%s-%d", purpose, os.Getpid()), Programs: filepath.Join("..", "..", "bin"), NoInstall: true}
	if _, err := describe(options); err != nil {
		testenv.Unavailable(t, err.Error())
	}
	t.Cleanup(func() { must(t, Down(options.Name)) })
	return options
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
