package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The annotations by which a pod is a client of ServiceChains.
const (
	// AnnotationChains lists them, such as "intranet@eth2, shared/egress@eth3".
	AnnotationChains = "sixlane.dev/chains"
	// AnnotationNSM and AnnotationNSMLegacy are those of Network Service Mesh, in today's form and in the older one.
	AnnotationNSM       = "networkservicemesh.io"
	AnnotationNSMLegacy = "ns.networkservicemesh.io"
)

// StatusPrefix, with NAMESPACE/NAME, is the name of a chain's entry in a client's network-status annotation.
const StatusPrefix = "servicechain:"

// MaxHops is the most that a ServiceChain can have.
const MaxHops = 16

// ServiceChain leads its clients' traffic through a sequence of network functions, and the answers back through the
// same. A pod is a client by the annotation sixlane.dev/chains, and a function by its labels.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chain,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="a ServiceChain's name can have 63 characters"
// +kubebuilder:validation:XValidation:rule="self.spec.dataplane == oldSelf.spec.dataplane",message="a ServiceChain's dataplane cannot change"
// +kubebuilder:printcolumn:name=Payload,type=string,JSONPath=`.spec.payload`
// +kubebuilder:printcolumn:name=Dataplane,type=string,JSONPath=`.spec.dataplane`
// +kubebuilder:printcolumn:name=Hops,type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name=Clients,type=integer,JSONPath=`.status.clients`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceChain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceChainSpec `json:"spec"`
	// +optional
	Status ServiceChainStatus `json:"status,omitzero"`
}

// Payload is what a chain carries.
//
// +kubebuilder:validation:Enum=IP;Ethernet
type Payload string

// The payloads.
const (
	// PayloadIP is unicast IPv4 and IPv6.
	PayloadIP Payload = "IP"
	// PayloadEthernet is whole frames: broadcast, ARP and VLAN tags too.
	PayloadEthernet Payload = "Ethernet"
)

// ServiceChainSpec says which functions a chain has, and who may use it.
//
// +kubebuilder:validation:XValidation:rule="(has(self.payload) && self.payload == 'Ethernet') || (has(self.cidrs) && size(self.cidrs) > 0)",message="a chain with the payload IP needs cidrs"
// +kubebuilder:validation:XValidation:rule="self.dataplane != 'VPP' || !has(self.publish)",message="a chain with the dataplane VPP cannot be published"
// +kubebuilder:validation:XValidation:rule="self.dataplane != 'VPP' || self.hops.all(hop, !has(hop.remote))",message="a chain with the dataplane VPP cannot have a remote hop"
type ServiceChainSpec struct {
	// Payload is IP or Ethernet.
	// +optional
	// +kubebuilder:default=IP
	Payload Payload `json:"payload,omitempty"`

	// CIDRs hold the addresses of the clients and the hops, one of each family here. They may overlap any other range.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	CIDRs []CIDR `json:"cidrs,omitempty"`

	// Routes are further ranges that clients send by the chain, such as those behind its last hop.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Routes []CIDR `json:"routes,omitempty"`

	// Hops are the functions, from the clients' end. There can be 16.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="two hops have one name, which would be a loop"
	Hops []Hop `json:"hops"`

	// Entries let clients with certain labels in their annotation skip the first hops. The first that matches decides.
	// Any other client enters at the first hop.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Entries []ChainEntry `json:"entries,omitempty"`

	// NamespaceSelector selects the namespaces, besides the chain's own, whose pods may be clients. {} selects all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Color steers what passes between nodes into the SR policies of that colour, such as a Lane's.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	Color int64 `json:"color,omitempty"`

	// Publish gives the chain SIDs by which another cluster's chain can go on into it. They appear in the status.
	// +optional
	Publish *Publish `json:"publish,omitempty"`

	// DataPlane forwards the chain's packets, and cannot change. A node that runs no VPP uses eBPF either way. With VPP,
	// one replica of each hop takes the traffic, and a chain of Ethernet has one client.
	// +optional
	// +kubebuilder:default=eBPF
	// +kubebuilder:validation:Enum=eBPF;VPP
	DataPlane string `json:"dataplane,omitempty"`
}

// HopMode says how a function's interfaces are set up.
//
// +kubebuilder:validation:Enum=Route;Bridge;Bare
type HopMode string

// The modes of a hop.
const (
	// ModeRoute gives them addresses and routes, and has the pod's kernel forward.
	ModeRoute HopMode = "Route"
	// ModeBridge joins them in a Linux bridge.
	ModeBridge HopMode = "Bridge"
	// ModeBare only brings them up, for a function that forwards in user space or sets them up itself.
	ModeBare HopMode = "Bare"
)

