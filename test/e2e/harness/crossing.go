package harness

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// Crossing is the way between two pods on different nodes, of which the Server echoes on EchoPort.
type Crossing struct{ Client, Server Pod }

const (
	// UnderlayMTU is that of the lab's links.
	UnderlayMTU = 1500
	// SinkPort is for datagrams that get no answer.
	SinkPort = 9
	bulk     = 2 << 20
)

// FullPayload returns the size of the datagram that just fills the client's MTU.
func (c Crossing) FullPayload(t testing.TB, family Family) int {
	return c.Client.Link(t, PodInterface).Attrs().MTU - Choose(family, 20, 40) - 8
}

// offloads are the settings of the two nodes' uplinks, at both ends.
type offloads struct {
	name                     string
	tso, gso, gro, checksums bool
	// inPods gives the pods' own interfaces the same settings.
	inPods bool
}

var (
	asOnAVeth  = offloads{name: "all but GRO", tso: true, gso: true, checksums: true}
	noOffloads = offloads{name: "none"}

	everyOffload = []offloads{
		{name: "all", tso: true, gso: true, gro: true, checksums: true},
		asOnAVeth,
		{name: "all but TSO", gso: true, gro: true, checksums: true},
		{name: "all but GSO", tso: true, gro: true, checksums: true},
		{name: "all but checksums", tso: true, gso: true, gro: true},
		{name: "only GRO", gro: true},
		noOffloads,
		{name: "none, nor in the pods", inPods: true},
	}
)

// segmentsInSoftware allows for TSO's needing checksum offload.
func (o offloads) segmentsInSoftware() bool { return !o.tso || !o.checksums }

func (c Crossing) setOffloads(t *testing.T, o offloads) {
	t.Helper()
	features := map[string]bool{
		"tx-tcp-segmentation": o.tso, "tx-tcp6-segmentation": o.tso, "tx-udp-segmentation": o.tso,
		"tx-generic-segmentation": o.gso, "rx-gro": o.gro,
		"tx-checksum-ip-generic": o.checksums, "rx-checksum": o.checksums,
	}
	for _, pod := range []Pod{c.Client, c.Server} {
		link := pod.lab.Topology.LinksOf(pod.Node())[0]
		for _, end := range []topology.Port{link.A, link.B} {
			Host(t, end.Host).SetFeatures(t, end.Interface, features)
		}
		if o.inPods {
			pod.SetFeatures(t, PodInterface, features)
		}
	}
}

// ExpectBulkTCP checks what arrives, and what is on the wire, with each offload on and off.
func (c Crossing) ExpectBulkTCP(t *testing.T) {
	for _, o := range everyOffload {
		t.Run(o.name, func(t *testing.T) { c.expectBulkTCPWith(t, o) })
	}
}

func (c Crossing) expectBulkTCPWith(t *testing.T, o offloads) {
	c.setOffloads(t, o)
	// What the headend sends, as it is after any segmentation and before any router's GRO.
	uplink := Host(t, c.Client.Node()).Capture(t, topology.Uplink)
	atClient, atServer := c.Client.Capture(t, PodInterface), c.Server.Capture(t, PodInterface)

	EachFamily(t, func(t *testing.T, family Family) {
		connection := c.Client.Dial(t, "tcp", c.Server.At(family, EchoPort))
		Must(t, Exchange(connection, bulk))
		from := LocalAddress(connection)
		sent := func(capture *Capture) []Packet {
			return capture.Await(t, 1, func(p Packet) bool { return p.From() == from })
		}

		if got := longestOf(sent(uplink)); o.segmentsInSoftware() != (got <= UnderlayMTU) {
			t.Errorf("the longest frame has %d bytes, and segmentation in software is %v", got, o.segmentsInSoftware())
		}
		if !o.checksums && slices.ContainsFunc(sent(uplink), func(p Packet) bool { return !p.ChecksumIsRight() }) {
			t.Error("the headend sent a segment with a wrong checksum")
		}
		if o == asOnAVeth {
			Equal(t, "the longest GSO packet at the server", longestOf(sent(atServer)), longestOf(sent(atClient)))
		}
	})
}

func longestOf(packets []Packet) int {
	return slices.MaxFunc(packets, func(a, b Packet) int { return a.Length() - b.Length() }).Length()
}

// ExpectUDPSegments sends a GSO packet of full-size datagrams, with offloads and without.
func (c Crossing) ExpectUDPSegments(t *testing.T) {
	for _, o := range []offloads{asOnAVeth, noOffloads} {
		t.Run(o.name, func(t *testing.T) {
			c.setOffloads(t, o)
			EachFamily(t, func(t *testing.T, family Family) { c.expectUDPSegments(t, family, o) })
		})
	}
}

func (c Crossing) expectUDPSegments(t *testing.T, family Family, o offloads) {
	to, size := c.Server.At(family, SinkPort), c.FullPayload(t, family)
	var datagrams []string
	for letter := 'a'; letter <= 'z'; letter++ {
		datagrams = append(datagrams, strings.Repeat(string(letter), size))
	}
	sink, uplink := c.Server.ListenUDP(t, to), Host(t, c.Client.Node()).Capture(t, topology.Uplink)
	socket := c.Client.Dial(t, "udp", to)
	SetOption(t, socket, unix.IPPROTO_UDP, unix.UDP_SEGMENT, size)
	_, err := socket.Write([]byte(strings.Join(datagrams, "")))
	Must(t, err)

	var received []string
	for range datagrams {
		received = append(received, Receive(t, sink))
	}
	if slices.Sort(received); !slices.Equal(received, datagrams) {
		t.Error("the datagrams are not those that were sent")
	}
	frames := 1
	if o.segmentsInSoftware() {
		frames = len(datagrams)
	}
	Equal(t, "frames on the wire", len(uplink.Packets(t, To(to))), frames)
}

// ExpectToLearn checks that UDP and TCP each find the path's MTU by themselves, and then get through.
func (c Crossing) ExpectToLearn(t *testing.T, to netip.AddrPort, mtu int) {
	full := c.FullPayload(t, FamilyOf(to.Addr()))
	t.Run("udp", func(t *testing.T) {
		c.forgetPathMTUsAfterwards(t)
		socket := c.Client.Dial(t, "udp", to)
		Send(t, socket, full)
		Eventually(t, "the pod to learn the MTU", func() error {
			// A socket that is connected anew shows what the pod's stack knows.
			if got := pathMTU(t, c.Client.Dial(t, "udp", to)); got != mtu {
				return fmt.Errorf("it is %d, want %d", got, mtu)
			}
			return nil
		})
		Must(t, c.Client.Echo("udp", to, full))
	})
	t.Run("tcp", func(t *testing.T) {
		c.forgetPathMTUsAfterwards(t)
		connection := c.Client.Dial(t, "tcp", to)
		Must(t, Exchange(connection, bulk))
		Equal(t, "the connection's MTU", pathMTU(t, connection), mtu)
	})
}

func pathMTU(t *testing.T, connection net.Conn) int {
	t.Helper()
	if LocalAddress(connection).Addr().Is4() {
		return Option(t, connection, unix.IPPROTO_IP, unix.IP_MTU)
	}
	return Option(t, connection, unix.IPPROTO_IPV6, unix.IPV6_MTU)
}

func (c Crossing) forgetPathMTUsAfterwards(t *testing.T) {
	t.Cleanup(func() { c.Client.Run(t, "sh", "-c", "ip -4 route flush cache && ip -6 route flush cache") })
}
