package ebpf

import (
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket/layers"
)

func TestPodCannotForgeItsSource(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		unspecified := netip.PrefixFrom(f.pod, 0).Masked().Addr()
		for _, source := range []netip.Addr{f.neighbor, f.node, f.remotePod, f.outside, unspecified} {
			for _, destination := range []netip.Addr{f.neighbor, f.node, f.remotePod, f.outside} {
				n.send(n.fromPod(between(source, destination).udp())).is(bpfOutcomeDROP_FORGED_SOURCE)
			}
		}

		withoutFamily := usualState()
		withoutFamily.Attachments[0].Addresses = []netip.Addr{other(f).pod}
		n.apply(withoutFamily)
		for _, source := range []netip.Addr{f.pod, unspecified} {
			n.send(n.fromPod(between(source, f.remotePod).udp())).is(bpfOutcomeDROP_FORGED_SOURCE)
		}
	})
}

func other(f family) family {
	if f == ipv4 {
		return ipv6
	}
	return ipv4
}

// RFC 8754 §5.1. Once masqueraded, a pod's packet would pass for the node's.
func TestPodCannotEnterTheSRDomain(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	inner := ipv6.inbound().udp()
	toPeer := inner.encapsRed(ipv6.pod, peerNode, ipv6.peerSID)
	for _, sent := range []packet{
		inner.inside(ipv6.pod, ipv6.sid),
		inner.inside(ipv6.pod, ipv6.peerSID),
		between(ipv6.pod, waypoint(0)).udp(),
		toPeer,
		toPeer.withOptions(5),
		toPeer.fragment(1, 0, 64),
		inner.encapsRed(ipv6.pod, thisNode, ipv6.sid),
		inner.encapsRed(ipv6.pod, ipv6.node, ipv6.sid),
	} {
		n.send(n.fromPod(sent)).is(bpfOutcomeDROP_POD_ENTERS_DOMAIN)
	}
	n.send(n.fromUplink(ipv6.fromPeer(inner.encapsRed(ipv6.remotePod, ipv6.node, ipv6.sid)))).is(bpfOutcomeDROP_POD_ENTERS_DOMAIN)
	n.send(n.fromPod(toPeer.withOptions(6))).is(bpfOutcomeDROP_TOO_MANY_HEADERS)
	n.send(n.fromPod(toPeer.withOptions(1).fragment(1, 0, 8))).is(bpfOutcomeDROP_MALFORMED) // RFC 7112 §5

	amongPods := inner.encaps(ipv6.pod, ipv6.remotePod, ipv6.neighbor)
	n.send(n.fromPod(amongPods)).entersUnderlayAs(ipv6.toPeer(amongPods.forwarded()))
}

func TestWhatIsNotForAPodGoesToTheStackUnchanged(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		toWorld, toNode, fromAfar := between(f.pod, f.outside).udp(), between(f.pod, f.node).udp(), between(f.remotePod, f.node).udp()
		n.wantInStack(n.send(n.fromPod(toWorld)), bpfOutcomeSTACK_OUTSIDE, toWorld)
		n.wantInStack(n.send(n.fromPod(toNode)), bpfOutcomeSTACK_NODE, toNode)
		n.wantInStack(n.send(n.fromUplink(f.fromPeer(fromAfar))), bpfOutcomeSTACK_NODE, fromAfar)

		// A Service address that kube-proxy has no rule for must not go round and round.
		n.send(n.fromStack(toWorld)).is(bpfOutcomeDROP_NO_ROUTE)
		n.send(n.fromStack(toNode)).is(bpfOutcomeDROP_NO_ROUTE)
	})
}

// RFC 1812 §5.3.7, RFC 4291 §2.5.6. With route_localnet, which kube-proxy sets, the stack would accept 127.0.0.1.
func TestUnroutableDestinationsAreDropped(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for _, text := range []string{"224.0.0.1", "240.0.0.1", "255.255.255.255", "127.0.0.1", "ff02::1", "fe80::1", "febf::1"} {
		sent := between(ipv6.pod, addr(text))
		if sent.to.Is4() {
			sent.from = ipv4.pod
		}
		n.send(n.fromPod(sent.udp())).is(bpfOutcomeDROP_NOT_UNICAST)
		n.send(n.fromStack(sent.udp())).is(bpfOutcomeDROP_NOT_UNICAST)
	}
	n.send(n.at(podPort, ipv4.outbound().udp().frame(neighborPort.mac))).is(bpfOutcomeDROP_NOT_UNICAST)
}

