package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/srv6"
)

var betaSIDs = ownManifest("beta", "localsids: {DT4: fcdd::b4, DT6: fcdd::b6}")

// lists returns a node's ConfigMap, from lines of the form "EGRESS TRAFFIC SEGMENT,SEGMENT [BSID]".
func lists(node string, lines ...string) string {
	text := "policies:\n"
	for _, line := range lines {
		words := append(strings.Fields(line), "")
		text += fmt.Sprintf("- {node: %q, traffic: %s, segment_list: [%s], bsid: %q}\n", words[0], words[1], words[2], words[3])
	}
	return ownManifest(node, text)
}

// route returns a route to beta's address, on one line.
func route(distinguisher, color uint32, waypoint, last string, behavior srv6.Behavior) string {
	return fmt.Sprintf("{nlri: {distinguisher: %d, color: %d, endpoint: fd0b::1}, segmentlist: {segments: [{sid: %s}, {sid: %s, behavior: %d}]}}\n",
		distinguisher, color, waypoint, last, behavior)
}

func headendOf(policy v1alpha1.SRPolicy) string {
	if policy.Spec.Headends == nil {
		return "*"
	}
	return policy.Spec.Headends.MatchLabels[corev1.LabelHostname]
}

func summary(policy v1alpha1.SRPolicy) string {
	spec, path := policy.Spec, policy.Spec.Paths[0]
	return strings.Join(strings.Fields(fmt.Sprintln(policy.Name+":", headendOf(policy), spec.Endpoint, spec.Family,
		path.SegmentLists[0].Segments, path.Discriminator, spec.BindingSID)), " ")
}

