package controller

import (
	"cmp"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/plan"
)

// mostOverrides bounds the paths from other sources that one route shows.
const mostOverrides = 4

// sightings is what the ready nodes report of the Lanes' colours, summed up by pair of routers. A node that is not
// ready counts neither as a headend nor as an endpoint.
type sightings struct {
	// colors has only those of Lanes.
	colors map[int64]*colorSighting
	// ready counts each router's ready nodes, and whole those of them whose report had room for every SR policy.
	ready, whole map[string]int
}

type colorSighting struct {
	// exists says that some SR policy has the colour, wherever it leads.
	exists bool
	routes map[pair]*routeSighting
}

type routeSighting struct {
	// computed has an entry for each version of an SRPolicy that is still reported. others has only active paths.
	computed, others []pathSighting
	// stranded is the first SR policy with no active path, and strandedAt its headend.
	stranded   *v1alpha1.PolicyReport
	strandedAt string
}

type pathSighting struct {
	// CandidateReport is the one that tells most: an active one, or else an invalid one.
	*v1alpha1.CandidateReport
	worst v1alpha1.Measurement
	// count is of pairs of nodes, in whole reports.
	count int
}

func newSightings(cluster kube.Cluster, r roster) sightings {
	s := sightings{map[int64]*colorSighting{}, map[string]int{}, map[string]int{}}
	for _, l := range cluster.Lanes {
		s.colors[l.Spec.Color] = &colorSighting{routes: map[pair]*routeSighting{}}
	}
	computed := map[string]bool{}
	for _, policy := range cluster.SRPolicies {
		computed[policy.Name] = isComputed(policy)
		if color := s.colors[policy.Spec.Color]; color != nil {
			color.exists = true
		}
	}
	for _, headend := range keep(r.all, (*member).isReady) {
		if s.ready[headend.router]++; headend.report.OmittedPolicies == 0 {
			s.whole[headend.router]++
		}
		for i := range headend.report.Policies {
			policy := &headend.report.Policies[i]
			color := s.colors[policy.Color]
			if color == nil {
				continue
			}
			color.exists = true
			if endpoint := r.byName[policy.Endpoint]; endpoint != nil && endpoint.ready && endpoint.router != "" && headend.router != "" {
				color.route(pair{headend.router, endpoint.router}).note(headend, policy, computed)
			}
		}
	}
	return s
}

func (c *colorSighting) route(p pair) *routeSighting {
	seen := c.routes[p]
	if seen == nil {
		seen = &routeSighting{}
		c.routes[p] = seen
	}
	return seen
}

// expected returns the count that a route's paths have once every node has reported on them.
func (s sightings) expected(p pair) int {
	if p.from == p.to {
		return s.whole[p.from] * (s.ready[p.to] - 1)
	}
	return s.whole[p.from] * s.ready[p.to]
}

func (r *routeSighting) note(headend *member, policy *v1alpha1.PolicyReport, computed map[string]bool) {
	carried := false
	for i := range policy.Candidates {
		candidate := &policy.Candidates[i]
		active := candidate.State == v1alpha1.PathActive
		carried = carried || active

		path := cmp.Or(find(r.computed, candidate.Source, candidate.Path), find(r.others, candidate.Source, candidate.Path))
		switch {
		case path != nil:
		case candidate.Source.Kind == v1alpha1.SourceSRPolicy && computed[candidate.Source.Name]:
			r.computed = append(r.computed, pathSighting{CandidateReport: candidate})
			path = &r.computed[len(r.computed)-1]
		case active && len(r.others) < mostOverrides:
			r.others = append(r.others, pathSighting{CandidateReport: candidate})
			path = &r.others[len(r.others)-1]
		default:
			continue
		}
		path.note(candidate)
		if headend.report.OmittedPolicies == 0 {
			path.count++
		}
	}
	if !carried && r.stranded == nil && len(policy.Candidates) > 0 {
		r.stranded, r.strandedAt = policy, headend.Name
	}
}

func find(paths []pathSighting, source v1alpha1.Source, name string) *pathSighting {
	for i := range paths {
		if paths[i].Path == name && paths[i].Source == source {
			return &paths[i]
		}
	}
	return nil
}

// A list that was not probed tells nothing against one that was.
var bestLivenessFirst = []v1alpha1.Liveness{"", v1alpha1.LivenessUnknown, v1alpha1.LivenessUp, v1alpha1.LivenessRecovering, v1alpha1.LivenessDown}

func (p *pathSighting) note(candidate *v1alpha1.CandidateReport) {
	if p.State != v1alpha1.PathActive && p.State != candidate.State && candidate.State != v1alpha1.PathStandby {
		p.CandidateReport = candidate
	}
	for _, list := range candidate.SegmentLists {
		if list.Liveness != p.worst.Liveness && slices.Index(bestLivenessFirst, list.Liveness) > slices.Index(bestLivenessFirst, p.worst.Liveness) {
			p.worst.Liveness = list.Liveness
		}
		if list.RoundTrip != nil && (p.worst.RoundTrip == nil || list.RoundTrip.Duration > p.worst.RoundTrip.Duration) {
			p.worst.RoundTrip = list.RoundTrip
		}
		p.worst.LossPercent = max(p.worst.LossPercent, list.LossPercent)
	}
}

// of returns what is reported of one path of an SRPolicy as it is now, if anything.
func (r *routeSighting) of(policy *v1alpha1.SRPolicy, name string) *pathSighting {
	if policy == nil {
		return nil
	}
	return find(r.computed, plan.SourceOf(v1alpha1.SourceSRPolicy, policy), name)
}

// upToDate says whether every headend has reported on an SRPolicy as it is now, as far as its report has room.
func (r *routeSighting) upToDate(policy *v1alpha1.SRPolicy, expected int) bool {
	if policy == nil || slices.ContainsFunc(r.computed, func(p pathSighting) bool {
		return p.Source.Name == policy.Name && p.Source != plan.SourceOf(v1alpha1.SourceSRPolicy, policy)
	}) {
		return false
	}
	primary := r.of(policy, v1alpha1.PathPrimary)
	return expected == 0 || primary != nil && primary.count >= expected
}

// whyStranded gives the cause of the best path's being invalid.
func (r *routeSighting) whyStranded() *plan.Problem {
	best := r.stranded.Candidates[0]
	return &plan.Problem{
		Reason: best.Reason, Message: fmt.Sprintf("%s has no valid path to %s: %s: %s", r.strandedAt, r.stranded.Endpoint, best.Path, best.Message),
	}
}
