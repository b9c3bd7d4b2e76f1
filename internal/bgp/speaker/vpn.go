package speaker

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
)

// vpnKey is the NLRI of a VPN route, but for its label (RFC 8277 §2.2).
type vpnKey struct {
	prefix        netip.Prefix
	distinguisher bgp.Assigned
}

func (k vpnKey) compare(other vpnKey) int {
	return cmp.Or(comparePrefixes(k.prefix, other.prefix), cmp.Compare(k.distinguisher, other.distinguisher))
}

func (k vpnKey) family() wire.Family {
	if k.prefix.Addr().Is4() {
		return wire.RF_IPv4_VPN
	}
	return wire.RF_IPv6_VPN
}

func (k vpnKey) path(label uint32) *apiutil.Path {
	return &apiutil.Path{Family: k.family(), Nlri: &wire.LabeledVPNIPAddrPrefix{
		IPAddrPrefixDefault: wire.IPAddrPrefixDefault{Prefix: k.prefix},
		Labels:              wire.MPLSLabelStack{Labels: []uint32{label}},
		RD:                  wire.GetRouteDistinguisher(binary.BigEndian.AppendUint64(nil, uint64(k.distinguisher))),
	}}
}

// maxCommunities is what an UPDATE of the standard size holds, with some hundred bytes left for the rest.
const maxCommunities = 480

func encodeVPNRoute(r *bgp.VPNRoute) (*apiutil.Path, error) {
	if err := checkVPNRoute(r); err != nil {
		return nil, fmt.Errorf("cannot advertise %v with the distinguisher %v: %w", r.Prefix, r.Distinguisher, err)
	}
	communities := make([]wire.ExtendedCommunityInterface, 0, len(r.Targets)+len(r.Colors))
	for _, target := range r.Targets {
		communities = append(communities, encodeTarget(target))
	}
	for _, color := range r.Colors {
		communities = append(communities, wire.NewColorExtended(color))
	}
	prefixSID, label := encodeServiceSID(r.VPNPath)
	attributes := []wire.PathAttributeInterface{wire.NewPathAttributeExtendedCommunities(communities), prefixSID}
	return reaching(vpnKey{r.Prefix, r.Distinguisher}.path(label), r.NextHop, attributes)
}

func checkVPNRoute(r *bgp.VPNRoute) error {
	switch {
	case !r.Prefix.IsValid() || r.Prefix != r.Prefix.Masked():
		return errors.New("it needs a prefix with no host bits")
	case r.VPNPath == nil || !r.NextHop.Is6() || !r.SID.Is6():
		return errors.New("its next hop and its SID must be IPv6 addresses")
	case bitsOf(r.Structure) > sidBits:
		return fmt.Errorf("its SID structure has %d bits", bitsOf(r.Structure))
	case len(r.Targets) == 0 || slices.ContainsFunc(r.Targets, func(t bgp.Assigned) bool { return t.Type() > bgp.TypeASN4 }):
		return errors.New("it needs route targets, each of an AS or an IPv4 address")
	case len(r.Targets)+len(r.Colors) > maxCommunities:
		return fmt.Errorf("it has more than the %d route targets and colours that fit in a BGP message", maxCommunities)
	}
	return nil
}

// A route target has a byte each of type and subtype where an Assigned has two of type (RFC 4360 §4).

func encodeTarget(target bgp.Assigned) wire.ExtendedCommunityInterface {
	octets := binary.BigEndian.AppendUint64(nil, uint64(target))
	octets[0], octets[1] = octets[1], byte(wire.EC_SUBTYPE_ROUTE_TARGET)
	community, _ := wire.ParseExtended(octets) // fails only for too few bytes
	return community
}

func decodeTarget(community wire.ExtendedCommunityInterface) (bgp.Assigned, bool) {
	octets, err := community.Serialize()
	if err != nil || octets[0] > bgp.TypeASN4 || octets[1] != byte(wire.EC_SUBTYPE_ROUTE_TARGET) {
		return 0, false
	}
	octets[0], octets[1] = 0, octets[0]
	return bgp.Assigned(binary.BigEndian.Uint64(octets)), true
}

func decodeVPNKey(nlri *wire.LabeledVPNIPAddrPrefix) vpnKey {
	octets, _ := nlri.RD.Serialize() // never fails
	return vpnKey{nlri.Prefix.Masked(), bgp.Assigned(binary.BigEndian.Uint64(octets))}
}

func decodeVPNPath(nlri *wire.LabeledVPNIPAddrPrefix, path *apiutil.Path, external bool) bgp.VPNPath {
	a := decodeAttributes(path, external)
	decoded := bgp.VPNPath{NextHop: a.nextHop, Via: a.via}
	for _, community := range a.communities {
		if color, ok := community.(*wire.ColorExtended); ok {
			decoded.Colors = append(decoded.Colors, color.Color)
		} else if target, ok := decodeTarget(community); ok {
			decoded.Targets = append(decoded.Targets, target)
		}
	}
	slices.Sort(decoded.Targets)
	slices.Sort(decoded.Colors)
	slices.Reverse(decoded.Colors)
	decoded.Targets, decoded.Colors = slices.Compact(decoded.Targets), slices.Compact(decoded.Colors)
	if err := decodeServiceSID(a.prefixSID, labelOf(nlri), &decoded); err != nil {
		decoded.Unusable = err.Error()
	}
	return decoded
}

// labelOf undoes GoBGP's one exception: it leaves the field unshifted where that looks like a withdrawal's.
func labelOf(nlri *wire.LabeledVPNIPAddrPrefix) uint32 {
	if label := nlri.Labels.Labels[0]; label != wire.WITHDRAW_LABEL {
		return label
	}
	return wire.WITHDRAW_LABEL >> 4
}
