package tenants

import (
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTwinsRunIdenticalFlowsAndNothingCrosses(t *testing.T) {
	blue, red := newTwins(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, protocol := range []string{"tcp", "udp"} {
			for i, to := range []netip.AddrPort{blue.echo.Address(family), web(family)} {
				from := blue.client.At(family, uint16(40000+i))
				inBlue, inRed := blue.client.DialFrom(t, protocol, from, to), red.client.DialFrom(t, protocol, from, to)
				// Sizes that differ, in fragments for UDP, and each checked byte for byte.
				for range 3 {
					harness.Must(t, harness.Exchange(inBlue, 4000))
					harness.Must(t, harness.Exchange(inRed, 3000))
				}
				want := map[string]int{"tcp": 1, "udp": 3}[protocol]
				harness.Equal(t, "what each server heard", []int{len(blue.echo.Clients()), len(red.echo.Clients())}, []int{want, want})
			}
		}
	})

	red.echo.Stop()
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		harness.Must(t, blue.client.Echo("tcp", web(family), 4<<20))
		if red.client.Probe("tcp", blue.echo.Address(family)) == nil || red.client.Probe("udp", web(family)) == nil {
			t.Error("red's client was answered, though only blue's server runs")
		}
	})
}

func TestAPodCannotSendItsOwnPacketsToAnotherNetworksSID(t *testing.T) {
	blue, red := newTwins(t)
	edge := harness.StartEdge(t, "pe1", targets["red"], customerAddresses...)
	awaitImports(t, "red", 2)
	atCustomer, node := edge.Site.Serve(t, harness.EchoPort), harness.Host(t, topology.Worker1)
	outer := func(link string) netip.Addr { return blue.client.On(t, link).Address(harness.IPv6) }

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for server, sid := range map[*harness.Server]netip.Addr{
			red.echo:   harness.TenantSID(t, "red", topology.Worker2, family),
			atCustomer: edge.SID(srv6.ParseFamily(string(family))),
		} {
			inner := harness.Datagram(t, red.client.At(family, 999), server.Address(family), "let me in")
			forms := func(source netip.Addr) [][]byte {
				return [][]byte{harness.Encapsulate(t, source, []netip.Addr{sid}, inner), harness.Tunnel(t, source, sid, inner)}
			}
			for _, link := range []string{"eth0", "eth1"} {
				send := blue.client.WireOn(t, link)
				for _, packet := range slices.Concat(forms(outer(link)), forms(node.Address(harness.IPv6))) {
					send(packet)
				}
			}
			// The very same from a member of the SR domain gets in, and comes last.
			node.SendIPv6(t, harness.Tunnel(t, node.Address(harness.IPv6), sid, harness.Datagram(t, red.client.At(family, 1000), server.Address(family), "hello")))
			var heard []netip.AddrPort
			await(t, "the node's packet", true, func() bool {
				heard = append(heard, server.Clients()...)
				return slices.Contains(heard, red.client.At(family, 1000))
			})
			harness.Equal(t, "who was heard", heard, []netip.AddrPort{red.client.At(family, 1000)})
		}
	})
}

func TestANodeWithNoPodHoldsNothingOfANetwork(t *testing.T) {
	newTwins(t)
	routes := func(node string) int64 {
		tables := harness.Report(t, node).Tables
		return tables[slices.IndexFunc(tables, func(table v1alpha1.TableUsage) bool { return table.Name == "tenantRoutes" })].Used
	}
	await(t, "worker1 to have routes", true, func() bool { return routes(topology.Worker1) > 0 })
	await(t, "the master's routes", 0, func() int64 { return routes(topology.Master) })
}

func TestARestartDropsNothing(t *testing.T) {
	blue, _ := newTwins(t)
	edge := harness.StartEdge(t, "pe1", targets["blue"], customerAddresses...)
	reach(t, edge.Site, web(harness.IPv4))
	reach(t, edge.Site, blue.echo.Address(harness.IPv6))
	fromPod := blue.client.StartStreams(t, blue.echo.Address(harness.IPv4), web(harness.IPv6))
	fromCustomer := edge.Site.StartStreams(t, web(harness.IPv4), blue.echo.Address(harness.IPv6))

	agent := harness.AgentOf(t, topology.Worker2)
	agent.Kill(t, "KILL")
	agent.Successor(t)
	harness.Kubectl(t, "wait", "--for=condition=Ready", "bgppeer/"+edge.BGPPeer().Name)
	fromPod()
	fromCustomer()
}

func TestALostShareComesBackAsItWas(t *testing.T) {
	blue, _ := newTwins(t)
	before := harness.Shares(t, "blue")[topology.Worker2]
	harness.Kubectl(t, "delete", "networkshare", "blue."+topology.Worker2, "--wait=false")
	await(t, "the leases", len(before.Leases), func() int { return len(harness.Shares(t, "blue")[topology.Worker2].Leases) })
	harness.Equal(t, "the share", harness.Shares(t, "blue")[topology.Worker2], before)
	reach(t, blue.client.Place, blue.echo.Address(harness.IPv4))
}
