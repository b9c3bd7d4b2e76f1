package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/srv6"
)

// node1's peers besides the mesh, and a node of another cluster.
var (
	strict, lenient = addr("fd70::1"), addr("fd70::2")
	foreigner       = addr("fd80::1")
)

const (
	node2DT4, node2DT6   = "5f00:0:1002:e004::", "5f00:0:1002:e006::"
	pod4, pod6           = "10.244.2.9", "fd00:244::2:9"
	foreignPod, farBlock = "10.245.0.9", "10.245.0.0/24"
)

func bgpPeer(name string, address netip.Addr) BGPPeer {
	return BGPPeer{
		Source: v1alpha1.Source{Kind: v1alpha1.SourceBGPPeer, Name: name},
		Spec:   v1alpha1.BGPPeerSpec{Address: address.String(), ASN: 64512, LenientPolicies: address == lenient},
	}
}

// peered returns node1's view with both peers, having heard some SR Policy routes.
func peered(routes ...*bgp.Policy) Snapshot {
	s := snapshot()
	s.BGPPeers = []BGPPeer{bgpPeer("lenient", lenient), bgpPeer("strict", strict)}
	s.hear(nil, routes)
	return s
}

// meshed is peered under controlPlane bgp, having heard what the other nodes really advertise.
func meshed(routes ...*bgp.Policy) Snapshot {
	s := peered(routes...)
	s.Config.ControlPlane = config.ControlPlaneBGP
	for n := 2; n <= 3; n++ {
		other := s
		other.Node.Name, other.Underlay.Address = fmt.Sprint("node", n), addr(fmt.Sprintf("fd0%d::1", n))
		said, _ := new(Planner).Speaker(other)
		via := bgp.Via{Peer: other.Underlay.Address, OriginID: said.RouterID}
		for _, route := range said.Prefixes {
			route.Via = via
		}
		for _, route := range said.Policies {
			route.Via = via
		}
		s.hear(said.Prefixes, said.Policies)
	}
	return s
}

func (s *Snapshot) hear(prefixes []*bgp.Prefix, policies []*bgp.Policy) {
	s.RIB = bgp.RIB{Prefixes: slices.Concat(s.RIB.Prefixes, prefixes), Policies: slices.Concat(s.RIB.Policies, policies)}
	slices.SortFunc(s.RIB.Prefixes, func(a, b *bgp.Prefix) int {
		return cmp.Or(a.Prefix.Addr().Compare(b.Prefix.Addr()), a.Prefix.Bits()-b.Prefix.Bits(), a.Via.Peer.Compare(b.Via.Peer))
	})
	slices.SortFunc(s.RIB.Policies, func(a, b *bgp.Policy) int { return cmp.Or(a.Compare(b.PolicyKey), a.Via.Peer.Compare(b.Via.Peer)) })
}

func listOf(weight uint32, sids ...string) bgp.List {
	list := bgp.List{Weight: weight}
	for _, sid := range sids {
		list.Segments = append(list.Segments, bgp.Segment{SID: addr(sid)})
	}
	return list
}

// ordinary is an uncoloured route to node2 as RFC 9830 wants it.
func ordinary(from netip.Addr, waypoints ...string) *bgp.Policy {
	return &bgp.Policy{
		PolicyKey: bgp.PolicyKey{Endpoint: addr("fd02::1")}, NextHop: from, Via: bgp.Via{Peer: from, LocalPref: 100},
		NoAdvertise: true, Preference: srv6.DefaultPreference, Lists: []bgp.List{listOf(1, waypoints...)},
	}
}

// injected is a route to node2 as SRv6-PI sends it.
func injected(from netip.Addr, behavior srv6.Behavior, sids ...string) *bgp.Policy {
	route := ordinary(from, sids...)
	route.Color, route.Distinguisher, route.NextHop, route.NoAdvertise = 94, 4, route.Endpoint, false
	for i := range sids {
		route.Lists[0].Segments[i].Behavior, route.Lists[0].Segments[i].Unflagged = behavior, true
	}
	return route
}

// calicoTunnel is the IPv4 tunnel of the other cluster's node, as Calico-VPP sends it.
func calicoTunnel(from netip.Addr) *bgp.Policy {
	route := injected(from, srv6.EndDT4, "fcee::4")
	route.PolicyKey, route.NextHop, route.Preference = bgp.PolicyKey{Color: 4, Endpoint: foreigner}, foreigner, 11
	return route
}

func foreignPrefix(cidr string, from netip.Addr) []*bgp.Prefix {
	return []*bgp.Prefix{{Prefix: prefix(cidr), NextHop: foreigner, Via: bgp.Via{Peer: from}}}
}

func changed(route *bgp.Policy, change func(*bgp.Policy)) *bgp.Policy {
	change(route)
	return route
}

// candidatesFrom describes the verdict on each path of one kind of source.
func candidatesFrom(result Result, kind string) string {
	var verdicts []string
	for _, policy := range result.Policies {
		for _, c := range policy.Candidates {
			if c.Source.Kind == kind {
				verdicts = append(verdicts, fmt.Sprintf("%s %s: %s", c.State, c.Reason, c.Message))
			}
		}
	}
	return fmt.Sprint(verdicts)
}
