package backbone

import (
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestAServiceFlowTakesTheSRPolicyOfItsBackend(t *testing.T) {
	client := newBed(t).client
	far, near := harness.NewPod("far", endpoint), harness.NewPod("near", master)
	far.Labels = near.Labels
	pods := harness.StartPods(t, far, near)
	steered, unsteered := pods[0].Serve(t, harness.EchoPort), pods[1].Serve(t, harness.EchoPort)
	service := harness.CreateService(t, harness.NewService("two-ways", pods[0]))
	service.AwaitBackends(t, headend, 2)
	steer(t, viaR5)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		uplink := harness.Host(t, headend).Capture(t, topology.Uplink)
		for range 32 {
			harness.Must(t, client.Echo("udp", service.Address(family), 32))
		}
		tunnelTo := func(node string) []netip.Addr {
			return []netip.Addr{addressOf(t, node), harness.DecapsulationSID(t, node, family)}
		}
		for server, want := range map[*harness.Server][]netip.Addr{
			steered:   slices.Concat(viaR5.waypoints, tunnelTo(endpoint)),
			unsteered: tunnelTo(master),
		} {
			for _, packet := range uplink.Await(t, 1, harness.To(server.Address(family))) {
				harness.Equal(t, "the segments to "+packet.Destination.String(), packet.SegmentsAhead(), want)
			}
		}
	})
}
