package ebpf

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/dataplane"
)

// exchanges are a first packet and its answer, in each protocol that is balanced.
var exchanges = []struct{ request, answer func(flow) packet }{
	{flow.udp, flow.udp},
	{func(c flow) packet { return c.tcp(syn) }, func(c flow) packet { return c.tcp(synAck) }},
}

func TestAServiceFlowIsTranslatedBothWays(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := f.toService()
		at := func(address netip.Addr) flow {
			backend := netip.AddrPortFrom(address, backendPort)
			n.apply(f.serving(backend))
			return sent.balancedTo(backend)
		}
		for _, e := range exchanges {
			restored := e.answer(sent.reply())

			remote := at(f.remotePod)
			n.send(n.fromPod(e.request(sent))).entersUnderlayAs(f.toPeer(e.request(remote).forwarded()))
			n.send(n.fromUplink(f.fromPeer(e.answer(remote.reply())))).reaches(podPort, restored.forwarded())

			local := at(f.neighbor)
			n.send(n.fromPod(e.request(sent))).reaches(neighborPort, e.request(local).forwarded())
			n.send(n.at(neighborPort, e.answer(local.reply()).frame(neighborPort.mac))).reaches(podPort, restored.forwarded())

			hairpin := at(f.pod)
			hairpin.from = f.clusterIP
			n.send(n.fromPod(e.request(sent))).reaches(podPort, e.request(hairpin).forwarded())
			n.send(n.fromPod(e.answer(hairpin.reply()))).reaches(podPort, restored.forwarded())

			outside := at(f.outside)
			n.wantInStack(n.send(n.fromPod(e.request(sent))), bpfOutcomeSTACK_OUTSIDE, e.request(outside))
			n.send(n.fromStack(e.answer(outside.reply()))).reaches(podPort, restored)
		}
	})
}

func TestAServiceFlowTakesTheSRPolicyTowardsItsBackend(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		state := f.serving(backend)
		state.Policies[dataplane.PolicyKey{Endpoint: peerNode}] = through(waypoint(1))
		n.apply(state)
		inner := f.toService().balancedTo(backend).udp().forwarded()
		n.send(n.fromPod(f.toService().udp())).entersUnderlayAs(inner.encaps(thisNode, waypoint(1), peerNode, f.peerSID))
	})
}

func TestServicesBelongToOneNetwork(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(f.serving(f.backends(1)...))
		n.send(n.fromPod(f.toService().udp())).is(bpfOutcomeTO_UNDERLAY)
		n.send(n.at(tenantPort, f.toService().udp().frame(tenantPort.mac))).is(bpfOutcomeDROP_NO_ROUTE)
	})
}

func TestWhatIsNotBalancedGoesToKubeProxyAsItIs(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		c, pool := f.toService(), dataplane.NewPool(f.backends(2), nil)
		state := f.serving(pool.Backends...)
		state.Services[dataplane.Frontend{Address: c.target(), Protocol: dataplane.SCTP}] = dataplane.Service{Pool: pool, Proxied: true}
		n.apply(state)
		otherPort := c
		otherPort.toPort++
		for _, p := range []packet{c.sctp(), otherPort.udp(), echoRequest(c.from, c.to, 1), c.tcp(ack)} {
			n.wantInStack(n.send(n.fromPod(p)), bpfOutcomeSTACK_OUTSIDE, p)
		}
	})
}

