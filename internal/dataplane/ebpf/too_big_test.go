package ebpf

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
)

// underlaySays is a router's Packet Too Big, which quotes as much as fits in 1280 bytes (RFC 4443 §3.2).
func underlaySays(mtu int, about packet) packet {
	return tooBig(stranger, about.from, mtu, about.bytes()[:min(len(about.bytes()), 1280-48)])
}

// quoteOf is what our own errors quote: always the same length, and zeros where the underlay quoted less.
func quoteOf(bytes []byte) []byte { return slices.Concat(bytes, make([]byte, 448))[:448] }

func senderLearns(mtu int, about packet) packet {
	return tooBig(about.to, about.from, mtu, quoteOf(about.bytes()))
}

// RFC 2473 §8.2, §8.3
func TestTooBigIsRelayedToThePodLessTheOuterHeader(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := f.outbound().udpOfSize(podMTU)
		for overhead, outer := range map[int]packet{
			40:             sent.inside(thisNode, f.peerSID),
			40 + 8 + 16:    f.toPeer(sent),
			40 + 8 + 16*16: sent.encaps(thisNode, append(waypoints(14), peerNode, f.peerSID)...),
		} {
			n.send(n.fromUplink(underlaySays(1300+overhead, outer))).reaches(podPort, senderLearns(1300, sent).forwarded())
		}
	})
}

func TestTooBigForTheNodeOrATranslatedFlowGoesToTheStack(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for why, source := range map[bpfOutcome]netip.Addr{bpfOutcomeSTACK_NODE: f.node, bpfOutcomeSTACK_TRANSLATED: f.pod} {
			sent := between(source, f.remotePod).udpOfSize(podMTU)
			n.send(n.fromStack(sent)).entersUnderlayAs(f.toPeer(sent))
			n.wantInStack(n.send(n.fromUplink(underlaySays(1400, f.toPeer(sent)))), why, senderLearns(1400-64, sent))
		}
	})
}

func TestTooBigWithAShortQuote(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := f.outbound().udpOfSize(podMTU)
		const overhead = 64
		header := len(sent.bytes()) - len(sent.body)
		for length := range overhead + 450 {
			r := n.send(n.fromUplink(tooBig(stranger, thisNode, 1400, f.toPeer(sent).bytes()[:length])))
			if length < overhead+header {
				r.passesUntouched()
			} else {
				r.reaches(podPort, tooBig(sent.to, sent.from, 1400-overhead, quoteOf(sent.bytes()[:length-overhead])).forwarded())
			}
		}
	})
}

// RFC 8201 §4: no IPv6 sender goes below 1280, so its packets stay too big and the operator must be able to see that.
func TestTooBigOnAPathTooNarrowForIPv6(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	v4, v6 := ipv4.outbound().udpOfSize(podMTU), ipv6.outbound().udpOfSize(podMTU)
	n.send(n.fromUplink(underlaySays(1280, ipv4.toPeer(v4)))).reaches(podPort, senderLearns(1280-64, v4).forwarded())

	r := n.send(n.fromUplink(underlaySays(1280, ipv6.toPeer(v6))))
	r.reaches(podPort, senderLearns(1280, v6).forwarded())
	r.counts("TooBig")
}

func TestTooBigThatIsNotOursIsTheHosts(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := f.outbound().udpOfSize(podMTU)
		for _, message := range []packet{
			underlaySays(1279, f.toPeer(sent)),
			underlaySays(1<<16, f.toPeer(sent)),
			tooBig(stranger, thisNode, 1400, sent.inside(peerNode, f.sid).bytes()[:600]),
			// The host's own tunnels
			underlaySays(1280, between(f.outside, f.remotePod).udpOfSize(podMTU).inside(thisNode, stranger)),
			underlaySays(1400, between(thisNode, ipv6.outside).udpOfSize(podMTU).inside(thisNode, stranger)),
		} {
			n.send(n.fromUplink(message)).passesUntouched()
		}
	})
}

func TestTooBigAtABindingSIDGoesBackToTheHeadend(t *testing.T) {
	const overhead = 40 + 8 + 3*16
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		ofSize := func(size int) packet { return f.inbound().udpOfSize(size-80).encaps(peerNode, bindingSID, f.peerSID) }
		headendLearns := func(mtu int, about packet) packet { return tooBig(thisNode, peerNode, mtu, quoteOf(about.bytes())) }
		narrow := func(mtu int) {
			testenv.Run(t, fmt.Sprintf("ip route replace %s via %s dev uplink mtu lock %d", waypoint(0), gateway, mtu))
		}

		narrow(1500)
		fits, over := ofSize(1500-overhead), ofSize(1500-overhead+1)
		if r := n.send(n.fromUplink(fits)); r.destination() != waypoint(0) || len(r.frame) != ethernetLength+1500 {
			t.Errorf("a packet that just fits left for %s in %d bytes", r.destination(), len(r.frame))
		}
		n.send(n.fromUplink(over)).entersUnderlayAs(headendLearns(1500-overhead, over))

		further := underlaySays(1450, fits.encaps(thisNode, waypoint(0), peerNode, peerEndSID))
		n.send(n.fromUplink(further)).entersUnderlayAs(headendLearns(1450-overhead, fits))

		// The headend would discard a report of less than 1280 (RFC 8201 §4).
		narrow(1300)
		r := n.send(n.fromUplink(fits))
		r.entersUnderlayAs(headendLearns(1280, fits))
		r.counts("TooBig")
	})
}
