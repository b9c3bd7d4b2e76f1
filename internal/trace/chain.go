package trace

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
)

// Chain is a packet's way along a ServiceChain, if every function passes it on unchanged.
type Chain struct {
	// Name is NAMESPACE/NAME.
	Name    string           `json:"name"`
	Payload v1alpha1.Payload `json:"payload"`
	// Interface is the one by which the source sends.
	Interface string `json:"interface"`
	// Hops go as far as the packet does.
	Hops []Hop `json:"hops"`
	// Verdict is the whole way's. With none, Explanation says why the rest could not be traced.
	Verdict     Verdict `json:"verdict,omitempty"`
	Reason      string  `json:"reason,omitempty"`
	Explanation string  `json:"explanation"`
}

// Hop is one of a chain's, and the stretch that leads to it.
type Hop struct {
	Name     string `json:"name"`
	Bypassed bool   `json:"bypassed,omitempty"`
	// Remote says that it is another cluster's chain.
	Remote bool `json:"remote,omitempty"`
	// Ready counts the replicas that take new flows, or a remote hop's SIDs.
	Ready int32 `json:"ready"`
	// SID is that of the replica's In, or the remote one, that the flow gets.
	SID netip.Addr `json:"sid,omitzero"`
	// Pod is that replica, as NAMESPACE/NAME. In and Out are its interfaces.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
	In   string `json:"in,omitempty"`
	Out  string `json:"out,omitempty"`

	// From is the node on which the stretch starts. The rest is as in a Result of that node's.
	From          string                 `json:"from,omitempty"`
	Color         int64                  `json:"color,omitempty"`
	Policy        *v1alpha1.PolicyReport `json:"policy,omitempty"`
	Encapsulation *Encapsulation         `json:"encapsulation,omitempty"`
}

// ChainRoute returns the route by which a chain's clients send to an address. It is not valid if they have none.
func ChainRoute(spec v1alpha1.ServiceChainSpec, to netip.Addr) netip.Prefix {
	return longest(cidr.Parse(slices.Concat(spec.CIDRs, spec.Routes)), to)
}

// Outranking returns the range of the cluster's own that a client's routes prefer to its chain's, if there is one. Of
// equal prefixes, the Services' comes before the chain's, and the pods' after it.
func Outranking(spec v1alpha1.ServiceChainSpec, to netip.Addr, podRanges, serviceRanges []netip.Prefix) netip.Prefix {
	bits := ChainRoute(spec, to).Bits()
	if services := longest(serviceRanges, to); services.IsValid() && services.Bits() >= bits {
		return services
	}
	if pods := longest(podRanges, to); pods.Bits() > bits {
		return pods
	}
	return netip.Prefix{}
}

func longest(prefixes []netip.Prefix, to netip.Addr) (best netip.Prefix) {
	for _, prefix := range prefixes {
		if prefix.Contains(to) && prefix.Bits() > best.Bits() {
			best = prefix
		}
	}
	return best
}
