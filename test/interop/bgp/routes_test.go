//go:build interop

package bgp

import (
	"cmp"
	"net/netip"
	"slices"
	"testing"

	api "github.com/osrg/gobgp/v3/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// The numbers come from the RFCs, and not from Sixlane's own packages.
const (
	noAdvertise      = 0xffffff02 // RFC 1997
	routeTarget      = 2          // RFC 4360 §4
	tunnelSRPolicy   = 15         // RFC 9830 §2.2
	subTLVPolicyName = 130        // RFC 9830 §2.4.8, which gobgpd does not know
	ipv6NLRIBits     = 192        // RFC 9830 §2.1
)

// policy is an SR Policy route, as gobgpd is given it or has decoded it.
type policy struct {
	Distinguisher, Color uint32
	Endpoint, NextHop    netip.Addr
	Targets              []string
	NoAdvertise          bool
	Preference           uint32
	Name, PathName       string
	BindingSID           netip.Addr
	SFlag, IFlag         bool
	Lists                []list
}

type list struct {
	Weight   uint32
	Segments []segment
}

type segment struct {
	SID      netip.Addr
	BFlag    bool
	Behavior api.SRv6Behavior
	// Structure is the lengths of the block, the node, the function and the argument.
	Structure [4]uint32
}

func through(weight uint32, routers ...string) list {
	l := list{Weight: weight}
	for _, sid := range endSIDs(routers...) {
		l.Segments = append(l.Segments, segment{SID: sid})
	}
	return l
}

func pack(t *testing.T, messages ...proto.Message) (packed []*anypb.Any) {
	t.Helper()
	for _, message := range messages {
		wrapped, err := anypb.New(message)
		harness.Must(t, err)
		packed = append(packed, wrapped)
	}
	return packed
}

func unpack(t *testing.T, packed ...*anypb.Any) (messages []proto.Message) {
	t.Helper()
	for _, wrapped := range packed {
		message, err := wrapped.UnmarshalNew()
		harness.Must(t, err)
		messages = append(messages, message)
	}
	return messages
}

func newPath(t *testing.T, family *api.Family, nlri proto.Message, nextHop netip.Addr, attributes ...proto.Message) *api.Path {
	t.Helper()
	attributes = append([]proto.Message{&api.OriginAttribute{}, &api.NextHopAttribute{NextHop: nextHop.String()}}, attributes...)
	return &api.Path{Family: family, Nlri: pack(t, nlri)[0], Pattrs: pack(t, attributes...)}
}

// unicast returns a route for each prefix, of either family, with one IPv6 next hop (RFC 8950).
func unicast(t *testing.T, nextHop netip.Addr, prefixes ...netip.Prefix) (paths []*api.Path) {
	t.Helper()
	for _, prefix := range prefixes {
		family := harness.Choose(harness.FamilyOf(prefix.Addr()), ipv4Unicast, ipv6Unicast)
		paths = append(paths, newPath(t, family, &api.IPAddressPrefix{Prefix: prefix.Addr().String(), PrefixLen: uint32(prefix.Bits())}, nextHop))
	}
	return paths
}

func tunnelAttribute(t *testing.T, subTLVs ...proto.Message) proto.Message {
	t.Helper()
	return &api.TunnelEncapAttribute{Tlvs: []*api.TunnelEncapTLV{{Type: tunnelSRPolicy, Tlvs: pack(t, subTLVs...)}}}
}

// encode writes a policy as RFC 9830 would have it. Its segments are bare SIDs.
func (p policy) encode(t *testing.T) *api.Path {
	t.Helper()
	subTLVs := []proto.Message{&api.TunnelEncapSubTLVSRPreference{Preference: p.Preference}}
	if p.BindingSID.IsValid() {
		subTLVs = append(subTLVs, &api.TunnelEncapSubTLVSRBindingSID{Bsid: pack(t, &api.SRBindingSID{Sid: p.BindingSID.AsSlice()})[0]})
	}
	if p.Name != "" {
		subTLVs = append(subTLVs, &api.TunnelEncapSubTLVUnknown{Type: subTLVPolicyName, Value: []byte("\x00" + p.Name)})
	}
	if p.PathName != "" {
		subTLVs = append(subTLVs, &api.TunnelEncapSubTLVSRCandidatePathName{CandidatePathName: p.PathName})
	}
	for _, l := range p.Lists {
		encoded := &api.TunnelEncapSubTLVSRSegmentList{Weight: &api.SRWeight{Weight: l.Weight}}
		for _, s := range l.Segments {
			encoded.Segments = append(encoded.Segments, pack(t, &api.SegmentTypeB{Flags: &api.SegmentFlags{}, Sid: s.SID.AsSlice()})...)
		}
		subTLVs = append(subTLVs, encoded)
	}

	attributes := []proto.Message{tunnelAttribute(t, subTLVs...)}
	if p.NoAdvertise {
		attributes = append(attributes, &api.CommunitiesAttribute{Communities: []uint32{noAdvertise}})
	}
	if len(p.Targets) > 0 {
		var targets []proto.Message
		for _, routerID := range p.Targets {
			targets = append(targets, &api.IPv4AddressSpecificExtended{IsTransitive: true, SubType: routeTarget, Address: routerID})
		}
		attributes = append(attributes, &api.ExtendedCommunitiesAttribute{Communities: pack(t, targets...)})
	}
	nlri := &api.SRPolicyNLRI{Length: ipv6NLRIBits, Distinguisher: p.Distinguisher, Color: p.Color, Endpoint: p.Endpoint.AsSlice()}
	return newPath(t, srPolicies, nlri, p.NextHop, attributes...)
}

// prefixesFrom returns the next hop of each prefix that gobgpd holds from a peer.
func (g gobgpd) prefixesFrom(t *testing.T, peer netip.Addr) map[netip.Prefix]netip.Addr {
	t.Helper()
	prefixes := map[netip.Prefix]netip.Addr{}
	for _, path := range g.received(t, peer, ipv4Unicast, ipv6Unicast) {
		nlri := unpack(t, path.Nlri)[0].(*api.IPAddressPrefix)
		prefixes[netip.PrefixFrom(netip.MustParseAddr(nlri.Prefix), int(nlri.PrefixLen))] = decodeAttributes(t, path).NextHop
	}
	return prefixes
}

// policiesFrom returns those that gobgpd holds from a peer, by colour and distinguisher.
func (g gobgpd) policiesFrom(t *testing.T, peer netip.Addr) (policies []policy) {
	t.Helper()
	for _, path := range g.received(t, peer, srPolicies) {
		p, nlri := decodeAttributes(t, path), unpack(t, path.Nlri)[0].(*api.SRPolicyNLRI)
		p.Distinguisher, p.Color, p.Endpoint = nlri.Distinguisher, nlri.Color, addressIn(t, nlri.Endpoint)
		policies = append(policies, p)
	}
	slices.SortFunc(policies, func(a, b policy) int {
		return cmp.Or(cmp.Compare(a.Color, b.Color), cmp.Compare(a.Distinguisher, b.Distinguisher))
	})
	return policies
}

// decodeAttributes fails the test on anything that Sixlane did not mean to send.
func decodeAttributes(t *testing.T, path *api.Path) (p policy) {
	t.Helper()
	for _, attribute := range unpack(t, path.Pattrs...) {
		switch a := attribute.(type) {
		case *api.OriginAttribute:
			harness.Equal(t, "the origin", a.Origin, 0)
		case *api.AsPathAttribute:
			harness.Equal(t, "the length of an internal AS path", len(a.Segments), 0)
		case *api.LocalPrefAttribute:
			harness.Equal(t, "the local preference", a.LocalPref, 100)
		case *api.MpReachNLRIAttribute:
			p.NextHop = netip.MustParseAddr(a.NextHops[0])
		case *api.CommunitiesAttribute:
			harness.Equal(t, "the communities", a.Communities, []uint32{noAdvertise})
			p.NoAdvertise = true
		case *api.ExtendedCommunitiesAttribute:
			p.Targets = decodeTargets(t, a)
		case *api.TunnelEncapAttribute:
			if len(a.Tlvs) != 1 || a.Tlvs[0].Type != tunnelSRPolicy {
				t.Fatalf("want one SR Policy tunnel, got %v", a)
			}
			p.decodeSubTLVs(t, a.Tlvs[0])
		default:
			t.Fatalf("gobgpd found the attribute %T %[1]v", a)
		}
	}
	return p
}

func decodeTargets(t *testing.T, attribute *api.ExtendedCommunitiesAttribute) (routerIDs []string) {
	t.Helper()
	for _, community := range unpack(t, attribute.Communities...) {
		target, ok := community.(*api.IPv4AddressSpecificExtended)
		if !ok || !target.IsTransitive || target.SubType != routeTarget || target.LocalAdmin != 0 {
			t.Fatalf("%v is not a route target for a headend", community)
		}
		routerIDs = append(routerIDs, target.Address)
	}
	return routerIDs
}

func (p *policy) decodeSubTLVs(t *testing.T, tunnel *api.TunnelEncapTLV) {
	t.Helper()
	for _, subTLV := range unpack(t, tunnel.Tlvs...) {
		switch s := subTLV.(type) {
		case *api.TunnelEncapSubTLVSRPreference:
			p.Preference = s.Preference
		case *api.TunnelEncapSubTLVSRBindingSID:
			binding := unpack(t, s.Bsid)[0].(*api.SRBindingSID)
			p.BindingSID, p.SFlag, p.IFlag = addressIn(t, binding.Sid), binding.SFlag, binding.IFlag
		case *api.TunnelEncapSubTLVSRCandidatePathName:
			p.PathName = s.CandidatePathName
		case *api.TunnelEncapSubTLVUnknown:
			harness.Equal(t, "the type of a sub-TLV that gobgpd does not know", s.Type, subTLVPolicyName)
			p.Name = string(s.Value[1:])
		case *api.TunnelEncapSubTLVSRSegmentList:
			p.Lists = append(p.Lists, decodeList(t, s))
		default:
			t.Fatalf("gobgpd found the sub-TLV %T %[1]v", s)
		}
	}
}

func decodeList(t *testing.T, encoded *api.TunnelEncapSubTLVSRSegmentList) list {
	t.Helper()
	l := list{Weight: encoded.Weight.GetWeight()}
	for _, message := range unpack(t, encoded.Segments...) {
		s := message.(*api.SegmentTypeB)
		stated := s.EndpointBehaviorStructure
		l.Segments = append(l.Segments, segment{
			SID: addressIn(t, s.Sid), BFlag: s.Flags.BFlag, Behavior: stated.GetBehavior(),
			Structure: [4]uint32{stated.GetBlockLen(), stated.GetNodeLen(), stated.GetFuncLen(), stated.GetArgLen()},
		})
	}
	return l
}

func addressIn(t *testing.T, octets []byte) netip.Addr {
	t.Helper()
	address, ok := netip.AddrFromSlice(octets)
	if !ok {
		t.Fatalf("%x is no address", octets)
	}
	return address
}
