// Package dataplane describes, as plain data, all that a node's data plane should do.
package dataplane

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/srv6"
)

// Network is a network's number. It is part of every key.
type Network uint32

// DefaultNetwork is the one that every pod is on.
const DefaultNetwork Network = 0

// State is the whole of a data plane's work. Its sections are read-only, and shared between successive states.
type State struct {
	Node        Node
	Stack       Stack
	Attachments []Attachment
	// Routes are the default network's.
	Routes       Routes
	TenantRoutes map[Network]Routes
	Policies     map[PolicyKey]Policy
	SIDs         map[netip.Addr]SID
	// Domain lists the sources that may send the node tunnels.
	Domain   []netip.Prefix
	Services map[Frontend]Service
	Firewall Firewall
	Coloring Coloring
	Chains   Chains
}

// Node is this node's place in the underlay.
type Node struct {
	// Address is its IPv6 one. It may lack either of the two.
	Address, IPv4 netip.Addr
	Accepts       Accepts
	Locator       srv6.Locator
	Uplinks       []Interface
	// MTU is that of the largest packet that fits in every tunnel.
	MTU int
	// BigGSO, if not 0, is how large pods' GSO packets may be in IPv4.
	BigGSO int
	// Own is set for a data plane that has its one uplink to itself, with no help from the node's routes.
	Own OwnUplink
}

// OwnUplink is how a data plane sets up an uplink that the node does not use.
type OwnUplink struct {
	// Addresses are the Node's, each with its subnet's length. Gateways has one of each family at most.
	Addresses []netip.Prefix
	Gateways  []netip.Addr
	MTU       int
}

// Interface is one of the node's network interfaces.
type Interface struct {
	Name  string
	Index int
}

// Stack joins the node's own network stack to the default network.
type Stack struct {
	// Addresses are the node's own in the pod network, one of each family.
	Addresses []netip.Addr
	// Routes lead from the stack into the pod network.
	Routes []StackRoute
	// Blocks are the node's pod blocks.
	Blocks []netip.Prefix
	// Masquerade hides pods behind the node's address, except towards MasqueradeExcept.
	Masquerade       bool
	MasqueradeExcept []netip.Prefix
	// Shared says that another plugin's pods send through the stack, which must then keep them out of the SR domain.
	Shared bool
	// Lent says that VPP has the default network, and so the far end of sixlane0. Both data planes get the same Stack.
	Lent bool
}

// StackRoute is a pod or Service range, and the address from which the node speaks to it.
type StackRoute struct {
	Prefix netip.Prefix
	Source netip.Addr
}

// Leg is a pod on one network, however many interfaces it has there.
type Leg struct {
	// Pod is NAMESPACE/NAME, or empty for a sandbox that is not Kubernetes'.
	Pod string
	// Tenant is the Network's name, or empty for the default network.
	Tenant string
}

// Attachment is one interface of a local pod.
type Attachment struct {
	Leg
	Network   Network
	Addresses []netip.Addr
	// Announces lets it send from the prefixes that are routed via it.
	Announces bool
	// Link is the node's end of the pod's veth. Both ends have the same MAC.
	Link Interface
	MAC  [6]byte
	End  PodEnd
	// Shaped is set when the bandwidth plugin limits what the pod receives.
	Shaped bool
	// AfterShaper, when the bandwidth plugin limits what the pod sends, is where its packets come back from there.
	AfterShaper Interface
}

// PolicyKey names an SR policy of this headend. Colour 0 carries the uncoloured traffic.
type PolicyKey struct {
	Endpoint netip.Addr
	Color    uint32
	// Family tells apart the paths of one colour where each family takes its own.
	Family srv6.Family
}

// Policy is an SR policy's active path. With no lists it drops. Where there is no Policy, a tunnel has no waypoints.
type Policy struct {
	Lists []srv6.SegmentList
	// Reduced selects H.Encaps.Red.
	Reduced bool
}

// SID is a segment that this node serves.
type SID struct {
	Behavior srv6.Behavior
	// Network is the one that End.DT4 and End.DT6 deliver into.
	Network Network
	// Tunnel, Color and Family name the SR policy of End.B6.Encaps, and end its lists.
	Tunnel srv6.Tunnel
	Color  uint32
	Family srv6.Family
}

// NetworkOf returns the number of a network on which the node has a pod. The default one has no name.
func (s State) NetworkOf(tenant string) (Network, bool) {
	if i := slices.IndexFunc(s.Attachments, func(a Attachment) bool { return a.Tenant == tenant }); i >= 0 {
		return s.Attachments[i].Network, true
	}
	return DefaultNetwork, tenant == ""
}

// Holder returns the interface that has an address, or else the one that is the router for it.
func (s State) Holder(network Network, address netip.Addr) (Attachment, bool) {
	_, route, _ := s.RoutesOf(network).Lookup(address)
	for _, own := range []netip.Addr{address, route.Via} {
		if i := slices.IndexFunc(s.Attachments, func(a Attachment) bool { return a.Network == network && slices.Contains(a.Addresses, own) }); i >= 0 {
			return s.Attachments[i], true
		}
	}
	return Attachment{}, false
}
