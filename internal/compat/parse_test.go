package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

var routeKey = bgp.PolicyKey{Distinguisher: 7, Color: 21, Endpoint: addr("fd0b::1")}

func TestARouteKeepsOnlyWhatHasAMeaning(t *testing.T) {
	want := bgp.Policy{
		PolicyKey: routeKey, NextHop: addr("fd0b::2"), Preference: 100, BindingSID: addr("cafe::b6"),
		Lists: []bgp.List{{Weight: 1, Segments: []bgp.Segment{{SID: addr("fcff:5::1")}, {SID: addr("fcdd::b6"), Behavior: srv6.EndDT6}}}},
	}
	wantEqual(t, []Document{{Line: 1, Injection: &Injection{Route: want}}}, mustParse(t, routeText))
	wantEqual(t, 3, mustParse(t, edit(routeText, "weight: 0", "weight: 3"))[0].Injection.Route.Lists[0].Weight)
}

func TestAWithdrawalIsItsKey(t *testing.T) {
	for _, text := range []string{edit(routeText, "false", "true"), "nlri: {distinguisher: 7, color: 21, endpoint: fd0b::1}\niswithdraw: yes"} {
		wantEqual(t, &Injection{Route: bgp.Policy{PolicyKey: routeKey}, Withdraw: true}, mustParse(t, text)[0].Injection)
	}
}

func TestAnSRPolicyGetsTheDefaultsOfItsCRD(t *testing.T) {
	wantEqual(t, v1alpha1.SRPolicySpec{
		Headends: &metav1.LabelSelector{MatchLabels: map[string]string{"zone": "east"}},
		Endpoint: "fd0b::1", Encapsulation: v1alpha1.EncapsulationFull,
		Paths: []v1alpha1.CandidatePath{{
			Preference:   ptr.To[int64](100),
			SegmentLists: []v1alpha1.SegmentList{{Weight: ptr.To[int64](1), Segments: []v1alpha1.IPv6Address{"fcff:5::1"}}},
		}},
	}, mustParse(t, policyText)[0].SRPolicy.Spec)
}

