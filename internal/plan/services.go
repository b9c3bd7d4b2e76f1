package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/maglev"
)

// Service is what matters of a Service that has a ClusterIP.
type Service struct {
	Object
	Created    time.Time
	ClusterIPs []netip.Addr
	Ports      []ServicePort
	// Affinity is the timeout of sessionAffinity ClientIP, or 0.
	Affinity time.Duration
	// Local is internalTrafficPolicy Local.
	Local bool
	// Balancer is the annotation.
	Balancer string
}

// ServicePort is a port of a Service or, under the same name, of its endpoints.
type ServicePort struct {
	Name     string
	Protocol dataplane.Protocol
	Number   uint16
}

type servicesInput struct {
	node, zone string
	services   []*Service
	slices     []*EndpointSlice
	limits     config.Limits
}

type balancing struct {
	services map[dataplane.Frontend]dataplane.Service
	warnings []*Problem
	notices  []Notice
}

// balancer builds a balancing.
type balancer struct {
	servicesInput
	balancing
	pools    map[uint64]*dataplane.Pool
	backends int
}

// planServices serves the oldest first, so that a new Service never takes the room of one that is in use.
func planServices(in servicesInput) balancing {
	b := balancer{servicesInput: in, pools: map[uint64]*dataplane.Pool{}}
	b.balancing.services = map[dataplane.Frontend]dataplane.Service{}
	slicesOf := map[string][]*EndpointSlice{}
	for _, slice := range in.slices {
		slicesOf[slice.Service] = append(slicesOf[slice.Service], slice)
	}

	var leftOut []Notice
	for _, service := range slices.SortedStableFunc(slices.Values(in.services), func(a, b *Service) int { return a.Created.Compare(b.Created) }) {
		if service.Balancer != "" && service.Balancer != v1alpha1.BalancerKubeProxy {
			b.notices = append(b.notices, Notice{service.Object, v1alpha1.ReasonInvalidService, fmt.Sprintf(
				"the annotation %s is ignored: %.64q is not %s", v1alpha1.AnnotationBalancer, service.Balancer, v1alpha1.BalancerKubeProxy)})
		}
		if limit := b.add(b.frontendsOf(service, slicesOf[service.Key()])); limit != "" {
			leftOut = append(leftOut, Notice{service.Object, v1alpha1.ReasonTableFull, fmt.Sprintf(
				"Service %s does not fit on node %s, and is left to kube-proxy: %s", service.Key(), in.node, limit)})
		}
	}
	b.warnings, b.notices = summarise(leftOut), append(b.notices, leftOut...)
	return b.balancing
}

func (b *balancer) frontendsOf(service *Service, endpoints []*EndpointSlice) map[dataplane.Frontend]dataplane.Service {
	frontends, name := map[dataplane.Frontend]dataplane.Service{}, service.Key()
	for _, address := range service.ClusterIPs {
		for _, port := range service.Ports {
			frontend := dataplane.Frontend{Address: netip.AddrPortFrom(address, port.Number), Protocol: port.Protocol}
			frontends[frontend] = dataplane.Service{
				Name: name, Affinity: service.Affinity,
				Pool: candidatesFor(endpoints, address, port).pool(b.node, b.zone, service.Local),
				// SCTP's checksum cannot be mended in eBPF, and its chunks hold addresses.
				Proxied: port.Protocol == dataplane.SCTP || service.Balancer == v1alpha1.BalancerKubeProxy,
			}
		}
	}
	return frontends
}

// add takes all of a Service's frontends, or else names the limit that they would pass.
func (b *balancer) add(frontends map[dataplane.Frontend]dataplane.Service) (limit string) {
	needed, counted := 0, map[uint64]bool{}
	for _, service := range frontends {
		pool := service.Pool
		if len(pool.Backends) > maglev.MaxBackends {
			return fmt.Sprintf("a port can have %d backends", maglev.MaxBackends)
		}
		if b.pools[pool.ID] == nil && !counted[pool.ID] {
			needed, counted[pool.ID] = needed+len(pool.Backends)+len(pool.Draining), true
		}
	}
	switch {
	case len(b.balancing.services)+len(frontends) > int(b.limits.Services):
		return fmt.Sprintf("limits.services is %d", b.limits.Services)
	case b.backends+needed > int(b.limits.Backends):
		return fmt.Sprintf("limits.backends is %d", b.limits.Backends)
	}

	b.backends += needed
	for frontend, service := range frontends {
		service.Pool = cmp.Or(b.pools[service.Pool.ID], service.Pool)
		b.pools[service.Pool.ID], b.balancing.services[frontend] = service.Pool, service
	}
	return ""
}
