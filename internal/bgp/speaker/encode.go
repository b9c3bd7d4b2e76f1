package speaker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
)

// Sub-TLVs of the SR Policy tunnel type (RFC 9830 §2.4), and of its segment lists.
const (
	subPreference     = 12
	subBindingSID     = 13
	subSRv6BindingSID = 20
	subSegmentList    = 128
	subPathName       = 129
	subPolicyName     = 130

	subWeight   = 9
	subSegmentB = 13
)

const (
	flagSpecifiedOnly   = 0x80 // S, of a binding SID (§2.4.2)
	flagDropUponInvalid = 0x40 // I
	flagBehavior        = 0x10 // B, of a segment (§2.4.4.2.3)

	defaultLocalPref = 100
	// maxName is what §2.4.7 and §2.4.8 recommend, in bytes.
	maxName = 255

	maxUpdate = 4096
	// updateOverhead is the header, ORIGIN, MP_REACH_NLRI with two next hops, and the most that AS_PATH, LOCAL_PREF
	// and a reflector's attributes come to.
	updateOverhead = 23 + 4 + 66 + 24
)

var (
	originIGP = wire.NewPathAttributeOrigin(wire.BGP_ORIGIN_ATTR_TYPE_IGP)
	// unbeatable keeps our route the best, whoever sends the same NLRI: GoBGP advertises no other.
	unbeatable  = wire.NewPathAttributeLocalPref(math.MaxUint32)
	noAdvertise = wire.NewPathAttributeCommunities([]uint32{uint32(wire.COMMUNITY_NO_ADVERTISE)})
)

// Check says why a speaker would refuse to advertise the route, such as its being too large for an UPDATE.
func Check(policy *bgp.Policy) error {
	_, err := policyAttributes(policy)
	return err
}

func encodePrefix(p *bgp.Prefix) (*apiutil.Path, error) {
	if !p.Prefix.IsValid() || p.Prefix != p.Prefix.Masked() || !p.NextHop.IsValid() {
		return nil, fmt.Errorf("cannot advertise %v via %v: it needs a prefix with no host bits, and a next hop", p.Prefix, p.NextHop)
	}
	return reaching(prefixPath(p.Prefix), p.NextHop, nil)
}

func encodePolicy(p *bgp.Policy) (*apiutil.Path, error) {
	attributes, err := policyAttributes(p)
	if err != nil {
		return nil, fmt.Errorf("cannot advertise the SR policy to %v with colour %d: %w", p.Endpoint, p.Color, err)
	}
	nextHop := p.NextHop
	if !nextHop.IsValid() {
		nextHop = netip.IPv6Unspecified() // GoBGP puts in its end of each session
	}
	return reaching(policyPath(p.PolicyKey), nextHop, attributes)
}

func reaching(path *apiutil.Path, nextHop netip.Addr, attributes []wire.PathAttributeInterface) (*apiutil.Path, error) {
	reach, err := wire.NewPathAttributeMpReachNLRI(path.Family, []wire.PathNLRI{{NLRI: path.Nlri}}, nextHop)
	path.Attrs = append([]wire.PathAttributeInterface{originIGP, unbeatable, reach}, attributes...)
	return path, err
}

func prefixPath(prefix netip.Prefix) *apiutil.Path {
	return &apiutil.Path{Family: familyOf(prefix), Nlri: &wire.IPAddrPrefix{IPAddrPrefixDefault: wire.IPAddrPrefixDefault{Prefix: prefix}}}
}

func familyOf(prefix netip.Prefix) wire.Family {
	if prefix.Addr().Is4() {
		return wire.RF_IPv4_UC
	}
	return wire.RF_IPv6_UC
}

func policyPath(key bgp.PolicyKey) *apiutil.Path {
	endpoint := key.Endpoint.As16()
	// It fails only for a wrong family or length.
	nlri, _ := wire.NewSRPolicy(wire.RF_SR_POLICY_IPv6, wire.SRPolicyIPv6NLRILen, key.Distinguisher, key.Color, endpoint[:])
	return &apiutil.Path{Family: wire.RF_SR_POLICY_IPv6, Nlri: solitary{nlri}}
}

// solitary gets an UPDATE to itself, as GoBGP 3.10 and Calico-VPP need. GoBGP packs NLRIs by the length that they
// claim, but sends the bytes that they give, so it claims over half of the largest message (RFC 8654).
type solitary struct{ *wire.SRPolicyNLRI }

func (solitary) Len(...*wire.MarshallingOption) int { return 1 << 15 }

