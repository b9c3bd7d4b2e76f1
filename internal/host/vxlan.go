package host

import (
	"encoding/binary"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// vxlanName is a device that carries nothing. The kernel merges VXLAN packets by GRO, and tells NICs to offload them,
// only for a port on which one listens.
const vxlanName = doorName + "-vxlan"

// ensureVXLAN removes the device for port 0.
func ensureVXLAN(fixes *fixer, port uint16) error {
	link, err := netlink.LinkByName(vxlanName)
	if err != nil && !IsGone(err) {
		return err
	}
	if err == nil {
		if vxlan, is := link.(*netlink.Vxlan); is && vxlan.Port == int(port) && vxlan.Flags&net.FlagUp != 0 {
			return nil
		}
		if err := fixes.did(netlink.LinkDel(link)); err != nil {
			return err
		}
	}
	if port == 0 {
		return nil
	}
	if err := fixes.did(createVXLAN(port)); err != nil {
		return err
	}
	if err := SetIPv6(vxlanName, "disable_ipv6", "1"); err != nil {
		return err
	}
	return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: vxlanName}})
}

// createVXLAN gives the device a VNI filter that is empty, so that nothing can enter the node by it. The library has no
// field for that.
func createVXLAN(port uint16) error {
	const vniFilter = 30 // IFLA_VXLAN_VNIFILTER
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	info.AddRtAttr(nl.IFLA_INFO_KIND, nl.NonZeroTerminated("vxlan"))
	data := info.AddRtAttr(nl.IFLA_INFO_DATA, nil)
	data.AddRtAttr(nl.IFLA_VXLAN_PORT, binary.BigEndian.AppendUint16(nil, port))
	data.AddRtAttr(nl.IFLA_VXLAN_LEARNING, nl.Uint8Attr(0))
	for _, option := range []int{nl.IFLA_VXLAN_FLOWBASED, vniFilter, nl.IFLA_VXLAN_UDP_ZERO_CSUM6_RX} {
		data.AddRtAttr(option, nl.Uint8Attr(1))
	}

	request := nl.NewNetlinkRequest(unix.RTM_NEWLINK, unix.NLM_F_CREATE|unix.NLM_F_EXCL|unix.NLM_F_ACK)
	request.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
	request.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(vxlanName)))
	request.AddData(info)
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}
