package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/trace"
)

// trace asks the data plane what it does with a packet, and puts names to the answer.
func (a *agent) trace(_ context.Context, packet trace.Packet, _ *os.File) (trace.Result, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.result == nil {
		return trace.Result{}, fmt.Errorf("the node has no data plane yet: %w", a.problem)
	}
	result, err := a.planeFor(packet).Trace(packet)
	if err != nil {
		return trace.Result{}, err
	}
	result.Node = a.snapshot.Node.Name
	if packet.Proxy.IsValid() {
		a.explainChain(&result)
		return result, nil
	}

	destination := a.nameService(&result)
	a.explainRules(&result, destination)
	if result.Service != nil && result.Service.KubeProxy {
		return result, nil
	}
	prefix, route, routed := a.result.State.RoutesOf(a.networkOf(packet)).Lookup(destination.Addr())
	if routed && route.Kind != dataplane.RouteService {
		result.Route = &trace.Route{Prefix: prefix, Node: route.Node, Pod: a.legWith(packet, destination.Addr()).Pod}
	}
	if ways := route.Ways(); ways != nil {
		route = ways[result.Way%len(ways)]
		a.nameNextHops(&result, ways, route)
		a.explainSteering(&result, route)
	}
	if result.Encapsulation != nil {
		for i, segment := range result.Encapsulation.Segments {
			result.Encapsulation.Segments[i] = a.nameSegment(segment.SID, route.Node)
		}
		result.Arrival = a.arrival(packet, destination, route.Node)
	}
	return result, nil
}

// planeFor returns the data plane that a packet meets first.
func (a *agent) planeFor(packet trace.Packet) *forwarder {
	onVPP := a.result.OnVPP(packet.Network)
	if packet.Proxy.IsValid() {
		onVPP = a.result.VPP != nil && a.result.VPP.State.Node.Locator.Contains(packet.Proxy)
	}
	if onVPP {
		return a.vpp.forwarder
	}
	return a.plane
}

// explainChain is for one stretch of a chain. The command asks about each in turn.
func (a *agent) explainChain(result *trace.Result) {
	if port, known := a.result.Chains.Ports[result.Packet.Proxy]; known && port.Role == v1alpha1.RoleClient {
		result.OutrankedBy = trace.Outranking(port.Wiring.Chain, result.Packet.Destination, a.result.PodRanges, a.result.ServiceRanges)
	}
	if !result.Neighbor.IsValid() || result.Verdict == trace.VerdictDeliver {
		return
	}
	chains := a.result.State.Chains
	proxy := chains.Proxies[result.Packet.Proxy]
	route := dataplane.Route{Color: proxy.Color}
	for _, neighbor := range chains.Reaches[proxy.Reach].Neighbors {
		if neighbor.Tunnel.SID == result.Neighbor {
			route.Tunnel, route.Node = neighbor.Tunnel, neighbor.Tunnel.Endpoint.String()
		}
	}
	if port, known := a.result.Chains.Ports[result.Neighbor]; known {
		route.Node = port.Node
	}
	a.explainSteering(result, route)
	if result.Encapsulation == nil {
		return
	}
	for i, segment := range result.Encapsulation.Segments {
		result.Encapsulation.Segments[i] = a.nameSegment(segment.SID, route.Node)
	}
}

func (a *agent) networkOf(packet trace.Packet) dataplane.Network {
	network, _ := a.result.State.NetworkOf(packet.Network) // the data plane has checked it
	return network
}

func (a *agent) isMember(node string) bool {
	return slices.ContainsFunc(a.snapshot.SRNodes, func(n plan.SRNode) bool { return n.Name == node })
}

func (a *agent) nameNextHops(result *trace.Result, ways []dataplane.Route, chosen dataplane.Route) {
	if result.Packet.Network == "" || a.isMember(chosen.Node) {
		return
	}
	for _, way := range ways {
		result.Route.NextHops = append(result.Route.NextHops, trace.NextHop{
			Address: way.Tunnel.Endpoint, SID: way.Tunnel.SID, Color: way.Color, Chosen: way == chosen && result.Encapsulation != nil,
		})
	}
}

