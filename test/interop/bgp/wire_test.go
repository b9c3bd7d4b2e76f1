//go:build interop

package bgp

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// A BGP message starts with a marker, a length and a type (RFC 4271 §4.1).
const (
	lengthOffset = 16
	headerLength = 19
)

// message is one BGP message, as it was sent.
type message []byte

// watchSessions captures what a router exchanges with the rest of the backbone.
func watchSessions(t *testing.T, router string) *harness.Capture {
	t.Helper()
	return harness.Host(t, router).Capture(t, harness.AnyInterface)
}

// between matches BGP's segments from one address to another.
func between(from, to netip.Addr) func(harness.Packet) bool {
	return func(p harness.Packet) bool {
		return p.Source == from && p.Destination == to &&
			p.Protocol == layers.IPProtocolTCP && (p.SourcePort == bgpPort || p.DestinationPort == bgpPort)
	}
}

func tcpOf(t *testing.T, packet harness.Packet) (tcp layers.TCP) {
	t.Helper()
	harness.Must(t, tcp.DecodeFromBytes(packet.Transport, gopacket.NilDecodeFeedback))
	return tcp
}

// messagesIn cuts segments that went one way into messages. A segment that was sent again counts once.
func messagesIn(t *testing.T, packets []harness.Packet) (messages []message) {
	t.Helper()
	type stream struct {
		next   uint32
		unread []byte
	}
	streams := map[[2]uint16]*stream{}
	for _, packet := range packets {
		tcp, ports := tcpOf(t, packet), [2]uint16{packet.SourcePort, packet.DestinationPort}
		if len(tcp.Payload) == 0 {
			continue
		}
		if streams[ports] == nil {
			streams[ports] = &stream{next: tcp.Seq}
		}
		s := streams[ports]
		if seen := int(s.next - tcp.Seq); seen < len(tcp.Payload) {
			s.unread, s.next = append(s.unread, tcp.Payload[seen:]...), tcp.Seq+uint32(len(tcp.Payload))
		}
		for len(s.unread) >= headerLength {
			length := int(binary.BigEndian.Uint16(s.unread[lengthOffset:]))
			if length < headerLength {
				t.Fatalf("%s sent no BGP message: %x", packet.Source, s.unread)
			} else if length > len(s.unread) {
				break
			}
			messages, s.unread = append(messages, s.unread[:length]), s.unread[length:]
		}
	}
	return messages
}

// decoding holds the values of tshark's fields in one message.
type decoding map[string][]string

func (d decoding) complaints() []string {
	return slices.Concat(d["_ws.expert.message"], d["_ws.malformed"])
}

// tshark decodes each message in a frame of its own, so that every field and complaint has one owner.
func tshark(t *testing.T, messages []message, fields ...string) (decodings []decoding) {
	t.Helper()
	testenv.RequireProgram(t, "tshark")
	cmd := exec.CommandContext(t.Context(), "tshark", "-n", "-r", "-", "-T", "json", "-o", "tcp.analyze_sequence_numbers:FALSE")
	for _, field := range slices.Concat(fields, []string{"bgp.type", "_ws.expert.message", "_ws.malformed"}) {
		cmd.Args = append(cmd.Args, "-e", field)
	}
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = pcapOf(t, messages), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("tshark: %v: %s", err, &complaints)
	}
	var frames []struct {
		Source struct{ Layers decoding } `json:"_source"`
	}
	harness.Must(t, json.Unmarshal(output, &frames))
	for _, frame := range frames {
		harness.Equal(t, "BGP messages in a frame", len(frame.Source.Layers["bgp.type"]), 1)
		decodings = append(decodings, frame.Source.Layers)
	}
	harness.Equal(t, "frames that tshark read", len(decodings), len(messages))
	return decodings
}

func pcapOf(t *testing.T, messages []message) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	harness.Must(t, writer.WriteFileHeader(1<<17, layers.LinkTypeRaw))
	ip := &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolTCP, SrcIP: net.ParseIP("2001:db8::1"), DstIP: net.ParseIP("2001:db8::2")}
	tcp := &layers.TCP{SrcPort: bgpPort, DstPort: bgpPort, ACK: true, Window: 1 << 15}
	harness.Must(t, tcp.SetNetworkLayerForChecksum(ip))
	for _, m := range messages {
		frame := harness.Serialize(t, ip, tcp, gopacket.Payload(m))
		harness.Must(t, writer.WritePacket(gopacket.CaptureInfo{CaptureLength: len(frame), Length: len(frame)}, frame))
		tcp.Seq += uint32(len(m))
	}
	return &file
}

// withdrawals returns the addresses of the prefixes that were withdrawn in some segments, in order.
func withdrawals(t *testing.T, packets []harness.Packet) (prefixes []string) {
	t.Helper()
	fields := []string{"bgp.withdrawn_prefix", "bgp.mp_unreach_nlri_ipv4_prefix", "bgp.mp_unreach_nlri_ipv6_prefix"}
	for _, d := range tshark(t, messagesIn(t, packets), fields...) {
		for _, field := range fields {
			prefixes = append(prefixes, d[field]...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}
