package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SRPolicy offers candidate paths from some nodes (the headends) to one endpoint. On each headend, the paths of
// all SRPolicies with the same colour and endpoint compete, and the best valid one carries the traffic (RFC 9256).
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=srp,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=`.spec.endpoint`
// +kubebuilder:printcolumn:name=Router,type=string,JSONPath=`.spec.endpointRouter`
// +kubebuilder:printcolumn:name=Color,type=integer,JSONPath=`.spec.color`
// +kubebuilder:printcolumn:name=Active,type=integer,JSONPath=`.status.activeHeadends`
// +kubebuilder:printcolumn:name=Headends,type=integer,JSONPath=`.status.selectedHeadends`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SRPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SRPolicySpec `json:"spec"`
	// +optional
	Status SRPolicyStatus `json:"status,omitzero"`
}

// SRPolicySpec says which traffic takes which paths.
//
// +kubebuilder:validation:XValidation:rule="!has(self.family) || !has(self.color) || self.color == 0",message="only an SRPolicy with no color can have a family"
// +kubebuilder:validation:XValidation:rule="has(self.endpoint) != has(self.endpointRouter)",message="needs either an endpoint or an endpointRouter"
// +kubebuilder:validation:XValidation:rule="!has(self.endpointRouter) || !has(self.bindingSID)",message="a bindingSID leads to one endpoint, so it cannot go with an endpointRouter"
type SRPolicySpec struct {
	// Headends selects the Nodes that use the paths. Omitted, it selects every node.
	// The endpoint is never its own headend.
	// +optional
	Headends *metav1.LabelSelector `json:"headends,omitempty"`

	// HeadendRouter keeps to those of the headends that attach to this router of the Topology.
	// +optional
	HeadendRouter TopologyName `json:"headendRouter,omitempty"`

	// Endpoint is where the paths lead: a node's name or its IPv6 address, or the address of a node of another
	// cluster that advertises its tunnels in BGP.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="isIP(self) ? ip(self).family() == 6 : self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",message="must be a node's name or an IPv6 address"
	Endpoint string `json:"endpoint,omitempty"`

	// EndpointRouter, in place of Endpoint, offers the paths to every node that attaches to this router of the Topology.
	// +optional
	EndpointRouter TopologyName `json:"endpointRouter,omitempty"`

	// Color tells apart several SR policies to one endpoint. The one with no colour carries what is in no Lane.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967295
	Color int64 `json:"color,omitempty"`

	// Family keeps the paths to the pods' traffic of one family. Omitted, they carry both.
	// +optional
	Family Family `json:"family,omitempty"`

	// DropUponInvalid drops the traffic while no path is valid. Otherwise it takes the underlay's own path.
	// +optional
	DropUponInvalid bool `json:"dropUponInvalid,omitempty"`

	// BindingSID asks for a particular binding SID. Omitted, each headend picks one from its locator.
	// +optional
	BindingSID IPv6Address `json:"bindingSID,omitempty"`

	// Encapsulation is the headend behaviour of RFC 8986 §5. H.Encaps.Red leaves the first waypoint out of the
	// SRH and saves 16 bytes, but not every router accepts it.
	// +optional
	// +kubebuilder:default=H.Encaps
	Encapsulation Encapsulation `json:"encapsulation,omitempty"`

	// Probe has the headends probe each list, and pass over those that do not answer. Omitted, it is true.
	// +optional
	Probe *bool `json:"probe,omitempty"`

	// PreferFaster lets a path that measures clearly faster go ahead of this SRPolicy's more preferred ones.
	// +optional
	PreferFaster bool `json:"preferFaster,omitempty"`

	// Paths are the candidates.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Paths []CandidatePath `json:"paths"`
}

// Encapsulation is a headend behaviour.
//
// +kubebuilder:validation:Enum=H.Encaps;H.Encaps.Red
type Encapsulation string

// The headend behaviours.
const (
	EncapsulationFull    Encapsulation = "H.Encaps"
	EncapsulationReduced Encapsulation = "H.Encaps.Red"
)

// CandidatePath is one way to the endpoint. It is valid while one of its segment lists is.
type CandidatePath struct {
	// Name labels the path in status and traces.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name,omitempty"`

	// Preference ranks the path; the highest valid one wins.
	// +optional
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967295
	Preference *int64 `json:"preference,omitempty"`

	// Discriminator breaks a tie in preference; the higher wins.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967295
	Discriminator int64 `json:"discriminator,omitempty"`

	// SegmentLists share the path's flows by weight.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	SegmentLists []SegmentList `json:"segmentLists"`
}

// SegmentList is a sequence of waypoints.
type SegmentList struct {
	// Weight is the list's share of the flows. A list of weight 0 is invalid, which drains it.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4294967295
	Weight *int64 `json:"weight,omitempty"`

	// Segments are the waypoints' SIDs in the order of travel. The headend appends the tunnel to the endpoint,
	// so an empty list is the underlay's own path.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Segments []IPv6Address `json:"segments"`

	// ReturnSegments are the waypoints by which probes come back. Omitted, they are Segments in reverse.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ReturnSegments []IPv6Address `json:"returnSegments,omitzero"`
}

// SRPolicyStatus sums up what the headends report.
type SRPolicyStatus struct {
	// Conditions holds Ready: every selected headend has a valid path from this SRPolicy.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// SelectedHeadends counts the nodes that the SRPolicy applies to.
	// +optional
	SelectedHeadends int32 `json:"selectedHeadends"`

	// ActiveHeadends counts those on which one of its paths carries the traffic.
	// +optional
	ActiveHeadends int32 `json:"activeHeadends"`

	// Headends shows up to 32 of them, those in trouble first. Each node's SRNodeStatus has the rest.
	// +optional
	// +listType=atomic
	Headends []HeadendStatus `json:"headends,omitempty"`
}

// HeadendStatus is the fate of an SRPolicy's best path on one headend.
type HeadendStatus struct {
	// Node is the headend.
	Node string `json:"node"`
	// State is the outcome of selection.
	State PathState `json:"state"`
	// Reason is the cause of State, in one word.
	Reason string `json:"reason"`
	// Message is the cause of State, in a sentence.
	Message string `json:"message"`
	// Path is the path's name, or else its place in the spec.
	// +optional
	Path string `json:"path,omitempty"`
	// BindingSID steers packets from the SR domain into the SR policy on this headend.
	// +optional
	BindingSID string `json:"bindingSID,omitempty"`
	// Warnings name the SRPolicy's other paths and lists, or its binding SID, that this headend cannot use.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// SRPolicyList is a list of SRPolicies.
//
// +kubebuilder:object:root=true
type SRPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SRPolicy `json:"items"`
}
