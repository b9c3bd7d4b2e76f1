package cli

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

func (t traces) writeText(p *page) {
	for _, result := range t.results {
		p.paragraph()
		p.row(fmt.Sprintf("%s -> %s, %s, on node %s", t.source, t.destination, familyOf(result.Packet.Source), result.Node))
		if result.Chain != nil {
			writeChainResult(p, result)
		} else {
			writeResult(p, result)
		}
	}
	if t.results[0].Chain != nil {
		p.paragraph()
		p.row(functionsAreNotTraced)
	}
}

// writeResult follows the packet through the data plane, and ends in the verdict.
func writeResult(p *page, result trace.Result) {
	if network := result.Packet.Network; network != "" {
		p.field("Network", network)
	}
	p.field("Packet", describePacket(result.Packet))
	if result.Service != nil {
		p.field("Service", describeService(*result.Service))
	}
	p.field("Egress", judgementLines(result.Egress)...)
	if result.Arrival == nil {
		p.field("Ingress", judgementLines(result.Ingress)...)
	}
	p.field("Route", routeLines(result.Route, result.Packet.Network)...)
	if result.Lane != nil {
		p.field("Lane", describeLane(*result.Lane))
	}
	writeTunnel(p, "", result.Node, result.Policy, result.Encapsulation)
	if result.MTU != 0 {
		p.field("MTU", fmt.Sprint(result.MTU))
	}
	p.field("Verdict", describeVerdict(result.Verdict, result.Reason, result.Explanation))
	if far := result.Arrival; far != nil {
		p.field("Ingress", judgementLines(result.Ingress)...)
		p.field("Arrival", fmt.Sprintf("on node %s, %s", far.Node, describeVerdict(cmp.Or(far.Verdict, "unknown"), far.Reason, far.Explanation)))
	}
}

func writeTunnel(p *page, indent, headend string, policy *v1alpha1.PolicyReport, outer *trace.Encapsulation) {
	if policy != nil {
		p.field(indent+"SR policy", append([]string{policyTitle(headend, *policy)}, policyLines(*policy)...)...)
	} else if outer != nil && len(outer.Segments) > 0 {
		p.field(indent+"SR policy", "none, so the underlay's own path")
	}
	if outer != nil {
		p.field(indent+"Segments", segmentLines(outer.Segments)...)
		p.field(indent+"Header", describeHeader(*outer))
		p.field(indent+"Next hop", describeNextHop(*outer))
	}
}

func describeHeader(outer trace.Encapsulation) string {
	switch outer.Tunnel {
	case v1alpha1.TunnelNone:
		return "none"
	case v1alpha1.TunnelIPIP:
		return fmt.Sprintf("IP-in-IP from %s to %s, %d bytes", outer.Source, outer.Destination, outer.Overhead)
	case v1alpha1.TunnelVXLAN:
		return fmt.Sprintf("VXLAN from %s to %s, VNI %d, %d bytes", netip.AddrPortFrom(outer.Source, outer.VXLAN.SourcePort),
			netip.AddrPortFrom(outer.Destination, outer.VXLAN.Port), outer.VXLAN.VNI, outer.Overhead)
	}
	return fmt.Sprintf("%s from %s, %d bytes, flow label 0x%05x", outer.Behavior, outer.Source, outer.Overhead, outer.FlowLabel)
}

func describeService(service trace.Service) string {
	switch {
	case service.Backends == 0:
		return service.Name + ", with no backend"
	case service.KubeProxy:
		return service.Name + ", left to kube-proxy"
	}
	return fmt.Sprintf("%s, backend %s (1 of %d)", service.Name, service.Backend, service.Backends)
}

func describeLane(lane trace.Lane) string {
	text := fmt.Sprintf("%s, colour %d", lane.Name, lane.Color)
	if lane.Reply {
		text += ", as a reply"
	}
	if lane.NoPath {
		text += "; it has no valid path to that node, so its fallback applies"
	}
	return text
}

func judgementLines(j *trace.Judgement) []string {
	if j == nil {
		return nil
	}
	first := "allowed by NetworkPolicy " + strings.Join(j.AllowedBy, ", ")
	if !j.Allowed {
		first = fmt.Sprintf("denied: pod %s is isolated by NetworkPolicy %s", j.Pod, strings.Join(j.IsolatedBy, ", "))
	} else if len(j.AllowedBy) == 0 {
		first = "allowed without a rule: it comes from the pod's own node, or belongs to an open flow"
	}
	if len(j.LeftOut) == 0 {
		return []string{first}
	}
	return []string{first, "not in force, so allowing nothing (see its Events): " + strings.Join(j.LeftOut, ", ")}
}

// field adds lines under one label.
func (p *page) field(label string, lines ...string) {
	for _, line := range lines {
		p.row("  "+label, line)
		label = ""
	}
}

func describePacket(packet trace.Packet) string {
	from, to := packet.Source.String(), packet.Destination.String()
	if packet.Protocol != "icmp" {
		from = netip.AddrPortFrom(packet.Source, packet.SourcePort).String()
		to = netip.AddrPortFrom(packet.Destination, packet.DestinationPort).String()
	}
	text := fmt.Sprintf("%s %s -> %s", packet.Protocol, from, to)
	if packet.DSCP != 0 {
		text += fmt.Sprintf(", DSCP %d", packet.DSCP)
	}
	if packet.Size != 0 {
		text += fmt.Sprintf(", %d bytes", packet.Size)
	}
	return text
}

func routeLines(route *trace.Route, network string) []string {
	switch {
	case route == nil && network == "":
		return []string{"none in the pod network"}
	case route == nil:
		return []string{"none in Network " + network}
	}
	lines := []string{describeRoute(*route)}
	for _, hop := range route.NextHops {
		line := fmt.Sprintf("next hop %s, SID %s", hop.Address, hop.SID)
		if hop.Color != 0 {
			line += fmt.Sprintf(", colour %d", hop.Color)
		}
		if hop.Chosen {
			line += " (this flow's)"
		}
		lines = append(lines, line)
	}
	return lines
}

func describeRoute(route trace.Route) string {
	switch {
	case len(route.NextHops) > 0:
		return fmt.Sprintf("%s, from the VPN", route.Prefix)
	case route.Pod != "":
		return fmt.Sprintf("%s, pod %s", route.Prefix, route.Pod)
	case isIPv6Address(route.Node):
		return fmt.Sprintf("%s, next hop %s, outside this cluster", route.Prefix, route.Node)
	case route.Node != "":
		return fmt.Sprintf("%s, node %s", route.Prefix, route.Node)
	}
	return route.Prefix.String()
}

// isIPv6Address tells a next hop from a node's name, which may well look like an IPv4 address.
func isIPv6Address(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is6()
}

func segmentLines(segments []trace.Segment) []string {
	width := 0
	for _, segment := range segments {
		width = max(width, len(segment.SID.String()))
	}
	var lines []string
	for _, segment := range segments {
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, segment.SID, segment.Role))
		for _, held := range segmentLines(segment.Holds) {
			lines = append(lines, "  "+held)
		}
	}
	return lines
}

func describeNextHop(outer trace.Encapsulation) string {
	if !outer.NextHop.IsValid() {
		return "on " + outer.Interface
	}
	return fmt.Sprintf("%s on %s", outer.NextHop, outer.Interface)
}

func describeVerdict(verdict trace.Verdict, reason, explanation string) string {
	if reason == "" {
		return fmt.Sprintf("%s: %s", verdict, explanation)
	}
	return fmt.Sprintf("%s (%s): %s", verdict, reason, explanation)
}
