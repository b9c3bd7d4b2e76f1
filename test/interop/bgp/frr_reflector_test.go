//go:build interop

package bgp

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

// reflected is a cluster whose pod blocks come from FRR alone.
type reflected struct {
	bed
	frr  frr
	peer *v1alpha1.BGPPeer
}

func TestFRRReflectsThePodBlocks(t *testing.T) {
	r := reflected{bed: newBed(t), frr: startFRR(t, "r1", ourASN, "neighbor nodes route-reflector-client")}
	// A test gives up long before FRR would let go of a silent node's routes.
	r.peer = peerWith(t, "r1", v1alpha1.BGPPeerSpec{ASN: ourASN, RestartSeconds: ptr.To[int32](900)})
	useMesh(t, "tunnels")

	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"each block has its node as next hop", r.testTable},
		{"traffic stops and returns with its routes", r.testWithdrawal},
		{"a prefix limit stops traffic until it is raised", r.testLimit},
		{"an agent that is killed loses nothing", func(t *testing.T) { r.testRestart(t, endpoint, "KILL") }},
		{"an agent that is stopped loses nothing", func(t *testing.T) { r.testRestart(t, headend, "TERM") }},
		{"TCP-MD5", r.testPassword},
		{"a deleted Node is withdrawn", r.testDeletedNode},
	} {
		t.Run(test.name, func(t *testing.T) {
			r.awaitHealth(t)
			test.run(t)
		})
	}
}

func (r reflected) awaitHealth(t *testing.T) {
	t.Helper()
	awaitEstablished(t, r.peer)
	r.frr.awaitTable(t, r.frr.blocksOf(t, harness.Nodes...))
	r.awaitPath(t, r.client)
}

func (r reflected) testTable(t *testing.T) {
	r.awaitPath(t, r.bystander)
	for _, node := range harness.Nodes {
		harness.Equal(t, "the router ID of "+node, r.frr.session(t, node).RemoteRouterID, harness.SRNode(t, node).RouterID)
	}
	awaitHeard(t, headend, endpoint, heard{Policies: 2})
	harness.AwaitValue(t, "the prefixes that FRR's session routes", 4, func() int64 { return peerReport(t, headend, r.peer.Name).RoutedPrefixes })
}

func (r reflected) testWithdrawal(t *testing.T) {
	// A route map that does not exist denies everything.
	filter := fmt.Sprintf("neighbor %s route-map nothing in", addressOf(t, endpoint))
	r.frr.configure(t, inEachFamily(filter)...)
	r.frr.awaitTable(t, r.frr.blocksOf(t, master, headend))
	r.awaitNoTunnel(t, r.echo)

	r.frr.configure(t, inEachFamily("no "+filter)...)
	r.awaitHealth(t)
}

func (r reflected) testLimit(t *testing.T) {
	setLimit := func(limit int64) { harness.Update(t, r.peer, func() { r.peer.Spec.MaxPrefixes = limit }) }
	defer setLimit(0)
	setLimit(4)
	r.awaitHealth(t)

	defer r.frr.announce(t, spareIPv6(3)...)()
	awaitSessions(t, r.peer, v1alpha1.SessionDown, v1alpha1.ReasonTooManyPrefixes)
	r.awaitNoTunnel(t, r.echo)

	setLimit(8)
	r.awaitHealth(t)
}

func (r reflected) testRestart(t *testing.T, node, signal string) {
	wire, before := watchSessions(t, r.frr.router), r.frr.session(t, node)
	var streams []*harness.Stream
	for _, family := range harness.Families {
		streams = append(streams, r.client.StartStream(t, r.echo(family)))
	}
	flow := func() {
		for _, stream := range streams {
			stream.Flow(t)
		}
	}

	resume := harness.StopAgent(t, node, signal)
	held := r.frr.blocksOf(t, harness.Nodes...)
	for block, route := range r.frr.blocksOf(t, node) {
		route.Stale = true
		held[block] = route
	}
	r.frr.awaitTable(t, held)
	flow()

	resume()
	r.frr.awaitTable(t, r.frr.blocksOf(t, harness.Nodes...))
	awaitEstablished(t, r.peer)
	flow()
	for _, stream := range streams {
		stream.Finish(t)
	}
	harness.Equal(t, "FRR's count of sessions", r.frr.session(t, node).ConnectionsEstablished, before.ConnectionsEstablished+1)
	for _, other := range harness.Nodes {
		harness.Equal(t, "what FRR withdrew from "+other, r.withdrawnFrom(t, wire, other), nil)
	}
}

func (r reflected) withdrawnFrom(t *testing.T, wire *harness.Capture, node string) []string {
	t.Helper()
	return withdrawals(t, wire.Packets(t, bgpwire.Between(loopbackOf(r.frr.router), addressOf(t, node))))
}

func (r reflected) testDeletedNode(t *testing.T) {
	l, wire := harness.Lab(t), watchSessions(t, r.frr.router)
	var blocks []string
	for block := range maps.Keys(podBlocks(t, endpoint)) {
		blocks = append(blocks, block.Addr().String())
	}
	slices.Sort(blocks)

	harness.Delete(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: endpoint}})
	// A kubelet registers its node only when it starts.
	defer func() {
		harness.Must(t, l.Stop(endpoint, lab.Kubelet))
		harness.Must(t, l.Start(endpoint, lab.Kubelet))
		harness.Must(t, l.WaitReady(t.Context()))
		r.awaitHealth(t)
	}()
	r.frr.awaitTable(t, r.frr.blocksOf(t, master, headend))
	harness.AwaitValue(t, "FRR's withdrawals", blocks, func() []string { return r.withdrawnFrom(t, wire, headend) })
	r.awaitNoTunnel(t, r.echo)
}

// spareIPv6 returns prefixes that nothing in the lab uses.
func spareIPv6(count int) (prefixes []netip.Prefix) {
	for i := range count {
		prefixes = append(prefixes, netip.MustParsePrefix(fmt.Sprintf("2001:db8:%x::/48", i+1)))
	}
	return prefixes
}
