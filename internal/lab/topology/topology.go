// Package topology describes the lab's networks as plain data.
package topology

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// The hosts and the interface that every topology has.
const (
	Master  = "master"
	Worker1 = "worker1"
	Worker2 = "worker2"

	// Uplink is the one interface in use on every host that is neither a router nor a switch.
	Uplink = "eth0"
)

// Role is what a host does.
type Role int

const (
	Node     Role = iota // runs pods
	Router               // runs IS-IS, and serves End and End.X SIDs
	Switch               // bridges its ports
	Gateway              // forwards, on static routes alone
	Bare                 // runs nothing
	Customer             // sits behind a provider edge, and has a /run of its own for the programs that it is given
)

// Topology is a set of hosts and the links between them.
type Topology struct {
	Name  string
	Hosts []Host
	Links []Link
	Edges []Edge
	// VPPLinks are apart from the Links, since no node's kernel has a part in them.
	VPPLinks []VPPLink
}

// Host is one set of namespaces.
type Host struct {
	Name     string
	Role     Role
	Number   uint16 // a router's, in its name and its SIDs
	Loopback []netip.Addr
}

// Link is a veth pair. B is never on a node, so a link can be cut without touching a node.
type Link struct {
	A, B      Port
	Metric    int // in IS-IS; zero unless both ends are routers
	RiskGroup string
}

// Port is one end of a link.
type Port struct {
	Host      string
	Interface string
	MAC       net.HardwareAddr
	Addresses []netip.Prefix
	Routes    []Route
	Neighbour Neighbour // zero unless both ends are routers
	// Unused is left alone by the host's kernel.
	Unused bool
	// NoOffloads sends no GSO packet and no unfinished checksum, which VPP cannot take.
	NoOffloads bool
}

// Neighbour is the router at the far end of a link.
type Neighbour struct {
	Number  uint16
	Address netip.Addr
}

// Route is a static route out of a port.
type Route struct {
	To  netip.Prefix
	Via netip.Addr // unset on a point-to-point link
	// Redistributed has a router tell the others through IS-IS.
	Redistributed bool
}

// Named returns a site's "basic", or "subnets", or "backbone".
func Named(name string, site int) (Topology, error) {
	switch name {
	case "basic":
		return Basic(site), nil
	case "subnets":
		return Subnets(), nil
	case "backbone":
		return Backbone(), nil
	}
	return Topology{}, fmt.Errorf("no topology is named %q: choose basic, subnets or backbone", name)
}

// Host finds a host by its name.
func (t Topology) Host(name string) (Host, error) {
	var names []string
	for _, host := range t.Hosts {
		if host.Name == name {
			return host, nil
		}
		names = append(names, host.Name)
	}
	return Host{}, fmt.Errorf("%s has no host %q: its hosts are %s", t.Name, name, strings.Join(names, ", "))
}

// WithRole returns the hosts that have the role.
func (t Topology) WithRole(role Role) []Host {
	return slices.DeleteFunc(slices.Clone(t.Hosts), func(host Host) bool { return host.Role != role })
}

// Link finds the link between two hosts, given in either order.
func (t Topology) Link(a, b string) (Link, error) {
	for _, name := range []string{a, b} {
		if _, err := t.Host(name); err != nil {
			return Link{}, err
		}
	}
	var neighbours []string
	for _, link := range t.LinksOf(a) {
		_, far := link.From(a)
		if far.Host == b {
			return link, nil
		}
		neighbours = append(neighbours, far.Host)
	}
	return Link{}, fmt.Errorf("%s has no link to %s, only to %s", a, b, strings.Join(neighbours, ", "))
}

// LinksOf returns the links that end at the host.
func (t Topology) LinksOf(host string) []Link {
	return slices.DeleteFunc(slices.Clone(t.Links), func(l Link) bool { return l.A.Host != host && l.B.Host != host })
}

// Addresses returns the addresses on the host's links, IPv6 first.
func (t Topology) Addresses(host string) []netip.Addr {
	var addresses []netip.Addr
	for _, link := range t.LinksOf(host) {
		near, _ := link.From(host)
		for _, prefix := range near.Addresses {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// OnLink reports whether the address is in a subnet of one of the host's links.
func (t Topology) OnLink(host string, address netip.Addr) bool {
	return slices.ContainsFunc(t.Ports(host), func(port Port) bool {
		return slices.ContainsFunc(port.Addresses, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
	})
}

// AddUplinkRoute gives a host another static route.
func (t *Topology) AddUplinkRoute(host string, route Route) {
	uplink := &t.Links[slices.IndexFunc(t.Links, func(l Link) bool { return l.A.Host == host })].A
	uplink.Routes = append(slices.Clip(uplink.Routes), route)
}

// From returns the link's ends as the host sees them.
func (l Link) From(host string) (near, far Port) {
	if l.A.Host == host {
		return l.A, l.B
	}
	return l.B, l.A
}

func (t *Topology) connect(link Link) {
	link.giveMACs(0, len(t.Links)+1)
	t.Links = append(t.Links, link)
}

// giveMACs gives each port a fixed address, which like a real card's survives a reboot.
func (l *Link) giveMACs(series, number int) {
	l.A.MAC = net.HardwareAddr{0x02, 0x1a, 0xb0, byte(series), byte(number), 0xa}
	l.B.MAC = net.HardwareAddr{0x02, 0x1a, 0xb0, byte(series), byte(number), 0xb}
}

func defaultRoute(gateway netip.Addr) Route {
	return Route{To: netip.PrefixFrom(gateway, 0).Masked(), Via: gateway}
}

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}
