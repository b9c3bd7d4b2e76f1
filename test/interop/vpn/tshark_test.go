//go:build interop

package vpn

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

// tshark's fields.
const (
	reach   = "bgp.update.path_attribute.mp_reach_nlri."
	service = "bgp.prefix_sid.srv6_l3vpn."
	sid     = service + "sid_value"
)

// tshark has the parts of a VPN-IPv6 NLRI only in its text, so both families are read from there.
var nlriPatterns = map[harness.Family]*regexp.Regexp{
	harness.IPv4: regexp.MustCompile(`Prefix Length: (?P<bits>\d+)\s+Label Stack: (?P<label>\d+) \(bottom\)\s+` +
		`Route Distinguisher: (?P<rd>\S+)\s+MP Reach NLRI IPv4 prefix: (?P<address>\S+)`),
	harness.IPv6: regexp.MustCompile(`Label Stack=(?P<label>\d+) \(bottom\) RD=(?P<rd>\S+), IPv6=(?P<address>\S+)/(?P<bits>\d+)`),
}

// decodeUpdates has tshark read what a node has sent the router, and checks each of the network's routes field by
// field. It returns their SIDs, made whole.
func (v vpn) decodeUpdates(t *testing.T, sessions *harness.Capture, node string) map[netip.Prefix]netip.Addr {
	t.Helper()
	messages := bgpwire.MessagesIn(t, sessions.Packets(t, bgpwire.Between(harness.Host(t, node).Address(harness.IPv6), v.router.Address)))
	fields := append(slices.Collect(maps.Keys(v.attributes(t, node, harness.IPv4))), sid)
	texts, distinguisher, sids := bgpwire.Describe(t, messages), v.distinguisher(t, node), map[netip.Prefix]netip.Addr{}
	for i, decoded := range bgpwire.Tshark(t, messages, fields...) {
		if !slices.Contains(decoded[reach+"safi"], "128") {
			continue
		}
		harness.Equal(t, fmt.Sprintf("tshark's complaints of %x", messages[i]), decoded.Complaints(), nil)
		for family, pattern := range nlriPatterns {
			for _, match := range pattern.FindAllStringSubmatch(texts[i], -1) {
				part := func(name string) string { return match[pattern.SubexpIndex(name)] }
				if part("rd") != distinguisher {
					continue
				}
				for field, want := range v.attributes(t, node, family) {
					harness.Equal(t, field, strings.Join(decoded[field], " "), want)
				}
				bits := number(t, part("bits")) - harness.Choose(family, 24+64, 0) // for IPv4 it counts the label and the distinguisher
				prefix := netip.PrefixFrom(netip.MustParseAddr(part("address")), bits)
				sids[prefix] = withFunction(t, netip.MustParseAddr(decoded[sid][0]), number(t, part("label")))
			}
		}
	}
	return sids
}

// attributes follows RFC 9252 §3 and §5, RFC 8950 §3 and RFC 9012 §4.3.
func (v vpn) attributes(t *testing.T, node string, family harness.Family) map[string]string {
	asn, assigned, _ := strings.Cut(v.Target, ":")
	return map[string]string{
		reach + "afi":           harness.Choose(family, "1", "2"),
		reach + "safi":          "128",
		reach + "next_hop.rd":   "0:0",
		reach + "next_hop.ipv6": harness.Host(t, node).Address(harness.IPv6).String(),

		"bgp.ext_com.stype_tr_as2":    "0x02",
		"bgp.ext_com.value_as2":       asn,
		"bgp.ext_com.value_an4":       assigned,
		"bgp.ext_com.stype_tr_opaque": "0x0b",
		"bgp.ext_com.value_raw":       fmt.Sprintf("%#016x", color),

		"bgp.prefix_sid.type":              "5",
		service + "srv6_endpoint_behavior": harness.Choose(family, "0x0013", "0x0012"),
		service + "sid.locator_block_len":  "32",
		service + "sid.locator_node_len":   "16",
		service + "sid.func_len":           "16",
		service + "sid.arg_len":            "0",
		service + "sid.trans_len":          "16",
		service + "sid.trans_offset":       "48",
	}
}

// withFunction puts the highest 16 of a label's 20 bits back at offset 48, where the SID must have none (RFC 9252 §3.2.1).
func withFunction(t *testing.T, sid netip.Addr, label int) netip.Addr {
	octets := sid.As16()
	harness.Equal(t, "the bits that were transposed", octets[6:8], []byte{0, 0})
	octets[6], octets[7] = byte(label>>12), byte(label>>4)
	return netip.AddrFrom16(octets)
}

func number(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	harness.Must(t, err)
	return n
}
