package controller

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func TestTheOldestTopologyIsInForce(t *testing.T) {
	w := newLab(t)
	w.addTopology("a-newer", topologyOf(2, nil))
	w.addTopology("broken", topologyOf(2, [][2]int{{1, 3}}))
	w.converge()
	wantText(t, readyText(w.Topologies[0].Status.Conditions), "True InForce: 3 nodes attached")
	wantText(t, readyText(w.Topologies[1].Status.Conditions), "False Superseded: Topology backbone is older")
	wantText(t, readyText(w.Topologies[2].Status.Conditions), "False InvalidTopology", "r3")

	w.Topologies = w.Topologies[1:]
	w.apply("l", protected).converge().wantLane("l", "False NoPath: no node attaches to a router of Topology a-newer")
}

func TestANameBeatsASelectorAndTwoSelectorsCancel(t *testing.T) {
	w := newLaneWorld(t, "named", "selected", "torn", "stray")
	for i, labels := range []map[string]string{{"east": ""}, {"east": ""}, {"east": "", "west": ""}} {
		w.Nodes[i].Labels = labels
	}
	spec := topologyOf(3, nil)
	spec.Routers[0].NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"east": ""}}
	spec.Routers[1].NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"west": ""}}
	spec.Routers[2].Nodes = []string{"named", "typo"}
	w.addTopology("t", spec)
	w.pass()
	for node, want := range map[string]v1alpha1.TopologyName{"named": "r3", "selected": "r1", "torn": "", "stray": ""} {
		if got := w.srNode(node).Spec.Router; got != want {
			t.Errorf("%s is at %q, want %q", node, got, want)
		}
	}
	wantText(t, readyText(w.Topologies[0].Status.Conditions), "True InForce: 2 nodes", "to none: torn (r1, r2)", "no router: stray", "cluster: typo")
}

func (w *laneWorld) probesOf(node string) (names []string) {
	for _, probe := range w.srNode(node).Spec.LinkProbes {
		names = append(names, probe.Name)
	}
	return names
}

func TestEachLinkIsProbedFromItsNearerEnd(t *testing.T) {
	w := newLab(t)
	if got := fmt.Sprint(w.probesOf("worker2")); got != "[r5-r6 r6-r7 r6-r8 r7-r8]" {
		t.Errorf("worker2 probes %s", got)
	}
	want := v1alpha1.LinkProbe{Name: "r7-r8", Near: "5f00:0:8::", Out: "5f00:0:8:e007::", Back: "5f00:0:7:e008::"}
	if got := w.srNode("worker2").Spec.LinkProbes[3]; got != want {
		t.Errorf("got %+v", got)
	}

	// r5-r6 loses its nearer End SID, r6-r7 is as near from r7, and r7-r8 loses an End.X SID.
	w.editTopology(func(spec *v1alpha1.TopologySpec) { spec.Routers[5].SID, spec.Links[9].A.SID = "", "" }).converge()
	if got := fmt.Sprint(w.probesOf("worker2")); got != "[r6-r7 r6-r8]" || len(w.Topologies[0].Status.Links) != 8 {
		t.Errorf("worker2 probes %s, and the status has %v", got, w.Topologies[0].Status.Links)
	}
}

func TestLinksLeaveALostNodeAtOnceAndComeBackOnlyWhenItHasSettled(t *testing.T) {
	w := newLab(t)
	wantLoads := func(master, worker1 int) {
		t.Helper()
		if w.converge(); len(w.probesOf("master")) != master || len(w.probesOf("worker1")) != worker1 {
			t.Errorf("master probes %v and worker1 %v, want %d and %d", w.probesOf("master"), w.probesOf("worker1"), master, worker1)
		}
	}
	wantLoads(3, 3)
	before := w.probesOf("master")
	w.now = w.now.Add(settleTime)
	if !slices.Equal(before, w.restart().converge().probesOf("master")) {
		t.Error("links moved for no reason")
	}

	w.Reports, w.asleep["master"] = without(w.Reports, "master"), true
	wantLoads(0, 6)
	w.asleep["master"] = false
	wantLoads(0, 6)
	w.now = w.now.Add(settleTime)
	wantLoads(3, 3)

	w.Lost = map[string]bool{"worker2": true}
	wantLoads(5, 5)
}

func TestPathsKeepOffALinkUntilItIsKnownToBeUp(t *testing.T) {
	w := newLab(t).apply("l", `{color: 1, from: {}, path: {}}`)
	for _, liveness := range []v1alpha1.Liveness{v1alpha1.LivenessDown, v1alpha1.LivenessUnknown, v1alpha1.LivenessRecovering} {
		w.links["r2-r7"] = liveness
		w.restart().converge().wantLane("l", "primary Active [r3 r4 r6 r8]")
		if status := w.Topologies[0].Status; status.FailedLinks != 1 {
			t.Errorf("with r2-r7 %s: %+v", liveness, status)
		}
	}
	for _, liveness := range []v1alpha1.Liveness{v1alpha1.LivenessUp, v1alpha1.LivenessUnknown} {
		w.links["r2-r7"] = liveness
		w.converge().wantLane("l", "primary Active [r3 r2 r7 r8]")
	}
}
