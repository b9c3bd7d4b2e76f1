package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SRNode is what the cluster knows of one Node: its pod blocks, and where to send their traffic.
// The controller makes it, under the Node's name. Every node watches it, so it changes rarely.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=srn,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=`.spec.dataPlanes[0].address`
// +kubebuilder:printcolumn:name=Locator,type=string,JSONPath=`.spec.dataPlanes[0].locator`
// +kubebuilder:printcolumn:name=Pod Blocks,type=string,JSONPath=`.spec.podBlocks`
// +kubebuilder:printcolumn:name=Encapsulation,type=string,JSONPath=`.spec.dataPlanes[0].encapsulation`
// +kubebuilder:printcolumn:name=VPP Address,type=string,JSONPath=`.spec.dataPlanes[?(@.name=="VPP")].address`,priority=1
// +kubebuilder:printcolumn:name=VPP Locator,type=string,JSONPath=`.spec.dataPlanes[?(@.name=="VPP")].locator`,priority=1
// +kubebuilder:printcolumn:name=IPv4 Address,type=string,JSONPath=`.spec.dataPlanes[0].ipv4Address`,priority=1
// +kubebuilder:printcolumn:name=Router,type=string,JSONPath=`.spec.router`,priority=1
// +kubebuilder:printcolumn:name=Router ID,type=string,JSONPath=`.spec.routerID`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SRNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SRNodeSpec `json:"spec"`
	// +optional
	Status SRNodeSummary `json:"status,omitzero"`
}

// SRNodeSpec is a node's share of the cluster's addresses.
type SRNodeSpec struct {
	// RouterID identifies the node to routing protocols, in the form of an IPv4 address.
	// +optional
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).family() == 4",message="must have the form of an IPv4 address"
	RouterID string `json:"routerID,omitempty"`

	// PodBlocks are the ranges from which the node's pods get their addresses.
	// The node itself holds the first address of the first block of each family.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	PodBlocks []CIDR `json:"podBlocks,omitempty"`

	// DataPlanes says how to reach each of the node's data planes: eBPF, and then VPP if it runs that.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	DataPlanes []DataPlane `json:"dataPlanes,omitempty"`

	// IdleLocator is that of a VPP which the node no longer runs. No other node gets it.
	// +optional
	IdleLocator CIDR `json:"idleLocator,omitempty"`

	// Router is the one of the Topology to which the node attaches.
	// +optional
	Router TopologyName `json:"router,omitempty"`

	// LinkProbes are the links of the Topology that the node watches over.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	LinkProbes []LinkProbe `json:"linkProbes,omitempty"`
}

// The kinds of data plane.
const (
	DataPlaneEBPF = "eBPF"
	DataPlaneVPP  = "VPP"
)

// DataPlane is one SRv6 endpoint on a node.
type DataPlane struct {
	// Name is the kind of data plane.
	// +kubebuilder:validation:Enum=eBPF;VPP
	Name string `json:"name"`

	// Locator is the prefix of the data plane's SIDs. A node keeps it for life.
	Locator CIDR `json:"locator"`

	// Address is where tunnels to the data plane end. It appears once the node serves its SIDs, if it has IPv6.
	// +optional
	Address IPv6Address `json:"address,omitempty"`

	// IPv4Address is where tunnels over IPv4 end, if the node has one.
	// +optional
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).family() == 4",message="must be an IPv4 address"
	IPv4Address string `json:"ipv4Address,omitempty"`

	// Reception is on the eBPF entry alone, and holds for all of the node's data planes.
	Reception `json:",inline"`

	// DefaultNetwork says of VPP that it serves the default pod network, in place of eBPF.
	// +optional
	DefaultNetwork bool `json:"defaultNetwork,omitempty"`

	// SIDs are the segments that the data plane serves, other than binding SIDs. Tunnels end in the first of each
	// behaviour; any others are the localsids of the node's ConfigMap.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	SIDs []SID `json:"sids,omitempty"`
}

// FindDataPlane returns the entry of a kind, and says whether there is one.
func FindDataPlane(planes []DataPlane, name string) (DataPlane, bool) {
	for _, plane := range planes {
		if plane.Name == name {
			return plane, true
		}
	}
	return DataPlane{}, false
}

// Behavior is an SRv6 endpoint behaviour, by its name in RFC 8986.
//
// +kubebuilder:validation:Enum=End;End.DT4;End.DT6;Probe
type Behavior string

// The behaviours that a node publishes.
const (
	BehaviorEnd    Behavior = "End"
	BehaviorEndDT4 Behavior = "End.DT4"
	BehaviorEndDT6 Behavior = "End.DT6"
	// BehaviorProbe is Sixlane's own. It turns probes round.
	BehaviorProbe Behavior = "Probe"
)

// SID is one segment that a node serves.
type SID struct {
	// Address is the SID itself.
	Address IPv6Address `json:"address"`
	// Behavior is what the node does with a packet sent to it.
	Behavior Behavior `json:"behavior"`
	// Network is the number of the network that it delivers into. The default pod network is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Network int32 `json:"network,omitempty"`
}

// SRNodeSummary is the controller's summary of a node. The details are in its SRNodeStatus.
type SRNodeSummary struct {
	// Conditions are Ready and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ReleaseAt is set once the Node is deleted: the time at which others may get its blocks and locator.
	// +optional
	ReleaseAt *metav1.Time `json:"releaseAt,omitempty"`
}

// SRNodeList is a list of SRNodes.
//
// +kubebuilder:object:root=true
type SRNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SRNode `json:"items"`
}