func TestEveryFieldOfAnSRPolicyIsRead(t *testing.T) {
	list := v1alpha1.SegmentList{Weight: ptr.To[int64](0), Segments: []v1alpha1.IPv6Address{}, ReturnSegments: []v1alpha1.IPv6Address{}}
	path := v1alpha1.CandidatePath{Name: "no", Preference: ptr.To[int64](0), Discriminator: 1<<32 - 1, SegmentLists: []v1alpha1.SegmentList{list}}
	full := v1alpha1.SRPolicySpec{
		Headends: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "zone", Operator: "In", Values: []string{"1"}}}},
		Endpoint: "beta", Color: 9, Family: v1alpha1.FamilyIPv4, DropUponInvalid: true, BindingSID: "cafe::",
		Encapsulation: v1alpha1.EncapsulationReduced, Paths: []v1alpha1.CandidatePath{path},
		HeadendRouter: "r3", EndpointRouter: "r8", Probe: ptr.To(false), PreferFaster: true,
	}
	for _, part := range []reflect.Value{reflect.ValueOf(full), reflect.ValueOf(path), reflect.ValueOf(list)} {
		for i := range part.NumField() {
			if part.Field(i).IsZero() {
				t.Errorf("%s.%s is new: read it, and set it here", part.Type(), part.Type().Field(i).Name)
			}
		}
	}
	coloured, ofOneFamily := full, full
	coloured.Family, coloured.Endpoint, coloured.BindingSID = "", "", ""
	ofOneFamily.Color, ofOneFamily.EndpointRouter = 0, ""
	for _, spec := range []v1alpha1.SRPolicySpec{coloured, ofOneFamily} {
		want := v1alpha1.SRPolicy{TypeMeta: srPolicyType, ObjectMeta: metav1.ObjectMeta{Name: "all", Labels: map[string]string{"a": "b"}}, Spec: spec}
		stored := want
		stored.UID, stored.Generation, stored.Status.ActiveHeadends = "1-2", 3, 4
		text, err := yaml.Marshal(stored)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, &want, mustParse(t, string(text))[0].SRPolicy)
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	parts := []string{ownManifest("alpha", entryText), manifest(SharedConfigMap, "alpha", entryText, "beta", "node: beta"), policyText, routeText}
	clean := joined(parts...)
	want := mustParse(t, clean)
	wantEqual(t, map[string]NodeConfig{"alpha": entryConfig, "beta": {}}, want[1].ConfigMap.Nodes)
	wantEqual(t, []int{1, 24, 49, 60}, []int{want[0].Line, want[1].Line, want[2].Line, want[3].Line})

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	var objects []json.RawMessage
	for _, part := range parts {
		object, err := yaml.YAMLToJSON([]byte(part))
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	items, err := json.MarshalIndent(objects[:3], "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           utf16,
		"byte-order marks": "\ufeff" + strings.Join(parts, "\ufeff---\n\ufeff"),
		"upper case":       strings.NewReplacer("fcff", "FCFF", "fd0b", "FD0B", "cafe", "CAFE").Replace(clean),
		"empty documents":  "---\n" + strings.Join(parts, "---\n# nothing\n---\n") + "---\n",
		"other numerals":   edit(edit(clean, "color: 21", "color: 0x15"), "distinguisher: 7", "distinguisher: 7.0"),
		"JSON":             joined(fmt.Sprintf(`{"apiVersion": "v1", "kind": "List", "metadata": {}, "items": %s}`+"\n", items), string(objects[3])),
		"a bare entry":     joined(entryText, parts[1], parts[2], parts[3]),
	} {
		t.Run(name, func(t *testing.T) { wantEqual(t, want, mustParse(t, text), ignorePlaces) })
	}
}

