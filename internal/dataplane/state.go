// Package dataplane describes, as plain data, all that a node's data plane should do.
package dataplane

import (
	"net/netip"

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
	Routes      map[RouteKey]Route
	Policies    map[PolicyKey]Policy
	SIDs        map[netip.Addr]SID
	// Domain lists the sources that may address the SIDs.
	Domain   []netip.Prefix
	Services map[Frontend]Service
	Firewall Firewall
	Coloring Coloring
}

// Node is this node's place in the underlay.
type Node struct {
	Address netip.Addr
	Locator srv6.Locator
	Uplinks []Interface
	// MTU is that of the largest packet that fits in every tunnel.
	MTU int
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
}

// StackRoute is a pod or Service range, and the address from which the node speaks to it.
type StackRoute struct {
	Prefix netip.Prefix
	Source netip.Addr
}

// Attachment is one interface of a local pod.
type Attachment struct {
	// Pod is NAMESPACE/NAME, or empty for a sandbox that is not Kubernetes'.
	Pod       string
	Network   Network
	Addresses []netip.Addr
	// Link is the node's end of the pod's veth. Both ends have the same MAC.
	Link Interface
	MAC  [6]byte
	// Shaped is set when the bandwidth plugin limits what the pod receives.
	Shaped bool
	// AfterShaper, when the bandwidth plugin limits what the pod sends, is where its packets come back from there.
	AfterShaper Interface
}

// RouteKey is a prefix of one network.
type RouteKey struct {
	Network Network
	Prefix  netip.Prefix
}

// RouteKind is what a route does. A packet with no route goes to the node's stack.
type RouteKind uint8

// The kinds of route.
const (
	// RouteLocal leads to this node and its pods.
	RouteLocal RouteKind = iota + 1
	// RouteTunnel leads to another node.
	RouteTunnel
	// RouteUnreachable covers pod addresses that no node has.
	RouteUnreachable
	// RouteForbidden keeps pods away from SIDs.
	RouteForbidden
)

// Route says where a prefix is.
type Route struct {
	Kind RouteKind
	// Node is the name of the node that has the prefix, if any has. One of another cluster goes by its address.
	Node   string
	Tunnel srv6.Tunnel
	// Family is that of the PolicyKey which steers the tunnel's uncoloured traffic.
	Family srv6.Family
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

// Route returns the longest route that covers an address.
func (s State) Route(network Network, addr netip.Addr) (netip.Prefix, Route, bool) {
	for bits := addr.BitLen(); bits >= 0; bits-- {
		prefix := netip.PrefixFrom(addr, bits).Masked()
		if route, ok := s.Routes[RouteKey{network, prefix}]; ok {
			return prefix, route, true
		}
	}
	return netip.Prefix{}, Route{}, false
}
