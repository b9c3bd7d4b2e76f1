package harness

import (
	"fmt"
	"slices"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Candidate is a candidate path as a headend has judged it.
type Candidate struct {
	v1alpha1.CandidateReport
	Policy v1alpha1.PolicyReport
}

// AwaitCandidates waits until a node's paths from some sources, best first, read "STATE REASON".
func AwaitCandidates(t testing.TB, node string, from func(v1alpha1.Source) bool, want ...string) (candidates []Candidate) {
	t.Helper()
	Eventually(t, "the paths on "+node, func() error {
		var got []string
		candidates = nil
		for _, policy := range Report(t, node).Policies {
			for _, path := range policy.Candidates {
				if from(path.Source) {
					candidates = append(candidates, Candidate{path, policy})
					got = append(got, fmt.Sprint(path.State, " ", path.Reason))
				}
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("they are %q, want %q", got, want)
		}
		return nil
	})
	return candidates
}
