package injector

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// translate makes a route of each path of an SRPolicy (RFC 9830 §2), for the headends in scope that it selects.
func translate(policy *v1alpha1.SRPolicy, scope audience, peers roster) (offer, error) {
	spec := policy.Spec
	switch {
	case policy.Name == "":
		return offer{}, errors.New("metadata.name: is required")
	case spec.EndpointRouter != "":
		return offer{}, errors.New("spec.endpointRouter: cannot be said in BGP, where an SR policy has one endpoint: give spec.endpoint, or apply it with kubectl")
	case spec.HeadendRouter != "":
		return offer{}, errors.New("spec.headendRouter: cannot be said in BGP, which knows no Topology: use spec.headends or --headend, or apply it with kubectl")
	case spec.Probe != nil && !*spec.Probe:
		return offer{}, errors.New("spec.probe: cannot be said in BGP, which leaves that to the headend")
	case spec.PreferFaster:
		return offer{}, errors.New("spec.preferFaster: cannot be said in BGP, which leaves that to the headend")
	case spec.Family != "":
		return offer{}, errors.New("spec.family: cannot be said in BGP, where an SR policy carries both families")
	case spec.Encapsulation == v1alpha1.EncapsulationReduced:
		return offer{}, fmt.Errorf("spec.encapsulation: %s cannot be said in BGP, which leaves that to the headend", spec.Encapsulation)
	}
	to, err := selectHeadends(spec.Headends, scope, peers)
	if err != nil {
		return offer{}, fmt.Errorf("spec.headends: %w", err)
	}
	shared := bgp.Policy{Name: policy.Name, DropUponInvalid: spec.DropUponInvalid, NoAdvertise: !to.RouterIDs}
	shared.Color = uint32(spec.Color)
	if shared.Endpoint, err = resolveEndpoint(spec.Endpoint, peers); err != nil {
		return offer{}, fmt.Errorf("spec.endpoint: %w", err)
	}
	if err := shared.BindingSID.UnmarshalText([]byte(spec.BindingSID)); err != nil {
		return offer{}, fmt.Errorf("spec.bindingSID: %w", err)
	}

	offered := offer{To: to}
	for i, written := range spec.Paths {
		route := shared
		route.PathName, route.Preference = written.Name, uint32(ptr.Deref(written.Preference, srv6.DefaultPreference))
		if route.Lists, err = translateLists(written.SegmentLists); err != nil {
			return offer{}, fmt.Errorf("spec.paths[%d].%w", i, err)
		}
		route.Distinguisher = usualDistinguisher(route.Preference, uint32(written.Discriminator))
		offered.Paths = append(offered.Paths, path{&route, uint32(written.Discriminator)})
	}
	return offered, nil
}

func translateLists(written []v1alpha1.SegmentList) ([]bgp.List, error) {
	lists := make([]bgp.List, len(written))
	for i, list := range written {
		if list.ReturnSegments != nil {
			return nil, fmt.Errorf("segmentLists[%d].returnSegments: cannot be said in BGP", i)
		}
		lists[i].Weight = uint32(ptr.Deref(list.Weight, 1))
		for j, segment := range list.Segments {
			sid, err := netip.ParseAddr(string(segment))
			if err != nil {
				return nil, fmt.Errorf("segmentLists[%d].segments[%d]: %w", i, j, err)
			}
			lists[i].Segments = append(lists[i].Segments, bgp.Segment{SID: sid})
		}
	}
	return lists, nil
}

func resolveEndpoint(endpoint string, peers roster) (netip.Addr, error) {
	if address, err := netip.ParseAddr(endpoint); err == nil {
		return address, nil
	}
	peer, found := peers.find(endpoint)
	switch {
	case !found:
		return netip.Addr{}, fmt.Errorf("%w: give its IPv6 address", peers.errNoSuchPeer(endpoint))
	case !peer.Address.Is6():
		return netip.Addr{}, fmt.Errorf("the injector knows %s only as %s: give its IPv6 address", endpoint, peer.Address)
	}
	return peer.Address, nil
}

// selectHeadends takes each peer for a node whose one label is its host name.
func selectHeadends(selector *metav1.LabelSelector, scope audience, peers roster) (audience, error) {
	selected := everyone
	for _, requirement := range requirements(selector) {
		matching, err := match(requirement)
		if err != nil {
			return audience{}, err
		}
		selected = selected.intersect(matching)
	}
	if selected.isEveryone() {
		return scope, nil
	}
	if scope.RouterIDs {
		return audience{}, errors.New("selects peers by name, but --headend gives router IDs: use one or the other")
	}
	// A name that is left out must be known too: its node could be a peer under another.
	for _, name := range selected.Names {
		if peer, _ := peers.find(name); peer.Name != name {
			return audience{}, peers.errNoSuchPeer(name)
		}
	}
	if selected = selected.intersect(scope); selected.isEmpty() {
		return audience{}, errors.New("selects none of the headends that are addressed")
	}
	return selected, nil
}

func requirements(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	all := slices.Clone(selector.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return all
}

func match(requirement metav1.LabelSelectorRequirement) (audience, error) {
	if requirement.Key != corev1.LabelHostname {
		return audience{}, fmt.Errorf("the label %q cannot be said in BGP: select by %s, or use --headend", requirement.Key, corev1.LabelHostname)
	}
	switch requirement.Operator {
	case metav1.LabelSelectorOpIn:
		return only(requirement.Values...), nil
	case metav1.LabelSelectorOpNotIn:
		return everyone.minus(only(requirement.Values...)), nil
	case metav1.LabelSelectorOpExists:
		return everyone, nil
	case metav1.LabelSelectorOpDoesNotExist:
		return only(), nil
	}
	return audience{}, fmt.Errorf("%q is no operator", requirement.Operator)
}
