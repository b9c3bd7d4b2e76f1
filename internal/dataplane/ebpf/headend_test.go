package ebpf

import (
	"math"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

func TestEncapsulationWithEveryNumberOfWaypoints(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent, nodes := f.outbound().udp(), between(f.node, f.remotePod).udp().withHops(1)
		for routable, tunnel := range map[bool][]netip.Addr{false: {peerNode, f.peerSID}, true: {f.peerSID}} {
			for count := range srv6.MaxSegments - len(tunnel) + 1 {
				for _, reduced := range []bool{false, true} {
					policy := through(waypoints(count)...)
					policy.Reduced = reduced
					state := steered(policy)
					state.Routes[f.peerBlock] = f.routeToPeer(routable)
					n.apply(state)

					headend, segments := packet.encaps, slices.Concat(waypoints(count), tunnel)
					if reduced || (count == 0 && routable) { // one segment needs no SRH (RFC 8986 §5.1)
						headend = packet.encapsRed
					}
					n.send(n.fromPod(sent)).entersUnderlayAs(headend(sent.forwarded(), thisNode, segments...))
					n.send(n.fromStack(nodes)).entersUnderlayAs(headend(nodes, thisNode, segments...))
				}
			}
		}
	})
}

func TestAWholeTunnelSteersItsOwnFamilyToItsOwnSID(t *testing.T) {
	end := addr("5f11:2233:1a02:d4d6:7788:99aa:bbcc:ddee")
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for count := range srv6.MaxSegments {
			state, own := steered(through(waypoint(9))), srv6.FamilyOf(f.pod)
			route := f.routeToPeer(false)
			route.Family = own
			state.Routes[f.peerBlock] = route
			state.Policies[dataplane.PolicyKey{Endpoint: peerNode, Family: own}] = dataplane.Policy{
				Lists: []srv6.SegmentList{{Weight: 1, Waypoints: waypoints(count), End: end}},
			}
			n.apply(state)

			for _, sender := range families {
				headend, segments := packet.encaps, []netip.Addr{waypoint(9), peerNode, sender.peerSID}
				if sender == f {
					segments = append(waypoints(count), end)
				}
				if len(segments) == 1 {
					headend = packet.encapsRed
				}
				sent := sender.outbound().udp()
				n.send(n.fromPod(sent)).entersUnderlayAs(headend(sent.forwarded(), thisNode, segments...))
			}
		}
	})
}

func TestEveryProtocolIsRouted(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for _, build := range []func(flow) packet{
			flow.udp, flow.sctp,
			func(c flow) packet { return c.udpWith(nil) },
			func(c flow) packet { return c.tcp(syn) },
			func(c flow) packet { return echoRequest(c.from, c.to, 7) },
			func(c flow) packet { return raw(c.from, c.to, layers.IPProtocolGRE, filler(4)) },
			func(c flow) packet { return raw(c.from, c.to, layers.IPProtocolNoNextHeader, filler(1)) },
			func(c flow) packet {
				if p := c.udp(); c.from.Is4() {
					p.options = []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}}
					return p
				}
				return c.udp().withOptions(6)
			},
		} {
			out, in, local := build(f.outbound()), build(f.inbound()), build(between(f.pod, f.neighbor))
			n.send(n.fromPod(out)).entersUnderlayAs(f.toPeer(out.forwarded()))
			n.send(n.fromUplink(f.fromPeer(in))).reaches(podPort, in.forwarded())
			n.send(n.fromPod(local)).reaches(neighborPort, local.forwarded())
		}
	})
}

func TestListsShareFlowsByWeight(t *testing.T) {
	const flows, most = 2000, math.MaxUint32
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		for _, weights := range [][]uint32{{1, 3}, {1, most}, {most, 1}, {1, 2, 3, 4, 5, 6, 7, 8}, slices.Repeat([]uint32{most}, srv6.MaxLists)} {
			var policy dataplane.Policy
			total := 0.0
			for i, weight := range weights {
				policy.Lists = append(policy.Lists, srv6.SegmentList{Weight: weight, Waypoints: []netip.Addr{waypoint(i)}})
				total += float64(weight)
			}
			n.apply(steered(policy))

			taken := map[netip.Addr]float64{}
			for i := range flows {
				taken[n.run(n.fromPod(f.outbound().port(32768+i).udp())).destination()]++
			}
			for i, weight := range weights {
				share := float64(weight) / total
				if got, deviation := taken[waypoint(i)], math.Sqrt(flows*share*(1-share)); math.Abs(got-flows*share) > 4*deviation+0.5 {
					t.Errorf("weights %v: list %d took %.0f of %d flows, want about %.0f", weights, i, got, flows, flows*share)
				}
			}
		}
	})
}

