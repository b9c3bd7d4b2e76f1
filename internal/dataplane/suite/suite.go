// Package suite is the tests that every data plane must pass. They know it only by its State and by packets on veths.
package suite

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// Plane is a data plane as its agent has it.
type Plane interface {
	dataplane.DataPlane
	Close() error
}

// Implementation says how to get one on the node that the test's goroutine is in.
type Implementation struct {
	// OwnsUplink keeps the node from putting its addresses there.
	OwnsUplink bool
	// Open is called for each agent in turn.
	Open func(testing.TB) Plane
	// Memif, if set, is that of every pod. Connect then has them dial, after each Apply.
	Memif   *dataplane.Memif
	Connect func(*Node, dataplane.State)
	// Tuns gives one to every pod on a network.
	Tuns bool
}

// Run runs every test in both families. They share one node, so each also shows that what came before does not matter.
func Run(t *testing.T, n *Node) {
	for _, test := range []struct {
		name string
		run  func(*Node, Family)
	}{
		{"PodsOfOneNode", podsOfOneNode}, {"ForgedSources", forgedSources}, {"TheStack", theStack}, {"Tenants", tenants}, {"RouterPods", routerPods},
		{"Tunnels", tunnels}, {"TheDomain", theDomain}, {"End", end}, {"Weights", weights}, {"Failover", failover},
		{"Colors", colors}, {"Spreads", spreads}, {"BindingSIDs", bindingSIDs}, {"Overlays", overlays},
		{"Services", services}, {"Backends", backends}, {"Hairpin", hairpin}, {"TenantServices", tenantServices},
		{"Ingress", ingress}, {"Egress", egress}, {"Lanes", lanes}, {"ChainsOfIP", chainsOfIP}, {"ChainsOfEthernet", chainsOfEthernet},
		{"ANewAgent", aNewAgent},
	} {
		t.Run(test.name, func(t *testing.T) { n.Each(t, test.run) })
	}
}

// Each runs a test in each family, from the usual State.
func (n *Node) Each(t *testing.T, test func(*Node, Family)) {
	for _, family := range Families {
		t.Run(family.String(), func(t *testing.T) {
			n := n.Within(t)
			n.Apply(n.Usual())
			defer n.drain()
			test(n, family)
		})
	}
}

// Family has the tests' addresses in one.
type Family struct {
	srv6.Family
	// Own is the node's in the pod network. A and B are its pods, Far and Farther those of two other nodes.
	Own, A, B, Vacant, Far, Farther, Service, Outside netip.Addr
	Range, Block, FarBlock, FartherBlock              netip.Prefix
}

var (
	addr   = netip.MustParseAddr
	prefix = netip.MustParsePrefix
)

// Families are both.
var Families = []Family{
	{
		srv6.IPv4, addr("10.244.1.1"), addr("10.244.1.11"), addr("10.244.1.12"), addr("10.244.1.99"), addr("10.244.2.21"), addr("10.244.3.31"),
		addr("10.96.0.10"), addr("203.0.113.7"), prefix("10.244.0.0/16"), prefix("10.244.1.0/24"), prefix("10.244.2.0/24"), prefix("10.244.3.0/24"),
	},
	{
		srv6.IPv6, addr("fd44:1::1"), addr("fd44:1::11"), addr("fd44:1::12"), addr("fd44:1::99"), addr("fd44:2::21"), addr("fd44:3::31"),
		addr("fd96::10"), addr("2001:db8::7"), prefix("fd44::/16"), prefix("fd44:1::/64"), prefix("fd44:2::/64"), prefix("fd44:3::/64"),
	},
}

// The underlay: this node, two others, a waypoint or two, and one who is no member.
var (
	Address, IPv4       = addr("fd01::11"), addr("192.0.2.11")
	farNode, farIPv4    = addr("fd02::22"), addr("198.51.100.22")
	fartherNode         = addr("fd03::33")
	waypoint, waypoint2 = addr("fcff:5::1"), addr("fcff:6::1")
	stranger            = addr("fd66::66")

	block                               = prefix("5f00::/32")
	locator, farLocator, fartherLocator = srv6.NewLocator(block, 0x1001), srv6.NewLocator(block, 0x1002), srv6.NewLocator(block, 0x1003)
)

