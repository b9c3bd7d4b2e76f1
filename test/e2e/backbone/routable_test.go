package backbone

import (
	"context"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// With routable locators a tunnel is its SID alone: no SRH without waypoints, and room for one more with them.
func TestRoutableLocators(t *testing.T) {
	b := newBed(t)
	t.Cleanup(func() { b.reinstall(t, injectorInDomain) })
	b.reinstall(t, injectorInDomain, "locators.routable=true")
	b.routable = true
	awaitLocatorRoutes(t)
	viaTwo := route{waypoints: harness.EndSIDs(5, 7), hosts: "r3 r4 r5 r6 r7 r8"}
	viaFive := route{waypoints: harness.EndSIDs(1, 4, 5, 6, 7), hosts: longest.hosts}

	t.Run("paths", func(t *testing.T) { b.expectToFollow(t, shortest, viaR5, viaFive) })
	t.Run("a node shifts a container", b.expectMasterToShift)
	t.Run("a binding SID", b.expectBindingSIDToSteer)
	t.Run("tshark", func(t *testing.T) { b.expectTsharkToDecode(t, shortest, viaFive) })
	t.Run("full size", func(t *testing.T) { b.expectFullSizeToFit(t, viaFive) })
	t.Run("offloads", func(t *testing.T) { b.expectBulkTCP(t, shortest, viaTwo) })
	t.Run("guards", b.expectGuards)
	t.Run("a narrow hop", func(t *testing.T) {
		const narrow, overhead = 1380, 40
		harness.EachFamily(t, func(t *testing.T, family harness.Family) {
			narrowLastLink(t, harness.DecapsulationSID(t, endpoint, family), narrow)
			b.expectToLearnFromUnderlay(t, b.echo(family), narrow-overhead)
		})
	})
}

// A node's End SID and the tunnel's share a container, and so need no SRH.
func (b bed) expectMasterToShift(t *testing.T) {
	steer(t, route{waypoints: []netip.Addr{harness.SID(t, master, v1alpha1.BehaviorEnd)}, reduced: true})
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		container := netip.MustParseAddr("5f00:0:1000:e000:1002:" + harness.Choose(family, "e004::", "e006::"))
		journeys, _ := b.client.Journeys(t, b.echo(family), 24)
		harness.AllEqual(t, "a flow's journey", journeys,
			append([]harness.Hop{{Router: "r3", Destination: container}}, shortest.journey(t, b.tunnel(t, family))...))
	})
}

// awaitLocatorRoutes waits for IS-IS to tell every router of every locator.
func awaitLocatorRoutes(t *testing.T) {
	t.Helper()
	for _, node := range harness.Nodes {
		sid := harness.SID(t, node, v1alpha1.BehaviorEnd)
		for _, router := range harness.Lab(t).Topology.WithRole(topology.Router) {
			harness.Eventually(t, router.Name+" to learn the locator of "+node, func() error {
				return harness.Host(t, router.Name).Do(func() error {
					_, err := netlink.RouteGet(sid.AsSlice())
					return err
				})
			})
		}
	}
}

// reinstall returns once the pods reach each other again.
func (b bed) reinstall(t *testing.T, values ...string) {
	t.Helper()
	harness.Must(t, harness.Lab(t).Install(context.WithoutCancel(t.Context()), values...))
	for _, family := range harness.Families {
		harness.Eventually(t, "the tunnels", func() error { return b.client.Probe("udp", b.echo(family)) })
	}
}
