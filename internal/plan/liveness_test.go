package plan

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/proptest"
)

const (
	up, down, recovering, unknown = v1alpha1.LivenessUp, v1alpha1.LivenessDown, v1alpha1.LivenessRecovering, v1alpha1.LivenessUnknown

	ms = time.Millisecond
)

// measuring gives the lists of a snapshot's one SR policy their measurements, in order of rank.
func measuring(t rapid.TB, s Snapshot, measurements ...probe.Measurement) Snapshot {
	s.Health = nil
	health := probe.Health{}
	for _, path := range mustPlan(t, s).Failover.outcomes[0].paths {
		for _, list := range path.lists {
			health[list.target.ID], measurements = measurements[0], measurements[1:]
		}
	}
	s.Health = health
	return s
}

func reasons(result Result) (said []string) {
	for _, c := range result.Policies[0].Candidates {
		said = append(said, fmt.Sprintf("%s %s %s", c.Path, c.State, c.Reason))
	}
	return said
}

func TestHealthChoosesThePath(t *testing.T) {
	s := snapshot(srPolicy("p", "node2", via(200, "fc::1"), via(100, "fc::2")))
	for _, c := range []struct {
		first, second v1alpha1.Liveness
		want          string
	}{
		{unknown, up, "[{1 [fc::1]}] [paths[0] Active InForce paths[1] Standby Outranked]"},
		{down, unknown, "[{1 [fc::2]}] [paths[1] Active InForce paths[0] Invalid ProbesLost]"},
		{recovering, up, "[{1 [fc::2]}] [paths[1] Active InForce paths[0] Standby HoldTime]"},
		{recovering, down, "[{1 [fc::1]}] [paths[0] Active InForce paths[1] Invalid ProbesLost]"},
		{recovering, recovering, "[{1 [fc::1]}] [paths[0] Active InForce paths[1] Standby HoldTime]"},
		{down, down, "default [paths[0] Invalid ProbesLost paths[1] Invalid ProbesLost]"},
	} {
		result := mustPlan(t, measuring(t, s, probe.Measurement{Liveness: c.first}, probe.Measurement{Liveness: c.second}))
		if got := fmt.Sprint(toNode2(result), " ", reasons(result)); got != c.want || len(result.Targets) != 2 {
			t.Errorf("%s and %s: got %s, with %d targets", c.first, c.second, got, len(result.Targets))
		}
	}
}

func TestAListGivesItsShareToTheOthersOfItsPath(t *testing.T) {
	path := via(100, "fc::1")
	path.SegmentLists = append(path.SegmentLists, via(0, "fc::2").SegmentLists...)
	for _, liveness := range []v1alpha1.Liveness{down, recovering} {
		other := probe.Measurement{Liveness: up, RoundTrip: ms, LossPercent: 4}
		result := mustPlan(t, measuring(t, snapshot(srPolicy("p", "node2", path)), probe.Measurement{Liveness: liveness}, other))
		lists := result.Policies[0].Candidates[0].SegmentLists
		if toNode2(result) != "[{1 [fc::2]}]" || lists[0].Problem == "" || lists[0].Liveness != liveness ||
			lists[1].RoundTrip.Duration != ms || lists[1].LossPercent != 4 {
			t.Errorf("%s: %s, reported as %+v", liveness, toNode2(result), lists)
		}
	}
}

func TestPreferFasterHasHysteresis(t *testing.T) {
	s := snapshot(srPolicy("p", "node2", via(200, "fc::1"), via(100, "fc::2")))
	s.SRPolicies[0].Spec.PreferFaster = true
	for i, step := range []struct {
		first, second time.Duration
		want          string
	}{
		{0, ms, "fc::1"}, {5 * ms, 0, "fc::1"},
		{5 * ms, 4*ms + 1, "fc::1"}, {5 * ms, 4 * ms, "fc::2"}, {5 * ms, 9 * ms / 2, "fc::2"}, {0, 0, "fc::2"}, {5 * ms, 9*ms/2 + 1, "fc::1"},
		{100 * ms, 91 * ms, "fc::1"}, {100 * ms, 90 * ms, "fc::2"}, {100 * ms, 95 * ms, "fc::2"}, {100 * ms, 96 * ms, "fc::1"},
	} {
		result := mustPlan(t, measuring(t, s, probe.Measurement{Liveness: up, RoundTrip: step.first}, probe.Measurement{Liveness: up, RoundTrip: step.second}))
		if s.ActivePaths = result.ActivePaths; toNode2(result) != "[{1 ["+step.want+"]}]" {
			t.Fatalf("step %d, %+v: got %s", i, step, toNode2(result))
		}
	}
}

