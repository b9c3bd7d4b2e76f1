package backbone

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// route is a list of waypoints, and the hosts that IS-IS then leads a packet through.
type route struct {
	waypoints []netip.Addr
	hosts     string
	reduced   bool
}

var (
	shortest = route{hosts: "r3 r2 r7 r8"}
	viaR1    = route{waypoints: endSIDs(1), hosts: "r3 r2 r1 r2 r7 r8"}
	viaR5    = route{waypoints: endSIDs(5), hosts: "r3 r4 r5 r6 r8"}
	viaThree = route{waypoints: endSIDs(4, 6, 7), hosts: "r3 r4 r6 r7 r8"}
	// longest fills maxSegments, with the tunnel's two.
	longest = route{waypoints: endSIDs(1, 4, 5, 7), hosts: "r3 r2 r1 r2 r3 r4 r5 r6 r7 r8"}
)

func endSIDs(routers ...int) []netip.Addr {
	var sids []netip.Addr
	for _, n := range routers {
		sids = append(sids, netip.MustParseAddr(fmt.Sprintf("fcff:%d::1", n)))
	}
	return sids
}

// hop is the outer header with which a packet arrived at a router.
type hop struct {
	Router       string
	Destination  netip.Addr
	Segments     []netip.Addr
	SegmentsLeft int
}

// journey works out what each router on a route should see.
func (r route) journey(t *testing.T, tunnel []netip.Addr) []hop {
	t.Helper()
	segments := slices.Concat(r.waypoints, tunnel)
	listed := segments
	if r.reduced || len(r.waypoints) == 0 { // a tunnel alone is always reduced
		listed = append([]netip.Addr(nil), segments[1:]...)
	}
	var hops []hop
	for host := range strings.FieldsSeq(r.hosts) {
		if host != master {
			hops = append(hops, hop{host, segments[0], listed, len(segments) - 1})
		}
		for own := endSIDsOf(t, host); slices.Contains(own, segments[0]); {
			segments = segments[1:]
		}
	}
	return hops
}

func endSIDsOf(t *testing.T, name string) []netip.Addr {
	t.Helper()
	host, err := harness.Lab(t).Topology.Host(name)
	harness.Must(t, err)
	if host.Role == topology.Node {
		return []netip.Addr{addressOf(t, name), harness.SID(t, name, v1alpha1.BehaviorEnd)}
	}
	return host.Loopback
}

// routers has a capture on every router.
type routers map[string]*harness.Capture

func watchRouters(t *testing.T) routers {
	t.Helper()
	captures := routers{}
	for _, router := range harness.Lab(t).Topology.WithRole(topology.Router) {
		captures[router.Name] = harness.Host(t, router.Name).Capture(t, harness.AnyInterface)
	}
	return captures
}

// sighting is a packet's arrival at a router.
type sighting struct {
	router string
	harness.Packet
}

// sightings returns the tunnelled packets for a destination, by flow. The hop limit puts them in the order of travel.
func (r routers) sightings(t *testing.T, to netip.AddrPort) map[netip.AddrPort][]sighting {
	t.Helper()
	flows := map[netip.AddrPort][]sighting{}
	for router, capture := range r {
		for _, packet := range capture.Packets(t, arrivingFor(to)) {
			flows[packet.From()] = append(flows[packet.From()], sighting{router, packet})
		}
	}
	for _, seen := range flows {
		slices.SortFunc(seen, func(a, b sighting) int { return cmp.Compare(b.Outer[0].HopLimit, a.Outer[0].HopLimit) })
	}
	return flows
}

func arrivingFor(to netip.AddrPort) func(harness.Packet) bool {
	return func(p harness.Packet) bool { return !p.Outgoing && len(p.Outer) > 0 && p.To() == to }
}

func hopsOf(sightings []sighting) []hop {
	var hops []hop
	for _, s := range sightings {
		hops = append(hops, hop{s.router, s.Outer[0].Destination, s.Outer[0].Segments, s.Outer[0].SegmentsLeft})
	}
	return hops
}

// journeys has one datagram echoed on each of so many flows, and returns the way that each went.
func (b bed) journeys(t *testing.T, family harness.Family, flows int) [][]hop {
	t.Helper()
	captures := watchRouters(t)
	for range flows {
		harness.Must(t, harness.Exchange(b.client.Dial(t, "udp", b.echo(family)), 32))
	}
	var journeys [][]hop
	for _, seen := range captures.sightings(t, b.echo(family)) {
		journeys = append(journeys, hopsOf(seen))
	}
	harness.Equal(t, "flows that the routers saw", len(journeys), flows)
	return journeys
}

// expectRoute checks that many flows of each family all take a route, with the right SRH at every router.
func (b bed) expectRoute(t *testing.T, r route) {
	t.Helper()
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		want := r.journey(t, b.tunnel(t, family))
		for _, got := range b.journeys(t, family, 24) {
			if harness.Equal(t, "a flow's journey", got, want); t.Failed() {
				return
			}
		}
	})
}
