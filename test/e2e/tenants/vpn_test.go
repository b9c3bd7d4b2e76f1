package tenants

import (
	"fmt"
	"net/netip"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/lab/edge"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

var customerAddresses = harness.Addresses("10.20.0.9", "fd00:20::9")

func awaitImports(t *testing.T, network string, want int64) {
	t.Helper()
	await(t, network+"'s imported routes", want, func() int64 { return statusOf(t, network).ImportedRoutes })
}

func heardBy(t *testing.T, edge harness.Edge) []*bgp.VPNRoute {
	t.Helper()
	routes, err := edge.Heard()
	harness.Must(t, err)
	return routes
}

func TestACustomerTalksWithPodsAndServices(t *testing.T) {
	blue, red := newTwins(t)
	degraded := func() string {
		return meta.FindStatusCondition(statusOf(t, "blue").Conditions, v1alpha1.ConditionDegraded).Message
	}
	await(t, "what blue lacks", "on worker1: no BGPPeer has a session with the node that carries VPN routes", degraded)
	edge := harness.StartEdge(t, "pe1", targets["blue"], customerAddresses...)
	await(t, "what blue lacks", "", degraded)
	customer := edge.Site.Serve(t, harness.EchoPort)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		reach(t, blue.client.Place, customer.Address(family))
		for _, to := range []netip.AddrPort{blue.echo.Address(family), web(family), blue.service.Address(family)} {
			reach(t, edge.Site, to)
			harness.Must(t, edge.Site.Echo("tcp", to, 1<<20))
			harness.Must(t, edge.Site.Echo("udp", to, 4000))
			harness.Equal(t, "the source that the pod sees", sourceSeenBy(t, blue.echo), edge.Site.Address(family))
		}
		if red.client.Probe("tcp", customer.Address(family)) == nil {
			t.Error("red reaches blue's customer")
		}
	})
	harness.Equal(t, "who reached red's server", len(red.echo.Clients()), 0)
}

func TestAPrefixOfTwoRoutersIsBalancedAndSurvivesEither(t *testing.T) {
	blue, _ := newTwins(t)
	var edges []harness.Edge
	var sites []*harness.Server
	for _, name := range []string{"pe1", "pe2"} {
		edges = append(edges, harness.StartEdge(t, name, targets["blue"], customerAddresses...))
		sites = append(sites, edges[len(edges)-1].Site.Serve(t, harness.EchoPort))
	}
	// answering says which sites answer 40 new flows, all of which must be.
	answering := func(want string) {
		t.Helper()
		for _, family := range harness.Families {
			await(t, "the sites that answer", want, func() string {
				sites[0].Clients()
				sites[1].Clients()
				for range 40 {
					if err := blue.client.Probe("udp", sites[0].Address(family)); err != nil {
						return err.Error()
					}
				}
				return fmt.Sprint(len(sites[0].Clients()) >= 10, len(sites[1].Clients()) >= 10)
			})
		}
	}

	answering("true true")
	traced := harness.SixlaneJSON[[]trace.Result](t, "trace", "--network", "blue", "blue-client", customerAddresses[0].String())[0]
	harness.Equal(t, "the next hops that a trace shows", len(traced.Route.NextHops), 2)
	harness.Must(t, edges[0].Advertise())
	answering("false true")
	harness.Must(t, edges[0].Advertise(edge.HostRoutes(customerAddresses...)...))
	harness.Must(t, edges[1].Leave())
	answering("true false")
	harness.Must(t, edges[0].Advertise())
	awaitImports(t, "blue", 0)
}

func TestTheColourCommunityChoosesTheSRPolicy(t *testing.T) {
	blue, _ := newTwins(t)
	router := harness.StartEdge(t, "pe1", targets["blue"], customerAddresses...)
	customer, routers := router.Site.Serve(t, harness.EchoPort), harness.WatchRouters(t)
	harness.Create(t, &v1alpha1.SRPolicy{ObjectMeta: metav1.ObjectMeta{Name: "to-pe1"}, Spec: v1alpha1.SRPolicySpec{
		Endpoint: router.Address.String(), Color: 200,
		Paths: []v1alpha1.CandidatePath{{SegmentLists: []v1alpha1.SegmentList{{Segments: []v1alpha1.IPv6Address{"fcff:5::1"}}}}},
	}})
	harness.Must(t, router.Advertise(
		edge.Route{Prefix: cidr.Only(customerAddresses[0]), Colors: []uint32{300, 200}}, edge.Route{Prefix: cidr.Only(customerAddresses[1])}))

	for family, way := range map[harness.Family]string{harness.IPv4: "r3 r4 r5 r6 r7", harness.IPv6: "r3 r2 r7"} {
		await(t, "the way", way, func() string { return routersOf(t, routers, blue.client.Place, customer.Address(family)) })
	}
}
