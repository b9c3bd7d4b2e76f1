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
	peerName = "sixlane0-peer"
	// peerMTU lets through the tunnels that the data plane has segmented here.
	peerMTU = 65535
)

var (
	doorMAC = net.HardwareAddr{0x02, 0x5f, 0, 0, 0, 0x01} // STACK_MAC in the eBPF programs
	peerMAC = net.HardwareAddr{0x02, 0x5f, 0, 0, 0, 0x02}
	// peerAddress is the next hop of both families. With a next hop, the stack sends no ICMP redirects.
	peerAddress = net.ParseIP("fe80::1")
)

// Door is the veth between the node's stack and the pod network, by its interface indexes. Packets for the
// stack arrive on sixlane0, and packets from it arrive on its peer.
type Door struct{ Index, PeerIndex int }

func ensureDoor(fixes *fixer, mtu int) (Door, error) {
	link, err := netlink.LinkByName(doorName)
	if IsGone(err) {
		if err := fixes.did(createDoor(mtu)); err != nil {
			return Door{}, err
		}
		link, err = netlink.LinkByName(doorName)
	}
	if err != nil {
		return Door{}, err
	}
	peer, err := netlink.LinkByName(peerName)
	if err != nil {
		return Door{}, err
	}

	door := Door{link.Attrs().Index, peer.Attrs().Index}
	if err := errors.Join(ensureLink(fixes, peer, peerMAC, peerMTU), ensureLink(fixes, link, doorMAC, mtu)); err != nil {
		return Door{}, err
	}
	return door, ensureNeighbor(fixes, door)
}

func createDoor(mtu int) error {
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: doorName, MTU: mtu, HardwareAddr: doorMAC, TxQLen: 0})
	veth.PeerName, veth.PeerHardwareAddr = peerName, peerMAC
	if err := netlink.LinkAdd(veth); err != nil {
		return err
	}
	const noLinkLocalAddress = "1" // so that nothing solicits routers or probes for duplicates
	err := errors.Join(
		SetIPv6(doorName, "addr_gen_mode", noLinkLocalAddress),
		SetIPv6(doorName, "disable_ipv6", "0"),
		SetIPv6(peerName, "disable_ipv6", "1"),
		SegmentTunnelsEarly(doorName),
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
		return n.IP.Equal(peerAddress) && bytes.Equal(n.HardwareAddr, peerMAC) && n.State == netlink.NUD_PERMANENT
	}) {
		return nil
	}
	return fixes.did(netlink.NeighSet(&netlink.Neigh{
		LinkIndex: door.Index, Family: netlink.FAMILY_V6, IP: peerAddress, HardwareAddr: peerMAC, State: netlink.NUD_PERMANENT,
	}))
}
