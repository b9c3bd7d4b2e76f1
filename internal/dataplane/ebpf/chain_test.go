package ebpf

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// A function of this node has its `in` on tenantPort and its `out` on sparePort. Its neighbours are on the other node.
var (
	inSID, outSID     = addr("5f11:2233:1a01:fc01::"), addr("5f11:2233:1a01:fc02::")
	gateSID, innerSID = addr("5f11:2233:1a01:fc03::"), addr("5f11:2233:1a01:fc04::")
	clientSID         = addr("5f11:2233:1a02:fc09::")
	callerSID         = addr("5f22:3344:5566:7788:2a01:fc77::")
)

const (
	behind, ahead, towardsFunction dataplane.ReachID = 1, 2, 3
	chainMTU                                         = podMTU - 32
)

func replicaSID(n int) netip.Addr {
	return srv6.Locator{Prefix: prefix("5f11:2233:1a02::/48")}.ProxySID(uint16(0x110 + n))
}

func replicas(numbers ...int) (neighbors []dataplane.Neighbor) {
	for _, n := range numbers {
		neighbors = append(neighbors, dataplane.Neighbor{
			Tunnel: srv6.Tunnel{Endpoint: peerNode, SID: replicaSID(n)}, Keeps: true, Takes: true, Seed: dataplane.IDOf([]byte{byte(n)}),
		})
	}
	return neighbors
}

func chained(ethernet bool, next ...dataplane.Neighbor) dataplane.State {
	state := usualState()
	state.Attachments = state.Attachments[:2]
	proxy := func(number uint16, p port, partner netip.Addr, reach dataplane.ReachID) dataplane.Proxy {
		return dataplane.Proxy{
			Number: number, Link: p.Interface, Partner: partner, Reach: reach, MTU: chainMTU, Source: p.mac, Destination: p.mac,
			Ethernet: ethernet, Plain: ethernet, Open: reach == 0,
		}
	}
	client := dataplane.Neighbor{Tunnel: srv6.Tunnel{Endpoint: peerNode, SID: clientSID}, Keeps: true, IsClient: true, Hears: ethernet}
	if !ethernet {
		client.Addresses = []netip.Addr{ipv4.pod, ipv6.pod}
	}
	state.Chains = dataplane.Chains{
		Proxies: map[netip.Addr]dataplane.Proxy{
			inSID: proxy(1, tenantPort, outSID, behind), outSID: proxy(2, sparePort, inSID, ahead),
			gateSID: proxy(3, port{}, innerSID, 0), innerSID: proxy(4, port{}, gateSID, towardsFunction),
		},
		Reaches: map[dataplane.ReachID]dataplane.Reach{
			behind: {Neighbors: []dataplane.Neighbor{client, {Tunnel: srv6.Tunnel{SID: innerSID}, Keeps: true}}}, ahead: {Neighbors: next},
			towardsFunction: {Neighbors: []dataplane.Neighbor{{Tunnel: srv6.Tunnel{SID: inSID}, Keeps: true, Takes: true}}},
		},
	}
	return state
}

func (n *node) fromChain(p port, frame []byte) arrival {
	return arrival{n.objects.FromChain, frame, skbContext{Ifindex: uint32(p.Index)}}
}

func (n *node) fromOut(p packet) arrival { return n.fromChain(sparePort, p.frame(sparePort.mac)) }
func (n *node) fromIn(p packet) arrival  { return n.fromChain(tenantPort, p.frame(tenantPort.mac)) }

// onChain gives a packet that has its outer header the segments of a chain.
func (p packet) onChain(origin netip.Addr, segments ...netip.Addr) packet {
	const tagAt = 6
	p.to = segments[0]
	p = p.withSRH(len(segments)-1, append([]netip.Addr{origin}, segments...)...)
	p.body = patched(p.body, tagAt, 0x5f, 0x01)
	return p
}

func sentBy(inner packet, origin netip.Addr, segments ...netip.Addr) packet {
	return inner.inside(thisNode, thisNode).onChain(origin, segments...)
}

func sentByPeer(inner packet, origin netip.Addr, segments ...netip.Addr) packet {
	return inner.inside(peerNode, peerNode).onChain(origin, segments...)
}

// lastSegment is that of a frame with an SRH.
func (r result) lastSegment() netip.Addr {
	return netip.AddrFrom16([16]byte(r.frame[ethernetLength+40+8:]))
}

