package services

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// Raw sockets stand in for SCTP's own, which not every kernel has.

// No stack answers a COOKIE ACK (RFC 9260 §8.4).
var cookieAck = gopacket.Payload{byte(layers.SCTPChunkTypeCookieAck), 0, 0, 4}

const sctpClientPort = 5000

func TestSCTPIsRouted(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		sender, receiver := listenSCTP(t, b.client.Pod, family), listenSCTP(t, peer.Pod, family)
		sent := sender.send(t, sctpClientPort, peer.At(family, 5001), 1, cookieAck)
		received, from := receiver.receive(t)
		harness.Equal(t, "the packet", received, sent)
		harness.Equal(t, "its source", from, b.client.At(family, sctpClientPort))
	})
}

func TestSCTPIsPoliced(t *testing.T) {
	g := newGuardedBed(t)
	// The echo port is open to every protocol but SCTP.
	const open = 5001
	policy := enforce(t, "sctp", witnessOnly)
	for _, peer := range []backend{g.near, g.far} {
		direct(g.client.Place, peer.Pod).awaitDenied(t)
	}
	amend(t, policy, `ingress: [{ports: [{protocol: SCTP, port: 5001}, {protocol: TCP}, {protocol: UDP}]}]`)

	for _, peer := range []backend{g.near, g.far} {
		direct(g.client.Place, peer.Pod).awaitAllowed(t)
		for _, family := range harness.Families {
			sender, receiver := listenSCTP(t, g.client.Pod, family), listenSCTP(t, peer.Pod, family)
			sender.send(t, sctpClientPort, peer.At(family, harness.EchoPort), 1, cookieAck)
			allowed := sender.send(t, sctpClientPort, peer.At(family, open), 1, cookieAck)
			first, _ := receiver.receive(t)
			harness.Equal(t, "the first packet to arrive at "+peer.Name, first, allowed)
		}
	}
}

func TestAnSCTPServiceGoesToKubeProxy(t *testing.T) {
	b := newBed(t)
	object := harness.NewService("sctp", b.remote.Pod)
	object.Spec.Ports = append(object.Spec.Ports,
		corev1.ServicePort{Name: "sctp", Protocol: corev1.ProtocolSCTP, Port: harness.ServicePort, TargetPort: intstr.FromInt(harness.EchoPort)})
	service := harness.SharedServices(t, object)[0]

	for _, result := range traceBothFamilies(t, "client", "sctp.svc", "--protocol", "sctp") {
		harness.Equal(t, "trace leaves it to kube-proxy", result.Service != nil && result.Service.KubeProxy, true)
	}
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		client, server := listenSCTP(t, b.client.Pod, family), listenSCTP(t, b.remote.Pod, family)
		atServer := b.remote.Capture(t, harness.PodInterface)
		client.send(t, sctpClientPort, service.Address(family), 0, initChunk(layers.SCTPChunkTypeInit))
		_, seenAs := server.receive(t)
		atServer.Await(t, 1, harness.To(b.remote.At(family, harness.EchoPort)))
		if seenAs.Addr() != b.client.Address(family) || seenAs.Port() < 61000 {
			t.Errorf("the backend sees %s, want the client at one of the stack's ports", seenAs)
		}

		server.send(t, harness.EchoPort, seenAs, initiateTag, initChunk(layers.SCTPChunkTypeInitAck))
		_, answerer := client.receive(t)
		harness.Equal(t, "the answer's source", answerer, service.Address(family))
	})
}

const initiateTag = 1

// initChunk is an INIT or an INIT ACK (RFC 9260 §3.3.2), with which conntrack expects an association to start.
func initChunk(kind layers.SCTPChunkType) gopacket.Payload {
	return gopacket.Payload{byte(kind), 0, 0, 20, 0, 0, 0, initiateTag, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1}
}

type sctpSocket struct{ *net.IPConn }

func listenSCTP(t *testing.T, pod harness.Pod, family harness.Family) (socket sctpSocket) {
	t.Helper()
	harness.Must(t, pod.Do(func() (err error) {
		network := fmt.Sprintf("%s:%d", harness.Choose(family, "ip4", "ip6"), layers.IPProtocolSCTP)
		socket.IPConn, err = net.ListenIP(network, &net.IPAddr{IP: pod.Address(family).AsSlice()})
		return err
	}))
	t.Cleanup(func() { socket.Close() })
	return socket
}

func (s sctpSocket) send(t *testing.T, from uint16, to netip.AddrPort, tag uint32, chunk gopacket.Payload) []byte {
	t.Helper()
	packet := harness.Serialize(t, &layers.SCTP{SrcPort: layers.SCTPPort(from), DstPort: layers.SCTPPort(to.Port()), VerificationTag: tag}, chunk)
	_, err := s.WriteTo(packet, &net.IPAddr{IP: to.Addr().AsSlice()})
	harness.Must(t, err)
	return packet
}

func (s sctpSocket) receive(t *testing.T) (packet []byte, from netip.AddrPort) {
	t.Helper()
	packet = make([]byte, 1500)
	harness.Must(t, s.SetReadDeadline(time.Now().Add(harness.Patience)))
	length, source, err := s.ReadFrom(packet)
	harness.Must(t, err)
	var header layers.SCTP
	harness.Must(t, header.DecodeFromBytes(packet[:length], gopacket.NilDecodeFeedback))
	return packet[:length], netip.AddrPortFrom(netip.MustParseAddr(source.String()), uint16(header.SrcPort))
}
