package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The annotations and labels of tenant networks.
const (
	// AnnotationNetworks lists the Networks that a pod joins, such as "blue@eth1, red@eth2".
	AnnotationNetworks = "sixlane.dev/networks"
	// AnnotationNetwork puts a Service or a NetworkPolicy on a Network.
	AnnotationNetwork = "sixlane.dev/network"
	// AnnotationSelector selects such a Service's pods as kubectl would, in place of spec.selector.
	AnnotationSelector = "sixlane.dev/selector"
	// AnnotationAddresses gives such a Service further addresses, which mean nothing off its Network.
	AnnotationAddresses = "sixlane.dev/addresses"
	// AnnotationNetworkStatus is the standard one in which a pod's interfaces and addresses appear.
	AnnotationNetworkStatus = "k8s.v1.cni.cncf.io/network-status"

	// LabelNetwork is on a Network's NetworkShares and EndpointSlices, and LabelService names the Service of the latter.
	LabelNetwork = "sixlane.dev/network"
	LabelService = "sixlane.dev/service"

	// FinalizerInUse is on a Network for as long as it has pods.
	FinalizerInUse = "sixlane.dev/in-use"
)

// Network is a tenant network, with a routing table, addresses and SIDs of its own. Pods join it by the annotation
// sixlane.dev/networks, or under Multus by a NetworkAttachmentDefinition.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=srnet,categories=sixlane
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="a Network's name can have 63 characters"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.pods) || oldSelf.status.pods == 0 || oldSelf.spec.cidrs.all(old, self.spec.cidrs.exists(c, !isCIDR(c) || cidr(c).containsCIDR(old)))",message="while a Network has pods, its cidrs can only grow"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.pods) || oldSelf.status.pods == 0 || self.spec.dataplane == oldSelf.spec.dataplane",message="while a Network has pods, its dataplane cannot change"
// +kubebuilder:printcolumn:name=CIDRs,type=string,JSONPath=`.spec.cidrs`
// +kubebuilder:printcolumn:name=Dataplane,type=string,JSONPath=`.spec.dataplane`
// +kubebuilder:printcolumn:name=Number,type=integer,JSONPath=`.status.number`
// +kubebuilder:printcolumn:name=Pods,type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name=Imported,type=integer,JSONPath=`.status.importedRoutes`,priority=1
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Network struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NetworkSpec `json:"spec"`
	// +optional
	Status NetworkStatus `json:"status,omitzero"`
}

// NetworkSpec says what addresses a network has, who may join it, and which VPN it is a site of.
type NetworkSpec struct {
	// CIDRs hold the pods' addresses. An interface gets one of each family here. They may overlap any other network's.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	CIDRs []CIDR `json:"cidrs"`

	// NamespaceSelector selects the namespaces whose pods and Services may join. {} selects all; omitted, it does too.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in (has(e.values) && size(e.values) > 0 ? ['In', 'NotIn'] : ['Exists', 'DoesNotExist']))",message="an operator is In or NotIn with values, or Exists or DoesNotExist without"
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Routes are further ranges that every pod sends by this network, such as those of the VPN's other sites.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Routes []CIDR `json:"routes,omitempty"`

	// Announceable are the ranges within which a pod may announce prefixes, to act as their router.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Announceable []CIDR `json:"announceable,omitempty"`

	// VPN makes the network a site of a BGP VPN over SRv6 (RFC 9252). It needs the chart's locators.routable.
	// +optional
	VPN *VPN `json:"vpn,omitempty"`

	// DataPlane forwards the network's packets. A node that runs no VPP uses eBPF either way. It is fixed while there are pods.
	// +optional
	// +kubebuilder:default=eBPF
	// +kubebuilder:validation:Enum=eBPF;VPP
	DataPlane string `json:"dataplane,omitempty"`
}

// VPN says which routes a network takes from BGPPeers, and how it marks its own.
//
// +kubebuilder:validation:XValidation:rule="(has(self.importTargets) && size(self.importTargets) > 0) || (has(self.exportTargets) && size(self.exportTargets) > 0)",message="a VPN needs importTargets or exportTargets"
type VPN struct {
	// ImportTargets select the routes to take: those with any of these route targets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ImportTargets []AssignedNumber `json:"importTargets,omitempty"`

	// ExportTargets go on the network's own routes. With none, nothing is advertised.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	ExportTargets []AssignedNumber `json:"exportTargets,omitempty"`

	// Distinguisher is the route distinguisher of every node. Omitted, each has its own, ROUTER-ID:NUMBER, so that a
	// route reflector passes on all the routes to a Service and not only the best.
	// +optional
	Distinguisher AssignedNumber `json:"distinguisher,omitempty"`

	// Color goes on the network's own routes, so that routers steer what they send us into their SR policies of it.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967295
	Color int64 `json:"color,omitempty"`
}

// AssignedNumber is a route target or a route distinguisher: ASN:NUMBER or IPV4:NUMBER (RFC 4364 §4.2).
//
// +kubebuilder:validation:MaxLength=26
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,10}|[0-9]{1,3}([.][0-9]{1,3}){3}):[0-9]{1,10}$')",message="must be ASN:NUMBER or IPV4:NUMBER, such as 64512:100"
type AssignedNumber string

// NetworkStatus is the controller's summary of a network. The details are in its NetworkShares.
type NetworkStatus struct {
	// Conditions are Ready, which says that pods can join, and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Number stands for the network in the data plane, and chooses its SIDs in each locator. It is kept for life.
	// +optional
	Number int32 `json:"number,omitempty"`

	// Pods counts those that have joined, and Nodes the nodes that they are on.
	// +optional
	Pods int32 `json:"pods"`
	// +optional
	Nodes int32 `json:"nodes"`

	// ImportedRoutes counts the prefixes taken from the VPN, on the node that has the fewest.
	// +optional
	ImportedRoutes int64 `json:"importedRoutes,omitempty"`
}

// NetworkList is a list of Networks.
//
// +kubebuilder:object:root=true
type NetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Network `json:"items"`
}
