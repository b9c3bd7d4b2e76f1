package topology

import (
	"fmt"
	"net/netip"
)

// Injector is the backbone's host for a BGP speaker that feeds SR policies to the nodes.
const Injector = "injector"

// Backbone is the published SRv6 Kubernetes test bed, address for address.
//
//	r1 ─ r2 ───────── r7 ──┐
//	     │            │    r8
//	     r3 ─ r4 ──── r6 ──┘
//	           └─ r5 ─┘
func Backbone() Topology {
	t := Topology{Name: "backbone"}
	for n := 1; n <= 8; n++ {
		endSID := netip.MustParseAddr(fmt.Sprintf("fcff:%d::1", n))
		t.Hosts = append(t.Hosts, Host{Name: router(n), Role: Router, Number: uint16(n), Loopback: []netip.Addr{endSID}})
	}
	for _, l := range []struct {
		a, b, metric int
		riskGroup    string
	}{
		{1, 2, 10, ""}, {2, 3, 10, ""}, {2, 7, 10, ""}, {3, 4, 10, ""}, {4, 5, 10, "south"},
		{4, 6, 15, "south"}, {5, 6, 10, ""}, {6, 7, 10, ""}, {6, 8, 10, ""}, {7, 8, 10, ""},
	} {
		t.connectRouters(l.a, l.b, l.metric, l.riskGroup)
	}
	t.attach(Host{Name: Master, Role: Node}, "fd10::1000/64", "r3", "fd10::1020/64", "fcdd:0:0:aa::/64")
	t.attach(Host{Name: Worker1, Role: Node}, "fd11::1000/64", "r3", "fd11::1020/64", "fcdd:0:0:11aa::/64")
	t.attach(Host{Name: Worker2, Role: Node}, "fd12::1000/64", "r8", "fd12::1020/64", "fcdd:0:0:12aa::/64")
	t.attach(Host{Name: Injector, Role: Bare}, "fd00:0:34::2/64", "r3", "fd00:0:34::1/64")
	t.plugVPP(Master, prefixes("fd10:1::1000/64"), "r3", prefixes("fd10:1::1020/64"))
	t.plugVPP(Worker1, prefixes("fd11:1::1000/64"), "r3", prefixes("fd11:1::1020/64"))
	t.plugVPP(Worker2, prefixes("fd12:1::1000/64"), "r8", prefixes("fd12:1::1020/64"))
	return t
}

func router(n int) string { return fmt.Sprintf("r%d", n) }

func (t *Topology) connectRouters(a, b, metric int, riskGroup string) {
	address := func(end int) []netip.Prefix { return prefixes(fmt.Sprintf("fcf0:0:%d:%d::%d/64", a, b, end)) }
	port := func(near, far int, own, theirs []netip.Prefix) Port {
		return Port{Host: router(near), Interface: "to-" + router(far), Addresses: own, Neighbour: Neighbour{uint16(far), theirs[0].Addr()}}
	}
	t.connect(Link{A: port(a, b, address(1), address(2)), B: port(b, a, address(2), address(1)), Metric: metric, RiskGroup: riskGroup})
}

// attach links a host to its router, which alone has routes for the prefixes behind the host.
func (t *Topology) attach(host Host, address, router, gateway string, behind ...string) {
	near := Port{Host: host.Name, Interface: Uplink, Addresses: prefixes(address)}
	far := Port{Host: router, Interface: "to-" + host.Name, Addresses: prefixes(gateway)}
	near.Routes = []Route{defaultRoute(far.Addresses[0].Addr())}
	for _, prefix := range prefixes(behind...) {
		far.Routes = append(far.Routes, Route{To: prefix, Via: near.Addresses[0].Addr()})
	}
	t.Hosts = append(t.Hosts, host)
	t.connect(Link{A: near, B: far})
}