func TestTheStacksMulticastReportsAreNotCounted(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	report := n.fromStack(icmp(netip.IPv6Unspecified(), addr("ff02::16"), 0, layers.ICMPv6TypeMLDv2MulticastListenerReportMessageV2<<8, 0, nil))
	report.frame = patched(report.frame, 0, 0x33, 0x33, 0, 0, 0, 0x16) // RFC 2464 §7
	n.send(report).passesUntouched()
}

func TestMalformedPacketsAreDropped(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	v4, v6 := ipv4.outbound().udp().frame(podPort.mac), ipv6.outbound().udp().frame(podPort.mac)
	mapped := netip.AddrFrom16(ipv4.remotePod.As16())
	for name, frame := range map[string][]byte{
		"IPv4 with version 6":           patched(v4, ethernetLength, 0x65),
		"IPv4 header of four words":     patched(v4, ethernetLength, 0x44),
		"IPv4 options past the end":     patched(v4, ethernetLength, 0x4f),
		"IPv4 length of 0":              patched(v4, ethernetLength+2, 0, 0),
		"IPv4 length within its header": patched(v4, ethernetLength+2, 0, 19),
		"IPv4 cut short":                v4[:len(v4)-1],
		"IPv6 with version 4":           patched(v6, ethernetLength, 0x40),
		"IPv6 cut short":                v6[:len(v6)-1],
		"IPv6 length of 0":              patched(ipv6.outbound().udp().withOptions(1).frame(podPort.mac), ethernetLength+4, 0, 0),
		"IPv6 to a mapped address":      patched(v6, ethernetLength+24, mapped.AsSlice()...),
		"IPv6 from a mapped address":    patched(v6, ethernetLength+8, mapped.AsSlice()...),
		"IPv6 options past the end":     patched(ipv6.outbound().udp().withOptions(1).frame(podPort.mac), ethernetLength+41, 200),
		"half a TCP header":             raw(ipv4.pod, ipv4.remotePod, layers.IPProtocolTCP, filler(10)).frame(podPort.mac),
		"half a UDP header":             raw(ipv6.pod, ipv6.remotePod, layers.IPProtocolUDP, filler(4)).frame(podPort.mac),
		"half an ICMP header":           raw(ipv6.pod, ipv6.remotePod, layers.IPProtocolICMPv6, filler(4)).frame(podPort.mac),
	} {
		n.subtest(t, name, func(_ *testing.T, n *node) { n.send(n.at(podPort, frame)).is(bpfOutcomeDROP_MALFORMED) })
	}
}

func TestAnEmptyIPv6PacketIsRouted(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	empty := raw(ipv6.pod, ipv6.neighbor, layers.IPProtocolNoNextHeader, nil)
	n.send(n.fromPod(empty)).reaches(neighborPort, empty.forwarded())
}

func TestTheNodesMarksStayOutOfPods(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		sent := between(f.node, f.pod).udp()
		marked := n.fromStack(sent)
		marked.context.Mark = 0x4000
		r := n.send(marked)
		r.reaches(podPort, sent)
		if r.mark != 0 {
			t.Errorf("the pod got mark %#x", r.mark)
		}
	})
}

func TestShapedPodsGoThroughTheirQueues(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		state := usualState()
		state.Attachments[0].Shaped, state.Attachments[0].AfterShaper = true, sparePort.Interface
		n.apply(state)

		out, in := f.outbound().udp(), f.inbound().udp()
		n.send(n.fromPod(out)).passesUntouched()
		n.send(n.fromPod(between(f.neighbor, f.remotePod).udp())).is(bpfOutcomeDROP_FORGED_SOURCE)
		n.send(n.at(sparePort, out.frame(sparePort.mac))).entersUnderlayAs(f.toPeer(out.forwarded()))
		n.send(n.fromUplink(f.fromPeer(in))).leaves(bpfOutcomeTO_SHAPED_POD, podPort.Index, in.forwarded().frame(podPort.mac))
	})
}

func TestNetworksWithTheSameAddressesStayApart(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		n.send(n.fromUplink(in.inside(peerNode, f.sid))).reaches(podPort, in.forwarded())
		n.send(n.fromUplink(in.inside(peerNode, f.tenantSID))).reaches(tenantPort, in.forwarded())
		n.send(n.at(tenantPort, between(f.pod, f.neighbor).udp().frame(tenantPort.mac))).is(bpfOutcomeDROP_NO_SUCH_POD)

		state := usualState()
		delete(state.TenantRoutes[tenant], f.peerBlock)
		n.apply(state)
		n.send(n.at(tenantPort, f.outbound().udp().frame(tenantPort.mac))).is(bpfOutcomeDROP_NO_ROUTE)
	})
}