func TestConvert(t *testing.T) {
	const withdrawal = "{nlri: {distinguisher: 2, color: 9, endpoint: fd0b::1}, iswithdraw: true}\n"
	for name, c := range map[string]struct {
		documents, headends, want []string
		// notes has the end of each.
		notes []string
	}{
		"families with the same waypoints join, and localsids name the endpoint": {
			documents: []string{lists("alpha", "fd0b::1 IPv6 fcff::5,fcdd::b6 cafe::6", "beta IPv4 fcff::5,fcdd::b4 cafe::4"), betaSIDs},
			want:      []string{"alpha-to-beta: alpha beta [fcff::5] 0"},
			notes:     []string{"allocates: beta", "one SRPolicy: alpha-to-beta (cafe::4, cafe::6)"},
		},
		"families that differ stay apart, with their binding SIDs": {
			documents: []string{lists("alpha", "fd0b::1 IPv4 fcff::5,fcdd::b4 cafe::4", "fd0b::1 IPv6 fcdd::b6 cafe::6")},
			want:      []string{"alpha-to-fd0b--1-ipv4: alpha fd0b::1 IPv4 [fcff::5] 0 cafe::4", "alpha-to-fd0b--1-ipv6: alpha fd0b::1 IPv6 [] 0 cafe::6"},
		},
		"the first list wins, however its egress is named": {
			documents: []string{lists("alpha", "fd0b::1 IPv4 fcff::5,fcdd::b4", "beta IPv4 fcff::6,fcdd::b4")},
			want:      []string{"alpha-to-beta-ipv4: alpha beta IPv4 [fcff::5] 1", "alpha-to-beta-ipv4-2: alpha beta IPv4 [fcff::6] 0"},
		},
		"a SID that two nodes serve names neither": {
			documents: []string{lists("alpha", "fd0b::1 IPv4 fcdd::b4", "zeta IPv4 fcdd::b4"), betaSIDs, edit(betaSIDs, "beta", "zeta")},
			want:      []string{"alpha-to-fd0b--1-ipv4: alpha fd0b::1 IPv4 [] 0", "alpha-to-zeta-ipv4: alpha zeta IPv4 [] 0"},
			notes:     []string{"allocates: beta, zeta", "reach the other: fcdd::b4 of zeta, fcdd::b6 of zeta"},
		},
		"the endpoint's address belongs to the tunnel": {
			documents: []string{lists("alpha", "fd0b:: IPv4 fcff::5,'fd0b::',fcdd::b4")},
			want:      []string{"alpha-to-fd0b-ipv4: alpha fd0b:: IPv4 [fcff::5] 0"},
		},
		"a node's own ConfigMap wins, and of those the last": {
			documents: []string{lists("alpha", "beta IPv4 fcff::7,fcdd::b4"), lists("alpha", "beta IPv4 fcff::5,fcdd::b4"), manifest(SharedConfigMap, "alpha", entryText)},
			want:      []string{"alpha-to-beta-ipv4: alpha beta IPv4 [fcff::5] 0"},
			notes:     []string{"last counts: srv6-config-alpha", "of its own: alpha"},
		},
		"routes are replaced and withdrawn in order": {
			documents: []string{route(1, 9, "fcff::4", "fcdd::b6", 18), route(2, 9, "fcff::5", "fcdd::b6", 18), route(1, 9, "fcff::6", "fcdd::b6", 18), withdrawal},
			want:      []string{"to-fd0b--1-c9-d1: * fd0b::1 IPv6 [fcff::6] 1"},
			notes:     []string{"same nlri: file: line 1: segmentlist.segments[1]", "delete no SRPolicy: file: line 7"},
		},
		"routes go to the headends given": {
			documents: []string{route(3, 9, "fcff::5", "fcdd::b4", 19), betaSIDs},
			headends:  []string{"gamma", "alpha", "beta", "gamma"},
			want:      []string{"alpha-to-fd0b--1-c9-d3: alpha beta IPv4 [fcff::5] 3", "gamma-to-fd0b--1-c9-d3: gamma beta IPv4 [fcff::5] 3"},
			notes:     []string{"allocates: beta", "to itself are left out: file: line 1: segmentlist.segments[1]"},
		},
		"a list that may not work gets a note": {
			documents: []string{lists("alpha", "beta IPv4 a::1,a::2,a::3,a::4,fcdd::b4", "beta IPv6 a::1,a::2,a::3,a::4,a::5,a::6"), betaSIDs},
			want:      []string{"alpha-to-beta-ipv4: alpha beta IPv4 [a::1 a::2 a::3 a::4] 0", "alpha-to-beta-ipv6: alpha beta IPv6 [a::1 a::2 a::3 a::4 a::5] 0"},
			notes:     []string{"allocates: beta", "all the same: file: line 9: policies[1].segment_list[5]", "of 6, so raise it: alpha-to-beta-ipv6 (needs 7)"},
		},
		"an SRPolicy is passed on, and keeps its name": {
			documents: []string{lists("alpha", "beta IPv4 fcdd::b4"), edit(policyText, "via-r5", "alpha-to-beta-ipv4")},
			want:      []string{"alpha-to-beta-ipv4: fd0b::1 [fcff:5::1] 0", "alpha-to-beta-ipv4-2: alpha beta IPv4 [] 0"},
		},
		"a listing has other ConfigMaps in it": {
			documents: []string{"kind: List\nitems:\n" + strings.Repeat("- {kind: ConfigMap, metadata: {name: ca}, data: {a: b}}\n", 8)},
			notes:     []string{"left out: ca, ca, ca, ca, ca, ca and 2 more"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			conversion, err := Convert([]File{{"file", mustParse(t, joined(c.documents...))}}, ConvertOptions{Headends: c.headends, MaxSegments: 6})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, policy := range conversion.SRPolicies {
				got = append(got, summary(policy))
			}
			wantEqual(t, c.want, got)
			if !slices.EqualFunc(conversion.Notes, c.notes, strings.HasSuffix) {
				t.Errorf("the notes are %q, and should end in %q", conversion.Notes, c.notes)
			}
		})
	}
}

