package netpol

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"sixlane.dev/sixlane/internal/dataplane"
)

// Node is all that one node's rules are made from.
type Node struct {
	Attached []dataplane.Leg
	Pods     []*Pod
	Policies []*Policy
	Sets     []Set
	// Limit is the most entries that the rules may take.
	Limit int
}

// Compiled is a node's rules, and how they came about.
type Compiled struct {
	Firewall dataplane.Firewall
	// LeftOut are the NetworkPolicies that isolate pods here, but allow nothing.
	LeftOut []*Policy

	sets    map[Query][]Member
	merged  map[dataplane.RulesID]*merged
	leftOut map[*Policy]bool
}

// merged is all that applies to some pods in one direction.
type merged struct {
	direction  Direction
	isolatedBy []*Policy
	// pod is one of those pods, and nil for one that Kubernetes has not shown us.
	pod *Pod
}

// Compile merges what selects each pod. If that takes more than the limit, the largest NetworkPolicies are left out.
func Compile(node Node) *Compiled {
	c := &Compiled{
		Firewall: dataplane.Firewall{Guards: map[dataplane.Leg]dataplane.Guard{}},
		sets:     map[Query][]Member{}, merged: map[dataplane.RulesID]*merged{}, leftOut: map[*Policy]bool{},
	}
	for _, set := range node.Sets {
		c.sets[set.Query] = append(c.sets[set.Query], set.Members...)
	}
	pods := map[string]*Pod{}
	for _, pod := range node.Pods {
		pods[pod.Key()] = pod
	}
	policies := byNamespace(node.Policies, func(policy *Policy) string { return policy.Namespace })
	for _, leg := range node.Attached {
		namespace, _, _ := strings.Cut(leg.Pod, "/")
		onNetwork := slices.DeleteFunc(slices.Clone(policies[namespace]), func(policy *Policy) bool { return policy.Tenant != leg.Tenant })
		guard := dataplane.Guard{Ingress: c.merge(Ingress, pods[leg.Pod], onNetwork), Egress: c.merge(Egress, pods[leg.Pod], onNetwork)}
		if guard != (dataplane.Guard{}) {
			c.Firewall.Guards[leg] = guard
		}
	}
	c.fit(node.Limit)
	return c
}

// merge returns 0 if the pod is not isolated. One whose labels are unknown is isolated by all that might select it.
//
// The ID depends on which NetworkPolicies apply, and not on their peers, so that a new peer is one new entry.
func (c *Compiled) merge(direction Direction, pod *Pod, policies []*Policy) dataplane.RulesID {
	m := &merged{direction: direction, pod: pod}
	identity := fmt.Append(nil, direction, pod == nil)
	for _, policy := range policies {
		if !policy.isolates[direction] || pod != nil && !policy.selector.Matches(pod.Labels) {
			continue
		}
		m.isolatedBy = append(m.isolatedBy, policy)
		identity = fmt.Appendln(identity, policy.Kind, policy.Key(), policy.Tenant)
		for _, g := range policy.grants[direction] {
			if g.ports == nil && direction == Ingress && pod != nil {
				identity = fmt.Append(identity, pod.NumbersOf(g.named))
			}
		}
	}
	if len(m.isolatedBy) == 0 {
		return 0
	}
	id := dataplane.RulesID(dataplane.IDOf(identity))
	c.merged[id] = m
	return id
}

// fit builds the rules from as many NetworkPolicies as it can, the smallest first.
func (c *Compiled) fit(limit int) {
	sizes := map[*Policy]int{}
	for _, m := range c.merged {
		for _, policy := range m.isolatedBy {
			sizes[policy] += c.sizeOf(m, policy)
		}
	}
	policies := slices.SortedFunc(maps.Keys(sizes), func(a, b *Policy) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	tryFirst := func(count int) (fits bool) {
		clear(c.leftOut)
		for _, policy := range policies[count:] {
			c.leftOut[policy] = true
		}
		c.Firewall.Rules, fits = c.build(limit)
		return fits
	}
	if !tryFirst(len(policies)) {
		tryFirst(sort.Search(len(policies), func(count int) bool { return !tryFirst(count + 1) }))
	}

	for _, policy := range policies {
		if c.leftOut[policy] || policy.Problem != "" {
			c.leftOut[policy] = true
			c.LeftOut = append(c.LeftOut, policy)
		}
	}
}

func (c *Compiled) build(limit int) (map[dataplane.RulesID]dataplane.Rules, bool) {
	all, b := map[dataplane.RulesID]dataplane.Rules{}, newBuilder(limit)
	for _, id := range slices.Sorted(maps.Keys(c.merged)) { // near the limit, the order can decide
		m := c.merged[id]
		for _, policy := range m.isolatedBy {
			if c.leftOut[policy] {
				continue
			}
			for prefix, ports := range c.allowances(m, policy) {
				if !b.allow(prefix, ports) {
					return nil, false
				}
			}
		}
		var fits bool
		if all[id], fits = b.finish(); !fits {
			return nil, false
		}
	}
	return all, true
}

// Awaits says whether a pod's rules ask for an address set that has not come yet.
func (c *Compiled) Awaits(leg dataplane.Leg) bool {
	for _, direction := range directions {
		m := c.mergedFor(leg, direction)
		if m == nil || m.pod == nil {
			continue
		}
		for _, policy := range m.isolatedBy {
			for _, query := range policy.queries() {
				if _, known := c.sets[query]; !known {
					return true
				}
			}
		}
	}
	return false
}

func (c *Compiled) mergedFor(leg dataplane.Leg, direction Direction) *merged {
	if direction == Ingress {
		return c.merged[c.Firewall.Guards[leg].Ingress]
	}
	return c.merged[c.Firewall.Guards[leg].Egress]
}
