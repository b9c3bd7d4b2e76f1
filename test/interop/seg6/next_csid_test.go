//go:build interop

package seg6

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// A container holds six CSIDs. A uN takes one, and each SID of a node two.

func (b bed) runCompressed(t *testing.T) {
	b.peer.serveNextCSID(t)
	b.awaitTunnels(t)

	for _, m := range modes {
		for _, test := range []struct {
			name string
			run  func(*testing.T, mode)
		}{
			{"Linux's uN shifts our " + string(m.ours), func(t *testing.T, m mode) { b.testLinuxShifts(t, m, uN) }},
			{"Linux's End of 32 bits shifts our " + string(m.ours), func(t *testing.T, m mode) { b.testLinuxShifts(t, m, linux) }},
			{"Linux ends the first container of our " + string(m.ours), b.testLinuxEndsAContainer},
			{"Linux starts the last container of our " + string(m.ours), b.testLinuxStartsTheLastContainer},
			{"Linux unwraps our " + string(m.ours), b.testLinuxUnwraps},
			{"we shift and unwrap Linux's " + m.linux, b.testWeShift},
			{"one node shifts and unwraps Linux's " + m.linux, b.testOneNodeShiftsAndUnwraps},
		} {
			b.step(t, test.name, func(t *testing.T) { test.run(t, m) })
		}
	}
	b.step(t, "our probes pass Linux's uN both ways", b.testProbes)
	b.step(t, "control: Linux's End lacks the flavour", b.testNoFlavour)
}

// steerCompressed sets the client's way to a node's pods, and says how the list must be packed: these containers,
// with a tunnel that is a SID alone joined into the last.
func (b bed) steerCompressed(t *testing.T, mode mode, endpoint string, containers ...[]string) compressedPath {
	b.steerRequests(t, mode, endpoint, slices.Concat(containers...)...)
	entries := b.entries(t, endpoint, containers...)
	if len(entries) == 1 {
		mode = reduced // unlike Linux, we omit the SRH of a single segment (RFC 8986 §5.1)
	}
	return compressed(addressOf(t, worker1), mode, entries...)
}

func (b bed) entries(t *testing.T, endpoint string, containers ...[]string) (entries []entry) {
	for _, nodes := range containers {
		entries = append(entries, endsOf(t, nodes...))
	}
	tunnel, last := b.tunnel(t, endpoint, b.family), len(entries)-1
	if b.routable {
		return append(entries[:last], append(entries[last], tunnel...))
	}
	return append(entries, tunnel[:1], tunnel[1:])
}

// expectThroughLinux follows the client's packets to the server, by a path on which Linux comes after so many SIDs.
func (b bed) expectThroughLinux(t *testing.T, path compressedPath, before int) traffic {
	t.Helper()
	seen := exchange(t, b.client, b.server.Address(b.family), podMTU)
	seen.requests(t, worker1, leaving).expect(t, path.after(0))
	seen.requests(t, linux, entering).expect(t, path.after(before))
	seen.requests(t, linux, leaving).expect(t, path.after(before+1))
	return seen
}

func (b bed) testLinuxShifts(t *testing.T, mode mode, waypoint string) {
	path := b.steerCompressed(t, mode, worker2, []string{waypoint, master})
	b.expectThroughLinux(t, path, 0).requests(t, worker2, entering).expect(t, path.after(2))
}

func (b bed) testProbes(t *testing.T) {
	b.steerCompressed(t, full, worker2, []string{uN, master})
	harness.Eventually(t, "probes to come back through Linux", func() error {
		if list := harness.Report(t, worker1).Policies[0].Candidates[0].SegmentLists[0]; list.Liveness != v1alpha1.LivenessUp {
			return fmt.Errorf("worker1 reports %+v", list)
		}
		return nil
	})
}

// With nothing left to shift, Linux takes the next container from our SRH.
func (b bed) testLinuxEndsAContainer(t *testing.T, mode mode) {
	b.expectThroughLinux(t, b.steerCompressed(t, mode, worker2, []string{master, worker2, uN}, []string{master}), 2)
}

func (b bed) testLinuxStartsTheLastContainer(t *testing.T, mode mode) {
	b.expectThroughLinux(t, b.steerCompressed(t, mode, worker2, []string{master, worker2, master}, []string{uN}), 3)
}

func (b bed) testLinuxUnwraps(t *testing.T, mode mode) {
	path := b.steerCompressed(t, mode, linux, []string{worker2, uN})
	seen := b.exchangeWithLinux(t, podMTU)
	seen.requests(t, worker1, leaving).expect(t, path.after(0))
	seen.requests(t, linux, entering).expect(t, path.after(1))
}

// repliesBy has Linux send by a container of End SIDs.
func (b bed) repliesBy(t *testing.T, mode mode, nodes ...string) (compressedPath, traffic) {
	path := compressed(linuxAddress, mode, b.entries(t, worker1, nodes)...)
	b.steerReplies(t, mode, path.segments, podMTU)
	seen := b.exchangeWithLinux(t, podMTU)
	seen.replies(t, linux, leaving).expect(t, path.after(0))
	return path, seen
}

func (b bed) testWeShift(t *testing.T, mode mode) {
	path, seen := b.repliesBy(t, mode, worker2, master)
	seen.replies(t, master, entering).expect(t, path.after(1))
	seen.replies(t, worker1, entering).expect(t, path.after(2))
}

func (b bed) testOneNodeShiftsAndUnwraps(t *testing.T, mode mode) {
	path, seen := b.repliesBy(t, mode, worker2, worker1)
	seen.replies(t, worker1, entering).expect(t, path.after(1))
}

// A plain End passes over the rest of the container: to the next entry, or to nowhere if there is none.
func (b bed) testNoFlavour(t *testing.T) {
	path := b.steerCompressed(t, reduced, linux, []string{uN, master})
	b.peer.Must(t, "ip route replace %s encap seg6local action End dev eth0", linuxsUN)
	t.Cleanup(func() { b.peer.serveNextCSID(t) })
	tap := captureTap(t)
	isRequest := harness.ICMP(layers.ICMPv4TypeEchoRequest, layers.ICMPv6TypeEchoRequest)
	if b.routable {
		b.expectLoss(t)
	} else {
		harness.Eventually(t, "an answer", b.probe)
	}
	leg{"on the tap", tap.Await(t, 1, isRequest)}.expect(t, path.after(0))
}
