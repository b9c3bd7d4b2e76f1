package cni

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
)

// Each interface has a table of its own, for the sockets that are bound to it or to its address. A further one's is
// firstTable and its slot. firstTable itself is the main table as it was, for the interfaces that the pod had before.
const (
	firstTable = 9500
	// A rule has its table's number as its priority, less this if it goes by the interface that a packet leaves by, and
	// twice this if by the one that it came by.
	interfaceFirst = 100
)

// apply runs in the pod's namespace. An interface that the pod has taken down or away gets no routes.
func (r routing) apply() error {
	links, err := netlink.LinkList()
	if err != nil {
		return err
	}
	up := map[string]int{}
	for _, link := range links {
		if link.Attrs().Flags&net.FlagUp != 0 {
			up[link.Attrs().Name] = link.Attrs().Index
		}
	}
	rules, err := netlink.RuleList(netlink.FAMILY_ALL)
	if err != nil {
		return err
	}
	rules = slices.DeleteFunc(rules, func(rule netlink.Rule) bool { return rule.Protocol != host.RouteProtocol })
	if len(rules) == 0 {
		if err := r.keepEarlierInterfaces(links); err != nil {
			return err
		}
	}
	return errors.Join(r.ensureTables(up, rules), r.ensureMain(up))
}

func (r routing) isFurther(link string) bool {
	return slices.ContainsFunc(r.leases, func(lease ipam.Lease) bool { return lease.Interface == link && !lease.IsDefault() })
}

