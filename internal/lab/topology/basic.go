package topology

import "net/netip"

// Outside is the gateway of the basic topology. It has no route to the pod ranges.
const Outside = "outside"

// Basic puts the nodes and their gateway on one switch, with addresses of both families.
func Basic() Topology {
	t := Topology{Name: "basic", Hosts: []Host{{Name: "switch", Role: Switch}}}
	plugIn := func(host Host, addresses []netip.Prefix, routes []Route) {
		t.Hosts = append(t.Hosts, host)
		t.connect(Link{
			A: Port{Host: host.Name, Interface: Uplink, Addresses: addresses, Routes: routes},
			B: Port{Host: "switch", Interface: "to-" + host.Name},
		})
	}

	gateway := prefixes("fd00:10::1/64", "10.0.0.1/24")
	defaults := []Route{defaultRoute(gateway[0].Addr()), defaultRoute(gateway[1].Addr())}
	plugIn(Host{Name: Master, Role: Node}, prefixes("fd00:10::10/64", "10.0.0.10/24"), defaults)
	plugIn(Host{Name: Worker1, Role: Node}, prefixes("fd00:10::11/64", "10.0.0.11/24"), defaults)
	plugIn(Host{Name: Worker2, Role: Node}, prefixes("fd00:10::12/64", "10.0.0.12/24"), defaults)

	// These stand for the Internet: nothing but a default route leads to them.
	faraway := []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("198.51.100.1")}
	plugIn(Host{Name: Outside, Role: Gateway, Loopback: faraway}, gateway, nil)
	return t
}
