package ebpf

import (
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

var (
	routers   = []netip.Addr{addr("fd21:2233:4455:6677:8899:aabb:ccdd:ee21"), addr("fd22:2233:4455:6677:8899:aabb:ccdd:ee22")}
	routerSID = []netip.Addr{addr("fd21:1a1b:1c1d:1e1f:2a2b:2c2d:2e2f:3a3b"), addr("fd22:1a1b:1c1d:1e1f:2a2b:2c2d:2e2f:3a3b")}
)

func (n *node) fromTenant(p packet) arrival { return n.at(tenantPort, p.frame(tenantPort.mac)) }

func (f family) fromVPN(inner packet) packet { return inner.inside(peerNode, f.tenantSID) }

func toRouter(i int, color uint32) dataplane.Route {
	return dataplane.Route{Kind: dataplane.RouteTunnel, Tunnel: srv6.Tunnel{Endpoint: routers[i], SID: routerSID[i], Routable: true}, Color: color}
}

// inVPN is the usual state with a route of the tenant's to the outside address.
func (f family) inVPN(route dataplane.Route) dataplane.State {
	state := usualState()
	state.TenantRoutes[tenant][cidr.Only(f.outside)] = route
	return state
}

func TestNothingOfATenantsReachesTheStack(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for _, to := range []netip.Addr{f.outside, f.clusterIP} {
			n.send(n.fromTenant(between(f.pod, to).udp())).is(bpfOutcomeDROP_NO_ROUTE)
		}
		for _, to := range []netip.Addr{f.node, f.neighbor} {
			n.send(n.fromTenant(between(f.pod, to).udp())).is(bpfOutcomeDROP_NO_SUCH_POD)
			n.send(n.fromUplink(f.fromVPN(between(f.remotePod, to).udp()))).is(bpfOutcomeDROP_NO_SUCH_POD)
		}
		n.send(n.fromUplink(f.fromVPN(f.inbound().udp().withHops(1)))).is(bpfOutcomeDROP_HOP_LIMIT)
	})
}

func TestAPodsOwnTunnelDoesNotLeaveThePodNetwork(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		tunnel := f.outbound().udp().inside(ipv6.pod, ipv6.outside)
		authenticated := tunnel.extended(layers.IPProtocolAH, append([]byte{byte(tunnel.next), 1}, filler(10)...))
		for _, p := range []packet{tunnel, tunnel.withOptions(2), tunnel.fragment(1, 0, 32), authenticated, raw(ipv6.pod, ipv6.outside, 143, filler(60))} {
			n.send(n.fromPod(p)).is(bpfOutcomeDROP_POD_ENTERS_DOMAIN)
		}
		n.send(n.fromPod(f.outbound().udp().inside(ipv6.pod, ipv6.neighbor))).is(bpfOutcomeTO_POD)
	})
}

func TestATenantsPodIsToldOfHopsAndSize(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		expired, large := f.outbound().udp().withHops(1), f.outbound().udpOfSize(podMTU+1)
		from := map[bool]netip.Addr{true: addr("192.0.0.8"), false: addr("fe80::1")}[f.pod.Is4()]
		exceeded := icmp(from, f.pod, layers.ICMPv4TypeTimeExceeded<<8, layers.ICMPv6TypeTimeExceeded<<8, 0, quoteOf(expired.bytes()))
		exceeded.id, exceeded.flags = 0, 0

		n.send(n.fromTenant(expired)).leaves(bpfOutcomeDROP_HOP_LIMIT, tenantPort.Index, exceeded.frame(tenantPort.mac))
		n.send(n.fromTenant(large)).leaves(bpfOutcomeDROP_TOO_BIG, tenantPort.Index, senderLearns(podMTU, large).frame(tenantPort.mac))
		n.send(n.fromTenant(f.outbound().udpOfSize(podMTU))).is(bpfOutcomeTO_UNDERLAY)
		if r := n.send(n.fromTenant(portUnreachable(f.inbound().udp()).withHops(1))); r.action != actionDrop {
			t.Error("an error was answered with another")
		}
	})
}

func TestTooBigFindsItsNetworkByTheFlowLabel(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for i := range 20 {
			sent := f.outbound().port(40000 + i).udpOfSize(podMTU)
			for _, p := range []port{podPort, tenantPort} {
				outer := f.toPeer(sent.forwarded()).withLabel(n.send(n.at(p, sent.frame(p.mac))).label())
				n.send(n.fromUplink(underlaySays(1400, outer))).reaches(p, senderLearns(1400-64, sent.forwarded()).forwarded())
			}
		}

		// With the tenant's pod gone, its namesake on the default network must not get the quote.
		sent := f.outbound().udpOfSize(podMTU)
		outer := f.toPeer(sent).withLabel(n.send(n.fromTenant(sent)).label())
		state := usualState()
		state.Attachments = state.Attachments[:2]
		n.apply(state)
		n.send(n.fromUplink(underlaySays(1400, outer))).passesUntouched()
	})
}

func TestARouteSpreadsItsFlowsAndKeepsEach(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(f.inVPN(dataplane.Route{Kind: dataplane.RouteSpread, Spread: dataplane.NewSpread([]dataplane.Route{toRouter(0, 0), toRouter(1, 0)})}))
		const flows = 1000
		ways, labels := map[netip.Addr]int{}, map[uint32]bool{}
		for i := range flows {
			c := between(f.pod, f.outside).port(33000 + i)
			first, again := n.run(n.fromTenant(c.udp())), n.run(n.fromTenant(c.udpWith(nil)))
			if first.destination() != again.destination() {
				t.Fatalf("flow %d went to %s and then to %s", i, first.destination(), again.destination())
			}
			ways[first.destination()], labels[first.label()] = ways[first.destination()]+1, true
		}
		if min(ways[routerSID[0]], ways[routerSID[1]]) < 0.44*flows || len(labels) < 200 {
			t.Errorf("the flows went %v, with %d labels", ways, len(labels))
		}
	})
}

