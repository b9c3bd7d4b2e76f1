package chain

import (
	"cmp"
	"fmt"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// HopStatuses describes the hops, with the counters that the nodes have reported.
func (c Cluster) HopStatuses(w Wiring) (hops []v1alpha1.HopStatus) {
	for i, hop := range w.Chain.Hops {
		status := v1alpha1.HopStatus{Name: hop.Name, Addresses: w.Hops[i].Addresses, Ready: w.countReady(i), Bypassed: w.IsBypassed(i)}
		for _, m := range w.Replicas(i) {
			report := c.Node(m.Node).Reports[m.ID]
			status.Replicas = append(status.Replicas, v1alpha1.ReplicaStatus{
				Pod: strings.TrimPrefix(m.Pod, w.Namespace+"/"), Node: m.Node, State: w.State(m), Problem: cmp.Or(m.Refusal, m.Problem),
				In: report.In, Out: report.Out,
			})
		}
		hops = append(hops, status)
	}
	return hops
}

// Summary is such as "firewall(3) > gateway(1)".
func (w Wiring) Summary() string {
	var hops []string
	for i, hop := range w.Chain.Hops {
		hops = append(hops, fmt.Sprintf("%s(%d)", hop.Name, w.countReady(i)))
	}
	return strings.Join(hops, " > ")
}

// Break says why the chain does not carry traffic from end to end as its spec says.
func (w Wiring) Break() *Fault {
	for i, hop := range w.Chain.Hops {
		if w.Hops[i].Joining {
			return &Fault{v1alpha1.ReasonPending, fmt.Sprintf("hop %s is bypassed until one of its pods has its interfaces", hop.Name)}
		}
		if w.countReady(i) > 0 || hop.Bypassable {
			continue
		}
		why := fmt.Sprintf("its podSelector selects no pod on a node in namespace %s", w.Namespace)
		if replicas := w.Replicas(i); len(replicas) > 0 {
			why = w.describe(replicas[0])
		}
		return &Fault{v1alpha1.ReasonEmptyHop, fmt.Sprintf("hop %s has no ready replica, so traffic is dropped: %s", hop.Name, why)}
	}
	if gates := w.WithRole(v1alpha1.RoleGate); w.Chain.Publish != nil && len(gates) == 0 {
		return &Fault{v1alpha1.ReasonNoNodes, "publish.nodeSelector selects no node that is ready"}
	} else if len(gates) > 0 && len(w.Published()) == 0 {
		return &Fault{v1alpha1.ReasonPending, "no node serves a published SID yet"}
	}
	return nil
}

func (w Wiring) describe(replica *v1alpha1.ChainMember) string {
	if trouble := TroubleOf(replica); trouble != "" {
		return trouble
	}
	return fmt.Sprintf("pod %s is %s", replica.Pod, w.State(replica))
}

// TroubleOf says why a member cannot have its interfaces, if it cannot.
func TroubleOf(m *v1alpha1.ChainMember) string {
	cause := cmp.Or(m.Refusal, m.Problem)
	switch {
	case cause == "":
		return ""
	case m.Role == v1alpha1.RoleClient:
		return fmt.Sprintf("pod %s cannot be a client: %s", m.Pod, cause)
	case m.Role == v1alpha1.RoleGate:
		return fmt.Sprintf("node %s cannot serve a published SID: %s", m.Node, cause)
	}
	return fmt.Sprintf("pod %s cannot serve hop %s: %s", m.Pod, m.Hop, cause)
}

// Blemish says what needs attention in a chain that may well carry traffic.
func (w Wiring) Blemish() *Fault {
	for i, hop := range w.Chain.Hops {
		if w.IsBypassed(i) && !w.Hops[i].Joining {
			return &Fault{v1alpha1.ReasonHopBypassed, fmt.Sprintf("hop %s has no ready replica, and is bypassed", hop.Name)}
		}
	}
	for i := range w.Members {
		if trouble := TroubleOf(&w.Members[i]); trouble != "" {
			return &Fault{v1alpha1.ReasonMemberRefused, trouble}
		}
	}
	return nil
}

// Published returns the gates that serve their SIDs.
func (w Wiring) Published() (gates []*v1alpha1.ChainMember) {
	for _, m := range w.WithRole(v1alpha1.RoleGate) {
		if w.IsPlugged(m) {
			gates = append(gates, m)
		}
	}
	return gates
}
