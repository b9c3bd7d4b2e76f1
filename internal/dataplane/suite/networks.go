package suite

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/dataplane"
)

func podsOfOneNode(n *Node, f Family) {
	p := Flow(f.A, f.B, 80)
	p.DSCP, p.Size = 46, 1300
	if got := n.Expect(n.A[0], p, n.B[0], p); got.Hops != p.Hops-1 {
		n.Errorf("the hop limit went from %d to %d", p.Hops, got.Hops)
	}
	n.Expect(n.B[0], p.Reply(), n.A[0], p.Reply())
	n.ExpectDrop(n.A[0], Flow(f.A, f.Vacant, 80))

	s := n.Usual()
	s.Attachments = append(s.Attachments[:1], s.Attachments[2:]...)
	n.Apply(s)
	n.ExpectDrop(n.A[0], Flow(f.A, f.B, 80))
}

func forgedSources(n *Node, f Family) {
	for _, network := range []dataplane.Network{0, Blue} {
		for _, source := range []netip.Addr{f.B, f.Far, f.Outside, f.Own} {
			n.ExpectCounted("ForgedSource", n.A[network], Flow(source, f.Farther, 80))
		}
	}
}

func theStack(n *Node, f Family) {
	for _, to := range []netip.Addr{f.Own, f.Service} {
		p := Flow(f.A, to, 80)
		n.Expect(n.A[0], p, n.Stack, p)
	}
	local, remote := Flow(f.Own, f.A, 80), Flow(f.Own, f.Far, 80)
	n.Expect(n.Stack, local, n.A[0], local)
	n.Expect(n.Stack, remote, n.Wire, remote.In(ToFar(0, f)))
	n.Expect(n.Wire, remote.Reply().In(FromFar(0, f)), n.Stack, remote.Reply())

	n.ExpectDrop(n.A[Blue], Flow(f.A, f.Own, 80))
	n.ExpectDrop(n.A[Blue], Flow(f.A, f.Outside, 80))
	n.ExpectDrop(n.A[0], Flow(Families[1].A, sidOf(farLocator, Blue, f), 80))
}

func tenants(n *Node, f Family) {
	local, remote := Flow(f.A, f.B, 80), Flow(f.A, f.Far, 80)
	for _, network := range []dataplane.Network{Blue, 0, Red} {
		n.Expect(n.A[network], local, n.B[network], local)
		n.Expect(n.A[network], remote, n.Wire, remote.In(ToFar(network, f)))
		n.Expect(n.Wire, remote.Reply().In(FromFar(network, f)), n.A[network], remote.Reply())
	}
}

func routerPods(n *Node, f Family) {
	s, behind := n.Usual(), netip.PrefixFrom(f.Outside, f.Block.Bits()).Masked()
	s.TenantRoutes[Blue][behind] = dataplane.Route{Kind: dataplane.RouteViaPod, Via: f.B}
	s.Attachments[3].Announces = true
	n.Apply(s)
	local, remote := Flow(f.A, f.Outside, 80), Flow(f.Far, f.Outside, 80)
	n.Expect(n.A[Blue], local, n.B[Blue], local)
	n.Expect(n.B[Blue], local.Reply(), n.A[Blue], local.Reply())
	n.Expect(n.Wire, remote.In(FromFar(Blue, f)), n.B[Blue], remote)
	n.ExpectDrop(n.A[Blue], Flow(f.Outside, f.B, 80))
	n.ExpectDrop(n.A[Red], local)
}

// Busy returns a State with some of everything. The default network's A reaches a Service at Far in a Lane, and not B.
func (n *Node) Busy(f Family) dataplane.State {
	s := withChain(n, f, false, false)
	withService(&s, 0, f, f.Far)
	withGuard(&s, n.B[0], dataplane.Rules{}, nil)
	withLane(&s, n.A[0], f, dataplane.Match{Color: 7, Ports: dataplane.AnyPorts, DSCP: dataplane.AnyDSCP})
	return s
}

// ExpectBusy checks that the node does as that says.
func (n *Node) ExpectBusy(f Family) {
	n.Helper()
	expectBalanced(n, 0, f, f.Far, n.Wire, ToFar(0, f, waypoint), FromFar(0, f))
	n.ExpectDrop(n.A[0], Flow(f.A, f.B, 80))
	tenant, chained := Flow(f.A, f.Far, 80), Flow(f.A, f.Outside, 80)
	n.Expect(n.A[Blue], tenant, n.Wire, tenant.In(ToFar(Blue, f)))
	n.Expect(n.Wire, tenant.Reply().In(FromFar(Blue, f)), n.A[Blue], tenant.Reply())
	n.ExpectDrop(n.A[Blue], Flow(f.B, f.Far, 80))
	n.Expect(n.Out, chained, n.Wire, chained.In(toFarProxy))
}

// aNewAgent takes over the flows, and clears away what the last one left.
func aNewAgent(n *Node, f Family) {
	busy := n.Busy(f)
	n.Apply(busy)
	p := Flow(f.A, f.Service, 80)
	_, sent := n.Carry(n.A[0], p)

	n.Restart()
	for range 2 { // with no agent, and with the new one
		n.Expect(n.Wire, sent.Reply().In(FromFar(0, f)), n.A[0], p.Reply())
		n.Expect(n.A[0], p, n.Wire, sent.In(ToFar(0, f, waypoint)))
		n.ExpectDrop(n.A[0], Flow(f.A, f.B, 80))
		n.Apply(busy)
	}

	n.Restart()
	n.Apply(n.Usual())
	local, remote := Flow(f.A, f.B, 80), Flow(f.A, f.Far, 80)
	n.Expect(n.A[0], local, n.B[0], local)
	n.Expect(n.A[0], remote, n.Wire, remote.In(ToFar(0, f)))
}
