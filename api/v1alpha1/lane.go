package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Lane gives some pods' traffic a colour, so that it takes the SR policies of that colour. With a path, the
// controller computes those SR policies from the Topology.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="a Lane's name can have 63 characters"
// +kubebuilder:printcolumn:name=Color,type=integer,JSONPath=`.spec.color`
// +kubebuilder:printcolumn:name=Priority,type=integer,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name=Network,type=string,JSONPath=`.spec.network`,priority=1
// +kubebuilder:printcolumn:name=Optimize,type=string,JSONPath=`.spec.path.optimize`
// +kubebuilder:printcolumn:name=Pods,type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Lane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LaneSpec `json:"spec"`
	// +optional
	Status LaneStatus `json:"status,omitzero"`
}

// LaneSpec says which packets are in the Lane: those that match all of from, to, ports and dscp.
type LaneSpec struct {
	// Color names the SR policies that carry the traffic.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	Color int64 `json:"color"`

	// Priority decides between Lanes that match the same packet. The highest wins, and then the first by name.
	// +optional
	// +kubebuilder:default=0
	Priority int32 `json:"priority,omitempty"`

	// Network names the tenant network whose traffic it colours. Omitted, that is the default pod network.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Network string `json:"network,omitempty"`

	// From selects the pods that send. {} selects every pod.
	From PodSelection `json:"from"`

	// To narrows the Lane to some destinations. For a Service, that is the backend. Omitted, any will do.
	// +optional
	To *LaneDestination `json:"to,omitempty"`

	// Ports narrows the Lane to some protocols and destination ports. For a Service, that is the backend's port.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Ports []LanePort `json:"ports,omitempty"`

	// DSCP narrows the Lane to packets with one of these code points, such as 46 for EF.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Minimum=0
	// +kubebuilder:validation:items:Maximum=63
	DSCP []int32 `json:"dscp,omitempty"`

	// Replies puts the packets that come back in the Lane too.
	// +optional
	// +kubebuilder:default=true
	Replies *bool `json:"replies,omitempty"`

	// Fallback says what happens while the colour has no valid path to a node: the traffic takes the path of
	// uncoloured traffic (Default), or is dropped (Drop).
	// +optional
	// +kubebuilder:default=Default
	Fallback Fallback `json:"fallback,omitempty"`

	// Path says what the computed paths must be like. Omitted, the Lane takes the SR policies that others provide.
	// +optional
	Path *PathIntent `json:"path,omitempty"`
}

