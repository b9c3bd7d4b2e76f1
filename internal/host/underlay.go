package host

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"

	mdnetlink "github.com/mdlayher/netlink"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/plan"
)

// Interfaces describes the node's interfaces, other than Sixlane's own.
func Interfaces() ([]plan.Interface, error) {
	links, err := Links()
	if err != nil {
		return nil, err
	}
	addrs, err := wholeDump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, err
	}
	const unusable = unix.IFA_F_TENTATIVE | unix.IFA_F_DADFAILED | unix.IFA_F_TEMPORARY
	addresses, subnets := map[int][]netip.Addr{}, map[int][]netip.Prefix{}
	for _, a := range addrs {
		// IPv4 gives the flag for "temporary" to secondary addresses.
		if addr := addrOf(a.IP); addr.IsGlobalUnicast() && (addr.Is4() || a.Flags&unusable == 0) {
			addresses[a.LinkIndex] = append(addresses[a.LinkIndex], addr)
			subnet, _ := netipx.FromStdIPNet(a.IPNet)
			subnets[a.LinkIndex] = append(subnets[a.LinkIndex], subnet.Masked())
		}
	}

	var interfaces []plan.Interface
	for _, link := range links {
		attrs := link.Attrs()
		if strings.HasPrefix(attrs.Name, doorName) || strings.HasPrefix(attrs.Name, nodeapi.LinkPrefix) {
			continue
		}
		iface := plan.Interface{
			Name: attrs.Name, Index: attrs.Index, MTU: attrs.MTU, Addresses: addresses[attrs.Index], Subnets: subnets[attrs.Index],
			Ethernet: attrs.EncapType == "ether" && link.Type() != "dummy", GSOSize: int(min(attrs.GSOMaxSize, attrs.GSOIPv4MaxSize)),
		}
		if vxlan, is := link.(*netlink.Vxlan); is {
			iface.VXLANPort = uint16(vxlan.Port)
		}
		interfaces = append(interfaces, iface)
	}
	return interfaces, nil
}

// Unreachable returns those of the SIDs for which the underlay has no route. One into the pod network is none.
func Unreachable(source netip.Addr, sids []netip.Addr) (map[netip.Addr]bool, error) {
	doorIndex := 0
	if door, err := netlink.LinkByName(doorName); err == nil {
		doorIndex = door.Attrs().Index
	} else if !IsGone(err) {
		return nil, err
	}

	unreachable := map[netip.Addr]bool{}
	for _, sid := range sids {
		routes, err := netlink.RouteGetWithOptions(sid.AsSlice(), &netlink.RouteGetOptions{SrcAddr: source.AsSlice()})
		// The kernel reports a missing, unreachable, prohibited or blackhole route as one of these.
		var errno unix.Errno
		switch {
		case errors.As(err, &errno) && (errno == unix.ENETUNREACH || errno == unix.EHOSTUNREACH || errno == unix.EACCES || errno == unix.EINVAL):
			unreachable[sid] = true
		case err != nil:
			return nil, annotate("route to "+sid.String(), err)
		case len(routes) == 0 || routes[0].Type != unix.RTN_UNICAST || routes[0].LinkIndex == doorIndex:
			unreachable[sid] = true
		}
	}
	return unreachable, nil
}

// Announce tells an uplink's neighbours where the node's address is now (RFC 4861 §7.2.6). After the uplink has been
// replaced they would otherwise send to its old MAC for half a minute.
func Announce(address netip.Addr, uplink int) error {
	link, err := netlink.LinkByIndex(uplink)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_ICMPV6)
	if err != nil {
		return err
	}
	defer unix.Close(socket)

	const advertisement, routerAndOverride, targetLinkLayerAddress = 136, 0xa0, 2
	message := append([]byte{advertisement, 0, 0, 0, routerAndOverride, 0, 0, 0}, address.AsSlice()...)
	message = append(append(message, targetLinkLayerAddress, 1), link.Attrs().HardwareAddr...)
	allNodes := &unix.SockaddrInet6{Addr: [16]byte(net.IPv6linklocalallnodes), ZoneId: uint32(uplink)}
	return errors.Join(
		unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS, 255),
		unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_LOOP, 0),
		unix.Bind(socket, &unix.SockaddrInet6{Addr: address.As16()}),
		unix.Sendto(socket, message, 0, allNodes),
	)
}

// Watch calls changed whenever an interface, an address or a route may have changed, until the context ends. It gives the
// indexes of the interfaces that are known to have.
func Watch(ctx context.Context, changed func(links []int)) error {
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	conn, err := mdnetlink.Dial(unix.NETLINK_ROUTE, &mdnetlink.Config{Groups: groups})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for {
		// Losing events to a full buffer does no harm to whoever then looks at everything.
		events, err := conn.Receive()
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return errors.Join(err, conn.Close())
		}
		var links []int
		for _, event := range events {
			if event.Header.Type == unix.RTM_NEWLINK {
				links = append(links, int(nl.DeserializeIfInfomsg(event.Data).Index))
			}
		}
		changed(links)
	}
}
