package plan

import (
	"cmp"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// An SRNodeStatus that outgrew etcd's 1.5 MB could not be written at all, and the node could then ask for no block.
const (
	reportBudget = 1 << 20
	// What an entry takes in JSON besides the texts that it holds, generously.
	policyOverhead, candidateOverhead, listOverhead, segmentOverhead = 200, 250, 130, 3
	// mostCandidates is how many in each state an abridged report keeps of one SR policy's, besides SRPolicies' own.
	mostCandidates = 32
)

// abridge returns as much of the reports as fits in an SRNodeStatus: all of them, or else without their segment
// lists and their furthest candidates, or else only those that matter most.
func abridge(reports []v1alpha1.PolicyReport) ([]v1alpha1.PolicyReport, *Problem) {
	room := reportBudget
	for _, report := range reports {
		if room -= sizeOf(report); room < 0 {
			break
		}
	}
	if room >= 0 {
		return reports, nil
	}

	var brief []v1alpha1.PolicyReport
	room = reportBudget
	for interest := range uninteresting + 1 {
		for _, report := range reports {
			if room < policyOverhead+candidateOverhead || interestOf(report) != interest {
				continue
			}
			report = shorten(report)
			if room -= sizeOf(report); room >= 0 {
				brief = append(brief, report)
			}
		}
	}
	slices.SortFunc(brief, func(a, b v1alpha1.PolicyReport) int {
		return cmp.Or(cmp.Compare(a.Color, b.Color), cmp.Compare(a.Endpoint, b.Endpoint))
	})
	return brief, Problemf(v1alpha1.ReasonReportAbridged,
		"the node's report has room for %d of its %d SR policies, without their segment lists; that changes no path", len(brief), len(reports))
}

// How much a report matters, most first.
const (
	hasSRPolicy = iota // whose status is made from it
	hasInvalidPath
	steers
	uninteresting
)

func interestOf(report v1alpha1.PolicyReport) int {
	interest := uninteresting
	for _, c := range report.Candidates {
		switch {
		case c.Source.Kind == v1alpha1.SourceSRPolicy:
			return hasSRPolicy
		case c.State == v1alpha1.PathInvalid && c.Reason != v1alpha1.ReasonTableFull:
			interest = min(interest, hasInvalidPath)
		case c.Path != ownTunnelName:
			interest = min(interest, steers)
		}
	}
	return interest
}

func shorten(report v1alpha1.PolicyReport) v1alpha1.PolicyReport {
	all := report.Candidates
	report.Candidates = nil
	seen := map[v1alpha1.PathState]int{}
	for _, c := range all {
		if seen[c.State]++; seen[c.State] <= mostCandidates || c.Source.Kind == v1alpha1.SourceSRPolicy {
			c.SegmentLists = nil
			report.Candidates = append(report.Candidates, c)
		}
	}
	report.OmittedCandidates = int64(len(all) - len(report.Candidates))
	return report
}

func sizeOf(report v1alpha1.PolicyReport) int {
	size := policyOverhead + len(report.Endpoint) + len(report.BindingSIDProblem)
	for _, c := range report.Candidates {
		size += candidateOverhead + len(c.Source.Name) + len(c.Path) + len(c.BindingSID) + len(c.Message)
		for _, list := range c.SegmentLists {
			size += listOverhead + len(list.Problem)
			for _, segment := range list.Segments {
				size += segmentOverhead + len(segment)
			}
		}
	}
	return size
}
