package services

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// The tests here are the traps of skipping the node's stack for some flows, while kube-proxy translates others.

// A Service flow leaves the stack by the interface that it came in by, which is what makes a router redirect.
func TestTheStackSendsNoRedirects(t *testing.T) {
	b, node := newBed(t), harness.Host(t, here)
	node.SetSysctl(t, "ipv4/conf/all/send_redirects", "1")
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		stack := node.Capture(t, harness.AnyInterface)
		expectEcho(t, b.client.Place, peer.service.Address(family), peer.server, b.client.Address(family))
		stack.Await(t, 1, harness.To(peer.server.Address(family)))
		harness.Equal(t, "redirects", len(stack.Packets(t, harness.ICMP(5, 137))), 0)
	})
}

// The flow table still sends these ports' replies through the stack, whose conntrack must see both directions.
func TestADirectConnectionReusesAServiceFlowsPorts(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		for _, network := range networks {
			earlier := b.client.Dial(t, network, peer.service.Address(family))
			harness.Must(t, harness.Exchange(earlier, 1000))
			asTheBackendSawIt := lastClient(t, peer.server)
			harness.Must(t, earlier.Close())

			direct := b.client.DialFrom(t, network, asTheBackendSawIt, peer.server.Address(family))
			for range 3 {
				harness.Must(t, harness.Exchange(direct, 1000))
			}
		}
	})
}

// Had the quiet connection's entry been evicted, the server's packet would arrive untranslated, and be reset.
func TestTheServerSpeaksFirstAfterManyShortFlows(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		quiet := b.client.Dial(t, "tcp", peer.service.Address(family))
		harness.Must(t, harness.Exchange(quiet, 1))
		seenAs := lastClient(t, peer.server)

		for _, network := range networks {
			b.openShortFlows(t, network, peer.service.Address(family), flowTableSize)
		}

		harness.Must(t, peer.server.Say(seenAs, "still there?"))
		harness.Equal(t, "what the client heard", harness.Receive(t, quiet), "still there?")
		harness.Must(t, harness.Exchange(quiet, 1000))
	})
}

// conntrack has never seen the direct connections, so only the choice of ports keeps translated ones off their tuples.
func TestServiceConnectionsResetNoDirectOnes(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		var idle []net.Conn
		for range 200 {
			connection := b.client.Dial(t, "tcp", b.remote.server.Address(family))
			harness.Must(t, harness.Exchange(connection, 1))
			idle = append(idle, connection)
		}

		b.openShortFlows(t, "tcp", b.remote.service.Address(family), 6000)

		broken := 0
		for _, connection := range idle {
			if harness.Exchange(connection, 1) != nil {
				broken++
			}
		}
		harness.Equal(t, "direct connections that broke", broken, 0)
	})
}

// A resolver opens a flow for each query, and conntrack keeps each one's port for half a minute. The ports that keep
// translated flows off direct ones must not run out long before the pod's own would.
func TestAPodOpensThousandsOfUDPFlowsToAService(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		b.openShortFlows(t, "udp", b.local.service.Address(family), 6000)
	})
}

func (b bed) openShortFlows(t *testing.T, network string, to netip.AddrPort, count int) {
	t.Helper()
	harness.Must(t, b.client.Do(func() error {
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
	}))
}

// A pod's own rules, such as a service mesh's, would take the node's mark for one of theirs.
func TestTheNodesMarksDoNotReachPods(t *testing.T) {
	b := newBed(t)
	const mark, port = 0x2a, 9
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		to := peer.At(family, port)
		sink := peer.ListenUDP(t, to)
		harness.SetOption(t, sink, unix.SOL_SOCKET, unix.SO_RCVMARK, 1)
		markFrom := func(place harness.Place) uint32 {
			socket := place.Dial(t, "udp", to)
			harness.SetOption(t, socket, unix.SOL_SOCKET, unix.SO_MARK, mark)
			harness.Send(t, socket, 1)
			return receiveMark(t, sink)
		}
		harness.Equal(t, "the pod's own mark", markFrom(peer.Place), mark)
		harness.Equal(t, "the node's mark", markFrom(harness.Host(t, here)), 0)
		harness.Equal(t, "another pod's mark", markFrom(b.client.Place), 0)
	})
}

func receiveMark(t *testing.T, socket *net.UDPConn) uint32 {
	t.Helper()
	control := make([]byte, unix.CmsgSpace(4))
	harness.Must(t, socket.SetReadDeadline(time.Now().Add(harness.Patience)))
	_, length, _, _, err := socket.ReadMsgUDP(make([]byte, 1), control)
	harness.Must(t, err)
	_, mark, _, err := unix.ParseOneSocketControlMessage(control[:length])
	harness.Must(t, err)
	return binary.NativeEndian.Uint32(mark)
}
