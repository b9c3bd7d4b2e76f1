//go:build interop

// Package seg6 proves with packets that Linux's own SRv6 and Sixlane's agree. docs/interop.md has the picture.
package seg6

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	master  = topology.Master
	worker1 = topology.Worker1
	worker2 = topology.Worker2
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Name: "interop"}) }

// bed is a cluster that uses one form of tunnel, with the guest in it, as one family sees it.
type bed struct {
	form
	peer   peer
	family harness.Family
	// client is on worker1, and server on worker2.
	client, server harness.Pod
}

func TestLinuxAgrees(t *testing.T) { onEachBed(t, false, bed.run) }

func TestLinuxAgreesOnNextCSID(t *testing.T) { onEachBed(t, true, bed.runCompressed) }

func onEachBed(t *testing.T, compressed bool, run func(bed, *testing.T)) {
	pods := harness.StartPods(t, harness.NewPod("client", worker1), harness.NewPod("server", worker2))
	pods[1].Serve(t, echoPort)
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			// The guest joins afterwards, since a rollout would wait for an agent on it.
			harness.Must(t, harness.Lab(t).Install(t.Context(),
				fmt.Sprintf("locators.routable=%t", form.routable), fmt.Sprintf("compression.enabled=%t", compressed)))
			peer := startPeer(t)
			harness.EachFamily(t, func(t *testing.T, family harness.Family) {
				run(bed{form, peer, family, pods[0], pods[1]}, t)
			})
		})
	}
}

func (b bed) run(t *testing.T) {
	b.awaitTunnels(t)

	b.step(t, "our tunnel to Linux", b.testOurTunnel)
	for _, m := range modes {
		for _, test := range []struct {
			name string
			run  func(*testing.T, mode)
		}{
			{"our " + string(m.ours) + " to Linux by our End", b.testOurWaypoint},
			{"our " + string(m.ours) + " to Linux by six segments", b.testOurLongestList},
			{"our " + string(m.ours) + " through Linux's End", b.testLinuxAsWaypoint},
			{"Linux's " + m.linux + " to us", b.testLinuxsTunnel},
			{"Linux's " + m.linux + " to us by our End", b.testLinuxsWaypoint},
			{"Linux's " + m.linux + " to us by our binding SID", b.testBindingSID},
		} {
			b.step(t, test.name, func(t *testing.T) { test.run(t, m) })
		}
	}
	if !b.routable {
		b.step(t, "Linux holds its node address on an interface", b.testPlainAddress)
		b.step(t, "a chain of Ethernet ends in Linux's End.DX2", b.testEndDX2)
	}
	b.step(t, "control: Linux does not serve the SID", b.testUnservedSID)
	b.step(t, "control: Linux sends to the other family's SID", b.testWrongSID)
	b.step(t, "control: Linux refuses a bad checksum", b.testBadChecksum)
}

// step runs a subtest that starts from plain tunnels in both directions.
func (b bed) step(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		b.steerReplies(t, full, b.tunnel(t, worker1, b.family), podMTU)
		test(t)
	})
}

// awaitTunnels returns once every agent has learned of the guest, which a ping through all of them shows.
func (b bed) awaitTunnels(t *testing.T) {
	b.steerReplies(t, full, slices.Concat(endsOf(t, master, worker2), b.tunnel(t, worker1, b.family)), podMTU)
	harness.Eventually(t, "a first ping", b.probe)
	harness.Eventually(t, "the guest's echo server", func() error {
		return b.client.Echo("tcp", netip.AddrPortFrom(b.linuxPod(), echoPort), 1)
	})
}

func (b bed) linuxPod() netip.Addr { return b.family.Pick(b.peer.pod) }

// probe is a ping to the guest's pod that soon gives up.
func (b bed) probe() error { return ping(b.client, b.linuxPod(), 56, 2) }

// steerReplies sets the way from the guest's pod to the client.
func (b bed) steerReplies(t *testing.T, mode mode, segments []netip.Addr, mtu int) path {
	b.peer.steer(t, b.client.Address(b.family), mode, segments, mtu)
	return path{linuxAddress, mode, segments}
}

// steerRequests sets the way from the client to a node's pods, by the End SIDs of others.
func (b bed) steerRequests(t *testing.T, mode mode, endpoint string, by ...string) path {
	waypoints := endsOf(t, by...)
	applySRPolicy(t, worker1, endpoint, 0, mode, waypoints)
	return path{addressOf(t, worker1), mode, slices.Concat(waypoints, b.tunnel(t, endpoint, b.family))}
}

// exchangeWithLinux also checks that the guest's kernel found every checksum right.
func (b bed) exchangeWithLinux(t *testing.T, mtu int) traffic {
	t.Helper()
	before := b.peer.checksumErrors(t)
	seen := exchange(t, b.client, b.linuxPod(), mtu)
	harness.Equal(t, "the guest's count of bad checksums", b.peer.checksumErrors(t), before)
	return seen
}
