//go:build interop

// Package labrouter checks the lab's routers, which other tests rely on, against Linux's own NEXT-CSID.
package labrouter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/router"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/interop/guest"
)

func TestMain(m *testing.M) { testenv.Isolated(m) }

var (
	r3           = router.Router{Block: netip.MustParsePrefix("5f00::/32"), Number: 3, KernelEnd: netip.MustParseAddr("fcff:3::1")}
	sender       = netip.MustParseAddr("fd11::1000")
	routerMAC    = net.HardwareAddr{2, 0, 0, 0, 0, 3}
	ipv6Protocol = binary.NativeEndian.Uint16([]byte{0x86, 0xdd})
)

// hairpin has a router send everything back out of its one interface.
var hairpin = fmt.Sprintf(`link set eth0 address %s up
	neighbour add fe80::1 lladdr 02:00:00:00:00:01 dev eth0
	route add ::/0 via fe80::1 dev eth0`, routerMAC)

func TestEndForwardsTheSameBytes(t *testing.T) {
	testenv.NewNetwork(t)
	ours, linuxs := startLabRouter(t), startLinux(t)
	for _, c := range []struct {
		destination, segments string
		left                  byte
		next                  string
	}{
		{"5f00:0:3:4::", "", 0, "5f00:0:4::"},
		{"5f00:0:3:4:5:6:1002:e004", "", 0, "5f00:0:4:5:6:1002:e004:0"},
		{"5f00:0:3:3:4::", "", 0, "5f00:0:4::"},
		{"5f00:0:3:1002:e006::", "5f00:0:2:3:1002:e006::", 0, "5f00:0:1002:e006::"},
		{"5f00:0:3:4::", "5f00:0:3:4:: fd12::1", 1, "5f00:0:4::"},
		{"5f00:0:3:4::", "fd12::1", 1, "5f00:0:4::"},
		{"5f00:0:3::", "5f00:0:2:3:: 5f00:0:4:5:: fd12::1", 2, "5f00:0:4:5::"},
		{"5f00:0:3::", "fd12::1", 1, "fd12::1"},
		{"5f00:0:3::", "5f00:0:3:4:: fd12::1", 2, "5f00:0:4::"},
		{"5f00:0:4:3::", "", 0, "5f00:0:4:3::"},
	} {
		sent := packet(c.destination, strings.Fields(c.segments), c.left)
		got, want := ours.forward(t, sent), linuxs.forward(t, sent)
		if !bytes.Equal(got, want) || netip.AddrFrom16([16]byte(want[24:])) != netip.MustParseAddr(c.next) {
			t.Errorf("%+v: the lab's router sends\n%x, and Linux\n%x", c, got, want)
		}
	}
}

func startLabRouter(t *testing.T) port {
	testenv.SetSysctl(t, "ipv6/conf/all/forwarding", "1")
	testenv.IP(t, "link add eth0 type veth peer name to-ours\n"+hairpin)
	testenv.Must(t, r3.Serve())
	return openPort(t, "to-ours")
}

func startLinux(t *testing.T) port {
	tap, err := guest.OpenTap("to-linux")
	testenv.Must(t, err)
	t.Cleanup(func() { tap.Close() })
	ip, err := exec.LookPath("ip") // busybox's knows no seg6
	testenv.Must(t, err)
	guest.Start(t, guest.Options{Taps: []*os.File{tap}, Programs: map[string]string{"ip": ip}}).Must(t, `
		sysctl -w net.ipv6.conf.all.forwarding=1
		echo '%s' | ip -batch -
		ip route add %s encap seg6local action End flavors next-csid lblen 32 nflen 16 dev eth0`, hairpin, r3.Locator())
	return openPort(t, "to-linux")
}

// packet has an SRH if it has segments, which are in the order of travel.
func packet(destination string, segments []string, left byte) []byte {
	next, rest := byte(unix.IPPROTO_NONE), []byte("a payload")
	if len(segments) > 0 {
		srh := []byte{next, byte(2 * len(segments)), 4, left, byte(len(segments) - 1), 0, 0, 0}
		for _, segment := range slices.Backward(segments) {
			srh = append(srh, netip.MustParseAddr(segment).AsSlice()...)
		}
		next, rest = unix.IPPROTO_ROUTING, append(srh, rest...)
	}
	header := append(binary.BigEndian.AppendUint16([]byte{0x6b, 0x81, 0x23, 0x45}, uint16(len(rest))), next, 64)
	return slices.Concat(header, sender.AsSlice(), netip.MustParseAddr(destination).AsSlice(), rest)
}

// port is a packet socket at the far end of a router's interface.
type port struct {
	socket int
	router *unix.SockaddrLinklayer
}

func openPort(t *testing.T, name string) port {
	testenv.SetSysctl(t, "ipv6/conf/"+name+"/disable_ipv6", "1")
	testenv.IP(t, "link set "+name+" up")
	device, err := net.InterfaceByName(name)
	testenv.Must(t, err)
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, unix.Close(socket)) })
	address := &unix.SockaddrLinklayer{Ifindex: device.Index, Protocol: ipv6Protocol, Halen: 6}
	copy(address.Addr[:], routerMAC)
	testenv.Must(t, errors.Join(unix.Bind(socket, address), unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 60})))
	return port{socket, address}
}

// forward returns a packet as the router sends it on.
func (p port) forward(t *testing.T, packet []byte) []byte {
	t.Helper()
	testenv.Must(t, unix.Sendto(p.socket, packet, 0, p.router))
	for received := make([]byte, 2000); ; {
		length, err := unix.Read(p.socket, received)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		testenv.Must(t, err)
		if length >= 40 && netip.AddrFrom16([16]byte(received[8:])) == sender {
			return received[:length]
		}
	}
}
