package speaker

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
)

// What is decoded shares no memory with GoBGP, whose slices point into whole messages.

// attributes are those of a route that mean something to us.
type attributes struct {
	nextHop      netip.Addr
	via          bgp.Via
	headends     []netip.Addr
	otherTargets bool
	noAdvertise  bool
	tunnel       *wire.PathAttributeTunnelEncap
	communities  []wire.ExtendedCommunityInterface
	prefixSID    *wire.PathAttributePrefixSID

	originatorID, routeOrigin netip.Addr
}

func decodePrefix(prefix netip.Prefix, path *apiutil.Path, external bool) *bgp.Prefix {
	a := decodeAttributes(path, external)
	return &bgp.Prefix{Prefix: prefix, NextHop: a.nextHop, Via: a.via}
}

// decodePolicyKey refuses the IPv4 endpoint that GoBGP lets through under the IPv6 AFI (RFC 9830 §2.1).
func decodePolicyKey(nlri *wire.SRPolicyNLRI) (bgp.PolicyKey, bool) {
	endpoint, _ := netip.AddrFromSlice(nlri.Endpoint)
	return bgp.PolicyKey{Distinguisher: nlri.Distinguisher, Color: nlri.Color, Endpoint: endpoint}, endpoint.Is6()
}

func decodePolicy(key bgp.PolicyKey, path *apiutil.Path, external bool) *bgp.Policy {
	a := decodeAttributes(path, external)
	bare := bgp.Policy{PolicyKey: key, NextHop: a.nextHop, Via: a.via, Headends: a.headends, OtherTargets: a.otherTargets, NoAdvertise: a.noAdvertise}
	policy := bare
	if err := decodeTunnel(a.tunnel, &policy); err != nil {
		policy = bare
		policy.Malformed = err.Error()
	}
	return &policy
}

func decodeAttributes(path *apiutil.Path, external bool) attributes {
	a := attributes{via: bgp.Via{Peer: path.PeerAddress, External: external, OriginASN: path.PeerASN, LocalPref: defaultLocalPref}}
	for _, attribute := range path.Attrs {
		switch attribute := attribute.(type) {
		case *wire.PathAttributeNextHop:
			a.nextHop = attribute.Value
		case *wire.PathAttributeMpReachNLRI:
			a.nextHop = attribute.Nexthop.Unmap()
		case *wire.PathAttributeOrigin:
			a.via.Origin = attribute.Value
		case *wire.PathAttributeAsPath:
			a.readASPath(attribute.Value)
		case *wire.PathAttributeMultiExitDisc:
			a.via.MED = attribute.Value
		case *wire.PathAttributeLocalPref:
			a.via.LocalPref = attribute.Value
		case *wire.PathAttributeOriginatorId:
			a.originatorID = attribute.Value
		case *wire.PathAttributeCommunities:
			a.noAdvertise = slices.Contains(attribute.Value, uint32(wire.COMMUNITY_NO_ADVERTISE))
		case *wire.PathAttributeExtendedCommunities:
			a.communities = attribute.Value
			a.readCommunities(attribute.Value)
		case *wire.PathAttributeIP6ExtendedCommunities:
			a.readCommunities(attribute.Value)
		case *wire.PathAttributeTunnelEncap:
			a.tunnel = attribute
		case *wire.PathAttributePrefixSID:
			a.prefixSID = attribute
		}
	}
	a.via.OriginID = cmp.Or(a.routeOrigin, a.originatorID, path.PeerID)
	return a
}

func (a *attributes) readASPath(segments []wire.AsPathParamInterface) {
	for _, segment := range segments {
		a.via.PathLength += segment.ASLen()
		if numbers := segment.GetAS(); len(numbers) > 0 {
			a.via.OriginASN = numbers[len(numbers)-1]
		}
	}
}

func (a *attributes) readCommunities(communities []wire.ExtendedCommunityInterface) {
	for _, community := range communities {
		var address netip.Addr
		switch community := community.(type) {
		case *wire.IPv4AddressSpecificExtended:
			address = community.IPv4
		case *wire.IPv6AddressSpecificExtended:
			address = community.IPv6
		case *wire.TwoOctetAsSpecificExtended, *wire.FourOctetAsSpecificExtended:
		default:
			continue // under other types, the subtypes mean other things
		}
		kind, subtype := community.GetTypes()
		switch {
		case kind&nonTransitive != 0:
		case subtype == wire.EC_SUBTYPE_ROUTE_ORIGIN:
			a.routeOrigin = cmp.Or(a.routeOrigin, address)
		case subtype == wire.EC_SUBTYPE_ROUTE_TARGET && address.Is4():
			a.headends = append(a.headends, address)
		case subtype == wire.EC_SUBTYPE_ROUTE_TARGET:
			a.otherTargets = true
		}
	}
}

// nonTransitive is a bit of an extended community's type (RFC 4360 §2). Route targets and origins have it clear.
const nonTransitive = 0x40
