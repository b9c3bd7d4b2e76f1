package v1alpha1

// Tunnel is how pod traffic crosses the underlay: a value of the chart's encapsulation.
//
// +kubebuilder:validation:Enum=srv6;ipip;vxlan;none
type Tunnel string

// The kinds of tunnel.
const (
	TunnelSRv6  Tunnel = "srv6"
	TunnelIPIP  Tunnel = "ipip"
	TunnelVXLAN Tunnel = "vxlan"
	// TunnelNone sends pods' packets as they are.
	TunnelNone Tunnel = "none"
)

// Tunnels lists them all.
func Tunnels() []Tunnel { return []Tunnel{TunnelSRv6, TunnelIPIP, TunnelVXLAN, TunnelNone} }

// Reception is how a data plane wants pod traffic sent to it. Each says so for itself, so a cluster can change node by node.
type Reception struct {
	// Encapsulation is what other nodes put its traffic in. If omitted, it is srv6.
	// +optional
	Encapsulation Tunnel `json:"encapsulation,omitempty"`

	// CrossSubnet lets the nodes of its own subnet send with no encapsulation.
	// +optional
	CrossSubnet bool `json:"crossSubnet,omitempty"`

	// Routable says, under none, that the underlay routes its pod blocks to it from other subnets.
	// +optional
	Routable bool `json:"routable,omitempty"`

	// VXLANPort is the UDP port, under vxlan.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	VXLANPort int32 `json:"vxlanPort,omitempty"`

	// AlsoSends are the other encapsulations in which it sends to some node. Every node goes on accepting these.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	AlsoSends []Tunnel `json:"alsoSends,omitempty"`

	// Supports are those that it could send. No node changes to one that another lacks. If omitted, it is srv6 alone.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	Supports []Tunnel `json:"supports,omitempty"`
}

// Obstacle says why a node would not change to an encapsulation.
type Obstacle struct {
	// Encapsulation is the one that cannot be used.
	Encapsulation Tunnel `json:"encapsulation"`
	// Reason is the cause in one word.
	Reason string `json:"reason"`
	// Message is the cause in a sentence.
	Message string `json:"message"`
}
