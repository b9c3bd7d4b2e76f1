//go:build interop

package seg6

import (
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// With no SR policy, a tunnel is always reduced.
func (b bed) plainTunnel(t *testing.T) path {
	return path{addressOf(t, worker1), reduced, b.tunnel(t, linux, b.family)}
}

func (b bed) testOurTunnel(t *testing.T) {
	seen := b.exchangeWithLinux(t, podMTU)
	sent, arrived := seen.requests(t, worker1, leaving), seen.requests(t, linux, entering)
	arrived.expect(t, b.plainTunnel(t).after(0))
	if sent.longest() <= underlayMTU || arrived.longest() > underlayMTU {
		t.Errorf("packets left at up to %d bytes and arrived at up to %d: want GSO packets, cut to %d on the way",
			sent.longest(), arrived.longest(), underlayMTU)
	}
}

func (b bed) testOurWaypoint(t *testing.T, mode mode) {
	path := b.steerRequests(t, mode, linux, worker2)
	seen := b.exchangeWithLinux(t, podMTU)
	seen.requests(t, worker1, leaving).expect(t, path.after(0))
	seen.requests(t, linux, entering).expect(t, path.after(1))
}

// The list visits Linux's End on the way, and with a full SRH it fills the underlay's MTU to the byte.
func (b bed) testOurLongestList(t *testing.T, mode mode) {
	by := []string{worker2, master, worker2, linux}
	if b.routable {
		by = append([]string{master}, by...)
	}
	path := b.steerRequests(t, mode, linux, by...)
	arrived := b.exchangeWithLinux(t, podMTU).requests(t, linux, entering)
	arrived.expect(t, path.after(len(by)-1))
	harness.Equal(t, "the longest packet", arrived.longest(), map[string]int{full.linux: underlayMTU, reduced.linux: underlayMTU - 16}[mode.linux])
}

// Both pods are real ones here, and Linux only passes the packets on.
func (b bed) testLinuxAsWaypoint(t *testing.T, mode mode) {
	path := b.steerRequests(t, mode, worker2, linux)
	seen := exchange(t, b.client, b.server.Address(b.family), podMTU)
	seen.requests(t, linux, entering).expect(t, path.after(0))
	seen.requests(t, linux, leaving).expect(t, path.after(1))
}

// For an interface's address Linux runs ipv6_srh_rcv and not seg6local. That wants the active segment to be in the
// SRH, although RFC 8754 §4.3.1.1 allows Segments Left to be Last Entry + 1.
func (b bed) testPlainAddress(t *testing.T) {
	b.peer.Must(t, `
		sysctl -w net.ipv6.conf.all.seg6_enabled=1 net.ipv6.conf.eth0.seg6_enabled=1
		ip route del %[1]s
		ip address add %[1]s dev eth0`, linuxAddress)
	t.Cleanup(func() {
		b.peer.Must(t, `
			sysctl -w net.ipv6.conf.all.seg6_enabled=0 net.ipv6.conf.eth0.seg6_enabled=0
			ip address del %s/128 dev eth0`, linuxAddress)
		b.peer.serveEnd(t, linuxAddress)
	})

	t.Run("it refuses our plain tunnel", func(t *testing.T) {
		capture := captureTap(t)
		b.expectLoss(t)
		complaint := capture.Await(t, 1, harness.ICMP(layers.ICMPv4TypeParameterProblem, layers.ICMPv6TypeParameterProblem))[0]
		const segmentsLeftOffset = 40 + 3
		harness.Equal(t, "who complains", complaint.Source, linuxAddress)
		harness.Equal(t, "the pointer", complaint.Transport[4:8], []byte{0, 0, 0, segmentsLeftOffset})
	})
	t.Run("it accepts H.Encaps with an empty list", func(t *testing.T) {
		path := b.steerRequests(t, full, linux)
		b.exchangeWithLinux(t, podMTU).requests(t, linux, entering).expect(t, path.after(0))
	})
	for _, mode := range modes {
		t.Run("it accepts "+string(mode.ours)+" after a waypoint", func(t *testing.T) { b.testOurWaypoint(t, mode) })
	}
}
