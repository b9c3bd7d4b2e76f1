package plan

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

func TestWhatARouteSteers(t *testing.T) {
	const viaR5, wholeViaR5 = "[{1 [fcff:5::1]}]", "[{1 [fcff:5::1] to " + node2DT6 + "}]"
	type route = bgp.Policy
	targeting := func(noAdvertise bool, ids ...string) *route {
		return changed(ordinary(strict, "fcff:5::1"), func(r *route) {
			for _, id := range ids {
				r.Headends = append(r.Headends, addr(id))
			}
			r.NoAdvertise = noAdvertise
		})
	}
	for name, test := range map[string]struct {
		route           *route
		ipv4, ipv6, why string
	}{
		"NO_ADVERTISE":                      {targeting(true), viaR5, viaR5, "Active"},
		"our route target among others":     {targeting(false, "10.95.16.3", "10.95.16.1"), viaR5, viaR5, "Active"},
		"another's route target":            {targeting(false, "10.95.16.3"), "default", "default", "[]"},
		"a route target beats NO_ADVERTISE": {targeting(true, "10.95.16.3"), "default", "default", "[]"},
		"neither, from a strict peer":       {injected(strict, srv6.EndDT6, "fcff:5::1", node2DT6), "default", "default", "Invalid NoRouteTarget"},
		"a route target of an AS": {
			changed(ordinary(lenient, "fcff:5::1"), func(r *route) { r.NoAdvertise, r.OtherTargets = false, true }),
			"default", "default", "this node's is 10.95.16.1",
		},
		"waypoints, from a lenient peer": {ordinary(lenient, "fcff:5::1"), viaR5, viaR5, "Active"},
		"coloured":                       {changed(ordinary(strict, "fcff:5::1"), func(r *route) { r.Color = 7 }), "default", "default", "Active"},
		"to ourselves":                   {changed(ordinary(strict), func(r *route) { r.Endpoint = addr("fd01::1") }), "default", "default", "[]"},
		"from no peer of ours":           {ordinary(addr("fd70::9"), "fcff:5::1"), "default", "default", "[]"},
		"weighted": {
			changed(ordinary(strict), func(r *route) { r.Lists = []bgp.List{listOf(1, "fc::1"), listOf(3, "fc::2"), listOf(0, "fc::3")} }),
			"[{1 [fc::1]} {3 [fc::2]}]", "[{1 [fc::1]} {3 [fc::2]}]", "Active",
		},
		"MPLS":    {changed(ordinary(strict), func(r *route) { r.Lists[0].MPLS = true }), "default", "default", "MPLS labels"},
		"no list": {changed(ordinary(strict), func(r *route) { r.Lists = nil }), "default", "default", "no segment list"},
		"malformed": {
			changed(ordinary(strict), func(r *route) { r.Malformed, r.Lists, r.DropUponInvalid = "it is short", nil, true }),
			"default", "default", "Invalid MalformedRoute: it is short",
		},
		"the I flag": {changed(ordinary(strict, "ff02::1"), func(r *route) { r.DropUponInvalid = true }), "drop", "drop", "Invalid InvalidSegment"},

		"a whole tunnel":             {injected(lenient, srv6.EndDT6, "fcff:5::1", node2DT6), "default", wholeViaR5, "Active"},
		"with no behaviour stated":   {injected(lenient, 0, "fcff:5::1", node2DT6), "default", wholeViaR5, "Active"},
		"of one segment":             {injected(lenient, srv6.EndDT4, node2DT4), "[{1 [] to " + node2DT4 + "}]", "default", "Active"},
		"with the wrong behaviour":   {injected(lenient, srv6.EndDT4, node2DT6), "default", "default", "needs an End.DT4, and " + node2DT6 + " is the End.DT6 of node2"},
		"to an unpublished SID":      {injected(lenient, srv6.EndDT6, "fcdd::6"), "default", "default", "Invalid UnpublishedSID"},
		"to another node's SID":      {injected(lenient, srv6.EndDT6, "5f00:0:1003:e006::"), "default", "default", "node2 does not publish"},
		"to an End SID":              {injected(lenient, srv6.End, "5f00:0:1002:e000::"), "default", "default", "is the End of node2"},
		"with no segment":            {injected(lenient, srv6.EndDT6), "default", "default", "cannot be empty"},
		"of seven segments":          {injected(lenient, srv6.EndDT6, "fc::1", "fc::2", "fc::3", "fc::4", "fc::5", "fc::6", node2DT6), "default", "default", "TooManySegments"},
		"the I flag, for one family": {changed(injected(lenient, srv6.EndDT6, "fcdd::6"), func(r *route) { r.DropUponInvalid = true }), "default", "drop", "Invalid"},
	} {
		for plane, s := range map[string]Snapshot{"kubernetes": peered(test.route), "bgp": meshed(test.route)} {
			result := mustPlan(t, s)
			ipv4, ipv6, why := steeringOf(result, pod4), steeringOf(result, pod6), candidatesFrom(result, v1alpha1.SourceBGPPeer)
			if ipv4 != test.ipv4 || ipv6 != test.ipv6 || !strings.Contains(why, test.why) {
				t.Errorf("%s, under %s: IPv4 takes %s and IPv6 %s, because %s", name, plane, ipv4, ipv6, why)
			}
		}
	}
}

