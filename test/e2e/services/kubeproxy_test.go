package services

import (
	"encoding/binary"
	"net"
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
		expectEcho(t, b.client.Place, peer.proxied.Address(family), peer.server, b.client.Address(family))
		stack.Await(t, 1, harness.To(peer.server.Address(family)))
		harness.Equal(t, "redirects", len(stack.Packets(t, harness.ICMP(5, 137))), 0)
	})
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
