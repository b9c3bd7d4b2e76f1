package ebpf

import (
	"testing"

	"github.com/cilium/ebpf"
	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket/layers"
)

func (n *node) entriesIn(flows *ebpf.Map) int {
	n.t.Helper()
	count := 0
	must(n.t, eachEntry(flows, func(bpfTuple, bpfFlow) { count++ }))
	return count
}

func TestATranslatedFlowTakesTheStackBothWays(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		c := f.outbound()
		for _, pair := range [][2]packet{
			{c.udp(), c.reply().udp()},
			{c.tcp(syn), c.reply().tcp(synAck)},
			{c.sctp(), c.reply().sctp()},
			{echoRequest(c.from, c.to, 7), echoReply(c.to, c.from, 7)},
		} {
			request, reply, before := pair[0], pair[1], n.entriesIn(n.objects.Flows)
			n.send(n.fromUplink(f.fromPeer(reply))).reaches(podPort, reply.forwarded())

			n.send(n.fromStack(request)).entersUnderlayAs(f.toPeer(request))
			n.wantInStack(n.send(n.fromUplink(f.fromPeer(reply))), bpfOutcomeSTACK_TRANSLATED, reply)
			n.wantInStack(n.send(n.fromPod(request)), bpfOutcomeSTACK_TRANSLATED, request)
			n.send(n.fromStack(reply)).reaches(podPort, reply)
			if added := n.entriesIn(n.objects.Flows) - before; added != 1 {
				t.Errorf("a %s flow made %d entries, want 1", request.next, added)
			}
		}
		for _, unrelated := range []packet{c.port(1).udp(), flow{c.from, c.to, c.toPort, c.fromPort}.udp(), echoRequest(c.from, c.to, 8)} {
			n.send(n.fromPod(unrelated)).is(bpfOutcomeTO_UNDERLAY)
		}
		n.send(n.at(tenantPort, c.udp().frame(tenantPort.mac))).is(bpfOutcomeTO_UNDERLAY)
		n.send(n.fromUplink(c.reply().udp().inside(peerNode, f.tenantSID))).is(bpfOutcomeTO_POD)
	})
}

func TestFlowsThatNeedNoEntryGetNone(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.send(n.fromPod(f.outbound().tcp(syn))).is(bpfOutcomeTO_UNDERLAY)
		n.send(n.fromStack(between(f.node, f.pod).udp())).is(bpfOutcomeTO_POD)
		n.send(n.fromStack(between(f.outside, f.pod).udp())).is(bpfOutcomeTO_POD)
		n.send(n.fromStack(portUnreachable(f.outbound().udp()))).is(bpfOutcomeTO_POD)
		if count := n.entriesIn(n.objects.Flows); count != 0 {
			t.Errorf("the table has %d entries", count)
		}
	})
}

func TestAnICMPErrorFollowsTheFlowThatItQuotes(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		translated, direct := between(f.neighbor, f.pod), between(f.neighbor, f.pod).port(1)
		for _, build := range []func(flow) packet{flow.udp, func(c flow) packet { return c.tcp(syn) }} {
			n.send(n.fromStack(build(translated))).is(bpfOutcomeTO_POD)
			n.send(n.fromPod(portUnreachable(build(translated)))).is(bpfOutcomeSTACK_TRANSLATED)
			n.send(n.fromPod(portUnreachable(build(direct)))).is(bpfOutcomeTO_POD)
		}
		n.send(n.fromPod(tooBig(f.pod, f.neighbor, 1300, filler(5)))).is(bpfOutcomeTO_POD)
	})
}

func TestFragmentsFollowTheirFirst(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.send(n.fromStack(f.outbound().udp()))
		translated, direct := f.inbound().udpOfSize(4096).fragments(1), f.inbound().port(1).udpOfSize(4096).fragments(2)
		n.send(n.fromUplink(f.fromPeer(direct[1]))).is(bpfOutcomeDROP_ORPHAN_FRAGMENT)
		for i := range translated {
			n.wantInStack(n.send(n.fromUplink(f.fromPeer(translated[i]))), bpfOutcomeSTACK_TRANSLATED, translated[i])
			n.send(n.fromUplink(f.fromPeer(direct[i]))).reaches(podPort, direct[i].forwarded())
		}
		n.send(n.fromUplink(direct[1].inside(peerNode, f.tenantSID))).is(bpfOutcomeDROP_ORPHAN_FRAGMENT)

		// A whole datagram with the same ID has nothing to do with them (RFC 6946 §4).
		whole := f.inbound().port(1).udp()
		n.send(n.fromUplink(f.fromPeer(whole.fragment(1, 0, len(whole.body))))).is(bpfOutcomeTO_POD)
		n.send(n.fromUplink(f.fromPeer(translated[1]))).is(bpfOutcomeSTACK_TRANSLATED)
	})
}

