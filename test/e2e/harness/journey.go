package harness

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// EndSIDs returns those of the backbone's routers, by number.
func EndSIDs(routers ...int) []netip.Addr {
	var sids []netip.Addr
	for _, n := range routers {
		sids = append(sids, netip.MustParseAddr(fmt.Sprintf("fcff:%d::1", n)))
	}
	return sids
}

// Hop is the outer header with which a packet arrived at a router.
type Hop struct {
	Router       string
	Destination  netip.Addr
	Segments     []netip.Addr
	SegmentsLeft int
}

// Journey works out what each router should see of a packet that passes some hosts, such as "r3 master r3 r2".
func Journey(t testing.TB, hosts string, segments []netip.Addr, reduced bool) (hops []Hop) {
	t.Helper()
	listed := segments
	if reduced {
		listed = append([]netip.Addr(nil), segments[1:]...)
	}
	for name := range strings.FieldsSeq(hosts) {
		host, err := Lab(t).Topology.Host(name)
		Must(t, err)
		own := host.Loopback
		if host.Role == topology.Node {
			own = []netip.Addr{Host(t, name).Address(IPv6), SID(t, name, v1alpha1.BehaviorEnd)}
		} else {
			hops = append(hops, Hop{name, segments[0], listed, len(segments) - 1})
		}
		for slices.Contains(own, segments[0]) {
			segments = segments[1:]
		}
	}
	return hops
}

// Routers has a capture on every router.
type Routers map[string]*Capture

// WatchRouters captures until the test ends.
func WatchRouters(t testing.TB) Routers {
	t.Helper()
	captures := Routers{}
	for _, router := range Lab(t).Topology.WithRole(topology.Router) {
		captures[router.Name] = Host(t, router.Name).Capture(t, AnyInterface)
	}
	return captures
}

// Journeys returns the way that the tunnelled packets which match have gone, by flow. Each flow must have had one.
func (r Routers) Journeys(t testing.TB, match func(Packet) bool) (journeys [][]Hop) {
	t.Helper()
	type sighting struct {
		Hop
		hopLimit uint8
	}
	flows := map[[2]netip.AddrPort][]sighting{}
	for router, capture := range r {
		for _, p := range capture.Packets(t, func(p Packet) bool { return !p.Outgoing && len(p.Outer) > 0 && match(p) }) {
			flow, outer := [2]netip.AddrPort{p.From(), p.To()}, p.Outer[0]
			flows[flow] = append(flows[flow], sighting{Hop{router, outer.Destination, outer.Segments, outer.SegmentsLeft}, outer.HopLimit})
		}
	}
	for _, seen := range flows {
		slices.SortFunc(seen, func(a, b sighting) int { return cmp.Compare(b.hopLimit, a.hopLimit) })
		var hops []Hop
		for _, s := range seen {
			hops = append(hops, s.Hop)
		}
		journeys = append(journeys, hops)
	}
	return journeys
}

// Journeys has one datagram echoed on each of so many flows, and returns the way that each went, and came back.
func (p Place) Journeys(t testing.TB, to netip.AddrPort, flows int) (there, back [][]Hop) {
	t.Helper()
	routers, ours := WatchRouters(t), map[netip.AddrPort]bool{}
	for range flows {
		socket := p.Dial(t, "udp", to)
		ours[LocalAddress(socket)] = true
		Must(t, Exchange(socket, 32))
	}
	there = routers.Journeys(t, func(p Packet) bool { return p.Protocol == layers.IPProtocolUDP && p.To() == to && ours[p.From()] })
	back = routers.Journeys(t, func(p Packet) bool { return p.Protocol == layers.IPProtocolUDP && p.From() == to && ours[p.To()] })
	Equal(t, "flows that the routers saw, each way", []int{len(there), len(back)}, []int{flows, flows})
	return there, back
}

// AwaitWays waits until new flows to an echo server pass some routers, such as "r3 r2 r7 r8", and others on the way back.
func (p Place) AwaitWays(t testing.TB, to netip.AddrPort, there, back string) {
	t.Helper()
	routers := WatchRouters(t)
	Eventually(t, fmt.Sprintf("the ways from %s to %s", p.Name, to), func() error {
		socket := p.Dial(t, "udp", to)
		if err := Attempt(socket, 32); err != nil {
			return err
		}
		way := func(match func(Packet) bool) string {
			var names []string
			for _, hop := range slices.Concat(routers.Journeys(t, match)...) {
				names = append(names, hop.Router)
			}
			return strings.Join(names, " ")
		}
		from := LocalAddress(socket)
		if went, came := way(func(p Packet) bool { return p.From() == from }), way(To(from)); went != there || came != back {
			return fmt.Errorf("they are %q and %q, want %q and %q", went, came, there, back)
		}
		return nil
	})
}