func TestConvertRefusesAListThatWouldChangeItsMeaning(t *testing.T) {
	const first, second = "file: line 8: policies[0].segment_list[0]: ", "file: line 9: policies[1].segment_list[0]: "
	gammaSIDs := ownManifest("gamma", "localsids: {DT6: fcdd::c6}")
	for _, c := range []struct{ text, want string }{
		{joined(lists("alpha", "fd0b::1 IPv4 fcdd::b6"), betaSIDs), first + "fcdd::b6 ends a list for IPv4, but is an End.DT6 SID (file: line 10: localsids of beta)"},
		{lists("alpha", "beta IPv6 fcdd::b6", "beta IPv4 fcdd::b6"), second + "fcdd::b6 ends a list for IPv4"},
		{joined(route(1, 9, "fcff::5", "fcdd::b6", 18), route(1, 9, "fcff::5", "fcdd::b6", 19)), "file: line 3: segmentlist.segments[1]: fcdd::b6 ends a list for IPv4"},
		{route(1, 9, "fcff::5", "fcff::6", 1), "file: line 1: segmentlist.segments[1]: the last segment's behavior must be 19 (End.DT4) or 18 (End.DT6)"},
		{joined(lists("alpha", "gamma IPv4 fcdd::b4"), betaSIDs), first + "fcdd::b4 ends a list to gamma, but is a SID of beta"},
		{joined(lists("alpha", "fd0b::1 IPv4 fcdd::b4", "fd0b::1 IPv6 fcdd::c6"), betaSIDs, gammaSIDs), second + "this list to fd0b::1 ends in a SID of gamma, but another"},
		{joined(lists("alpha", "fd0b::1 IPv4 fcdd::b4", "fd0c::1 IPv6 fcdd::b6"), betaSIDs), second + "this list to fd0c::1 ends in a SID of beta, but so does"},
		{lists("alpha", "beta IPv4 "+strings.Repeat("fcff::5,", 33)+"fcdd::b4"), "file: line 8: policies[0].segment_list[33]: the list has 33 waypoints"},
		{lists(strings.Repeat("a", 64), "beta IPv4 fcdd::b4"), first + "the headend"},
	} {
		_, err := Convert([]File{{"file", mustParse(t, c.text)}}, ConvertOptions{MaxSegments: 6})
		wantError(t, err, c.want)
	}
}

// On a headend, each family must meet the same lists in the same order, with no tie left to the names.
func TestConvertKeepsTheOrderOfCompetingLists(t *testing.T) {
	type drawn struct {
		family               srv6.Family
		waypoint             string
		distinguisher, color uint32
	}
	list := rapid.Custom(func(t *rapid.T) drawn {
		return drawn{
			rapid.SampledFrom(srv6.Families).Draw(t, "family"), rapid.SampledFrom([]string{"a::1", "a::2", "a::3"}).Draw(t, "waypoint"),
			rapid.SampledFrom([]uint32{0, 1, 5, 1<<32 - 2, 1<<32 - 1}).Draw(t, "distinguisher"), rapid.Uint32Range(1, 3).Draw(t, "color"),
		}
	})
	proptest.Check(t, func(r *rapid.T) {
		configured := rapid.SliceOfN(list, 0, 5).Draw(r, "configured")
		injected := rapid.SliceOfNDistinct(list, 0, 6, func(d drawn) [2]uint32 { return [2]uint32{d.distinguisher, d.color} }).Draw(r, "injected")
		var lines, documents []string
		for _, d := range configured {
			lines = append(lines, fmt.Sprintf("beta %s %s,fcdd::b%d", d.family, d.waypoint, d.family))
		}
		for _, d := range injected {
			documents = append(documents, route(d.distinguisher, d.color, d.waypoint, fmt.Sprintf("fcdd::b%d", d.family), d.family.Decapsulation()))
		}
		options := ConvertOptions{Headends: rapid.SampledFrom([][]string{nil, {"alpha"}}).Draw(r, "headends"), MaxSegments: 6}
		conversion, err := Convert([]File{{"file", mustParse(t, joined(append(documents, lists("alpha", lines...), betaSIDs)...))}}, options)
		if err != nil {
			r.Fatal(err)
		}

		slices.SortFunc(injected, func(a, b drawn) int {
			return cmp.Or(cmp.Compare(b.distinguisher, a.distinguisher), cmp.Compare(a.color, b.color))
		})
		discriminator := func(p v1alpha1.SRPolicy) int64 { return p.Spec.Paths[0].Discriminator }
		slices.SortFunc(conversion.SRPolicies, func(a, b v1alpha1.SRPolicy) int { return cmp.Compare(discriminator(b), discriminator(a)) })
		for _, family := range srv6.Families {
			var want, got []string
			for _, d := range slices.Concat(configured, injected) {
				if d.family == family {
					want = append(want, d.waypoint)
				}
			}
			above := int64(1 << 32)
			for _, p := range conversion.SRPolicies {
				if p.Spec.Family == "" || string(p.Spec.Family) == family.String() {
					if discriminator(p) >= above {
						r.Fatalf("%s ties or is out of range", summary(p))
					}
					got, above = append(got, string(p.Spec.Paths[0].SegmentLists[0].Segments[0])), discriminator(p)
				}
			}
			if !slices.Equal(want, got) {
				r.Fatalf("%s has the order %v, want %v", family, got, want)
			}
		}
	})
}
