package bench

import (
	"errors"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/host"
)

const (
	switchBridge = "switch"
	// A router's ports towards the first node and towards the last, where another router is there.
	westPort, eastPort = "west", "east"
)

// router is the one at the client's end. In one subnet it is a switch.
func (r *rig) router() namespace { return r.routers[0] }

// placeOf says which router a node is attached to.
func (r *rig) placeOf(n *node) int {
	if n == r.nodes[0] {
		return 0
	}
	return len(r.routers) - 1
}

func (r *rig) layUnderlay() error {
	lay := r.layRouters
	if r.sameSubnet {
		lay = r.laySwitch
	}
	if err := lay(); err != nil || !r.noOffloads {
		return err
	}
	for _, n := range r.nodes {
		// A veth has GRO off to begin with.
		if err := errors.Join(n.do(offloadsOff(uplink)), r.routers[r.placeOf(n)].do(offloadsOff(n.routerPort()))); err != nil {
			return err
		}
	}
	return nil
}

func offloadsOff(link string) func() error {
	return func() error { return annotate("turning off the offloads of "+link, host.TurnOffloadsOff(link)) }
}

func (r *rig) laySwitch() error {
	steps := []func() error{addLink(&netlink.Bridge{LinkAttrs: linkAttrs(switchBridge, r.underlayMTU())}), bringUp(switchBridge)}
	if _, missing := os.Stat(bridgeNetfilter); missing == nil {
		// The module is there for kernel-vxlan. Its work would bring the ratios nearer to 1.
		steps = append(steps, sysctl("bridge/bridge-nf-call-iptables", "0"), sysctl("bridge/bridge-nf-call-ip6tables", "0"))
	}
	for _, n := range r.nodes {
		steps = append(steps,
			addVeth(n.routerPort(), r.underlayMTU(), n.namespace, uplink), joinBridge(n.routerPort(), switchBridge), bringUp(n.routerPort()),
			func() error { return n.do(bringUp(uplink, n.ipv4(), n.ipv6())) },
		)
	}
	return r.router().do(steps...)
}

func (r *rig) layRouters() error {
	for place, router := range r.routers {
		if err := router.do(sysctl("ipv4/ip_forward", "1"), sysctl("ipv6/conf/all/forwarding", "1")); err != nil {
			return err
		}
		if place > 0 {
			if err := r.joinRouters(place - 1); err != nil {
				return err
			}
		}
	}
	for _, n := range r.nodes {
		if err := r.connect(n); err != nil {
			return err
		}
	}
	return nil
}

// trunkEnd is an address on the link east of a router. End 1 is that router's, and end 2 the next one's.
func trunkEnd(place, end int, ipv4 bool) netip.Prefix {
	if ipv4 {
		return prefixf("10.1.%d.%d/24", place, end)
	}
	return prefixf("fd00:1:%d::%d/64", place, end)
}

func (r *rig) joinRouters(place int) error {
	west, east := r.routers[place], r.routers[place+1]
	if err := west.do(
		addVeth(eastPort, r.underlayMTU(), east, westPort), bringUp(eastPort, trunkEnd(place, 1, true), trunkEnd(place, 1, false)),
	); err != nil {
		return err
	}
	return east.do(bringUp(westPort, trunkEnd(place, 2, true), trunkEnd(place, 2, false)))
}

func (r *rig) connect(n *node) error {
	place := r.placeOf(n)
	if err := r.routers[place].do(
		addVeth(n.routerPort(), r.underlayMTU(), n.namespace, uplink),
		bringUp(n.routerPort(), n.gatewayIPv4(), n.gatewayIPv6()),
	); err != nil {
		return err
	}
	return errors.Join(
		n.do(bringUp(uplink, n.ipv4(), n.ipv6()), addDefaultRoute(n.gatewayIPv4().Addr()), addDefaultRoute(n.gatewayIPv6().Addr())),
		r.routeToRouter(n.ipv4().Masked(), place), r.routeToRouter(n.ipv6().Masked(), place),
	)
}

// routeToRouter has all the other routers pass a prefix along the line.
func (r *rig) routeToRouter(prefix netip.Prefix, target int) (err error) {
	for place, router := range r.routers {
		if place < target {
			err = errors.Join(err, router.do(addRoute(prefix, trunkEnd(place, 2, prefix.Addr().Is4()).Addr())))
		} else if place > target {
			err = errors.Join(err, router.do(addRoute(prefix, trunkEnd(place-1, 1, prefix.Addr().Is4()).Addr())))
		}
	}
	return err
}

// routeToNode has the underlay deliver a prefix. With no router, that falls to the other node.
func (r *rig) routeToNode(prefix netip.Prefix, n *node) error {
	via := n.ipv6().Addr()
	if prefix.Addr().Is4() {
		via = n.ipv4().Addr()
	}
	if r.sameSubnet {
		return r.peerOf(n).do(addRoute(prefix, via))
	}
	place := r.placeOf(n)
	return errors.Join(r.routers[place].do(addRoute(prefix, via)), r.routeToRouter(prefix, place))
}

// links has a tap on each link from the client's node to the server's.
func (r *rig) links() []tap {
	taps := []tap{{r.router(), r.nodes[0].routerPort()}}
	for _, router := range r.routers[1:] {
		taps = append(taps, tap{router, westPort})
	}
	return append(taps, tap{r.routers[len(r.routers)-1], r.nodes[1].routerPort()})
}
