package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/capture"
)

// verify runs a load briefly, and checks that the variant carries it as it claims. The capture ends before any
// timing starts.
func (r *rig) verify(test trafficTest, traffic load, clock *cpuClock) error {
	if r.variant.lineup != nil {
		return r.verifyChain(test, traffic, clock)
	}
	seen, err := overhear(traffic, clock, tap{r.router, r.nodes[0].routerPort()})
	if err != nil {
		return err
	}
	return errors.Join(r.checkPackets(seen[0], test), r.checkConntrack(), r.checkPodMTU())
}

// tap is a place for a capture.
type tap struct {
	namespace
	link string
}

// overhear returns the packets of a few exchanges, for each tap. The last is open only while all the others are.
func overhear(traffic load, clock *cpuClock, taps ...tap) (seen [][]capture.Packet, err error) {
	const exchanges = 4
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	wires := make([]*capture.Capture, len(taps))
	for i, t := range taps {
		if err := t.do(func() (err error) { wires[i], err = capture.Open(t.link); return err }); err != nil {
			return nil, err
		}
		opened.add(wires[i])
	}
	for range exchanges {
		if _, err := traffic.measure(clock, 0); err != nil {
			return nil, err
		}
	}
	seen = make([][]capture.Packet, len(taps))
	for i, wire := range slices.Backward(wires) {
		if seen[i], err = wire.Drain(); err != nil {
			return nil, err
		}
	}
	return seen, nil
}

func (r *rig) checkPackets(packets []capture.Packet, test trafficTest) error {
	pods := capture.Ends{Source: r.client().address, Destination: r.server().address}
	longest := 0
	for _, packet := range packets {
		if packet.Inner != pods && packet.Inner != pods.Reversed() {
			continue
		}
		if packet.Tunnel != r.variant.tunnel {
			return fmt.Errorf("the router saw %s, and should see %s", packet.Tunnel, r.variant.tunnel)
		}
		if err := r.variant.headend.check(packet.Outer.Destination); err != nil {
			return err
		}
		longest = max(longest, packet.Length)
	}
	if longest == 0 {
		return errors.New("the router saw none of the pods' packets")
	}
	if usedGSO := longest > underlayMTU; usedGSO != test.usesGSO {
		return fmt.Errorf("the longest packet at the router had %d bytes: GSO is %t, and should be %t", longest, usedGSO, test.usesGSO)
	}
	return nil
}

func (r *rig) checkConntrack() error {
	for i, n := range r.nodes {
		if tracked, err := n.tracks(r.client().address); err != nil {
			return err
		} else if tracked != r.variant.conntrack[i] {
			return fmt.Errorf("on %s conntrack of the pods' flow is %t, and should be %t", n.name, tracked, r.variant.conntrack[i])
		}
	}
	return nil
}

// tracks says whether conntrack holds a flow from an address.
func (n namespace) tracks(source netip.Addr) (bool, error) {
	var flows []*netlink.ConntrackFlow
	err := n.do(func() (err error) {
		flows, err = netlink.ConntrackTableList(netlink.ConntrackTable, netlink.FAMILY_V4)
		return annotate("listing conntrack", err)
	})
	return slices.ContainsFunc(flows, func(flow *netlink.ConntrackFlow) bool { return flow.Forward.SrcIP.Equal(source.AsSlice()) }), err
}

func (r *rig) checkPodMTU() error {
	check := func(link netlink.Link) error {
		if mtu := link.Attrs().MTU; mtu != r.podMTU {
			return fmt.Errorf("a pod's MTU is %d, and should be %d", mtu, r.podMTU)
		}
		return nil
	}
	client, server := r.client(), r.server()
	return errors.Join(client.do(onLink(cmp.Or(client.link, uplink), check)), server.do(onLink(cmp.Or(server.link, uplink), check)))
}

// explain adds what Sixlane has dropped to a failure.
func (r *rig) explain(failure error) error {
	for _, n := range r.nodes {
		if n.plane == nil {
			continue
		}
		stats, err := n.plane.Stats()
		if len(stats.Drops) > 0 {
			err = errors.Join(err, fmt.Errorf("%s dropped %v", n.name, stats.Drops))
		}
		failure = errors.Join(failure, err)
	}
	return fmt.Errorf("%s: %w", r.variant.name, failure)
}
