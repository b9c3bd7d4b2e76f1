package compat

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// File is a parsed file, under the name that messages call it by.
type File struct {
	Name      string
	Documents []Document
}

// ConvertOptions is what the files do not say.
type ConvertOptions struct {
	// Headends names the nodes that use the injector's routes. With none, every node does.
	Headends []string
	// MaxSegments is the length past which a list gets a note.
	MaxSegments int
	// Nodes has IPv6 addresses by name, which say where in a Topology the nodes attach.
	Nodes map[string]netip.Addr
}

// Conversion is what steers the same traffic the same way as some files.
type Conversion struct {
	SRPolicies []v1alpha1.SRPolicy
	// Topology is nil unless a file is an IS-IS database.
	Topology    *v1alpha1.Topology
	Networks    []v1alpha1.Network
	Attachments []Attachment
	Chains      []v1alpha1.ServiceChain
	// Notes say what was not carried over, and what may not work, in a line each.
	Notes []string
}

// offer is a whole tunnel that a file gives to a headend.
type offer struct {
	Tunnel
	place string
	// headend is empty for every node.
	headend string
	// route is nil in a ConfigMap's offer.
	route *bgp.PolicyKey
}

func (o offer) lastSID() netip.Addr { return o.Segments[len(o.Segments)-1] }

// Convert turns ConfigMaps and the injector's files into SRPolicies, an IS-IS database into a Topology,
// Calico-VPP's Networks and attachment definitions into ours, and NetworkServices into ServiceChains. The files count
// as if they were applied or injected in order. SRPolicies among them are passed on.
func Convert(files []File, options ConvertOptions) (Conversion, error) {
	var remarks notes
	in := gather(files, &remarks)
	offers := in.offers(options.Headends)
	nodes, err := identify(in, offers, &remarks)
	if err != nil {
		return Conversion{}, err
	}

	policies, taken := inOrder(in.srPolicies), names{}
	for _, policy := range policies {
		taken[policy.Name] = 1
	}
	for _, p := range rank(pathsOf(offers, nodes, &remarks)) {
		if err := p.check(); err != nil {
			return Conversion{}, err
		}
		name := taken.take(p.name())
		p.remark(name, options.MaxSegments, &remarks)
		policies = append(policies, p.srPolicy(name))
	}
	var topology *v1alpha1.Topology
	if in.database.Database != nil {
		if topology, err = in.database.topology(nodes, options.Nodes, &remarks); err != nil {
			return Conversion{}, err
		}
	}
	in.checkAttachments(&remarks)
	chains, err := in.chains(&remarks)
	if err != nil {
		return Conversion{}, err
	}
	return Conversion{policies, topology, inOrder(in.networks), inOrder(in.attachments), chains, remarks.lines()}, nil
}

// path is an SRPolicy in the making. It stands for one offer, or for one of each family.
type path struct {
	ends
	waypoints     []netip.Addr
	offers        []offer
	discriminator int64
}

type ends struct{ headend, endpoint string }

func (e ends) compare(other ends) int {
	return cmp.Or(cmp.Compare(e.headend, other.headend), cmp.Compare(e.endpoint, other.endpoint))
}

func pathsOf(offers []offer, nodes directory, remarks *notes) []path {
	var paths []path
	for _, o := range offers {
		p := path{ends: ends{o.headend, nodes.nameOf(o.Egress)}, waypoints: o.Segments[:len(o.Segments)-1], offers: []offer{o}}
		if p.headend == p.endpoint {
			remarks.add("lists from a node to itself are left out", o.place)
			continue
		}
		// The tunnel that the headend appends goes to the endpoint's address by itself.
		if last := len(p.waypoints) - 1; last >= 0 && nodes.nameOf(p.waypoints[last].String()) == p.endpoint {
			p.waypoints = p.waypoints[:last]
		}
		paths = append(paths, p)
	}
	return paths
}

// check finds what an API server would refuse.
func (p path) check() error {
	if len(p.waypoints) > maxWaypoints {
		return fmt.Errorf("%s: the list has %d waypoints, and an SRPolicy's may have %d", p.offers[0].place, len(p.waypoints), maxWaypoints)
	}
	if faults := validation.IsValidLabelValue(p.headend); len(faults) > 0 {
		return fmt.Errorf("%s: the headend %s cannot be selected by %s: %s", p.offers[0].place, quote(p.headend), corev1.LabelHostname, faults[0])
	}
	return nil
}

func (p path) remark(name string, maxSegments int, remarks *notes) {
	if err := srv6.CheckLength(srv6.SegmentList{Waypoints: p.waypoints}, srv6.Tunnel{}, maxSegments); err != nil {
		remarks.add(fmt.Sprintf("with the tunnel's two segments these exceed the default maxSegments of %d, so raise it", maxSegments),
			fmt.Sprintf("%s (needs %d)", name, len(p.waypoints)+len(srv6.Tunnel{}.Segments())))
	}
	var lost []string
	for _, o := range p.offers {
		if len(p.offers) > 1 && o.BindingSID.IsValid() {
			lost = append(lost, o.BindingSID.String())
		}
	}
	if len(lost) > 0 {
		remarks.add("binding SIDs are not carried over where two families' lists became one SRPolicy",
			fmt.Sprintf("%s (%s)", name, strings.Join(lost, ", ")))
	}
}

func (p path) srPolicy(name string) v1alpha1.SRPolicy {
	list := v1alpha1.SegmentList{Segments: []v1alpha1.IPv6Address{}}
	for _, waypoint := range p.waypoints {
		list.Segments = append(list.Segments, apiAddress(waypoint))
	}
	spec := v1alpha1.SRPolicySpec{
		Endpoint: p.endpoint,
		Paths:    []v1alpha1.CandidatePath{{Discriminator: p.discriminator, SegmentLists: []v1alpha1.SegmentList{list}}},
	}
	if p.headend != "" {
		spec.Headends = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: p.headend}}
	}
	if len(p.offers) == 1 {
		spec.Family, spec.BindingSID = v1alpha1.Family(p.offers[0].Family.String()), apiAddress(p.offers[0].BindingSID)
	}
	return v1alpha1.SRPolicy{TypeMeta: srPolicyType, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}
