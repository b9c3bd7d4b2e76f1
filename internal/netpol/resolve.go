package netpol

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Cluster is what selectors are resolved against.
type Cluster struct {
	Policies   []*Policy
	Pods       []*Pod
	Namespaces []Namespace
	Legs       Legs
}

// Member is one address of a set, with its number for the set's named port.
type Member struct {
	Address netip.Addr
	Port    uint16
}

// Set is an address set, or a part of one.
type Set struct {
	Query   Query
	Members []Member
}

// Needs returns the nodes that need each address set: those with a pod whose NetworkPolicy asks for it.
func (c Cluster) Needs() map[Query]map[string]bool {
	pods, needs := c.podsByNamespace(), map[Query]map[string]bool{}
	for _, policy := range c.Policies {
		queries := policy.queries()
		for _, pod := range pods[policy.Namespace] {
			if _, joined := c.Legs.Of(pod, policy.Tenant); !joined || pod.Node == "" || len(queries) == 0 || !policy.selector.Matches(pod.Labels) {
				continue
			}
			for _, query := range queries {
				if needs[query] == nil {
					needs[query] = map[string]bool{}
				}
				needs[query][pod.Node] = true
			}
		}
	}
	return needs
}

func (c Cluster) podsByNamespace() map[string][]*Pod {
	return byNamespace(c.Pods, func(pod *Pod) string { return pod.Namespace })
}

// Resolver returns a function that gives a query's members, in order.
func (c Cluster) Resolver() func(Query) ([]Member, error) {
	pods := c.podsByNamespace()
	return func(query Query) (members []Member, err error) {
		namespaceSelector, namespacesErr := labels.Parse(query.NamespaceSelector)
		podSelector, podsErr := labels.Parse(query.PodSelector)
		if err := errors.Join(namespacesErr, podsErr); err != nil {
			return nil, err
		}
		namespaces := c.Namespaces
		if query.Namespace != "" {
			namespaces = []Namespace{{Name: query.Namespace}}
		}
		for _, namespace := range namespaces {
			if !namespaceSelector.Matches(namespace.Labels) {
				continue
			}
			for _, pod := range pods[namespace.Name] {
				if podSelector.Matches(pod.Labels) {
					members = append(members, c.asMembers(pod, query)...)
				}
			}
		}
		slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Port, b.Port), a.Address.Compare(b.Address)) })
		return slices.Compact(members), nil
	}
}

func (c Cluster) asMembers(p *Pod, query Query) (members []Member) {
	addresses, _ := c.Legs.Of(p, query.Network)
	ports := []uint16{0}
	if query.PortName != "" {
		ports = p.NumbersOf(PortName{query.PortName, query.Protocol})
	}
	for _, port := range ports {
		for _, address := range addresses {
			members = append(members, Member{address, port})
		}
	}
	return members
}

// audiences bounds the labels of a set that every node needs. In a larger cluster, a few nodes share each.
const audiences = 1024

// AudienceLabel is on the AddressSets that a node must watch.
func AudienceLabel(node string) string {
	return fmt.Sprintf("audience.sixlane.dev/%d", crc32.ChecksumIEEE([]byte(node))%audiences)
}
