package lanes

import (
	"strings"
	"sync"
	"testing"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// loseOnR4R6 has r4 drop what it would forward to r6. IS-IS sees nothing wrong, so only probes can mend this.
func loseOnR4R6(t *testing.T) (mend func()) {
	r4 := harness.Host(t, "r4")
	r4.Run(t, "nft", `add table ip6 lossy; add chain ip6 lossy lose { type filter hook forward priority 0; }; add rule ip6 lossy lose oifname "to-r6" drop`)
	mend = sync.OnceFunc(func() { r4.Run(t, "nft", "delete table ip6 lossy") })
	t.Cleanup(mend)
	return mend
}

func TestADeadPathGivesWayWithNoAPIServerAndReturns(t *testing.T) {
	b, l := newBed(t), harness.Lab(t)
	lane := newLane(t, "protected", "color: 120", fromVoice, "fallback: Drop", "path: {avoid: [r2, r7], optimize: Metric, protect: true}")
	awaitPath(t, lane, func(path v1alpha1.LanePath) bool {
		return path.Name == v1alpha1.PathBackup && path.Liveness == v1alpha1.LivenessUp
	})
	b.await(t, b.voice, south)

	harness.Must(t, l.Stop(topology.Master, lab.APIServer))
	restart := sync.OnceFunc(func() { harness.Must(t, l.Start(topology.Master, lab.APIServer)) })
	t.Cleanup(restart)
	mend := loseOnR4R6(t)
	b.await(t, b.voice, farSouth)
	mend()
	b.await(t, b.voice, south)
	restart()
	harness.Must(t, l.WaitReady(t.Context()))
}

func TestAStrictLaneDoesNotFollowTheIGPThroughAnAvoidedRouter(t *testing.T) {
	b, l := newBed(t), harness.Lab(t)
	lane := newLane(t, "strict", "color: 122", fromVoice, "fallback: Drop", "path: {avoid: [r2], strict: true}")
	awaitLane(t, lane, v1alpha1.ReasonInForce)
	b.await(t, b.voice, south)

	b.routers["r2"].Reset(t)
	socket, ofVoice := b.voice.Dial(t, "udp", b.echo(harness.IPv6)), b.voice.At(harness.IPv6, 0).Addr()
	harness.Must(t, l.SetLink("r3", "r4", lab.LinkDown))
	mend := sync.OnceFunc(func() { harness.Must(t, l.SetLink("r3", "r4", lab.LinkUp)) })
	t.Cleanup(mend)
	harness.Eventually(t, "the Lane to drop", func() error {
		harness.Send(t, socket, 32)
		return wantTrace(t, "voice", "strict", trace.VerdictDrop)
	})
	harness.Equal(t, "the Lane's packets at r2", len(b.routers["r2"].Packets(t, func(p harness.Packet) bool { return p.Source == ofVoice })), 0)

	mend()
	awaitLane(t, lane, v1alpha1.ReasonInForce)
}

func TestALatencyLaneLeavesASlowLink(t *testing.T) {
	const delay = 100 * time.Millisecond // far above what a busy machine adds
	b, l := newBed(t), harness.Lab(t)
	lane := newLane(t, "fast", "color: 121", fromVoice, "path: {optimize: Latency}")
	awaitLane(t, lane, v1alpha1.ReasonInForce)

	harness.Must(t, l.SetDelay("r2", "r7", delay))
	t.Cleanup(func() { harness.Must(t, l.SetDelay("r2", "r7", 0)) })
	b.await(t, b.voice, south)
	fastest := func(client harness.Pod) time.Duration {
		socket, best := client.Dial(t, "udp", b.echo(harness.IPv6)), harness.Patience
		for range 5 {
			start := time.Now()
			harness.Must(t, harness.Exchange(socket, 32))
			best = min(best, time.Since(start))
		}
		return best
	}
	if inLane, byDefault := fastest(b.voice), fastest(b.bulk); byDefault < 2*delay || inLane >= byDefault {
		t.Errorf("the round trip is %s in the Lane and %s by default", inLane, byDefault)
	}
	awaitPath(t, lane, func(path v1alpha1.LanePath) bool {
		return strings.Join(path.Routers, " ") == north && path.RoundTrip != nil && path.RoundTrip.Duration > delay
	})
	harness.Contains(t, harness.Sixlane(t, "map"), "fast", "r2-r7")
}