// Blue and Red are tenant networks, with the same addresses as the default one.
const (
	Blue dataplane.Network = 1
	Red  dataplane.Network = 2
)

func sidOf(l srv6.Locator, network dataplane.Network, f Family) netip.Addr {
	if network == dataplane.DefaultNetwork {
		return l.SIDs()[f.Decapsulation()]
	}
	return l.TenantSID(uint16(network), f.Family)
}

// ToFar is how the usual State sends a network's packets to Far.
func ToFar(network dataplane.Network, f Family, waypoints ...netip.Addr) Wrapping {
	return Wrapping{Source: Address, Segments: append(waypoints, farNode, sidOf(farLocator, network, f))}
}

// FromFar is how its node sends them here.
func FromFar(network dataplane.Network, f Family) Wrapping {
	return Wrapping{Source: farNode, Segments: []netip.Addr{Address, sidOf(locator, network, f)}}
}

// Usual returns a new State with two pods on each of three networks, and two other nodes.
func (n *Node) Usual() dataplane.State {
	s := dataplane.State{
		Node: dataplane.Node{Address: Address, IPv4: IPv4, Locator: locator, Uplinks: []dataplane.Interface{n.uplink}, MTU: 1356, Own: n.own},
		SIDs: map[netip.Addr]dataplane.SID{locator.SIDs()[srv6.End]: {Behavior: srv6.End}}, TenantRoutes: map[dataplane.Network]dataplane.Routes{},
		Domain:   []netip.Prefix{prefix("fd01::11/128"), prefix("fd02::22/128"), prefix("fd03::/64"), prefix("198.51.100.22/32")},
		Policies: map[dataplane.PolicyKey]dataplane.Policy{}, Services: map[dataplane.Frontend]dataplane.Service{},
	}
	s.Stack.Lent = n.OwnsUplink
	for _, network := range []dataplane.Network{dataplane.DefaultNetwork, Blue, Red} {
		routes := dataplane.Routes{}
		for _, f := range Families {
			routes[f.Range], routes[f.Block] = dataplane.Route{Kind: dataplane.RouteUnreachable}, dataplane.Route{Kind: dataplane.RouteLocal}
			routes[f.FarBlock] = dataplane.Route{Kind: dataplane.RouteTunnel, Node: "far", Tunnel: srv6.Tunnel{Endpoint: farNode, SID: sidOf(farLocator, network, f)}}
			routes[f.FartherBlock] = dataplane.Route{
				Kind: dataplane.RouteTunnel, Node: "farther", Tunnel: srv6.Tunnel{Endpoint: fartherNode, SID: sidOf(fartherLocator, network, f), Routable: true},
			}
			s.SIDs[sidOf(locator, network, f)] = dataplane.SID{Behavior: f.Decapsulation(), Network: network}
			if network == dataplane.DefaultNetwork {
				s.Stack.Addresses, s.Stack.Blocks = append(s.Stack.Addresses, f.Own), append(s.Stack.Blocks, f.Block)
				s.Stack.Routes = append(s.Stack.Routes, dataplane.StackRoute{Prefix: netip.PrefixFrom(f.Service, 16).Masked(), Source: f.Own})
			} else {
				routes[netip.PrefixFrom(f.A, 0).Masked()] = dataplane.Route{Kind: dataplane.RouteUnreachable}
			}
		}
		if network == dataplane.DefaultNetwork {
			s.Routes, routes[block] = routes, dataplane.Route{Kind: dataplane.RouteForbidden}
		} else {
			s.TenantRoutes[network] = routes
		}
		s.Attachments = append(s.Attachments, n.A[network].Attachment, n.B[network].Attachment)
	}
	return s
}
