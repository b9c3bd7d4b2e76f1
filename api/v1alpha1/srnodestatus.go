package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SRNodeStatus is an agent's report on its own node, under the Node's name. No other node watches it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=srnodestatuses,shortName=srns,categories=sixlane
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Pods,type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name=MTU,type=integer,JSONPath=`.status.podMTU`
// +kubebuilder:printcolumn:name=Repairs,type=integer,JSONPath=`.status.repairs`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=VPP,type=string,JSONPath=`.status.vpp.version`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type SRNodeStatus struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status NodeReport `json:"status,omitzero"`
}

// NodeReport is what a node's data plane holds and has done.
type NodeReport struct {
	// Conditions are Ready and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Version is the agent's.
	// +optional
	Version string `json:"version,omitempty"`

	// DataPlanes is what the node serves. The controller publishes it in the SRNode.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=4
	DataPlanes []DataPlane `json:"dataPlanes,omitempty"`

	// VPP is there if the node is to run it.
	// +optional
	VPP *VPPReport `json:"vpp,omitempty"`

	// Uplinks are the interfaces that carry the tunnels.
	// +optional
	// +listType=atomic
	Uplinks []string `json:"uplinks,omitempty"`

	// Unusable are the encapsulations that would not join the node to every other.
	// +optional
	// +listType=map
	// +listMapKey=encapsulation
	Unusable []Obstacle `json:"unusable,omitempty"`

	// PodMTU is the MTU that new pods get.
	// +optional
	PodMTU int32 `json:"podMTU,omitempty"`

	// Pods counts the attached pod interfaces.
	// +optional
	Pods int32 `json:"pods"`

	// Blocks says how full each pod block is. The controller adds one when a family has no address left.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Blocks []BlockUsage `json:"blocks,omitempty"`

	// Policies are the SR policies of which this node is the headend.
	// +optional
	// +listType=atomic
	Policies []PolicyReport `json:"policies,omitempty"`

	// Abridged says that Policies lacks the segment lists, and OmittedPolicies how many it lacks whole, for want of room.
	// +optional
	Abridged bool `json:"abridged,omitempty"`
	// +optional
	OmittedPolicies int64 `json:"omittedPolicies,omitempty"`

	// Links are those of the Topology that the node probes.
	// +optional
	// +listType=atomic
	Links []LinkReport `json:"links,omitempty"`

	// Lanes are those that the node has read.
	// +optional
	// +listType=atomic
	Lanes []LaneReport `json:"lanes,omitempty"`

	// Networks are the tenant networks on which the node has pods.
	// +optional
	// +listType=atomic
	Networks []NetworkReport `json:"networks,omitempty"`

	// ChainMembers are the node's clients, replicas and gates of ServiceChains.
	// +optional
	// +listType=atomic
	ChainMembers []MemberReport `json:"chainMembers,omitempty"`

	// Peers are the node's BGP sessions: every one with a BGPPeer, and up to 256 of the mesh, those in trouble first.
	// +optional
	// +listType=atomic
	Peers []PeerReport `json:"peers,omitempty"`

	// ConfigMap is the one from which the node takes SR policies and SIDs, if there is one.
	// +optional
	ConfigMap *ConfigMapReport `json:"configMap,omitempty"`

	// Tables says how full the data plane's tables are.
	// +optional
	// +listType=map
	// +listMapKey=name
	Tables []TableUsage `json:"tables,omitempty"`

	// Drops counts dropped packets by reason, since the node started.
	// +optional
	Drops map[string]int64 `json:"drops,omitempty"`

	// Repairs counts the things that the agent found changed behind its back and put right, since it started.
	// +optional
	Repairs int64 `json:"repairs"`
}