func TestOnlyAnSRPolicysOwnPathsGiveWayToSpeed(t *testing.T) {
	s := snapshot(srPolicy("override", "node2", via(300, "fc::1"), via(250, "fc::2")), srPolicy("p", "node2", via(200, "fc::3"), via(100, "fc::4")))
	s.SRPolicies[1].Spec.PreferFaster = true
	slow, fast := probe.Measurement{Liveness: up, RoundTrip: 50 * ms}, probe.Measurement{Liveness: up, RoundTrip: ms}
	if got := toNode2(mustPlan(t, measuring(t, s, slow, fast, slow, fast))); got != "[{1 [fc::1]}]" {
		t.Errorf("got %s", got)
	}
}

func TestTheWayOfAProbe(t *testing.T) {
	type sids = []v1alpha1.IPv6Address
	const far, home = "fd02::1 5f00:0:1002:e001::]", "fd01::1 5f00:0:1001:e001::]"
	for name, c := range map[string]struct {
		out, back sids
		routable  bool
		want      string
	}{
		"reversed":   {out: sids{"fc::1", "fc::2"}, want: "[fc::1 fc::2 " + far + " [fc::2 fc::1 " + home},
		"given":      {out: sids{"fc::1"}, back: sids{"fc::3"}, want: "[fc::1 " + far + " [fc::3 " + home},
		"given none": {out: sids{"fc::1"}, back: sids{}, want: "[fc::1 " + far + " [" + home},
		"compressed": {out: sids{"5f00:0:5::", "5f00:0:6::"}, routable: true, want: "[5f00:0:5:6:1002:e001::] [5f00:0:6:5:1001:e001::]"},
		"by a node": {
			out:  sids{"fc::1", "fd03::1", "5f00:0:1003:e000::"},
			want: "[fc::1 fd03::1 5f00:0:1003:e000:: " + far + " [fd03::1 5f00:0:1003:e000:: fc::1 " + home,
		},
		"by a binding SID": {out: sids{"fd03::1", "cafe::1", "fc::1"}, want: "[fd03::1 cafe::1 fc::1 " + far + " [fc::1 " + home},
	} {
		s := snapshot(srPolicy("p", "node2", via(100, c.out...)))
		s.SRPolicies[0].Spec.Paths[0].SegmentLists[0].ReturnSegments, s.Config.Locators.Routable = c.back, c.routable
		legs := mustPlan(t, s).Targets[0].Legs
		if got := fmt.Sprint(legs[0].Segments, legs[1].Segments); got != c.want || legs[0].Source != addr("fd01::1") || legs[1].Source != addr("fd02::1") {
			t.Errorf("%s: got %v", name, legs)
		}
	}
}

