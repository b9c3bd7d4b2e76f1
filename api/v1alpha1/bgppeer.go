package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BGPPeer is a BGP speaker outside the cluster, with which each selected node holds a session: a traffic-engineering
// controller, a route reflector, or a node of another cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=`.spec.address`
// +kubebuilder:printcolumn:name=ASN,type=integer,JSONPath=`.spec.asn`
// +kubebuilder:printcolumn:name=Established,type=integer,JSONPath=`.status.establishedNodes`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.selectedNodes`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type BGPPeer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BGPPeerSpec `json:"spec"`
	// +optional
	Status BGPPeerStatus `json:"status,omitzero"`
}

// BGPPeerSpec says how to reach a peer, and what to take from it.
type BGPPeerSpec struct {
	// Address is the peer's, of either family. No other address may connect as this peer.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).isGlobalUnicast()",message="must be a routable unicast address, such as fd00:0:34::2"
	Address string `json:"address"`

	// ASN is the peer's autonomous system. The peer is internal if that is the chart's bgp.asn.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	ASN int64 `json:"asn"`

	// NodeSelector selects the Nodes that peer with it. Omitted or empty, it selects every node.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// LenientPolicies takes SR policies as Calico-VPP and SRv6-PI send them. One with neither a route target nor
	// NO_ADVERTISE is then a whole tunnel, which ends in its endpoint's End.DT4 or End.DT6 SID.
	// +optional
	LenientPolicies bool `json:"lenientPolicies,omitempty"`

	// IgnorePolicies lets the peer steer nothing. Its prefixes, and the tunnels that lead to them, are kept.
	// +optional
	IgnorePolicies bool `json:"ignorePolicies,omitempty"`

	// IgnorePrefixes takes no prefixes, VPN routes or tunnels from the peer, which can then only steer.
	// +optional
	IgnorePrefixes bool `json:"ignorePrefixes,omitempty"`

	// PasswordSecret holds the key for TCP-MD5 (RFC 2385). While it cannot be read, there is no session.
	// +optional
	PasswordSecret *SecretKey `json:"passwordSecret,omitempty"`

	// MaxPrefixes bounds the routes of each family, SR policies being one. A peer that sends more loses its session,
	// and may try again after a minute.
	// +optional
	// +kubebuilder:default=131072
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	MaxPrefixes int64 `json:"maxPrefixes,omitempty"`

	// RestartSeconds is how long the peer should keep a node's routes while its agent restarts (RFC 4724).
	// With 0, neither side keeps the other's.
	// +optional
	// +kubebuilder:default=120
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4095
	RestartSeconds *int32 `json:"restartSeconds,omitempty"`

	// HoldSeconds is how long the peer may stay silent.
	// +optional
	// +kubebuilder:default=90
	// +kubebuilder:validation:Minimum=3
	// +kubebuilder:validation:Maximum=65535
	HoldSeconds int32 `json:"holdSeconds,omitempty"`

	// Port is where the peer listens.
	// +optional
	// +kubebuilder:default=179
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// Passive waits for the peer to connect.
	// +optional
	Passive bool `json:"passive,omitempty"`

	// MaxHops is the hop limit of what a node sends to an external peer. With 1, it must be a neighbour.
	// +optional
	// +kubebuilder:default=255
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=255
	MaxHops int32 `json:"maxHops,omitempty"`

	// Source is the node's end of a session over IPv6: its tunnel address, or whichever its routes choose.
	// +optional
	// +kubebuilder:default=TunnelAddress
	Source SessionSource `json:"source,omitempty"`
}

// SessionSource chooses a node's end of a session.
//
// +kubebuilder:validation:Enum=TunnelAddress;AnyAddress
type SessionSource string

// The choices of source.
const (
	SourceTunnelAddress SessionSource = "TunnelAddress"
	SourceAnyAddress    SessionSource = "AnyAddress"
)

// SecretKey names one value of a Secret in Sixlane's own namespace.
type SecretKey struct {
	// Name is the Secret's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Key is the value's.
	// +optional
	// +kubebuilder:default=password
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// BGPPeerStatus sums up what the nodes report.
type BGPPeerStatus struct {
	// Conditions holds Ready: every selected node has an established session.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// SelectedNodes counts the nodes that should have a session.
	// +optional
	SelectedNodes int32 `json:"selectedNodes"`

	// EstablishedNodes counts those that have.
	// +optional
	EstablishedNodes int32 `json:"establishedNodes"`

	// Sessions shows up to 32 of them, those in trouble first. Each node's SRNodeStatus has the rest, with counts of routes.
	// +optional
	// +listType=atomic
	Sessions []NodeSession `json:"sessions,omitempty"`
}

// NodeSession is one node's session with a BGPPeer.
type NodeSession struct {
	// Node is the node's name.
	Node    string `json:"node"`
	Session `json:",inline"`
}

// Session is how a peering stands.
type Session struct {
	// State is the session's.
	State SessionState `json:"state"`
	// Reason is the cause of State, in one word.
	Reason string `json:"reason"`
	// Message is the cause of State, in a sentence.
	Message string `json:"message"`
}

// SessionState is coarser than BGP's own states, which would change with every attempt to connect.
//
// +kubebuilder:validation:Enum=Established;Restarting;Down;Pending
type SessionState string

// The states of a session.
const (
	// SessionEstablished exchanges routes.
	SessionEstablished SessionState = "Established"
	// SessionRestarting is down, but the peer's routes are kept while it may return (RFC 4724).
	SessionRestarting SessionState = "Restarting"
	// SessionDown is down, and has no routes.
	SessionDown SessionState = "Down"
	// SessionPending has not been reported on by its node yet.
	SessionPending SessionState = "Pending"
)

// PeerReport is one of a node's sessions, with a BGPPeer or within the mesh.
type PeerReport struct {
	// Source is the BGPPeer, or the other node of the mesh.
	Source Source `json:"source"`
	// Address is the peer's.
	Address string `json:"address"`
	// ASN is the peer's.
	ASN int64 `json:"asn"`
	// RouterID is the peer's, while the session is established.
	// +optional
	RouterID string `json:"routerID,omitempty"`

	Session `json:",inline"`

	// Prefixes counts the unicast routes that the peer has sent, and RoutedPrefixes those that carry pod traffic.
	// +optional
	Prefixes int64 `json:"prefixes"`
	// +optional
	RoutedPrefixes int64 `json:"routedPrefixes"`
	// Policies counts the SR Policy routes that the peer has sent, whichever headend they are meant for.
	// +optional
	Policies int64 `json:"policies"`
	// Warnings name the first few prefixes that have no route, and say why.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}

// BGPPeerList is a list of BGPPeers.
//
// +kubebuilder:object:root=true
type BGPPeerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []BGPPeer `json:"items"`
}
