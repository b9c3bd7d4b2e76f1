package speaker

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// GoBGP discards an attribute that it cannot read, so we cannot tell these cases apart. Its reason is in the log.
var errNoTunnel = errors.New("the Tunnel Encapsulation attribute is missing or damaged, or has a segment that is not of Type A or B")

// decodeTunnel fills in a candidate path. An error means treat-as-withdraw (RFC 9830 §5).
func decodeTunnel(attribute *wire.PathAttributeTunnelEncap, p *bgp.Policy) error {
	if attribute == nil || len(attribute.Value) == 0 {
		return errNoTunnel
	}
	for _, tunnel := range attribute.Value {
		if tunnel.Type != wire.TUNNEL_TYPE_SR_POLICY {
			return fmt.Errorf("the tunnel type is %d, and must be 15 (SR Policy)", tunnel.Type)
		}
	}
	if len(attribute.Value) > 1 {
		return fmt.Errorf("there are %d SR Policy TLVs, and only one is allowed", len(attribute.Value))
	}

	// The first of each sub-TLV counts (§2.4), so they are read from the last.
	p.Preference = srv6.DefaultPreference
	var binding, srv6Binding []byte // each a byte of flags, a reserved one and the SID
	for _, sub := range slices.Backward(attribute.Value[0].Value) {
		switch sub := sub.(type) {
		case *wire.TunnelEncapSubTLVSRPreference:
			p.Preference = sub.Preference
		case *wire.TunnelEncapSubTLVSRBSID:
			binding = append([]byte{sub.Flags, 0}, sub.BSID.Value...)
		case *wire.TunnelEncapSubTLVSRCandidatePathName:
			p.PathName = printable(sub.CandidatePathName)
		case *wire.TunnelEncapSubTLVSRSegmentList:
			p.Lists = append(p.Lists, decodeList(sub))
		case *wire.TunnelEncapSubTLVUnknown:
			switch length := len(sub.Value); {
			case sub.Type == subSRv6BindingSID && length != 18 && length != 26:
				return fmt.Errorf("the SRv6 Binding SID sub-TLV has length %d, and must have 18 or 26", length)
			case sub.Type == subSRv6BindingSID:
				srv6Binding = sub.Value[:18]
			case sub.Type == subPolicyName && length == 0:
				return errors.New("the SR Policy Name sub-TLV has length 0, and must have 1 or more")
			case sub.Type == subPolicyName:
				p.Name = printable(string(sub.Value[1:]))
			}
		}
	}
	slices.Reverse(p.Lists)

	if srv6Binding != nil { // the one that §2.4.2 recommends
		decodeBinding(srv6Binding, p)
	} else if binding != nil {
		decodeBinding(binding, p)
	}
	return nil
}

func decodeBinding(value []byte, p *bgp.Policy) {
	p.SpecifiedOnly, p.DropUponInvalid = value[0]&flagSpecifiedOnly != 0, value[0]&flagDropUponInvalid != 0
	if sid, _ := netip.AddrFromSlice(value[2:]); sid.Is6() && !sid.IsUnspecified() {
		p.BindingSID = sid
	}
}

func decodeList(sub *wire.TunnelEncapSubTLVSRSegmentList) bgp.List {
	list := bgp.List{Weight: 1}
	if sub.Weight != nil {
		list.Weight = sub.Weight.Weight
	}
	list.Segments = slices.Grow(list.Segments, len(sub.Segments))
	for _, segment := range sub.Segments {
		if typeB, ok := segment.(*wire.SegmentTypeB); ok {
			list.Segments = append(list.Segments, decodeSegment(typeB))
		} else {
			list.MPLS = true
		}
	}
	return list
}

func decodeSegment(sub *wire.SegmentTypeB) bgp.Segment {
	segment := bgp.Segment{SID: netip.AddrFrom16([16]byte(sub.SID))}
	if s := sub.SRv6EBS; s != nil && s.Behavior != 0 {
		segment.Behavior = srv6.Behavior(s.Behavior)
		segment.Structure = bgp.Structure{Block: s.BlockLen, Node: s.NodeLen, Function: s.FuncLen, Argument: s.ArgLen}
		segment.Unflagged = sub.Flags&flagBehavior == 0
	}
	return segment
}

// printable makes a peer's words safe for terminals and for status. Some peers end them with NULs.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range strings.TrimRight(text, "\x00") {
		if !unicode.IsPrint(r) {
			r = utf8.RuneError
		}
		if safe.Len()+utf8.RuneLen(r) > maxName {
			break
		}
		safe.WriteRune(r)
	}
	return safe.String()
}
