package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AddressSet has the addresses of the pods that one peer of a NetworkPolicy selects. The controller keeps it, and
// labels it for the nodes that need it, so that no agent watches other nodes' pods. A large set is cut into several
// objects with one spec.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=sixlane
// +kubebuilder:printcolumn:name=Network,type=string,JSONPath=`.spec.network`
// +kubebuilder:printcolumn:name=Namespace,type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name=Namespaces,type=string,JSONPath=`.spec.namespaceSelector`
// +kubebuilder:printcolumn:name=Pods,type=string,JSONPath=`.spec.podSelector`
// +kubebuilder:printcolumn:name=Port,type=string,JSONPath=`.spec.portName`
// +kubebuilder:printcolumn:name=Addresses,type=integer,JSONPath=`.status.addresses`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AddressSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AddressSetSpec `json:"spec"`
	// +optional
	Status AddressSetStatus `json:"status,omitzero"`
}

// AddressSetSpec selects pods. Its selectors are written as for kubectl, and an absent one selects all.
//
// +kubebuilder:validation:XValidation:rule="has(self.portName) == has(self.protocol)",message="portName and protocol go together"
type AddressSetSpec struct {
	// Network, if given, is the tenant network on which the pods have the addresses.
	// +optional
	Network string `json:"network,omitempty"`
	// Namespace, if given, is the only one.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// NamespaceSelector selects namespaces by their labels.
	// +optional
	NamespaceSelector string `json:"namespaceSelector,omitempty"`
	// PodSelector selects pods by their labels.
	// +optional
	PodSelector string `json:"podSelector,omitempty"`
	// PortName, if given, selects only the pods that have a port of that name.
	// +optional
	PortName string `json:"portName,omitempty"`
	// Protocol is that port's.
	// +optional
	// +kubebuilder:validation:Enum=TCP;UDP;SCTP
	Protocol string `json:"protocol,omitempty"`
}

// AddressSetStatus is what a spec selects.
type AddressSetStatus struct {
	// Conditions has Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Addresses counts those in Groups.
	// +optional
	Addresses int32 `json:"addresses"`
	// Groups has the addresses, by the number that their pods give to portName.
	// +optional
	// +listType=atomic
	Groups []AddressGroup `json:"groups,omitempty"`
}

// AddressGroup is some of a set's addresses.
type AddressGroup struct {
	// Port is absent if the set has no portName.
	// +optional
	Port int32 `json:"port,omitempty"`
	// Addresses are of either family.
	// +listType=atomic
	Addresses []string `json:"addresses"`
}

// AddressSetList is a list of AddressSets.
//
// +kubebuilder:object:root=true
type AddressSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddressSet `json:"items"`
}
