package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

type policiesInput struct {
	cluster      *cluster
	contests     []contest
	unreachable  map[netip.Addr]bool
	ownAddresses []netip.Addr
	bindingSIDs  map[PolicyID]netip.Addr
	limit        uint32
}

type steering struct {
	policies          map[dataplane.PolicyKey]dataplane.Policy
	sids              map[netip.Addr]dataplane.SID
	bindingSIDs       map[PolicyID]netip.Addr
	reports, abridged []v1alpha1.PolicyReport
	warnings          []*Problem
}

// outcome is how one contest ended.
type outcome struct {
	// active is nil when no path is valid.
	active *candidate
	policy dataplane.Policy
	report v1alpha1.PolicyReport
}

func planPolicies(in policiesInput) steering {
	out := steering{policies: map[dataplane.PolicyKey]dataplane.Policy{}, sids: map[netip.Addr]dataplane.SID{}}
	for behavior, sid := range in.cluster.self.sids {
		out.sids[sid] = dataplane.SID{Behavior: behavior, Network: dataplane.DefaultNetwork}
	}

	outcomes := make([]outcome, len(in.contests))
	var requests []bindingRequest
	for i, c := range in.contests {
		var noRoom *Problem
		// Past the limit, one with dropUponInvalid still goes in, to drop.
		if len(out.policies) >= int(in.limit) {
			noRoom = Problemf(v1alpha1.ReasonTableFull, "limits.policies is %d, and this headend has that many", in.limit)
		}
		outcomes[i] = in.judge(c, noRoom)
		if outcomes[i].installed() {
			out.policies[dataplane.PolicyKey{Endpoint: c.tunnel.Endpoint, Color: c.id.Color}] = outcomes[i].policy
		}
		if c.tunnel.Endpoint.IsValid() && len(c.paths) > 0 {
			requests = append(requests, bindingRequest{c.id, cmp.Or(outcomes[i].active, &c.paths[0]).bindingSID})
		}
	}

	bindings := bind(in, requests)
	out.bindingSIDs = bindings.sids
	for i, c := range in.contests {
		report := outcomes[i].report
		report.BindingSIDProblem = bindings.problems[c.id]
		if sid, bound := bindings.sids[c.id]; bound && outcomes[i].installed() {
			out.sids[sid] = dataplane.SID{Behavior: srv6.EndB6Encaps, Tunnel: c.tunnel, Color: c.id.Color}
			report.BindingSID = sid.String()
		}
		out.reports = append(out.reports, report)
	}

	var tooLong *Problem
	if out.abridged, tooLong = abridge(out.reports); tooLong != nil {
		out.warnings = append(out.warnings, tooLong)
	}
	return out
}

func (o outcome) installed() bool { return o.active != nil || o.report.Dropping }

// judge selects the active path (RFC 9256 §2.9), and says of each path why it won, lost or is invalid.
func (in policiesInput) judge(c contest, noRoom *Problem) outcome {
	var out outcome
	var valid, invalid []v1alpha1.CandidateReport
	for _, path := range c.paths {
		report, lists, problem := in.validate(path, noRoom)
		switch {
		case len(lists) == 0:
			report.State, report.Reason, report.Message = v1alpha1.PathInvalid, problem.Reason, problem.Message
			invalid = append(invalid, report)
			continue
		case out.active == nil:
			out.active, out.policy = &path, dataplane.Policy{Lists: lists, Reduced: path.reduced}
			report.State, report.Reason, report.Message = v1alpha1.PathActive, v1alpha1.ReasonInForce, "the only valid path"
		default:
			why := out.active.rank.WhyBeats(path.rank)
			report.State, report.Reason = v1alpha1.PathStandby, v1alpha1.ReasonOutranked
			report.Message = fmt.Sprintf("%s is active: %s", out.active, why)
			if len(valid) == 1 {
				valid[0].Message = fmt.Sprintf("ahead of %s: %s", &path, why)
			}
		}
		valid = append(valid, report)
	}

	out.report = v1alpha1.PolicyReport{
		Endpoint: c.id.Endpoint, Color: int64(c.id.Color), Candidates: slices.Concat(valid, invalid),
		Dropping: out.active == nil && c.dropUponInvalid && c.tunnel.Endpoint.IsValid(), // RFC 9256 §8.2
	}
	return out
}

// validate returns a path's valid lists, and the problem of its first invalid one.
func (in policiesInput) validate(path candidate, noRoom *Problem) (v1alpha1.CandidateReport, []srv6.SegmentList, *Problem) {
	report := v1alpha1.CandidateReport{Source: path.source, Path: path.name, Preference: int64(path.rank.Preference)}
	var lists []srv6.SegmentList
	var first *Problem
	for _, list := range path.lists {
		listReport := v1alpha1.SegmentListReport{Weight: int64(list.Weight), Segments: list.written}
		if problem := cmp.Or(list.problem, in.checkFirstSegment(list.Waypoints), noRoom); problem != nil {
			listReport.Problem, first = problem.Message, cmp.Or(first, problem)
		} else {
			lists = append(lists, list.SegmentList)
		}
		report.SegmentLists = append(report.SegmentLists, listReport)
	}
	return report, lists, cmp.Or(first, &Problem{v1alpha1.ReasonInvalidSpec, "the path has no segment list"})
}

func (in policiesInput) checkFirstSegment(waypoints []netip.Addr) *Problem {
	switch {
	case len(waypoints) == 0:
		return nil
	case in.cluster.self.locator.Contains(waypoints[0]):
		return Problemf(v1alpha1.ReasonInvalidSegment, "%s is in this headend's own locator", waypoints[0])
	case in.unreachable[waypoints[0]]:
		return Problemf(v1alpha1.ReasonFirstSegmentUnreachable, "the headend has no route to %s", waypoints[0])
	}
	return nil
}

func (c *candidate) String() string {
	return fmt.Sprintf("%s/%s %s", c.source.Kind, c.source.Name, c.name)
}
