package plan

import (
	"fmt"
	"net/netip"
	"reflect"
	"testing"

	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/srv6"
)

func anySnapshot(t *rapid.T) Snapshot {
	segment := rapid.SampledFrom([]v1alpha1.IPv6Address{"fc::1", "fc::2", "fc::3", "fc::4", "fd01::1", "fd02::1", "nonsense"})
	list := rapid.Custom(func(t *rapid.T) v1alpha1.SegmentList {
		return v1alpha1.SegmentList{Weight: ptr.To(rapid.Int64Range(0, 3).Draw(t, "weight")), Segments: rapid.SliceOfN(segment, 0, 6).Draw(t, "segments")}
	})
	path := rapid.Custom(func(t *rapid.T) v1alpha1.CandidatePath {
		return v1alpha1.CandidatePath{Preference: ptr.To(rapid.Int64Range(0, 3).Draw(t, "preference")), SegmentLists: rapid.SliceOfN(list, 1, 3).Draw(t, "lists")}
	})

	s := snapshot()
	for i := range rapid.IntRange(0, 6).Draw(t, "policies") {
		endpoint := rapid.SampledFrom([]string{"node1", "node2", "fd02::1", "node3", "node9"}).Draw(t, "endpoint")
		policy := srPolicy(fmt.Sprint("p", i), endpoint, rapid.SliceOfN(path, 1, 3).Draw(t, "paths")...)
		policy.Spec.Color = rapid.Int64Range(0, 1).Draw(t, "color")
		policy.Spec.DropUponInvalid = rapid.Bool().Draw(t, "drop")
		policy.Spec.BindingSID = rapid.SampledFrom([]v1alpha1.IPv6Address{"", "", "cafe::1", "5f00:0:1001:f001::"}).Draw(t, "bsid")
		s.SRPolicies = append(s.SRPolicies, policy)
	}
	s.SRNodes = s.SRNodes[:rapid.IntRange(1, 3).Draw(t, "nodes")]
	s.Config.Locators.Routable = rapid.Bool().Draw(t, "routable")
	s.Unreachable = map[netip.Addr]bool{addr("fc::4"): rapid.Bool().Draw(t, "unreachable")}
	return s
}

func TestHistoryAndOrderDoNotMatter(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var planner Planner
		for range 4 {
			s := anySnapshot(t)
			got, _ := planner.Plan(s)
			s.SRPolicies = rapid.Permutation(s.SRPolicies).Draw(t, "order")
			if want := mustPlan(t, s); !reflect.DeepEqual(got, want) {
				t.Fatalf("a used planner gave\n%+v\nand a fresh one\n%+v", got, want)
			}
		}
	})
}

func TestTheBestValidPathIsActiveAndFits(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		s := anySnapshot(t)
		result := mustPlan(t, s)
		for _, report := range result.Policies {
			best := report.Candidates[0]
			for _, other := range report.Candidates[1:] {
				if other.State == v1alpha1.PathActive || (other.State == v1alpha1.PathStandby && other.Preference > best.Preference) {
					t.Fatalf("%+v is ranked after %+v", other, best)
				}
			}
			endpoint, _ := netip.ParseAddr(map[string]string{"node2": "fd02::1", "node3": "fd03::1"}[report.Endpoint])
			policy, installed := result.State.Policies[dataplane.PolicyKey{Endpoint: endpoint, Color: uint32(report.Color)}]
			if active := best.State == v1alpha1.PathActive; active != (len(policy.Lists) > 0) || installed != (active || report.Dropping) {
				t.Fatalf("the report is %+v, and the data plane gets %+v", report, policy)
			}
			for _, list := range policy.Lists {
				tooLong := srv6.CheckLength(list, srv6.Tunnel{Routable: s.Config.Locators.Routable}, s.Config.MaxSegments)
				if list.Weight == 0 || tooLong != nil || (len(list.Waypoints) > 0 && s.Unreachable[list.Waypoints[0]]) {
					t.Fatalf("the data plane gets the invalid list %+v", list)
				}
			}
		}
	})
}

func TestBindingSIDsAreUniqueAndSteady(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var remembered map[PolicyID]netip.Addr
		for range 3 {
			s := anySnapshot(t)
			s.BindingSIDs = remembered
			remembered = mustPlan(t, s).BindingSIDs

			holders := map[netip.Addr]bool{}
			for _, sid := range remembered {
				if holders[sid] {
					t.Fatalf("%s is bound twice: %v", sid, remembered)
				}
				holders[sid] = true
			}
			s.BindingSIDs = remembered
			if again := mustPlan(t, s).BindingSIDs; !reflect.DeepEqual(again, remembered) {
				t.Fatalf("with no change, %v became %v", remembered, again)
			}
		}
	})
}
