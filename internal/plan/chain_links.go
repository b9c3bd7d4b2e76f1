package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

// addLink makes the ports at each end of a link the neighbours of this node's at the other.
func (p *chainPlanner) addLink(w chain.Wiring, link chain.Link) {
	p.connect(w, link, chain.Out, link.Upstream, func() []dataplane.Neighbor {
		return p.narrow(append(p.neighborsAt(w, link.Downstream), p.remoteNeighbors(link.To.Remote)...), link.To)
	})
	p.connect(w, link, chain.In, link.Downstream, func() []dataplane.Neighbor {
		return p.narrow(p.neighborsAt(w, link.Upstream), link.From)
	})
}

func (p *chainPlanner) connect(w chain.Wiring, link chain.Link, side chain.Side, ports []chain.Port, across func() []dataplane.Neighbor) {
	ports = keep(ports, func(port chain.Port) bool { _, serves := p.chains.Proxies[p.ownSID(port)]; return serves })
	if len(ports) == 0 {
		return
	}
	id, neighbors := dataplane.ReachID(dataplane.IDOf(fmt.Appendln(nil, w.Key(), link.To.Name, side))), across()
	if p.neighbors+len(neighbors) > dataplane.MaxNeighbors {
		for _, port := range ports {
			p.crowded[port.ID] = true
		}
		return
	}
	p.chains.Reaches[id], p.neighbors = dataplane.Reach{Neighbors: neighbors}, p.neighbors+len(neighbors)
	for _, port := range ports {
		proxy := p.chains.Proxies[p.ownSID(port)]
		proxy.Reach, proxy.Color = id, link.Color
		p.chains.Proxies[p.ownSID(port)] = proxy
	}
}

// tunnelTo has no SID for a port that cannot be reached.
func (p *chainPlanner) tunnelTo(w chain.Wiring, port chain.Port) srv6.Tunnel {
	to, sid := p.cluster.byName[port.Node], port.SID()
	if to == nil || to.lacksSRv6() != nil {
		return srv6.Tunnel{}
	}
	if to == p.cluster.self {
		sid = p.ownSID(port)
		if _, serves := p.chains.Proxies[sid]; !serves {
			return srv6.Tunnel{}
		}
	}
	plane := to.planeOf(sid)
	if !plane.address.IsValid() || p.serving(w).carriageTo(plane).problem != nil {
		return srv6.Tunnel{}
	}
	return srv6.Tunnel{Endpoint: plane.address, SID: sid, Routable: p.cluster.locators.Routable}
}

func (p *chainPlanner) neighborsAt(w chain.Wiring, ports []chain.Port) (neighbors []dataplane.Neighbor) {
	ethernet := w.Spec().IsEthernet()
	// A wire has two ends. Where its client enters past the first hops, those lead nowhere.
	if clients := keep(ports, func(port chain.Port) bool { return port.Role == v1alpha1.RoleClient }); w.Spec().IsWire() && clients != nil {
		ports = clients
	}
	for _, port := range ports {
		n := dataplane.Neighbor{Tunnel: p.tunnelTo(w, port), Seed: dataplane.IDOf([]byte(port.ID)), IsClient: port.Role == v1alpha1.RoleClient}
		if port.Role == v1alpha1.RoleReplica {
			state := w.State(port.ChainMember)
			n.Takes, n.Keeps = state == v1alpha1.ReplicaReady, state == v1alpha1.ReplicaReady || state == v1alpha1.ReplicaDraining
		} else {
			n.Keeps, n.Hears = true, ethernet
		}
		if ethernet && n.IsClient {
			n.MAC = port.MAC()
		} else if !ethernet && port.Side == chain.Out {
			n.Addresses = cidr.ParseAddresses(port.Addresses)
		}
		if n.Tunnel.SID.IsValid() {
			neighbors = append(neighbors, n)
		}
	}
	return neighbors
}

func (p *chainPlanner) remoteNeighbors(remote []v1alpha1.PublishedSID) (neighbors []dataplane.Neighbor) {
	if p.cluster.self.lacksSRv6() != nil {
		return nil
	}
	for _, published := range remote {
		sid, _ := srv6.ParseSID(string(published.SID)) // the controller has checked both
		via, _ := srv6.ParseSID(string(published.Via))
		tunnel := srv6.Tunnel{Endpoint: cmp.Or(via, sid), SID: sid, Routable: !via.IsValid()}
		neighbors = append(neighbors, dataplane.Neighbor{Tunnel: tunnel, Keeps: true, Takes: true, Seed: dataplane.IDOf(sid.AsSlice())})
	}
	return neighbors
}

// narrow takes flows from a hop's replicas on nodes that no longer answer probes, long before Kubernetes would, and gives
// the new ones to this node's if the hop prefers that. Neither leaves the hop with no replica.
func (p *chainPlanner) narrow(neighbors []dataplane.Neighbor, hop *v1alpha1.Hop) []dataplane.Neighbor {
	isLocal := func(n dataplane.Neighbor) bool { return p.cluster.self.isVisitedBy(n.Tunnel.Endpoint) }
	takers := keep(neighbors, func(n dataplane.Neighbor) bool { return n.Takes })
	silent := map[netip.Addr]bool{}
	if slices.ContainsFunc(takers, func(n dataplane.Neighbor) bool { return n.Tunnel.Endpoint != takers[0].Tunnel.Endpoint }) {
		for _, n := range takers {
			silent[n.Tunnel.Endpoint] = !isLocal(n) && p.isSilent(n.Tunnel)
		}
	}
	anyAnswers := slices.ContainsFunc(takers, func(n dataplane.Neighbor) bool { return !silent[n.Tunnel.Endpoint] })
	onlyLocal := hop != nil && hop.PreferLocal && slices.ContainsFunc(takers, isLocal)
	for i, n := range neighbors {
		if n.Takes && anyAnswers && silent[n.Tunnel.Endpoint] {
			neighbors[i].Keeps, neighbors[i].Takes = false, false
		} else if onlyLocal && !isLocal(n) {
			neighbors[i].Takes = false
		}
	}
	return neighbors
}

// isSilent has the node at a tunnel's end probed, if its address is known, and says what that has shown.
func (p *chainPlanner) isSilent(tunnel srv6.Tunnel) bool {
	locator, _, ok := srv6.SplitProxySID(tunnel.SID)
	if !p.probing || !p.cluster.published || !ok || tunnel.Endpoint == tunnel.SID {
		return false
	}
	self := p.cluster.self
	leg := func(from, to, sid netip.Addr) probe.Leg {
		return probe.Leg{Source: from, Segments: srv6.SegmentList{}.Segments(srv6.Tunnel{Endpoint: to, SID: sid, Routable: tunnel.Routable})}
	}
	home := self.sids[srv6.Probe]
	target := probe.NewTarget(home, leg(self.address, tunnel.Endpoint, locator.ProbeSID()), leg(tunnel.Endpoint, self.address, home))
	p.targets = append(p.targets, target)
	return p.shunned[target.ID]
}
