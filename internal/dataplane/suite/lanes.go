package suite

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
)

var lastClassifier dataplane.ClassifierID

// withLane colours what a pod sends to any other pod but the one after Far.
func withLane(s *dataplane.State, pod *Port, f Family, matches ...dataplane.Match) {
	lastClassifier++
	s.Coloring = dataplane.Coloring{
		Pods: map[dataplane.Leg]dataplane.ClassifierID{pod.Leg: lastClassifier},
		Classifiers: map[dataplane.ClassifierID]dataplane.Classifier{lastClassifier: {Peers: map[netip.Prefix]*dataplane.Matches{
			f.Range: dataplane.NewMatches(matches), cidr.Only(f.Far.Next()): dataplane.NewMatches(nil),
		}}},
	}
}

func onPort(port uint16, color uint32) dataplane.Match {
	return dataplane.Match{Lane: "suite", Color: color, DSCP: dataplane.AnyDSCP, Ports: dataplane.PortRange{Protocol: dataplane.UDP, First: port, Last: port}}
}

func lanes(n *Node, f Family) {
	for _, network := range []dataplane.Network{0, Blue} {
		s, a := n.Usual(), n.A[network]
		insisting, answers := onPort(83, 9), onPort(443, 8)
		insisting.Drop, answers.Reply = true, true
		withLane(&s, a, f, onPort(backendPort, 7), onPort(backendPort, 8), onPort(81, 8), onPort(82, 9), insisting, answers)
		s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 7}] = via(waypoint)
		s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 8}] = via(waypoint2)
		withService(&s, 0, f, f.Far)
		n.Apply(s)

		expect := func(from *Port, p Packet, waypoints ...netip.Addr) {
			n.Helper()
			n.Expect(from, p, n.Wire, p.In(ToFar(network, f, waypoints...)))
		}
		expect(a, Flow(f.A, f.Far, backendPort), waypoint)
		expect(a, Flow(f.A, f.Far, 81), waypoint2)
		expect(a, Flow(f.Far, f.A, 443).Reply(), waypoint2)
		expect(a, Flow(f.A, f.Far, 80))
		expect(a, Flow(f.A, f.Far, 82))
		expect(a, Flow(f.A, f.Far.Next(), 81))
		expect(n.B[network], Flow(f.B, f.Far, 81))
		n.ExpectDrop(a, Flow(f.A, f.Far, 83))
		n.ExpectDrop(a, Flow(f.B, f.Far, 81))
		local := Flow(f.A, f.B, 83)
		n.Expect(a, local, n.B[network], local)
		if network == dataplane.DefaultNetwork {
			expectBalanced(n, 0, f, f.Far, n.Wire, ToFar(0, f, waypoint), FromFar(0, f))
		}
	}
}
