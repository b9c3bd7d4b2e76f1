package suite

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/trace"
)

var lastRules dataplane.RulesID

// withGuard isolates a pod in each direction whose rules are not nil.
func withGuard(s *dataplane.State, pod *Port, ingress, egress dataplane.Rules) {
	s.Firewall.Rules = map[dataplane.RulesID]dataplane.Rules{}
	name := func(rules dataplane.Rules) dataplane.RulesID {
		if rules == nil {
			return 0
		}
		lastRules++
		s.Firewall.Rules[lastRules] = rules
		return lastRules
	}
	s.Firewall.Guards = map[dataplane.Leg]dataplane.Guard{pod.Leg: {Ingress: name(ingress), Egress: name(egress)}}
}

func udpPorts(first, last uint16) *dataplane.Ports {
	return dataplane.NewPorts(dataplane.PortRange{Protocol: dataplane.UDP, First: first, Last: last})
}

func ingress(n *Node, f Family) {
	for _, network := range []dataplane.Network{0, Blue} {
		s, a, b := n.Usual(), n.A[network], n.B[network]
		withGuard(&s, b, dataplane.Rules{f.Range: udpPorts(80, 90), f.FarBlock: dataplane.NewPorts(), cidr.Only(f.Far): udpPorts(53, 53)}, nil)
		n.Apply(s)
		allowed, remote := Flow(f.A, f.B, 90), Flow(f.Far, f.B, 53)
		n.Expect(a, allowed, b, allowed)
		n.Expect(b, allowed.Reply(), a, allowed.Reply())
		n.Expect(n.Wire, remote.In(FromFar(network, f)), b, remote)
		n.ExpectCounted(trace.ReasonIngressDenied, a, Flow(f.A, f.B, 91))
		n.ExpectDrop(n.Wire, Flow(f.Far, f.B, 80).In(FromFar(network, f)))
		n.ExpectDrop(n.Wire, Flow(f.Far.Next(), f.B, 80).In(FromFar(network, f)))

		own := Flow(f.B, f.Far, 443)
		n.ExpectDrop(n.Wire, own.Reply().In(FromFar(network, f)))
		n.Expect(b, own, n.Wire, own.In(ToFar(network, f)))
		n.Expect(n.Wire, own.Reply().In(FromFar(network, f)), b, own.Reply())

		elsewhere := Flow(f.A, f.B, 91)
		n.Expect(n.A[Red], elsewhere, n.B[Red], elsewhere)

		withGuard(&s, b, dataplane.Rules{}, nil)
		n.Apply(s)
		n.ExpectDrop(a, allowed)
	}
}

func egress(n *Node, f Family) {
	s := n.Usual()
	withGuard(&s, n.A[0], nil, dataplane.Rules{f.FarBlock: udpPorts(backendPort, backendPort), f.FartherBlock: dataplane.AllTraffic})
	withService(&s, 0, f, f.Far)
	n.Apply(s)
	expectBalanced(n, 0, f, f.Far, n.Wire, ToFar(0, f), FromFar(0, f)) // the rules see the backend
	n.Carry(n.A[0], Flow(f.A, f.Farther, 1))
	for _, to := range []netip.Addr{f.B, f.Far, f.Outside} {
		n.ExpectCounted(trace.ReasonEgressDenied, n.A[0], Flow(f.A, to, 80))
	}
	asked := Flow(f.B, f.A, 80)
	n.Expect(n.B[0], asked, n.A[0], asked)
	n.Expect(n.A[0], asked.Reply(), n.B[0], asked.Reply())

	withService(&s, 0, f, f.B)
	n.Apply(s)
	n.ExpectDrop(n.A[0], Flow(f.A, f.Service, 80))
}