// VPPReport says how a node's VPP does.
type VPPReport struct {
	// Version is that of the VPP which runs, if any does.
	// +optional
	Version string `json:"version,omitempty"`
	// Uplink is the interface that it takes.
	// +optional
	Uplink string `json:"uplink,omitempty"`
	// PodMTU is the MTU that new interfaces on its networks get.
	// +optional
	PodMTU int32 `json:"podMTU,omitempty"`
	// Interfaces counts the pods' interfaces that are its to serve.
	// +optional
	Interfaces int32 `json:"interfaces"`
	// Problem says why it takes no more.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// LaneReport says that a node has read a Lane.
type LaneReport struct {
	// Source is the version that it read.
	Source Source `json:"source"`
	// Problem says why the node colours nothing by it, or not all that it should.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// ConfigMapReport says how a node has read its ConfigMap.
type ConfigMapReport struct {
	// Name is the ConfigMap's, as NAMESPACE/NAME.
	Name string `json:"name"`
	// Key is the node's entry in it.
	Key string `json:"key"`
	// Problem names the line and the field that cannot be read. The last good version stays in force meanwhile.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// BlockUsage says how full one pod block is.
type BlockUsage struct {
	// CIDR is the block.
	CIDR CIDR `json:"cidr"`
	// Used counts the leased addresses.
	Used int64 `json:"used"`
	// Size counts the addresses that pods may have, up to 2^32.
	Size int64 `json:"size"`
}

// TableUsage says how full one of the data plane's tables is.
type TableUsage struct {
	// Name is the table's.
	Name string `json:"name"`
	// Used counts its entries.
	Used int64 `json:"used"`
	// Size is its limit.
	Size int64 `json:"size"`
}

// PolicyReport is one SR policy, (this headend, colour, endpoint), with every path that competes for it.
type PolicyReport struct {
	// Endpoint is the node's name, or else the endpoint as it was written.
	Endpoint string `json:"endpoint"`
	// Color is absent for the SR policy that carries uncoloured traffic.
	// +optional
	Color int64 `json:"color,omitempty"`
	// BindingSID steers packets from the SR domain into the SR policy.
	// +optional
	BindingSID string `json:"bindingSID,omitempty"`
	// BindingSIDProblem says why the SR policy does not have the binding SID that was asked for, or has none.
	// +optional
	BindingSIDProblem string `json:"bindingSIDProblem,omitempty"`
	// Dropping is true while no path is valid and dropUponInvalid is set.
	// +optional
	Dropping bool `json:"dropping,omitempty"`
	// Candidates are the paths, best first. Two are active where each carries one family.
	// +listType=atomic
	Candidates []CandidateReport `json:"candidates"`
	// OmittedCandidates counts the further ones that the report has no room for.
	// +optional
	OmittedCandidates int64 `json:"omittedCandidates,omitempty"`
}

// PathState is the outcome of selection for one candidate path (RFC 9256 §2.9).
//
// +kubebuilder:validation:Enum=Active;Standby;Invalid;Pending
type PathState string

// The states of a candidate path.
const (
	// PathActive carries the traffic.
	PathActive PathState = "Active"
	// PathStandby is valid, but another ranks higher.
	PathStandby PathState = "Standby"
	// PathInvalid cannot be used.
	PathInvalid PathState = "Invalid"
	// PathPending has not been judged by its headend yet.
	PathPending PathState = "Pending"
)

// The kinds of Source.
const (
	SourceSRPolicy = "SRPolicy"
	// SourceConfigMap has a name of the form NAMESPACE/NAME.
	SourceConfigMap = "ConfigMap"
	SourceBGPPeer   = "BGPPeer"
	// SourceBGPMesh has the name of another node of this cluster.
	SourceBGPMesh = "BGPMesh"
	// SourceLane is never that of a path.
	SourceLane = "Lane"
)

// Source is where a candidate path came from.
type Source struct {
	// Kind is SRPolicy, ConfigMap, BGPPeer or BGPMesh.
	Kind string `json:"kind"`
	// Name is the source's name.
	Name string `json:"name"`
	// UID tells an object from an earlier one of the same name.
	// +optional
	UID string `json:"uid,omitempty"`
	// Generation is the version of the object that the headend read.
	// +optional
	Generation int64 `json:"generation,omitempty"`
}

// CandidateReport is one candidate path, and why it won, lost or is invalid.
type CandidateReport struct {
	// Source is where the path came from.
	Source Source `json:"source"`
	// Path is its name, or else its place in the source, such as paths[0].
	Path string `json:"path"`
	// Family is the only one that the path can carry. It is absent from a path for both.
	// +optional
	Family Family `json:"family,omitempty"`
	// BindingSID is that of an active path for one family, which has its own.
	// +optional
	BindingSID string `json:"bindingSID,omitempty"`
	// Preference is its rank; the highest valid one wins.
	Preference int64 `json:"preference"`
	// State is the outcome of selection.
	State PathState `json:"state"`
	// Reason is the cause of State, in one word.
	Reason string `json:"reason"`
	// Message is the cause of State, in a sentence.
	Message string `json:"message"`
	// SegmentLists are its lists.
	// +optional
	// +listType=atomic
	SegmentLists []SegmentListReport `json:"segmentLists,omitempty"`
}

// SegmentListReport is one segment list as its headend judged it.
type SegmentListReport struct {
	// Weight is the list's share of the flows.
	Weight int64 `json:"weight"`
	// Segments are as its source gave them: waypoints, or a whole tunnel.
	// +optional
	// +listType=atomic
	Segments []string `json:"segments,omitempty"`
	// Problem says why the list is invalid. It is absent from a valid one.
	// +optional
	Problem string `json:"problem,omitempty"`

	Measurement `json:",inline"`
}

// SRNodeStatusList is a list of SRNodeStatuses.
//
// +kubebuilder:object:root=true
type SRNodeStatusList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SRNodeStatus `json:"items"`
}
