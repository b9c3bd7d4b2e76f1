//go:build interop

package bgp

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// peerWith makes the speaker on a router a BGPPeer of every node, under the router's name, until the test ends.
func peerWith(t *testing.T, router string, spec v1alpha1.BGPPeerSpec) *v1alpha1.BGPPeer {
	t.Helper()
	spec.Address = loopbackOf(router).String()
	peer := &v1alpha1.BGPPeer{ObjectMeta: metav1.ObjectMeta{Name: router}, Spec: spec}
	harness.Create(t, peer)
	t.Cleanup(func() {
		harness.Delete(t, peer)
		for _, node := range harness.Nodes {
			harness.AwaitValue(t, node+" to forget "+router, v1alpha1.PeerReport{}, func() v1alpha1.PeerReport { return peerReport(t, node, router) })
		}
	})
	return peer
}

// awaitSessions waits until the BGPPeer's status shows every node's session so.
func awaitSessions(t *testing.T, peer *v1alpha1.BGPPeer, state v1alpha1.SessionState, reason string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("BGPPeer %s to be %s, %s", peer.Name, state, reason), func() error {
		if err := harness.Refresh(t, peer); err != nil {
			return err
		}
		differs := func(s v1alpha1.NodeSession) bool { return s.State != state || s.Reason != reason }
		if sessions := peer.Status.Sessions; len(sessions) != len(harness.Nodes) || slices.ContainsFunc(sessions, differs) {
			return fmt.Errorf("its sessions are %+v", sessions)
		}
		return nil
	})
}

func awaitEstablished(t *testing.T, peer *v1alpha1.BGPPeer) {
	t.Helper()
	awaitSessions(t, peer, v1alpha1.SessionEstablished, v1alpha1.ReasonEstablished)
}

// peerReport is zero if the node has no such peer.
func peerReport(t *testing.T, node, peer string) v1alpha1.PeerReport {
	t.Helper()
	for _, report := range harness.Report(t, node).Peers {
		if report.Source.Name == peer {
			return report
		}
	}
	return v1alpha1.PeerReport{}
}

// heard counts a peer's routes on a node.
type heard struct{ Prefixes, Routed, Policies int64 }

func awaitHeard(t *testing.T, node, peer string, want heard) {
	t.Helper()
	harness.AwaitValue(t, fmt.Sprintf("what %s has heard from %s", node, peer), want, func() heard {
		report := peerReport(t, node, peer)
		return heard{report.Prefixes, report.RoutedPrefixes, report.Policies}
	})
}

// awaitCandidates waits until a peer's paths on the headend, best first, read "STATE REASON".
func awaitCandidates(t *testing.T, peer string, want ...string) []harness.Candidate {
	t.Helper()
	return harness.AwaitCandidates(t, headend, func(s v1alpha1.Source) bool { return s.Name == peer }, want...)
}
