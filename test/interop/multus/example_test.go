//go:build interop

package multus_test

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/e2e/multus"
)

// roam checks that the gateway has followed, since a late packet from its old address would take the client back there.
const roam = `wg set wg0 peer "$(wg show wg0 peers)" endpoint "$0"
	ping -c 1 -W 1 172.16.0.80
	wg show wg0 endpoints | grep -F "$0"`

func TestTheVPNGatewayCarriesAnOutsideClientIntoTheOffice(t *testing.T) {
	demo := harness.PlayDemo(t, "demo vpn-gateway")
	harness.Contains(t, demo.Shown, "<- the Service", "Hello, 172.16.0.10", "Hello, fd00:172::10")

	client, intranet := demo.Host("ce1"), demo.Host("pod/intranet")
	intranet.Addresses = harness.Addresses("172.16.0.80", "fd00:172::80")
	nat, server := harness.Addresses("172.16.0.10", "fd00:172::10"), intranet.Serve(t, harness.EchoPort)

	for _, service := range harness.Addresses("198.51.100.10", "2001:db8:5::10") {
		t.Run("WireGuard over "+string(harness.FamilyOf(service)), func(t *testing.T) {
			endpoint := netip.AddrPortFrom(service, 51820)
			harness.Eventually(t, "the client to roam", func() error {
				return demo.Lab.NodeCommand(t.Context(), client.Name, "sh", "-ec", roam, endpoint.String()).Run()
			})
			provider := demo.Host("pe1").Capture(t, "eth0")

			harness.EachFamily(t, func(t *testing.T, family harness.Family) {
				multus.Converse(t, client, server.Address(family))
				multus.ExpectClient(t, server, family.Pick(nat))
			})
			provider.Await(t, 1, harness.To(endpoint))
			inClear := provider.Packets(t, func(p harness.Packet) bool {
				return len(p.Outer) > 0 && p.From() != endpoint && p.To() != endpoint
			})
			harness.Equal(t, "the tunnelled packets that are not WireGuard's", len(inClear), 0)
		})
	}

	harness.Contains(t, demo.FollowSuggestions(t), "bytes from 172.16.0.80", "endpoint: [2001:db8:c::2]:", "of worker2 into transit")
}
