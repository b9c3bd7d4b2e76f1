package backbone

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// srPolicy describes an SRPolicy from every node to the endpoint.
func srPolicy(name string, paths ...v1alpha1.CandidatePath) *v1alpha1.SRPolicy {
	return &v1alpha1.SRPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.SRPolicySpec{Endpoint: endpoint, Paths: paths},
	}
}

func candidate(preference int64, lists ...v1alpha1.SegmentList) v1alpha1.CandidatePath {
	return v1alpha1.CandidatePath{Preference: &preference, SegmentLists: lists}
}

func (r route) list(weight int64) v1alpha1.SegmentList {
	list := v1alpha1.SegmentList{Weight: &weight, Segments: []v1alpha1.IPv6Address{}}
	for _, waypoint := range r.waypoints {
		list.Segments = append(list.Segments, v1alpha1.IPv6Address(waypoint.String()))
	}
	return list
}

func (r route) path(preference int64) v1alpha1.CandidatePath { return candidate(preference, r.list(1)) }

func only(node string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: node}}
}

// steer sends all traffic to the endpoint along a route, until the test ends.
func steer(t *testing.T, r route) {
	t.Helper()
	if len(r.waypoints) == 0 {
		return
	}
	policy := srPolicy("steer", r.path(100))
	if r.reduced {
		policy.Spec.Encapsulation = v1alpha1.EncapsulationReduced
	}
	apply(t, policy, v1alpha1.ReasonInForce)
}

// apply creates an SRPolicy until the test ends, and waits for the headends to judge it so.
func apply(t *testing.T, policy *v1alpha1.SRPolicy, reason string) metav1.Condition {
	t.Helper()
	harness.Create(t, policy)
	t.Cleanup(func() { withdraw(t, policy) })
	return awaitReason(t, policy, reason)
}

func change(t *testing.T, policy *v1alpha1.SRPolicy, reason string, edit func(spec *v1alpha1.SRPolicySpec)) {
	t.Helper()
	harness.Update(t, policy, func() { edit(&policy.Spec) })
	awaitReason(t, policy, reason)
}

// withdraw deletes an SRPolicy, and waits for every headend to let go of it.
func withdraw(t *testing.T, policy *v1alpha1.SRPolicy) {
	t.Helper()
	harness.Delete(t, policy)
	isOurs := func(c v1alpha1.CandidateReport) bool { return c.Source.Name == policy.Name }
	harness.Eventually(t, "SRPolicy "+policy.Name+" to leave the headends", func() error {
		for _, node := range harness.Nodes {
			for _, held := range harness.Report(t, node).Policies {
				if slices.ContainsFunc(held.Candidates, isOurs) {
					return fmt.Errorf("%s still has it", node)
				}
			}
		}
		return nil
	})
}

// awaitReason waits until every headend has judged the newest version, and returns the Ready condition.
func awaitReason(t *testing.T, policy *v1alpha1.SRPolicy, reason string) (ready metav1.Condition) {
	t.Helper()
	awaitStatus(t, policy, "the reason "+reason, func(status v1alpha1.SRPolicyStatus) bool {
		condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if condition == nil {
			return false
		}
		ready = *condition
		return ready.ObservedGeneration == policy.Generation && ready.Reason == reason &&
			!slices.ContainsFunc(status.Headends, func(h v1alpha1.HeadendStatus) bool { return h.State == v1alpha1.PathPending })
	})
	return ready
}

func awaitStatus(t *testing.T, policy *v1alpha1.SRPolicy, what string, reached func(v1alpha1.SRPolicyStatus) bool) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("SRPolicy %s to show %s", policy.Name, what), func() error {
		if err := harness.Refresh(t, policy); err != nil || reached(policy.Status) {
			return err
		}
		return fmt.Errorf("its status is %+v", policy.Status)
	})
}

// fates sums up a status as each headend's "STATE PATH".
func fates(status v1alpha1.SRPolicyStatus) map[string]string {
	byNode := map[string]string{}
	for _, h := range status.Headends {
		byNode[h.Node] = fmt.Sprint(h.State, " ", h.Path)
	}
	return byNode
}
