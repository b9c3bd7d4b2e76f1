package controller

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/plan"
)

func TestAnSRPolicySumsUpItsHeadends(t *testing.T) {
	policy := &v1alpha1.SRPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p", UID: "1", Generation: 2}, Spec: v1alpha1.SRPolicySpec{Endpoint: "FD01:0::1"}}
	type fate = []v1alpha1.CandidateReport
	active := v1alpha1.CandidateReport{Source: plan.SourceOf(v1alpha1.SourceSRPolicy, policy), State: v1alpha1.PathActive}
	standby := v1alpha1.CandidateReport{Source: plan.SourceOf(v1alpha1.SourceSRPolicy, policy), State: v1alpha1.PathStandby, Message: "q is active"}
	invalid := v1alpha1.CandidateReport{
		Source: plan.SourceOf(v1alpha1.SourceSRPolicy, policy), Path: "long", State: v1alpha1.PathInvalid, Reason: v1alpha1.ReasonTooManySegments, Message: "7 segments",
		SegmentLists: []v1alpha1.SegmentListReport{{Problem: "7 segments"}},
	}
	outdated, namesake := active, active
	outdated.Source.Generation, namesake.Source.UID = 1, "0"

	for _, test := range []struct {
		onA, onB fate
		want     string
	}{
		{fate{active}, fate{active}, "2/2 True InForce: active on 2 of 2 headends"},
		{fate{active}, fate{standby}, "1/2 True InForce: active on 1 of 2 headends; on b, q is active"},
		{fate{standby}, fate{standby}, "0/2 True Outranked: active on 0 of 2 headends; on a, q is active"},
		{fate{active}, fate{active, invalid}, "2/2 True InForce: active on 2 of 2 headends; on b, long segmentLists[0]: 7 segments"},
		{nil, fate{invalid}, "0/2 False TooManySegments: on b: 7 segments"},
		{fate{active}, fate{outdated}, "1/2 False Pending: on b: the agent has not reported on this version"},
		{fate{namesake}, fate{active}, "1/2 False Pending: on a: the agent has not reported on this version"},
	} {
		w := newWorld("a", "b", "endpoint").settle()
		w.report("endpoint", false)
		for node, candidates := range map[string]fate{"a": test.onA, "b": test.onB} {
			w.Reports = append(w.Reports, &v1alpha1.SRNodeStatus{
				ObjectMeta: metav1.ObjectMeta{Name: node}, Status: v1alpha1.NodeReport{Policies: []v1alpha1.PolicyReport{{Candidates: candidates}}},
			})
		}
		if got := describe(w.settle().summaryOf(policy)); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

func TestAnSRPolicyWithNoHeadendSaysWhy(t *testing.T) {
	w := newWorld("a", "b")
	for value, want := range map[string]string{"elsewhere": "0/0 False NoHeadends", "not a label!": "0/0 False InvalidSpec: headends: "} {
		policy := &v1alpha1.SRPolicy{Spec: v1alpha1.SRPolicySpec{Endpoint: "b", Headends: &metav1.LabelSelector{MatchLabels: map[string]string{"site": value}}}}
		if got := describe(w.summaryOf(policy)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func describe(status v1alpha1.SRPolicyStatus) string {
	ready := status.Conditions[0]
	return fmt.Sprintf("%d/%d %s %s: %s", status.ActiveHeadends, status.SelectedHeadends, ready.Status, ready.Reason, ready.Message)
}

func (w *world) summaryOf(policy *v1alpha1.SRPolicy) v1alpha1.SRPolicyStatus {
	cluster := w.Cluster
	cluster.SRPolicies = []*v1alpha1.SRPolicy{policy}
	return maps.Collect(summarise(cluster, w.now))[policy]
}

func TestAnSRPolicyBetweenRoutersHasEachHeadendsWorstFate(t *testing.T) {
	w := newLab(t)
	w.addPolicy(`{metadata: {name: p}, spec: {headendRouter: r8, endpointRouter: r3, color: 7, paths: [{segmentLists: [{segments: []}]}]}}`)
	w.converge()
	policy := w.SRPolicies[0]
	wantText(t, describe(w.summaryOf(policy)), "1/1 True InForce")

	w.dead = func(_, endpoint, _ string) bool { return endpoint == "worker1" }
	wantText(t, describe(w.converge().summaryOf(policy)), "0/1 False ProbesLost: on worker2: to worker1: no answer")

	for spec, want := range map[string]string{
		"{headendRouter: r8, endpointRouter: r8}": "0/0 False NoHeadends",
		"{headendRouter: r3, endpointRouter: r3}": "0/2 False Pending",
		"{endpointRouter: r8}":                    "0/2 False Pending",
		"{headendRouter: r3, endpoint: master}":   "0/1 False Pending: on worker1",
		"{headendRouter: r5, endpointRouter: r8}": "False NoHeadends: no node attaches to the headendRouter r5",
		"{endpointRouter: r5}":                    "False UnknownEndpoint: no node attaches to the endpointRouter r5",
	} {
		wantText(t, describe(w.summaryOf(parse[v1alpha1.SRPolicy](t, "spec: "+spec))), want)
	}
}
