package cni

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"reflect"
	"slices"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
)

// Where a pod has a range twice, the lower metric wins. Those of tenants and chains are above what other plugins use.
const (
	metricServices = 1000
	metricTenants  = 2000
	metricPods     = 3000
)

// routing is how a sandbox with further interfaces should send.
type routing struct {
	leases []ipam.Lease
	routes map[podRoute]bool
}

// podRoute is one of ours in a pod's main table.
type podRoute struct {
	prefix netip.Prefix
	link   string
	metric int
	// via is set only on Ethernet.
	via netip.Addr
}

// needsRouting is false for a memif's placeholder, which would swallow what the pod's sockets send.
func needsRouting(lease ipam.Lease) bool {
	return !lease.IsDefault() && len(lease.Addresses) > 0 && lease.Memif == nil
}

// routings returns those of all such sandboxes, and of those that have been such.
func (a *Attacher) routings(terms Terms) map[string]routing {
	bySandbox, all := map[string][]ipam.Lease{}, map[string]routing{}
	for _, lease := range a.pool.Leases() {
		bySandbox[lease.ContainerID] = append(bySandbox[lease.ContainerID], lease)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for sandbox, leases := range bySandbox {
		if _, routed := a.routed[sandbox]; routed || slices.ContainsFunc(leases, needsRouting) {
			all[sandbox] = routingOf(leases, terms)
		}
	}
	return all
}

func routingOf(leases []ipam.Lease, terms Terms) routing {
	r := routing{leases, map[podRoute]bool{}}
	for _, lease := range leases {
		add := func(prefixes []netip.Prefix, metric int, gateways ...netip.Addr) {
			for _, address := range lease.Addresses {
				for _, prefix := range cidr.OfFamily(prefixes, address) {
					r.routes[podRoute{prefix, lease.Interface, metric, cidr.FirstOfFamily(gateways, address)}] = true
				}
			}
		}
		switch metric := metricTenants + lease.Slot(); {
		case lease.Memif != nil:
		case lease.Tenant != nil:
			add(slices.Concat(terms.Tenants[lease.Tenant.Network], lease.Tenant.Routes), metric)
		case lease.Plug != nil:
			// Slots go by when interfaces came, so chains rank by their place instead: behind tenants, and a client's first.
			metric = metricTenants + ipam.MaxSlots + cmp.Or(lease.Plug.Place, ipam.MaxSlots+lease.Slot())
			add(lease.Plug.OnLink, metric)
			add(slices.DeleteFunc(slices.Clone(lease.Plug.Beyond), func(p netip.Prefix) bool { return cidr.Covered(p, lease.Plug.OnLink) }), metric, lease.Plug.Gateways...)
		default: // so that the others' wider routes leave the cluster within reach
			add(terms.ServiceRanges, metricServices)
			add(terms.PodRanges, metricPods)
		}
	}
	return r
}

func (a *Attacher) route(sandbox string, netns *os.File, want routing) error {
	if err := host.InNamespace(netns, want.apply); err != nil {
		return fmt.Errorf("routing in pod %s: %w", want.leases[0].Pod, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.routed[sandbox] = want
	return nil
}

// Reroute brings running pods' routes up to date. It enters only those whose routes should change, so that what a pod
// has done to its own lasts.
func (a *Attacher) Reroute(terms Terms) (err error) {
	if len(a.outdated(terms)) == 0 {
		return nil
	}
	a.settled.Lock()
	defer a.settled.Unlock()
	for sandbox, want := range a.outdated(terms) {
		netns, openErr := os.Open(want.leases[0].Netns)
		if openErr == nil {
			err = errors.Join(err, a.route(sandbox, netns, want), netns.Close())
		} else if _, _, gone := checkLinks(want.leases[0]); gone == nil {
			err = errors.Join(err, fmt.Errorf("routing in pod %s: %w; see the chart's cni.netnsDir", want.leases[0].Pod, openErr))
		}
	}
	return err
}

// Flapped has the next Reroute enter the pods behind some of the node's links. An interface loses its routes when it goes down.
func (a *Attacher) Flapped(links []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for holder, attachment := range a.attached {
		if _, routed := a.routed[holder.ContainerID]; routed && slices.Contains(links, attachment.Link.Index) {
			a.routed[holder.ContainerID] = routing{}
		}
	}
}

func (a *Attacher) outdated(terms Terms) map[string]routing {
	wanted := a.routings(terms)
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.routed, func(sandbox string, _ routing) bool { return wanted[sandbox].leases == nil })
	// Without its routes, what a pod sends to a network that is gone would leave by another.
	isLost := func(lease ipam.Lease) bool { return lease.Tenant != nil && terms.Tenants[lease.Tenant.Network] == nil }
	maps.DeleteFunc(wanted, func(sandbox string, want routing) bool {
		return reflect.DeepEqual(a.routed[sandbox], want) || slices.ContainsFunc(want.leases, isLost)
	})
	return wanted
}
