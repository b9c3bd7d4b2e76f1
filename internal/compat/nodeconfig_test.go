package compat

import (
	"net/netip"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/srv6"
)

var entryConfig = NodeConfig{
	LocalSIDs: map[srv6.Behavior]netip.Addr{srv6.EndDT4: addr("fcdd::a4"), srv6.EndDT6: addr("fcdd::a6")},
	Tunnels: []Tunnel{
		{Egress: "fd0b::1", Family: srv6.IPv4, Segments: []netip.Addr{addr("fcff:5::"), addr("fcdd::b4")}, BindingSID: addr("cafe::b4")},
		{Egress: "gamma", Family: srv6.IPv6, Segments: []netip.Addr{addr("fcff:6::1"), addr("fcdd::c6")}},
	},
}

func TestAnEntryReadsTheSameHoweverItIsWritten(t *testing.T) {
	for name, text := range map[string]string{
		"clean":             entryText,
		"CRLF":              strings.ReplaceAll(entryText, "\n", "\r\n"),
		"byte-order mark":   "\ufeff" + entryText,
		"trailing blanks":   strings.ReplaceAll(entryText, "\n", " \t\n\t\n"),
		"no-break spaces":   strings.ReplaceAll(entryText, " ", "\u00a0"),
		"unquoted":          strings.ReplaceAll(entryText, `"`, ""),
		"upper case":        strings.NewReplacer("fcdd::b", "FCDD::B", "fd0b::1", "FD0B:0::0001", "IPv4", "IPV4", "IPv6", "ipv6").Replace(entryText),
		"empty documents":   "---\n# nothing\n" + entryText + "---\n---\n",
		"several documents": edit(entryText, "  - egress_node", "\ufeff---\nlocalsids: {DT6: fcdd::a6}\npolicies:\n  - egress_node"),
		"both names":        edit(entryText, "    traffic: IPv4", "    traffic: IPv4\n    egress_node: FD0B::1"),
		"no node":           edit(entryText, "node: alpha\n", ""),
		"aliases":           edit(edit(entryText, `"fd0b::1"`, "&b fd0b::1\n    egress_node: *b"), "traffic: IPv6", "traffic: IPv6\n    <<: {traffic: IPv4}"),
		"merged fields":     edit(entryText, "traffic: IPv6", "<<: [{traffic: IPv6}, {traffic: IPv4}]"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ParseNodeConfig("alpha", text)
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, entryConfig, got)
			wantEqual(t, entryConfig, mustParse(t, ownManifest("alpha", text))[0].ConfigMap.Nodes["alpha"])
		})
	}
}

func TestAnEntryMayHaveNoPathsAndNoSIDs(t *testing.T) {
	for _, text := range []string{"node: alpha", "policies:", "policies: []\nlocalsids:", "localsids: {DT4: ''}", "{}"} {
		got, err := ParseNodeConfig("alpha", text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		wantEqual(t, NodeConfig{}, got)
	}
}

func TestABrokenEntryNamesItsLineAndField(t *testing.T) {
	change := func(old, replacement string) string { return edit(entryText, old, replacement) }
	for _, c := range []struct{ text, want string }{
		{change("fcff:6::1", "fcff:6:::1"), `line 16: policies[1].segment_list[0]: "fcff:6:::1" is not an IPv6 address`},
		{change("fcff:5::", "fe80::1"), `line 11: policies[0].segment_list[0]: fe80::1 is not a routable`},
		{change(`"fcff:5::"`, ""), `line 11: policies[0].segment_list[0]: is empty`},
		{change(`["fcff:6::1", "fcdd::c6"]`, "[]"), `line 16: policies[1].segment_list: has 0 items, and must have from 1 to 127`},
		{change(`["fcff:6::1", "fcdd::c6"]`, "fcdd::c6"), `line 16: policies[1].segment_list: must be a list, not "fcdd::c6"`},
		{change("segment_list: [", "segments: ["), `line 16: policies[1].segments: is not a field here; those are node, egress_node,`},
		{change("traffic: IPv4", "bsid: cafe::1"), `line 13: policies[0].bsid: is given twice, first on line 8`},
		{change("    traffic: IPv6\n", ""), `line 14: policies[1].traffic: is missing`},
		{change("IPv6", "both"), `line 15: policies[1].traffic: "both" is not IPv4 or IPv6`},
		{change("gamma", "10.0.0.3"), `line 14: policies[1].egress_node: "10.0.0.3" is neither a node's name nor an IPv6 address`},
		{change("gamma", ""), `line 14: policies[1].node: is missing, and so is egress_node`},
		{change("gamma", "gamma\n    node: beta"), `line 14: policies[1].egress_node: is gamma, but node is beta`},
		{change("alpha", "beta"), `line 5: node: is "beta", but this is the entry of alpha`},
		{change("fcdd::a6", "FCDD::A4"), `line 4: localsids.DT6: fcdd::a4 is also the End.DT4 SID`},
		{entryText + "---\nlocalsids: {DT4: fcdd::1}", `line 18: localsids.DT4: is fcdd::1, but an earlier document gives fcdd::a4`},
		{"", "line 1: the entry of alpha is empty"},
		{"---\n# policies:\n", "line 1: the entry of alpha is empty"},
		{"<no value>", `line 1: must be a mapping, not "<no value>"`},
		{"\"a\\nb\": 1", `line 1: "a\nb": is not a field here`},

		{change("    traffic: IPv4", "   traffic: IPv4"), "line 13: not valid YAML: did not find expected '-' indicator"},
		{change("    traffic: IPv4", "\ttraffic: IPv4"), "line 13: not valid YAML"},
		{change(`"fcff:5::"`, `"fcff:5::`), "line 11: not valid YAML: a quotation mark is not closed"},
		{change(`"fcdd::c6"]`, `"fcdd::c6]`), "line 16: not valid YAML: a quotation mark is not closed"},
		{change(`"cafe::b4"`, "cafe::"), `line 8: not valid YAML: mapping values are not allowed in this context, at "bsid: cafe::"; an address that`},
		{change("gamma", "*far"), "line 14: not valid YAML: unknown anchor 'far'"},
		{change("gamma", "gam\x00ma"), "line 14: not valid YAML: control characters"},
		{change("gamma", "gamma # caf\xe9"), "line 14: the text is not in UTF-8"},
		{entryText + entryText[:4] + "policies: [\n", "line 18: not valid YAML"},
		{"node: a: b\npolicies:\n", "line 1: not valid YAML"},

		{entryText + "#" + strings.Repeat("x", maxEntrySize), "line 1: an entry may have 1 MiB"},
		{"policies: &p [*p]\n#" + strings.Repeat("x", 1000), "line 1: values are nested more than 100 deep"},
		{"a: &a [x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: [*b,*b,*b,*b,*b,*b,*b,*b]", "line 3: aliases may stand for 10 times"},
	} {
		got, err := ParseNodeConfig("alpha", c.text)
		wantError(t, err, c.want)
		wantEqual(t, NodeConfig{}, got)
	}
}
