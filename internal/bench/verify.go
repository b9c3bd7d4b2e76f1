package bench

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/capture"
)

// verify runs a load briefly, and checks that the variant carries it as it claims. The capture ends before any
// timing starts.
func (r *rig) verify(test trafficTest, traffic load, clock *cpuClock) error {
	const exchanges = 4
	var wire *capture.Capture
	if err := r.router.do(func() (err error) { wire, err = capture.Open(r.nodes[0].routerPort()); return err }); err != nil {
		return err
	}
	defer wire.Close()
	for range exchanges {
		if _, err := traffic.measure(clock, 0); err != nil {
			return err
		}
	}
	packets, err := wire.Drain()
	if err != nil {
		return err
	}
	return errors.Join(r.checkPackets(packets, test), r.checkConntrack(), r.checkPodMTU())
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
	fromClient := func(flow *netlink.ConntrackFlow) bool { return flow.Forward.SrcIP.Equal(r.client().address.AsSlice()) }
	for i, n := range r.nodes {
		var flows []*netlink.ConntrackFlow
		if err := n.do(func() (err error) {
			flows, err = netlink.ConntrackTableList(netlink.ConntrackTable, netlink.FAMILY_V4)
			return annotate("listing conntrack", err)
		}); err != nil {
			return err
		}
		if tracked := slices.ContainsFunc(flows, fromClient); tracked != r.variant.conntrack[i] {
			return fmt.Errorf("on %s conntrack of the pods' flow is %t, and should be %t", n.name, tracked, r.variant.conntrack[i])
		}
	}
	return nil
}

func (r *rig) checkPodMTU() error {
	check := onLink(uplink, func(link netlink.Link) error {
		if mtu := link.Attrs().MTU; mtu != r.podMTU {
			return fmt.Errorf("a pod's MTU is %d, and should be %d", mtu, r.podMTU)
		}
		return nil
	})
	return errors.Join(r.client().do(check), r.server().do(check))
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
