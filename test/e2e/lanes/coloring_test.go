package lanes

import (
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTwoPodsOfOneNodeTakeDifferentPaths(t *testing.T) {
	b := newBed(t)
	services := harness.SharedServices(t,
		harness.NewService("balanced", b.server), harness.LeftToKubeProxy(harness.NewService("proxied", b.server)))
	lane := newLane(t, "voice", "color: 100", fromVoice, "path: {avoid: [r7]}")
	awaitLane(t, lane, v1alpha1.ReasonInForce)
	b.await(t, b.voice, south)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		b.expect(t, b.voice, b.echo(family), 300, south) // so r7 sees none of them
		b.expect(t, b.bulk, b.echo(family), 8, north)
		for _, service := range services {
			b.expect(t, b.voice, service.Address(family), 8, south)
			b.expect(t, b.bulk, service.Address(family), 8, north)
		}
		harness.Must(t, b.voice.Echo("tcp", b.echo(family), 1<<20))
	})
	harness.Equal(t, "the Lane's pods", lane.Status.Pods, 1)
}

func TestRelabellingMovesAnOpenFlow(t *testing.T) {
	b := newBed(t)
	newLane(t, "gold", "color: 101", "from: {podSelector: {matchLabels: {tier: gold}}}", "path: {include: [r5]}")
	socket := b.bulk.Dial(t, "udp", b.echo(harness.IPv4))
	finish := b.bulk.StartStreams(t, b.echo(harness.IPv6))
	harness.Update(t, b.bulk.Object, func() { b.bulk.Object.Labels["tier"] = "gold" })
	harness.Eventually(t, "the pod to move", func() error { return wantTrace(t, "bulk", "gold", trace.VerdictEncapsulate) })
	finish()
	b.awaitWays(t, socket, farSouth, farSouth)
	harness.Update(t, b.bulk.Object, func() { delete(b.bulk.Object.Labels, "tier") })
	b.awaitWays(t, socket, north, north)
}

func TestNarrowLanesAndTheirPriority(t *testing.T) {
	const expedited = 46
	b := newBed(t)
	b.server.Serve(t, 5060)
	newLane(t, "signalling", "color: 102", fromVoice, "to: {podSelector: {matchLabels: {name: server}}}",
		"ports: [{protocol: UDP, port: 5060}]", "path: {avoid: [r7]}")
	newLane(t, "urgent", "color: 103", "priority: 1", fromVoice, "dscp: [46]", "path: {include: [r5]}")
	newLane(t, "one-way", "color: 102", "from: {podSelector: {matchLabels: {name: bulk}}}", "replies: false",
		"to: {cidrs: ["+string(harness.SRNode(t, b.server.Node()).PodBlocks[0])+", "+string(harness.SRNode(t, b.server.Node()).PodBlocks[1])+"]}")

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		socket := b.voice.Dial(t, "udp", b.server.At(family, 5060))
		b.awaitWays(t, socket, south, south)
		harness.SetOption(t, socket, harness.Choose(family, unix.IPPROTO_IP, unix.IPPROTO_IPV6), harness.Choose(family, unix.IP_TOS, unix.IPV6_TCLASS), expedited<<2)
		b.awaitWays(t, socket, farSouth, farSouth)
		b.awaitWays(t, b.bulk.Dial(t, "udp", b.echo(family)), south, north)
		b.expect(t, b.voice, b.echo(family), 4, north)
	})
}

func TestWithNoPathTrafficFallsBackOrIsDropped(t *testing.T) {
	b := newBed(t)
	lane := newLane(t, "impossible", "color: 104", fromVoice, "path: {avoid: [r2, south]}")
	harness.Contains(t, awaitLane(t, lane, v1alpha1.ReasonNoPath), "avoid", "r2", "south", "r3", "r8")
	b.await(t, b.voice, north)

	harness.Update(t, lane, func() { lane.Spec.Fallback = v1alpha1.FallbackDrop })
	harness.Eventually(t, "the Lane to drop", func() error { return wantTrace(t, "voice", "impossible", trace.VerdictDrop) })
	b.routers["r3"].Reset(t)
	drops := harness.WatchDrops(t, b.voice.Node())
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		harness.Send(t, b.voice.Dial(t, "udp", b.echo(family)), 32)
	})
	drops.Expect(t, harness.Drops{"LaneHasNoPath": 2})
	harness.Equal(t, "packets at the first router", len(b.routers["r3"].Packets(t, func(p harness.Packet) bool { return p.DestinationPort == harness.EchoPort })), 0)
	b.await(t, b.bulk, north)

	harness.Update(t, lane, func() { lane.Spec.Path.Avoid = lane.Spec.Path.Avoid[:1] })
	b.await(t, b.voice, south)
}
