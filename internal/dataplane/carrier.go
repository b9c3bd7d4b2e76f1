package dataplane

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Carrier takes a route's traffic to its node by something other than SRv6. Its zero value is SRv6.
type Carrier struct {
	Tunnel v1alpha1.Tunnel
	// To is the node's address in the underlay. With no tunnel, packets take the next hop that leads there.
	To netip.Addr
	// Port is VXLAN's.
	Port uint16
}

// Accepts is what a node takes in besides SRv6, from the members of its domain.
type Accepts struct {
	IPIP bool
	// VXLANPort is 0 unless it takes that.
	VXLANPort uint16
	// Native packets come from another node's pods with no outer header.
	Native bool
}
