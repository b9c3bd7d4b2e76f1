package compat

import (
	"cmp"
	"math"
	"net/netip"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// The CRD's limits. The injector has no API server to apply them, or the defaults.
const (
	maxPaths      = 16
	maxWaypoints  = 32
	maxPathName   = 63
	maxRouterName = 255
)

var srPolicyType = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "SRPolicy"}

// readSRPolicy leaves out the status, and the metadata that an API server adds.
func readSRPolicy(object mapping) *v1alpha1.SRPolicy {
	metadata := readMetadata(object.only("apiVersion", "kind", "metadata", "spec", "status"))
	return &v1alpha1.SRPolicy{
		TypeMeta: srPolicyType,
		ObjectMeta: metav1.ObjectMeta{
			Name:        metadata.get("name").name(),
			Labels:      metadata.get("labels").textByKey(),
			Annotations: metadata.get("annotations").textByKey(),
		},
		Spec: readSpec(object.get("spec").required()),
	}
}

func readSpec(written value) v1alpha1.SRPolicySpec {
	m := written.fields("headends", "headendRouter", "endpoint", "endpointRouter", "color", "family", "dropUponInvalid",
		"bindingSID", "encapsulation", "probe", "preferFaster", "paths")
	full, reduced := string(v1alpha1.EncapsulationFull), string(v1alpha1.EncapsulationReduced)
	spec := v1alpha1.SRPolicySpec{
		Headends:        readSelector(m.get("headends")),
		HeadendRouter:   readRouter(m.get("headendRouter")),
		EndpointRouter:  readRouter(m.get("endpointRouter")),
		Color:           int64(m.get("color").uint32()),
		Family:          v1alpha1.Family(m.get("family").oneOf(srv6.IPv4.String(), srv6.IPv6.String())),
		DropUponInvalid: m.get("dropUponInvalid").boolean(),
		BindingSID:      apiAddress(m.get("bindingSID").sid()),
		Encapsulation:   v1alpha1.Encapsulation(cmp.Or(m.get("encapsulation").oneOf(full, reduced), full)),
		PreferFaster:    m.get("preferFaster").boolean(),
	}
	if m.get("probe").given() {
		spec.Probe = ptr.To(m.get("probe").boolean())
	}
	switch {
	case spec.EndpointRouter == "":
		spec.Endpoint = m.get("endpoint").required().endpoint()
	case m.get("endpoint").given():
		m.get("endpointRouter").failf("cannot go with an endpoint")
	case spec.BindingSID != "":
		m.get("bindingSID").failf("leads to one endpoint, so it cannot go with an endpointRouter")
	}
	if spec.Family != "" && spec.Color != 0 {
		m.get("family").failf("only an SRPolicy with no color can have a family")
	}
	for _, path := range m.get("paths").list(1, maxPaths) {
		spec.Paths = append(spec.Paths, readPath(path))
	}
	return spec
}

func readRouter(written value) v1alpha1.TopologyName {
	if utf8.RuneCountInString(written.text()) > maxRouterName {
		written.failf("may have %d characters, and has more", maxRouterName)
	}
	return v1alpha1.TopologyName(written.text())
}

func readPath(written value) v1alpha1.CandidatePath {
	m := written.fields("name", "preference", "discriminator", "segmentLists")
	path := v1alpha1.CandidatePath{
		Name:          m.get("name").text(),
		Preference:    numberOr(m.get("preference"), srv6.DefaultPreference),
		Discriminator: int64(m.get("discriminator").uint32()),
	}
	if utf8.RuneCountInString(path.Name) > maxPathName {
		m.get("name").failf("may have %d characters, and has more", maxPathName)
	}
	for _, item := range m.get("segmentLists").list(1, srv6.MaxLists) {
		fields := item.fields("weight", "segments", "returnSegments")
		list := v1alpha1.SegmentList{Weight: numberOr(fields.get("weight"), 1), Segments: readWaypoints(fields.get("segments").required())}
		if back := fields.get("returnSegments"); back.given() {
			list.ReturnSegments = readWaypoints(back)
		}
		path.SegmentLists = append(path.SegmentLists, list)
	}
	return path
}

func readWaypoints(written value) []v1alpha1.IPv6Address {
	waypoints := []v1alpha1.IPv6Address{}
	for _, segment := range written.list(0, maxWaypoints) {
		waypoints = append(waypoints, apiAddress(segment.sid()))
	}
	return waypoints
}

func readSelector(written value) *metav1.LabelSelector {
	if !written.given() {
		return nil
	}
	m := written.fields("matchLabels", "matchExpressions")
	selector := &metav1.LabelSelector{MatchLabels: m.get("matchLabels").textByKey()}
	for _, item := range m.get("matchExpressions").list(0, math.MaxInt) {
		fields := item.fields("key", "operator", "values")
		requirement := metav1.LabelSelectorRequirement{
			Key:      fields.get("key").required().text(),
			Operator: metav1.LabelSelectorOperator(fields.get("operator").required().oneOf("In", "NotIn", "Exists", "DoesNotExist")),
		}
		for _, choice := range fields.get("values").list(0, math.MaxInt) {
			requirement.Values = append(requirement.Values, choice.text())
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		written.failf("%.400s", err)
	}
	return selector
}

func numberOr(field value, fallback int64) *int64 {
	if !field.given() {
		return &fallback
	}
	number := int64(field.uint32())
	return &number
}

func apiAddress(addr netip.Addr) v1alpha1.IPv6Address {
	if !addr.IsValid() {
		return ""
	}
	return v1alpha1.IPv6Address(addr.String())
}