func TestEverySourceCompetes(t *testing.T) {
	s := meshed(injected(lenient, srv6.EndDT6, "fc::3", node2DT6), changed(ordinary(strict, "fc::4"), func(r *bgp.Policy) { r.Preference = 5 }))
	s.SRPolicies = []SRPolicy{srPolicy("a", "node2", via(50, "fc::1"))}
	s.configure("policies: [{node: 'fd02::1', traffic: IPv6, segment_list: ['fc::2', '" + node2DT6 + "']}]")
	result := mustPlan(t, s)

	const want = `ns/srv6-config-node1 policies[0] Active: ahead of BGPPeer/lenient color 94 distinguisher 4: equal preference, and protocol origin 25 beats 20
lenient color 94 distinguisher 4 Standby: ConfigMap/ns/srv6-config-node1 policies[0] is active: equal preference, and protocol origin 25 beats 20
a paths[0] Active: ahead of BGPPeer/strict color 0 distinguisher 0: preference 50 beats 5; ConfigMap/ns/srv6-config-node1 policies[0] is active for IPv6: preference 100 beats 50
strict color 0 distinguisher 0 Standby: SRPolicy/a paths[0] is active: preference 50 beats 5; ConfigMap/ns/srv6-config-node1 policies[0] is active for IPv6: preference 100 beats 5
node2 own tunnel Standby: SRPolicy/a paths[0] is active: an endpoint's own tunnel ranks lowest
node2 own tunnel Standby: ConfigMap/ns/srv6-config-node1 policies[0] is active: an endpoint's own tunnel ranks lowest`
	if got := verdicts(result.Policies[0]); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if ipv4, ipv6 := steeringOf(result, pod4), steeringOf(result, pod6); ipv4 != "[{1 [fc::1]}]" || ipv6 != "[{1 [fc::2] to "+node2DT6+"}]" {
		t.Errorf("IPv4 takes %s, and IPv6 %s", ipv4, ipv6)
	}
	for family, want := range map[srv6.Family]string{srv6.IPv4: "[Active Standby Standby]", srv6.IPv6: "[Active Standby Standby Standby Standby]"} {
		var states []v1alpha1.PathState
		for _, c := range ForFamily(result.Policies[0], family).Candidates {
			states = append(states, c.State)
		}
		if fmt.Sprint(states) != want {
			t.Errorf("for %s the candidates are %v", family, states)
		}
	}
}

func TestAnSRPolicyForOneFamily(t *testing.T) {
	s := snapshot(srPolicy("both", "node2", via(1, "fc::1")), srPolicy("four", "node2", via(2, "fc::4")))
	s.SRPolicies[1].Spec.Family = v1alpha1.FamilyIPv4
	if result := mustPlan(t, s); steeringOf(result, pod4) != "[{1 [fc::4]}]" || steeringOf(result, pod6) != "[{1 [fc::1]}]" {
		t.Errorf("IPv4 takes %s, and IPv6 %s", steeringOf(result, pod4), steeringOf(result, pod6))
	}
}

