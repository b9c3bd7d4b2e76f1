package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ChainWiring is a ServiceChain with its selectors resolved, under the name NAMESPACE.NAME. The controller keeps it, and
// labels it for the nodes that have a member, so that no other node hears of the chain.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=sixlane
// +kubebuilder:printcolumn:name=Namespace,type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name=Chain,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ChainWiring struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ChainWiringSpec `json:"spec"`
	// +optional
	Status ChainWiringStatus `json:"status,omitzero"`
}

// ChainWiringSpec is all that a node needs to know of a chain.
type ChainWiringSpec struct {
	// Namespace and Name are the ServiceChain's.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Chain is its last good spec.
	Chain ServiceChainSpec `json:"chain"`
	// Hops has an entry for each of those in Chain.
	// +listType=atomic
	Hops []WiredHop `json:"hops"`
	// Members are the replicas, the clients and the gates.
	// +optional
	// +listType=atomic
	Members []ChainMember `json:"members,omitempty"`
}

// WiredHop is what the controller has decided for a hop.
type WiredHop struct {
	// Addresses are those of all its replicas' In interfaces.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// Joining keeps traffic off a hop that has just been inserted, until one of its ready pods has its interfaces.
	// +optional
	Joining bool `json:"joining,omitempty"`
}

// MemberRole is what a member does in a chain.
//
// +kubebuilder:validation:Enum=Client;Replica;Gate
type MemberRole string

// The roles.
const (
	RoleClient  MemberRole = "Client"
	RoleReplica MemberRole = "Replica"
	// RoleGate is a node that serves a published SID.
	RoleGate MemberRole = "Gate"
)

// ChainMember is a pod in one role, or a gate. In faces the clients, and Out the last hop: a client has only that.
type ChainMember struct {
	// ID is the member's own within the cluster.
	ID string `json:"id"`
	// Role is Client, Replica or Gate.
	Role MemberRole `json:"role"`
	// Hop is the one that a replica serves, or else the first that the member sends to.
	Hop HopName `json:"hop"`
	// Node is the one that it is on.
	Node string `json:"node"`
	// Pod is NAMESPACE/NAME.
	// +optional
	Pod string `json:"pod,omitempty"`
	// +optional
	PodUID string `json:"podUID,omitempty"`
	// Interface is a client's.
	// +optional
	Interface string `json:"interface,omitempty"`
	// Place is that of a client's entry in its annotations, from 1.
	// +optional
	Place int32 `json:"place,omitempty"`
	// Addresses are those of its Out interface.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`

	// In and Out are the SIDs of its interfaces, once its node serves them.
	// +optional
	In string `json:"in,omitempty"`
	// +optional
	Out string `json:"out,omitempty"`
	// Ready says that a replica's pod is, or a gate's node. Draining says that the pod is being deleted.
	// +optional
	Ready bool `json:"ready,omitempty"`
	// +optional
	Draining bool `json:"draining,omitempty"`
	// Standby says that another replica takes all of the hop's traffic.
	// +optional
	Standby bool `json:"standby,omitempty"`

	// Refusal says why the controller lets it have no interface, and Problem why its node cannot make one.
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// +optional
	Problem string `json:"problem,omitempty"`
}

// ChainWiringStatus says whether every member has its interfaces.
type ChainWiringStatus struct {
	// Conditions has Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MemberReport is what a node has done for one member of a chain.
type MemberReport struct {
	// ID is the member's.
	ID string `json:"id"`
	// In and Out are those of its interfaces that the node serves.
	// +optional
	In *PortStatus `json:"in,omitempty"`
	// +optional
	Out *PortStatus `json:"out,omitempty"`
	// Problem says why it cannot serve one.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// ChainWiringList is a list of ChainWirings.
//
// +kubebuilder:object:root=true
type ChainWiringList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ChainWiring `json:"items"`
}
