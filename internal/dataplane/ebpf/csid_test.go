package ebpf

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

func addrs(texts ...string) (all []netip.Addr) {
	for _, text := range texts {
		all = append(all, addr(text))
	}
	return all
}

// RFC 9800 §6.2
func TestTheHeadendPacksTheTunnelIntoTheLastContainer(t *testing.T) {
	const plain = "fd77:1:2:3:4:5:6:7"
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		for _, c := range []struct {
			block, sid      string
			routable        bool
			waypoints, want []netip.Addr
		}{
			{
				"5f11:2233::/32", "5f11:2233:1a02:e4e6::", true,
				addrs("5f11:2233:101::"), addrs("5f11:2233:101:1a02:e4e6::"),
			}, {
				"5f11:2233::/32", "5f11:2233:1a02:e4e6::", true,
				addrs("5f11:2233:101::", "5f11:2233:102::", "5f11:2233:103::", "5f11:2233:104::"), addrs("5f11:2233:101:102:103:104:1a02:e4e6"),
			}, {
				"5f11:2233::/32", "5f11:2233:1a02:e4e6::", true,
				addrs("5f11:2233:101:e0e1::", "5f11:2233:102:e0e2::", "5f11:2233:103::"), addrs("5f11:2233:101:e0e1:102:e0e2:103:0", "5f11:2233:1a02:e4e6::"),
			}, {
				"5f11:2233::/32", "5f11:2233:1a02:e4e6::", true,
				addrs("5f11:2233:101::", "5f11:2233:102::", plain, "5f11:2233:103::"), addrs("5f11:2233:101:102::", plain, "5f11:2233:103:1a02:e4e6::"),
			}, {
				"5f11:2233::/32", "5f11:2233:1a02:e4e6::", false,
				addrs("5f11:2233:101::", "5f11:2233:102::"), addrs("5f11:2233:101:102::", peerNode.String(), "5f11:2233:1a02:e4e6::"),
			},
			{"5f11::/16", "5f11:1a02:e4e6::", true, addrs("5f11:101::"), addrs("5f11:101:1a02:e4e6::")},
			{"5f11:1:2:3::/64", "5f11:1:2:3:1a02:e4e6::", true, addrs("5f11:1:2:3:101:e0e1::"), addrs("5f11:1:2:3:101:e0e1:1a02:e4e6")},
		} {
			for _, reduced := range []bool{false, true} {
				tunnel := srv6.Tunnel{Endpoint: peerNode, SID: addr(c.sid), Routable: c.routable}
				list := srv6.CSIDBlocks{prefix(c.block)}.Pack(srv6.SegmentList{Weight: 1, Waypoints: c.waypoints}, tunnel)
				state := steered(dataplane.Policy{Lists: []srv6.SegmentList{list}, Reduced: reduced})
				state.Routes[f.peerBlock] = dataplane.Route{Kind: dataplane.RouteTunnel, Tunnel: tunnel}
				n.apply(state)

				headend, sent := packet.encaps, f.outbound().udp()
				if reduced || len(c.want) == 1 {
					headend = packet.encapsRed
				}
				n.send(n.fromPod(sent)).entersUnderlayAs(headend(sent.forwarded(), thisNode, c.want...))
			}
		}
	})
}

// compressible gives the node SIDs that can stand in a container.
func compressible(block string) dataplane.State {
	state := usualState()
	state.Node.Locator = srv6.NewLocator(prefix(block), 0x1a01)
	for behavior, sid := range state.Node.Locator.SIDs() {
		state.SIDs[sid] = dataplane.SID{Behavior: behavior}
	}
	state.SIDs[state.Node.Locator.BindingSID(0x1f1)] = state.SIDs[bindingSID]
	return state
}

// RFC 9800 §4.1.1
func TestEndShiftsAContainer(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		in := f.inbound().udp()
		for _, c := range []struct{ block, arrives, leaves string }{
			{"5f11::/16", "5f11:1a01:e000:101:102:103:104:105", "5f11:101:102:103:104:105::"},
			{"5f11:2233::/32", "5f11:2233:1a01:e000:101:102:103:104", "5f11:2233:101:102:103:104::"},
			{"5f11:2233::/32", "5f11:2233:1a01:e000:101::", "5f11:2233:101::"},
			{"5f11:1:2::/48", "5f11:1:2:1a01:e000:101:102:103", "5f11:1:2:101:102:103::"},
			{"5f11:1:2:3::/64", "5f11:1:2:3:1a01:e000:101:102", "5f11:1:2:3:101:102::"},
		} {
			n.apply(compressible(c.block))
			arrives, leaves := addr(c.arrives), addr(c.leaves)
			n.send(n.fromUplink(in.inside(peerNode, arrives))).leaves(bpfOutcomePASS, 0, in.inside(peerNode, leaves).frame(uplink.mac))
			n.send(n.fromUplink(in.encaps(peerNode, arrives, f.peerSID))).
				leaves(bpfOutcomePASS, 0, in.inside(peerNode, leaves).withSRH(1, arrives, f.peerSID).frame(uplink.mac))
			n.send(n.fromUplink(in.inside(stranger, arrives))).is(bpfOutcomeDROP_OUTSIDE_DOMAIN)
		}

		n.apply(compressible("5f11:2233::/32"))
		n.send(n.fromUplink(in.inside(peerNode, addr("5f11:2233:1a01:e000:1a01:e004::")))).
			leaves(bpfOutcomeRECEIVE_AGAIN, uplink.Index, in.inside(peerNode, addr("5f11:2233:1a01:e004::")).frame(uplink.mac))
		for _, unknown := range addrs("5f11:2233:1a01:eeee:101::", "5f11:2233:1a01:e004:101::", "5f11:2233:1a01:e006::1") {
			n.send(n.fromUplink(in.inside(peerNode, unknown))).is(bpfOutcomeDROP_UNKNOWN_SID)
		}
	})
}

// RFC 9800 §4.1.4
func TestABindingSIDShiftsAContainerAndSteers(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(compressible("5f11:2233::/32"))
		in := f.inbound().udp()
		shifted := in.inside(peerNode, addr("5f11:2233:1a02:e004::")).forwarded()
		n.send(n.fromUplink(in.inside(peerNode, addr("5f11:2233:1a01:f1f1:1a02:e004::")))).
			entersUnderlayAs(shifted.encaps(thisNode, waypoint(0), peerNode, peerEndSID))
	})
}
