package bgp

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"sixlane.dev/sixlane/internal/srv6"
)

// Assigned is a route distinguisher (RFC 4364 §4.2) or a route target (RFC 4360 §4, RFC 5668): 16 bits of type, then an
// administrator and a number that it has assigned. The types are the same for both.
type Assigned uint64

// The types of Assigned.
const (
	TypeASN2 = iota
	TypeIPv4
	TypeASN4
)

const assignedBits = 48

// Type is TypeASN2, TypeIPv4 or TypeASN4, unless a peer has sent another.
func (a Assigned) Type() uint16 { return uint16(a >> assignedBits) }

// AssignedBy returns ADDRESS:NUMBER, for an IPv4 address.
func AssignedBy(address netip.Addr, number uint16) Assigned {
	return TypeIPv4<<assignedBits | Assigned(binary.BigEndian.Uint32(address.AsSlice()))<<16 | Assigned(number)
}

// ParseAssigned reads ASN:NUMBER or IPV4:NUMBER. As on routers, an ASN that fits in two bytes takes two.
func ParseAssigned(text string) (Assigned, error) {
	administrator, assigned, _ := strings.Cut(text, ":")
	number, numberErr := strconv.ParseUint(assigned, 10, 32)
	asn, asnErr := strconv.ParseUint(administrator, 10, 32)
	address, addressErr := netip.ParseAddr(administrator)
	switch {
	case numberErr != nil || asnErr != nil && addressErr != nil:
		return 0, fmt.Errorf("%q is not ASN:NUMBER or IPV4:NUMBER, with numbers of 32 bits", text)
	case asnErr == nil && asn <= math.MaxUint16:
		return Assigned(TypeASN2<<assignedBits | asn<<32 | number), nil
	case number > math.MaxUint16:
		return 0, fmt.Errorf("in %q the number can be %d at most, since %s takes four bytes", text, math.MaxUint16, administrator)
	case asnErr == nil:
		return Assigned(TypeASN4<<assignedBits | asn<<16 | number), nil
	}
	return AssignedBy(address, uint16(number)), nil
}

func (a Assigned) String() string {
	switch a.Type() {
	case TypeASN2:
		return fmt.Sprintf("%d:%d", uint16(a>>32), uint32(a))
	case TypeIPv4:
		return fmt.Sprintf("%s:%d", netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(a>>16)))), uint16(a))
	case TypeASN4:
		return fmt.Sprintf("%d:%d", uint32(a>>16), uint16(a))
	}
	return fmt.Sprintf("%#016x", uint64(a))
}

// VPNRoute is a VPN-IPv4 or VPN-IPv6 route over SRv6 (RFC 9252 §5).
type VPNRoute struct {
	Prefix        netip.Prefix `json:"prefix"`
	Distinguisher Assigned     `json:"distinguisher"`
	// Many routes have the same path, and may share one.
	*VPNPath `json:"path"`
}

// VPNPath is all of a VPNRoute but its NLRI.
type VPNPath struct {
	NextHop netip.Addr `json:"nextHop"`
	Via     Via        `json:"via,omitzero"`
	Targets []Assigned `json:"targets,omitempty"`
	// Colors are those of its Color communities (RFC 9012 §4.3), the highest first.
	Colors []uint32 `json:"colors,omitempty"`

	// Unusable says why the route has no SID to send to (RFC 9252 §7). None of the fields that follow is then set.
	Unusable string `json:"unusable,omitempty"`

	// SID is whole: what a peer has transposed into the label is back in it (RFC 9252 §4).
	SID       netip.Addr    `json:"sid,omitzero"`
	Behavior  srv6.Behavior `json:"behavior,omitempty"`
	Structure Structure     `json:"structure,omitzero"`
}
