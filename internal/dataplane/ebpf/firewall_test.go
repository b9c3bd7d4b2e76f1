package ebpf

import (
	"errors"
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/dataplane"
)

var nothing = dataplane.Rules{}

func allowing(peer netip.Addr, port uint16) dataplane.Rules {
	var ranges []dataplane.PortRange
	for _, protocol := range dataplane.Protocols {
		ranges = append(ranges, dataplane.PortRange{Protocol: protocol, First: port, Last: port})
	}
	return dataplane.Rules{netip.PrefixFrom(peer, peer.BitLen()): dataplane.NewPorts(ranges...)}
}

func (a arrival) sentByTheNode() arrival { a.context.Mark = ownMark; return a }

func TestOnlyRepliesComeBackToAnIsolatedPod(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(guarded(usualState(), nothing, nil))
		c := f.outbound()
		arrives := func(p packet) result { return n.send(n.fromUplink(f.fromPeer(p))) }
		for _, pair := range [][2]packet{
			{c.udp(), c.reply().udp()}, {c.tcp(syn), c.reply().tcp(synAck)}, {c.sctp(), c.reply().sctp()},
			{echoRequest(c.from, c.to, 7), echoReply(c.to, c.from, 7)},
		} {
			request, reply := pair[0], pair[1]
			arrives(reply).is(bpfOutcomeDROP_INGRESS_DENIED)
			arrives(portUnreachable(request)).is(bpfOutcomeDROP_INGRESS_DENIED)
			n.send(n.fromPod(request)).is(bpfOutcomeTO_UNDERLAY)
			arrives(reply).reaches(podPort, reply.forwarded())
			arrives(portUnreachable(request)).is(bpfOutcomeTO_POD)
		}
		// What opens a flow is no reply, whatever its ports.
		arrives(c.reply().tcp(syn)).is(bpfOutcomeDROP_INGRESS_DENIED)
		arrives(echoRequest(c.to, c.from, 7)).is(bpfOutcomeDROP_INGRESS_DENIED)

		// Nor is an error about another pod's flow.
		others := between(f.neighbor, f.remotePod).udp()
		n.send(n.fromStack(others))
		arrives(tooBig(c.to, f.pod, 1300, others.bytes())).is(bpfOutcomeDROP_INGRESS_DENIED)

		n.age(200)
		arrives(c.reply().udp()).is(bpfOutcomeDROP_INGRESS_DENIED)
		arrives(c.reply().tcp(ack)).is(bpfOutcomeTO_POD)
	})
}

func TestAPodIsolatedForEgressStillAnswers(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(guarded(usualState(), nil, nothing))
		for _, e := range exchanges {
			for peer, arrive := range map[netip.Addr]func(packet) arrival{
				f.remotePod: func(p packet) arrival { return n.fromUplink(f.fromPeer(p)) },
				f.neighbor:  func(p packet) arrival { return n.at(neighborPort, p.frame(neighborPort.mac)) },
				f.outside:   n.fromStack,
				f.node:      n.fromStack,
			} {
				c := between(peer, f.pod)
				n.send(n.fromPod(e.answer(c.reply()))).is(bpfOutcomeDROP_EGRESS_DENIED)
				n.send(arrive(e.request(c))).is(bpfOutcomeTO_POD)
				if r := n.send(n.fromPod(e.answer(c.reply()))); r.action != actionRedirect {
					n.t.Errorf("the answer to %s: %s", peer, r)
				}
			}
		}
	})
}

func TestTheNodeReachesItsPodsButWhatItForwardsDoesNot(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(guarded(usualState(), nothing, nothing))
		for _, source := range []netip.Addr{f.node, f.outside} {
			probe := between(source, f.pod)
			n.send(n.fromStack(probe.tcp(syn))).is(bpfOutcomeDROP_INGRESS_DENIED)
			n.send(n.fromStack(probe.tcp(syn)).sentByTheNode()).is(bpfOutcomeTO_POD)
			if r := n.send(n.fromPod(probe.reply().tcp(synAck))); r.action != actionRedirect {
				n.t.Errorf("the answer to a probe: %s", r)
			}
		}
		n.send(n.at(neighborPort, between(f.neighbor, f.pod).udp().frame(neighborPort.mac)).sentByTheNode()).is(bpfOutcomeDROP_INGRESS_DENIED)
	})
}

