package plan

import (
	"fmt"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netpol"
)

type firewallInput struct {
	name string
	node netpol.Node
}

type guarding struct {
	*netpol.Compiled
	notices []Notice
}

func planFirewall(in firewallInput) guarding {
	out := guarding{Compiled: netpol.Compile(in.node)}
	for _, policy := range out.LeftOut {
		reason, cause := v1alpha1.ReasonTableFull, fmt.Sprintf("its rules do not fit, and limits.rules is %d", in.node.Limit)
		if policy.Problem != "" {
			reason, cause = v1alpha1.ReasonInvalidNetworkPolicy, policy.Problem
		}
		out.notices = append(out.notices, Notice{
			ObjectOf(policy), reason,
			fmt.Sprintf("%s %s isolates its pods on node %s and allows nothing: %s", policy.Kind, policy.Key(), in.name, cause),
		})
	}
	return out
}

// ObjectOf names a NetworkPolicy or a MultiNetworkPolicy.
func ObjectOf(policy *netpol.Policy) Object {
	return Object{policy.APIVersion, policy.Kind, policy.Namespace, policy.Name, policy.UID}
}
