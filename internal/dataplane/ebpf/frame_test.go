package ebpf

import (
	"encoding/binary"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A veth leaves a frame as it comes, and a driver may put as little as the Ethernet header where programs can reach it.
func TestHeadersInPagesAreReadAndWritten(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		w, state := n.wire(), usualState()
		state.Attachments[0].Shaped = true // redirect_peer needs the far end in another namespace
		n.apply(state)
		for linear := ethernetLength; linear <= 140; linear += 5 {
			out, in := f.outbound().port(linear).tcp(syn), f.inbound().port(linear).tcp(syn)
			n.sendInPages(podPort, out.frame(podPort.mac), linear)
			must(t, await(w.underlay, f.toPeer(out.forwarded())))
			n.sendInPages(uplink, f.fromPeer(in).frame(uplink.mac), linear)
			must(t, await(w.pod, in.forwarded()))
		}
	})
}

// sendInPages uses a packet socket's ring, from which the kernel copies only as much as a virtio header asks.
func (n *node) sendInPages(p port, frame []byte, linear int) {
	n.t.Helper()
	const virtioLength, headerLengthAt = 10, 2
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	must(n.t, err)
	size := uint32(unix.Getpagesize())
	must(n.t, unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V2))
	must(n.t, unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1))
	must(n.t, unix.SetsockoptTpacketReq(socket, unix.SOL_PACKET, unix.PACKET_TX_RING, &unix.TpacketReq{Block_size: size, Block_nr: 1, Frame_size: size, Frame_nr: 1}))
	ring, err := unix.Mmap(socket, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(n.t, err)
	n.t.Cleanup(func() { must(n.t, unix.Munmap(ring)); must(n.t, unix.Close(socket)) })

	binary.NativeEndian.PutUint16(ring[unix.SizeofTpacket2Hdr+headerLengthAt:], uint16(min(linear, len(frame))))
	copy(ring[unix.SizeofTpacket2Hdr+virtioLength:], frame)
	*(*unix.Tpacket2Hdr)(unsafe.Pointer(&ring[0])) = unix.Tpacket2Hdr{Status: unix.TP_STATUS_SEND_REQUEST, Len: uint32(virtioLength + len(frame))}
	must(n.t, unix.Sendto(socket, nil, unix.MSG_DONTWAIT, &unix.SockaddrLinklayer{Ifindex: p.Index + 1}))
}
