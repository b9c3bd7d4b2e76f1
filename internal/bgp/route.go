package bgp

import (
	"cmp"
	"net/netip"

	"sixlane.dev/sixlane/internal/srv6"
)

// Routes are stored across restarts, so their JSON names are a format.

// Prefix is a unicast route.
type Prefix struct {
	Prefix  netip.Prefix `json:"prefix"`
	NextHop netip.Addr   `json:"nextHop"`
	Via     Via          `json:"via,omitzero"`
}

// PolicyKey is the NLRI of an SR Policy route (RFC 9830 §2.1). The endpoint is an IPv6 address.
type PolicyKey struct {
	Distinguisher uint32     `json:"distinguisher"`
	Color         uint32     `json:"color"`
	Endpoint      netip.Addr `json:"endpoint"`
}

// Compare orders keys by endpoint, colour and distinguisher.
func (k PolicyKey) Compare(other PolicyKey) int {
	return cmp.Or(k.Endpoint.Compare(other.Endpoint), cmp.Compare(k.Color, other.Color), cmp.Compare(k.Distinguisher, other.Distinguisher))
}

// Policy is an SR Policy route: one candidate path (RFC 9830).
type Policy struct {
	PolicyKey
	// NextHop, left unset in a route of our own, becomes our end of each session.
	NextHop netip.Addr `json:"nextHop,omitzero"`
	Via     Via        `json:"via,omitzero"`

	// Headends are the router IDs in its route targets. OtherTargets says that it has some in no such form (§3).
	Headends     []netip.Addr `json:"headends,omitempty"`
	OtherTargets bool         `json:"otherTargets,omitempty"`
	NoAdvertise  bool         `json:"noAdvertise,omitempty"`

	// Malformed says why the route counts as withdrawn (§5). None of the fields that follow is then set.
	Malformed string `json:"malformed,omitempty"`

	// Preference is srv6.DefaultPreference where the route states none.
	Preference uint32 `json:"preference"`
	// Name is the SR policy's (§2.4.8), and PathName the candidate path's (§2.4.7). A peer's are printable text.
	Name     string `json:"name,omitempty"`
	PathName string `json:"pathName,omitempty"`

	BindingSID netip.Addr `json:"bindingSID,omitzero"`
	// SpecifiedOnly is the S flag: the path is invalid without that very binding SID. DropUponInvalid is the I flag.
	SpecifiedOnly   bool `json:"specifiedOnly,omitempty"`
	DropUponInvalid bool `json:"dropUponInvalid,omitempty"`

	Lists []List `json:"lists,omitempty"`
}

// List is a segment list (RFC 9830 §2.4.4).
type List struct {
	// Weight is 1 where the list states none.
	Weight   uint32    `json:"weight"`
	Segments []Segment `json:"segments,omitempty"`
	// MPLS says that the list also has segments of Type A, which Segments leaves out.
	MPLS bool `json:"mpls,omitempty"`
}

// Segment is of Type B (RFC 9830 §2.4.4.2.2).
type Segment struct {
	SID netip.Addr `json:"sid"`
	// Behavior is 0 where the segment states none.
	Behavior  srv6.Behavior `json:"behavior,omitempty"`
	Structure Structure     `json:"structure,omitzero"`
	// Unflagged says that the behaviour came with the B flag clear, as Calico-VPP and SRv6-PI send it.
	Unflagged bool `json:"unflagged,omitempty"`
}

// Structure gives the lengths of a SID's parts, in bits (RFC 9830 §2.4.4.2.4).
type Structure struct {
	Block    uint8 `json:"block"`
	Node     uint8 `json:"node"`
	Function uint8 `json:"function"`
	Argument uint8 `json:"argument"`
}

// Via says how a route reached us. It is zero in a route of our own.
type Via struct {
	Peer     netip.Addr `json:"peer"`
	External bool       `json:"external,omitempty"`
	// OriginASN and OriginID name the speaker that made the route, as RFC 9830 §2.1 derives them: the last AS of the
	// path, or else the peer's; and the Route Origin community, or else ORIGINATOR_ID, or else the peer's router ID.
	OriginASN uint32     `json:"originASN"`
	OriginID  netip.Addr `json:"originID"`

	// LocalPref is 100 where the route states none.
	LocalPref  uint32 `json:"localPref"`
	PathLength int    `json:"pathLength,omitempty"`
	Origin     uint8  `json:"origin,omitempty"`
	MED        uint32 `json:"med,omitempty"`
}

// Compare orders the routes for one NLRI, best first, as RFC 4271 §9.1.2.2 does. MEDs are always compared, which
// makes the order total.
func (v Via) Compare(other Via) int {
	return cmp.Or(
		cmp.Compare(other.LocalPref, v.LocalPref),
		cmp.Compare(v.PathLength, other.PathLength),
		cmp.Compare(v.Origin, other.Origin),
		cmp.Compare(v.MED, other.MED),
		cmp.Compare(v.distance(), other.distance()),
		v.OriginID.Compare(other.OriginID),
		v.Peer.Compare(other.Peer),
	)
}

func (v Via) distance() int {
	if v.External {
		return 0
	}
	return 1
}
