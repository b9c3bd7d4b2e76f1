package backbone

import (
	"net/netip"
	"slices"
	"testing"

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
	viaR1    = route{waypoints: harness.EndSIDs(1), hosts: "r3 r2 r1 r2 r7 r8"}
	viaR5    = route{waypoints: harness.EndSIDs(5), hosts: "r3 r4 r5 r6 r8"}
	viaThree = route{waypoints: harness.EndSIDs(4, 6, 7), hosts: "r3 r4 r6 r7 r8"}
	// longest fills maxSegments, with the tunnel's two.
	longest = route{waypoints: harness.EndSIDs(1, 4, 5, 7), hosts: "r3 r2 r1 r2 r3 r4 r5 r6 r7 r8"}
)

// journey works out what each router on a route should see. A tunnel alone is always reduced.
func (r route) journey(t *testing.T, tunnel []netip.Addr) []harness.Hop {
	t.Helper()
	return harness.Journey(t, r.hosts, slices.Concat(r.waypoints, tunnel), r.reduced || len(r.waypoints) == 0)
}

func arrivingFor(to netip.AddrPort) func(harness.Packet) bool {
	return func(p harness.Packet) bool { return !p.Outgoing && len(p.Outer) > 0 && p.To() == to }
}

// expectRoute checks that many flows of each family all take a route, with the right SRH at every router.
func (b bed) expectRoute(t *testing.T, r route) {
	t.Helper()
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		journeys, _ := b.client.Journeys(t, b.echo(family), 24)
		harness.AllEqual(t, "a flow's journey", journeys, r.journey(t, b.tunnel(t, family)))
	})
}
