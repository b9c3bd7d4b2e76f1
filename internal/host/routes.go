package host

import (
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
)

// Our routes have a protocol number that tells them from a stranger's, and a metric at which they replace none.
const (
	RouteProtocol = 0x5f
	routeMetric   = 0x5f
)

func ensureAddresses(fixes *fixer, door Door, want []netip.Addr) error {
	link := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: door.Index, Name: doorName}}
	held, err := wholeDump(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_ALL) })
	if err != nil {
		return err
	}

	var problems []error
	for _, addr := range want {
		if !slices.ContainsFunc(held, func(h netlink.Addr) bool { return addrOf(h.IP) == addr }) {
			problems = append(problems, fixes.did(netlink.AddrReplace(link, &netlink.Addr{
				IPNet: netipx.AddrIPNet(addr), Flags: unix.IFA_F_NODAD | unix.IFA_F_NOPREFIXROUTE,
			})))
		}
	}
	for _, h := range held {
		if ours := h.Flags&unix.IFA_F_NOPREFIXROUTE != 0; ours && !slices.Contains(want, addrOf(h.IP)) {
			problems = append(problems, fixes.did(netlink.AddrDel(link, &h)))
		}
	}
	return errors.Join(problems...)
}

func ensureRoutes(fixes *fixer, door Door, want []dataplane.StackRoute) error {
	listed, err := wholeDump(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(netlink.FAMILY_ALL,
			&netlink.Route{Protocol: RouteProtocol, LinkIndex: door.Index}, netlink.RT_FILTER_PROTOCOL|netlink.RT_FILTER_OIF)
	})
	if err != nil {
		return err
	}
	held := make(map[netip.Prefix]netlink.Route, len(listed))
	var stale []netlink.Route
	for _, route := range listed {
		if prefix, _ := netipx.FromStdIPNet(route.Dst); route.Priority == routeMetric {
			held[prefix] = route
		} else {
			stale = append(stale, route)
		}
	}

	var problems []error
	for _, route := range want {
		wanted := routeInto(door, route)
		if h, ok := held[route.Prefix]; !ok || !h.Src.Equal(wanted.Src) || !h.Gw.Equal(wanted.Gw) || (h.Via == nil) != (wanted.Via == nil) {
			problems = append(problems, annotate(route.Prefix.String(), fixes.did(netlink.RouteReplace(wanted))))
		}
		delete(held, route.Prefix)
	}
	for _, route := range slices.AppendSeq(stale, maps.Values(held)) {
		problems = append(problems, annotate(route.Dst.String(), fixes.did(netlink.RouteDel(&route))))
	}
	return errors.Join(problems...)
}

func routeInto(door Door, route dataplane.StackRoute) *netlink.Route {
	into := &netlink.Route{
		LinkIndex: door.Index, Dst: netipx.PrefixIPNet(route.Prefix), Src: route.Source.AsSlice(),
		Protocol: RouteProtocol, Priority: routeMetric,
	}
	if route.Prefix.Addr().Is4() {
		into.Via = &netlink.Via{AddrFamily: netlink.FAMILY_V6, Addr: peerAddress} // RFC 8950's form
	} else {
		into.Gw = peerAddress
	}
	return into
}