// converse plays the segments of a translated connection, by turns the client's and the server's.
func (n *node) converse(f family, c flow, segments ...layers.TCP) {
	for i, segment := range segments {
		if i%2 == 0 {
			n.run(n.fromStack(c.tcp(segment)))
		} else {
			n.run(n.fromUplink(f.fromPeer(c.reply().tcp(segment))))
		}
	}
}

func TestQuietConnectionsOutliveAFloodOfShortFlows(t *testing.T) {
	const quiet = 100
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		before := n.entriesIn(n.objects.Connections)
		for i := range quiet {
			n.converse(f, f.outbound().port(1+i), syn, synAck, ack)
		}
		for i := range 2 * int(n.options.Limits.Flows) {
			switch short := f.outbound().port(1000 + i); i % 4 {
			case 0:
				n.run(n.fromStack(short.udp()))
			case 1:
				n.converse(f, short, syn, synAck)
			case 2:
				n.converse(f, short, syn, synAck, ack, rst)
			case 3:
				n.converse(f, short, syn, synAck, ack, fin, fin, ack)
			}
		}

		n.send(n.fromUplink(f.fromPeer(f.outbound().port(1000).reply().udp()))).is(bpfOutcomeTO_POD) // the flood did evict
		for i := range quiet {
			n.send(n.fromUplink(f.fromPeer(f.outbound().port(1 + i).reply().tcp(ack)))).is(bpfOutcomeSTACK_TRANSLATED)
		}
		for _, table := range n.stats().Tables {
			if table.Name == "connections" && table.Used != before+quiet || table.Name == "flows" && table.Used < table.Size/2 {
				t.Errorf("after the flood, with %d open connections: %+v", before+quiet, table)
			}
		}
	})
}

func TestPortsCanBeUsedAgain(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		for range 2 {
			n.converse(f, f.outbound(), syn, synAck, ack)
			open := n.entriesIn(n.objects.Connections)
			n.converse(f, f.outbound(), fin, fin, ack)
			if closed := n.entriesIn(n.objects.Connections); open != 1 || closed != 0 {
				t.Errorf("%d connections while open and %d once closed, want 1 and 0", open, closed)
			}
			n.send(n.fromUplink(f.fromPeer(f.inbound().tcp(fin)))).is(bpfOutcomeSTACK_TRANSLATED) // a retransmission
		}
	})
}

func TestADryRunLeavesNoTrace(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		opening, open := f.outbound().port(1), f.outbound().port(2)
		n.converse(f, opening, syn, synAck)
		n.converse(f, open, syn, synAck, ack)
		learned := func() []map[string]string {
			return []map[string]string{n.dump(n.objects.Flows), n.dump(n.objects.Connections), n.dump(n.objects.Fragments)}
		}
		before := learned()

		for _, a := range []arrival{
			n.fromStack(f.outbound().udp()),
			n.fromStack(opening.tcp(ack)),
			n.fromPod(opening.tcp(rst)),
			n.fromPod(open.tcp(fin)),
			n.fromPod(f.outbound().udpOfSize(2000).fragments(1)[0]),
			n.fromPod(between(f.neighbor, f.remotePod).udp()),
			n.fromUplink(underlaySays(1280, f.toPeer(f.outbound().udpOfSize(podMTU)))),
		} {
			action, err := a.program.Run(&ebpf.RunOptions{Data: a.frame, Context: a.context})
			if err != nil || action != actionDrop {
				t.Errorf("a dry run returned %d, %v", action, err)
			}
		}
		if diff := cmp.Diff(before, learned()); diff != "" || len(n.dropped()) > 0 {
			t.Errorf("dry runs counted %v and changed the tables:\n%s", n.dropped(), diff)
		}
	})
}
