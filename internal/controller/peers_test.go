package controller

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/plan"
)

func TestABGPPeersStatusSumsUpItsSessions(t *testing.T) {
	peer := v1alpha1.BGPPeer{ObjectMeta: metav1.ObjectMeta{Name: "te", UID: "1", Generation: 2}}
	cluster := kube.Cluster{}
	for name, session := range map[string]v1alpha1.Session{
		"up":   {State: v1alpha1.SessionEstablished},
		"down": {State: v1alpha1.SessionDown, Reason: v1alpha1.ReasonNoPassword, Message: "no Secret"},
		"old":  {State: v1alpha1.SessionEstablished},
	} {
		report := v1alpha1.PeerReport{Source: plan.SourceOf(v1alpha1.SourceBGPPeer, &peer), Session: session}
		if name == "old" {
			report.Source.Generation--
		}
		cluster.Nodes = append(cluster.Nodes, plan.Node{Name: name, Labels: map[string]string{"name": name}})
		cluster.Reports = append(cluster.Reports, &v1alpha1.SRNodeStatus{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.NodeReport{Peers: []v1alpha1.PeerReport{report}},
		})
	}

	for selected, want := range map[string]struct {
		verdict            string
		nodes, established int32
	}{
		"":       {"False NoPassword", 3, 1},
		"up":     {"True Established", 1, 1},
		"old":    {"False Pending", 1, 0},
		"nobody": {"False NoNodes", 0, 0},
		"no way": {"False InvalidSpec", 0, 0},
	} {
		if peer.Spec.NodeSelector = nil; selected != "" {
			peer.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"name": selected}}
		}
		status := newPeerSummary(cluster).of(&peer, time.Now())
		ready := status.Conditions[0]
		if string(ready.Status)+" "+ready.Reason != want.verdict || status.SelectedNodes != want.nodes || status.EstablishedNodes != want.established {
			t.Errorf("selecting %q: got %+v", selected, status)
		}
	}
}
