//go:build interop

package bgp

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

// tshark's fields.
const (
	reachSAFI     = "bgp.update.path_attribute.mp_reach_nlri.safi"
	nextHop       = "bgp.update.path_attribute.mp_reach_nlri.next_hop.ipv6"
	ipv4Prefix    = "bgp.mp_reach_nlri_ipv4_prefix"
	ipv6Prefix    = "bgp.mp_reach_nlri_ipv6_prefix"
	prefixLength  = "bgp.prefix_length"
	distinguisher = "bgp.sr_policy_nlri_distinguisher"
	color         = "bgp.sr_policy_nlri_policy_color"
	community     = "bgp.update.path_attribute.community_wellknown"
	target        = "bgp.ext_com.value_IP4"
	tunnelType    = "bgp.update.encaps_tunnel_tlv_type"

	subTLV      = "bgp.update.encaps_tunnel_tlv_subtlv."
	preference  = subTLV + "pref.preference"
	bindingSID  = subTLV + "binding_sid.sid"
	bindingFlag = subTLV + "binding_sid.flags"
	pathName    = subTLV + "policy_name.name" // its name in the drafts
	policyName  = subTLV + "value"            // the one sub-TLV that tshark does not know
	listTypes   = subTLV + "segment_list.subtlv.type"
	listValues  = subTLV + "segment_list.subtlv.data"
)

var attributeFields = []string{community, target, tunnelType, preference, bindingSID, bindingFlag, pathName, policyName, listTypes, listValues}

// tsharksOwnComplaints returns what tshark says of an SR policy that gobgpd has sent. Version 4.0 cannot read the
// next hop or the endpoint of any for IPv6, and gives up on the message there.
func tsharksOwnComplaints(t *testing.T, g gobgpd, wire *harness.Capture) (complaints []string) {
	t.Helper()
	own := loopbackOf(g.router)
	defer g.announce(t, policy{Endpoint: own, NextHop: own, Targets: []string{"192.0.2.200"}, Lists: []list{through(1, "r5")}}.encode(t))()
	awaitHeard(t, headend, g.router, heard{Policies: 1})
	for _, d := range bgpwire.Tshark(t, bgpwire.MessagesIn(t, wire.Packets(t, bgpwire.Between(own, addressOf(t, headend))))) {
		complaints = append(complaints, d.Complaints()...)
	}
	t.Logf("of gobgpd's own SR policy, tshark says %q", complaints)
	return complaints
}

// expectTsharkToDecode allows the excuses for an SR Policy NLRI alone. With that cut out, the rest must read cleanly.
func expectTsharkToDecode(t *testing.T, messages []bgpwire.Message, excuses []string, blocks map[netip.Prefix]netip.Addr, policies []policy) {
	t.Helper()
	gotBlocks := map[netip.Prefix]netip.Addr{}
	var keys []string
	var cut []bgpwire.Message
	for i, d := range bgpwire.Tshark(t, messages, reachSAFI, nextHop, ipv4Prefix, ipv6Prefix, prefixLength, distinguisher, color) {
		complaints := d.Complaints()
		if d[color] != nil {
			complaints = slices.DeleteFunc(complaints, func(c string) bool { return slices.Contains(excuses, c) })
		}
		harness.Equal(t, fmt.Sprintf("tshark's complaints of %x", messages[i]), strings.Join(complaints, "; "), "")
		for j, address := range slices.Concat(d[ipv4Prefix], d[ipv6Prefix]) {
			gotBlocks[netip.MustParsePrefix(address+"/"+d[prefixLength][j])] = netip.MustParseAddr(d[nextHop][0])
		}
		if slices.Contains(d[reachSAFI], "73") {
			keys, cut = append(keys, fmt.Sprint(d[distinguisher], d[color])), append(cut, withoutNLRI(messages[i]))
		}
	}
	harness.Must(t, harness.Differ(blocks, gotBlocks))

	got, want := map[string]bgpwire.Decoding{}, map[string]bgpwire.Decoding{}
	for i, d := range bgpwire.Tshark(t, cut, attributeFields...) {
		delete(d, "bgp.type")
		got[keys[i]] = d
	}
	for _, p := range policies {
		want[fmt.Sprintf("[%08x] [%08x]", p.Distinguisher, p.Color)] = p.decoding()
	}
	harness.Must(t, harness.Differ(want, got))
}

// withoutNLRI returns an UPDATE with no MP_REACH_NLRI attribute. It must have no IPv4 routes (RFC 4271 §4.3).
func withoutNLRI(m bgpwire.Message) bgpwire.Message {
	const attributesOffset, extendedLength, mpReachNLRI = bgpwire.HeaderLength + 4, 0x10, 14
	kept := slices.Clone(m[:attributesOffset])
	for rest := m[attributesOffset:]; len(rest) > 0; {
		length := 3 + int(rest[2])
		if rest[0]&extendedLength != 0 {
			length = 4 + int(binary.BigEndian.Uint16(rest[2:]))
		}
		if rest[1] != mpReachNLRI {
			kept = append(kept, rest[:length]...)
		}
		rest = rest[length:]
	}
	binary.BigEndian.PutUint16(kept[bgpwire.LengthOffset:], uint16(len(kept)))
	binary.BigEndian.PutUint16(kept[attributesOffset-2:], uint16(len(kept)-attributesOffset))
	return kept
}

// decoding returns the attributeFields of a policy. tshark shows a list's sub-TLVs as bytes, so these are RFC 9830's.
func (p policy) decoding() bgpwire.Decoding {
	d := bgpwire.Decoding{tunnelType: {fmt.Sprint(tunnelSRPolicy)}, preference: {fmt.Sprintf("%08x", p.Preference)}, target: p.Targets}
	if p.NoAdvertise {
		d[community] = []string{fmt.Sprintf("%#x", noAdvertise)}
	}
	if p.BindingSID.IsValid() {
		d[bindingSID] = []string{fmt.Sprintf("%x", p.BindingSID.AsSlice())}
		d[bindingFlag] = []string{fmt.Sprintf("0x%02x", flag(p.SFlag, 0x80)|flag(p.IFlag, 0x40))} // §2.4.2
	}
	if p.PathName != "" {
		d[pathName] = []string{p.PathName}
	}
	if p.Name != "" {
		d[policyName] = []string{fmt.Sprintf("00%x", p.Name)} // §2.4.8
	}
	for _, l := range p.Lists {
		d[listTypes], d[listValues] = append(d[listTypes], "9"), append(d[listValues], fmt.Sprintf("0000%08x", l.Weight)) // §2.4.4.1
		for _, s := range l.Segments {
			d[listTypes], d[listValues] = append(d[listTypes], "13"), append(d[listValues], s.octets())
		}
	}
	maps.DeleteFunc(d, func(_ string, values []string) bool { return len(values) == 0 })
	return d
}

// octets follows RFC 9830 §2.4.4.2.2 to §2.4.4.2.4.
func (s segment) octets() string {
	octets := fmt.Sprintf("%02x00%x", flag(s.BFlag, 0x10), s.SID.AsSlice())
	if s.Behavior != 0 {
		octets += fmt.Sprintf("%04x0000%02x%02x%02x%02x", int(s.Behavior), s.Structure[0], s.Structure[1], s.Structure[2], s.Structure[3])
	}
	return octets
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}