// RFC 9256 §8.4
func TestALanesColourComesBeforeTheRoutesAndThatBeforeNone(t *testing.T) {
	const laneColor, routeColor = 100, 200
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent := between(f.pod, f.outside).udp()
		for colors := []uint32{laneColor, routeColor, 0}; ; colors = colors[1:] {
			state := f.inVPN(toRouter(0, routeColor))
			state.Coloring = dataplane.Coloring{Pods: map[dataplane.Leg]dataplane.ClassifierID{tenantPort.leg(): 1}, Classifiers: map[dataplane.ClassifierID]dataplane.Classifier{
				1: {Peers: map[netip.Prefix]*dataplane.Matches{
					cidr.Only(f.outside): dataplane.NewMatches([]dataplane.Match{{Color: laneColor, Ports: dataplane.AnyPorts, DSCP: dataplane.AnyDSCP}}),
				}},
			}}
			for _, color := range colors {
				state.Policies[dataplane.PolicyKey{Endpoint: routers[0], Color: color}] = through(waypoint(int(color / 100)))
			}
			if n.apply(state); len(colors) == 0 {
				n.send(n.fromTenant(sent)).entersUnderlayAs(sent.forwarded().inside(thisNode, routerSID[0]))
				return
			}
			n.send(n.fromTenant(sent)).entersUnderlayAs(sent.forwarded().encaps(thisNode, waypoint(int(colors[0]/100)), routerSID[0]))
		}
	})
}

func TestAServiceIsBalancedForAVPNsClient(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		state, backend := f.inVPN(toRouter(0, 0)), netip.AddrPortFrom(f.pod, backendPort)
		c := flow{f.outside, f.clusterIP, 40000, servicePort}
		state.TenantRoutes[tenant][cidr.Only(f.clusterIP)] = dataplane.Route{Kind: dataplane.RouteService}
		state.Services = map[dataplane.Frontend]dataplane.Service{
			{Network: tenant, Address: c.target(), Protocol: dataplane.TCP, FromTunnel: true}: {Pool: dataplane.NewPool([]netip.AddrPort{backend}, nil)},
			{Network: tenant, Address: c.target(), Protocol: dataplane.TCP}:                   {Pool: dataplane.NewPool(f.backends(1), nil)},
			{Network: tenant, Address: c.target(), Protocol: dataplane.UDP, FromTunnel: true}: {Pool: dataplane.NewPool(nil, nil)},
		}
		n.apply(state)

		balanced := c.balancedTo(backend)
		n.send(n.fromUplink(f.fromVPN(c.tcp(syn)))).reaches(tenantPort, balanced.tcp(syn).forwarded())
		answer := n.send(n.fromTenant(balanced.reply().tcp(synAck)))
		answer.entersUnderlayAs(c.reply().tcp(synAck).forwarded().inside(thisNode, routerSID[0]))
		n.send(n.fromUplink(f.fromVPN(c.tcp(ack)))).reaches(tenantPort, balanced.tcp(ack).forwarded())

		// The underlay's error about an answer goes to the backend, about what that sent.
		large := c.reply().tcp(ack, filler(1200)...).inside(thisNode, routerSID[0]).withLabel(answer.label())
		if r := n.send(n.fromUplink(underlaySays(1400, large))); r.is(bpfOutcomeTO_POD) && int(r.Ifindex) != tenantPort.Index {
			n.t.Errorf("the error went to interface %d", r.Ifindex)
		}

		n.send(n.fromTenant(f.toService().tcp(syn))).entersUnderlayAs(f.toPeer(f.toService().balancedTo(f.backends(1)[0]).tcp(syn).forwarded()))
		n.send(n.fromUplink(f.fromVPN(c.udp()))).is(bpfOutcomeDROP_NO_BACKEND)
		n.send(n.fromUplink(c.tcp(syn).inside(peerNode, f.sid))).is(bpfOutcomeDROP_NO_SUCH_POD)
	})
}

func TestOnlyThePodThatAnnouncesAPrefixSendsFromIt(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		announcing := func() dataplane.State {
			state := f.inVPN(dataplane.Route{Kind: dataplane.RouteViaPod, Via: ipv4.pod})
			state.Attachments = append(state.Attachments, sparePort.attachment(tenant, f.vacant))
			state.Attachments[2].Announces, state.Attachments[3].Announces = true, true
			return state
		}
		n.apply(announcing())
		routed := between(f.outside, f.remotePod)
		n.send(n.fromTenant(routed.udp())).entersUnderlayAs(f.toPeer(routed.udp().forwarded()))
		n.send(n.fromUplink(f.fromVPN(routed.reply().udp()))).reaches(tenantPort, routed.reply().udp().forwarded())
		n.send(n.at(sparePort, routed.udp().frame(sparePort.mac))).is(bpfOutcomeDROP_FORGED_SOURCE)
		n.send(n.fromTenant(between(f.outside.Next(), f.remotePod).udp())).is(bpfOutcomeDROP_FORGED_SOURCE)

		isolated := announcing()
		isolated.Firewall.Guards = map[dataplane.Leg]dataplane.Guard{tenantPort.leg(): {Ingress: 1, Egress: 2}}
		n.apply(isolated)
		n.send(n.fromTenant(routed.port(40001).udp())).is(bpfOutcomeDROP_EGRESS_DENIED)
		n.send(n.fromUplink(f.fromVPN(routed.port(40002).reply().udp()))).is(bpfOutcomeDROP_INGRESS_DENIED)
	})
}
