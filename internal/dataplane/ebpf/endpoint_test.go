package ebpf

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/testenv"
)

// RFC 8986 §4.6, §4.7
func TestEndDTDeliversEveryFormOfTunnel(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, outer := range []packet{
			in.inside(peerNode, f.sid),
			in.inside(peerNode, f.sid).withHops(1),
			in.encaps(peerNode, f.sid),
			in.encaps(peerNode, thisNode, f.sid),
			in.encapsRed(peerNode, thisNode, f.sid),
			in.encapsRed(peerNode, thisNode, f.sid).withOptions(2),
			in.inside(peerNode, f.sid).withSRH(0, append(waypoints(15), f.sid)...),
			in.inside(peerNode, thisNode).withSRH(1, append(waypoints(14), thisNode, f.sid)...),
			in.inside(peerNode, f.sid).fragment(1, 0, len(in.bytes())), // whole after all (RFC 8200 §4.5)
		} {
			n.send(n.fromUplink(outer)).reaches(podPort, in.forwarded())
		}
	})
}

func TestEndDTRefusals(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, c := range []struct {
			outer packet
			want  bpfOutcome
		}{
			{in.encaps(peerNode, f.sid, waypoint(0)), bpfOutcomeDROP_BAD_SRH}, // S02: not the last segment
			{in.inside(peerNode, other(f).sid), bpfOutcomeDROP_WRONG_PAYLOAD},
			{between(peerNode, f.sid).udp(), bpfOutcomeDROP_WRONG_PAYLOAD},
			{raw(peerNode, f.sid, in.inside(peerNode, f.sid).next, filler(10)), bpfOutcomeDROP_MALFORMED},
			{raw(peerNode, f.sid, in.inside(peerNode, f.sid).next, other(f).inbound().udp().bytes()), bpfOutcomeDROP_MALFORMED},
			{in.inside(peerNode, f.sid).fragment(1, 0, 48), bpfOutcomeDROP_FRAGMENTED_TUNNEL},
			{in.inside(peerNode, f.sid).fragment(1, 8, 48), bpfOutcomeDROP_FRAGMENTED_TUNNEL},
			// A tunnel leads to this node's pods, and never on.
			{f.fromPeer(between(f.remotePod, f.outside).udp()), bpfOutcomeDROP_NO_SUCH_POD},
			{f.fromPeer(f.outbound().udp()), bpfOutcomeDROP_NO_SUCH_POD},
		} {
			n.send(n.fromUplink(c.outer)).is(c.want)
		}
	})
}

const notECT, ect1, ect0, congested, dropped = 0, 1, 2, 3, 0xff

// ecnAfterTunnel is figure 4 of RFC 6040, by the inner field and then the outer.
var ecnAfterTunnel = [4][4]uint8{
	notECT:    {notECT: notECT, ect0: notECT, ect1: notECT, congested: dropped},
	ect0:      {notECT: ect0, ect0: ect0, ect1: ect1, congested: congested},
	ect1:      {notECT: ect1, ect0: ect1, ect1: ect1, congested: congested},
	congested: {notECT: congested, ect0: congested, ect1: congested, congested: congested},
}

func TestCongestionMarksComeBackIn(t *testing.T) {
	const innerDSCP, outerDSCP = 46 << 2, 10 << 2
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for inner, row := range ecnAfterTunnel {
			for outer, want := range row {
				in := f.inbound().udp().withClass(innerDSCP | uint8(inner)).withLabel(0xabcde)
				r := n.send(n.fromUplink(f.fromPeer(in).withClass(outerDSCP | uint8(outer))))
				if want == dropped {
					r.is(bpfOutcomeDROP_CONGESTION)
				} else {
					r.reaches(podPort, in.withClass(innerDSCP|want).forwarded())
				}
			}
		}
	})
}

// RFC 8986 §4.1. The stack, which forwards the packet, takes one from its hop limit.
func TestEndMovesToTheNextSegment(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, active := range []netip.Addr{thisNode, endSID} {
			for _, entries := range [][]netip.Addr{{active, waypoint(1), f.peerSID}, {waypoint(1), f.peerSID}} {
				n.send(n.fromUplink(in.inside(peerNode, active).withSRH(2, entries...))).
					leaves(bpfOutcomePASS, 0, in.inside(peerNode, waypoint(1)).withSRH(1, entries...).frame(uplink.mac))
			}
			n.send(n.fromUplink(in.encaps(peerNode, active, bindingSID, f.peerSID))).leaves(bpfOutcomeRECEIVE_AGAIN, uplink.Index,
				in.inside(peerNode, bindingSID).withSRH(1, active, bindingSID, f.peerSID).frame(uplink.mac))
			n.send(n.fromUplink(in.encaps(peerNode, active, unknownSID))).is(bpfOutcomeRECEIVE_AGAIN) // never back into the underlay
		}
	})
}

// RFC 8754 §4.3.1.1
func TestInconsistentSRHsAreDropped(t *testing.T) {
	const srh = ethernetLength + 40
	const length, segmentsLeft, lastEntry = srh + 1, srh + 3, srh + 4
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, active := range []netip.Addr{thisNode, endSID, bindingSID} {
			good := in.encaps(peerNode, active, waypoint(1)).frame(uplink.mac)
			for _, frame := range [][]byte{
				patched(good, segmentsLeft, 3),
				patched(good, lastEntry, 2),
				patched(good, length, 3),
				patched(good, length, 0),
				in.encaps(peerNode, active, addr("ff02::1")).frame(uplink.mac),
				in.encaps(peerNode, active, gateway).frame(uplink.mac),
			} {
				n.send(n.at(uplink, frame)).is(bpfOutcomeDROP_BAD_SRH)
			}
			n.send(n.at(uplink, patched(good, length, 200))).is(bpfOutcomeDROP_MALFORMED)
		}
		n.send(n.fromUplink(in.encaps(peerNode, thisNode))).is(bpfOutcomeDROP_BAD_SRH)
	})
}

