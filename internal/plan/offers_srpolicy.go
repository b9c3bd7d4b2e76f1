package plan

import (
	"cmp"
	"fmt"
	"net/netip"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

func (o offers) offerSRPolicies() {
	for _, policy := range o.srPolicies {
		// The controller reports a bad selector; no headend can know that it was meant.
		selector, err := NodeSelector(policy.Spec.Headends)
		if err != nil || !selector.Matches(labels.Set(o.labels)) {
			continue
		}
		c := o.contestFor(policy.Spec.Endpoint, uint32(policy.Spec.Color))
		if c == nil {
			continue
		}
		for i := range policy.Spec.Paths {
			c.paths = append(c.paths, o.readPath(policy, i, c.endpoint))
		}
		if policy.Spec.DropUponInvalid {
			c.dropUponInvalid[srv6.ParseFamily(string(policy.Spec.Family))] = true
		}
	}
}

func (o offers) readPath(policy SRPolicy, index int, to *endpoint) candidate {
	written := policy.Spec.Paths[index]
	path := candidate{
		source:  policy.Source,
		name:    cmp.Or(written.Name, fmt.Sprintf("paths[%d]", index)),
		family:  srv6.ParseFamily(string(policy.Spec.Family)),
		reduced: policy.Spec.Encapsulation == v1alpha1.EncapsulationReduced,
		rank: srv6.Rank{
			Preference:    uint32(ptr.Deref(written.Preference, srv6.DefaultPreference)),
			Origin:        srv6.OriginConfiguration,
			Discriminator: uint32(written.Discriminator),
			Name:          fmt.Sprintf("%s %03d", policy.Source.Name, index),
		},
	}
	path.bindingSID, _ = netip.ParseAddr(string(policy.Spec.BindingSID)) // none if empty; checked when it is bound

	for _, writtenList := range written.SegmentLists {
		var segments []netip.Addr
		var texts []string
		var unreadable *Problem
		for _, text := range writtenList.Segments {
			sid, err := srv6.ParseSID(string(text))
			segments, texts, unreadable = append(segments, sid), append(texts, string(text)), cmp.Or(unreadable, invalidSegment(err))
		}
		list := o.readWaypoints(uint32(ptr.Deref(writtenList.Weight, 1)), segments, to, path.family)
		list.written, list.problem = texts, cmp.Or(unreadable, list.problem)
		path.lists = append(path.lists, list)
	}
	return path
}
