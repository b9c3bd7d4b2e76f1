package host

import (
	"bytes"
	"errors"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
)

const (
	doorName = "sixlane0"
	// spareName is the eBPF programs' door while VPP has the other. Nothing is routed into it.
	spareName  = "sixlane1"
	peerSuffix = "-peer"
	// DoorPeer is the far end of sixlane0.
	DoorPeer = doorName + peerSuffix
	// peerMTU lets through the tunnels that the data plane has segmented here.
	peerMTU = 65535
)

// The MACs at the door's two ends.
var (
	DoorMAC = net.HardwareAddr{0x02, 0x5f, 0, 0, 0, 0x01} // STACK_MAC in the eBPF programs
	PeerMAC = net.HardwareAddr{0x02, 0x5f, 0, 0, 0, 0x02}
)

// peerAddress is the next hop of both families. With a next hop, the stack sends no ICMP redirects.
var peerAddress = net.ParseIP("fe80::1")

// Door is the veth between the node's stack and the pod network, by its interface indexes. Packets for the
// stack arrive on sixlane0, and packets from it arrive on its peer.
type Door struct{ Index, PeerIndex int }

func ensureDoor(fixes *fixer, name string, mtu int) (Door, error) {
	link, err := netlink.LinkByName(name)
	if IsGone(err) {
		if err := fixes.did(createDoor(name, mtu)); err != nil {
			return Door{}, err
		}
		link, err = netlink.LinkByName(name)
	}
	if err != nil {
		return Door{}, err
	}
	peer, err := netlink.LinkByName(name + peerSuffix)
	if err != nil {
		return Door{}, err
	}

	door := Door{link.Attrs().Index, peer.Attrs().Index}
	if err := errors.Join(ensureLink(fixes, peer, PeerMAC, peerMTU), ensureLink(fixes, link, DoorMAC, mtu)); err != nil {
		return Door{}, err
	}
	return door, ensureNeighbor(fixes, door)
}

func createDoor(name string, mtu int) error {
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: name, MTU: mtu, HardwareAddr: DoorMAC, TxQLen: 0})
	veth.PeerName, veth.PeerHardwareAddr = name+peerSuffix, PeerMAC
	if err := netlink.LinkAdd(veth); err != nil {
		return err
	}
	const noLinkLocalAddress = "1" // so that nothing solicits routers or probes for duplicates
	err := errors.Join(
		SetIPv6(name, "addr_gen_mode", noLinkLocalAddress),
		SetIPv6(name, "disable_ipv6", "0"),
		SetIPv6(veth.PeerName, "disable_ipv6", "1"),
		SegmentTunnelsEarly(name),
	)
	if err != nil {
		return errors.Join(err, netlink.LinkDel(veth))
	}
	return nil
}

func ensureLink(fixes *fixer, link netlink.Link, mac net.HardwareAddr, mtu int) error {
	var problems []error
	if !bytes.Equal(link.Attrs().HardwareAddr, mac) {
		problems = append(problems, fixes.did(netlink.LinkSetHardwareAddr(link, mac)))
	}
	if link.Attrs().MTU != mtu {
		problems = append(problems, fixes.did(netlink.LinkSetMTU(link, mtu)))
	}
	if link.Attrs().Flags&net.FlagUp == 0 {
		problems = append(problems, fixes.did(netlink.LinkSetUp(link)))
	}
	return errors.Join(problems...)
}

func ensureNeighbor(fixes *fixer, door Door) error {
	neighbors, err := wholeDump(func() ([]netlink.Neigh, error) { return netlink.NeighList(door.Index, netlink.FAMILY_V6) })
	if err != nil {
		return err
	}
	if slices.ContainsFunc(neighbors, func(n netlink.Neigh) bool {
		return n.IP.Equal(peerAddress) && bytes.Equal(n.HardwareAddr, PeerMAC) && n.State == netlink.NUD_PERMANENT
	}) {
		return nil
	}
	return fixes.did(netlink.NeighSet(&netlink.Neigh{
		LinkIndex: door.Index, Family: netlink.FAMILY_V6, IP: peerAddress, HardwareAddr: PeerMAC, State: netlink.NUD_PERMANENT,
	}))
}
