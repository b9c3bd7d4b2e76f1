package injector

import (
	"math"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
)

var addresses = cmpopts.EquateComparable(netip.Addr{})

func after(t *testing.T, changes ...Change) *draft {
	t.Helper()
	d := &draft{}
	for _, change := range changes {
		var err error
		if d, err = d.apply(change, trio); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func TestWhoIsSentWhat(t *testing.T) {
	const in, notIn = metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn
	one, other := srPolicy("p", candidate(1, 100, 7)), srPolicy("p", candidate(2, 100, 7))
	for name, test := range map[string]struct {
		changes []Change
		// want is for a, b, c, and a peer that is configured later.
		want [4]string
	}{
		"all":            {[]Change{to("", tunnel(4, 1))}, [4]string{"4:1", "4:1", "4:1", "4:1"}},
		"name, address":  {[]Change{to("a FD00:0::B", tunnel(4, 1))}, [4]string{"4:1", "4:1"}},
		"one, then more": {[]Change{to("a", tunnel(4, 1)), to("b", tunnel(4, 1))}, [4]string{"4:1", "4:1"}},
		"all, then replaced for one": {
			[]Change{to("", tunnel(4, 1)), to("b", tunnel(4, 2))}, [4]string{"4:1", "4:2", "4:1", "4:1"},
		},
		"all, then withdrawn from one": {
			[]Change{to("", tunnel(4, 1)), to("b", withdrawal(tunnel(4, 1)))}, [4]string{"4:1", "", "4:1", "4:1"},
		},
		"a withdrawn replacement does not bring back the first": {
			[]Change{to("", tunnel(4, 1)), to("b", tunnel(4, 2)), to("b", withdrawal(tunnel(4, 2)))}, [4]string{"4:1", "", "4:1", "4:1"},
		},
		"one, then replaced for all": {
			[]Change{to("b", tunnel(4, 2)), to("", tunnel(4, 1))}, [4]string{"4:1", "4:1", "4:1", "4:1"},
		},
		"everything withdrawn from one": {
			[]Change{to("a b", tunnel(4, 1), one), {Headends: []string{"a"}, WithdrawAll: true}}, [4]string{"", "4:1 7:1"},
		},
		"everything withdrawn": {[]Change{to("a", tunnel(4, 1)), to("10.0.0.1", one), {WithdrawAll: true}}, [4]string{}},
		"a changed SRPolicy leaves no route behind": {
			[]Change{to("", srPolicy("p", candidate(1, 100, 1), candidate(2, 100, 2))), to("", selecting(other, in, "b"))}, [4]string{"", "7:2"},
		},
		"a selector that leaves out":  {[]Change{to("", selecting(one, notIn, "b"))}, [4]string{"7:1", "", "7:1", "7:1"}},
		"a selector within --headend": {[]Change{to("b c", selecting(one, in, "a", "b"))}, [4]string{"", "7:1"}},
		"router IDs add up": {
			[]Change{to("10.0.0.2 10.0.0.3", one), to("10.0.0.1", one), to("10.0.0.3", withdrawal(one))},
			[4]string{"7:1>10.0.0.1>10.0.0.2", "7:1>10.0.0.1>10.0.0.2", "7:1>10.0.0.1>10.0.0.2", "7:1>10.0.0.1>10.0.0.2"},
		},
		"router IDs with different paths need different NLRIs": {
			[]Change{to("10.0.0.1 10.0.0.2", one), to("10.0.0.2", other)},
			[4]string{"6:2>10.0.0.2 7:1>10.0.0.1", "6:2>10.0.0.2 7:1>10.0.0.1", "6:2>10.0.0.2 7:1>10.0.0.1", "6:2>10.0.0.2 7:1>10.0.0.1"},
		},
		"one headend's paths do not renumber another's": {
			[]Change{to("a", one), to("b", srPolicy("q", candidate(2, 100, 7)))}, [4]string{"7:1", "7:2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := after(t, test.changes...)
			for i, peer := range append(trio[:3:3], later) {
				if got := spellAll(d.sends(peer)); got != test.want[i] {
					t.Errorf("%s is sent %q, want %q", peer.Name, got, test.want[i])
				}
			}
		})
	}
}

func TestDistinguishers(t *testing.T) {
	for want, edits := range map[string][]Edit{
		"1000000100:2 1000000200:1": {srPolicy("p", candidate(1, 200, 0), candidate(2, 100, 0))},
		"3:2 9:1":                   {srPolicy("p", candidate(1, 100, 9), candidate(2, 100, 3))},
		"1000000098:3 1000000099:2 1000000100:1": {
			srPolicy("q", candidate(3, 100, 0)), srPolicy("p", candidate(1, 100, 0), candidate(2, 100, 0)),
		},
		"1:1 2:2":                   {srPolicy("p", candidate(1, 100, 0), candidate(2, 100, 1))},
		"3:2 4:1":                   {tunnel(4, 1), srPolicy("p", candidate(2, 100, 4))},
		"0:3 1:1 2:2":               {tunnel(0, 3), tunnel(1, 1), srPolicy("p", candidate(2, 100, 1))},
		"4294967294:2 4294967295:1": {srPolicy("p", candidate(1, 100, math.MaxUint32), candidate(2, 100, math.MaxUint32))},
	} {
		if got := spellAll(after(t, to("", edits...)).sends(trio[0])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnSRPolicyBecomesStrictRoutes(t *testing.T) {
	edit := with(srPolicy("via-south"), func(spec *v1alpha1.SRPolicySpec) {
		spec.Headends = &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/hostname": "a"}}
		spec.Color, spec.DropUponInvalid, spec.BindingSID = 30, true, "cafe::1"
		spec.Paths = []v1alpha1.CandidatePath{{Name: "south", Discriminator: 5, SegmentLists: []v1alpha1.SegmentList{
			{Weight: ptr.To[int64](3), Segments: []v1alpha1.IPv6Address{"fc00::1", "fc00::2"}},
			{Segments: []v1alpha1.IPv6Address{"fc00::3"}},
		}}}
	})
	want := bgp.Policy{
		PolicyKey: bgp.PolicyKey{Distinguisher: 5, Color: 30, Endpoint: ip("fd00::c")}, NoAdvertise: true,
		Preference: 100, Name: "via-south", PathName: "south", BindingSID: ip("cafe::1"), DropUponInvalid: true,
		Lists: []bgp.List{
			{Weight: 3, Segments: []bgp.Segment{{SID: ip("fc00::1")}, {SID: ip("fc00::2")}}},
			{Weight: 1, Segments: []bgp.Segment{{SID: ip("fc00::3")}}},
		},
	}
	if diff := cmp.Diff([]*bgp.Policy{&want}, after(t, to("", edit)).sends(trio[0]), addresses); diff != "" {
		t.Errorf("to a peer (-want +got):\n%s", diff)
	}

	// A reflector would not pass on a route with NO_ADVERTISE.
	edit.SRPolicy.Spec.Headends, want.NoAdvertise, want.Headends = nil, false, []netip.Addr{ip("10.0.0.1")}
	if diff := cmp.Diff([]*bgp.Policy{&want}, after(t, to("10.0.0.1", edit)).sends(trio[0]), addresses); diff != "" {
		t.Errorf("to a router ID (-want +got):\n%s", diff)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	type spec = v1alpha1.SRPolicySpec
	good := srPolicy("p", candidate(1, 100, 0))
	start := after(t, to("a", srPolicy("direct", candidate(1, 100, 0))), to("10.0.0.1", srPolicy("reflected", candidate(1, 100, 0))))
	for want, change := range map[string]Change{
		`--headend: "e" is not one of the injector's peers (a, b, c)`: to("e", good),
		`--headend: "fd00::e" is not one`:                             to("fd00::e", good),
		"a is a peer, and 10.0.0.1 is not":                            to("a 10.0.0.1", good),
		"pi.yaml: line 1: 10.0.0.1 is no peer":                        to("10.0.0.1", tunnel(4, 1)),
		"ours.yaml: line 3: spec.family: cannot be said in BGP":       to("", good, with(good, func(s *spec) { s.Family = "IPv4" })),
		"spec.encapsulation: H.Encaps.Red cannot be said in BGP":      to("", with(good, func(s *spec) { s.Encapsulation = "H.Encaps.Red" })),
		"spec.endpointRouter: cannot be said in BGP":                  to("", with(good, func(s *spec) { s.Endpoint, s.EndpointRouter = "", "r8" })),
		"spec.headendRouter: cannot be said in BGP":                   to("", with(good, func(s *spec) { s.HeadendRouter = "r3" })),
		"spec.probe: cannot be said in BGP":                           to("", with(good, func(s *spec) { s.Probe = new(bool) })),
		"spec.preferFaster: cannot be said in BGP":                    to("", with(good, func(s *spec) { s.PreferFaster = true })),
		"spec.paths[0].segmentLists[0].returnSegments: cannot": to("", with(good, func(s *spec) {
			s.Paths[0].SegmentLists[0].ReturnSegments = []v1alpha1.IPv6Address{}
		})),
		`spec.endpoint: "e" is not one`: to("", with(good, func(s *spec) { s.Endpoint = "e" })),
		`spec.headends: the label "zone" cannot be said in BGP`: to("", with(good, func(s *spec) {
			s.Headends = &metav1.LabelSelector{MatchLabels: map[string]string{"zone": "west"}}
		})),
		`spec.headends: "e" is not one`:                  to("", selecting(good, metav1.LabelSelectorOpIn, "a", "e")),
		"spec.headends: selects none":                    to("b", selecting(good, metav1.LabelSelectorOpIn, "a")),
		"spec.headends: selects peers by name":           to("10.0.0.1", selecting(good, metav1.LabelSelectorOpIn, "a")),
		"SRPolicy direct was injected for peers":         to("10.0.0.1", srPolicy("direct", candidate(2, 100, 0))),
		"SRPolicy reflected was injected for router IDs": to("a", withdrawal(srPolicy("reflected"))),
		"the edit is empty":                              to("", Edit{}),
	} {
		if _, err := start.apply(change, trio); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	second := tunnel(4, 2)
	second.Place = "pi.yaml: line 20"
	d := after(t, to("a", tunnel(5, 1)), to("b", tunnel(4, 1), second, withdrawal(tunnel(5, 1)), withdrawal(srPolicy("p"))))
	want := []string{
		"pi.yaml: line 20: overrides pi.yaml: line 1: both are the route to fd00::c with color 0 and distinguisher 4",
		"pi.yaml: line 1: nothing to withdraw: the route to fd00::c with color 0 and distinguisher 5 was injected only for other headends",
		"ours.yaml: line 3: nothing to withdraw: SRPolicy p is not injected",
		"a is no longer a peer; routes kept for it: 1",
	}
	if diff := cmp.Diff(want, append(d.warnings, d.strays(trio[1:])...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
