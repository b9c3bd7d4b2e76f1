package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NetworkShare is one node's part of one Network. The controller keeps it for as long as the node has pods there,
// and only such nodes watch it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=sixlane
// +kubebuilder:printcolumn:name=Network,type=string,JSONPath=`.spec.network`
// +kubebuilder:printcolumn:name=Node,type=string,JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name=Blocks,type=string,JSONPath=`.spec.blocks`
// +kubebuilder:printcolumn:name=SIDs,type=string,JSONPath=`.spec.sids[*].address`,priority=1
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NetworkShare struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NetworkShareSpec `json:"spec"`
	// +optional
	Status NetworkShareStatus `json:"status,omitzero"`
}

// NetworkShareSpec is what a node has been given of a network.
type NetworkShareSpec struct {
	// Network is the Network's name.
	Network string `json:"network"`
	// Node is the Node's name.
	Node string `json:"node"`

	// SIDs are the node's End.DT4 and End.DT6 into the network.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	SIDs []SID `json:"sids,omitempty"`

	// Blocks are routed to the node as a whole. A lease's address outside them is routed by itself.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	Blocks []CIDR `json:"blocks,omitempty"`

	// Withheld are the addresses of its leases that a Service has asked for since. They stay the pods'.
	// +optional
	// +listType=atomic
	Withheld []string `json:"withheld,omitempty"`

	// Leases answer the node's claims. A pod's are in the order of its interfaces.
	// +optional
	// +listType=atomic
	Leases []Lease `json:"leases,omitempty"`
}

// PodInterface is one interface of one of a pod's sandboxes.
type PodInterface struct {
	// ID is drawn by the node for each attempt to make it.
	ID string `json:"id"`
	// Interface is its name in the pod.
	Interface string `json:"interface"`
	// Pod is NAMESPACE/NAME.
	// +optional
	Pod string `json:"pod,omitempty"`
	// PodUID tells the pod from an earlier one of the same name.
	// +optional
	PodUID string `json:"podUID,omitempty"`
}

// Lease gives an interface its addresses, or says why it has none.
type Lease struct {
	PodInterface `json:",inline"`

	// Addresses has one of each family at most.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// Announced are the prefixes that the network routes to the interface.
	// +optional
	// +listType=atomic
	Announced []string `json:"announced,omitempty"`
	// Refusal says why the claim cannot be met.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}

// NetworkShareStatus says whether every interface that the node has holds its lease.
type NetworkShareStatus struct {
	// Conditions has Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NetworkReport is what a node has, and asks for, on one network.
type NetworkReport struct {
	// Name is the Network's.
	Name string `json:"name"`
	// Number is the one that the node's interfaces are on.
	Number int32 `json:"number"`
	// Claims has one for each interface, from before it is made until it is gone.
	// +optional
	// +listType=atomic
	Claims []Claim `json:"claims,omitempty"`

	// Routes counts all in the network's table, Imported those from its VPN, and Advertised those sent there.
	// +optional
	Routes int64 `json:"routes,omitempty"`
	// +optional
	Imported int64 `json:"imported,omitempty"`
	// +optional
	Advertised int64 `json:"advertised,omitempty"`
	// Warnings say what the node has had to leave out, such as the first few routes that it has refused.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// Claim asks for an interface's addresses.
type Claim struct {
	PodInterface `json:",inline"`

	// Addresses are those that it must have. Of the network's other family any will do, unless Exact asks for none.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// +optional
	Exact bool `json:"exact,omitempty"`
	// Announced are the prefixes that it would be the router for.
	// +optional
	// +listType=atomic
	Announced []string `json:"announced,omitempty"`
	// Slot is the interface's place among those of its pod, from 1, as far as that is known.
	// +optional
	Slot int32 `json:"slot,omitempty"`
	// MAC appears once the interface exists, and holds its Addresses.
	// +optional
	MAC string `json:"mac,omitempty"`
	// Annotated says that sixlane.dev/networks asked for it, and not Multus.
	// +optional
	Annotated bool `json:"annotated,omitempty"`
}

// NetworkShareList is a list of NetworkShares.
//
// +kubebuilder:object:root=true
type NetworkShareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NetworkShare `json:"items"`
}
