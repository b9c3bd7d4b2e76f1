package vpp

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
)

// findBalanced returns the networks that get cnat. It has one table for all of them, so a tenant that uses the address
// of one of the default network's Services must go without.
func (d *draft) findBalanced() map[dataplane.Network]bool {
	balanced := map[dataplane.Network]bool{dataplane.DefaultNetwork: true}
	for front := range d.Services {
		balanced[front.Network] = true
	}
	for front, service := range d.Services {
		if front.Network != dataplane.DefaultNetwork || service.Proxied || service.OfTenant {
			continue
		}
		for number, routes := range d.TenantRoutes {
			balanced[number] = balanced[number] && !leadsSomewhere(routes, front.Address.Addr())
		}
	}
	return balanced
}

func leadsSomewhere(routes dataplane.Routes, address netip.Addr) bool {
	_, route, routed := routes.Lookup(address)
	return routed && route.Kind != dataplane.RouteUnreachable && route.Kind != dataplane.RouteService
}

// addServices leaves to kube-proxy a Service of the default network that has no backend, so that its clients are refused.
func (d *draft) addServices(networks map[dataplane.Network]*network) {
	for front, service := range d.Services {
		key := frontend{front.Address, front.Protocol}
		switch n := networks[front.Network]; {
		case n == nil, service.Proxied:
		case service.OfTenant:
			d.routes[routeKey{n.inner, cidr.Only(front.Address.Addr())}] = hop{}
		case !n.isPiped():
			d.refuse("Service", service.Name, "VPP has one table of Services for all networks, and the routes of this one cover the default one's, so Service %s is not served there", service.Name)
		case front.FromTunnel:
			d.refuse("Service", service.Name, "VPP balances only for its own pods, so it drops what a VPN sends to Service %s", service.Name)
		case d.isUsedElsewhere(front, networks):
			d.refuse("Service", service.Name, "VPP has one table of Services for all networks, and %s means something else on another, so Service %s is not served there",
				front.Address.Addr(), service.Name)
		case len(service.Pool.Backends) > 0:
			d.services[key] = translation{service.Pool.Backends, service.Affinity != 0}
		case front.Network != dataplane.DefaultNetwork:
			// Its own address leads nowhere. cnat would never look again at a flow that it had not translated.
			d.services[key] = translation{backends: []netip.AddrPort{front.Address}}
		}
	}
}

// isUsedElsewhere says whether a tenant's Service would catch what another network sends to an address of its own.
func (d *draft) isUsedElsewhere(front dataplane.Frontend, networks map[dataplane.Network]*network) bool {
	if front.Network == dataplane.DefaultNetwork {
		return false
	}
	for number, other := range networks {
		if number == front.Network || !other.isPiped() {
			continue
		}
		twin := front
		twin.Network = number
		_, _, routed := other.routes.Lookup(front.Address.Addr())
		if number == dataplane.DefaultNetwork && !routed && !d.isClusterIP(front.Address.Addr()) {
			return true // it is somewhere outside
		}
		if its, taken := d.Services[twin]; (taken && !its.OfTenant) || leadsSomewhere(other.routes, front.Address.Addr()) {
			return true
		}
	}
	return false
}

func (d *draft) isClusterIP(address netip.Addr) bool {
	return slices.ContainsFunc(d.Stack.Routes, func(route dataplane.StackRoute) bool { return route.Prefix.Contains(address) })
}
