package bench

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/capture"
)

// verifyChain holds what the gateway saw against the functions' counters, and against what crossed the router.
func (r *rig) verifyChain(test trafficTest, traffic load, clock *cpuClock) error {
	before, err := r.sentByFunctions()
	if err != nil {
		return err
	}
	var taps []tap
	for _, n := range r.nodes {
		taps = append(taps, tap{r.router(), n.routerPort()})
	}
	seen, err := overhear(traffic.briefly(clock), append(taps, tap{r.server().namespace, linkIn})...)
	if err != nil {
		return err
	}
	after, err := r.sentByFunctions()
	if err != nil {
		return err
	}

	pods := capture.Ends{Source: r.client().address, Destination: r.server().address}
	there, back := 0, 0
	for _, packet := range seen[len(taps)] {
		switch packet.Outer {
		case pods:
			there++
		case pods.Reversed():
			back++
		}
	}
	if there == 0 {
		return errors.New("the gateway saw none of the client's packets")
	}
	usedGSO := slices.ContainsFunc(seen[len(taps)], func(packet capture.Packet) bool { return packet.Length > r.underlayMTU() })
	if want := test.usesGSO && !r.variant.lineup.ethernet; usedGSO != want {
		return fmt.Errorf("GSO is %t, and should be %t", usedGSO, want)
	}
	for i, s := range r.functions() {
		if on, returned := after[i].on-before[i].on, after[i].back-before[i].back; on < there || returned < back {
			return fmt.Errorf("%s passed %d packets on and %d back, but the gateway got %d and sent %d", s.name, on, returned, there, back)
		}
	}
	for i, n := range r.nodes {
		if err := r.checkCrossings(seen[i], pods); err != nil {
			return annotate("the uplink of "+n.name, err)
		}
	}
	return errors.Join(r.checkFirewalls(), r.checkConntrack(), r.checkPodMTU())
}

// passed counts the packets that a function has sent towards the gateway, and towards the client.
type passed struct{ on, back int }

func (r *rig) sentByFunctions() ([]passed, error) {
	counts := make([]passed, len(r.functions()))
	read := func(name string, into *int) func() error {
		return onLink(name, func(link netlink.Link) error { *into = int(link.Attrs().Statistics.TxPackets); return nil })
	}
	for i, s := range r.functions() {
		if err := s.do(read(linkOut, &counts[i].on), read(linkIn, &counts[i].back)); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// checkCrossings wants the pods' packets on an uplink in the variant's tunnel, or not at all if there is one node.
func (r *rig) checkCrossings(packets []capture.Packet, pods capture.Ends) error {
	crossed := false
	for _, packet := range packets {
		// A capture does not look into a frame, and nothing else in the rig has an SRH.
		isFrame := r.variant.lineup.ethernet && packet.Tunnel == capture.WithSRH
		if !isFrame && packet.Inner != pods && packet.Inner != pods.Reversed() {
			continue
		}
		if !r.variant.lineup.spread {
			return errors.New("the pods' packets left their node")
		} else if packet.Tunnel != r.variant.tunnel {
			return fmt.Errorf("the router saw %s, and should see %s", packet.Tunnel, r.variant.tunnel)
		}
		crossed = true
	}
	if r.variant.lineup.spread && !crossed {
		return errors.New("the router saw none of the pods' packets")
	}
	return nil
}

// checkFirewalls relies on conntrack being off in a namespace until a rule asks for it.
func (r *rig) checkFirewalls() error {
	firewalls, _ := r.firewalls()
	for _, s := range firewalls {
		if tracked, err := s.tracks(r.client().address); err != nil {
			return err
		} else if !tracked {
			return fmt.Errorf("the firewall of %s has not seen the pods' flow", s.name)
		}
	}
	return nil
}