// keepEarlierInterfaces lets them answer as before, whatever tenants' routes come to cover their peers.
func (r routing) keepEarlierInterfaces(links []netlink.Link) error {
	for _, link := range links {
		if link.Attrs().Flags&net.FlagLoopback != 0 || r.isFurther(link.Attrs().Name) {
			continue
		}
		routes, routesErr := netlink.RouteList(link, netlink.FAMILY_ALL)
		addresses, addressesErr := netlink.AddrList(link, netlink.FAMILY_ALL)
		if err := errors.Join(routesErr, addressesErr); err != nil {
			return err
		}
		// A gateway must be within reach before a route can name it.
		slices.SortStableFunc(routes, func(a, b netlink.Route) int { return len(a.Gw) - len(b.Gw) })
		for _, route := range routes {
			if route.Table, route.Flags = firstTable, route.Flags&int(netlink.FLAG_ONLINK); route.Dst.IP.IsLinkLocalUnicast() && route.Dst.IP.To4() == nil {
				continue
			}
			if err := unlessThere(netlink.RouteAppend(&route)); err != nil {
				return fmt.Errorf("copying the route to %s: %w", route.Dst, err)
			}
		}
		if err := demoteDefaults(routes); err != nil {
			return err
		}
		for _, held := range addresses {
			if address, _ := netipx.FromStdIP(held.IP); address.IsGlobalUnicast() {
				if err := addRules(rulesFor(link.Attrs().Name, address, firstTable)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func rulesFor(link string, address netip.Addr, table int) []netlink.Rule {
	byAddress := *netlink.NewRule()
	byAddress.Family, byAddress.Table, byAddress.Priority, byAddress.Protocol = netlink.FAMILY_V6, table, table, host.RouteProtocol
	if address.Is4() {
		byAddress.Family = netlink.FAMILY_V4
	}
	byInterface := byAddress
	byAddress.Src, byInterface.OifName, byInterface.Priority = netipx.AddrIPNet(address), link, table-interfaceFirst
	return []netlink.Rule{byInterface, byAddress}
}

func addRules(rules []netlink.Rule) error {
	for _, rule := range rules {
		if err := unlessThere(netlink.RuleAdd(&rule)); err != nil {
			return fmt.Errorf("%s: %w", rule, err)
		}
	}
	return nil
}

func unlessThere(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// ensureTables also removes the rules of interfaces that have gone. Their routes went with them.
func (r routing) ensureTables(up map[string]int, held []netlink.Rule) (err error) {
	var wanted []netlink.Rule
	for _, lease := range r.leases {
		if !needsRouting(lease) || up[lease.Interface] == 0 {
			continue
		}
		plug, table := cmp.Or(lease.Plug, &ipam.Plug{}), firstTable+lease.Slot()
		for _, address := range lease.Addresses {
			routes := []podRoute{{cidr.OfFamily(cidr.Everything, address)[0], lease.Interface, metricTenants, cidr.FirstOfFamily(plug.Gateways, address)}}
			for _, prefix := range cidr.OfFamily(plug.OnLink, address) {
				if routes[0].via.IsValid() {
					routes = append(routes, podRoute{prefix: prefix, link: lease.Interface, metric: metricTenants})
				}
			}
			for _, route := range routes {
				made := r.kernelRoute(route, up)
				made.Table = table
				err = errors.Join(err, netlink.RouteReplace(made))
			}
			rules := rulesFor(lease.Interface, address, table)
			// What a function passes on leaves by its other interface, whatever the addresses.
			if across := rules[0]; plug.Partner != "" {
				across.IifName, across.OifName, across.Priority = plug.Partner, "", across.Priority-interfaceFirst
				rules = append(rules, across)
			}
			wanted = append(wanted, rules...)
		}
	}
	for _, rule := range held {
		if rule.Table != firstTable && !slices.ContainsFunc(wanted, func(w netlink.Rule) bool {
			return w.Family == rule.Family && w.Table == rule.Table && w.IifName == rule.IifName && w.OifName == rule.OifName && w.Src.String() == rule.Src.String()
		}) {
			err = errors.Join(err, netlink.RuleDel(&rule))
		}
	}
	return errors.Join(err, addRules(wanted))
}

// kernelRoute needs no gateway on a further interface that has no ARP. On the pod's first it keeps the one that CHECK
// looks for.
func (r routing) kernelRoute(route podRoute, up map[string]int) *netlink.Route {
	made := &netlink.Route{LinkIndex: up[route.link], Dst: netipx.PrefixIPNet(route.prefix), Priority: route.metric, Protocol: host.RouteProtocol}
	switch {
	case route.via.IsValid():
		made.Gw, made.Flags = route.via.AsSlice(), int(netlink.FLAG_ONLINK)
	case r.isFurther(route.link):
		made.Scope = netlink.SCOPE_LINK
	default:
		made.Gw, made.Flags = defaultRoute(route.prefix.Addr()).GW, int(netlink.FLAG_ONLINK)
	}
	return made
}

func (r routing) ensureMain(up map[string]int) error {
	held, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return err
	}
	names := map[int]string{}
	for name, index := range up {
		names[index] = name
	}
	missing := maps.Clone(r.routes)
	for _, route := range held {
		if route.Protocol != host.RouteProtocol {
			continue
		}
		own := podRoute{prefix: prefixOf(route), link: names[route.LinkIndex], metric: route.Priority}
		if r.isFurther(own.link) {
			own.via, _ = netipx.FromStdIP(route.Gw)
		}
		if missing[own] {
			delete(missing, own)
		} else {
			err = errors.Join(err, netlink.RouteDel(&route))
		}
	}
	for route := range missing {
		if up[route.link] != 0 {
			err = errors.Join(err, unlessThere(netlink.RouteAppend(r.kernelRoute(route, up))))
		}
	}
	return err
}

func prefixOf(route netlink.Route) netip.Prefix {
	prefix, _ := netipx.FromStdIPNet(route.Dst)
	return prefix
}

// demoteDefaults puts the default routes that a pod has so far behind any that a tenant's interface comes to have. It does
// not wait for one, since Multus 4.2.2 adds that of its default-route only where the usual metric is free.
func demoteDefaults(routes []netlink.Route) (err error) {
	for _, route := range routes {
		if prefixOf(route).Bits() == 0 && route.Priority < metricPods {
			behind := route
			// The kernel refuses the flag that it shows on a tun with no VPP.
			behind.Priority, behind.Flags = metricPods, route.Flags&^unix.RTNH_F_LINKDOWN
			err = errors.Join(err, netlink.RouteDel(&route), unlessThere(netlink.RouteAppend(&behind)))
		}
	}
	return err
}
