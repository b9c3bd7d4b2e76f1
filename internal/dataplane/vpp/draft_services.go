package vpp

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
)

// addServices leaves to kube-proxy a Service of the default network that has no backend, so that its clients are refused.
func (d *draft) addServices(networks map[dataplane.Network]*network) {
	for front, service := range d.Services {
		switch {
		case networks[front.Network] == nil, service.Proxied:
		case front.FromTunnel:
			d.refuse("Service", service.Name, "VPP balances only for its own pods, so it drops what a VPN sends to Service %s", service.Name)
		case d.isUsedElsewhere(front, networks):
			d.refuse("Service", service.Name, "VPP has one table of Services for all networks, and %s means something else on another, so Service %s is not served there",
				front.Address.Addr(), service.Name)
		case len(service.Pool.Backends) > 0:
			d.services[frontend{front.Address, front.Protocol}] = translation{service.Pool.Backends, service.Affinity != 0}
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
		_, route, routed := other.routes.Lookup(front.Address.Addr())
		if number == dataplane.DefaultNetwork && !routed && !d.isClusterIP(front.Address.Addr()) {
			return true // it is somewhere outside
		}
		if _, taken := d.Services[twin]; taken || (routed && route.Kind != dataplane.RouteUnreachable && route.Kind != dataplane.RouteService) {
			return true
		}
	}
	return false
}

func (d *draft) isClusterIP(address netip.Addr) bool {
	return slices.ContainsFunc(d.Stack.Routes, func(route dataplane.StackRoute) bool { return route.Prefix.Contains(address) })
}