// Hop is one function of a chain.
//
// +kubebuilder:validation:XValidation:rule="has(self.podSelector) != has(self.remote)",message="a hop needs either podSelector or remote"
type Hop struct {
	// Name is the hop's own.
	Name HopName `json:"name"`

	// PodSelector selects its replicas, in the chain's namespace.
	// +optional
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`

	// Remote is what another cluster's chain has in status.published. Such a hop comes last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Remote []PublishedSID `json:"remote,omitempty"`

	// In names the interface towards the clients, "in" by default, and Out the other, "out". The last hop has no Out.
	// A name that starts with "memif" makes it one, which needs the dataplane VPP.
	// +optional
	In InterfaceName `json:"in,omitempty"`
	// +optional
	Out InterfaceName `json:"out,omitempty"`

	// Mode is Route by default. With the payload Ethernet only the last hop can be, and the others are Bare by default.
	// So is a hop with memifs, unless it is the last. It cannot be Bridge.
	// +optional
	Mode HopMode `json:"mode,omitempty"`

	// Bypassable lets traffic skip the hop while it has no ready replica. Otherwise it is dropped.
	// +optional
	Bypassable bool `json:"bypassable,omitempty"`

	// PreferLocal gives a new flow a replica on the node that it comes from, if there is one.
	// +optional
	PreferLocal bool `json:"preferLocal,omitempty"`

	// Color takes the place of the chain's, between this hop and what comes before it.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	Color int64 `json:"color,omitempty"`
}

// HopName is a DNS label, such as firewall.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type HopName string

// InterfaceName is that of an interface in a pod, such as eth1.
//
// +kubebuilder:validation:MaxLength=15
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-_.A-Za-z0-9]*$`
type InterfaceName string

// ChainEntry is a place where clients may enter a chain.
type ChainEntry struct {
	// Labels must all be among those of the client's annotation, as in intranet@eth2?trusted=yes.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	Labels map[string]string `json:"labels"`
	// Hop is the first that such a client's traffic meets.
	Hop HopName `json:"hop"`
}

// Publish opens a chain to the members of the SR domain.
type Publish struct {
	// NodeSelector selects the nodes that may serve its SIDs, of which up to four do. Omitted, it selects all.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// Clients are the ranges of the other clusters' clients, which the hops route back into the chain.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Clients []CIDR `json:"clients,omitempty"`
}

// PublishedSID is one way into a published chain.
type PublishedSID struct {
	// SID leads to the chain's first hop.
	SID IPv6Address `json:"sid"`
	// Via is the address of the node that serves it. It may be left out where the SID itself is routed.
	// +optional
	Via IPv6Address `json:"via,omitempty"`
}

// ServiceChainStatus is the controller's summary of a chain. Its clients' details are in its ChainWiring.
type ServiceChainStatus struct {
	// Conditions are Ready, which says that the chain carries traffic from end to end, and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Summary has each hop and its ready replicas, such as "firewall(3) > gateway(1)".
	// +optional
	Summary string `json:"summary,omitempty"`

	// Clients counts the clients' interfaces.
	// +optional
	Clients int32 `json:"clients"`

	// Hops are those that are in force.
	// +optional
	// +listType=atomic
	Hops []HopStatus `json:"hops,omitempty"`

	// Published is what another cluster's chain takes as a hop's remote.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Published []PublishedSID `json:"published,omitempty"`
}

// HopStatus is one hop, with its replicas.
type HopStatus struct {
	// Name is the hop's.
	Name HopName `json:"name"`
	// Addresses are those that all its replicas have on their In interface.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// Ready counts the replicas that take new flows, or a remote hop's SIDs.
	Ready int32 `json:"ready"`
	// Bypassed says that traffic skips the hop.
	// +optional
	Bypassed bool `json:"bypassed,omitempty"`
	// Replicas are the pods that it selects.
	// +optional
	// +listType=atomic
	Replicas []ReplicaStatus `json:"replicas,omitempty"`
}

// ReplicaState says what traffic a replica gets.
type ReplicaState string

// The states of a replica.
const (
	// ReplicaReady takes new flows.
	ReplicaReady ReplicaState = "Ready"
	// ReplicaStandby is ready, on a chain with the dataplane VPP, and takes over when the hop's Ready one goes.
	ReplicaStandby ReplicaState = "Standby"
	// ReplicaDraining is being deleted, and keeps only the flows that it has.
	ReplicaDraining ReplicaState = "Draining"
	// ReplicaNotReady has its interfaces, but its pod is not ready.
	ReplicaNotReady ReplicaState = "NotReady"
	// ReplicaPending has no interfaces yet.
	ReplicaPending ReplicaState = "Pending"
	// ReplicaRefused cannot have them.
	ReplicaRefused ReplicaState = "Refused"
)

// ReplicaStatus is one pod of a hop.
type ReplicaStatus struct {
	// Pod is its name.
	Pod string `json:"pod"`
	// Node is the one that it runs on.
	Node string `json:"node"`
	// State is Ready, Standby, Draining, NotReady, Pending or Refused.
	State ReplicaState `json:"state"`
	// Problem says why it is Refused.
	// +optional
	Problem string `json:"problem,omitempty"`
	// In and Out are its interfaces. What it receives by one and does not send by the other, it has kept or dropped.
	// +optional
	In *PortStatus `json:"in,omitempty"`
	// +optional
	Out *PortStatus `json:"out,omitempty"`
}

// PortStatus is one interface on a chain.
type PortStatus struct {
	// SID leads to it.
	SID string `json:"sid"`
	// Received and Sent are as the pod sees them, since it got the interface.
	// +optional
	Received Traffic `json:"received"`
	// +optional
	Sent Traffic `json:"sent"`
}

// Traffic is a count of packets, and of their frames' bytes. A GSO packet counts once, as on any virtual interface.
type Traffic struct {
	Packets int64 `json:"packets"`
	Bytes   int64 `json:"bytes"`
}

// ServiceChainList is a list of ServiceChains.
//
// +kubebuilder:object:root=true
type ServiceChainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ServiceChain `json:"items"`
}
