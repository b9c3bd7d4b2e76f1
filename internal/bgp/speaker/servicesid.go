package speaker

import (
	"errors"
	"fmt"
	"net/netip"

	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// A VPN route's SID travels in the Prefix-SID attribute (RFC 9252 §2, §3), but for some bits that may be transposed
// into the label, so that routes with different SIDs can share an UPDATE (§4).

const (
	sidBits   = 128
	labelBits = 20
	// implicitNull is the label where nothing is transposed (§5.1).
	implicitNull = 3
)

// GoBGP discards an attribute that it cannot read, so we cannot tell these cases apart. Its reason is in the log.
var errNoServiceSID = errors.New("it has no SRv6 SID: the Prefix-SID attribute is missing or damaged, or has no L3 Service TLV")

// transposition is the run of a SID's bits that are the label's highest.
type transposition struct{ offset, length uint8 }

// swap exchanges those bits of a SID and a label.
func (t transposition) swap(sid netip.Addr, label uint32) (netip.Addr, uint32) {
	octets := sid.As16()
	for i := range t.length {
		at := t.offset + i
		octet, inOctet, inLabel := &octets[at/8], byte(0x80)>>(at%8), uint32(1)<<(labelBits-1-i)
		if (*octet&inOctet == 0) != (label&inLabel == 0) {
			*octet ^= inOctet
			label ^= inLabel
		}
	}
	return netip.AddrFrom16(octets), label
}

func bitsOf(s bgp.Structure) int {
	return int(s.Block) + int(s.Node) + int(s.Function) + int(s.Argument)
}

// encodeServiceSID transposes the whole function, or nothing if the label cannot hold it.
func encodeServiceSID(p *bgp.VPNPath) (attribute *wire.PathAttributePrefixSID, label uint32) {
	s, sid, label := p.Structure, p.SID, uint32(implicitNull)
	var t transposition
	if s.Function > 0 && s.Function <= labelBits {
		t = transposition{offset: s.Block + s.Node, length: s.Function}
		sid, label = t.swap(sid, 0)
	}
	var structure []wire.PrefixSIDTLVInterface
	if s != (bgp.Structure{}) {
		structure = append(structure, wire.NewSRv6SIDStructureSubSubTLV(s.Block, s.Node, s.Function, s.Argument, t.length, t.offset))
	}
	information := wire.NewSRv6InformationSubTLV(sid, wire.SRBehavior(p.Behavior), structure...)
	return wire.NewPathAttributePrefixSID(wire.NewSRv6ServiceTLV(wire.TLVTypeSRv6L3Service, information)), label
}

// decodeServiceSID fills in a path's SID, behaviour and structure, or says why the route has none to use (§7).
func decodeServiceSID(attribute *wire.PathAttributePrefixSID, label uint32, p *bgp.VPNPath) error {
	service := l3Service(attribute)
	if service == nil {
		return errNoServiceSID
	}
	information := first[*wire.SRv6InformationSubTLV](service.SubTLVs) // §3.1
	if information == nil {
		return errors.New("its L3 Service TLV has no SID")
	}
	var structure bgp.Structure
	var t transposition
	if s := first[*wire.SRv6SIDStructureSubSubTLV](information.SubSubTLVs); s != nil {
		structure = bgp.Structure{Block: s.LocatorBlockLength, Node: s.LocatorNodeLength, Function: s.FunctionLength, Argument: s.ArgumentLength}
		t = transposition{offset: s.TranspositionOffset, length: s.TranspositionLength}
	}
	if err := checkStructure(structure, t); err != nil {
		return err
	}
	sid, _ := t.swap(netip.AddrFrom16([16]byte(information.SID)), label)
	if !sid.IsGlobalUnicast() || sid.Is4In6() {
		return fmt.Errorf("its SID, %v, is no routable IPv6 address", sid)
	}
	p.SID, p.Behavior, p.Structure = sid, srv6.Behavior(information.EndpointBehavior), structure
	return nil
}

// checkStructure follows §3.2.1, with erratum 7817, and §7.
func checkStructure(s bgp.Structure, t transposition) error {
	switch bits := bitsOf(s); {
	case bits > sidBits:
		return fmt.Errorf("its SID structure has %d bits", bits)
	case s.Argument != 0:
		return errors.New("its SID has an argument, which no behaviour of an L3 service takes")
	case t.length > labelBits:
		return fmt.Errorf("it transposes %d bits of its SID, and a label has %d", t.length, labelBits)
	case t.length == 0 && t.offset != 0:
		return fmt.Errorf("it transposes nothing, yet at offset %d", t.offset)
	case int(t.offset)+int(t.length) > bits:
		return fmt.Errorf("it transposes %d bits at offset %d, and its SID structure has only %d", t.length, t.offset, bits)
	}
	return nil
}

// l3Service returns the first such TLV, as only that one counts (§7).
func l3Service(attribute *wire.PathAttributePrefixSID) *wire.SRv6ServiceTLV {
	if attribute == nil {
		return nil
	}
	for _, tlv := range attribute.TLVs {
		if service, ok := tlv.(*wire.SRv6ServiceTLV); ok && service.Type == wire.TLVTypeSRv6L3Service {
			return service
		}
	}
	return nil
}

// first returns the first TLV of a type, or nil.
func first[T wire.PrefixSIDTLVInterface](tlvs []wire.PrefixSIDTLVInterface) (none T) {
	for _, tlv := range tlvs {
		if found, ok := tlv.(T); ok {
			return found
		}
	}
	return none
}
