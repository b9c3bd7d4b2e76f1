package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// contest is one SR policy of this headend, with every path that competes for it, in order of rank.
type contest struct {
	id PolicyID
	// tunnel leads to the endpoint's End SID. It is unset when the endpoint is unknown.
	tunnel          srv6.Tunnel
	dropUponInvalid bool
	paths           []candidate
}

// candidate is a candidate path, in a form that does not depend on its source.
type candidate struct {
	source     v1alpha1.Source
	name       string
	rank       srv6.Rank
	reduced    bool
	bindingSID netip.Addr
	lists      []candidateList
}

type candidateList struct {
	srv6.SegmentList
	written []string
	problem *Problem
}

type offersInput struct {
	cluster     *cluster
	labels      map[string]string
	srPolicies  []SRPolicy
	maxSegments int
}

// Headends returns the selector of an SRPolicy's headends.
func Headends(spec v1alpha1.SRPolicySpec) (labels.Selector, error) {
	if spec.Headends == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(spec.Headends)
}

// readOffers gathers the paths that are offered to this headend, and checks all that does not depend on the underlay.
func readOffers(in offersInput) []contest {
	contests := map[PolicyID]contest{}
	for _, policy := range in.srPolicies {
		// The controller reports a bad selector; no headend can know that it was meant.
		selector, err := Headends(policy.Spec)
		endpoint := in.cluster.find(policy.Spec.Endpoint)
		if err != nil || !selector.Matches(labels.Set(in.labels)) || endpoint == in.cluster.self {
			continue
		}

		id, tunnel, unusable := in.resolve(policy.Spec, endpoint)
		c := contests[id]
		c.id, c.tunnel = id, tunnel
		c.dropUponInvalid = c.dropUponInvalid || policy.Spec.DropUponInvalid
		for i := range policy.Spec.Paths {
			c.paths = append(c.paths, in.readPath(policy, i, tunnel, unusable))
		}
		contests[id] = c
	}

	sorted := slices.SortedFunc(maps.Values(contests), func(a, b contest) int {
		return cmp.Or(cmp.Compare(a.id.Color, b.id.Color), cmp.Compare(a.id.Endpoint, b.id.Endpoint))
	})
	for _, c := range sorted {
		slices.SortFunc(c.paths, func(a, b candidate) int { return a.rank.Compare(b.rank) })
	}
	return sorted
}

func (in offersInput) resolve(spec v1alpha1.SRPolicySpec, endpoint *member) (PolicyID, srv6.Tunnel, *Problem) {
	id := PolicyID{CanonicalEndpoint(spec.Endpoint), uint32(spec.Color)}
	if endpoint == nil {
		return id, srv6.Tunnel{}, Problemf(v1alpha1.ReasonUnknownEndpoint, "no node has the name or the tunnel address %s", spec.Endpoint)
	}
	id.Endpoint = endpoint.name
	tunnel, ok := in.cluster.tunnel(endpoint, srv6.End)
	if !ok {
		return id, srv6.Tunnel{}, Problemf(v1alpha1.ReasonUnknownEndpoint, "node %s does not publish any SIDs", endpoint.name)
	}
	return id, tunnel, nil
}

func (in offersInput) readPath(policy SRPolicy, index int, tunnel srv6.Tunnel, unusable *Problem) candidate {
	written := policy.Spec.Paths[index]
	path := candidate{
		source:  policy.Source,
		name:    cmp.Or(written.Name, fmt.Sprintf("paths[%d]", index)),
		reduced: policy.Spec.Encapsulation == v1alpha1.EncapsulationReduced,
		rank: srv6.Rank{
			Preference:    uint32(ptr.Deref(written.Preference, srv6.DefaultPreference)),
			Origin:        srv6.OriginConfiguration,
			Discriminator: uint32(written.Discriminator),
			Name:          fmt.Sprintf("%s %03d", policy.Source.Name, index),
		},
	}
	path.bindingSID, _ = netip.ParseAddr(string(policy.Spec.BindingSID)) // none if empty; checked when it is bound

	for i, writtenList := range written.SegmentLists {
		list := in.readList(writtenList, tunnel)
		if i >= srv6.MaxLists {
			list.problem = Problemf(v1alpha1.ReasonInvalidSpec, "a path can have %d segment lists", srv6.MaxLists)
		}
		list.problem = cmp.Or(unusable, list.problem)
		path.lists = append(path.lists, list)
	}
	return path
}

// readList applies RFC 9256 §5.1, except that an empty list is valid: the tunnel that we append is never empty.
func (in offersInput) readList(written v1alpha1.SegmentList, tunnel srv6.Tunnel) candidateList {
	list := candidateList{SegmentList: srv6.SegmentList{Weight: uint32(ptr.Deref(written.Weight, 1))}}
	self := in.cluster.self
	for _, segment := range written.Segments {
		list.written = append(list.written, string(segment))
		sid, err := in.readWaypoint(string(segment))
		if err != nil {
			list.problem = cmp.Or(list.problem, &Problem{v1alpha1.ReasonInvalidSegment, err.Error()})
		}
		// A path that starts by visiting this node has already done so.
		if len(list.Waypoints) > 0 || (sid != self.address && sid != self.sids[srv6.End]) {
			list.Waypoints = append(list.Waypoints, sid)
		}
	}

	if err := srv6.CheckLength(len(list.Waypoints), tunnel, in.maxSegments); err != nil {
		list.problem = cmp.Or(list.problem, &Problem{v1alpha1.ReasonTooManySegments, err.Error()})
	}
	if list.Weight == 0 {
		list.problem = cmp.Or(list.problem, &Problem{v1alpha1.ReasonZeroWeight, "the weight is 0"})
	}
	return list
}

func (in offersInput) readWaypoint(text string) (netip.Addr, error) {
	sid, err := srv6.ParseSID(text)
	if err != nil {
		return sid, err
	}
	owner := in.cluster.ownerOf(sid)
	switch role := in.cluster.roles[sid]; {
	case in.cluster.inPodRanges(sid):
		return sid, fmt.Errorf("%s is in the pod network, not in the underlay", sid)
	case owner == nil || sid == owner.sids[srv6.End] || owner.locator.IsBindingSID(sid):
		return sid, nil
	case role != "":
		return sid, fmt.Errorf("%s is the %s, which ends a tunnel: list only waypoints", sid, role)
	}
	return sid, fmt.Errorf("%s is in the locator of %s, but is none of its SIDs", sid, owner.name)
}
