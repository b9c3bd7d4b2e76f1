package ebpf

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

func question(c flow, protocol string, size int) trace.Packet {
	return trace.Packet{Source: c.from, Destination: c.to, SourcePort: c.fromPort, DestinationPort: c.toPort, Protocol: protocol, Size: size}
}

func (n *node) wantTrace(asked trace.Packet, verdict trace.Verdict, reason string) trace.Result {
	n.t.Helper()
	got, err := n.Trace(asked)
	must(n.t, err)
	if got.Verdict != verdict || got.Reason != reason || got.Explanation == "" || (got.Encapsulation != nil) != (verdict == trace.VerdictEncapsulate || verdict == trace.VerdictForward) {
		n.t.Errorf("got %+v, want %s %s", got, verdict, reason)
	}
	return got
}

func TestTraceShowsWhatARealPacketGets(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(steered(through(waypoints(2)...)))
		c := f.outbound()
		for protocol, sent := range map[string]packet{"udp": c.udp(), "tcp": c.tcp(syn), "sctp": c.sctp(), "icmp": echoRequest(c.from, c.to, c.fromPort)} {
			want := &trace.Encapsulation{
				Tunnel:   v1alpha1.TunnelSRv6,
				Behavior: v1alpha1.EncapsulationFull, Source: thisNode, Overhead: 40 + 8 + 4*16, Interface: "uplink", NextHop: gateway,
				Segments:  []trace.Segment{{SID: waypoint(0)}, {SID: waypoint(1)}, {SID: peerNode}, {SID: f.peerSID}},
				FlowLabel: n.send(n.fromPod(sent)).label(),
			}
			got := n.wantTrace(question(c, protocol, 0), trace.VerdictEncapsulate, "")
			if diff := cmp.Diff(want, got.Encapsulation, cmpopts.EquateComparable(netip.Addr{})); diff != "" || got.MTU != podMTU {
				t.Errorf("%s, with MTU %d:\n%s", protocol, got.MTU, diff)
			}
		}
	})
}

func TestTraceVerdicts(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		for _, source := range []netip.Addr{f.pod, f.node} {
			to := func(destination netip.Addr) trace.Packet { return question(between(source, destination), "tcp", 0) }
			n.wantTrace(to(f.remotePod), trace.VerdictEncapsulate, "")
			n.wantTrace(to(f.neighbor), trace.VerdictDeliver, "")
			n.wantTrace(to(f.outside), trace.VerdictStack, "OutsidePodNetwork")
			n.wantTrace(to(f.node), trace.VerdictStack, "NodeAddress")
			n.wantTrace(to(f.vacant), trace.VerdictDrop, "NoSuchPod")
			n.wantTrace(to(f.unrouted), trace.VerdictDrop, "NoRoute")
		}
		if _, err := n.Trace(question(between(f.pod, other(f).pod), "tcp", 0)); err == nil {
			t.Error("traced a packet from one family to the other")
		}

		shaped := usualState()
		shaped.Attachments[0].AfterShaper, shaped.Attachments[0].MAC = sparePort.Interface, sparePort.mac
		n.apply(shaped)
		n.wantTrace(question(f.outbound(), "tcp", 0), trace.VerdictEncapsulate, "")
	})
}

func TestTraceFindsTheMTUToTheByte(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for _, mtu := range []int{podMTU, 8856} {
			state := usualState()
			state.Node.MTU = mtu
			n.apply(state)
			for _, c := range []flow{f.outbound(), between(f.node, f.remotePod)} {
				for _, protocol := range []string{"tcp", "udp", "sctp", "icmp"} {
					n.wantTrace(question(c, protocol, mtu), trace.VerdictEncapsulate, "")
					n.wantTrace(question(c, protocol, mtu+1), trace.VerdictStack, "TooBig")
					n.wantTrace(question(c, protocol, 65535), trace.VerdictStack, "TooBig")
				}
			}
		}
	})
}

func TestTraceBeforeTheFirstApply(t *testing.T) {
	t.Parallel()
	n := newBareNode(t)
	n.start()
	_, err := n.Trace(question(ipv4.outbound(), "tcp", 0))
	wantError(t, err, "not set up yet")
}