func TestAProxyStripsTheHeaderAndPutsOneOn(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(chained(false, replicas(0)...))
		there, back := f.outbound().tcp(syn).withClass(46<<2), f.inbound().tcp(ack)
		before := n.stats().Proxies[inSID]
		n.send(n.fromUplink(sentByPeer(there, clientSID, thisNode, inSID))).reaches(tenantPort, there)
		n.send(n.fromOut(there)).entersUnderlayAs(sentBy(there, outSID, peerNode, replicaSID(0)))
		n.send(n.fromUplink(sentByPeer(back, replicaSID(0), outSID))).reaches(sparePort, back)
		n.send(n.fromIn(back)).entersUnderlayAs(sentBy(back, inSID, peerNode, clientSID))

		plusOne := func(before v1alpha1.Traffic, p packet) v1alpha1.Traffic {
			return v1alpha1.Traffic{Packets: before.Packets + 1, Bytes: before.Bytes + int64(ethernetLength+len(p.bytes()))}
		}
		if got, want := n.stats().Proxies[inSID], (dataplane.ProxyCounts{Received: plusOne(before.Received, there), Sent: plusOne(before.Sent, back)}); got != want {
			t.Errorf("in has counted %+v, want %+v", got, want)
		}
		n.apply(usualState())
		if n.apply(chained(false)); n.stats().Proxies[inSID] != (dataplane.ProxyCounts{}) {
			t.Errorf("a new proxy has counted %+v", n.stats().Proxies[inSID])
		}
	})
}

func TestAChainTakesItsColoursWaypoints(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		routers, blocks := []netip.Addr{addr("5f11:2233:4::"), addr("5f11:2233:6::")}, srv6.CSIDBlocks{prefix("5f11:2233::/32")}
		routable := replicas(0)
		routable[0].Tunnel.Routable = true
		for i, test := range []struct {
			next []dataplane.Neighbor
			list srv6.SegmentList
			want []netip.Addr
		}{
			{replicas(0), srv6.SegmentList{Waypoints: waypoints(2)}, append(waypoints(2), peerNode, replicaSID(0))},
			{routable, srv6.SegmentList{}, []netip.Addr{replicaSID(0)}},
			{routable, blocks.Pack(srv6.SegmentList{Waypoints: routers}, routable[0].Tunnel), []netip.Addr{addr("5f11:2233:4:6:1a02:fd10::")}},
			{routable, blocks.Pack(srv6.SegmentList{Waypoints: append([]netip.Addr{stranger}, routers...)}, routable[0].Tunnel), []netip.Addr{stranger, addr("5f11:2233:4:6:1a02:fd10::")}},
		} {
			for _, reduced := range []bool{false, true} {
				state, sent := chained(false, test.next...), f.outbound().port(i).udp()
				out := state.Chains.Proxies[outSID]
				out.Color, test.list.Weight = laneColor, 1
				state.Chains.Proxies[outSID] = out
				state.Policies[dataplane.PolicyKey{Endpoint: peerNode, Color: laneColor}] = dataplane.Policy{Lists: []srv6.SegmentList{test.list}, Reduced: reduced}
				n.apply(state)
				n.send(n.fromOut(sent)).entersUnderlayAs(sentBy(sent, outSID, test.want...))
			}
		}
	})
}

func TestFlowsSpreadAndStay(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		const count = 300
		choices := func(firstPort int, neighbors []dataplane.Neighbor) (chosen []netip.Addr, shares map[netip.Addr]int) {
			n.apply(chained(false, neighbors...))
			shares = map[netip.Addr]int{}
			for port := range count {
				r := n.run(n.fromOut(f.outbound().port(firstPort + port).udp()))
				r.frame = slices.Delete(r.frame, ethernetLength+48, ethernetLength+48+16*int(r.frame[ethernetLength+43]-1)) // what may follow
				chosen = append(chosen, r.lastSegment())
				shares[r.lastSegment()]++
			}
			return chosen, shares
		}
		first, shares := choices(1000, replicas(0, 1, 2))
		if min(shares[replicaSID(0)], shares[replicaSID(1)], shares[replicaSID(2)]) < count/4 {
			t.Errorf("the shares are %v", shares)
		}
		draining := replicas(0, 1, 2, 3)
		draining[0].Takes = false
		if again, _ := choices(1000, draining); !slices.Equal(again, first) {
			t.Error("flows have moved, with one replica added and one draining")
		}
		if _, shares := choices(2000, draining); shares[replicaSID(0)] != 0 || shares[replicaSID(3)] < count/4 {
			t.Errorf("the shares of new flows are %v", shares)
		}
		without, _ := choices(1000, replicas(0, 2, 3))
		for i := range first {
			if (without[i] != first[i]) != (first[i] == replicaSID(1)) {
				t.Fatalf("with replica 1 gone, flow %d has gone from %s to %s", i, first[i], without[i])
			}
		}
	})
}

