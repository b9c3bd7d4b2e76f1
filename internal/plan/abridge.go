package plan

import (
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// An SRNodeStatus that outgrew etcd's 1.5 MB could not be written at all, and the node could then ask for no block.
const (
	reportBudget = 1 << 20
	// What an entry takes in JSON besides the texts that it holds, generously.
	policyOverhead, candidateOverhead, listOverhead, segmentOverhead = 200, 250, 60, 3
)

// abridge returns as much of the reports as fits in an SRNodeStatus: all of them, or else without their segment
// lists, or else only the first so many.
func abridge(reports []v1alpha1.PolicyReport) ([]v1alpha1.PolicyReport, *Problem) {
	if howManyFit(reports) == len(reports) {
		return reports, nil
	}
	brief := slices.Clone(reports)
	for i := range brief {
		brief[i].Candidates = slices.Clone(brief[i].Candidates)
		for j := range brief[i].Candidates {
			brief[i].Candidates[j].SegmentLists = nil
		}
	}
	brief = brief[:howManyFit(brief)]
	return brief, Problemf(v1alpha1.ReasonReportAbridged,
		"the node's report has room for %d of its %d SR policies, without their segment lists; all are applied", len(brief), len(reports))
}

func howManyFit(reports []v1alpha1.PolicyReport) int {
	size := 0
	for i, report := range reports {
		size += policyOverhead + len(report.Endpoint) + len(report.BindingSIDProblem)
		for _, c := range report.Candidates {
			size += candidateOverhead + len(c.Source.Name) + len(c.Path) + len(c.Message)
			for _, list := range c.SegmentLists {
				size += listOverhead + len(list.Problem)
				for _, segment := range list.Segments {
					size += segmentOverhead + len(segment)
				}
			}
		}
		if size > reportBudget {
			return i
		}
	}
	return len(reports)
}
