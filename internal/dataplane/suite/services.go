package suite

import (
	"maps"
	"net/netip"
	"time"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/testenv"
)

const backendPort = 8080

// withService serves port 80 of the family's Service address.
func withService(s *dataplane.State, network dataplane.Network, f Family, backends ...netip.Addr) dataplane.Frontend {
	var pool []netip.AddrPort
	for _, backend := range backends {
		pool = append(pool, netip.AddrPortFrom(backend, backendPort))
	}
	frontend := dataplane.Frontend{Network: network, Address: netip.AddrPortFrom(f.Service, 80), Protocol: dataplane.UDP}
	s.Services = maps.Clone(s.Services)
	if s.Services[frontend] = (dataplane.Service{Name: "suite/echo", Pool: dataplane.NewPool(pool, nil)}); network != dataplane.DefaultNetwork {
		s.TenantRoutes[network][cidr.Only(f.Service)] = dataplane.Route{Kind: dataplane.RouteService}
	}
	return frontend
}

// expectBalanced checks both directions of a flow, whose source port may change.
func expectBalanced(n *Node, network dataplane.Network, f Family, backend netip.Addr, at *Port, there, back Wrapping) {
	n.Helper()
	p := Flow(f.A, f.Service, 80)
	_, first := n.Carry(n.A[network], p)
	want := Packet{From: netip.AddrPortFrom(f.A, first.From.Port()), To: netip.AddrPortFrom(backend, backendPort)}
	n.Expect(at, want.Reply().In(back), n.A[network], p.Reply())
	n.Expect(n.A[network], p, at, want.In(there))
}

func services(n *Node, f Family) {
	s := n.Usual()
	withService(&s, 0, f, f.B)
	n.Apply(s)
	expectBalanced(n, 0, f, f.B, n.B[0], Wrapping{}, Wrapping{})
	withService(&s, 0, f, f.Far)
	n.Apply(s)
	expectBalanced(n, 0, f, f.Far, n.Wire, ToFar(0, f), FromFar(0, f))
}

func backends(n *Node, f Family) {
	s, backendOf := n.Usual(), func(p Packet) netip.Addr { return p.To.Addr() }
	fresh := func() Packet { return Flow(f.A, f.Service, 80) }
	frontend := withService(&s, 0, f, f.B, f.Far, f.Farther)
	n.Apply(s)
	if counts := tally(n, 150, n.A[0], fresh, backendOf); min(counts[f.B], counts[f.Far], counts[f.Farther]) < 25 {
		n.Errorf("150 flows over three backends went %v", counts)
	}

	sticky := s.Services[frontend]
	sticky.Affinity = time.Hour
	s.Services = map[dataplane.Frontend]dataplane.Service{frontend: sticky}
	n.Apply(s)
	if counts := tally(n, 30, n.A[0], fresh, backendOf); len(counts) != 1 {
		n.Errorf("under affinity one client's flows went %v", counts)
	}

	p := fresh()
	withService(&s, 0, f, f.Far)
	n.Apply(s)
	n.Carry(n.A[0], p)
	withService(&s, 0, f, f.B)
	n.Apply(s)
	testenv.Eventually(n, "a flow leaves a backend that has gone", func() bool { at, _ := n.Carry(n.A[0], p); return at == n.B[0] })
}

func hairpin(n *Node, f Family) {
	s, p := n.Usual(), Flow(f.A, f.Service, 80)
	withService(&s, 0, f, f.A)
	withGuard(&s, n.A[0], dataplane.Rules{cidr.Only(f.A): dataplane.AllTraffic}, nil)
	n.Apply(s)
	at, got := n.Carry(n.A[0], p)
	if at != n.A[0] || got.To != netip.AddrPortFrom(f.A, backendPort) || got.From.Addr() == f.A {
		n.Fatalf("%s got %s", at.Pod, got)
	}
	n.Expect(n.A[0], got.Reply(), n.A[0], p.Reply())
}

func tenantServices(n *Node, f Family) {
	s := n.Usual()
	withService(&s, Blue, f, f.Far)
	routes := s.TenantRoutes[Blue] // as where each address is routed by itself
	routes[cidr.Only(f.Far)], routes[cidr.Only(f.A)] = routes[f.FarBlock], routes[f.Block]
	delete(routes, f.FarBlock)
	delete(routes, f.Block)
	n.Apply(s)
	expectBalanced(n, Blue, f, f.Far, n.Wire, ToFar(Blue, f), FromFar(Blue, f))
	n.ExpectDrop(n.A[Red], Flow(f.A, f.Service, 80))

	// What has the tuple of a balanced flow on one network is no part of it on another.
	_, sent := n.Carry(n.A[Blue], Flow(f.A, f.Service, 80))
	for _, network := range []dataplane.Network{0, Red} {
		n.Expect(n.Wire, sent.Reply().In(FromFar(network, f)), n.A[network], sent.Reply())
	}

	// A flow that came while there was no backend finds the next one.
	withService(&s, Blue, f)
	n.Apply(s)
	early := Flow(f.A, f.Service, 80)
	n.ExpectDrop(n.A[Blue], early)
	withService(&s, Blue, f, f.Far)
	n.Apply(s)
	n.Await(n.A[Blue], func() Packet { return early })

	// No tenant's Service catches what the default network sends outside.
	f.Service = f.Outside
	withService(&s, Blue, f, f.Far)
	n.Apply(s)
	p := Flow(f.A, f.Outside, 80)
	n.Expect(n.A[0], p, n.Stack, p)
}
