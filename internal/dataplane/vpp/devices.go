package vpp

import (
	"fmt"
	"net/netip"
	"strings"

	"go.fd.io/govpp/binapi/af_packet"
	"go.fd.io/govpp/binapi/af_xdp"
	"go.fd.io/govpp/binapi/feature"
	interfaces "go.fd.io/govpp/binapi/interface"
	"go.fd.io/govpp/binapi/ipip"
	"go.fd.io/govpp/binapi/memif"
	"go.fd.io/govpp/binapi/pipe"
	"go.fd.io/govpp/binapi/tunnel_types"
	"go.fd.io/govpp/binapi/vlib"
	"go.fd.io/govpp/binapi/vxlan"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
)

// device is all that an interface is made from, and that cannot change under it.
type device interface {
	create(*mirror) (index, error)
}

// counted counts the frames that it receives once more, since af_packet adds that to another interface's counter.
type counted struct{ device }

func (d counted) create(m *mirror) (index, error) {
	i, err := d.device.create(m)
	if err != nil {
		return 0, err
	}
	return i, m.do(&feature.FeatureEnableDisable{SwIfIndex: i, Enable: true, ArcName: "device-input", FeatureName: "stats-collect-rx"})
}

type loopback struct{}

func (loopback) create(m *mirror) (index, error) {
	var reply interfaces.CreateLoopbackReply
	err := m.call(&interfaces.CreateLoopback{}, &reply)
	return reply.SwIfIndex, err
}

// pipePair has two ends, each a link of its own.
type pipePair struct{}

func (l link) end(side uint32) link { return link(fmt.Sprint(l, ".", side)) }

// create gives it the MAC that VPP sends to through any pipe, which only the first has by itself.
func (pipePair) create(m *mirror) (index, error) {
	var reply pipe.PipeCreateReply
	if err := m.call(&pipe.PipeCreate{}, &reply); err != nil {
		return 0, err
	}
	return reply.SwIfIndex, m.do(&interfaces.SwInterfaceSetMacAddress{SwIfIndex: reply.SwIfIndex})
}

// startedWith is one that VPP's startup file has named.
type startedWith struct{ name string }

func (d startedWith) create(m *mirror) (index, error) {
	for i, details := range m.links.details {
		if details.InterfaceName == d.name {
			return i, nil
		}
	}
	return 0, fmt.Errorf("VPP has no interface %s: see the chart's vpp.pci, and that DPDK's driver has the device", d.name)
}

// packetSocket is af_packet. Its index is the node's, so that an interface which is made anew gets a new socket.
type packetSocket struct {
	name  string
	index int
	mac   [6]byte
	jumbo bool
}

// Each ring is one block, which the kernel rounds up to a power of two.
const (
	smallFrame, smallFrames = 2048, 1024
	jumboFrame, jumboFrames = 10240, 400
	mostInASmallFrame       = 1900
)

func (d packetSocket) create(m *mirror) (index, error) {
	size, frames := uint32(smallFrame), uint32(smallFrames)
	if d.jumbo {
		size, frames = jumboFrame, jumboFrames
	}
	var reply af_packet.AfPacketCreateV3Reply
	err := m.call(&af_packet.AfPacketCreateV3{
		Mode: af_packet.AF_PACKET_API_MODE_ETHERNET, HostIfName: d.name, HwAddr: d.mac,
		Flags:       af_packet.AF_PACKET_API_FLAG_VERSION_2, // version 3 holds each packet back for milliseconds
		RxFrameSize: size, TxFrameSize: size, RxFramesPerBlock: frames, TxFramesPerBlock: frames, NumRxQueues: 1, NumTxQueues: 1,
	}, &reply)
	return reply.SwIfIndex, err
}

type xdpSocket struct {
	name  string
	index int
	mac   [6]byte
}

const xdpPrefix = "xdp-"

func (d xdpSocket) create(m *mirror) (index, error) {
	const allQueues = 0xffff
	var reply af_xdp.AfXdpCreateV3Reply
	if err := m.call(&af_xdp.AfXdpCreateV3{HostIf: d.name, Name: xdpPrefix + d.name, RxqNum: allQueues}, &reply); err != nil {
		return 0, err
	}
	return reply.SwIfIndex, m.do(&interfaces.SwInterfaceSetMacAddress{SwIfIndex: reply.SwIfIndex, MacAddress: d.mac})
}

// sharedMemory is a memif.
type sharedMemory struct {
	dataplane.Memif
	mac         [6]byte
	name, netns string
	socket      uint32
}

// socketName is an abstract one, which only the pod's own network namespace has.
func (d sharedMemory) socketName() string { return "abstract:" + d.name + ",netns_name=" + d.netns }

