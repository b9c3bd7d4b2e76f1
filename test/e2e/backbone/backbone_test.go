// Package backbone tests what Sixlane puts on the wire, across eight routers that are not ours.
//
//	r1 ─ r2 ───────── r7 ──┐
//	     │            │    r8 ─ worker2
//	     r3 ─ r4 ──── r6 ──┘
//	     │     └─ r5 ─┘
//	     master, worker1, injector
package backbone

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	master   = topology.Master
	headend  = topology.Worker1
	endpoint = topology.Worker2

	injectorInDomain = "srDomain.prefixes={fd00:0:34::/64}"
	underlayMTU      = harness.UnderlayMTU
	podMTU           = 1356
	sinkPort         = harness.SinkPort
)

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "e2e-backbone", Topology: "backbone", Values: lab.Values{injectorInDomain}})
}

// bed is a client on the headend, and an echo server on the endpoint.
type bed struct {
	client, server harness.Pod
	// routable says which form the tunnels have.
	routable bool
}

func newBed(t *testing.T) bed {
	t.Helper()
	pods := harness.SharedPods(t, harness.NewPod("client", headend), harness.NewPod("server", endpoint))
	pods[1].Serve(t, harness.EchoPort)
	return bed{client: pods[0], server: pods[1]}
}

func (b bed) echo(family harness.Family) netip.AddrPort { return b.server.At(family, harness.EchoPort) }

func (b bed) crossing() harness.Crossing { return harness.Crossing{Client: b.client, Server: b.server} }

// tunnel returns the segments that every list to the endpoint ends in.
func (b bed) tunnel(t *testing.T, family harness.Family) []netip.Addr {
	t.Helper()
	sid := harness.DecapsulationSID(t, endpoint, family)
	if b.routable {
		return []netip.Addr{sid}
	}
	return []netip.Addr{addressOf(t, endpoint), sid}
}

func addressOf(t *testing.T, host string) netip.Addr {
	t.Helper()
	return harness.Host(t, host).Address(harness.IPv6)
}

// fullPayload returns the size of the datagram that just fills the pod MTU.
func fullPayload(family harness.Family) int {
	return podMTU - harness.Choose(family, 20, 40) - 8
}

// addRoute gives a host an IPv6 route until the test ends.
func addRoute(t *testing.T, host string, route ...string) {
	t.Helper()
	place := harness.Host(t, host)
	place.Run(t, "ip", append([]string{"-6", "route", "add"}, route...)...)
	t.Cleanup(func() { place.Run(t, "ip", append([]string{"-6", "route", "delete"}, route...)...) })
}
