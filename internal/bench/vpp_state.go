package bench

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/srv6"
)

// framePort is the UDP port, at both ends, of the frames that cross memifs.
const framePort = 5201

// state is what the planner makes of two nodes and one IPv4 network.
func (v *vppNode) state() dataplane.State {
	far := v.rig.peerOf(v.node)
	s := dataplane.State{
		Node: dataplane.Node{
			Address: v.ipv6().Addr(), IPv4: v.ipv4().Addr(), Locator: v.locator(config.Default()),
			Uplinks: []dataplane.Interface{{Name: uplink}}, MTU: v.uplinkMTU() - (standardMTU - v.podMTU),
			Own: dataplane.OwnUplink{
				Addresses: []netip.Prefix{v.ipv4(), v.ipv6()}, Gateways: []netip.Addr{v.gatewayIPv4().Addr(), v.gatewayIPv6().Addr()}, MTU: v.uplinkMTU(),
			},
		},
		SIDs: map[netip.Addr]dataplane.SID{v.tunnelTo(v.node).SID: {Behavior: srv6.EndDT4, Network: v.network}},
	}
	for _, n := range v.rig.nodes {
		s.Domain = append(s.Domain, cidr.Only(n.ipv6().Addr()), cidr.Only(n.ipv4().Addr()))
	}
	for _, p := range v.pods {
		s.Attachments = append(s.Attachments, p.Attachment)
	}

	across := dataplane.Route{Kind: dataplane.RouteTunnel, Node: far.name, Tunnel: v.tunnelTo(far)}
	if v.rig.variant.tunnel == capture.IPIP {
		across.Carrier, s.Node.Accepts.IPIP = dataplane.Carrier{Tunnel: v1alpha1.TunnelIPIP, To: far.ipv4().Addr()}, true
	}
	routes := dataplane.Routes{podPrefix: {Kind: dataplane.RouteUnreachable}, v.blockIPv4(): {Kind: dataplane.RouteLocal}, far.blockIPv4(): across}
	if v.network == dataplane.DefaultNetwork {
		s.Routes = routes
	} else {
		s.TenantRoutes = map[dataplane.Network]dataplane.Routes{v.network: routes}
	}
	if v.service {
		s.Services = v.oneService()
	}
	if v.policed {
		s.Firewall = v.isolation()
	}
	return s
}

func (v *vppNode) tunnelTo(n *node) srv6.Tunnel {
	locator := n.locator(config.Default())
	if v.network == dataplane.DefaultNetwork {
		return srv6.Tunnel{Endpoint: n.ipv6().Addr(), SID: locator.SIDs()[srv6.EndDT4]}
	}
	return srv6.Tunnel{Endpoint: n.ipv6().Addr(), SID: locator.TenantSID(uint16(v.network), srv6.IPv4)}
}

func (v *vppNode) oneService() map[dataplane.Frontend]dataplane.Service {
	front := dataplane.Frontend{Network: v.network, Address: netip.AddrPortFrom(serviceRanges[0].Addr().Next(), framePort), Protocol: dataplane.UDP}
	backends := []netip.AddrPort{netip.AddrPortFrom(v.podAddress(1), framePort)}
	return map[dataplane.Frontend]dataplane.Service{front: {Name: benchNamespace + "/service", Pool: dataplane.NewPool(backends, nil)}}
}

// isolation allows every pod one port, in and out, with the other pods.
func (v *vppNode) isolation() dataplane.Firewall {
	const id = 1
	port := dataplane.NewPorts(dataplane.PortRange{Protocol: dataplane.UDP, First: framePort, Last: framePort})
	firewall := dataplane.Firewall{Guards: map[dataplane.Leg]dataplane.Guard{}, Rules: map[dataplane.RulesID]dataplane.Rules{id: {podPrefix: port}}}
	for _, p := range v.pods {
		firewall.Guards[p.Leg] = dataplane.Guard{Ingress: id, Egress: id}
	}
	return firewall
}
