package injector

import (
	"fmt"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
)

var (
	ip    = netip.MustParseAddr
	trio  = roster{peerAt("a", "fd00::a"), peerAt("b", "fd00::b"), peerAt("c", "fd00::c")}
	later = peerAt("d", "fd00::d")
)

func peerAt(name, address string) Peer { return Peer{name, bgp.Peer{Address: ip(address)}} }

func nlri(distinguisher uint32) bgp.PolicyKey {
	return bgp.PolicyKey{Distinguisher: distinguisher, Endpoint: ip("fd00::c")}
}

// tunnel is what an SRv6-PI file gives. Its one segment, fc00::VIA, tells it from others.
func tunnel(distinguisher uint32, via int) Edit {
	return Edit{Place: "pi.yaml: line 1", Route: &bgp.Policy{
		PolicyKey: nlri(distinguisher), Preference: 100,
		Lists: []bgp.List{{Weight: 1, Segments: []bgp.Segment{{SID: ip(waypoint(via))}}}},
	}}
}

func waypoint(via int) string { return fmt.Sprintf("fc00::%d", via) }

func candidate(via int, preference, discriminator int64) v1alpha1.CandidatePath {
	return v1alpha1.CandidatePath{
		Preference: &preference, Discriminator: discriminator,
		SegmentLists: []v1alpha1.SegmentList{{Segments: []v1alpha1.IPv6Address{v1alpha1.IPv6Address(waypoint(via))}}},
	}
}

func srPolicy(name string, paths ...v1alpha1.CandidatePath) Edit {
	return Edit{Place: "ours.yaml: line 3", SRPolicy: &v1alpha1.SRPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.SRPolicySpec{Endpoint: "c", Paths: paths},
	}}
}

func with(edit Edit, alter func(*v1alpha1.SRPolicySpec)) Edit {
	edit.SRPolicy = edit.SRPolicy.DeepCopy()
	alter(&edit.SRPolicy.Spec)
	return edit
}

func selecting(edit Edit, operator metav1.LabelSelectorOperator, names ...string) Edit {
	return with(edit, func(spec *v1alpha1.SRPolicySpec) {
		spec.Headends = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "kubernetes.io/hostname", Operator: operator, Values: names},
		}}
	})
}

func withdrawal(edit Edit) Edit { return Edit{Place: edit.Place, Withdraw: edit.Subject()} }

// to makes a change for some headends, separated by spaces.
func to(headends string, edits ...Edit) Change {
	return Change{Headends: strings.Fields(headends), Edits: edits}
}

// spell writes a route as DISTINGUISHER:VIA, and then any route targets.
func spell(route *bgp.Policy) string {
	text := fmt.Sprintf("%d:%s", route.Distinguisher, strings.TrimPrefix(route.Lists[0].Segments[0].SID.String(), "fc00::"))
	for _, target := range route.Headends {
		text += ">" + target.String()
	}
	return text
}

func spellAll(routes []*bgp.Policy) string {
	var texts []string
	for _, route := range routes {
		texts = append(texts, spell(route))
	}
	return strings.Join(texts, " ")
}

func (t table) sends(peer Peer) []*bgp.Policy { return policies(routesFor(peer, t.entries())) }
