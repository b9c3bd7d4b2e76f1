package host

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// VPP only copies an interface's packets, and the stack would act on them too. These groups of interfaces keep it off.
const (
	groupLent       = 0x5f00
	groupLentUplink = 0x5f01
)

const fenceTable = "sixlane-vpp"

var fenceChain = &nftables.Chain{
	Name: "prerouting", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityFirst,
}

// Lender lends the node's interfaces to VPP.
type Lender struct {
	fence  table
	fenced bool
}

// NewLender changes nothing yet.
func NewLender() *Lender { return &Lender{fence: table{name: fenceTable}} }

// Loan is an interface that has been lent.
type Loan struct {
	Index, MTU int
	MAC        [6]byte
}

// Fence makes the stack drop all that arrives on lent interfaces.
func (l *Lender) Fence(recheck bool) error {
	if l.fenced && !recheck {
		return nil
	}
	var rules []rule
	for _, group := range []uint32{groupLent, groupLentUplink} {
		rules = append(rules, rule{"VPP has the interface", []clause{cameInByGroup(group), drop()}})
	}
	err := l.fence.ensure(new(fixer), []filledChain{{fenceChain, rules}}, !l.fenced)
	l.fenced = err == nil
	return annotate("nftables", err)
}

// Lend lends the node's end of one of our veths.
func (l *Lender) Lend(name string) (Loan, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return Loan{}, err
	}
	return lend(link, groupLent)
}

// LendDoor lends the far end of sixlane0. The MTU is that of the near one.
func (l *Lender) LendDoor() (Loan, error) {
	door, err := netlink.LinkByName(doorName)
	if err != nil {
		return Loan{}, annotate(doorName, err)
	}
	loan, err := l.Lend(DoorPeer)
	loan.MTU = door.Attrs().MTU
	return loan, annotate(doorName, errors.Join(err, TurnOffloadsOff(doorName)))
}

// LendUplink refuses an interface that the node uses.
func (l *Lender) LendUplink(name string) (Loan, error) {
	link, err := netlink.LinkByName(name)
	if IsGone(err) {
		return Loan{}, fmt.Errorf("the node has no interface %s for VPP: see the chart's vpp.interface", name)
	} else if err != nil {
		return Loan{}, err
	}
	addresses, err := wholeDump(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_ALL) })
	if err != nil {
		return Loan{}, err
	}
	if i := slices.IndexFunc(addresses, func(a netlink.Addr) bool { return a.IP.IsGlobalUnicast() }); i >= 0 {
		return Loan{}, fmt.Errorf("VPP needs an interface of its own, and the node has the address %s on %s", addresses[i].IP, name)
	}
	if link.Attrs().MasterIndex != 0 || link.Attrs().EncapType != "ether" {
		return Loan{}, fmt.Errorf("VPP needs an Ethernet interface that is in no bridge or bond, which %s is not", name)
	}
	loan, err := lend(link, groupLentUplink)
	return loan, annotate(name, errors.Join(err, setFeatures(name, merging, false)))
}

// lend turns ARP off, or the stack would answer there for its other interfaces' addresses.
func lend(link netlink.Link, group uint32) (loan Loan, err error) {
	attrs := link.Attrs()
	if attrs.Group != group || attrs.RawFlags&unix.IFF_NOARP == 0 || attrs.Flags&net.FlagUp == 0 {
		err = errors.Join(netlink.LinkSetGroup(link, int(group)), netlink.LinkSetARPOff(link), netlink.LinkSetUp(link))
	}
	loan = Loan{Index: attrs.Index, MTU: attrs.MTU}
	copy(loan.MAC[:], attrs.HardwareAddr)
	return loan, err
}

// TakeBack gives the stack its interfaces again.
func (l *Lender) TakeBack() error {
	links, err := Links()
	for _, link := range links {
		switch link.Attrs().Group {
		case groupLentUplink:
			err = errors.Join(err, netlink.LinkSetARPOn(link), detachXDP(link), netlink.LinkSetGroup(link, 0))
		case groupLent:
			err = errors.Join(err, netlink.LinkSetGroup(link, 0))
		}
	}
	l.fenced = false
	return errors.Join(err, annotate("nftables", l.fence.remove()))
}

// detachXDP removes the program of af_xdp, which outlives the VPP that attached it.
func detachXDP(link netlink.Link) error {
	xdp := link.Attrs().Xdp
	if xdp == nil || !xdp.Attached {
		return nil
	}
	mode := unix.XDP_FLAGS_DRV_MODE
	if xdp.AttachMode == nl.XDP_ATTACHED_SKB {
		mode = unix.XDP_FLAGS_SKB_MODE
	}
	return netlink.LinkSetXdpFdWithFlags(link, -1, mode)
}
