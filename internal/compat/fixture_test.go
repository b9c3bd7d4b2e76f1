package compat

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const entryText = `---
localsids:
  DT4: "fcdd::a4"
  DT6: "fcdd::a6"
node: alpha
policies:
  -
    bsid: "cafe::b4"
    node: "fd0b::1"
    segment_list:
      - "fcff:5::"
      - "fcdd::b4"
    traffic: IPv4
  - egress_node: gamma
    traffic: IPv6
    segment_list: ["fcff:6::1", "fcdd::c6"]
`

const routeText = `nlri:
  distinguisher: 7
  color: 21
  endpoint: fd0b::1
iswithdraw: false
age:
  seconds: 1700000000
  nanos: 5
sourceasn: 65001
family:
  afi: 2
  safi: 73
neighborip: fd0b::1
segmentlist:
  weight: 0
  segments:
  - sid: fcff:5::1
    behavior: 19
  - sid: fcdd::b6
    behavior: 18
bsid: cafe::b6
priority: 0
nexthop: fd0b::2
`

const policyText = `apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata:
  name: via-r5
spec:
  headends: {matchLabels: {zone: east}}
  endpoint: fd0b::1
  paths:
  - segmentLists:
    - segments: ["fcff:5::1"]
`

// manifest returns a ConfigMap of keys and their texts. The first text starts on line 7.
func manifest(name string, data ...string) string {
	text := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n", name)
	for i := 0; i < len(data); i += 2 {
		text += "  " + data[i] + ": |\n"
		for line := range strings.Lines(data[i+1]) {
			text += "    " + strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	return text
}

func ownManifest(node, text string) string { return manifest(NodeConfigMap(node), NodeKey, text) }

func joined(documents ...string) string { return strings.Join(documents, "---\n") }

// edit replaces the first occurrence of something that must occur.
func edit(text, old, replacement string) string {
	if !strings.Contains(text, old) {
		panic("the fixture lacks " + old)
	}
	return strings.Replace(text, old, replacement, 1)
}

var addr = netip.MustParseAddr

func mustParse(t testing.TB, text string) []Document {
	t.Helper()
	documents, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents
}

var ignorePlaces = cmp.Options{cmpopts.IgnoreFields(Document{}, "Line"), cmpopts.IgnoreFields(ConfigMap{}, "Places")}

func wantEqual[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateComparable(netip.Addr{}))...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, start string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), start) {
		t.Errorf("got the error\n\t%v\nwant one that starts\n\t%s", err, start)
	}
}
