package router

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Isolated(m) }

var (
	r3        = Router{Block: netip.MustParsePrefix("5f00::/32"), Number: 3, KernelEnd: netip.MustParseAddr("fcff:3::1")}
	sender    = netip.MustParseAddr("fd11::1000")
	routerMAC = net.HardwareAddr{2, 0, 0, 0, 0, 3}
)

// rig is a router between r1, r2 and r4, whose ends of the links are a packet socket. The sender is behind r1, the
// default route leads to r2, and router 4's locator is routed to r4.
type rig struct {
	*testing.T
	socket int
}

func newRig(t *testing.T, router Router) rig {
	testenv.NewNetwork(t)
	for _, setting := range []string{"all/forwarding", "all/seg6_enabled", "default/seg6_enabled"} {
		testenv.SetSysctl(t, "ipv6/conf/"+setting, "1")
	}
	testenv.SetSysctl(t, "ipv6/icmp/ratelimit", "0")
	for _, n := range []uint16{1, 2, 4} {
		testenv.IP(t, fmt.Sprintf("link add to-r%d address %s type veth peer name r%[1]d", n, routerMAC))
		testenv.SetSysctl(t, fmt.Sprintf("ipv6/conf/r%d/disable_ipv6", n), "1")
	}
	testenv.IP(t, "address add fcff:3::1/128 dev lo")
	testenv.Must(t, router.Serve())
	for _, n := range []uint16{1, 2, 4} {
		testenv.IP(t, strings.ReplaceAll(`link set rN up
			link set to-rN up
			address add fcf0:N::3/64 dev to-rN nodad
			neighbour add fcf0:N::1 lladdr 02:00:00:00:00:01 dev to-rN`, "N", fmt.Sprint(n)))
		device, err := netlink.LinkByName(fmt.Sprintf("to-r%d", n))
		testenv.Must(t, err)
		testenv.Must(t, Adjacency{n, netip.MustParseAddr(fmt.Sprintf("fcf0:%d::1", n))}.Route(device))
	}
	testenv.IP(t, `route add fd11::/64 via fcf0:1::1
		route add ::/0 via fcf0:2::1
		route add 5f00:0:4::/48 via fcf0:4::1`)

	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, int(ipv6Protocol))
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, unix.Close(socket)) })
	testenv.Must(t, unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 30}))
	return rig{t, socket}
}

var ipv6Protocol = binary.NativeEndian.Uint16([]byte{0x86, 0xdd})

// probe is an IPv6 packet that holds no upper layer, unless it is an ICMP error.
type probe struct {
	destination string
	segments    string // in the order of travel; none means no SRH
	left        byte
	hopLimit    byte
	payload     int
}

func (p probe) bytes() []byte {
	next, rest := byte(unix.IPPROTO_NONE), []byte(nil)
	if segments := strings.Fields(p.segments); len(segments) > 0 {
		next, rest = unix.IPPROTO_ROUTING, []byte{next, byte(2 * len(segments)), 4, p.left, byte(len(segments) - 1), 0, 0, 0}
		for _, segment := range slices.Backward(segments) {
			rest = append(rest, netip.MustParseAddr(segment).AsSlice()...)
		}
	}
	rest = append(rest, make([]byte, p.payload)...)
	header := append(binary.BigEndian.AppendUint16([]byte{0x60, 0, 0, 0}, uint16(len(rest))), next, p.hopLimit)
	return slices.Concat(header, sender.AsSlice(), netip.MustParseAddr(p.destination).AsSlice(), rest)
}

// send has r1 send a packet.
func (r rig) send(p probe) {
	r.Helper()
	r1, err := net.InterfaceByName("r1")
	testenv.Must(r, err)
	to := unix.SockaddrLinklayer{Ifindex: r1.Index, Protocol: ipv6Protocol, Halen: 6}
	copy(to.Addr[:], routerMAC)
	testenv.Must(r, unix.Sendto(r.socket, p.bytes(), 0, &to))
}

// receive returns the next unicast packet that the router sends, and the neighbour that gets it.
func (r rig) receive() (neighbour string, packet []byte) {
	r.Helper()
	for packet = make([]byte, 2000); ; {
		length, from, err := unix.Recvfrom(r.socket, packet, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		testenv.Must(r, err)
		if link := from.(*unix.SockaddrLinklayer); link.Pkttype == unix.PACKET_OTHERHOST {
			device, err := net.InterfaceByIndex(link.Ifindex)
			testenv.Must(r, err)
			return device.Name, packet[:length]
		}
	}
}
