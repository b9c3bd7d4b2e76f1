//go:build interop

package bgp

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

func TestFRRAsAnExternalPeer(t *testing.T) {
	useMesh(t, "full")
	b, f := newBed(t), startFRR(t, "r1", theirASN)
	t.Run("it gets no session while it is no BGPPeer", f.expectToBeShunned)

	peer := peerWith(t, "r1", v1alpha1.BGPPeerSpec{ASN: theirASN})
	awaitEstablished(t, peer)
	f.awaitTable(t, f.blocksOf(t, harness.Nodes...))
	// FRR sends each node's blocks back to all, who must see their own AS in the path.
	awaitHeard(t, headend, peer.Name, heard{})

	t.Run("a default route and prefixes in our range harm nothing", func(t *testing.T) {
		harmful := b.harmfulPrefixes(t)
		defer f.announce(t, harmful...)()
		awaitHeard(t, headend, peer.Name, heard{Prefixes: int64(len(harmful))})
		b.expectNoHarm(t)
		if len(peerReport(t, headend, peer.Name).Warnings) == 0 {
			t.Error("the report does not say why the prefixes have no route")
		}
	})
}

// expectToBeShunned watches FRR call each node more than once, and sees that none says a word or is in session.
func (f frr) expectToBeShunned(t *testing.T) {
	wire, own := watchSessions(t, f.router), loopbackOf(f.router)
	for _, node := range harness.Nodes {
		address := addressOf(t, node)
		wire.Await(t, 2, func(p harness.Packet) bool { return bgpwire.Between(own, address)(p) && bgpwire.TCPOf(t, p).SYN })
		harness.Equal(t, "messages from "+node, bgpwire.MessagesIn(t, wire.Packets(t, bgpwire.Between(address, own))), nil)
		if state := f.session(t, node).BGPState; state == "Established" {
			t.Errorf("FRR's session with %s is %s", node, state)
		}
	}
}

// harmfulPrefixes would take all traffic, the server's whole block, and the server's own addresses.
func (b bed) harmfulPrefixes(t *testing.T) []netip.Prefix {
	t.Helper()
	var prefixes []netip.Prefix
	for _, address := range b.server.Addresses {
		prefixes = append(prefixes, netip.PrefixFrom(address, 0).Masked(), netip.PrefixFrom(address, address.BitLen()))
	}
	for block := range podBlocks(t, endpoint) {
		prefixes = append(prefixes, block)
	}
	return prefixes
}

// expectNoHarm tries the client's way to the server, and out of the cluster, which has IPv6 alone.
func (b bed) expectNoHarm(t *testing.T) {
	t.Helper()
	b.awaitPath(t, b.client)
	uplink, outside := watchUplink(t, headend), harness.Host(t, "r5").Serve(t, harness.EchoPort).Address(harness.IPv6)
	harness.Must(t, b.client.Echo("tcp", outside, 100))
	harness.Equal(t, "the segments to a host outside", uplink.Await(t, 1, harness.To(outside))[0].SegmentsAhead(), nil)
}

// This waits out the minute for which a peer is shut out.
func TestFRRReturnsFromAPrefixLimitByItself(t *testing.T) {
	f := startFRR(t, "r1", theirASN)
	// Otherwise FRR sends the nodes' blocks back, and those count too.
	f.configure(t, append(inEachFamily("neighbor nodes filter-list own out"), "exit", "bgp as-path access-list own permit ^$")...)
	peer := peerWith(t, "r1", v1alpha1.BGPPeerSpec{ASN: theirASN, MaxPrefixes: 4})
	prefixes := make([]netip.Prefix, 5)
	for i := range prefixes {
		prefixes[i] = netip.MustParsePrefix(fmt.Sprintf("198.51.100.%d/28", 16*i))
	}
	f.announce(t, slices.Concat(prefixes[:4], spareIPv6(4))...)
	awaitHeard(t, headend, peer.Name, heard{Prefixes: 8})
	awaitEstablished(t, peer)

	withdraw := f.announce(t, prefixes[4])
	awaitSessions(t, peer, v1alpha1.SessionDown, v1alpha1.ReasonTooManyPrefixes)
	awaitHeard(t, headend, peer.Name, heard{})
	if reason := f.session(t, headend).LastNotificationReason; !strings.Contains(reason, "Maximum Number of Prefixes") {
		t.Errorf("FRR was told %q", reason)
	}

	withdraw()
	harness.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=110s", "bgppeer/"+peer.Name)
	awaitHeard(t, headend, peer.Name, heard{Prefixes: 8})
}
