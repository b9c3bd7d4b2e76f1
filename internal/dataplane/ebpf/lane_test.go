package ebpf

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

const laneColor = 100

func anyPacket(color uint32) dataplane.Match {
	return dataplane.Match{Lane: "all", Color: color, Ports: dataplane.AnyPorts, DSCP: dataplane.AnyDSCP}
}

// colored gives the first pod the same matches for every destination, and laneColor a path through waypoint 1.
func colored(state dataplane.State, list ...dataplane.Match) dataplane.State {
	matches := dataplane.NewMatches(list)
	state.Policies[dataplane.PolicyKey{Endpoint: peerNode, Color: laneColor}] = through(waypoint(1))
	state.Coloring = dataplane.Coloring{
		Pods: map[dataplane.Leg]dataplane.ClassifierID{podPort.leg(): 1},
		Classifiers: map[dataplane.ClassifierID]dataplane.Classifier{1: {
			Peers: map[netip.Prefix]*dataplane.Matches{prefix("0.0.0.0/0"): matches, prefix("::/0"): matches}, NotesDSCP: true,
		}},
	}
	return state
}

func (r result) heads(want netip.Addr) {
	r.t.Helper()
	if r.is(bpfOutcomeTO_UNDERLAY) && r.destination() != want {
		r.t.Errorf("the first segment is %s, want %s", r.destination(), want)
	}
}

func TestALaneColorsItsOwnPodByEveryWayIn(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		n.apply(colored(f.serving(f.backends(1)...), anyPacket(laneColor)))
		sent := f.outbound().udp()
		n.send(n.fromPod(sent)).entersUnderlayAs(sent.forwarded().encaps(thisNode, waypoint(1), peerNode, f.peerSID))
		n.send(n.fromPod(f.toService().tcp(syn))).heads(waypoint(1))
		n.send(n.fromStack(f.outbound().port(1).udp())).heads(waypoint(1)) // as kube-proxy leaves it

		n.send(n.at(neighborPort, between(f.neighbor, f.remotePod).udp().frame(neighborPort.mac))).heads(peerNode)
		n.send(n.fromStack(between(f.node, f.remotePod).udp())).heads(peerNode)
	})
}

func TestAColorWithNoPathFallsBackOrDrops(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		sent, lost := f.outbound().udp(), anyPacket(laneColor+1)
		n.apply(colored(usualState(), lost))
		n.send(n.fromPod(sent)).heads(peerNode)
		n.apply(colored(steered(through(waypoint(2))), lost))
		n.send(n.fromPod(sent)).heads(waypoint(2))

		lost.Drop = true
		n.apply(colored(steered(through(waypoint(2))), lost))
		n.send(n.fromPod(sent)).is(bpfOutcomeDROP_LANE_HAS_NO_PATH)
		n.send(n.fromPod(between(f.pod, f.neighbor).udp())).is(bpfOutcomeTO_POD)

		lost.Color = 0 // another Lane has taken it
		n.apply(colored(steered(through(waypoint(2))), lost))
		n.send(n.fromPod(sent)).is(bpfOutcomeDROP_LANE_HAS_NO_PATH)
	})
}

func TestAColorOutranksAFamilysWholeTunnel(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		state, route := colored(usualState(), anyPacket(laneColor)), f.routeToPeer(false)
		route.Family = srv6.FamilyOf(f.pod)
		state.Routes[f.peerBlock] = route
		state.Policies[dataplane.PolicyKey{Endpoint: peerNode, Family: route.Family}] = through(waypoint(2))
		n.apply(state)
		n.send(n.fromPod(f.outbound().udp())).heads(waypoint(1))
	})
}

func TestFragmentsAndErrorsStayInTheirFlowsLane(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		match := anyPacket(laneColor)
		match.Ports = dataplane.PortRange{Protocol: dataplane.UDP, First: backendPort, Last: backendPort}
		n.apply(colored(usualState(), match))
		for _, fragment := range f.outbound().udpOfSize(2500).fragments(1) {
			n.send(n.fromPod(fragment)).heads(waypoint(1))
		}
		n.send(n.fromPod(portUnreachable(f.inbound().udp()))).heads(waypoint(1))
		n.send(n.fromPod(portUnreachable(f.inbound().port(1).udp()))).heads(peerNode)
	})
}

func TestRepliesFollowTheDSCPThatTheyAnswer(t *testing.T) {
	const expedited = 46
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		match := anyPacket(laneColor)
		match.Reply, match.DSCP = true, 1<<expedited
		n.apply(colored(usualState(), match))
		for _, step := range []struct {
			dscp uint8
			want netip.Addr
		}{{0, peerNode}, {expedited, waypoint(1)}, {10, peerNode}, {expedited, waypoint(1)}, {0, peerNode}} {
			n.send(n.fromUplink(f.fromPeer(f.inbound().udp().withClass(step.dscp<<2 | ect0)))).is(bpfOutcomeTO_POD)
			n.send(n.fromPod(f.outbound().udp())).heads(step.want)
			n.send(n.fromPod(f.outbound().port(1).udp().withClass(expedited << 2))).heads(peerNode)
		}
	})
}

func TestTheLastOfTheMostMatchesCounts(t *testing.T) {
	inBothFamilies(t, func(_ *testing.T, n *node, f family) {
		list := make([]dataplane.Match, dataplane.MaxMatches)
		list[len(list)-1] = anyPacket(laneColor)
		n.apply(colored(usualState(), list...))
		n.send(n.fromPod(f.outbound().udp())).heads(waypoint(1))
	})
}
