package controller

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

// settleTime is how long a node must have been ready before it relieves others, so that one that flaps moves no link.
const settleTime = time.Minute

type surveyInput struct {
	graph *te.Graph
	spec  v1alpha1.TopologySpec
	// bases are the routers from which links can be probed.
	bases []string
}

// bases returns the routers that have a ready node, or failing any, those that have a node.
func (r roster) bases() []string {
	all := slices.Sorted(maps.Keys(r.at))
	if manned := keep(all, func(router string) bool { return slices.ContainsFunc(r.at[router], (*member).isReady) }); manned != nil {
		return manned
	}
	return all
}

// approach is the shortest way from any base to one router.
type approach struct {
	base     string
	distance int64
	sid      v1alpha1.IPv6Address
}

// planSurvey returns the links to probe from each base. A link is probed from its nearer end or not at all: the way
// to the farther may cross the link itself, whose failure could then not be told from that router's.
func planSurvey(in surveyInput) map[string][]v1alpha1.LinkProbe {
	approaches := map[v1alpha1.TopologyName]approach{}
	for _, router := range in.spec.Routers {
		best := approach{distance: math.MaxInt64}
		for _, base := range in.bases {
			if distance, reachable := in.graph.Distance(base, string(router.Name)); reachable && distance < best.distance {
				best = approach{base, distance, router.SID}
			}
		}
		approaches[router.Name] = best
	}

	probes := map[string][]v1alpha1.LinkProbe{}
	for _, link := range in.spec.Links {
		near, far := link.A, link.B
		if a, b := approaches[near.Router], approaches[far.Router]; b.distance < a.distance || b.distance == a.distance && a.sid == "" {
			near, far = far, near
		}
		if way := approaches[near.Router]; way.sid != "" && near.SID != "" && far.SID != "" {
			probes[way.base] = append(probes[way.base], v1alpha1.LinkProbe{Name: te.LinkName(link), Near: way.sid, Out: near.SID, Back: far.SID})
		}
	}
	return probes
}

// shareOut gives each of a base's links to one of its nodes, a ready one if it has any. A link stays where it is
// unless a settled node has at least two fewer.
func shareOut(probes []v1alpha1.LinkProbe, nodes []*member, now time.Time) map[*member][]v1alpha1.LinkProbe {
	if ready := keep(nodes, (*member).isReady); ready != nil {
		nodes = ready
	}
	holders := map[string]*member{}
	for _, m := range nodes {
		for _, probe := range m.probes {
			holders[probe.Name] = m
		}
	}
	shares := map[*member][]v1alpha1.LinkProbe{}
	byLoad := func(a, b *member) int { return len(shares[a]) - len(shares[b]) }
	for _, probe := range probes {
		if m := holders[probe.Name]; m != nil {
			shares[m] = append(shares[m], probe)
		}
	}
	for _, probe := range probes {
		if holders[probe.Name] == nil {
			m := slices.MinFunc(nodes, byLoad)
			shares[m] = append(shares[m], probe)
		}
	}

	for settled := keep(nodes, func(m *member) bool { return m.ready && !now.Before(m.settledAt()) }); settled != nil; {
		from, to := slices.MaxFunc(nodes, byLoad), slices.MinFunc(settled, byLoad)
		if byLoad(from, to) < 2 {
			break
		}
		last := len(shares[from]) - 1
		shares[from], shares[to] = shares[from][:last], append(shares[to], shares[from][last])
	}
	for _, share := range shares {
		slices.SortFunc(share, func(a, b v1alpha1.LinkProbe) int { return cmp.Compare(a.Name, b.Name) })
	}
	return shares
}

func (m *member) settledAt() time.Time { return m.readySince.Add(settleTime) }
