package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Topology describes the backbone as its IGP sees it, and says where the nodes attach. Lanes' paths are computed
// from it. A cluster has one in force: the oldest.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=topo,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Routers,type=integer,JSONPath=`.status.routers`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.attachedNodes`
// +kubebuilder:printcolumn:name=Failed Links,type=integer,JSONPath=`.status.failedLinks`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Topology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TopologySpec `json:"spec"`
	// +optional
	Status TopologyStatus `json:"status,omitzero"`
}

// TopologySpec is one IGP area. Its routers, links and risk groups all have different names.
type TopologySpec struct {
	// Routers are all that the IGP may lead a packet through, with or without SRv6.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2000
	Routers []Router `json:"routers"`

	// Links join the routers. Each carries both directions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	Links []Link `json:"links,omitempty"`
}

// TopologyName names a router, a link or a risk group.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
type TopologyName string

// Router is one router of the backbone.
type Router struct {
	// Name is what Lanes and links call it.
	Name TopologyName `json:"name"`

	// SID is its End SID, compressed or not. A router without one can be passed, but cannot be a waypoint.
	// +optional
	SID IPv6Address `json:"sid,omitempty"`

	// Nodes names the nodes that attach to it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitempty"`

	// NodeSelector selects further nodes that attach to it.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
}

// Link joins two routers.
type Link struct {
	// Name is what Lanes call it. Omitted, it is the routers' names with a hyphen, such as r2-r7.
	// +optional
	Name TopologyName `json:"name,omitempty"`

	// A is one end.
	A LinkEnd `json:"a"`
	// B is the other.
	B LinkEnd `json:"b"`

	// Metric is the IGP's.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16777215
	Metric int32 `json:"metric,omitempty"`

	// Latency is the time to cross it, one way, such as 1.5ms. Omitted, it counts as none.
	// +optional
	Latency *Duration `json:"latency,omitempty"`

	// RiskGroups name what it shares with other links and would fail with, such as a duct (SRLGs).
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	RiskGroups []TopologyName `json:"riskGroups,omitempty"`
}

// DefaultMetric is that of a Link which states none.
const DefaultMetric = 10

// LinkEnd is a link as one of its routers has it.
type LinkEnd struct {
	// Router is the router's name.
	Router TopologyName `json:"router"`

	// SID is the router's End.X SID for the link. The IGP must route it to the router.
	// +optional
	SID IPv6Address `json:"sid,omitempty"`

	// Metric replaces the link's for packets that leave from this end.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16777215
	Metric int32 `json:"metric,omitempty"`
}

// TopologyStatus is what the nodes have found of the backbone.
type TopologyStatus struct {
	// Conditions holds Ready: the Topology is valid and in force.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Routers counts the routers.
	// +optional
	Routers int32 `json:"routers"`
	// AttachedNodes counts the nodes that have a router. Each SRNode names its own.
	// +optional
	AttachedNodes int32 `json:"attachedNodes"`
	// FailedLinks counts the links that are Down or Recovering. Computed paths keep off them.
	// +optional
	FailedLinks int32 `json:"failedLinks"`

	// Links are those that a node probes: every one with an End.X SID at both ends.
	// +optional
	// +listType=atomic
	Links []LinkReport `json:"links,omitempty"`
}

// TopologyList is a list of Topologies.
//
// +kubebuilder:object:root=true
type TopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Topology `json:"items"`
}