func (d sharedMemory) create(m *mirror) (index, error) {
	if strings.Contains(d.name+d.netns, ",") {
		return 0, fmt.Errorf("VPP cannot take a comma in the name of memif %s, or in its namespace's", d.name)
	}
	request := &memif.MemifCreateV2{
		SocketID: d.socket, HwAddr: d.mac, RxQueues: uint8(d.TxQueues), TxQueues: uint8(d.RxQueues), RingSize: uint32(d.QueueSize),
		NoZeroCopy: true, // or the pod would see all of VPP's buffers
	}
	if d.L3 {
		request.Mode = memif.MEMIF_MODE_API_IP
	}
	if d.PodListens {
		request.Role = memif.MEMIF_ROLE_API_SLAVE
	}
	var reply memif.MemifCreateV2Reply
	err := m.call(request, &reply)
	return reply.SwIfIndex, err
}

type ipipTunnel struct{ from, to netip.Addr }

func (d ipipTunnel) create(m *mirror) (index, error) {
	var reply ipip.IpipAddTunnelReply
	err := m.call(&ipip.IpipAddTunnel{Tunnel: ipip.IpipTunnel{
		Instance: none, Src: encodeAddress(d.from), Dst: encodeAddress(d.to), TableID: uint32(underlayTable),
		Flags: tunnel_types.TUNNEL_API_ENCAP_DECAP_FLAG_ENCAP_SET_DF | tunnel_types.TUNNEL_API_ENCAP_DECAP_FLAG_ENCAP_COPY_DSCP |
			tunnel_types.TUNNEL_API_ENCAP_DECAP_FLAG_ENCAP_COPY_ECN | tunnel_types.TUNNEL_API_ENCAP_DECAP_FLAG_DECAP_COPY_ECN,
	}}, &reply)
	return reply.SwIfIndex, err
}

type vxlanTunnel struct {
	from, to        netip.Addr
	ownPort, toPort uint16
	network         dataplane.Network
}

// create has what arrives routed, where VPP would bridge it.
func (d vxlanTunnel) create(m *mirror) (index, error) {
	input := "vxlan4-input"
	if d.to.Is6() {
		input = "vxlan6-input"
	}
	var next vlib.AddNodeNextReply
	if err := m.call(&vlib.AddNodeNext{NodeName: input, NextName: "ethernet-input"}, &next); err != nil {
		return 0, err
	}
	var reply vxlan.VxlanAddDelTunnelV3Reply
	if err := m.call(&vxlan.VxlanAddDelTunnelV3{
		IsAdd: true, Instance: none, SrcAddress: encodeAddress(d.from), DstAddress: encodeAddress(d.to), SrcPort: d.ownPort, DstPort: d.toPort,
		McastSwIfIndex: index(none), EncapVrfID: uint32(underlayTable), DecapNextIndex: next.NextIndex, Vni: uint32(d.network),
	}, &reply); err != nil {
		return 0, err
	}
	return reply.SwIfIndex, m.do(&interfaces.SwInterfaceSetMacAddress{SwIfIndex: reply.SwIfIndex, MacAddress: [6]byte(host.DoorMAC)})
}

// deleteInterface goes by VPP's name for it, since no device is known for one that an earlier agent made.
func (m *mirror) deleteInterface(i index, name string) error {
	if hostName, is := strings.CutPrefix(name, "host-"); is {
		return m.do(&af_packet.AfPacketDelete{HostIfName: hostName})
	}
	switch {
	case strings.HasPrefix(name, xdpPrefix):
		return m.do(&af_xdp.AfXdpDelete{SwIfIndex: i})
	case strings.HasPrefix(name, "loop"):
		return m.do(&interfaces.DeleteLoopback{SwIfIndex: i})
	case strings.HasPrefix(name, "pipe"):
		return m.do(&pipe.PipeDelete{SwIfIndex: i})
	case strings.HasPrefix(name, "memif"):
		return m.do(&memif.MemifDelete{SwIfIndex: i})
	case strings.HasPrefix(name, "tun"):
		return m.deleteTun(i)
	case strings.HasPrefix(name, "ipip"):
		return m.do(&ipip.IpipDelTunnel{SwIfIndex: i})
	case strings.HasPrefix(name, "vxlan"):
		return m.deleteVXLAN(i)
	}
	return m.do(&interfaces.SwInterfaceTagAddDel{SwIfIndex: i}) // VPP started with it
}

func (m *mirror) deleteVXLAN(i index) error {
	var request vxlan.VxlanAddDelTunnelV3
	if err := dump(m.session, &vxlan.VxlanTunnelV2Dump{SwIfIndex: i}, func(d *vxlan.VxlanTunnelV2Details) {
		request = vxlan.VxlanAddDelTunnelV3{
			Instance: d.Instance, SrcAddress: d.SrcAddress, DstAddress: d.DstAddress, SrcPort: d.SrcPort, DstPort: d.DstPort,
			McastSwIfIndex: d.McastSwIfIndex, EncapVrfID: d.EncapVrfID, DecapNextIndex: d.DecapNextIndex, Vni: d.Vni,
		}
	}); err != nil {
		return err
	}
	return m.do(&request)
}
