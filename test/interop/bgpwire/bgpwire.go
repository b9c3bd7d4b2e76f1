// Package bgpwire finds the BGP messages in captured packets, and has tshark decode them.
package bgpwire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// Port is BGP's.
const Port = 179

// A BGP message starts with a marker, a length and a type (RFC 4271 §4.1).
const (
	LengthOffset = 16
	HeaderLength = 19
)

// Message is one BGP message, as it was sent.
type Message []byte

// Between matches BGP's segments from one address to another.
func Between(from, to netip.Addr) func(harness.Packet) bool {
	return func(p harness.Packet) bool {
		return p.Source == from && p.Destination == to &&
			p.Protocol == layers.IPProtocolTCP && (p.SourcePort == Port || p.DestinationPort == Port)
	}
}

// TCPOf decodes a packet's TCP header.
func TCPOf(t *testing.T, packet harness.Packet) (tcp layers.TCP) {
	t.Helper()
	harness.Must(t, tcp.DecodeFromBytes(packet.Transport, gopacket.NilDecodeFeedback))
	return tcp
}

// MessagesIn cuts segments that went one way into messages. A segment that was sent again counts once.
func MessagesIn(t *testing.T, packets []harness.Packet) (messages []Message) {
	t.Helper()
	type stream struct {
		next   uint32
		unread []byte
	}
	streams := map[[2]uint16]*stream{}
	for _, packet := range packets {
		tcp, ports := TCPOf(t, packet), [2]uint16{packet.SourcePort, packet.DestinationPort}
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
		for len(s.unread) >= HeaderLength {
			length := int(binary.BigEndian.Uint16(s.unread[LengthOffset:]))
			if length < HeaderLength {
				t.Fatalf("%s sent no BGP message: %x", packet.Source, s.unread)
			} else if length > len(s.unread) {
				break
			}
			messages, s.unread = append(messages, s.unread[:length]), s.unread[length:]
		}
	}
	return messages
}

// Decoding holds the values of tshark's fields in one message.
type Decoding map[string][]string

// Complaints are what tshark found wrong.
func (d Decoding) Complaints() []string {
	return slices.Concat(d["_ws.expert.message"], d["_ws.malformed"])
}

// Tshark decodes each message in a frame of its own, so that every field and complaint has one owner.
func Tshark(t *testing.T, messages []Message, fields ...string) (decodings []Decoding) {
	t.Helper()
	arguments := []string{"-T", "json"}
	for _, field := range slices.Concat(fields, []string{"bgp.type", "_ws.expert.message", "_ws.malformed"}) {
		arguments = append(arguments, "-e", field)
	}
	var frames []struct {
		Source struct{ Layers Decoding } `json:"_source"`
	}
	harness.Must(t, json.Unmarshal(runTshark(t, messages, arguments...), &frames))
	for _, frame := range frames {
		harness.Equal(t, "BGP messages in a frame", len(frame.Source.Layers["bgp.type"]), 1)
		decodings = append(decodings, frame.Source.Layers)
	}
	harness.Equal(t, "frames that tshark read", len(decodings), len(messages))
	return decodings
}

// Describe returns tshark's whole text for each message, which has some values that are in no field.
func Describe(t *testing.T, messages []Message) []string {
	t.Helper()
	return strings.Split("\n"+string(runTshark(t, messages, "-V")), "\nFrame ")[1:]
}

func runTshark(t *testing.T, messages []Message, arguments ...string) []byte {
	t.Helper()
	testenv.RequireProgram(t, "tshark")
	cmd := exec.CommandContext(t.Context(), "tshark", append(arguments, "-n", "-r", "-", "-o", "tcp.analyze_sequence_numbers:FALSE")...)
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = pcapOf(t, messages), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("tshark: %v: %s", err, &complaints)
	}
	return output
}

func pcapOf(t *testing.T, messages []Message) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	harness.Must(t, writer.WriteFileHeader(1<<17, layers.LinkTypeRaw))
	ip := &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolTCP, SrcIP: net.ParseIP("2001:db8::1"), DstIP: net.ParseIP("2001:db8::2")}
	tcp := &layers.TCP{SrcPort: Port, DstPort: Port, ACK: true, Window: 1 << 15}
	harness.Must(t, tcp.SetNetworkLayerForChecksum(ip))
	for _, m := range messages {
		frame := harness.Serialize(t, ip, tcp, gopacket.Payload(m))
		harness.Must(t, writer.WritePacket(gopacket.CaptureInfo{CaptureLength: len(frame), Length: len(frame)}, frame))
		tcp.Seq += uint32(len(m))
	}
	return &file
}
