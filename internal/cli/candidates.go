package cli

import (
	"fmt"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// policyTitle names an SR policy by its headend, endpoint and colour.
func policyTitle(headend string, policy v1alpha1.PolicyReport) string {
	title := fmt.Sprintf("%s -> %s", headend, policy.Endpoint)
	if policy.Color != 0 {
		title += fmt.Sprintf(", colour %d", policy.Color)
	}
	if policy.BindingSID != "" {
		title += ", binding SID " + policy.BindingSID
	}
	return title
}

// policyLines shows every candidate path of an SR policy, and why it won, lost or is invalid.
func policyLines(policy v1alpha1.PolicyReport) []string {
	var lines []string
	if policy.BindingSIDProblem != "" {
		lines = append(lines, "Binding SID: "+policy.BindingSIDProblem)
	}
	carried := false
	for _, candidate := range policy.Candidates {
		lines = append(lines, candidateLines(candidate)...)
		carried = carried || candidate.State == v1alpha1.PathActive
	}
	if policy.Dropping {
		return append(lines, "No path is valid, and dropUponInvalid drops the traffic.")
	} else if !carried {
		return append(lines, "No path is valid, so the traffic takes the underlay's own path.")
	}
	return lines
}

func candidateLines(c v1alpha1.CandidateReport) []string {
	// The state stands in a margin, so that the eye finds the active path.
	const margin = "%-8s "
	lines := []string{
		fmt.Sprintf(margin+"%s/%s %s, preference %d", c.State, c.Source.Kind, c.Source.Name, c.Path, c.Preference),
		fmt.Sprintf(margin+"%s: %s", "", c.Reason, c.Message),
	}
	for _, list := range c.SegmentLists {
		line := fmt.Sprintf(margin+"weight %d: %s", "", list.Weight, waypoints(list))
		// The message of a path with one invalid list has given the problem already.
		if list.Problem != "" && list.Problem != c.Message {
			line += " (invalid: " + list.Problem + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func waypoints(list v1alpha1.SegmentListReport) string {
	if len(list.Segments) == 0 {
		return "no waypoints"
	}
	return "<" + strings.Join(list.Segments, ", ") + ">"
}
