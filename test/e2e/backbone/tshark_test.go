package backbone

import (
	"bytes"
	"fmt"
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

func TestTsharkDecodesOurPackets(t *testing.T) {
	b := newBed(t)
	reduced := route{waypoints: []netip.Addr{addressOf(t, master), viaR5.waypoints[0]}, hosts: "r3", reduced: true}
	b.expectTsharkToDecode(t, shortest, viaR5, longest, reduced)
}

func (b bed) expectTsharkToDecode(t *testing.T, routes ...route) {
	testenv.RequireProgram(t, "tshark")
	var frames [][]byte
	var want []string
	for _, r := range routes {
		t.Run(r.hosts, func(t *testing.T) {
			steer(t, r)
			firstRouter := harness.Host(t, "r3").Capture(t, "to-"+headend)
			for _, family := range harness.Families {
				// tshark would take some ephemeral ports for traceroute's, and say so.
				harness.Must(t, harness.Exchange(b.client.DialFrom(t, "udp", b.client.At(family, 20000), b.echo(family)), 32))
				frames = append(frames, firstRouter.Await(t, 1, arrivingFor(b.echo(family)))[0].Frame)
				want = append(want, decodingOf(r.journey(t, b.tunnel(t, family))[0], b.echo(family)))
			}
		})
	}
	harness.Equal(t, "tshark's decoding", tshark(t, frames), want)
}

var tsharkFields = []string{
	"ipv6.dst", "ip.dst", "ipv6.routing.srh.addr", "ipv6.routing.segleft", "udp.dstport", "_ws.malformed", "_ws.expert.message",
}

// decodingOf returns the tsharkFields of a datagram in a tunnel.
func decodingOf(outer harness.Hop, to netip.AddrPort) string {
	destinations := fmt.Sprintf(harness.Choose(harness.FamilyOf(to.Addr()), "%s|%s", "%s,%s|"), outer.Destination, to.Addr())
	srh := "|"
	if len(outer.Segments) > 0 {
		var entries []string
		for _, segment := range slices.Backward(outer.Segments) {
			entries = append(entries, segment.String())
		}
		srh = fmt.Sprintf("%s|%d", strings.Join(entries, ","), outer.SegmentsLeft)
	}
	return fmt.Sprintf("%s|%s|%d||", destinations, srh, to.Port())
}

// tshark returns a line of tsharkFields for each frame.
func tshark(t *testing.T, frames [][]byte) []string {
	t.Helper()
	var file, complaints bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	harness.Must(t, writer.WriteFileHeader(1<<16, layers.LinkTypeEthernet))
	for _, frame := range frames {
		harness.Must(t, writer.WritePacket(gopacket.CaptureInfo{CaptureLength: len(frame), Length: len(frame)}, frame))
	}

	cmd := exec.CommandContext(t.Context(), "tshark", "-n", "-r", "-", "-o", "ip.check_checksum:TRUE", "-T", "fields", "-E", "separator=|")
	for _, field := range tsharkFields {
		cmd.Args = append(cmd.Args, "-e", field)
	}
	cmd.Stdin, cmd.Stderr = &file, &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("tshark: %v: %s", err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}
