package ebpf

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// virtioHeader lets a packet socket send a real GSO packet, which a test run cannot make.
type virtioHeader struct {
	Flags, GSOType                                       uint8
	HeaderLength, GSOSize, ChecksumStart, ChecksumOffset uint16
}

// asGSO leaves a TCP packet as a sender's stack does: uncut, and with only its pseudo-header summed.
func asGSO(p packet, segment int) []byte {
	const checksumOffset, tcpLength = 16, 20
	frame := p.frame(podPort.mac)
	start := len(frame) - len(p.body)
	pseudoHeader := slices.Concat(p.from.AsSlice(), p.to.AsSlice(), binary.BigEndian.AppendUint16([]byte{0, byte(p.next)}, uint16(len(p.body))))
	binary.BigEndian.PutUint16(frame[start+checksumOffset:], ^gopacket.FoldChecksum(gopacket.ComputeChecksum(pseudoHeader, 0)))

	header := virtioHeader{
		Flags: unix.VIRTIO_NET_HDR_F_NEEDS_CSUM, GSOType: unix.VIRTIO_NET_HDR_GSO_TCPV6,
		HeaderLength: uint16(start + tcpLength), GSOSize: uint16(segment), ChecksumStart: uint16(start), ChecksumOffset: checksumOffset,
	}
	if p.from.Is4() {
		header.GSOType = unix.VIRTIO_NET_HDR_GSO_TCPV4
	}
	prefix, err := binary.Append(nil, binary.NativeEndian, header)
	if err != nil {
		panic(err)
	}
	return append(prefix, frame...)
}

func TestAGSOPacketIsCutIntoCorrectTunnelPackets(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		tool, err := ethtool.NewEthtool()
		must(t, err)
		defer tool.Close()
		must(t, tool.Change(uplink.Name, map[string]bool{"tx-checksum-ip-generic": false, "tx-ipxip6-segmentation": false}))

		w := n.wire()
		must(t, unix.SetsockoptInt(int(w.pod.Fd()), unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1))
		segment := podMTU - len(f.outbound().tcp(ack).bytes())
		data := filler(10*segment + 7)
		for _, count := range []int{1, 4} {
			n.apply(steered(through(waypoints(count)...)))
			segments := append(waypoints(count), peerNode, f.peerSID)
			_, err = w.pod.Write(asGSO(f.outbound().tcp(ack, data...), segment))
			must(t, err)

			for i, piece := range slices.Collect(slices.Chunk(data, segment)) {
				header := ack
				header.Seq = uint32(i * segment)
				want := f.outbound().tcp(header, piece...).forwarded()
				want.id += uint16(i)
				if err := await(w.underlay, want.encaps(thisNode, segments...)); err != nil {
					t.Fatalf("with %d waypoints, segment %d: %v", count, i, err)
				}
			}
		}
	})
}