func TestAnAnswerGoesWhereItsFlowCameFrom(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(chained(false, replicas(0, 1, 2)...))
		for replica := range 3 {
			flow := f.inbound()
			n.send(n.fromUplink(sentByPeer(flow.udp(), replicaSID(replica), outSID))).is(bpfOutcomeTO_POD)
			for _, answer := range append(flow.reply().udpOfSize(2500).fragments(uint16(replica)), portUnreachable(flow.udp())) {
				n.send(n.fromOut(answer)).entersUnderlayAs(sentBy(answer, outSID, peerNode, replicaSID(replica)))
			}
		}
	})
}

func TestAFlowFindsItsReplicaBehindAnInsertedHop(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		sent := f.outbound().tcp(ack)
		n.apply(chained(false, replicas(0)...))
		n.send(n.fromOut(sent))
		n.apply(chained(false))
		n.send(n.fromOut(sent)).is(bpfOutcomeDROP_NO_NEIGHBOR)
		n.apply(chained(false, replicas(7)...))
		for range 2 {
			n.send(n.fromOut(sent)).entersUnderlayAs(sentBy(sent, outSID, peerNode, replicaSID(7), replicaSID(0)))
		}
		n.send(n.fromUplink(sentByPeer(f.inbound().tcp(ack), replicaSID(7), outSID)))
		n.send(n.fromOut(sent)).entersUnderlayAs(sentBy(sent, outSID, peerNode, replicaSID(7)))

		// Now this node's function is the one that has been inserted.
		n.apply(chained(false, replicas(0, 1, 2)...))
		for port := range 20 {
			sent := f.outbound().port(port).udp()
			n.send(n.fromUplink(sentByPeer(sent, clientSID, inSID, replicaSID(1)))).reaches(tenantPort, sent)
			n.send(n.fromOut(sent)).entersUnderlayAs(sentBy(sent, outSID, peerNode, replicaSID(1)))
		}
	})
}

func TestNothingGoesRoundAFunction(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		state := chained(false, replicas(0)...)
		n.apply(state)
		sent := f.outbound().udp()
		n.send(n.fromUplink(sentByPeer(sent, clientSID, outSID))).is(bpfOutcomeDROP_NOT_A_NEIGHBOR)
		n.send(n.fromUplink(sent.inside(stranger, inSID).onChain(clientSID, inSID))).is(bpfOutcomeDROP_OUTSIDE_DOMAIN)
		n.send(n.fromUplink(sentByPeer(sent, clientSID, inSID, waypoint(0), waypoint(1)))).is(bpfOutcomeDROP_BAD_SRH)
		n.send(n.fromUplink(raw(peerNode, inSID, ethernetPayload, sent.frame(podPort.mac)))).is(bpfOutcomeDROP_WRONG_PAYLOAD)
		n.send(n.fromPod(sent.inside(ipv6.pod, outSID))).is(bpfOutcomeDROP_POD_ENTERS_DOMAIN)
		n.send(n.fromIn(between(f.remotePod, f.neighbor).udp())).is(bpfOutcomeDROP_NO_NEIGHBOR)

		client := state.Chains.Proxies[outSID]
		client.IsClient, client.Addresses = true, []netip.Addr{f.pod}
		state = chained(false, replicas(0)...)
		state.Chains.Proxies[outSID] = client
		n.apply(state)
		n.send(n.fromOut(between(f.neighbor, f.remotePod).udp())).is(bpfOutcomeDROP_FORGED_SOURCE)
		n.send(n.fromOut(sent)).is(bpfOutcomeTO_UNDERLAY)
	})
}

func TestAGateLearnsTheWayBack(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(chained(false))
		flow := between(f.outside, f.remotePod)
		n.send(n.fromUplink(sentByPeer(flow.udp(), callerSID, gateSID))).reaches(tenantPort, flow.udp())
		n.send(n.fromIn(flow.reply().udp())).entersUnderlayAs(sentBy(flow.reply().udp(), gateSID, peerNode, callerSID))
		n.send(n.fromIn(flow.port(1).reply().udp())).is(bpfOutcomeDROP_NO_NEIGHBOR)
	})
}

