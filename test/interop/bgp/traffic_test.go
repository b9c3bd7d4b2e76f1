//go:build interop

package bgp

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// bed is a client on the headend, a bystander on master, and an echo server on the endpoint.
type bed struct{ client, bystander, server harness.Pod }

func newBed(t *testing.T) bed {
	t.Helper()
	pods := harness.SharedPods(t,
		harness.NewPod("client", headend), harness.NewPod("bystander", master), harness.NewPod("server", endpoint))
	pods[2].Serve(t, harness.EchoPort)
	return bed{pods[0], pods[1], pods[2]}
}

func (b bed) echo(family harness.Family) netip.AddrPort { return b.server.At(family, harness.EchoPort) }

func endSIDs(routers ...string) (sids []netip.Addr) {
	for _, router := range routers {
		sids = append(sids, loopbackOf(router))
	}
	return sids
}

// segmentsBy returns the segments that lead to the endpoint's pods by way of some routers.
func segmentsBy(t *testing.T, family harness.Family, by ...string) []netip.Addr {
	t.Helper()
	return append(endSIDs(by...), addressOf(t, endpoint), harness.DecapsulationSID(t, endpoint, family))
}

// watchUplink captures where a node's packets enter the backbone.
func watchUplink(t *testing.T, node string) *harness.Capture {
	t.Helper()
	return harness.Host(t, harness.Lab(t).Topology.LinksOf(node)[0].B.Host).Capture(t, "to-"+node)
}

// awaitPath waits until a pod's datagrams are echoed, having left with the segments for those routers. TCP must follow.
func (b bed) awaitPath(t *testing.T, from harness.Pod, by ...string) {
	t.Helper()
	uplink := watchUplink(t, from.Node())
	for _, family := range harness.Families {
		to, want := b.echo(family), segmentsBy(t, family, by...)
		harness.Eventually(t, fmt.Sprintf("%s from %s by way of %v", family, from.Name, by), func() error {
			uplink.Reset(t)
			if err := from.Probe("udp", to); err != nil {
				return err
			}
			return harness.Differ(want, uplink.Await(t, 1, harness.To(to))[0].SegmentsAhead())
		})
		harness.Must(t, from.Echo("tcp", to, 64<<10))
		for _, packet := range uplink.Packets(t, harness.To(to)) {
			harness.Must(t, harness.Differ(want, packet.SegmentsAhead()))
		}
	}
}

// awaitNoTunnel waits until the client's datagrams get no answer, and its node puts none of them in a tunnel.
func (b bed) awaitNoTunnel(t *testing.T, to func(harness.Family) netip.AddrPort) {
	t.Helper()
	uplink := watchUplink(t, headend)
	for _, family := range harness.Families {
		harness.Eventually(t, fmt.Sprint("the tunnel to ", to(family), " to go"), func() error {
			uplink.Reset(t)
			answered := b.client.Probe("udp", to(family)) == nil
			tunnelled := slices.ContainsFunc(uplink.Packets(t, harness.To(to(family))), func(p harness.Packet) bool { return len(p.Outer) > 0 })
			if answered || tunnelled {
				return fmt.Errorf("answered: %t, tunnelled: %t", answered, tunnelled)
			}
			return nil
		})
	}
}