func TestABadWayBackMakesItsListInvalid(t *testing.T) {
	for want, back := range map[string][]v1alpha1.IPv6Address{
		"returnSegments: fd00:244::1 is in the pod network, not in the underlay":            {"fd00:244::1"},
		"returnSegments: 5 waypoints + 2 for the tunnel = 7 segments, and maxSegments is 6": {"fc::1", "fc::2", "fc::3", "fc::4", "fc::5"},
	} {
		s := snapshot(srPolicy("p", "node2", via(100, "fc::1")))
		s.SRPolicies[0].Spec.Paths[0].SegmentLists[0].ReturnSegments = back
		if got := mustPlan(t, s).Policies[0].Candidates[0]; got.State != v1alpha1.PathInvalid || got.Message != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestWhatCannotBeProbedIsUnknownAndValid(t *testing.T) {
	for name, change := range map[string]func(*Snapshot){
		"probe: false":      func(s *Snapshot) { s.SRPolicies[0].Spec.Probe = ptr.To(false) },
		"liveness disabled": func(s *Snapshot) { s.Config.Liveness.Enabled = false },
		"not yet published": func(s *Snapshot) { s.SRNodes[0].Spec.DataPlanes[0].Address = "" },
		"no probe SID": func(s *Snapshot) {
			plane := &s.SRNodes[1].Spec.DataPlanes[0]
			plane.SIDs = slices.DeleteFunc(plane.SIDs, func(sid v1alpha1.SID) bool { return sid.Behavior == v1alpha1.BehaviorProbe })
		},
	} {
		s := measuring(t, snapshot(srPolicy("p", "node2", via(100, "fc::1"))), probe.Measurement{Liveness: down})
		change(&s)
		result := mustPlan(t, s)
		if list := result.Policies[0].Candidates[0].SegmentLists[0]; len(result.Targets) > 0 || list.Liveness != unknown || toNode2(result) != "[{1 [fc::1]}]" {
			t.Errorf("%s: %s, reported as %+v, with the targets %v", name, toNode2(result), list, result.Targets)
		}
	}
}

func TestOnlyListsWithABackupAreFastAndOnlySoMany(t *testing.T) {
	s := snapshot(srPolicy("alone", "node2", via(100, "fc::aa")))
	for n := range 20 {
		policy := srPolicy(fmt.Sprint("p", n), "node2", via(200, v1alpha1.IPv6Address(fmt.Sprint("fc::1:", n))), via(100, "fc::bb"))
		policy.Spec.Color = int64(1 + n)
		s.SRPolicies = append(s.SRPolicies, policy)
	}
	targets := mustPlan(t, s).Targets
	fast := keep(targets, func(target probe.Target) bool { return target.Fast })
	if len(targets) != 22 || len(fast) != 16 ||
		slices.ContainsFunc(fast, func(target probe.Target) bool { return !prefix("fc::1:0/112").Contains(target.Legs[0].Segments[0]) }) {
		t.Errorf("of %d targets, these are fast: %v", len(targets), fast)
	}
}

func TestRoutersChooseHeadendsAndEndpoints(t *testing.T) {
	s := snapshot()
	s.SRNodes = append(s.SRNodes, srNode(4), srNode(5))
	for i, router := range []v1alpha1.TopologyName{"r3", "r3", "r8", "r8", ""} {
		s.SRNodes[i].Spec.Router = router
	}
	for i, pair := range [][2]v1alpha1.TopologyName{{"r3", "r8"}, {"r3", "r3"}, {"r8", "r3"}, {"", "r9"}} {
		policy := srPolicy(fmt.Sprint("p", i), "", via(100, "fc::1"))
		policy.Spec.HeadendRouter, policy.Spec.EndpointRouter, policy.Spec.Color = pair[0], pair[1], int64(i)
		s.SRPolicies = append(s.SRPolicies, policy)
	}
	var got []string
	for _, policy := range mustPlan(t, s).Policies {
		got = append(got, fmt.Sprint(policy.Candidates[0].Source.Name, ":", policy.Endpoint))
	}
	if fmt.Sprint(got) != "[p0:node3 p0:node4 p1:node2]" {
		t.Errorf("got %v", got)
	}
}

func TestALinkIsWhatItsProbeAddsToItsRouters(t *testing.T) {
	s := snapshot()
	s.SRNodes[0].Spec.LinkProbes = []v1alpha1.LinkProbe{{Name: "r2-r7", Near: "5f00:0:2::", Out: "5f00:0:2:e007::", Back: "5f00:0:7:e002::"}}
	link := mustPlan(t, s).ProbedLinks[0]
	if got := fmt.Sprint(link.Across.Legs); got != "[{fd01::1 [5f00:0:2:e007:7:e002:: fd01::1 5f00:0:1001:e001::] false}]" {
		t.Errorf("the probe goes %s", got)
	}
	near := probe.Measurement{Liveness: up, RoundTrip: 2 * ms}
	for want, health := range map[string]probe.Health{
		"[{r2-r7 Up &Duration{Duration:20ms,}}]": {link.Near.ID: near, link.Across.ID: {Liveness: up, RoundTrip: 42 * ms}},
		"[{r2-r7 Down nil}]":                     {link.Near.ID: near, link.Across.ID: {Liveness: down}},
		"[{r2-r7 Unknown nil}]":                  {link.Near.ID: {Liveness: down}, link.Across.ID: {Liveness: down}},
	} {
		if s.Health = health; fmt.Sprint(mustPlan(t, s).Links) != want {
			t.Errorf("got %v, want %s", mustPlan(t, s).Links, want)
		}
	}
}

func TestAFailoverIsWhatTheNextPlanWillBe(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		s := anySnapshot(t)
		anyHealth := func() probe.Health {
			health := probe.Health{}
			for _, target := range mustPlan(t, s).Targets {
				health[target.ID] = probe.Measurement{Liveness: rapid.SampledFrom([]v1alpha1.Liveness{up, down, recovering, unknown}).Draw(t, "liveness")}
			}
			return health
		}
		s.Health = anyHealth()
		before, unchanged := mustPlan(t, s), mustPlan(t, s)
		s.Health = anyHealth()
		if got, want := before.Failover.Policies(s.Health), mustPlan(t, s).State.Policies; !reflect.DeepEqual(got, want) {
			t.Fatalf("the failover gives %v, and the plan %v", got, want)
		}
		if !reflect.DeepEqual(before, unchanged) {
			t.Fatal("the failover has changed its plan")
		}
	})
}

// BenchmarkAChangeOfHealth has one list fail on a headend with 10,000 protected SR policies.
func BenchmarkAChangeOfHealth(b *testing.B) {
	s := snapshot()
	for n := range 10000 {
		policy := srPolicy(fmt.Sprintf("p%05d", n), "node2", via(200, v1alpha1.IPv6Address(fmt.Sprint("fc::1:", n))), via(100, "fc::2"))
		policy.Spec.Color = int64(1 + n)
		s.SRPolicies = append(s.SRPolicies, policy)
	}
	var planner Planner
	result, _ := planner.Plan(s)
	s.BindingSIDs = result.BindingSIDs
	failed := probe.Health{result.Targets[0].ID: {Liveness: down}}
	b.Run("failover", func(b *testing.B) {
		for b.Loop() {
			result.Failover.Policies(failed)
		}
	})
	b.Run("plan", func(b *testing.B) {
		healths := []probe.Health{failed, nil}
		for i := 0; b.Loop(); i++ {
			s.Health = healths[i%2]
			if _, problem := planner.Plan(s); problem != nil {
				b.Fatal(problem)
			}
		}
	})
}