func policyAttributes(p *bgp.Policy) ([]wire.PathAttributeInterface, error) {
	if err := checkAddresses(p); err != nil {
		return nil, err
	}
	var attributes []wire.PathAttributeInterface
	size := updateOverhead
	if p.NoAdvertise {
		attributes, size = append(attributes, noAdvertise), size+noAdvertise.Len()
	}
	if len(p.Headends) > 0 {
		targets := make([]wire.ExtendedCommunityInterface, len(p.Headends))
		for i, headend := range p.Headends {
			targets[i] = &wire.IPv4AddressSpecificExtended{SubType: wire.EC_SUBTYPE_ROUTE_TARGET, IPv4: headend, IsTransitive: true}
		}
		attributes, size = append(attributes, wire.NewPathAttributeExtendedCommunities(targets)), size+4+8*len(targets)
	}
	tunnel := encodeTunnel(p)
	if size += 4 + len(tunnel); size > maxUpdate {
		return nil, fmt.Errorf("it needs a BGP message of %d bytes, and the limit is %d: use fewer lists, segments or headends", size, maxUpdate)
	}
	const kind = wire.BGP_ATTR_TYPE_TUNNEL_ENCAP
	return append(attributes, wire.NewPathAttributeUnknown(wire.PathAttrFlags[kind], kind, tunnel)), nil
}

func checkAddresses(p *bgp.Policy) error {
	if !p.Endpoint.Is6() {
		return errors.New("its endpoint is not an IPv6 address")
	}
	if p.BindingSID.Is4() {
		return fmt.Errorf("binding SID %v is not an IPv6 address", p.BindingSID)
	}
	for _, headend := range p.Headends {
		if !headend.Is4() {
			return fmt.Errorf("headend %v is not a router ID", headend)
		}
	}
	for _, list := range p.Lists {
		for _, segment := range list.Segments {
			if !segment.SID.Is6() {
				return fmt.Errorf("segment %v is not an IPv6 address", segment.SID)
			}
		}
	}
	return nil
}

// encodeTunnel gives the value of the Tunnel Encapsulation attribute as bytes, which take less memory than GoBGP's
// tree of sub-TLVs and need not be serialized again for each peer.
func encodeTunnel(p *bgp.Policy) []byte {
	var value []byte
	if p.PathName != "" { // first, since GoBGP 3.10 reads three bytes past it, and the preference's are valid text
		value = appendSubTLV(value, subPathName, append([]byte{0}, p.PathName...))
	}
	value = appendSubTLV(value, subPreference, binary.BigEndian.AppendUint32([]byte{0, 0}, p.Preference))
	value = appendBindingSID(value, p)
	if p.Name != "" {
		value = appendSubTLV(value, subPolicyName, append([]byte{0}, p.Name...))
	}
	for _, list := range p.Lists {
		value = appendSubTLV(value, subSegmentList, encodeList(list))
	}
	header := binary.BigEndian.AppendUint16([]byte{0, byte(wire.TUNNEL_TYPE_SR_POLICY)}, uint16(len(value)))
	return slices.Concat(header, value)
}

// appendBindingSID uses the older sub-TLV, the only one that Calico-VPP and GoBGP read. Flags with no SID go in the
// newer, with the zero SID that §2.4.3 has for this.
func appendBindingSID(to []byte, p *bgp.Policy) []byte {
	var flags byte
	if p.SpecifiedOnly {
		flags |= flagSpecifiedOnly
	}
	if p.DropUponInvalid {
		flags |= flagDropUponInvalid
	}
	sid := p.BindingSID.As16()
	switch value := append([]byte{flags, 0}, sid[:]...); {
	case p.BindingSID.IsValid():
		return appendSubTLV(to, subBindingSID, value)
	case flags != 0:
		return appendSubTLV(to, subSRv6BindingSID, value)
	}
	return to
}

// encodeList always states the weight, without which GoBGP 3.10 and Calico-VPP fail.
func encodeList(list bgp.List) []byte {
	value := appendSubTLV([]byte{0}, subWeight, binary.BigEndian.AppendUint32([]byte{0, 0}, list.Weight))
	for _, segment := range list.Segments {
		value = appendSubTLV(value, subSegmentB, encodeSegment(segment))
	}
	return value
}

func encodeSegment(segment bgp.Segment) []byte {
	value := append([]byte{0, 0}, segment.SID.AsSlice()...)
	if segment.Behavior == 0 {
		return value
	}
	if !segment.Unflagged {
		value[0] = flagBehavior
	}
	s := segment.Structure
	return append(binary.BigEndian.AppendUint16(value, uint16(segment.Behavior)), 0, 0, s.Block, s.Node, s.Function, s.Argument)
}

// appendSubTLV follows RFC 9012 §2: the length takes two bytes from type 128 up.
func appendSubTLV(to []byte, kind byte, value []byte) []byte {
	if kind >= 128 {
		return append(binary.BigEndian.AppendUint16(append(to, kind), uint16(len(value))), value...)
	}
	return append(append(to, kind, byte(len(value))), value...)
}
