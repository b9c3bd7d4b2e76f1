package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/plan"
)

const notReported = "the agent has not reported on this version"

// Every node watches every SRPolicy and BGPPeer, so their status stays small.
const (
	mostNodes    = 32
	mostWarnings = 4
)

// summary gathers, for each SRPolicy, what the headends report of it. It does no I/O.
type summary struct {
	nodes []plan.Node
	// nodeAt has the name of the node with each tunnel address.
	nodeAt map[string]string
	// fates is by version of an SRPolicy, then by headend.
	fates map[v1alpha1.Source]map[string]v1alpha1.HeadendStatus
}

func newSummary(cluster kube.Cluster) summary {
	s := summary{cluster.Nodes, map[string]string{}, map[v1alpha1.Source]map[string]v1alpha1.HeadendStatus{}}
	for _, node := range cluster.SRNodes {
		for _, plane := range node.Spec.DataPlanes {
			s.nodeAt[string(plane.Address)] = node.Name
		}
	}
	for _, report := range cluster.Reports {
		for _, policy := range report.Status.Policies {
			for _, candidate := range policy.Candidates {
				if candidate.Source.Kind == v1alpha1.SourceSRPolicy {
					s.note(report.Name, policy, candidate)
				}
			}
		}
	}
	return s
}

// note takes the candidates best first, so an SRPolicy's first one decides its fate.
func (s summary) note(node string, policy v1alpha1.PolicyReport, candidate v1alpha1.CandidateReport) {
	if s.fates[candidate.Source] == nil {
		s.fates[candidate.Source] = map[string]v1alpha1.HeadendStatus{}
	}
	fate, known := s.fates[candidate.Source][node]
	if !known {
		fate = v1alpha1.HeadendStatus{
			Node: node, State: candidate.State, Reason: candidate.Reason, Message: candidate.Message,
			Path: candidate.Path, BindingSID: cmp.Or(candidate.BindingSID, policy.BindingSID),
		}
		if policy.Dropping && candidate.State != v1alpha1.PathActive {
			fate.Message += "; traffic is dropped"
		}
		if policy.BindingSIDProblem != "" {
			fate.Warnings = append(fate.Warnings, policy.BindingSIDProblem)
		}
	}
	for i, list := range candidate.SegmentLists {
		if alreadySaid := !known && list.Problem == candidate.Message; list.Problem != "" && !alreadySaid {
			fate.Warnings = append(fate.Warnings, fmt.Sprintf("%s segmentLists[%d]: %s", candidate.Path, i, list.Problem))
		}
	}
	fate.Warnings = fate.Warnings[:min(len(fate.Warnings), mostWarnings)]
	s.fates[candidate.Source][node] = fate
}

func (s summary) of(policy *v1alpha1.SRPolicy, now time.Time) v1alpha1.SRPolicyStatus {
	var status v1alpha1.SRPolicyStatus
	ready := notReady(v1alpha1.ReasonNoHeadends, "headends selects no node other than the endpoint")

	if selector, err := plan.NodeSelector(policy.Spec.Headends); err != nil {
		ready = notReady(v1alpha1.ReasonInvalidSpec, "headends: "+err.Error())
	} else if headends := s.headends(policy, selector); len(headends) > 0 {
		status.SelectedHeadends, status.Headends = int32(len(headends)), headends[:min(len(headends), mostNodes)]
		for _, headend := range headends {
			if headend.State == v1alpha1.PathActive {
				status.ActiveHeadends++
			}
		}
		ready = readiness(status)
	}

	ready.Type, ready.ObservedGeneration = v1alpha1.ConditionReady, policy.Generation
	status.Conditions = plan.WithConditions(policy.Status.Conditions, now, ready)
	return status
}

var worstFirst = []v1alpha1.PathState{v1alpha1.PathInvalid, v1alpha1.PathPending, v1alpha1.PathStandby, v1alpha1.PathActive}

// headends returns the fate of an SRPolicy on each node that it selects, those in trouble first.
func (s summary) headends(policy *v1alpha1.SRPolicy, selector labels.Selector) []v1alpha1.HeadendStatus {
	endpoint := cmp.Or(s.nodeAt[plan.CanonicalEndpoint(policy.Spec.Endpoint)], policy.Spec.Endpoint)
	var headends []v1alpha1.HeadendStatus
	for _, node := range s.nodes {
		if node.Name == endpoint || !selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		fate, reported := s.fates[plan.SourceOf(v1alpha1.SourceSRPolicy, policy)][node.Name]
		if !reported {
			fate = v1alpha1.HeadendStatus{
				Node: node.Name, State: v1alpha1.PathPending, Reason: v1alpha1.ReasonPending, Message: notReported,
			}
		}
		headends = append(headends, fate)
	}
	slices.SortStableFunc(headends, func(a, b v1alpha1.HeadendStatus) int {
		return cmp.Or(slices.Index(worstFirst, a.State)-slices.Index(worstFirst, b.State), len(b.Warnings)-len(a.Warnings))
	})
	return headends
}

func readiness(status v1alpha1.SRPolicyStatus) metav1.Condition {
	worst := status.Headends[0]
	if worst.State == v1alpha1.PathInvalid || worst.State == v1alpha1.PathPending {
		return notReady(worst.Reason, fmt.Sprintf("on %s: %s", worst.Node, worst.Message))
	}

	ready := metav1.Condition{
		Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonInForce,
		Message: fmt.Sprintf("active on %d of %d headends", status.ActiveHeadends, status.SelectedHeadends),
	}
	if status.ActiveHeadends == 0 {
		ready.Reason = v1alpha1.ReasonOutranked
	}
	if worst.State == v1alpha1.PathStandby {
		ready.Message += fmt.Sprintf("; on %s, %s", worst.Node, worst.Message)
	}
	if len(worst.Warnings) > 0 {
		ready.Message += fmt.Sprintf("; on %s, %s", worst.Node, worst.Warnings[0])
	}
	return ready
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}
