package suite

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/testenv"
)

func via(waypoints ...netip.Addr) dataplane.Policy {
	return dataplane.Policy{Lists: []srv6.SegmentList{{Weight: 1, Waypoints: waypoints}}}
}

func firstSegment(p Packet) netip.Addr { return p.Wrapping.Segments[0] }

func tunnels(n *Node, f Family) {
	p := Flow(f.A, f.Far, 80)
	p.DSCP, p.Size = 46, 1300
	n.Expect(n.A[0], p, n.Wire, p.In(ToFar(0, f)))
	n.Expect(n.Wire, p.Reply().In(FromFar(0, f)), n.A[0], p.Reply())

	p = Flow(f.A, f.Farther, 80)
	n.Expect(n.A[0], p, n.Wire, p.In(Wrapping{Source: Address, Segments: []netip.Addr{sidOf(fartherLocator, 0, f)}}))
	n.Expect(n.Wire, p.Reply().In(Wrapping{Source: fartherNode, Segments: []netip.Addr{sidOf(locator, 0, f)}}), n.A[0], p.Reply())

	s := n.Usual()
	delete(s.Routes, f.FarBlock)
	n.Apply(s)
	n.ExpectCounted("NoRoute", n.A[0], Flow(f.A, f.Far, 80))
}

func theDomain(n *Node, f Family) {
	p, sid := Flow(f.Far, f.A, 80), sidOf(locator, 0, f)
	n.ExpectDrop(n.Wire, p.In(Wrapping{Source: stranger, Segments: []netip.Addr{Address, sid}}))
	n.ExpectDrop(n.Wire, p.In(Wrapping{Source: stranger, Segments: []netip.Addr{sid}}))
	n.ExpectDrop(n.Wire, p.In(Wrapping{Source: farNode, Segments: []netip.Addr{sidOf(locator, 9, f)}}))
	n.ExpectCounted("BadSRH", n.Wire, p.In(Wrapping{Source: farNode, Segments: []netip.Addr{sid, farNode}}))
	for _, other := range Families {
		if other != f {
			n.ExpectCounted("WrongPayload", n.Wire, p.In(FromFar(0, other)))
		}
	}

	s := n.Usual()
	s.Domain = append(s.Domain, netip.PrefixFrom(stranger, 48).Masked())
	n.Apply(s)
	n.Expect(n.Wire, p.In(Wrapping{Source: stranger, Segments: []netip.Addr{sid}}), n.A[0], p)
}

func end(n *Node, f Family) {
	p, onward := Flow(f.Far, f.Farther, 80), []netip.Addr{waypoint, fartherNode}
	for _, own := range []netip.Addr{Address, locator.SIDs()[srv6.End]} {
		n.Expect(n.Wire, p.In(Wrapping{Source: farNode, Segments: append([]netip.Addr{own}, onward...)}), n.Wire, p.In(Wrapping{Source: farNode, Segments: onward}))
	}
}

var oneToThree = dataplane.Policy{Lists: []srv6.SegmentList{
	{Weight: 1, Waypoints: []netip.Addr{waypoint}}, {Weight: 3, Waypoints: []netip.Addr{waypoint2}},
}}

func expectOneToThree(n *Node, from *Port, next func() Packet) {
	n.Helper()
	counts := tally(n, 400, from, next, firstSegment)
	if light := counts[waypoint]; light < 60 || light > 140 || light+counts[waypoint2] != 400 {
		n.Errorf("400 flows over lists weighted 1:3 went %v", counts)
	}
}

func weights(n *Node, f Family) {
	s := n.Usual()
	s.Policies[dataplane.PolicyKey{Endpoint: farNode}] = oneToThree
	n.Apply(s)
	expectOneToThree(n, n.A[0], func() Packet { return Flow(f.A, f.Far, 80) })
	one := Flow(f.A, f.Far, 80)
	if counts := tally(n, 20, n.A[0], func() Packet { return one }, firstSegment); len(counts) != 1 {
		n.Errorf("one flow went %v", counts)
	}
}

func failover(n *Node, f Family) {
	p, key := Flow(f.A, f.Far, 80), dataplane.PolicyKey{Endpoint: farNode}
	steer := func(policies map[dataplane.PolicyKey]dataplane.Policy) { testenv.Must(n, n.Plane.Steer(policies)) }
	for _, waypoints := range [][]netip.Addr{{waypoint}, {waypoint2, waypoint, waypoint2}} {
		steer(map[dataplane.PolicyKey]dataplane.Policy{key: via(waypoints...)})
		n.Expect(n.A[Blue], p, n.Wire, p.In(ToFar(Blue, f, waypoints...)))
	}
	steer(map[dataplane.PolicyKey]dataplane.Policy{key: {}})
	n.ExpectDrop(n.A[Blue], p)
	steer(nil)
	n.Expect(n.A[Blue], p, n.Wire, p.In(ToFar(Blue, f)))
}

