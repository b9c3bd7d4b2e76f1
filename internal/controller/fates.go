package controller

import (
	"cmp"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// noteFates gives each tally that a node reports on its fate there: the worst over its endpoints.
func noteFates(m *member, tallies map[string]*tally) {
	for i := range m.report.Policies {
		policy := &m.report.Policies[i]
		for first := range policy.Candidates {
			source := policy.Candidates[first].Source
			t := tallies[source.Name]
			if t == nil || t.judged == policy && t.fate.Node == m.Name || t.source != source {
				continue
			}
			t.judged = policy
			fate := fateIn(policy, policy.Candidates[first:])
			if t.fate.Node == m.Name && !isWorse(&fate, &t.fate) {
				continue
			}
			if fate.Node = m.Name; t.policy.Spec.EndpointRouter != "" && t.endpoint == "" {
				fate.BindingSID = "" // each endpoint has its own
				if fate.State != v1alpha1.PathActive {
					fate.Message = "to " + policy.Endpoint + ": " + fate.Message
				}
			}
			t.fate = fate
		}
	}
}

// fateIn takes the candidates from an SRPolicy's best one on, which decides.
func fateIn(policy *v1alpha1.PolicyReport, candidates []v1alpha1.CandidateReport) v1alpha1.HeadendStatus {
	best := &candidates[0]
	fate := v1alpha1.HeadendStatus{
		State: best.State, Reason: best.Reason, Message: best.Message, Path: best.Path, BindingSID: cmp.Or(best.BindingSID, policy.BindingSID),
	}
	if policy.Dropping && best.State != v1alpha1.PathActive {
		fate.Message += "; traffic is dropped"
	}
	if policy.BindingSIDProblem != "" {
		fate.Warnings = append(fate.Warnings, policy.BindingSIDProblem)
	}
	for n := range candidates {
		for i, list := range candidates[n].SegmentLists {
			if alreadySaid := n == 0 && list.Problem == best.Message; list.Problem != "" && !alreadySaid && candidates[n].Source == best.Source {
				fate.Warnings = append(fate.Warnings, fmt.Sprintf("%s segmentLists[%d]: %s", candidates[n].Path, i, list.Problem))
			}
		}
	}
	fate.Warnings = fate.Warnings[:min(len(fate.Warnings), mostWarnings)]
	return fate
}

var worstFirst = []v1alpha1.PathState{v1alpha1.PathInvalid, v1alpha1.PathPending, v1alpha1.PathStandby, v1alpha1.PathActive}

func isWorse(a, b *v1alpha1.HeadendStatus) bool {
	if a.State == b.State {
		return len(a.Warnings) > len(b.Warnings)
	}
	return slices.Index(worstFirst, a.State) < slices.Index(worstFirst, b.State)
}