func TestAChangeOfRulesReachesOpenConnections(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		c, allowed := f.outbound(), allowing(f.remotePod, f.outbound().toPort)
		talks := func(out, in bpfOutcome) {
			n.t.Helper()
			n.send(n.fromUplink(f.fromPeer(c.reply().tcp(ack)))).is(in)
			n.send(n.fromPod(c.tcp(ack))).is(out)
		}
		n.apply(guarded(usualState(), nil, allowed))
		n.send(n.fromPod(c.tcp(syn))).is(bpfOutcomeTO_UNDERLAY)
		talks(bpfOutcomeTO_UNDERLAY, bpfOutcomeTO_POD)

		n.apply(guarded(usualState(), nothing, allowed))
		talks(bpfOutcomeTO_UNDERLAY, bpfOutcomeTO_POD)
		n.apply(guarded(usualState(), nil, nothing))
		talks(bpfOutcomeDROP_EGRESS_DENIED, bpfOutcomeDROP_EGRESS_DENIED)
		n.apply(guarded(usualState(), nothing, allowed))
		talks(bpfOutcomeTO_UNDERLAY, bpfOutcomeTO_POD)
	})
}

func TestRulesThatAnAgentDiedWritingStillReachOpenConnections(t *testing.T) {
	t.Parallel()
	n, c := newNode(t), ipv4.outbound()
	n.apply(guarded(usualState(), nil, allowing(c.to, c.toPort)))
	n.send(n.fromPod(c.tcp(syn))).is(bpfOutcomeTO_UNDERLAY)

	denying := guarded(usualState(), nil, nothing)
	n.tables.want(denying, n.door)
	must(t, errors.Join(n.tables.write(), n.tables.prune()))
	n.stop()
	n.start()
	n.apply(denying)
	n.send(n.fromPod(c.tcp(ack))).is(bpfOutcomeDROP_EGRESS_DENIED)
}

func TestAServiceFlowIsJudgedByItsBackend(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := f.toService()
		for _, address := range []netip.Addr{f.remotePod, f.outside, f.pod} {
			for _, proxied := range []bool{false, true} {
				backend := netip.AddrPortFrom(address, backendPort)
				state := f.servingAs(dataplane.Service{Pool: dataplane.NewPool([]netip.AddrPort{backend}, nil), Proxied: proxied})
				sent.fromPort++
				for _, e := range exchanges {
					for _, wrong := range []dataplane.Rules{allowing(f.clusterIP, servicePort), allowing(f.clusterIP, backendPort), allowing(address, servicePort)} {
						n.apply(guarded(state, nil, wrong))
						n.send(n.fromPod(e.request(sent))).is(bpfOutcomeDROP_EGRESS_DENIED)
					}
					n.apply(guarded(state, allowing(f.pod, backendPort), allowing(address, backendPort)))
					if r := n.send(n.fromPod(e.request(sent))); r.action != actionRedirect {
						n.t.Errorf("to %s: %s", backend, r)
					}
					if proxied {
						n.send(n.fromStack(e.answer(sent.reply()))).is(bpfOutcomeTO_POD)
					}
				}
			}
		}
		// kube-proxy may choose a backend that we would not have.
		n.send(n.fromStack(between(f.pod, f.remotePod).port(61000).sctp())).is(bpfOutcomeDROP_EGRESS_DENIED)
	})
}

func TestAConnectionThroughKubeProxyOutlivesTheBackendThatStoodInForItsOwn(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		c := f.toService()
		serve := func(backend netip.AddrPort, allowed netip.Addr) {
			service := dataplane.Service{Pool: dataplane.NewPool([]netip.AddrPort{backend}, nil), Proxied: true}
			n.apply(guarded(f.servingAs(service), nothing, allowing(allowed, backendPort)))
		}
		first, second := f.backends(2)[0], f.backends(2)[1]
		serve(first, first.Addr())
		n.send(n.fromPod(c.tcp(syn))).is(bpfOutcomeSTACK_OUTSIDE)
		serve(second, second.Addr())
		n.send(n.fromStack(c.reply().tcp(ack))).is(bpfOutcomeTO_POD)
		n.send(n.fromPod(c.tcp(ack))).is(bpfOutcomeSTACK_OUTSIDE)
		serve(second, first.Addr())
		n.send(n.fromPod(c.tcp(ack))).is(bpfOutcomeDROP_EGRESS_DENIED)
	})
}

