package compat

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"sixlane.dev/sixlane/internal/srv6"
)

// Each of these returns zero for a value that is not given.

// text returns a scalar as written, whatever type YAML sees in it.
func (v value) text() string {
	if !v.holds(yaml.ScalarNode) {
		return ""
	}
	return v.node.Value
}

// word is text without the blanks around it.
func (v value) word() string { return strings.TrimSpace(v.text()) }

func (v value) oneOf(choices ...string) string {
	word := v.word()
	if v.given() && !slices.Contains(choices, word) {
		v.failf("%s is not %s", quote(word), strings.Join(choices, " or "))
	}
	return word
}

// boolean takes YAML 1.1's words too, as kubectl and SRv6-PI do.
func (v value) boolean() bool {
	switch strings.ToLower(v.word()) {
	case "true", "yes", "y", "on":
		return true
	case "false", "no", "n", "off":
	default:
		if v.given() {
			v.failf("%s is not true or false", quote(v.word()))
		}
	}
	return false
}

func (v value) uint32() uint32 { return uint32(v.number(math.MaxUint32)) }

func (v value) number(most uint64) uint64 {
	word := strings.TrimSuffix(v.word(), ".0") // as some writers of JSON have it
	if !v.given() {
		return 0
	}
	number, err := strconv.ParseUint(word, 0, 64)
	if decimal, notDecimal := strconv.ParseUint(word, 10, 64); notDecimal == nil {
		if err == nil && number != decimal {
			v.failf("%s is %d to YAML, which reads it as octal; write %d or %d", abridge(word), number, number, decimal)
		}
		number, err = decimal, nil
	}
	if err != nil || number > most {
		v.failf("%s is not a whole number from 0 to %d", quote(word), most)
	}
	return number
}

// sid returns a routable IPv6 address.
func (v value) sid() netip.Addr {
	if !v.given() {
		return netip.Addr{}
	}
	sid, err := srv6.ParseSID(abridge(v.addressText()))
	if err != nil {
		v.failf("%v", err)
	}
	return sid
}

// optionalSID takes "" for none, which is how Go writes an address that is not set.
func (v value) optionalSID() netip.Addr {
	if v.word() == "" {
		return netip.Addr{}
	}
	return v.sid()
}

// addressText undoes YAML's reading of the list item `- fcff:5::` as a mapping with the key "fcff:5:".
func (v value) addressText() string {
	if pair := v.node.Content; v.node.Kind == yaml.MappingNode && len(pair) == 2 &&
		strings.HasSuffix(pair[0].Value, ":") && pair[1].Tag == "!!null" {
		return pair[0].Value + ":"
	}
	return v.word()
}

// endpoint returns a node's name, or its IPv6 address in canonical form.
func (v value) endpoint() string {
	word := v.word()
	if strings.Contains(word, ":") {
		return v.sid().String()
	}
	if _, err := netip.ParseAddr(word); v.given() && (err == nil || !isName(word)) {
		v.failf("%s is neither a node's name nor an IPv6 address", quote(word))
	}
	return word
}

func (v value) name() string {
	word := v.word()
	if v.given() && !isName(word) {
		v.failf("%s is not a name: %s", quote(word), nameRule)
	}
	return word
}

const nameRule = `Kubernetes allows up to 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`

func isName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

func (v value) textByKey() map[string]string {
	m := v.mapping()
	if len(m.keys) == 0 {
		return nil
	}
	texts := make(map[string]string, len(m.keys))
	for _, key := range m.keys {
		texts[key] = m.get(key).text()
	}
	return texts
}
