package plan

import (
	"fmt"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

func (s *Snapshot) configure(text string) {
	s.Config.ConfigMapPolicies.Namespace = "ns"
	s.ConfigMaps = []ConfigMap{{Name: "srv6-config-" + s.Node.Name, Data: map[string]string{"srv6": text}}}
}

func configVia(waypoint, end string) string {
	return fmt.Sprintf("policies:\n- node: fd02::1\n  bsid: cafe::1\n  traffic: IPv6\n  segment_list: [%q, %q]\n", waypoint, end)
}

func TestWhichConfigMapIsInForce(t *testing.T) {
	own := func(key, text string) ConfigMap { return ConfigMap{"srv6-config-node1", map[string]string{key: text}} }
	shared := func(node string) ConfigMap {
		return ConfigMap{"srv6-config", map[string]string{node: configVia("fc::2", node2DT6)}}
	}
	good, lastGood := own("srv6", configVia("fc::1", node2DT6)), ConfigMapEntry{"ns/old", "srv6", configVia("fc::3", node2DT6)}
	for name, test := range map[string]struct {
		configMaps        []ConfigMap
		unread            bool
		waypoint, problem string
	}{
		"the node's own":  {[]ConfigMap{good, shared("node1")}, false, "fc::1", ""},
		"the shared one":  {[]ConfigMap{shared("node1")}, false, "fc::2", ""},
		"another's entry": {[]ConfigMap{shared("node2")}, false, "", ""},
		"deleted":         {nil, false, "", ""},
		"broken":          {[]ConfigMap{own("srv6", configVia("fc:::1", node2DT6)), shared("node1")}, false, "fc::3", "line 5: policies[0].segment_list[0]"},
		"the wrong key":   {[]ConfigMap{own("srv6.yaml", "")}, false, "fc::3", "key srv6: there is no such key"},
		"not readable":    {nil, true, "fc::3", "cannot be read"},
	} {
		s := snapshot()
		s.Config.ConfigMapPolicies.Namespace, s.ConfigMaps, s.ConfigMapsUnread, s.LastGoodConfigMap = "ns", test.configMaps, test.unread, lastGood
		result := mustPlan(t, s)

		want := "default"
		if test.waypoint != "" {
			want = fmt.Sprintf("[{1 [%s] to %s}]", test.waypoint, node2DT6)
		}
		remembers := strings.Contains(result.GoodConfigMap.Text, test.waypoint) && (result.GoodConfigMap == ConfigMapEntry{}) == (test.waypoint == "")
		if toNode2(result) != want || !remembers {
			t.Errorf("%s: steering by %s, and remembering %+v", name, toNode2(result), result.GoodConfigMap)
		}
		if warnings := fmt.Sprint(result.Warnings); !strings.Contains(warnings, test.problem) || (len(result.Warnings) == 0) != (test.problem == "") {
			t.Errorf("%s: the warnings are %s", name, warnings)
		}
	}
}

func TestAListWaitsForItsLocalSIDToBePublished(t *testing.T) {
	headend := snapshot()
	headend.configure(configVia("fc::1", "fcdd::6"))
	if result := mustPlan(t, headend); toNode2(result) != "default" || !strings.Contains(candidatesFrom(result, v1alpha1.SourceConfigMap), "UnpublishedSID") {
		t.Fatalf("steering by %s, with %+v", toNode2(result), result.Policies)
	}

	egress := snapshot()
	egress.Node.Name, egress.Underlay.Address = "node2", addr("fd02::1")
	egress.configure("localsids: {DT4: '1cdd::4', DT6: 'fcdd::6'}")
	served := mustPlan(t, egress)
	if sids := served.State.SIDs; len(sids) != 6 || sids[addr("fcdd::6")].Behavior != srv6.EndDT6 || !served.Published {
		t.Fatalf("published %t, the egress serves %+v", served.Published, sids)
	}

	headend.SRNodes[1].Spec.DataPlanes[0] = served.Served
	result := mustPlan(t, headend)
	if toNode2(result) != "[{1 [fc::1] to fcdd::6}]" || routeTo(result, pod4).Tunnel.SID != addr(node2DT4) {
		t.Errorf("IPv6 takes %s, and IPv4 %+v", toNode2(result), routeTo(result, pod4))
	}
	if routeTo(result, "fcdd::6").Kind != dataplane.RouteForbidden || routeTo(served, "fcdd::6").Kind != dataplane.RouteForbidden {
		t.Error("pods can address a localsid")
	}
	if sid := result.State.SIDs[addr("cafe::1")]; sid.Family != srv6.IPv6 || result.Policies[0].Candidates[0].BindingSID != "cafe::1" {
		t.Errorf("the binding SID is %+v, reported in %+v", sid, result.Policies[0])
	}
}

func TestALocalSIDTakesNoAddressThatIsInUse(t *testing.T) {
	for sid, want := range map[string]string{
		"fd01::1": "a node's address", "fd02::1": "a node's address", node2DT6: "locator of node2", "fd00:244::1:5": "pod network",
	} {
		s := snapshot()
		s.configure(fmt.Sprintf("localsids: {DT6: %q}", sid))
		if result := mustPlan(t, s); len(result.State.SIDs) != 4 || !strings.Contains(fmt.Sprint(result.Warnings), want) {
			t.Errorf("%s: serving %v, with the warnings %v", sid, result.State.SIDs, result.Warnings)
		}
	}
}

func TestALocalSIDOfTwoNodesEarnsAWarning(t *testing.T) {
	s := snapshot()
	s.configure("localsids: {DT6: 'fcdd::6'}")
	other := &s.SRNodes[1].Spec.DataPlanes[0]
	other.SIDs = append(other.SIDs, v1alpha1.SID{Address: "fcdd::6", Behavior: v1alpha1.BehaviorEndDT6})
	if result := mustPlan(t, s); len(result.State.SIDs) != 5 || !strings.Contains(fmt.Sprint(result.Warnings), "fcdd::6 is also the End.DT6 of node2") {
		t.Errorf("serving %v, with the warnings %v", result.State.SIDs, result.Warnings)
	}
}
