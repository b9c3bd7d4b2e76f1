// Package trace describes a dry run of one packet through a node's data plane.
package trace

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Packet describes a packet that one of the node's pods, or the node itself, might send.
type Packet struct {
	// Network names the tenant network that it is sent on. It is absent for the default one.
	Network string `json:"network,omitempty"`
	// Proxy is the SID of the interface that it is sent by, if that is on a ServiceChain.
	Proxy       netip.Addr `json:"proxy,omitzero"`
	Source      netip.Addr `json:"source"`
	Destination netip.Addr `json:"destination"`
	// Protocol is tcp, udp, sctp or icmp.
	Protocol        string `json:"protocol"`
	SourcePort      uint16 `json:"sourcePort,omitempty"`
	DestinationPort uint16 `json:"destinationPort,omitempty"`
	DSCP            uint8  `json:"dscp,omitempty"`
	// Size is the length of the IP packet. With 0 it is as small as can be.
	Size int `json:"size,omitempty"`
	// FromNode says that the node itself sends it, as it does for a pod on the host's network.
	FromNode bool `json:"fromNode,omitempty"`
}

// Verdict is what the data plane does with a packet.
type Verdict string

// The verdicts.
const (
	// VerdictDeliver hands the packet to a pod on the same node.
	VerdictDeliver Verdict = "Deliver"
	// VerdictEncapsulate sends it to another node.
	VerdictEncapsulate Verdict = "Encapsulate"
	// VerdictForward sends it to another node with no outer header.
	VerdictForward Verdict = "Forward"
	// VerdictStack hands it to the node's own stack: kube-proxy, the host, or the world outside.
	VerdictStack Verdict = "Stack"
	// VerdictDrop drops it.
	VerdictDrop Verdict = "Drop"
)

// The reasons for a drop that come with a Judgement.
const (
	ReasonEgressDenied  = "EgressDenied"
	ReasonIngressDenied = "IngressDenied"
)

// Result is what the data plane did with the packet in a dry run. `sixlane trace -o json` prints it, so its
// fields are public.
type Result struct {
	Node    string  `json:"node"`
	Packet  Packet  `json:"packet"`
	Verdict Verdict `json:"verdict"`
	// Reason names the cause of a drop, or of a packet's going to the node's stack, in one word.
	Reason string `json:"reason,omitempty"`
	// Explanation is the verdict in a sentence.
	Explanation string `json:"explanation"`
	// Service is the one that the packet is addressed to, if any is. The rest is then about the way to its backend.
	Service *Service `json:"service,omitempty"`
	// Egress and Ingress are absent where NetworkPolicy does not isolate the pod at that end.
	Egress  *Judgement `json:"egress,omitempty"`
	Ingress *Judgement `json:"ingress,omitempty"`
	// Route is the one that matched, if any did.
	Route *Route `json:"route,omitempty"`
	// Neighbor is the SID of the next interface on the packet's chain. An agent knows no more than that one stretch, and
	// the command puts them together in Chain.
	Neighbor netip.Addr `json:"neighbor,omitzero"`
	Chain    *Chain     `json:"chain,omitempty"`
	// OutrankedBy is a range of the cluster's own that the routes of a chain's client prefer for the destination.
	OutrankedBy netip.Prefix `json:"outrankedBy,omitzero"`
	// Way is the place of the packet's among the route's NextHops.
	Way int `json:"-"`
	// Lane is the one that colours the packet, if any does.
	Lane *Lane `json:"lane,omitempty"`
	// Policy is the SR policy towards the route's node, if there is one, with every candidate path.
	Policy *v1alpha1.PolicyReport `json:"policy,omitempty"`
	// Encapsulation is the outer header that the data plane wrote.
	Encapsulation *Encapsulation `json:"encapsulation,omitempty"`
	// MTU is the largest packet that the node puts in a tunnel.
	MTU int `json:"mtu"`
	// Arrival is what becomes of the packet at the tunnel's far end, if that is a node of this cluster.
	Arrival *Arrival `json:"arrival,omitempty"`
}

