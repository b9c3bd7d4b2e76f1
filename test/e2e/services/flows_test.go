package services

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// The tests here are the traps of translated and direct flows' sharing tables and ports, whoever translates.

// A balanced flow's port moves down by this much, from the ephemeral range to just below it.
const portShift = 28232

// The earlier flow's entry is still there, and for kube-proxy's sake must still send these ports through the stack.
func TestADirectConnectionReusesAServiceFlowsPorts(t *testing.T) {
	b := newBed(t)
	b.eachService(t, func(t *testing.T, peer backend, service netip.AddrPort) {
		for _, network := range networks {
			earlier := b.client.Dial(t, network, service)
			harness.Must(t, harness.Exchange(earlier, 1000))
			asTheBackendSawIt := lastClient(t, peer.server)
			harness.Must(t, earlier.Close())

			expectAllToWork(t, b.client.DialFrom(t, network, asTheBackendSawIt, peer.server.Address(harness.FamilyOf(service.Addr()))))
		}
	})
}

func TestAServiceConnectionAndADirectOneShareASourcePort(t *testing.T) {
	b := newBed(t)
	b.eachService(t, func(t *testing.T, peer backend, service netip.AddrPort) {
		family := harness.FamilyOf(service.Addr())
		direct := peer.server.Address(family)
		for _, network := range networks {
			for _, order := range [][2]netip.AddrPort{{service, direct}, {direct, service}} {
				first := b.client.DialFrom(t, network, b.client.At(family, 0), order[0])
				harness.Must(t, harness.Exchange(first, 1000))
				expectAllToWork(t, b.client.DialFrom(t, network, harness.LocalAddress(first), order[1]), first)
			}
		}
	})
}

func TestADirectConnectionAndABalancedOneWantTheSameMovedPort(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		service, server := peer.balanced.Address(family), peer.server.Address(family)
		for _, network := range networks {
			t.Run(network+", balanced first", func(t *testing.T) {
				balanced := b.client.Dial(t, network, service)
				harness.Must(t, harness.Exchange(balanced, 1000))
				expectAllToWork(t, b.client.DialFrom(t, network, lastClient(t, peer.server), server), balanced)
			})
			t.Run(network+", direct first", func(t *testing.T) {
				// This only finds a port that is free.
				own := harness.LocalAddress(b.client.DialFrom(t, network, b.client.At(family, 0), server))
				direct := b.client.DialFrom(t, network, b.client.At(family, own.Port()-portShift), server)
				harness.Must(t, harness.Exchange(direct, 1000))
				expectAllToWork(t, b.client.DialFrom(t, network, own, service), direct)
			})
		}
	})
}

// expectAllToWork takes turns, since it is one connection's packets that would upset another.
func expectAllToWork(t *testing.T, connections ...net.Conn) {
	t.Helper()
	for range 3 {
		for _, connection := range connections {
			harness.Must(t, harness.Exchange(connection, 1000))
		}
	}
}

// Had the quiet connection's entry been evicted, the server's packet would arrive untranslated, and be reset.
func TestTheServerSpeaksFirstAfterManyShortFlows(t *testing.T) {
	b := newBed(t)
	b.eachService(t, func(t *testing.T, peer backend, service netip.AddrPort) {
		quiet := b.client.Dial(t, "tcp", service)
		harness.Must(t, harness.Exchange(quiet, 1))
		seenAs := lastClient(t, peer.server)

		for _, network := range networks {
			harness.Must(t, openShortFlows(b.client.Place, network, service, flowTableSize))
		}

		harness.Must(t, peer.server.Say(seenAs, "still there?"))
		harness.Equal(t, "what the client heard", harness.Receive(t, quiet), "still there?")
		harness.Must(t, harness.Exchange(quiet, 1000))
	})
}

// No table knows the direct connections, so only the choice of ports keeps translated ones off their tuples.
func TestServiceConnectionsResetNoDirectOnes(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		var idle []net.Conn
		for range 200 {
			connection := b.client.Dial(t, "tcp", b.remote.server.Address(family))
			harness.Must(t, harness.Exchange(connection, 1))
			idle = append(idle, connection)
		}

		for _, service := range b.remote.services() {
			harness.Must(t, openShortFlows(b.client.Place, "tcp", service.Address(family), 1500))
		}

		broken := 0
		for _, connection := range idle {
			if harness.Exchange(connection, 1) != nil {
				broken++
			}
		}
		harness.Equal(t, "direct connections that broke", broken, 0)
	})
}

// A resolver opens a flow for each query, and each keeps its port for a while. The stack has 4,536 ports to give, and
// gives up the search well before the last, so it needs a client and backend that no other test has worn out.
func TestAPodOpensThousandsOfUDPFlowsToAService(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		harness.Must(t, openShortFlows(b.local.Place, "udp", b.client.balanced.Address(family), 6000))
		harness.Must(t, openShortFlows(b.local.Place, "udp", b.client.proxied.Address(family), 3000))
	})
}

func openShortFlows(from harness.Place, network string, to netip.AddrPort, count int) error {
	return from.Do(func() error {
		for i := range count {
			connection, err := net.DialTimeout(network, to.String(), harness.Patience)
			if err == nil {
				err = harness.Exchange(connection, 1)
				connection.Close()
			}
			if err != nil {
				return fmt.Errorf("short flow %d: %w", i, err)
			}
		}
		return nil
	})
}