// PodSelection selects the pods that match both of its selectors. An omitted one matches everything.
type PodSelection struct {
	// NamespaceSelector selects by the labels of the pod's namespace.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in (has(e.values) && size(e.values) > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']))",message="an operator is In or NotIn with values, or Exists or DoesNotExist without"
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// PodSelector selects by the pod's own labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in (has(e.values) && size(e.values) > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']))",message="an operator is In or NotIn with values, or Exists or DoesNotExist without"
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`
}

// LaneDestination is the pods that it selects, if it has a selector, together with its ranges.
type LaneDestination struct {
	PodSelection `json:",inline"`

	// CIDRs are ranges of the Lane's network: of this cluster, of one that it peers with, or of a VPN.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	CIDRs []CIDR `json:"cidrs,omitempty"`
}

// LanePort is a protocol, or some of its ports.
//
// +kubebuilder:validation:XValidation:rule="!has(self.endPort) || (has(self.port) && self.endPort >= self.port)",message="endPort needs a port, and cannot be below it"
// +kubebuilder:validation:XValidation:rule="self.protocol != 'ICMP' || !has(self.port)",message="ICMP has no ports"
type LanePort struct {
	// Protocol is TCP, UDP, SCTP, or ICMP of either family.
	// +optional
	// +kubebuilder:default=TCP
	// +kubebuilder:validation:Enum=TCP;UDP;SCTP;ICMP
	Protocol string `json:"protocol,omitempty"`
	// Port is the destination port. Omitted, any will do.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// EndPort makes a range, from Port up to and including this one.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	EndPort int32 `json:"endPort,omitempty"`
}

// Fallback is what a Lane's traffic does without a valid path.
//
// +kubebuilder:validation:Enum=Default;Drop
type Fallback string

// The fallbacks.
const (
	FallbackDefault Fallback = "Default"
	FallbackDrop    Fallback = "Drop"
)

// PathIntent is what a Lane asks of its paths. Its names are those of the Topology's routers, links and risk groups.
type PathIntent struct {
	// Optimize says what to have least of. With Latency, the headends also prefer the path that measures faster.
	// +optional
	// +kubebuilder:default=Metric
	Optimize Objective `json:"optimize,omitempty"`

	// Avoid names what no packet may pass.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Avoid []TopologyName `json:"avoid,omitempty"`

	// Include names what every packet must pass, in this order from one end or the other. One link of a risk
	// group is enough.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Include []TopologyName `json:"include,omitempty"`

	// MaxLatency bounds the sum of the latencies that the Topology states, one way, such as 20ms.
	// +optional
	MaxLatency *Duration `json:"maxLatency,omitempty"`

	// Protect adds a backup that has as little in common with the primary path as the Topology allows.
	// +optional
	Protect bool `json:"protect,omitempty"`

	// Strict pins every link by its End.X SID, so that the IGP cannot lead a packet another way after a failure.
	// +optional
	Strict bool `json:"strict,omitempty"`
}

// Objective is what a path is optimised for.
//
// +kubebuilder:validation:Enum=Metric;Latency;Hops
type Objective string

// The objectives.
const (
	OptimizeMetric  Objective = "Metric"
	OptimizeLatency Objective = "Latency"
	OptimizeHops    Objective = "Hops"
)

// LaneStatus sums up the Lane's paths, and what their headends measure.
type LaneStatus struct {
	// Conditions holds Ready: the Lane has a valid path wherever it needs one.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Pods counts those that From selects.
	// +optional
	Pods int32 `json:"pods"`

	// Routes shows up to 32 pairs of routers, those in trouble first. OmittedRoutes counts the rest.
	// +optional
	// +listType=atomic
	Routes []LaneRoute `json:"routes,omitempty"`
	// +optional
	OmittedRoutes int32 `json:"omittedRoutes,omitempty"`
}

// LaneRoute is how a Lane gets from the nodes at one router to those at another.
type LaneRoute struct {
	// From is the router of the headends.
	From string `json:"from"`
	// To is the router of the endpoints.
	To string `json:"to"`
	// Paths are the computed ones, the primary first, and then any other of the colour that a headend has chosen.
	// +optional
	// +listType=atomic
	Paths []LanePath `json:"paths,omitempty"`
	// Shared names the routers, links and risk groups that the primary path and the backup have in common.
	// +optional
	// +listType=atomic
	Shared []string `json:"shared,omitempty"`
	// Problem says why there is no path, or no backup.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// LanePath is one path of a LaneRoute.
type LanePath struct {
	// Name is the candidate path's, such as primary or backup.
	Name string `json:"name"`
	// Source is where the path comes from, as KIND/NAME.
	Source string `json:"source"`
	// State is Active if the path carries the traffic of any headend.
	State PathState `json:"state"`
	// Routers are those that the path passes, in order, both ends included.
	// +optional
	// +listType=atomic
	Routers []string `json:"routers,omitempty"`
	// Links are those that its packets may cross.
	// +optional
	// +listType=atomic
	Links []string `json:"links,omitempty"`
	// Segments are its waypoints, before compression.
	// +optional
	// +listType=atomic
	Segments []string `json:"segments,omitempty"`
	// Metric is the sum of its links' metrics.
	// +optional
	Metric int64 `json:"metric,omitempty"`
	// Latency is the sum of the latencies that the Topology gives its links.
	// +optional
	Latency *metav1.Duration `json:"latency,omitempty"`

	// Measurement is the worst of its headends'.
	Measurement `json:",inline"`
}

// The names of a Lane's computed candidate paths.
const (
	PathPrimary = "primary"
	PathBackup  = "backup"
)

// LabelLane is on the SRPolicies that the controller computes, with the name of their Lane.
const LabelLane = "sixlane.dev/lane"

// LaneList is a list of Lanes.
//
// +kubebuilder:object:root=true
type LaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Lane `json:"items"`
}
