package cni

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/testenv"
)

// Five pods fill these blocks.
var terms = Terms{Blocks: []netip.Prefix{netip.MustParsePrefix("10.244.1.0/29"), netip.MustParsePrefix("fd00:244::/125")}, MTU: 1356}

func newNamespace(t *testing.T) *os.File {
	testenv.RequireRoot(t)
	own, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	defer own.Close()
	var made *os.File
	must(t, host.InNamespace(own, func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			made, err = os.Open("/proc/thread-self/ns/net")
		}
		return err
	}))
	t.Cleanup(func() { made.Close() })
	return made
}

// node is an Attacher in a namespace of its own. A new one over the same folder is that node after a reboot.
type node struct {
	*Attacher
	namespace *os.File
}

func boot(t *testing.T, stateDir string, program func() error) node {
	n := node{namespace: newNamespace(t)}
	pool, err := ipam.Open(stateDir)
	must(t, err)
	must(t, n.do(func() (err error) {
		n.Attacher, err = NewAttacher(pool, program)
		return err
	}))
	return n
}

func succeed() error { return nil }

func (n node) do(f func() error) error { return host.InNamespace(n.namespace, f) }

func (n node) add(id string, pod *os.File) error {
	return n.do(func() error {
		_, err := n.Add(sandbox(id), pod, terms)
		return err
	})
}

func sandbox(id string) nodeapi.Sandbox {
	return nodeapi.Sandbox{Configuration: "sixlane", ContainerID: id, Interface: "eth0", Pod: "default/web"}
}

// expect checks that leases, attachments and veths all number the same.
func (n node) expect(t *testing.T, want int) {
	t.Helper()
	var links map[string]netlink.Link
	must(t, n.do(func() (err error) {
		links, err = podLinks()
		return err
	}))
	if len(n.pool.Leases()) != want || len(n.Attachments()) != want || len(links) != want {
		t.Fatalf("%d leases, %d attachments and %d veths; want %d of each", len(n.pool.Leases()), len(n.Attachments()), len(links), want)
	}
}

func TestTenRebootsWithNoDELLeakNothing(t *testing.T) {
	stateDir := t.TempDir()
	for reboot := range 10 {
		n := boot(t, stateDir, succeed)
		n.expect(t, 0)
		for pod := range 5 {
			must(t, n.add(fmt.Sprint(reboot, "-", pod), newNamespace(t)))
		}
		n.expect(t, 5)
	}
}

func TestAPodIsDownUntilTheDataPlaneHasItAndLeavesNothingIfThatFails(t *testing.T) {
	pod := newNamespace(t)
	var n node
	n = boot(t, t.TempDir(), func() error {
		return fmt.Errorf("the data plane got %d attachments while: %w", len(n.Attachments()), isUpIn(pod))
	})
	if err := n.add("a", pod); err == nil || !strings.Contains(err.Error(), "got 1 attachments while: interface eth0 is down") {
		t.Errorf("got %v", err)
	}
	n.expect(t, 0)
	if err := isUpIn(pod); !host.IsGone(err) {
		t.Errorf("the pod's interface is still there: %v", err)
	}
}

func isUpIn(pod *os.File) error {
	return host.InNamespace(pod, func() error {
		_, err := linkThatIsUp("eth0")
		return err
	})
}

func TestARefusedADDHarmsNoOne(t *testing.T) {
	n, pod := boot(t, t.TempDir(), succeed), newNamespace(t)
	must(t, n.add("a", pod))
	notANamespace, err := os.Open(os.DevNull)
	must(t, err)
	defer notANamespace.Close()

	for want, err := range map[string]error{
		"sandbox a already has an interface eth0": n.add("a", pod),
		"already has an interface of that name":   n.add("b", pod),
		"creating interface eth0":                 n.add("c", notANamespace),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	n.expect(t, 1)
	must(t, n.do(func() error {
		_, err := n.Check(sandbox("a"), pod)
		return err
	}))
}

func TestAVethWithNoLeaseIsRemoved(t *testing.T) {
	n := boot(t, t.TempDir(), succeed)
	must(t, n.add("a", newNamespace(t)))
	must(t, n.pool.Release(holderOf(sandbox("a"))))
	must(t, n.do(n.Collect))
	n.expect(t, 0)
}

func TestChurnInANearlyFullPoolWhileCollecting(t *testing.T) {
	n := boot(t, t.TempDir(), succeed)
	for pod := range 2 {
		must(t, n.add(fmt.Sprint("steady", pod), newNamespace(t)))
	}

	stop := make(chan struct{})
	var collector, churners errgroup.Group
	collector.Go(func() error {
		for {
			select {
			case <-stop:
				return nil
			default:
				if err := n.do(n.Collect); err != nil {
					return err
				}
			}
		}
	})
	var inUse sync.Map
	for worker := range 4 { // one more than there are free addresses
		pod := newNamespace(t)
		churners.Go(func() error { return n.do(func() error { return n.churn(worker, pod, &inUse) }) })
	}
	err := churners.Wait()
	close(stop)
	must(t, errors.Join(err, collector.Wait(), n.do(n.Collect)))
	n.expect(t, 2)
}

// churn starts and ends sandboxes. Every other one goes without a DEL.
func (n node) churn(worker int, pod *os.File, inUse *sync.Map) error {
	for round := range 8 {
		box := sandbox(fmt.Sprint(worker, "-", round))
		result, err := n.Add(box, pod, terms)
		if errors.Is(err, ipam.ErrExhausted) {
			continue
		} else if err != nil {
			return err
		}
		address := result.IPs[0].Address.String()
		if _, doubled := inUse.LoadOrStore(address, true); doubled {
			return fmt.Errorf("%s was given twice", address)
		}
		if _, err := n.Check(box, pod); err != nil {
			return fmt.Errorf("a live sandbox was collected: %w", err)
		}
		inUse.Delete(address)

		if round%2 == 0 {
			err = n.Del(box)
		} else {
			err = host.DeleteLink(result.Interfaces[0].Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
