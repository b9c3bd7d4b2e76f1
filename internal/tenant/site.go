package tenant

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/srv6"
)

// Site is all of a NetworkShare that decides routes. Most pods come and go without changing it.
type Site struct {
	Node string
	SIDs map[srv6.Family]netip.Addr
	// Own are the node's blocks, and its pods' addresses outside them.
	Own []netip.Prefix
	// Announced has an address of the pod that is the router for each prefix.
	Announced map[netip.Prefix]netip.Addr
	// Withheld are its pods' addresses that no Service may have.
	Withheld []netip.Addr
}

// Behaviors has the API's name for the behaviour of each family's SID.
var Behaviors = map[srv6.Family]v1alpha1.Behavior{srv6.IPv4: v1alpha1.BehaviorEndDT4, srv6.IPv6: v1alpha1.BehaviorEndDT6}

// ReadSite passes over what the controller would not have written.
func ReadSite(share v1alpha1.NetworkShareSpec) *Site {
	blocks := cidr.Parse(share.Blocks)
	site := &Site{Node: share.Node, Own: blocks, SIDs: map[srv6.Family]netip.Addr{}, Announced: map[netip.Prefix]netip.Addr{}}
	site.Withheld = cidr.ParseAddresses(share.Withheld)
	for _, sid := range share.SIDs {
		for family, behavior := range Behaviors {
			if address, err := srv6.ParseSID(string(sid.Address)); err == nil && sid.Behavior == behavior {
				site.SIDs[family] = address
			}
		}
	}
	for _, lease := range share.Leases {
		for _, address := range cidr.ParseAddresses(lease.Addresses) {
			if !cidr.Covered(cidr.Only(address), blocks) {
				site.Own = append(site.Own, cidr.Only(address))
			}
			for _, prefix := range cidr.Parse(lease.Announced) {
				site.Announced[prefix] = address
			}
		}
	}
	return site
}
