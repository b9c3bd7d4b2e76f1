package bench

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/host"
)

// endOf returns the address of one end, 1 or 2, of a baseline's numbered link.
func endOf(link, end int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{172, 16, byte(link), byte(end)}), 24)
}

// installBareVeths joins each station to the next by one veth pair, with no node between them.
func installBareVeths(r *rig) error {
	last := len(r.stations) - 1
	for i, s := range r.stations[:last] {
		if err := s.do(addVeth(linkOut, r.podMTU, r.stations[i+1].namespace, linkIn)); err != nil {
			return err
		}
	}
	if r.variant.lineup.ethernet {
		return r.bridgeBareVeths()
	}
	r.stations[0].address, r.stations[last].address = endOf(0, 1).Addr(), endOf(last-1, 2).Addr()
	for i, s := range r.stations {
		var steps []func() error
		if i > 0 {
			steps = append(steps, bringUp(linkIn, endOf(i-1, 2)), addRoute(cidr.Only(r.client().address), endOf(i-1, 1).Addr()))
		}
		if i < last {
			steps = append(steps, bringUp(linkOut, endOf(i, 1)), addRoute(cidr.Only(r.server().address), endOf(i, 2).Addr()))
		}
		if i > 0 && i < last {
			steps = append(steps, sysctl("ipv4/ip_forward", "1"))
		}
		if err := s.do(steps...); err != nil {
			return err
		}
	}
	return nil
}

// bridgeBareVeths has the bridge and the offloads that a chain of Ethernet has.
func (r *rig) bridgeBareVeths() error {
	offloadsOff := func(link string) func() error { return func() error { return host.TurnOffloadsOff(link) } }
	for _, s := range r.functions() {
		bridge := &netlink.Bridge{LinkAttrs: linkAttrs("br-in", r.podMTU), MulticastSnooping: new(bool)}
		steps := []func() error{addLink(bridge), bringUp(bridge.Name)}
		for _, link := range []string{linkIn, linkOut} {
			steps = append(steps, offloadsOff(link), onLink(link, func(port netlink.Link) error { return netlink.LinkSetMaster(port, bridge) }), bringUp(link))
		}
		if err := s.do(steps...); err != nil {
			return err
		}
	}
	for i, s := range []station{r.stations[0], r.stations[len(r.stations)-1]} {
		s.address = endOf(0, i+1).Addr()
		if err := s.do(offloadsOff(s.link), bringUp(s.link, endOf(0, i+1))); err != nil {
			return err
		}
	}
	return nil
}

// installDetour is plain routing through a firewall on a node of its own. That node and the router see each packet
// twice, and tell by the interface that it came by which way it goes.
func installDetour(r *rig) error {
	client, firewall, gateway := r.stations[0], r.stations[1], r.stations[2]
	// The links' numbers. Each has the node at its end 1, and the pod at its end 2.
	const clientOut, firewallIn, firewallOut, gatewayIn = 0, 1, 2, 3
	client.address, gateway.address = endOf(clientOut, 2).Addr(), endOf(gatewayIn, 2).Addr()
	port := func(link int) string { return fmt.Sprint("veth", link) }
	for link, end := range []struct {
		station
		name    string
		leadsTo netip.Addr
	}{
		clientOut: {client, linkOut, gateway.address}, firewallIn: {firewall, linkIn, client.address},
		firewallOut: {firewall, linkOut, gateway.address}, gatewayIn: {gateway, linkIn, client.address},
	} {
		if err := end.node.do(sysctl("ipv4/ip_forward", "1"), addVeth(port(link), r.podMTU, end.namespace, end.name), bringUp(port(link), endOf(link, 1))); err != nil {
			return err
		}
		if err := end.do(bringUp(end.name, endOf(link, 2)), addRoute(cidr.Only(end.leadsTo), endOf(link, 1).Addr())); err != nil {
			return err
		}
	}
	near, middle, far := client.node, firewall.node, gateway.node
	return errors.Join(
		firewall.do(sysctl("ipv4/ip_forward", "1")),
		r.router().do(routeByInterface([]turning{
			{near.routerPort(), gateway.address, middle.ipv4().Addr()}, {middle.routerPort(), gateway.address, far.ipv4().Addr()},
			{far.routerPort(), client.address, middle.ipv4().Addr()}, {middle.routerPort(), client.address, near.ipv4().Addr()},
		})...),
		middle.do(routeByInterface([]turning{
			{uplink, gateway.address, endOf(firewallIn, 2).Addr()}, {port(firewallOut), gateway.address, middle.gatewayIPv4().Addr()},
			{uplink, client.address, endOf(firewallOut, 2).Addr()}, {port(firewallIn), client.address, middle.gatewayIPv4().Addr()},
		})...),
	)
}

// turning is the next hop of what comes by one interface for one address.
type turning struct {
	from    string
	to, via netip.Addr
}

// routeByInterface keeps a packet at one table lookup, as it is with no rules. Otherwise rules would cost it one more
// in the local table, and the check of its source some more.
func routeByInterface(turnings []turning) []func() error {
	rule := func(priority, table int) *netlink.Rule {
		made := netlink.NewRule()
		made.Priority, made.Table = priority, table
		return made
	}
	steps := []func() error{
		sysctl("ipv4/conf/all/accept_local", "1"),
		func() error { return netlink.RuleAdd(rule(len(turnings)+1, unix.RT_TABLE_LOCAL)) },
		func() error { return netlink.RuleDel(rule(0, unix.RT_TABLE_LOCAL)) },
	}
	for i, t := range turnings {
		own := rule(i+1, i+1)
		own.IifName, own.Dst = t.from, netipx.AddrIPNet(t.to)
		steps = append(steps, func() error {
			route := &netlink.Route{Table: own.Table, Dst: own.Dst, Gw: t.via.AsSlice()}
			return annotate("routing what comes by "+t.from, errors.Join(netlink.RouteAdd(route), netlink.RuleAdd(own)))
		})
	}
	return steps
}
