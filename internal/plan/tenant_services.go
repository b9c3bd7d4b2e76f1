package plan

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/tenant"
)

// networkOf returns the Network that a Service is on, if the node has it and it admits the Service.
func (in servicesInput) networkOf(service *Service) *tenant.Network {
	t, joined := in.tenants[service.Tenant]
	if !joined || t.Admits(service.Namespace, netpol.LabelsOf(in.namespaces, service.Namespace)) != nil {
		return nil
	}
	return t.Network
}

var noBackends = dataplane.NewPool(nil, nil)

// refusals keep the default network's pods from a tenant's Service. One with no endpoints there needs none, since
// kube-proxy refuses it.
func (in frontendsInput) refusals() (frontends []frontend) {
	if len(in.slices) == 0 || in.secondary {
		return nil
	}
	for _, address := range in.service.ClusterIPs {
		for _, port := range in.service.Ports {
			key := dataplane.Frontend{Address: netip.AddrPortFrom(address, port.Number), Protocol: port.Protocol}
			frontends = append(frontends, frontend{key, dataplane.Service{Name: in.service.Key(), Pool: noBackends, OfTenant: true}})
		}
	}
	return frontends
}

func (in frontendsInput) tenantFrontends() (frontends []frontend) {
	service, endpoints := in.service, in.slices
	if in.network == nil {
		return nil
	} else if service.Selects {
		endpoints = in.tenantSlices
	}
	for _, address := range slices.Concat(service.ClusterIPs, service.External) {
		for _, port := range service.Ports {
			var candidates backends
			if port.Protocol != dataplane.SCTP { // which only kube-proxy could translate
				candidates = candidatesFor(endpoints, address, port)
			}
			add := func(fromTunnel bool) {
				frontends = append(frontends, frontend{
					dataplane.Frontend{Network: in.network.Number, Address: netip.AddrPortFrom(address, port.Number), Protocol: port.Protocol, FromTunnel: fromTunnel},
					dataplane.Service{Name: service.Key(), Affinity: service.Affinity, Pool: candidates.pool(in.node, in.zone, service.Local || fromTunnel)},
				})
			}
			if add(false); in.network.VPN != nil {
				add(true)
			}
		}
	}
	return frontends
}

func (out *balancing) noteAddresses(name string, frontends []frontend) {
	for _, f := range frontends {
		if f.key.Network == dataplane.DefaultNetwork {
			continue
		}
		if out.tenantAddresses[name] == nil {
			out.tenantAddresses[name] = map[netip.Addr]bool{}
		}
		addresses, address := out.tenantAddresses[name], f.key.Address.Addr()
		addresses[address] = addresses[address] || f.key.FromTunnel && len(f.Pool.Backends) > 0
	}
}
