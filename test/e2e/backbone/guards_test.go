package backbone

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// Offsets in a packet with an SRH (RFC 8754 §2).
const (
	segmentsLeftAt = 40 + 3
	lastEntryAt    = 40 + 4
)

// offence is a packet that a node must drop.
type offence struct {
	node, reason string
	send         func(packet []byte)
	packet       []byte
}

func TestBadPacketsAreDroppedUnderTheirReasons(t *testing.T) { newBed(t).expectGuards(t) }

// expectGuards sends all the offences at once, because the counters take seconds to show. Each goes a different number
// of times, so that no two can swap reasons unseen.
func (b bed) expectGuards(t *testing.T) {
	watches := map[string]harness.DropWatch{headend: harness.WatchDrops(t, headend), endpoint: harness.WatchDrops(t, endpoint)}
	want := map[string]harness.Drops{headend: {}, endpoint: {}}
	atServer := b.server.Capture(t, harness.PodInterface)
	for _, family := range harness.Families {
		for i, o := range slices.Concat(b.offencesOfAPod(t, family), b.offencesOfTheUnderlay(t, family)) {
			for range i + 1 {
				o.send(o.packet)
				want[o.node][o.reason]++
			}
		}
	}
	for node, watch := range watches {
		watch.Expect(t, want[node])
	}
	harness.Equal(t, "packets that reached the server", len(atServer.Packets(t, func(p harness.Packet) bool { return p.DestinationPort == sinkPort })), 0)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		sink := b.server.ListenUDP(t, b.server.At(family, sinkPort))
		b.client.Wire(t)(b.datagram(t, family))
		harness.Equal(t, "from the pod's own address", harness.Receive(t, sink), "guarded")
		sendFrom(t, topology.Injector)(harness.Encapsulate(t, addressOf(t, topology.Injector), b.tunnel(t, family), b.datagram(t, family)))
		harness.Equal(t, "from inside the SR domain", harness.Receive(t, sink), "guarded")
	})
}

// datagram is the good packet that each offence is a change to.
func (b bed) datagram(t *testing.T, family harness.Family) []byte {
	return harness.Datagram(t, b.client.At(family, sinkPort), b.server.At(family, sinkPort), "guarded")
}

func (b bed) offencesOfAPod(t *testing.T, family harness.Family) []offence {
	send, good, tunnel := b.client.Wire(t), b.datagram(t, family), b.tunnel(t, family)
	own, sid := b.client.Address(harness.IPv6), tunnel[len(tunnel)-1]
	from := func(source netip.Addr) []byte {
		return harness.Datagram(t, netip.AddrPortFrom(source, sinkPort), b.server.At(family, sinkPort), "forged")
	}
	return []offence{
		{headend, "ForgedSource", send, from(b.client.Address(family).Next())},
		{headend, "ForgedSource", send, from(harness.PodNetworkAddress(t, headend, family))},
		{headend, "ForgedSource", send, harness.Encapsulate(t, addressOf(t, headend), tunnel, good)},
		{headend, "PodEntersDomain", send, harness.Encapsulate(t, own, tunnel, good)},
		{headend, "PodEntersDomain", send, harness.Encapsulate(t, own, slices.Concat(viaR5.waypoints, tunnel), good)},
		{headend, "PodEntersDomain", send, harness.Datagram(t, netip.AddrPortFrom(own, sinkPort), netip.AddrPortFrom(sid, sinkPort), "to a SID")},
		{headend, "Malformed", send, cutInUDPHeader(family, good)},
	}
}

func (b bed) offencesOfTheUnderlay(t *testing.T, family harness.Family) []offence {
	const stranger = "r1"
	send, good, tunnel := sendFrom(t, topology.Injector), b.datagram(t, family), b.tunnel(t, family)
	wrap := func(inner []byte, sid netip.Addr) []byte {
		return harness.Encapsulate(t, addressOf(t, topology.Injector), slices.Concat(tunnel[:len(tunnel)-1], []netip.Addr{sid}), inner)
	}
	sid := tunnel[len(tunnel)-1]
	otherSID := harness.DecapsulationSID(t, endpoint, harness.Choose(family, harness.IPv6, harness.IPv4))
	toAnotherNode := harness.Datagram(t, b.server.At(family, sinkPort), b.client.At(family, sinkPort), "astray")
	return []offence{
		{endpoint, "OutsideDomain", sendFrom(t, stranger), harness.Encapsulate(t, addressOf(t, stranger), tunnel, good)},
		{endpoint, "UnknownSID", send, wrap(good, sid.Next())},
		{endpoint, "WrongPayload", send, wrap(good, otherSID)},
		{endpoint, "BadSRH", send, withByte(wrap(good, sid), segmentsLeftAt, 9)},
		{endpoint, "BadSRH", send, withByte(wrap(good, sid), lastEntryAt, 9)},
		{endpoint, "Malformed", send, wrap(good[:12], sid)},
		{endpoint, "Malformed", send, wrap(cutInUDPHeader(family, good), sid)},
		{endpoint, "Congestion", send, withClass(t, wrap(good, sid), congested)}, // RFC 6040 §4.2
		{endpoint, "NoSuchPod", send, wrap(toAnotherNode, sid)},
	}
}

func sendFrom(t *testing.T, host string) func([]byte) {
	return func(packet []byte) { harness.Host(t, host).SendIPv6(t, packet) }
}

func withByte(packet []byte, offset int, value byte) []byte {
	packet[offset] = value
	return packet
}

// cutInUDPHeader ends a packet after its source port, with an IP length to match.
func cutInUDPHeader(family harness.Family, packet []byte) []byte {
	cut := slices.Clone(packet[:harness.Choose(family, 20, 40)+2])
	binary.BigEndian.PutUint16(cut[harness.Choose(family, 2, 4):], harness.Choose[uint16](family, 22, 2))
	return cut
}
