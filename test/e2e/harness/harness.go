// Package harness is what the end-to-end tests stand on: one lab for each test package, with pods, sockets and packet
// captures in it. Whatever a test makes through it is removed when that test ends.
//
//	func TestMain(m *testing.M) { harness.Main(m, lab.Options{Name: "e2e-example"}) }
//
//	func TestEcho(t *testing.T) {
//		pods := harness.StartPods(t, harness.NewPod("client", "worker1"), harness.NewPod("server", "worker2"))
//		server := pods[1].Serve(t, 7)
//		harness.EachFamily(t, func(t *testing.T, family harness.Family) {
//			harness.Must(t, pods[0].Echo("tcp", server.Address(family), 100))
//		})
//	}
//
// Two environment variables help while writing tests. SIXLANE_PROGRAMS names the folder of the programs, in place of
// the checkout's bin. SIXLANE_LAB names a running lab to use and leave up, which must have the package's options.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/testenv"
)

// The package's one lab.
var shared struct {
	options  lab.Options
	needsVPP bool
	once     sync.Once
	lab      *lab.Lab
	client   client.Client
	err      error
}

// Main runs a package's tests. The first that needs the lab starts it, and it goes down after the last.
func Main(m *testing.M, options lab.Options) {
	options.Name = fmt.Sprintf("%s-%d", options.Name, os.Getpid())
	shared.options = options

	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		exit(1)
	}()
	exit(m.Run())
}

func exit(code int) {
	if os.Geteuid() == 0 {
		if err := lab.Down(shared.options.Name); err != nil {
			fmt.Fprintln(os.Stderr, "taking the lab down:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// Lab returns the package's lab. If the test fails, it shows what the lab's components logged meanwhile.
func Lab(t testing.TB) *lab.Lab {
	t.Helper()
	if shared.needsVPP {
		requireVPP(t)
	}
	programs := Programs(t)
	shared.once.Do(func() { shared.err = start(programs) })
	if shared.err != nil {
		t.Fatalf("starting the lab: %v", shared.err)
	}
	showLogsOnFailure(t, shared.lab)
	return shared.lab
}

// Programs returns the folder of the built programs, or stops a test that could not run them.
func Programs(t testing.TB) string {
	t.Helper()
	testenv.RequireRoot(t)
	folder := cmp.Or(os.Getenv("SIXLANE_PROGRAMS"), "../../../bin")
	if _, err := os.Stat(filepath.Join(folder, "sixlane-lab")); err != nil {
		testenv.Unavailable(t, fmt.Sprintf("needs the programs in %s, which `make build` makes", folder))
	}
	return folder
}

func start(programs string) (err error) {
	shared.options.Programs = programs
	if name := os.Getenv("SIXLANE_LAB"); name != "" {
		shared.lab, err = lab.Open(name)
	} else {
		shared.lab, err = lab.Up(context.Background(), shared.options)
	}
	if err != nil {
		return err
	}
	shared.client, err = newClient(shared.lab)
	return errors.Join(err, shared.lab.Crashes())
}
