package backbone

import (
	"net"
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	expeditedForwarding = 46 << 2 // RFC 3246
	ecnCapable          = 0b10    // RFC 3168 §5
	congested           = 0b11
)

// dialWith opens a UDP flow to the echo server, with an option that each family has under a name of its own.
func (b bed) dialWith(t *testing.T, family harness.Family, ipv4Option, ipv6Option, value int) net.Conn {
	t.Helper()
	socket := b.client.Dial(t, "udp", b.echo(family))
	harness.SetOption(t, socket, harness.Choose(family, unix.IPPROTO_IP, unix.IPPROTO_IPV6), harness.Choose(family, ipv4Option, ipv6Option), value)
	return socket
}

func TestEachNodeIsOneHop(t *testing.T) {
	b := newBed(t)
	steer(t, longest)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		atClient, atServer := b.client.Capture(t, harness.PodInterface), b.server.Capture(t, harness.PodInterface)
		withHops := func(hops int) net.Conn { return b.dialWith(t, family, unix.IP_TTL, unix.IPV6_UNICAST_HOPS, hops) }

		for i, node := range []string{headend, endpoint} {
			socket := withHops(i + 1)
			harness.Send(t, socket, 32)
			exceeded := atClient.Await(t, i+1, harness.ICMP(11, 3))[i] // Time Exceeded
			harness.Equal(t, "the error's source", exceeded.Source, harness.PodNetworkAddress(t, node, family))
			harness.Equal(t, "the flow that it quotes", exceeded.Quoted().From(), harness.LocalAddress(socket))
		}

		harness.Must(t, harness.Exchange(withHops(3), 32))
		arrived := atServer.Await(t, 1, harness.To(b.echo(family)))
		harness.Equal(t, "packets that arrived", len(arrived), 1)
		harness.Equal(t, "hops left", arrived[0].HopLimit, 1)
	})
}

func TestTheFlowLabelIsSteadyAndSpread(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		const flows = 32
		firstRouter := harness.Host(t, "r3").Capture(t, "to-"+headend)
		for i := range flows {
			connection := b.client.Dial(t, []string{"tcp", "udp"}[i%2], b.echo(family))
			for _, size := range []int{1, 1000, 4096} {
				harness.Must(t, harness.Exchange(connection, size))
			}
		}

		type flow struct {
			protocol string
			from     netip.AddrPort
		}
		labelOf, labels := map[flow]uint32{}, map[uint32]bool{}
		for _, packet := range firstRouter.Await(t, 3*flows, arrivingFor(b.echo(family))) {
			key, label := flow{packet.Protocol.String(), packet.From()}, packet.Outer[0].FlowLabel
			if before, seen := labelOf[key]; label == 0 || seen && before != label {
				t.Fatalf("%v has the label %#x, after %#x", key, label, before)
			}
			labelOf[key], labels[label] = label, true
		}
		if len(labels) < flows-1 { // two may meet by chance
			t.Errorf("%d flows have only %d labels", flows, len(labels))
		}
	})
}

func TestDSCPAndECNReachTheOuterHeader(t *testing.T) {
	b := newBed(t)
	steer(t, viaR5)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		lastRouter, atServer := harness.Host(t, "r8").Capture(t, harness.AnyInterface), b.server.Capture(t, harness.PodInterface)
		for i, class := range []uint8{0, expeditedForwarding, ecnCapable, expeditedForwarding | ecnCapable, 0xff} {
			harness.Must(t, harness.Exchange(b.dialWith(t, family, unix.IP_TOS, unix.IPV6_TCLASS, int(class)), 32))
			harness.Equal(t, "the outer class", lastRouter.Await(t, i+1, arrivingFor(b.echo(family)))[i].Outer[0].TrafficClass, class)
			harness.Equal(t, "the class at the server", atServer.Await(t, i+1, harness.To(b.echo(family)))[i].TrafficClass, class)
		}
	})
}

// The injector stands in for a congested router, and sends what one would have forwarded.
func TestTheUnderlaysCongestionMarkComesBackIn(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		to := b.server.At(family, sinkPort)
		sink, atServer := b.server.ListenUDP(t, to), b.server.Capture(t, harness.PodInterface)
		inner := withClass(t, b.datagram(t, family), expeditedForwarding|ecnCapable)
		outer := harness.Encapsulate(t, addressOf(t, topology.Injector), b.tunnel(t, family), inner)
		sendFrom(t, topology.Injector)(withClass(t, outer, congested))

		harness.Receive(t, sink) // which shows that IPv4's header checksum is still right
		harness.Equal(t, "the class at the server", atServer.Await(t, 1, harness.To(to))[0].TrafficClass, expeditedForwarding|congested)
	})
}

// withClass gives a packet's outermost header a traffic class.
func withClass(t *testing.T, packet []byte, class uint8) []byte {
	t.Helper()
	if packet[0]>>4 == 4 {
		var ip layers.IPv4
		harness.Must(t, ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback))
		ip.TOS = class
		return harness.Serialize(t, &ip, gopacket.Payload(ip.Payload))
	}
	var ip layers.IPv6
	harness.Must(t, ip.DecodeFromBytes(packet, gopacket.NilDecodeFeedback))
	ip.TrafficClass = class
	return harness.Serialize(t, &ip, gopacket.Payload(ip.Payload))
}