// Arrival is the far node's part. Result.Ingress is from there too.
type Arrival struct {
	Node string `json:"node"`
	// Packet has the addresses that it has when it leaves the tunnel.
	Packet Packet `json:"packet"`
	// With no Verdict, Explanation says why the node could not be asked.
	Verdict     Verdict `json:"verdict,omitempty"`
	Reason      string  `json:"reason,omitempty"`
	Explanation string  `json:"explanation"`
}

// Service is a Service, and the backend that a flow gets.
type Service struct {
	// Name is NAMESPACE/NAME.
	Name string `json:"name"`
	// Backends counts those that take this node's new flows.
	Backends int            `json:"backends"`
	Backend  netip.AddrPort `json:"backend,omitzero"`
	// KubeProxy says that the Service is left to kube-proxy, which may choose another backend.
	KubeProxy bool `json:"kubeProxy,omitempty"`
}

// Judgement is what NetworkPolicy says of a flow at one of its ends. Its names are NAMESPACE/NAME.
type Judgement struct {
	Pod string `json:"pod"`
	// Allowed is the data plane's verdict.
	Allowed bool `json:"allowed"`
	// IsolatedBy are the NetworkPolicies that select the pod, and AllowedBy those with a rule for the flow.
	IsolatedBy []string `json:"isolatedBy"`
	AllowedBy  []string `json:"allowedBy,omitempty"`
	// LeftOut are those that allow nothing, because they do not fit or cannot be read.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Route is a route of the packet's network.
type Route struct {
	Prefix netip.Prefix `json:"prefix"`
	// Node is the one that has the destination's block.
	Node string `json:"node,omitempty"`
	// Pod is the local pod that has the destination, as NAMESPACE/NAME.
	Pod string `json:"pod,omitempty"`
	// NextHops are those of a route from a VPN, among which flows are spread.
	NextHops []NextHop `json:"nextHops,omitempty"`
}

// NextHop is a router of a VPN.
type NextHop struct {
	Address netip.Addr `json:"address"`
	SID     netip.Addr `json:"sid"`
	// Color is that of the route's community, which chooses the SR policy unless a Lane does.
	Color uint32 `json:"color,omitempty"`
	// Chosen marks the one that the packet takes.
	Chosen bool `json:"chosen,omitempty"`
}

// Lane is a Lane, as it applies to one packet.
type Lane struct {
	Name  string `json:"name"`
	Color uint32 `json:"color"`
	// Reply says that the packet is in it as a reply.
	Reply bool `json:"reply,omitempty"`
	// NoPath says that the colour has no valid path to the route's node, so the Lane's fallback applies.
	NoPath bool `json:"noPath,omitempty"`
}

// Encapsulation is an outer header.
type Encapsulation struct {
	// Tunnel is its kind. With none, there is only a way out.
	Tunnel v1alpha1.Tunnel `json:"tunnel"`
	// Behavior is SRv6's: H.Encaps or H.Encaps.Red.
	Behavior v1alpha1.Encapsulation `json:"behavior,omitempty"`
	Source   netip.Addr             `json:"source,omitzero"`
	// Destination is set for any tunnel but SRv6.
	Destination netip.Addr `json:"destination,omitzero"`
	VXLAN       *VXLAN     `json:"vxlan,omitempty"`
	// Segments are in the order of travel, the tunnel's own included.
	Segments  []Segment `json:"segments"`
	FlowLabel uint32    `json:"flowLabel"`
	// Overhead is the length of the outer header with its SRH.
	Overhead int `json:"overhead"`
	// Interface and NextHop are where the packet leaves the node.
	Interface string     `json:"interface"`
	NextHop   netip.Addr `json:"nextHop"`
}

// VXLAN is what that tunnel adds to an outer header.
type VXLAN struct {
	SourcePort uint16 `json:"sourcePort"`
	Port       uint16 `json:"port"`
	VNI        uint32 `json:"vni"`
}

// Segment is one segment, and what the node knows it to be.
type Segment struct {
	SID netip.Addr `json:"sid"`
	// Role is such as "waypoint", "address of worker2" or "End.DT4 of worker2".
	Role string `json:"role"`
	// Holds has the SIDs of a NEXT-CSID container.
	Holds []Segment `json:"holds,omitempty"`
}
