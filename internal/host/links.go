package host

import (
	"errors"
	"net"
	"net/netip"
	"regexp"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
)

// IsGone says whether an error means that an interface does not exist, or no longer does.
func IsGone(err error) bool {
	var notFound netlink.LinkNotFoundError
	return errors.As(err, &notFound) || errors.Is(err, unix.ENODEV)
}

// Links lists the node's interfaces.
func Links() ([]netlink.Link, error) { return wholeDump(netlink.LinkList) }

// DeleteLink deletes an interface, if it exists.
func DeleteLink(name string) error {
	link, err := netlink.LinkByName(name)
	if err == nil {
		err = netlink.LinkDel(link)
	}
	if IsGone(err) {
		return nil
	}
	return err
}

// SegmentTunnelsEarly makes the kernel segment other tunnels' GSO packets before they leave by an interface.
// It could not do so once they are inside ours as well. SCTP's go the same way: eBPF may not encapsulate them.
func SegmentTunnelsEarly(name string) error { return setFeatures(name, tunnelOffloads, false) }

// PassTunnelledGSO undoes that for IP in IPv6. Older kernels go on taking a packet for such after it has left our tunnel.
func PassTunnelledGSO(name string) error { return setFeatures(name, ownTunnelOffload, true) }

// TurnOffloadsOff makes an interface send each packet as a wire would carry it.
func TurnOffloadsOff(name string) error { return setFeatures(name, allOffloads, false) }

// AllowBigGSO turns on BIG TCP for IPv4. On older kernels IPv6's has an option that nothing removes from inside a tunnel.
func AllowBigGSO(name string, size int) error {
	link, err := netlink.LinkByName(name)
	if err != nil || size <= int(link.Attrs().GSOIPv4MaxSize) {
		return err
	}
	return netlink.LinkSetGSOIPv4MaxSize(link, size)
}

// These match ethtool's names, of which each kernel has a few more.
var (
	tunnelOffloads   = regexp.MustCompile(`^tx-(gre|ipxip[46]|udp_tnl|sctp)-(csum-)?segmentation$`)
	ownTunnelOffload = regexp.MustCompile(`^tx-ipxip6-segmentation$`)
	allOffloads      = regexp.MustCompile(`^tx-(.*-segmentation|gso-list|checksum-.*)$`)
	merging          = regexp.MustCompile(`^rx-(gro|gro-hw|lro)$`)
)

// wholeDump repeats a listing that the kernel interrupted, since a partial one would make live things look gone.
func wholeDump[T any](list func() ([]T, error)) ([]T, error) {
	const attempts = 10
	items, err := list()
	for i := 1; i < attempts && errors.Is(err, netlink.ErrDumpInterrupted); i++ {
		items, err = list()
	}
	return items, err
}

func addrOf(ip net.IP) netip.Addr {
	addr, _ := netipx.FromStdIP(ip)
	return addr
}

// HasLink says whether an interface with the index exists.
func HasLink(index int) bool {
	_, err := netlink.LinkByIndex(index)
	return err == nil
}
