// Package plan turns all that a node knows into all that its data plane should do. It does no I/O, and the same
// snapshot always gives the same result.
package plan

import (
	"fmt"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/lane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

// Snapshot is all that a node knows. Its sections are read-only, and its lists are sorted by name.
type Snapshot struct {
	Config config.Config

	// From Kubernetes.
	Node            Node
	SRNodes         []SRNode
	SRPolicies      []SRPolicy
	ServiceRanges   []netip.Prefix
	BGPPeers        []BGPPeer
	Secrets         []Secret
	Services        []*Service
	EndpointSlices  []*EndpointSlice
	NetworkPolicies []*netpol.Policy
	Lanes           []*lane.Lane
	Namespaces      []netpol.Namespace
	Tenants         []Tenant
	Wirings         []chain.Wiring
	// Pods are the node's own, and AddressSets those that their NetworkPolicies and Lanes need.
	Pods        []*netpol.Pod
	AddressSets []netpol.Set
	// ConfigMaps are the node's own and the shared one, as far as they exist. ConfigMapsUnread says that is not known.
	ConfigMaps       []ConfigMap
	ConfigMapsUnread bool

	// From the speaker.
	RIB      bgp.RIB
	Sessions map[netip.Addr]bgp.Session

	// From the node.
	Underlay Underlay
	Attached []dataplane.Leg
	// Legs has the addresses of those that are on tenant networks.
	Legs netpol.Legs
	// Plugs are by port.
	Plugs map[string]Plug
	// Unreachable holds those of FirstSegments for which the underlay has no route.
	Unreachable map[netip.Addr]bool
	// Health is what probes have shown of the last plan's Targets.
	Health probe.Health

	// ActivePaths are those of the last plan. Under preferFaster, one needs less of a lead to stay than to take over.
	ActivePaths map[PolicyID]PathID
	// BindingSIDs are those of the last plan. An SR policy keeps its own for as long as it can.
	BindingSIDs map[PolicyID]netip.Addr
	// LastGoodConfigMap stays in force while the node's entry cannot be read.
	LastGoodConfigMap ConfigMapEntry
}

// Node is what matters of a Kubernetes Node.
type Node struct {
	Name     string
	Labels   map[string]string
	Created  time.Time
	PodCIDRs []netip.Prefix
	// Addresses are its InternalIPs.
	Addresses []netip.Addr
	VPP       VPPAnnotations
}

// SRNode is an SRNode without its status.
type SRNode struct {
	Name string
	Spec v1alpha1.SRNodeSpec
}

// SRPolicy is an SRPolicy without its status.
type SRPolicy struct {
	Source v1alpha1.Source
	Spec   v1alpha1.SRPolicySpec
}

// PolicyID names an SR policy of this headend as its status does.
type PolicyID struct {
	Endpoint string
	Color    uint32
	// Family is set for what belongs to the path of one family alone.
	Family srv6.Family
}

func (id PolicyID) of(family srv6.Family) PolicyID {
	id.Family = family
	return id
}

// PathID names a candidate path within its SR policy.
type PathID struct{ Kind, Source, Name string }

// Problem is something that an operator must know, with the reason that its condition gives.
type Problem struct{ Reason, Message string }

// Problemf returns a Problem with a formatted message.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{reason, fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Message }

// SourceOf names one version of an object.
func SourceOf(kind string, object metav1.Object) v1alpha1.Source {
	return v1alpha1.Source{Kind: kind, Name: object.GetName(), UID: string(object.GetUID()), Generation: object.GetGeneration()}
}

// NodeSelector reads a selector of Nodes. An omitted one selects them all.
func NodeSelector(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}