func colors(n *Node, f Family) {
	s, p := n.Usual(), Flow(f.A, f.Far, 80)
	route := s.TenantRoutes[Blue][f.FarBlock]
	route.Color = 7
	s.TenantRoutes[Blue][f.FarBlock], s.Policies[dataplane.PolicyKey{Endpoint: farNode}] = route, via(waypoint)
	s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 7}] = via(waypoint2)

	// A list from a ConfigMap is a whole tunnel, for one family.
	route, whole := s.Routes[f.FarBlock], addr("fcdd::12aa")
	route.Family = f.Family
	s.Routes[f.FarBlock] = route
	s.Policies[dataplane.PolicyKey{Endpoint: farNode, Family: f.Family}] = dataplane.Policy{Lists: []srv6.SegmentList{{Weight: 1, Waypoints: []netip.Addr{waypoint2}, End: whole}}}
	n.Apply(s)
	n.Expect(n.A[Blue], p, n.Wire, p.In(ToFar(Blue, f, waypoint2)))
	n.Expect(n.A[Red], p, n.Wire, p.In(ToFar(Red, f, waypoint)))
	n.Expect(n.A[0], p, n.Wire, p.In(Wrapping{Source: Address, Segments: []netip.Addr{waypoint2, whole}}))
}

func spreads(n *Node, f Family) {
	s := n.Usual()
	routes := s.TenantRoutes[Blue]
	routes[netip.PrefixFrom(f.Outside, 0).Masked()] = dataplane.Route{
		Kind: dataplane.RouteSpread, Spread: dataplane.NewSpread([]dataplane.Route{routes[f.FarBlock], routes[f.FartherBlock]}),
	}
	n.Apply(s)
	counts := tally(n, 200, n.A[Blue], func() Packet { return Flow(f.A, f.Outside, 80) }, firstSegment)
	if far := counts[farNode]; far < 65 || far > 135 || far+counts[sidOf(fartherLocator, Blue, f)] != 200 {
		n.Errorf("200 flows over two equal ways went %v", counts)
	}
}

func bindingSIDs(n *Node, f Family) {
	s, bindingSID, farEnd := n.Usual(), locator.BindingSID(5), farLocator.SIDs()[srv6.End]
	s.SIDs[bindingSID] = dataplane.SID{Behavior: srv6.EndB6Encaps, Color: 7, Tunnel: srv6.Tunnel{Endpoint: farNode, SID: farEnd}}
	s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 7}] = via(waypoint)
	n.Apply(s)
	p, last := Flow(f.Farther, f.Far, 80), sidOf(farLocator, 0, f)
	want := p.In(Wrapping{Source: fartherNode, Segments: []netip.Addr{last}, Around: &Wrapping{Source: Address, Segments: []netip.Addr{waypoint, farNode, farEnd}}})
	n.Expect(n.Wire, p.In(Wrapping{Source: fartherNode, Segments: []netip.Addr{Address, bindingSID, last}}), n.Wire, want)
	n.Expect(n.Wire, p.In(Wrapping{Source: fartherNode, Segments: []netip.Addr{bindingSID, last}}), n.Wire, want)
	n.ExpectDrop(n.Wire, p.In(Wrapping{Source: stranger, Segments: []netip.Addr{bindingSID, last}}))
}

func overlays(n *Node, f Family) {
	for _, c := range []struct {
		dataplane.Carrier
		network  dataplane.Network
		own, not netip.Addr
	}{
		{dataplane.Carrier{Tunnel: v1alpha1.TunnelIPIP, To: farIPv4}, 0, IPv4, addr("198.51.100.66")},
		{dataplane.Carrier{Tunnel: v1alpha1.TunnelVXLAN, To: farIPv4, Port: vxlanPort}, 0, IPv4, addr("198.51.100.66")},
		{dataplane.Carrier{Tunnel: v1alpha1.TunnelVXLAN, To: farNode, Port: vxlanPort}, Blue, Address, stranger},
	} {
		s := n.Usual()
		route := s.RoutesOf(c.network)[f.FarBlock]
		route.Carrier = c.Carrier
		s.RoutesOf(c.network)[f.FarBlock], s.Node.Accepts = route, dataplane.Accepts{IPIP: c.Port == 0, VXLANPort: c.Port}
		n.Apply(s)
		n.Await(n.A[c.network], func() Packet { return Flow(f.A, f.Far, 80) })

		between := func(from, to netip.Addr) Wrapping {
			return Wrapping{Source: from, Segments: []netip.Addr{to}, VXLAN: c.Port != 0, VNI: uint32(c.network)}
		}
		p := Flow(f.A, f.Far, 80)
		n.Expect(n.A[c.network], p, n.Wire, p.In(between(c.own, c.To)))
		n.Expect(n.Wire, p.Reply().In(between(c.To, c.own)), n.A[c.network], p.Reply())
		n.ExpectDrop(n.Wire, p.Reply().In(between(c.not, c.own)))

		s.Policies = map[dataplane.PolicyKey]dataplane.Policy{{Endpoint: farNode}: via(waypoint)}
		n.Apply(s)
		n.Expect(n.A[c.network], p, n.Wire, p.In(ToFar(c.network, f, waypoint)))
	}
}