// RFC 6438 §3
func TestFlowLabelIsSteadyForAFlowAndItsFragments(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		c := f.outbound()
		for _, packets := range [][]packet{
			append(c.udpOfSize(4096).fragments(1), c.udp(), c.udp().withClass(0xb9).withHops(9).withLabel(0x12345)),
			{c.tcp(syn), c.tcp(ack, filler(100)...), c.tcp(fin)},
		} {
			want := n.send(n.fromPod(packets[0])).label()
			for i, p := range packets {
				r := n.send(n.fromPod(p))
				r.entersUnderlayAs(f.toPeer(p.forwarded()))
				if r.label() != want || want == 0 {
					t.Errorf("packet %d has label %#x, and the flow's first had %#x", i, r.label(), want)
				}
			}
		}
	})
}

func TestFlowLabelsSpreadWithinOneList(t *testing.T) {
	const flows = 2000
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		n.apply(steered(dataplane.Policy{Lists: []srv6.SegmentList{{Weight: 1, Waypoints: waypoints(1)}, {Weight: 1}}}))
		var seen float64
		var setBits [19]float64 // the twentieth marks a tenant
		for i := range flows {
			r := n.run(n.fromPod(f.outbound().port(32768 + i).sctp()))
			if r.destination() != waypoint(0) {
				continue
			}
			seen++
			for bit := range setBits {
				setBits[bit] += float64(r.label() >> bit & 1)
			}
		}
		for bit, count := range setBits {
			if count <= 0.42*seen || count >= 0.58*seen {
				t.Errorf("bit %d is set in %.0f of %.0f labels, want about half", bit, count, seen)
			}
		}
	})
}

// RFC 6040 §4.1, RFC 2983 §3.1
func TestDSCPAndECNReachTheOuterHeader(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for class := range 256 {
			sent := f.outbound().udp().withClass(uint8(class))
			n.send(n.fromPod(sent)).entersUnderlayAs(f.toPeer(sent.forwarded()).withClass(uint8(class)))
		}
	})
}

func TestExpiredPacketsGoToTheStackUnchanged(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for _, hops := range []uint8{0, 1} {
			for _, sent := range []packet{f.outbound().udp().withHops(hops), between(f.pod, f.neighbor).udp().withHops(hops)} {
				n.wantInStack(n.send(n.fromPod(sent)), bpfOutcomeSTACK_HOP_LIMIT, sent)
			}
			in := f.inbound().udp().withHops(hops)
			n.wantInStack(n.send(n.fromUplink(f.fromPeer(in))), bpfOutcomeSTACK_HOP_LIMIT, in)
		}
		for _, hops := range []uint8{2, 255} {
			sent := f.outbound().udp().withHops(hops)
			n.send(n.fromPod(sent)).entersUnderlayAs(f.toPeer(sent.forwarded()))
		}
	})
}

// RFC 1624 §3: an incremental update must agree with a full one, also where the sum wraps.
func TestIPv4ChecksumWhereItWraps(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	sent := between(ipv4.pod, ipv4.neighbor).udp()
	for id := range math.MaxUint16 + 1 {
		sent.id = uint16(id)
		if highByte := sent.bytes()[10]; highByte >= 0xfe || highByte == 0 {
			n.send(n.fromPod(sent)).reaches(neighborPort, sent.forwarded())
		}
	}
}

func TestMTUHoldsForPacketsAndForGSOSegments(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		fits, over := f.outbound().udpOfSize(podMTU), f.outbound().udpOfSize(podMTU+1)
		n.send(n.fromPod(fits)).entersUnderlayAs(f.toPeer(fits.forwarded()))
		n.wantInStack(n.send(n.fromPod(over)), bpfOutcomeSTACK_TOO_BIG, over)

		timestamped := ack
		timestamped.Options = []layers.TCPOption{{OptionType: layers.TCPOptionKindTimestamps, OptionData: filler(8)}}
		const data = 2800
		for _, large := range []packet{f.outbound().tcp(timestamped, filler(data)...), f.outbound().udpWith(filler(data))} {
			segment := podMTU - (len(large.bytes()) - data)
			n.wantInStack(n.send(n.fromPod(large).segmentedAt(segment+1)), bpfOutcomeSTACK_TOO_BIG, large)
			// A test run's packet has no GSO type, so the kernel may refuse to grow it. It has passed the check by then.
			if r := n.send(n.fromPod(large).segmentedAt(segment)); r.Outcome != bpfOutcomeDROP_CANNOT_REWRITE {
				r.entersUnderlayAs(f.toPeer(large.forwarded()))
			}
		}
	})
}

func TestARouteBackIntoThePodNetworkIsNoUnderlay(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(steered(through(ipv6.remotePod)))
		n.send(n.fromPod(f.outbound().udp())).is(bpfOutcomeDROP_NO_UNDERLAY_ROUTE)
	})
}
