package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/maglev"
	"sixlane.dev/sixlane/internal/memo"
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

// servicePlanner plans again only the Services that have changed.
type servicePlanner map[*Service]*memo.Last[frontendsInput, []frontend]

// plan serves the oldest first, so that a new Service never takes the room of one that is in use.
func (p *servicePlanner) plan(in servicesInput) (out balancing) {
	slicesOf := make(map[string][]*EndpointSlice, len(in.services))
	for _, slice := range in.slices {
		slicesOf[slice.Service] = append(slicesOf[slice.Service], slice)
	}
	tables := serviceTables{
		limits: in.limits, services: make(map[dataplane.Frontend]dataplane.Service, len(in.services)), pools: make(map[uint64]bool, len(in.services)),
	}
	earlier := *p
	*p = make(servicePlanner, len(in.services))

	var leftOut []Notice
	for _, service := range slices.SortedStableFunc(slices.Values(in.services), func(a, b *Service) int { return a.Created.Compare(b.Created) }) {
		if service.Balancer != "" && service.Balancer != v1alpha1.BalancerKubeProxy {
			out.notices = append(out.notices, Notice{service.Object, v1alpha1.ReasonInvalidService, fmt.Sprintf(
				"node %s ignores the annotation %s: %.64q is not %s", in.node, v1alpha1.AnnotationBalancer, service.Balancer, v1alpha1.BalancerKubeProxy)})
		}
		if (*p)[service] = earlier[service]; earlier[service] == nil {
			(*p)[service] = new(memo.Last[frontendsInput, []frontend])
		}
		frontends := (*p)[service].Call(planFrontends, frontendsInput{in.node, in.zone, service, slicesOf[service.Key()]})
		if limit := tables.add(frontends); limit != "" {
			leftOut = append(leftOut, Notice{service.Object, v1alpha1.ReasonTableFull, fmt.Sprintf(
				"Service %s does not fit on node %s, and is left to kube-proxy, where egress rules see only its ClusterIP: %s", service.Key(), in.node, limit)})
		}
	}
	return balancing{tables.services, summarise(leftOut), append(out.notices, leftOut...)}
}

type frontendsInput struct {
	node, zone string
	service    *Service
	slices     []*EndpointSlice
}

type frontend struct {
	key dataplane.Frontend
	dataplane.Service
}

func planFrontends(in frontendsInput) (frontends []frontend) {
	service, name := in.service, in.service.Key()
	for _, address := range service.ClusterIPs {
		for _, port := range service.Ports {
			key := dataplane.Frontend{Address: netip.AddrPortFrom(address, port.Number), Protocol: port.Protocol}
			frontends = append(frontends, frontend{key, dataplane.Service{
				Name: name, Affinity: service.Affinity,
				Pool: candidatesFor(in.slices, address, port).pool(in.node, in.zone, service.Local),
				// SCTP's checksum cannot be mended in eBPF, and its chunks hold addresses.
				Proxied: port.Protocol == dataplane.SCTP || service.Balancer == v1alpha1.BalancerKubeProxy,
			}})
		}
	}
	return frontends
}

type serviceTables struct {
	limits   config.Limits
	services map[dataplane.Frontend]dataplane.Service
	pools    map[uint64]bool
	backends int
}

// add takes all of a Service's frontends, or else names the limit that they would pass.
func (t *serviceTables) add(frontends []frontend) (limit string) {
	needed, counted := 0, map[uint64]bool{}
	for _, f := range frontends {
		if len(f.Pool.Backends) > maglev.MaxBackends {
			return fmt.Sprintf("a port can have %d backends", maglev.MaxBackends)
		}
		if !t.pools[f.Pool.ID] && !counted[f.Pool.ID] {
			needed, counted[f.Pool.ID] = needed+len(f.Pool.Backends)+len(f.Pool.Draining), true
		}
	}
	switch {
	case len(t.services)+len(frontends) > int(t.limits.Services):
		return fmt.Sprintf("limits.services is %d", t.limits.Services)
	case t.backends+needed > int(t.limits.Backends):
		return fmt.Sprintf("limits.backends is %d", t.limits.Backends)
	}

	t.backends += needed
	for _, f := range frontends {
		t.pools[f.Pool.ID], t.services[f.key] = true, f.Service
	}
	return ""
}
