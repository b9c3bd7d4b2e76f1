package controller

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/plan"
)

// summariseChain takes no wiring for a chain that has never had a good spec.
func summariseChain(
	object *v1alpha1.ServiceChain, resolver chain.Cluster, w chain.Wiring, fault *chain.Fault, nodes []*v1alpha1.SRNode, now time.Time,
) (status v1alpha1.ServiceChainStatus) {
	ready := isReady(v1alpha1.ReasonForwarding, "every hop has a ready replica, or may be bypassed")
	degraded := metav1.Condition{Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonHealthy}
	if w.ChainWiringSpec != nil {
		status = v1alpha1.ServiceChainStatus{Summary: w.Summary(), Hops: resolver.HopStatuses(w)}
		for _, client := range w.WithRole(v1alpha1.RoleClient) {
			if w.IsPlugged(client) {
				status.Clients++
			}
		}
		for _, gate := range w.Published() {
			status.Published = append(status.Published, v1alpha1.PublishedSID{SID: v1alpha1.IPv6Address(gate.In), Via: addressOf(nodes, gate.Node)})
		}
		if blemish := w.Blemish(); blemish != nil {
			degraded = isReady(blemish.Reason, blemish.Message)
		}
		if fault != nil && fault.Reason != v1alpha1.ReasonRangeExhausted {
			fault = &chain.Fault{Reason: fault.Reason, Message: fault.Message + "; the last good spec stays in force"}
		}
		fault = cmp.Or(fault, w.Break())
	}
	if problem := needsSRv6(nodes); problem != nil {
		ready = notReady(problem.Reason, problem.Message)
	} else if fault != nil {
		ready = notReady(fault.Reason, fault.Message)
	}
	ready.Type, ready.ObservedGeneration = v1alpha1.ConditionReady, object.Generation
	degraded.Type, degraded.ObservedGeneration = v1alpha1.ConditionDegraded, object.Generation
	status.Conditions = plan.WithConditions(object.Status.Conditions, now, ready, degraded)
	return status
}

func addressOf(nodes []*v1alpha1.SRNode, name string) v1alpha1.IPv6Address {
	if i := slices.IndexFunc(nodes, func(node *v1alpha1.SRNode) bool { return node.Name == name }); i >= 0 {
		plane, _ := v1alpha1.FindDataPlane(nodes[i].Spec.DataPlanes, v1alpha1.DataPlaneEBPF) // which has the gates
		return plane.Address
	}
	return ""
}