func TestABrokenFileNamesItsLineAndField(t *testing.T) {
	route := func(old, replacement string) string { return edit(routeText, old, replacement) }
	policy := func(old, replacement string) string { return edit(policyText, old, replacement) }
	broken := edit(entryText, "fcff:6::1", "r6")
	for _, c := range []struct{ text, want string }{
		{"# nothing\n---\n", "the file holds no documents"},
		{"- nlri: {}", "line 1: must be a mapping, not a list"},
		{joined(routeText, "apiVersion: v1\nkind: Secret"), `line 26: kind: "Secret" is not a kind that Sixlane reads`},
		{"kind: List\nitems:\n- {apiVersion: v1}", "line 3: items[0].kind: is missing"},
		{joined(routeText, routeText, route("  safi", " safi"), routeText), "line 60: not valid YAML"},
		{"{\n\"nlri\": {\n\"color\": 1\n\"endpoint\": \"fd0b::1\"\n}\n}", "line 3: not valid YAML: did not find expected ','"},

		{route("iswithdraw", "isWithdraw"), "line 5: isWithdraw: is not a field here"},
		{route("false", "maybe"), `line 5: iswithdraw: "maybe" is not true or false`},
		{route("21", "4294967296"), `line 3: nlri.color: "4294967296" is not a whole number from 0 to 4294967295`},
		{route("21", "021"), "line 3: nlri.color: 021 is 17 to YAML, which reads it as octal"},
		{route("21", ""), "line 3: nlri.color: is missing"},
		{route("fd0b::1", "10.0.0.2"), `line 4: nlri.endpoint: "10.0.0.2" is not an IPv6 address`},
		{route("afi: 2", "afi: 1"), "line 11: family.afi: is 1, and must be 2"},
		{route("73", "1"), "line 12: family.safi: is 1, and must be 73"},
		{route("sid: fcdd::b6", "sid:"), "line 19: segmentlist.segments[1].sid: is missing"},
		{route("fd0b::2", "beta"), `line 23: nexthop: "beta" is not an IP address`},
		{"nlri: {endpoint: fd0b::1}", "line 1: segmentlist: is missing"},

		{policy("v1alpha1", "v2"), `line 1: apiVersion: "sixlane.dev/v2" is not sixlane.dev/v1alpha1`},
		{policy("via-r5", "Via_r5"), `line 4: metadata.name: "Via_r5" is not a name`},
		{policy("east", "far east"), "line 6: spec.headends: "},
		{policy("  paths", "  colour: 1\n  paths"), "line 8: spec.colour: is not a field here"},
		{policy("  paths", "  color: 1\n  family: IPv4\n  paths"), "line 9: spec.family: only an SRPolicy with no color"},
		{policy("  paths", "  encapsulation: red\n  paths"), `line 8: spec.encapsulation: "red" is not H.Encaps or H.Encaps.Red`},
		{policy(`segments: ["fcff:5::1"]`, "weight: 1"), "line 10: spec.paths[0].segmentLists[0].segments: is missing"},
		{policy("[", "["+strings.Repeat("fcff::1, ", 32)), "line 10: spec.paths[0].segmentLists[0].segments: has 33 items"},
		{policyText + strings.Repeat("    - segments: []\n", 8), "line 9: spec.paths[0].segmentLists: has 9 items"},
		{policyText + strings.Repeat("  - segmentLists: [segments: []]\n", 16), "line 8: spec.paths: has 17 items"},
		{policyText + "  endpointRouter: r8", "line 11: spec.endpointRouter: cannot go with an endpoint"},
		{policyText + "    name: " + strings.Repeat("n", 64), "line 11: spec.paths[0].name: may have 63 characters"},

		{ownManifest("alpha", broken), `line 22: policies[1].segment_list[0]: "r6" is not an IPv6 address`},
		{ownManifest("alpha", edit(entryText, "    traffic: IPv4", "   traffic: IPv4")), "line 19: not valid YAML"},
		{manifest(SharedConfigMap, "beta", "node: beta", "alpha", broken), "line 24: policies[1].segment_list[0]"},
		{manifest(SharedConfigMap) + fmt.Sprintf("  alpha: %q", broken), "line 6: data.alpha: line 16: policies[1].segment_list[0]"},
		{manifest(SharedConfigMap) + "  alpha:\n    node: alpha", `line 6: data.alpha: must be text: put "|" after the key`},
		{manifest(SharedConfigMap, "alpha", "# later"), "line 7: the entry of alpha is empty"},
		{manifest(SharedConfigMap, "Alpha", "{}"), "line 6: data.Alpha: the key is not a node's name"},
		{manifest("srv6-config-alpha", "alpha", entryText), "line 5: data.srv6: is missing"},
		{manifest("srv6-alpha", NodeKey, entryText), `line 4: metadata.name: "srv6-alpha" is neither srv6-config-NODE nor srv6-config`},

		{"bsid: " + strings.Repeat("x", maxDocumentSize), "line 1: a document may have 16 MiB"},
	} {
		_, err := Parse([]byte(c.text))
		wantError(t, err, c.want)
	}
	_, err := Parse(make([]byte, MaxFileSize+1))
	wantError(t, err, "a file may have 128 MiB")
}

func BenchmarkParse100000Routes(b *testing.B) {
	file := []byte(strings.Repeat(routeText+"---\n", 100_000))
	for b.Loop() {
		if documents, err := Parse(file); len(documents) != 100_000 {
			b.Fatal(len(documents), err)
		}
	}
}

func TestADatabaseIsKnownWhateverEndsItsLines(t *testing.T) {
	database, err := os.ReadFile("isis/testdata/frr-8.4.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		if documents, err := Parse([]byte(strings.ReplaceAll(string(database), "\n", end))); err != nil || documents[0].ISIS == nil {
			t.Errorf("with %q: %+v, %v", end, documents, err)
		}
	}
}
