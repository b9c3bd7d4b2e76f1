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
	seen, err := overhear(traffic.briefly(clock), r.links()[0])
	if err != nil {
		return err
	}
	sent, err := r.checkLink(seen[0], 0)
	if err != nil {
		return err
	}
	return errors.Join(r.checkGSO(sent, test), r.checkStreams(sent, test), r.checkConntrack(), r.checkPodMTU())
}

// briefly makes a few exchanges.
func (l load) briefly(clock *cpuClock) func() error {
	const exchanges = 4
	return func() error {
		for range exchanges {
			if _, err := l.measure(clock, 0); err != nil {
				return err
			}
		}
		return nil
	}
}

// checkJourney follows a datagram that fills the pods' MTU, and its reply, over every link of the underlay.
func (r *rig) checkJourney() error {
	d, err := r.openDatagrams(1, r.podMTU-udpHeaders)
	if err != nil {
		return err
	}
	defer d.Close()
	seen, err := overhear(d.roundTrip, r.links()...)
	if err != nil {
		return err
	}
	var first capture.Packet
	for link, packets := range seen {
		sent, err := r.checkLink(packets, link)
		if err != nil {
			return err
		}
		routers := link
		if link == 0 {
			first = sent[0]
		} else if r.sameSubnet {
			routers = 0
		}
		if got := first.HopLimit - sent[0].HopLimit; got != routers {
			return fmt.Errorf("on link %d a packet had passed %d routers, and should have passed %d", link, got, routers)
		}
		if got := sent[0].Length - sent[0].Overhead; got != r.podMTU {
			return fmt.Errorf("on link %d a full packet had %d bytes, and should have %d", link, got, r.podMTU)
		}
	}
	return nil
}

// tap is a place for a capture.
type tap struct {
	namespace
	link string
}

// overhear returns the packets of some traffic, for each tap. The last is open only while all the others are.
func overhear(traffic func() error, taps ...tap) (seen [][]capture.Packet, err error) {
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	wires := make([]*capture.Capture, len(taps))
	for i, t := range taps {
		if err := t.do(func() (err error) { wires[i], err = capture.Open(t.link); return err }); err != nil {
			return nil, err
		}
		opened.add(wires[i])
	}
	if err := traffic(); err != nil {
		return nil, err
	}
	seen = make([][]capture.Packet, len(taps))
	for i, wire := range slices.Backward(wires) {
		if seen[i], err = wire.Drain(); err != nil {
			return nil, err
		}
	}
	return seen, nil
}

// checkLink holds the pods' packets on one link against the variant's claims, and returns those that the client sent.
func (r *rig) checkLink(packets []capture.Packet, link int) (sent []capture.Packet, err error) {
	pods := capture.Ends{Source: r.client().address, Destination: r.server().address}
	for _, packet := range packets {
		// Where only the headend is measured, the replies take no waypoints.
		isReply := packet.Inner == pods.Reversed() && !r.headendAlone
		if packet.Inner == pods {
			sent = append(sent, packet)
		} else if !isReply {
			continue
		}
		if packet.Tunnel != r.variant.tunnel {
			return nil, fmt.Errorf("the router saw %s, and should see %s", packet.Tunnel, r.variant.tunnel)
		}
		if overIPv6 := packet.Outer.Source.Is6(); packet.Tunnel == capture.VXLAN && overIPv6 != r.variant.overIPv6 {
			return nil, fmt.Errorf("VXLAN over IPv6 is %t, and should be %t", overIPv6, r.variant.overIPv6)
		}
		if err := r.variant.path.check(packet, link, isReply); err != nil {
			return nil, fmt.Errorf("on link %d %w", link, err)
		}
	}
	if len(sent) == 0 {
		return nil, errors.New("the router saw none of the pods' packets")
	}
	return sent, nil
}

func (r *rig) checkGSO(sent []capture.Packet, test trafficTest) error {
	longest := slices.MaxFunc(sent, func(a, b capture.Packet) int { return a.Length - b.Length }).Length
	if usedGSO, want := longest > r.underlayMTU(), test.usesGSO && !r.noOffloads; usedGSO != want {
		return fmt.Errorf("the longest packet at the router had %d bytes: GSO is %t, and should be %t", longest, usedGSO, want)
	}
	if isBig := longest-sent[0].Overhead > longestIP+1; isBig != r.variant.bigTCP {
		return fmt.Errorf("the longest packet at the router had %d bytes: BIG TCP is %t, and should be %t", longest, isBig, r.variant.bigTCP)
	}
	return nil
}

func (r *rig) checkStreams(sent []capture.Packet, test trafficTest) error {
	ports := map[uint16]bool{}
	for _, packet := range sent {
		ports[packet.SourcePort] = true
	}
	if len(ports) != r.streams() && test.name != testServiceConnect {
		return fmt.Errorf("the router saw %d streams, and should see %d", len(ports), r.streams())
	}
	return nil
}

func (r *rig) checkConntrack() error {
	for i, n := range r.nodes {
		// With no Sixlane, both the Service and the NetworkPolicy need it.
		want := r.variant.conntrack[i] || (r.policed && n.plane == nil)
		if tracked, err := n.tracks(r.client().address); err != nil {
			return err
		} else if tracked != want {
			return fmt.Errorf("on %s conntrack of the pods' flow is %t, and should be %t", n.name, tracked, want)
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
	for _, v := range r.vpps {
		failure = errors.Join(failure, v.complaints())
	}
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