func TestAServiceWithNoBackendRefusesAtOnce(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(f.serving())
		c := f.toService()
		reset := c.reply().tcp(layers.TCP{RST: true, ACK: true, Ack: 0x01020400})
		n.send(n.fromPod(c.tcp(layers.TCP{SYN: true, Seq: 0x010203ff, Window: 512}))).leaves(bpfOutcomeDROP_NO_BACKEND, podPort.Index, reset.frame(podPort.mac))

		const quoteLength = 448
		for _, sent := range []packet{c.udp(), c.udpOfSize(1200)} {
			quote := slices.Concat(sent.bytes(), make([]byte, quoteLength))[:quoteLength]
			refusal := icmp(c.to, c.from, layers.ICMPv4TypeDestinationUnreachable<<8|layers.ICMPv4CodePort,
				layers.ICMPv6TypeDestinationUnreachable<<8|layers.ICMPv6CodePortUnreachable, 0, quote)
			refusal.id, refusal.flags = 0, 0
			n.send(n.fromPod(sent)).leaves(bpfOutcomeDROP_NO_BACKEND, podPort.Index, refusal.frame(podPort.mac))
		}
	})
}

// quoting is an error that keeps the transport checksum of another packet, as a translated one does.
func quoting(from netip.Addr, about, checksumOf packet) packet {
	about.body = patched(about.body, 6, checksumOf.body[6:8]...)
	return tooBig(from, about.from, 1300, about.bytes())
}

func TestErrorsAboutAServiceFlowAreTranslated(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		n.apply(f.serving(backend))
		sent, balanced := f.toService(), f.toService().balancedTo(backend)
		n.send(n.fromPod(sent.udp()))

		fromBackend := quoting(balanced.to, balanced.udp(), balanced.udp())
		n.send(n.fromUplink(f.fromPeer(fromBackend))).reaches(podPort, quoting(sent.to, sent.udp(), balanced.udp()).forwarded())
		fromRouter := quoting(f.node, balanced.udp(), balanced.udp())
		n.send(n.fromStack(fromRouter)).reaches(podPort, quoting(f.node, sent.udp(), balanced.udp()))

		answer := sent.reply().udp()
		fromClient := quoting(f.pod, answer, answer)
		n.send(n.fromPod(fromClient)).entersUnderlayAs(f.toPeer(quoting(f.pod, balanced.reply().udp(), answer).forwarded()))

		unknown := sent.port(1).reply().udp()
		n.wantInStack(n.send(n.fromPod(portUnreachable(unknown))), bpfOutcomeSTACK_OUTSIDE, portUnreachable(unknown))
	})
}

func TestFragmentsOfAServiceFlowAreTranslated(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		n.apply(f.serving(backend))
		sent, balanced := f.toService(), f.toService().balancedTo(backend)
		for i, fragment := range sent.udpOfSize(4096).fragments(1) {
			n.send(n.fromPod(fragment)).entersUnderlayAs(f.toPeer(balanced.udpOfSize(4096).fragments(1)[i].forwarded()))
		}
		for i, fragment := range balanced.reply().udpOfSize(4096).fragments(2) {
			n.send(n.fromUplink(f.fromPeer(fragment))).reaches(podPort, sent.reply().udpOfSize(4096).fragments(2)[i].forwarded())
		}
	})
}

func TestADatagramWithNoChecksumGetsNone(t *testing.T) {
	t.Parallel()
	n, backend := newNode(t), ipv4.backends(1)[0]
	n.apply(ipv4.serving(backend))
	unchecked := func(c flow) packet {
		p := c.udp()
		p.body = patched(p.body, 6, 0, 0)
		return p
	}
	n.send(n.fromPod(unchecked(ipv4.toService()))).entersUnderlayAs(ipv4.toPeer(unchecked(ipv4.toService().balancedTo(backend)).forwarded()))
}

