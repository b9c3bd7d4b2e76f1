package suite

import (
	"time"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/testenv"
)

// patience is far longer than any packet should take.
const patience = 10 * time.Second

// Send does not wait.
func (n *Node) Send(from *Port, p Packet) {
	n.Helper()
	testenv.Must(n, from.Write(p.frame(from.MACs)))
}

// Next returns whatever comes out next, anywhere. It has no port if nothing does.
func (n *Node) Next(within time.Duration) (*Port, Packet) {
	n.Helper()
	select {
	case a := <-n.arrivals:
		p, _, err := parse(a.frame)
		testenv.Must(n, err)
		if a.at.KeepsFrames {
			p.Frame = [12]byte(a.frame)
		} else if to := [6]byte(a.frame); to != [6]byte(a.at.MACs[6:]) {
			n.Errorf("%s got a frame for the MAC %x", a.at.Pod, to)
		}
		return a.at, p
	case <-time.After(within):
		return nil, Packet{}
	}
}

// Carry returns where a packet comes out, and as what.
func (n *Node) Carry(from *Port, p Packet) (*Port, Packet) {
	n.Helper()
	n.Send(from, p)
	at, got := n.Next(patience)
	if at == nil {
		n.Fatalf("%s sent %s, and nothing came out; drops: %v", from.Pod, p, n.Stats().Drops)
	}
	return at, got
}

// Expect sends a packet, and returns what must come out.
func (n *Node) Expect(from *Port, p Packet, to *Port, want Packet) Packet {
	n.Helper()
	at, got := n.Carry(from, p)
	if at != to || got.String() != want.String() {
		n.Fatalf("%s sent %s\n%s got  %s\n%s should have got %s", from.Pod, p, at.Pod, got, to.Pod, want)
	}
	return got
}

// ExpectDrop gives a packet a moment to come out. Should it be slower, it fails whatever is expected next.
func (n *Node) ExpectDrop(from *Port, p Packet) {
	n.Helper()
	n.Send(from, p)
	if at, got := n.Next(30 * time.Millisecond); at != nil {
		n.Fatalf("%s sent %s, which should have been dropped\n%s got %s", from.Pod, p, at.Pod, got)
	}
}

// ExpectCounted is ExpectDrop, for a reason.
func (n *Node) ExpectCounted(reason string, from *Port, p Packet) {
	n.Helper()
	before := n.Stats().Drops[reason]
	n.ExpectDrop(from, p)
	testenv.Eventually(n, "the drop is counted as "+reason, func() bool { return n.Stats().Drops[reason] > before })
}

const lastSize = 99

// Await sends until a packet comes out, for where the first may rightly be lost.
func (n *Node) Await(from *Port, next func() Packet) {
	n.Helper()
	testenv.Eventually(n, "a packet from "+from.Pod+" gets through", func() bool {
		if from.Write(next().frame(from.MACs)) != nil {
			return false
		}
		at, _ := n.Next(100 * time.Millisecond)
		return at != nil
	})
	last := next() // any that were only late come before this one
	last.Size = lastSize
	n.Send(from, last)
	for at, got := n.Next(patience); at != nil && got.Size != lastSize; {
		at, got = n.Next(patience)
	}
}

// drain keeps one failure from spoiling the tests after it.
func (n *Node) drain() {
	for more := n.Failed(); more; {
		at, _ := n.Next(patience / 100)
		more = at != nil
	}
}

// AwaitUnderlay waits until the node has found its router.
func (n *Node) AwaitUnderlay() {
	n.Helper()
	n.Await(n.A[dataplane.DefaultNetwork], func() Packet { return Flow(Families[0].A, Families[0].Far, 80) })
}

// tally sends many flows, and counts what comes out by one of its features.
func tally[K comparable](n *Node, flows int, from *Port, next func() Packet, feature func(Packet) K) map[K]int {
	n.Helper()
	counts := map[K]int{}
	for range flows {
		_, got := n.Carry(from, next())
		counts[feature(got)]++
	}
	return counts
}