func TestEveryBackendThatKubeProxyMightChooseOutsideThePodNetworkMustBeAllowed(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		everywhereBut := func(denied netip.Addr) dataplane.Rules {
			return dataplane.Rules{netip.PrefixFrom(denied, 0).Masked(): dataplane.AllTraffic, netip.PrefixFrom(denied, denied.BitLen()): dataplane.NewPorts()}
		}
		opens := func(backends []netip.AddrPort, egress dataplane.Rules, want bpfOutcome) {
			n.t.Helper()
			n.apply(guarded(f.servingAs(dataplane.Service{Pool: dataplane.NewPool(backends, nil), Proxied: true}), nothing, egress))
			for port := 40000; port < 40010; port++ {
				n.send(n.fromPod(f.toService().port(port).tcp(syn))).is(want)
				n.send(n.fromPod(f.toService().port(port).udp())).is(want)
			}
		}
		for _, outsider := range []netip.Addr{f.outside, f.node} {
			backends := append(f.backends(20), netip.AddrPortFrom(outsider, backendPort))
			opens(backends, everywhereBut(f.outside.Next()), bpfOutcomeSTACK_OUTSIDE)
			opens(backends, everywhereBut(outsider), bpfOutcomeDROP_EGRESS_DENIED)
		}
		opens(f.backends(1024), everywhereBut(f.outside), bpfOutcomeSTACK_OUTSIDE)
		opens(f.backends(1025), everywhereBut(f.outside), bpfOutcomeDROP_EGRESS_DENIED)
		opens(f.backends(1025), nil, bpfOutcomeSTACK_OUTSIDE)
	})
}

func TestAnOutsiderMasqueradedOntoTheNodesOwnFlowIsJudged(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(guarded(usualState(), nothing, nothing))
		c := between(f.node, f.pod)
		for _, p := range []packet{c.udp(), c.sctp(), c.tcp(syn), echoRequest(c.from, c.to, 1)} {
			n.send(n.fromStack(p).sentByTheNode()).is(bpfOutcomeTO_POD)
			n.send(n.fromStack(p)).is(bpfOutcomeDROP_INGRESS_DENIED)
			n.send(n.fromStack(p).sentByTheNode()).is(bpfOutcomeTO_POD)
		}
	})
}

func TestAServersAnswersBeforeItWasIsolatedOpenNothing(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		balanced := flow{f.remotePod, f.pod, 40000 - movedBy, backendPort}
		for range 2 {
			n.send(n.fromUplink(f.fromPeer(balanced.udp()))).is(bpfOutcomeTO_POD)
			n.send(n.fromPod(balanced.reply().udp())).is(bpfOutcomeTO_UNDERLAY)
		}
		n.apply(guarded(usualState(), nothing, nil))
		n.send(n.fromUplink(f.fromPeer(balanced.udp()))).is(bpfOutcomeDROP_INGRESS_DENIED)
	})
}

func TestAnAllowedConnectionFromBeforeIsolationSurvivesWhoeverSpokeFirst(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		c := between(f.remotePod, f.pod)
		client, server, allowed := n.fromUplink(f.fromPeer(c.tcp(ack))), n.fromPod(c.reply().tcp(ack)), allowing(c.from, c.toPort)
		n.apply(guarded(usualState(), allowed, nil))
		n.send(server).is(bpfOutcomeTO_UNDERLAY)
		n.send(client).is(bpfOutcomeTO_POD)

		n.apply(guarded(usualState(), allowed, nothing))
		n.send(client).is(bpfOutcomeTO_POD)
		n.send(server).is(bpfOutcomeTO_UNDERLAY)
	})
}

func TestFragmentsAreJudgedByTheirFirstOnesPorts(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		open := between(f.remotePod, f.pod)
		shut := open
		shut.toPort++
		n.apply(guarded(usualState(), allowing(f.remotePod, open.toPort), nil))
		for i, fragment := range open.udpOfSize(4096).fragments(1) {
			n.send(n.fromUplink(f.fromPeer(fragment))).is(bpfOutcomeTO_POD)
			n.send(n.fromUplink(f.fromPeer(shut.udpOfSize(4096).fragments(2)[i]))).is(bpfOutcomeDROP_INGRESS_DENIED)
		}
		n.send(n.fromUplink(f.fromPeer(open.udpOfSize(4096).fragments(3)[1]))).counts("OrphanFragment")
	})
}

func TestAllOfOneFamilyIsNoneOfTheOther(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(guarded(usualState(), nil, dataplane.Rules{netip.PrefixFrom(f.pod, 0).Masked(): dataplane.AllTraffic}))
		n.send(n.fromPod(f.outbound().udp())).is(bpfOutcomeTO_UNDERLAY)
		n.send(n.fromPod(other(f).outbound().udp())).is(bpfOutcomeDROP_EGRESS_DENIED)
	})
}