func TestOnlyBGPsBestRouteForAnNLRICompetes(t *testing.T) {
	worse := changed(ordinary(strict, "fc::1"), func(r *bgp.Policy) { r.Preference, r.Via.LocalPref = 200, 50 })
	result := mustPlan(t, peered(worse, ordinary(lenient, "fc::2")))
	if why := candidatesFrom(result, v1alpha1.SourceBGPPeer); toNode2(result) != "[{1 [fc::2]}]" || !strings.Contains(why, "same NLRI from BGPPeer/lenient") {
		t.Errorf("steering by %s, because %s", toNode2(result), why)
	}

	withdrawn := changed(ordinary(lenient), func(r *bgp.Policy) { r.Malformed, r.Lists = "it is short", nil })
	if got := toNode2(mustPlan(t, peered(worse, withdrawn))); got != "[{1 [fc::1]}]" {
		t.Errorf("beside a malformed route, steering by %s", got)
	}
}

func TestABindingSIDThatIsInsistedOn(t *testing.T) {
	asking := func(distinguisher uint32, waypoint, sid string, insists bool) *bgp.Policy {
		return changed(ordinary(strict, waypoint), func(r *bgp.Policy) {
			r.Distinguisher, r.BindingSID, r.SpecifiedOnly = distinguisher, addr(sid), insists
		})
	}
	holder := changed(asking(0, "fc::9", "cafe::1", false), func(r *bgp.Policy) { r.Color = 9 })
	for insists, want := range map[bool]string{false: "[{1 [fc::2]}]", true: "[{1 [fc::1]}]"} {
		s := peered(holder, asking(2, "fc::2", "cafe::1", insists), asking(1, "fc::1", "cafe::2", true))
		s.BindingSIDs = map[PolicyID]netip.Addr{{Endpoint: "node2", Color: 9}: addr("cafe::1")}
		for range 2 {
			result := mustPlan(t, s)
			refused := strings.Contains(candidatesFrom(result, v1alpha1.SourceBGPPeer), v1alpha1.ReasonBindingSIDUnavailable)
			if toNode2(result) != want || refused != insists || result.State.SIDs[addr("cafe::1")].Color != 9 {
				t.Errorf("with the S flag %t: steering by %s, with %+v", insists, toNode2(result), result.Policies)
			}
			s.BindingSIDs = result.BindingSIDs
		}
	}
}

func TestAFloodOfRoutesCrowdsNothingOut(t *testing.T) {
	const flood = 6000
	var routes []*bgp.Policy
	for n := range uint32(flood) {
		routes = append(routes,
			changed(ordinary(strict, "fc::1"), func(r *bgp.Policy) { r.Color, r.DropUponInvalid = n+1, true }),
			changed(injected(lenient, srv6.EndDT6, "fc::2", node2DT6), func(r *bgp.Policy) { r.Distinguisher = n + 1 }))
	}
	s := peered(routes...)
	s.SRPolicies = []SRPolicy{srPolicy("ours", "node3", via(1))}
	s.SRPolicies[0].Spec.Color, s.Config.Limits.Policies = flood, flood-100
	result := mustPlan(t, s)

	text, err := json.Marshal(result.Reported)
	if err != nil || len(text) > reportBudget || len(result.State.Policies) != flood-100 || !result.Abridged {
		t.Errorf("%d SR policies are applied, and the report takes %d bytes: %v", len(result.State.Policies), len(text), err)
	}
	first, last := result.Reported[0], result.Reported[len(result.Reported)-1]
	if first.Candidates[0].State != v1alpha1.PathActive || int64(len(first.Candidates))+first.OmittedCandidates != flood {
		t.Errorf("of the whole tunnels, %d are reported and %d omitted", len(first.Candidates), first.OmittedCandidates)
	}
	if last.Candidates[0].Source.Name != "ours" {
		t.Errorf("the SRPolicy is not reported on: the last is %+v", last)
	}
}