func TestAChainsSenderLearnsTheMTU(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(chained(false, replicas(0)...))
		n.send(n.fromOut(f.outbound().udpOfSize(chainMTU))).is(bpfOutcomeTO_UNDERLAY)
		refused := n.send(n.fromOut(f.outbound().udpOfSize(chainMTU + 1)))
		// The same addresses are a pod's on the default network, which must not be told.
		relayed := n.send(n.fromUplink(underlaySays(1400, sentBy(f.outbound().udpOfSize(chainMTU), outSID, peerNode, replicaSID(0)))))
		for outcome, r := range map[bpfOutcome]result{bpfOutcomeDROP_TOO_BIG: refused, bpfOutcomeTO_POD: relayed} {
			if r.is(outcome) && (int(r.Ifindex) != sparePort.Index || !isTooBig(r.frame)) {
				t.Errorf("%s left by interface %d as %x", r, r.Ifindex, r.frame)
			}
		}
	})
}

const ethernetPayload layers.IPProtocol = 143 // RFC 8986 §10.1

func TestAFrameCrossesWhole(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.apply(chained(true, replicas(0)...))
	arp := slices.Concat(slices.Repeat([]byte{0xff}, 6), podPort.mac[:], []byte{0x08, 0x06}, filler(28))
	padded := append(slices.Clone(arp), make([]byte, 60-len(arp))...)
	for _, frame := range [][]byte{ipv4.outbound().udp().frame(podPort.mac), ipv6.outbound().tcp(syn).frame(podPort.mac), padded} {
		r := n.send(n.fromChain(sparePort, frame))
		want := raw(thisNode, peerNode, ethernetPayload, frame).onChain(outSID, peerNode, replicaSID(0)).withLabel(r.label())
		if r.is(bpfOutcomeTO_UNDERLAY) && !slices.Equal(r.frame[ethernetLength:], want.bytes()) {
			t.Errorf("got  %x\nwant %x", r.frame[ethernetLength:], want.bytes())
		}
		tagged := slices.Concat(frame[:12], []byte{0x81, 0x00, 0, 7}, frame[12:])
		for _, frame := range [][]byte{frame, tagged} {
			n.send(n.fromUplink(raw(peerNode, inSID, ethernetPayload, frame))).leaves(bpfOutcomeTO_SHAPED_POD, tenantPort.Index, frame)
		}
	}
	if r := n.send(n.fromChain(sparePort, arp)); !slices.Equal(r.frame[len(r.frame)-len(padded):], padded) {
		t.Errorf("a short frame left as %x", r.frame)
	}
	n.send(n.fromChain(sparePort, ipv4.outbound().udpOfSize(chainMTU+5).frame(podPort.mac))).is(bpfOutcomeDROP_TOO_BIG)
	n.send(n.fromUplink(ipv4.outbound().udp().inside(peerNode, inSID))).is(bpfOutcomeDROP_WRONG_PAYLOAD)
}

// FuzzChains holds that a pod's frame goes only to its neighbours, and a tunnel's only to the pod that its SID names.
func FuzzChains(f *testing.F) {
	shared := newNode(f)
	frames, _ := seedFrames()
	for _, frame := range frames {
		f.Add(frame[12:], false)
		f.Add(append([]byte{0x81, 0, 0, 7}, frame[12:]...), true)
	}
	f.Fuzz(func(t *testing.T, afterMACs []byte, ethernet bool) {
		n, frame := shared.within(t), framed(sparePort, afterMACs)
		n.apply(chained(ethernet, replicas(0)...))
		if r, ran := n.try(n.fromChain(sparePort, frame), 0); ran && r.Outcome < bpfOutcomeDROP_MALFORMED && (r.Outcome != bpfOutcomeTO_UNDERLAY || r.lastSegment() != replicaSID(0)) {
			t.Errorf("a function's frame got %s, and left as %x", r, r.frame)
		}
		tunnelled := raw(peerNode, inSID, ethernetPayload, frame).onChain(clientSID, inSID)
		if r, ran := n.try(n.fromUplink(tunnelled), 0); ran && r.action != actionDrop && (!ethernet || !slices.Equal(r.frame, frame) || int(r.Ifindex) != tenantPort.Index) {
			t.Errorf("a tunnel's frame got %s, and left as %x", r, r.frame)
		}
	})
}