// RFC 8986 §4.16.3
func TestEndAsTheLastSegmentDecapsulates(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		carried := f.fromPeer(f.inbound().udp().withClass(ect0))
		for _, outer := range []packet{carried.inside(peerNode, endSID), carried.inside(peerNode, endSID).withSRH(0, waypoint(0), endSID)} {
			n.send(n.fromUplink(outer)).leaves(bpfOutcomeRECEIVE_AGAIN, uplink.Index, carried.frame(uplink.mac))
			n.send(n.fromUplink(outer.withClass(congested))).
				leaves(bpfOutcomeRECEIVE_AGAIN, uplink.Index, carried.withClass(congested).frame(uplink.mac))
		}
		n.send(n.fromUplink(ipv4.inbound().udp().inside(peerNode, endSID))).is(bpfOutcomeDROP_WRONG_PAYLOAD)
	})
}

// RFC 8986 §4.13, §4.14
func TestBindingSIDSteersIntoItsSRPolicy(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp().withClass(0xb9)
		arriving := in.encaps(peerNode, bindingSID, f.peerSID)
		advanced := in.inside(peerNode, f.peerSID).withSRH(0, bindingSID, f.peerSID).forwarded()
		n.send(n.fromUplink(arriving)).entersUnderlayAs(advanced.encaps(thisNode, waypoint(0), peerNode, peerEndSID))

		n.send(n.fromUplink(arriving.withHops(1))).is(bpfOutcomeDROP_HOP_LIMIT)
		n.send(n.fromUplink(in.inside(peerNode, bindingSID))).is(bpfOutcomeDROP_BAD_SRH)

		state, reduced := usualState(), through(waypoints(2)...)
		reduced.Reduced = true
		state.Policies[dataplane.PolicyKey{Endpoint: peerNode, Color: bindingColor}] = reduced
		n.apply(state)
		n.send(n.fromUplink(arriving)).entersUnderlayAs(advanced.encapsRed(thisNode, waypoint(0), waypoint(1), peerNode, peerEndSID))
	})
}

// RFC 8754 §5.1
func TestOnlyTheSRDomainMayAddressSIDs(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, source := range []netip.Addr{stranger, peerNode.Next(), ipv6.remotePod} {
			for _, outer := range []packet{
				in.inside(source, f.sid),
				in.inside(source, endSID),
				in.encapsRed(source, thisNode, f.sid),
				in.encapsRed(source, thisNode, f.sid).withOptions(5),
				in.encaps(source, thisNode, waypoint(0)),
				in.encaps(source, bindingSID, f.peerSID),
			} {
				n.send(n.fromUplink(outer)).is(bpfOutcomeDROP_OUTSIDE_DOMAIN)
			}
		}

		widened := usualState()
		widened.Domain = append(widened.Domain, prefix("fd99::/16"))
		n.apply(widened)
		n.send(n.fromUplink(in.inside(stranger, f.sid))).reaches(podPort, in.forwarded())
	})
}

func hostTraffic() [][]byte {
	ssh := between(stranger, thisNode).tcp(syn)
	frames := [][]byte{
		patched(ssh.frame(uplink.mac), 12, 0x08, 0x06), // ARP's EtherType
		ssh.frame(uplink.mac)[:60],
		ipv6.fromPeer(ipv6.inbound().udp()).frame(sparePort.mac), // overheard
	}
	for _, p := range append(between(stranger, thisNode).udpOfSize(3000).fragments(1),
		ssh, ssh.withOptions(9),
		between(ipv4.outside, addr("192.0.2.1")).tcp(syn),
		echoRequest(stranger, thisNode, 1),
		echoRequest(gateway, addr("ff02::1"), 1),
		portUnreachable(between(thisNode, stranger).udp()),
		tooBig(stranger, thisNode, 1400, between(thisNode, stranger).udpOfSize(1200).bytes()),
		raw(stranger, thisNode, layers.IPProtocolESP, filler(64)),
		ipv4.inbound().udp().inside(stranger, thisNode),              // the host's own tunnel
		ipv6.inbound().udp().encaps(stranger, peerNode, waypoint(0)), // in transit
	) {
		frames = append(frames, p.frame(uplink.mac))
	}
	return frames
}

func TestHostTrafficPassesUntouched(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for _, frame := range hostTraffic() {
		n.send(n.at(uplink, frame)).passesUntouched()
	}
	n.unconfigure()
	for _, frame := range hostTraffic() {
		n.send(n.at(uplink, frame)).passesUntouched()
	}
}

// Some NICs hand over the sum of the whole packet, and the kernel trusts us to keep it true.
func TestRewritesKeepTheNICsChecksumTrue(t *testing.T) {
	const checksumComplete = 1 << 2 // BPF_F_TEST_SKB_CHECKSUM_COMPLETE
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		in := f.inbound().udp().withClass(ect0)
		for i, outer := range []packet{
			f.fromPeer(in), f.fromPeer(in).withClass(congested),
			in.encaps(peerNode, endSID, waypoint(0)),
			f.fromPeer(in).inside(peerNode, endSID).withClass(congested),
		} {
			a := n.fromUplink(outer)
			_, err := a.program.Run(&ebpf.RunOptions{Data: a.frame, Context: a.context, Flags: checksumComplete})
			if errors.Is(err, unix.EINVAL) {
				testenv.Unavailable(t, "needs Linux 6.11, whose test runs can check a packet's sum")
			} else if err != nil {
				t.Errorf("packet %d: %v", i, err)
			}
		}
	})
}