// explainSteering gives the SR policy that carries the packet, or else the one of its Lane or its route that cannot.
func (a *agent) explainSteering(result *trace.Result, route dataplane.Route) {
	installed := func(color uint32) bool {
		_, has := a.result.State.Policies[dataplane.PolicyKey{Endpoint: route.Tunnel.Endpoint, Color: color}]
		return has
	}
	colors := []uint32{0, route.Color}
	if installed(route.Color) {
		colors = colors[1:]
	}
	if lane := result.Lane; lane != nil {
		if lane.NoPath = !installed(lane.Color); !lane.NoPath || result.Verdict == trace.VerdictDrop {
			colors = nil
		}
		colors = append(colors, lane.Color)
	}
	for _, color := range colors {
		for _, policy := range a.result.Policies {
			if result.Policy == nil && policy.Endpoint == route.Node && policy.Color == int64(color) {
				policy.Dropping = policy.Dropping && result.Verdict == trace.VerdictDrop // it may be the other family's
				result.Policy = plan.ForFamily(policy, srv6.FamilyOf(result.Packet.Destination))
			}
		}
	}
}

func (a *agent) nameSegment(sid netip.Addr, node string) trace.Segment {
	held := a.snapshot.Config.CSIDBlocks().Expand(sid)
	if len(held) == 1 {
		return trace.Segment{SID: sid, Role: a.result.Role(sid, node)}
	}
	container := trace.Segment{SID: sid, Role: "container"}
	for _, sid := range held {
		container.Holds = append(container.Holds, a.nameSegment(sid, node))
	}
	return container
}

// arrival is the question for the far node, if it is one of this cluster.
func (a *agent) arrival(sent trace.Packet, to netip.AddrPort, node string) *trace.Arrival {
	if !a.isMember(node) {
		return nil
	}
	arrives := trace.Packet{
		Network: sent.Network, Source: sent.Source, Destination: to.Addr(), Protocol: sent.Protocol,
		SourcePort: sent.SourcePort, DestinationPort: to.Port(), DSCP: sent.DSCP,
	}
	if sent.FromNode {
		arrives.Source = cmp.Or(cidr.FirstOfFamily(a.result.State.Stack.Addresses, sent.Source), sent.Source)
	}
	return &trace.Arrival{Node: node, Packet: arrives}
}

func protocolOf(packet trace.Packet) dataplane.Protocol {
	return dataplane.Protocols[strings.ToUpper(packet.Protocol)]
}

// nameService returns where the packet really goes.
func (a *agent) nameService(result *trace.Result) netip.AddrPort {
	destination := netip.AddrPortFrom(result.Packet.Destination, result.Packet.DestinationPort)
	service, found := a.result.State.Services[dataplane.Frontend{Network: a.networkOf(result.Packet), Address: destination, Protocol: protocolOf(result.Packet)}]
	if !found {
		result.Service = nil // a direct flow that has had to move to another port
		return destination
	}
	named := cmp.Or(result.Service, &trace.Service{})
	named.Name, named.Backends = service.Name, len(service.Pool.Backends)
	named.KubeProxy = service.Proxied || result.Packet.FromNode
	result.Service = named
	return cmp.Or(named.Backend, destination)
}

// explainRules names the NetworkPolicies at each end that is on this node, as far as the packet came.
func (a *agent) explainRules(result *trace.Result, destination netip.AddrPort) {
	source := result.Packet.Source
	judge := func(own, peer netip.Addr, direction netpol.Direction, denial string) *trace.Judgement {
		leg := a.legWith(result.Packet, own)
		e := a.result.Rules.Explain(leg, direction, peer, protocolOf(result.Packet), destination.Port())
		if len(e.IsolatedBy) == 0 {
			return nil
		}
		return &trace.Judgement{Pod: leg.Pod, Allowed: result.Reason != denial, IsolatedBy: e.IsolatedBy, AllowedBy: e.AllowedBy, LeftOut: e.LeftOut}
	}
	if result.Verdict == trace.VerdictDrop && result.Reason != trace.ReasonEgressDenied && result.Reason != trace.ReasonIngressDenied {
		return
	}
	result.Egress = judge(source, destination.Addr(), netpol.Egress, trace.ReasonEgressDenied)
	if result.Reason != trace.ReasonEgressDenied {
		result.Ingress = judge(destination.Addr(), source, netpol.Ingress, trace.ReasonIngressDenied)
	}
}

// legWith returns the local pod that has an address on a packet's network, if any has.
func (a *agent) legWith(packet trace.Packet, address netip.Addr) dataplane.Leg {
	holder, _ := a.result.State.Holder(a.networkOf(packet), address)
	return holder.Leg
}