func TestAServiceFlowAndADirectOneNeverShareAPort(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		n.apply(f.serving(backend))
		for _, e := range exchanges {
			// Each flow must look different to the backend, and get its own answers.
			coexist := func(flows ...flow) {
				t.Helper()
				seen := map[flow]flow{}
				for _, c := range flows {
					seen[n.send(n.fromPod(e.request(c))).flow()] = c
				}
				if len(seen) != len(flows) {
					t.Errorf("%v reached the backend as %v", flows, seen)
				}
				for atBackend, c := range seen {
					n.send(n.fromUplink(f.fromPeer(e.answer(atBackend.reply())))).reaches(podPort, e.answer(c.reply()).forwarded())
				}
			}
			service, direct := f.toService(), flow{f.pod, backend.Addr(), 0, backend.Port()}
			coexist(direct.port(40001), service.port(40001))
			coexist(service.port(40002), direct.port(40002))
			coexist(direct.port(40003-movedBy), service.port(40003))
			coexist(service.port(40004), direct.port(40004-movedBy))
			coexist(service.port(20005), direct.port(20005), service.port(20005+movedBy))
		}
	})
}

func TestADirectConnectionKeepsThePortThatItWasMovedTo(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		n.apply(f.serving(backend))
		service, direct := f.toService(), f.toService().balancedTo(backend)
		n.run(n.fromPod(service.tcp(syn)))
		moved := n.send(n.fromPod(direct.tcp(syn))).flow()
		n.run(n.fromPod(service.tcp(rst)))
		if later := n.send(n.fromPod(direct.tcp(ack))).flow(); later != moved || moved == direct {
			t.Errorf("%v went on as %v, and then as %v", direct, moved, later)
		}

		// Once both are over, the port is a direct connection's own again.
		n.run(n.fromPod(direct.tcp(rst)))
		for _, segment := range []layers.TCP{syn, ack} {
			n.send(n.fromPod(direct.tcp(segment))).entersUnderlayAs(f.toPeer(direct.tcp(segment).forwarded()))
		}
	})
}

func TestAFlowOutlivesTheLossOfAnEntry(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(f.serving(f.backends(5)...))
		sent := f.toService()
		first := n.send(n.fromPod(sent.udp())).flow()
		for _, kind := range []bpfFlowKind{bpfFlowKindFLOW_SESSION, bpfFlowKindFLOW_BALANCED} {
			n.lose(kind)
			if again := n.send(n.fromPod(sent.udp())).flow(); again != first {
				t.Errorf("%v became %v", first, again)
			}
			n.send(n.fromUplink(f.fromPeer(first.reply().udp()))).reaches(podPort, sent.reply().udp().forwarded())
		}

		// If a direct flow has taken the port meanwhile, it keeps it, and one datagram is lost.
		n.lose(bpfFlowKindFLOW_BALANCED)
		n.send(n.fromPod(first.udp())).entersUnderlayAs(f.toPeer(first.udp().forwarded()))
		n.send(n.fromPod(sent.udp())).is(bpfOutcomeDROP_NO_FREE_PORT)
		if again := n.send(n.fromPod(sent.udp())).flow(); again == first || again.target() != first.target() {
			t.Errorf("%v became %v", first, again)
		}
	})
}

func TestAConnectionThatEitherEndClosesLeavesTheOpenOnes(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		backend := f.backends(1)[0]
		n.apply(f.serving(backend))
		sent, answer := f.toService(), f.toService().balancedTo(backend).reply()
		client := func(segment layers.TCP) { n.run(n.fromPod(sent.tcp(segment))) }
		server := func(segment layers.TCP) { n.run(n.fromUplink(f.fromPeer(answer.tcp(segment)))) }
		wantOpen := func(when string, want int) {
			t.Helper()
			if open := n.entriesIn(n.objects.Connections); open != want {
				t.Errorf("%s: %d entries, want %d", when, open, want)
			}
		}
		for name, end := range map[string]func(){
			"the client's reset": func() { client(rst) },
			"the server's reset": func() { server(rst) },
			"the client's close": func() { client(fin); wantOpen("half closed", 2); server(fin); client(ack) },
			"the server's close": func() { server(fin); wantOpen("half closed", 2); client(fin); server(ack) },
		} {
			client(syn)
			server(synAck)
			client(ack)
			wantOpen("before "+name, 2)
			end()
			wantOpen("after "+name, 0)
		}
	})
}
