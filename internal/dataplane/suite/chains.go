package suite

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

var (
	clientSID, replicaSID, farSID = locator.ProxySID(1), locator.ProxySID(2), farLocator.ProxySID(3)
	toFarProxy                    = Wrapping{Source: Address, Segments: []netip.Addr{waypoint, farNode, farSID}}
)

func fromFarTo(sid netip.Addr) Wrapping {
	return Wrapping{Source: farNode, Segments: []netip.Addr{Address, sid}}
}

// withChain has a client at Out and a replica at In. Each one's neighbour is the other, or else a proxy of Far's node.
func withChain(n *Node, f Family, ethernet, local bool) dataplane.State {
	s := n.Usual()
	proxy := func(number uint16, port *Port) dataplane.Proxy {
		end := port.End
		if port.KeepsFrames = ethernet; ethernet && end.Memif != nil {
			end.Memif = &dataplane.Memif{}
		}
		return dataplane.Proxy{
			Number: number, Link: port.Link, End: end, Reach: dataplane.ReachID(number), Color: 7, MTU: 1300,
			Ethernet: ethernet, Plain: true, Source: port.MAC, Destination: port.MAC,
		}
	}
	client, replica := proxy(1, n.Out), proxy(2, n.In)
	client.IsClient, client.Addresses = true, []netip.Addr{f.A}

	next := dataplane.Neighbor{Tunnel: srv6.Tunnel{Endpoint: Address, SID: replicaSID}, Keeps: true, Takes: true}
	back := dataplane.Neighbor{Tunnel: srv6.Tunnel{Endpoint: Address, SID: clientSID}, Keeps: true, IsClient: true, Addresses: client.Addresses}
	if ethernet {
		back.Addresses, back.MAC, back.Hears = nil, n.Out.MAC, true
	}
	if !local {
		next.Tunnel, back.Tunnel = srv6.Tunnel{Endpoint: farNode, SID: farSID}, srv6.Tunnel{Endpoint: farNode, SID: farSID}
	}
	s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 7}] = via(waypoint)
	s.Chains = dataplane.Chains{
		Proxies: map[netip.Addr]dataplane.Proxy{clientSID: client, replicaSID: replica},
		Reaches: map[dataplane.ReachID]dataplane.Reach{1: {Neighbors: []dataplane.Neighbor{next}}, 2: {Neighbors: []dataplane.Neighbor{back}}},
	}
	return s
}

func expectChains(n *Node, f Family, ethernet bool, flow func() (there, back Packet)) {
	n.Helper()
	n.Apply(withChain(n, f, ethernet, true))
	there, back := flow()
	n.Expect(n.Out, there, n.In, there)
	n.Expect(n.In, back, n.Out, back)

	s := withChain(n, f, ethernet, false)
	n.Apply(s)
	there, back = flow()
	before := n.Stats().Proxies[replicaSID]
	n.Expect(n.Out, there, n.Wire, there.In(toFarProxy))
	n.Expect(n.Wire, back.In(fromFarTo(clientSID)), n.Out, back)
	n.Expect(n.Wire, there.In(fromFarTo(replicaSID)), n.In, there)
	n.Expect(n.In, back, n.Wire, back.In(toFarProxy))
	if after := n.Stats().Proxies[replicaSID]; after.Received.Packets != before.Received.Packets+1 || after.Sent.Packets != before.Sent.Packets+1 {
		n.Errorf("a packet each way took the replica's counts from %v to %v", before, after)
	}
	n.ExpectDrop(n.Wire, there.In(Wrapping{Source: stranger, Segments: []netip.Addr{Address, replicaSID}}))

	s.Chains.Reaches = map[dataplane.ReachID]dataplane.Reach{1: {}, 2: {}}
	n.Apply(s)
	there, _ = flow()
	n.ExpectDrop(n.Out, there)
}

func chainsOfIP(n *Node, f Family) {
	expectChains(n, f, false, func() (there, back Packet) {
		there = Flow(f.A, f.Outside, 80)
		return there, there.Reply()
	})
	n.Apply(withChain(n, f, false, true))
	n.ExpectCounted("ForgedSource", n.Out, Flow(f.B, f.Outside, 80))
}

func chainsOfEthernet(n *Node, f Family) {
	expectChains(n, f, true, func() (there, back Packet) {
		there = Flow(f.A, f.Outside, 80)
		back, gateway := there.Reply(), [6]byte{2, 9, 9, 9, 9, 9}
		there.Frame, back.Frame = macs(gateway, n.Out.MAC), macs(n.Out.MAC, gateway)
		return there, back
	})

	s := withChain(n, f, true, false)
	s.Policies[dataplane.PolicyKey{Endpoint: farNode, Color: 7}] = oneToThree
	n.Apply(s)
	expectOneToThree(n, n.Out, func() Packet {
		p := Flow(f.A, f.Outside, 80)
		p.Frame = macs([6]byte{2, 9, 9, 9, 9, 9}, n.Out.MAC)
		return p
	})
	n.ExpectDrop(n.A[0], Flow(Families[1].A, waypoint, 80).In(Wrapping{Source: Address, Segments: []netip.Addr{waypoint, farNode, farSID}}))
}
