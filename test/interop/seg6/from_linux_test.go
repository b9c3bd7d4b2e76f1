//go:build interop

package seg6

import (
	"slices"
	"testing"
)

func (b bed) testLinuxsTunnel(t *testing.T, mode mode) {
	path := b.steerReplies(t, mode, b.tunnel(t, worker1, b.family), podMTU)
	b.exchangeWithLinux(t, podMTU).replies(t, worker1, entering).expect(t, path.after(0))
}

func (b bed) testLinuxsWaypoint(t *testing.T, mode mode) {
	path := b.steerReplies(t, mode, slices.Concat(endsOf(t, worker2), b.tunnel(t, worker1, b.family)), podMTU)
	seen := b.exchangeWithLinux(t, podMTU)
	seen.replies(t, linux, leaving).expect(t, path.after(0))
	seen.replies(t, worker1, entering).expect(t, path.after(1))
}

// worker2 binds an SR policy that leads by master to worker1, whose End takes the second header off again.
func (b bed) testBindingSID(t *testing.T, mode mode) {
	const (
		color = 100
		mtu   = 1280 // leaves room for both headers
	)
	waypoints := endsOf(t, master)
	bindingSID := applySRPolicy(t, worker2, worker1, color, full, waypoints)
	bound := path{addressOf(t, worker2), full, slices.Concat(waypoints, b.tunnelTo(t, worker1, endsOf(t, worker1)[0]))}

	toBindingSID := b.tunnelTo(t, worker2, bindingSID)
	last := b.tunnel(t, worker1, b.family)
	linuxs := b.steerReplies(t, mode, append(toBindingSID, last[len(last)-1]), mtu)

	seen := b.exchangeWithLinux(t, mtu)
	seen.replies(t, linux, leaving).expect(t, linuxs.after(0))
	seen.replies(t, master, entering).expect(t, bound.after(0), linuxs.after(len(toBindingSID)))
	seen.replies(t, worker1, entering).expect(t, bound.after(1), linuxs.after(len(toBindingSID)))
}
