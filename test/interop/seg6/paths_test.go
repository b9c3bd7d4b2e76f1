//go:build interop

package seg6

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// mode is a headend behaviour of RFC 8986 §5, under each side's name for it.
type mode struct {
	ours  v1alpha1.Encapsulation
	linux string
}

var (
	full    = mode{v1alpha1.EncapsulationFull, "encap"}
	reduced = mode{v1alpha1.EncapsulationReduced, "encap.red"}
	modes   = []mode{full, reduced}
)

// form is a form of tunnel.
type form struct {
	name     string
	routable bool
}

var forms = []form{{"node address and SID", false}, {"SID alone", true}}

// tunnel returns the segments that lead to a node's pods.
func (f form) tunnel(t *testing.T, node string, family harness.Family) []netip.Addr {
	return f.tunnelTo(t, node, harness.DecapsulationSID(t, node, family))
}

func (f form) tunnelTo(t *testing.T, node string, sid netip.Addr) []netip.Addr {
	if f.routable {
		return []netip.Addr{sid}
	}
	return []netip.Addr{addressOf(t, node), sid}
}

func addressOf(t *testing.T, node string) netip.Addr {
	return netip.MustParseAddr(string(harness.SRNode(t, node).DataPlanes[0].Address))
}

// endsOf returns the nodes' End SIDs.
func endsOf(t *testing.T, nodes ...string) (sids []netip.Addr) {
	for _, node := range nodes {
		if node == uN {
			sids = append(sids, linuxsUN.Addr())
		} else {
			sids = append(sids, harness.SID(t, node, v1alpha1.BehaviorEnd))
		}
	}
	return sids
}

// header is the part of an outer header that says where a packet is going.
type header struct {
	Source, Destination netip.Addr
	// Segments are the SRH's, in the order of travel.
	Segments     []netip.Addr
	SegmentsLeft int
}

// path is a segment list as a headend applies it.
type path struct {
	headend  netip.Addr
	mode     mode
	segments []netip.Addr
}

// after returns the header that a packet must have once it has visited so many segments. A reduced SRH leaves out
// the first segment, and is itself left out if that is the only one (RFC 8986 §5.2).
func (p path) after(visited int) header {
	h := header{p.headend, p.segments[visited], p.segments, len(p.segments) - 1 - visited}
	if p.mode == reduced {
		h.Segments = append([]netip.Addr(nil), p.segments[1:]...)
	}
	return h
}

// applySRPolicy returns the binding SID of an SR policy, once it is in force. It lasts until the test ends.
func applySRPolicy(t *testing.T, headend, endpoint string, color int64, mode mode, waypoints []netip.Addr) netip.Addr {
	list := v1alpha1.SegmentList{Segments: []v1alpha1.IPv6Address{}}
	for _, sid := range waypoints {
		list.Segments = append(list.Segments, v1alpha1.IPv6Address(sid.String()))
	}
	// Cleanups run last first, so this one follows the deletion.
	t.Cleanup(func() {
		harness.Eventually(t, "the SR policy to be withdrawn", func() error {
			if held := harness.Report(t, headend).Policies; len(held) > 0 {
				return fmt.Errorf("%s holds %+v", headend, held)
			}
			return nil
		})
	})
	harness.Create(t, &v1alpha1.SRPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "interop"},
		Spec: v1alpha1.SRPolicySpec{
			Headends: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/hostname": headend}},
			Endpoint: endpoint, Color: color, Encapsulation: mode.ours,
			Paths: []v1alpha1.CandidatePath{{SegmentLists: []v1alpha1.SegmentList{list}}},
		},
	})

	var held []v1alpha1.PolicyReport
	harness.Eventually(t, "the SR policy to be active", func() error {
		held = harness.Report(t, headend).Policies
		active := func(candidate v1alpha1.CandidateReport) bool { return candidate.State == v1alpha1.PathActive }
		if len(held) != 1 || !slices.ContainsFunc(held[0].Candidates, active) {
			return fmt.Errorf("%s holds %+v", headend, held)
		}
		return nil
	})
	return netip.MustParseAddr(held[0].BindingSID)
}
