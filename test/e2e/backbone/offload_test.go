package backbone

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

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

func (b bed) setOffloads(t *testing.T, o offloads) {
	t.Helper()
	features := map[string]bool{
		"tx-tcp-segmentation": o.tso, "tx-tcp6-segmentation": o.tso, "tx-udp-segmentation": o.tso,
		"tx-generic-segmentation": o.gso, "rx-gro": o.gro,
		"tx-checksum-ip-generic": o.checksums, "rx-checksum": o.checksums,
	}
	for node, router := range map[string]string{headend: "r3", endpoint: "r8"} {
		harness.Host(t, node).SetFeatures(t, topology.Uplink, features)
		harness.Host(t, router).SetFeatures(t, "to-"+node, features)
	}
	if o.inPods {
		b.client.SetFeatures(t, harness.PodInterface, features)
		b.server.SetFeatures(t, harness.PodInterface, features)
	}
}

func TestBulkTCPUnderEveryOffload(t *testing.T) { newBed(t).expectBulkTCP(t, shortest, viaR5, longest) }

func (b bed) expectBulkTCP(t *testing.T, routes ...route) {
	for _, r := range routes {
		t.Run(fmt.Sprint(len(r.waypoints), " waypoints"), func(t *testing.T) {
			steer(t, r)
			for _, o := range everyOffload {
				t.Run(o.name, func(t *testing.T) { b.expectBulkTCPWith(t, o) })
			}
		})
	}
}

func (b bed) expectBulkTCPWith(t *testing.T, o offloads) {
	b.setOffloads(t, o)
	// What the headend sends, as it is after any segmentation and before any router's GRO.
	uplink := harness.Host(t, headend).Capture(t, topology.Uplink)
	atClient, atServer := b.client.Capture(t, harness.PodInterface), b.server.Capture(t, harness.PodInterface)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		connection := b.client.Dial(t, "tcp", b.echo(family))
		harness.Must(t, harness.Exchange(connection, bulk))
		from := harness.LocalAddress(connection)
		sent := func(c *harness.Capture) []harness.Packet {
			return c.Await(t, 1, func(p harness.Packet) bool { return p.From() == from })
		}

		if got := longestOf(sent(uplink)); o.segmentsInSoftware() != (got <= underlayMTU) {
			t.Errorf("the longest frame has %d bytes, and segmentation in software is %v", got, o.segmentsInSoftware())
		}
		if !o.checksums && slices.ContainsFunc(sent(uplink), func(p harness.Packet) bool { return !p.ChecksumIsRight() }) {
			t.Error("the headend sent a segment with a wrong checksum")
		}
		if o == asOnAVeth {
			harness.Equal(t, "the longest GSO packet at the server", longestOf(sent(atServer)), longestOf(sent(atClient)))
		}
	})
}

func longestOf(packets []harness.Packet) int {
	return slices.MaxFunc(packets, func(a, b harness.Packet) int { return a.Length() - b.Length() }).Length()
}

func TestUDPSegmentation(t *testing.T) {
	b := newBed(t)
	steer(t, longest)
	for _, o := range []offloads{asOnAVeth, noOffloads} {
		t.Run(o.name, func(t *testing.T) {
			b.setOffloads(t, o)
			harness.EachFamily(t, func(t *testing.T, family harness.Family) { b.expectUDPSegments(t, family, o) })
		})
	}
}

func (b bed) expectUDPSegments(t *testing.T, family harness.Family, o offloads) {
	to, size := b.server.At(family, sinkPort), fullPayload(family)
	var datagrams []string
	for letter := 'a'; letter <= 'z'; letter++ {
		datagrams = append(datagrams, strings.Repeat(string(letter), size))
	}
	sink, lastRouter := b.server.ListenUDP(t, to), harness.Host(t, "r8").Capture(t, harness.AnyInterface)
	socket := b.client.Dial(t, "udp", to)
	harness.SetOption(t, socket, unix.IPPROTO_UDP, unix.UDP_SEGMENT, size)
	_, err := socket.Write([]byte(strings.Join(datagrams, "")))
	harness.Must(t, err)

	var received []string
	for range datagrams {
		received = append(received, harness.Receive(t, sink))
	}
	if slices.Sort(received); !slices.Equal(received, datagrams) {
		t.Error("the datagrams are not those that were sent")
	}
	frames := 1
	if o.segmentsInSoftware() {
		frames = len(datagrams)
	}
	harness.Equal(t, "frames on the wire", len(lastRouter.Packets(t, arrivingFor(to))), frames)
}
