package chain

import (
	"crypto/sha256"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/ipam"
)

// Beyond what a pod's tunnel takes, a chain's has two more segments: where the packet is from, and for a moment where it
// used to go. Ethernet brings its own header, and a VLAN tag.
const (
	segmentsRoom = 2 * 16
	ethernetRoom = 14 + 4
)

// leastMTU is IPv6's (RFC 8200 §5). Where it binds, the longest segment lists leave no room for a full packet.
const leastMTU = 1280

// MTU returns that of a chain's interfaces.
func (s Spec) MTU(podMTU int) int {
	if s.IsEthernet() {
		podMTU -= ethernetRoom
	}
	return max(podMTU-segmentsRoom, leastMTU)
}

// Lease says how a pod's port should be set up. It names no sandbox yet.
func (w Wiring) Lease(p Port, podMTU int) ipam.Lease {
	s, hop := w.Spec(), w.Spec().Index(p.Hop)
	plug := &ipam.Plug{Port: p.Name(), MAC: macOf(p.Name()), MTU: s.MTU(podMTU), Ethernet: s.IsEthernet(), Place: int(p.Place)}
	lease := ipam.Lease{Holder: ipam.Holder{Interface: w.Interface(p)}, Pod: p.Pod, PodUID: p.PodUID, Plug: plug}
	if p.Role == v1alpha1.RoleClient {
		lease.Addresses, plug.OnLink, plug.Beyond = cidr.ParseAddresses(p.Addresses), cidr.Parse(s.CIDRs), cidr.Parse(s.Routes)
		if s.IsEthernet() {
			plug.Gateways = cidr.ParseAddresses(w.Hops[len(w.Hops)-1].Addresses)
		}
		return lease
	}

	plug.Mode, plug.Partner = s.Mode(hop), w.Interface(p.Partner())
	switch {
	case plug.Mode != v1alpha1.ModeRoute:
	case p.Side == In:
		// The replicas share their addresses, so ARP must give the same answer whichever it asks.
		plug.MAC = macOf(w.Key().String() + "/" + string(p.Hop))
		lease.Addresses, plug.OnLink = cidr.ParseAddresses(w.Hops[hop].Addresses), cidr.Parse(s.CIDRs)
		if s.Publish != nil {
			plug.OnLink = append(plug.OnLink, cidr.Parse(s.Publish.Clients)...)
		}
	default:
		// These are for what the function itself sends, which leaves its default route alone.
		lease.Addresses, plug.Beyond = cidr.ParseAddresses(p.Addresses), slices.DeleteFunc(cidr.Parse(s.Routes), func(r netip.Prefix) bool { return r.Bits() == 0 })
		for _, later := range w.Hops[hop+1:] {
			for _, address := range cidr.ParseAddresses(later.Addresses) {
				plug.OnLink = append(plug.OnLink, cidr.Only(address))
			}
		}
	}
	return lease
}

// MAC returns that of a client's interface, which every node can tell.
func (p Port) MAC() [6]byte { return macOf(p.Name()) }

func macOf(name string) [6]byte {
	digest := sha256.Sum256([]byte(name))
	digest[0] = 0x02 // local, unicast
	return [6]byte(digest[:])
}
