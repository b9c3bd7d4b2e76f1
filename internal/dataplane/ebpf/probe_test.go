package ebpf

import (
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
)

func probe(from, to netip.Addr) packet {
	return flow{from, to, dataplane.ProbePort, dataplane.ProbePort}.udpWith(filler(dataplane.ProbeLen))
}

func TestAProbeIsTurnedRound(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	back := probe(thisNode, waypoint(0)).withSRH(2, waypoint(0), peerNode, peerEndSID).withLabel(0x12345)
	for _, outer := range []packet{back.inside(peerNode, probeSID), back.encaps(peerNode, thisNode, probeSID)} {
		n.send(n.fromUplink(outer)).leaves(bpfOutcomeTO_UNDERLAY, uplink.Index, back.frame(uplink.mac))
	}

	viaUs := probe(thisNode, endSID).withSRH(1, endSID, peerEndSID)
	n.send(n.fromUplink(viaUs.inside(peerNode, probeSID))).leaves(bpfOutcomeRECEIVE_AGAIN, uplink.Index, viaUs.frame(uplink.mac))
}

func TestTheProbeSIDRelaysNothingElse(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	for _, payload := range []packet{
		probe(peerNode, waypoint(0)),
		probe(ipv4.node, ipv4.remotePod),
		between(thisNode, peerNode).udpWith(filler(dataplane.ProbeLen)),
		flow{thisNode, peerNode, 1, dataplane.ProbePort}.udpWith(filler(dataplane.ProbeLen + 1)),
		probe(thisNode, peerNode).inside(thisNode, peerNode),
	} {
		n.send(n.fromUplink(payload.inside(peerNode, probeSID))).is(bpfOutcomeDROP_WRONG_PAYLOAD)
	}
	n.send(n.fromUplink(probe(thisNode, peerNode).inside(stranger, probeSID))).is(bpfOutcomeDROP_OUTSIDE_DOMAIN)
	n.send(n.fromUplink(probe(thisNode, peerNode).encaps(peerNode, probeSID, waypoint(0)))).is(bpfOutcomeDROP_BAD_SRH)
	n.send(n.fromUplink(probe(thisNode, nowhere).inside(peerNode, probeSID))).is(bpfOutcomeDROP_NO_UNDERLAY_ROUTE)
}

func monotonic(t *testing.T) time.Duration {
	var now unix.Timespec
	must(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return time.Duration(now.Nano())
}

func TestAnAnswerWaitsForTheAgentWithItsTimeOfArrival(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	drain := func() (all []dataplane.Answer) {
		answers, err := n.Answers()
		must(t, err)
		must(t, answers.Drain(func(a dataplane.Answer) { all = append(all, a) }))
		return all
	}

	before := monotonic(t)
	for _, back := range []packet{probe(peerNode, probeSID), probe(peerNode, thisNode).withSRH(1, thisNode, probeSID)} {
		if r := n.send(n.fromUplink(back)); r.is(bpfOutcomePROBE_ANSWERED) && len(r.counted) > 0 {
			t.Errorf("an answer was counted as %v", r.counted)
		}
	}
	n.send(n.fromUplink(probe(stranger, probeSID))).is(bpfOutcomeDROP_OUTSIDE_DOMAIN)
	after := monotonic(t)

	got := drain()
	if again := drain(); len(got) != 2 || len(again) != 0 {
		t.Fatalf("got %d answers and then %d, want 2 and none", len(got), len(again))
	}
	for _, answer := range got {
		if answer.Payload != [dataplane.ProbeLen]byte(filler(dataplane.ProbeLen)) || answer.Arrived < before || answer.Arrived > after {
			t.Errorf("got %+v, sent between %d and %d", answer, before, after)
		}
	}
}
