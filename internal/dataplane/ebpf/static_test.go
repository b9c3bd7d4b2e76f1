package ebpf

import (
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/dataplane"
)

// static returns the function's part of a chain whose other proxies may be VPP's.
func static(ethernet bool, next ...dataplane.Neighbor) dataplane.State {
	state := chained(ethernet, next...)
	for sid, proxy := range state.Chains.Proxies {
		proxy.Static = true
		state.Chains.Proxies[sid] = proxy
	}
	return state
}

func TestAStaticProxySendsToTheReplicaOfTheMomentAndNoFurther(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		sent := f.outbound().tcp(ack)
		withStandby := replicas(1, 2)
		withStandby[0].Keeps, withStandby[0].Takes = false, false
		for replica, neighbors := range [][]dataplane.Neighbor{replicas(0), replicas(1), withStandby} {
			n.apply(static(false, neighbors...))
			n.send(n.fromOut(sent)).entersUnderlayAs(sentBy(sent, outSID, peerNode, replicaSID(replica)))
			n.send(n.fromUplink(sentByPeer(f.inbound().tcp(ack), replicaSID(replica), outSID))).is(bpfOutcomeTO_POD)
		}
	})
}

func TestAStaticProxyAnswersPacketsThatNameNoOrigin(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		state := static(false)
		reach := state.Chains.Reaches[behind]
		state.Chains.Reaches[behind] = dataplane.Reach{Neighbors: append(reach.Neighbors, replicas(3)...)}
		n.apply(state)
		fromClient, fromBeyond := f.outbound(), between(f.outside, f.remotePod)
		n.send(n.fromUplink(fromClient.udp().inside(peerNode, inSID))).reaches(tenantPort, fromClient.udp())
		n.send(n.fromIn(fromClient.reply().udp())).entersUnderlayAs(sentBy(fromClient.reply().udp(), inSID, peerNode, clientSID))
		n.send(n.fromUplink(fromBeyond.udp().inside(peerNode, inSID))).reaches(tenantPort, fromBeyond.udp())
		n.send(n.fromIn(fromBeyond.reply().udp())).entersUnderlayAs(sentBy(fromBeyond.reply().udp(), inSID, peerNode, replicaSID(3)))
	})
}

func TestAStaticWireTakesEveryFrameToItsOtherEnd(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	broadcast := slices.Concat(slices.Repeat([]byte{0xff}, 6), podPort.mac[:], []byte{0x08, 0x06}, filler(46))
	for replica := range 2 {
		n.apply(static(true, replicas(replica)...))
		for _, frame := range [][]byte{ipv6.outbound().udp().frame(podPort.mac), broadcast} {
			n.send(n.fromUplink(raw(peerNode, inSID, ethernetPayload, frame))).leaves(bpfOutcomeTO_SHAPED_POD, tenantPort.Index, frame)
			if r := n.send(n.fromChain(sparePort, frame)); r.is(bpfOutcomeTO_UNDERLAY) && r.lastSegment() != replicaSID(replica) {
				t.Errorf("a frame went on to %s", r.lastSegment())
			}
			if r := n.send(n.fromChain(tenantPort, frame)); r.is(bpfOutcomeTO_UNDERLAY) && r.lastSegment() != clientSID {
				t.Errorf("a frame went back to %s", r.lastSegment())
			}
		}
	}
}
