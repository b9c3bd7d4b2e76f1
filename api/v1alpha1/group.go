// Package v1alpha1 holds Sixlane's custom resources.
//
// +kubebuilder:object:generate=true
// +groupName=sixlane.dev
package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../charts/sixlane/definitions

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "sixlane.dev", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AddressSet{}, &AddressSetList{},
		&BGPPeer{}, &BGPPeerList{},
		&ChainWiring{}, &ChainWiringList{},
		&Lane{}, &LaneList{},
		&Network{}, &NetworkList{},
		&NetworkShare{}, &NetworkShareList{},
		&ServiceChain{}, &ServiceChainList{},
		&SRNode{}, &SRNodeList{},
		&SRNodeStatus{}, &SRNodeStatusList{},
		&SRPolicy{}, &SRPolicyList{},
		&Topology{}, &TopologyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// AnnotationBalancer, with the value BalancerKubeProxy, leaves what pods send to a Service to kube-proxy.
const (
	AnnotationBalancer = "sixlane.dev/balancer"
	BalancerKubeProxy  = "kube-proxy"
)

// IPv6Address is an IPv6 address or SID, such as fcff:5::1.
//
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self) && ip(self).family() == 6",message="must be an IPv6 address, such as fcff:5::1"
type IPv6Address string

// CIDR is an address range of either family, such as 10.244.1.0/24.
//
// +kubebuilder:validation:MaxLength=49
// +kubebuilder:validation:XValidation:rule="isCIDR(self)",message="must be a range, such as 10.244.1.0/24"
type CIDR string

// Duration is a number and a unit, such as 250us, 1.5ms or 1s.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,7}([.][0-9]+)?(us|µs|ms|s)$')",message="must be a number and a unit with no space between, such as 20ms, 250us or 1s"
type Duration string

// Value returns 0 for no duration, and for one that the API server would have refused.
func (d *Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(ptr.Deref(d, "")))
	return value
}

// Family is an address family.
//
// +kubebuilder:validation:Enum=IPv4;IPv6
type Family string

// The families.
const (
	FamilyIPv4 Family = "IPv4"
	FamilyIPv6 Family = "IPv6"
)
