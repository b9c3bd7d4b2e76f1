package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/plan"
)

// mostShownRoutes keeps small a status that every node watches.
const mostShownRoutes = 32

// laneJudge makes each Lane's status from its routes and the nodes' reports.
type laneJudge struct {
	backbone
	sightings
}

// status takes the group that has the Lane's colour, if any has.
func (j laneJudge) status(l placedLane, g *laneGroup, now time.Time) v1alpha1.LaneStatus {
	status := v1alpha1.LaneStatus{Pods: int32(l.Pods)}
	var ready metav1.Condition
	if l.refusal != nil {
		ready = notReady(l.refusal.Reason, l.refusal.Message)
	} else {
		routes, owner := j.routes(l, g), l.Name
		if g != nil {
			owner = g.lanes[0].Name
		}
		shown := keep(routes, func(r judgedRoute) bool { return !r.local() || r.health == stranded || len(r.seen.others) > 0 })
		for _, r := range shown[:min(len(shown), mostShownRoutes)] {
			status.Routes = append(status.Routes, j.describe(r, owner, l.Status.Routes))
		}
		status.OmittedRoutes = int32(len(shown) - len(status.Routes))

		if l.Spec.Path == nil {
			ready = j.borrowing(l, routes)
		} else {
			ready = j.computing(l, g, routes, len(shown))
		}
	}
	ready.Type, ready.ObservedGeneration = v1alpha1.ConditionReady, l.Generation
	status.Conditions = plan.WithConditions(l.Status.Conditions, now, ready)
	return status
}

// borrowing is the Ready of a Lane that takes the SR policies that others provide.
func (j laneJudge) borrowing(l placedLane, routes []judgedRoute) metav1.Condition {
	if problem := j.unread(l); problem != nil {
		return notReady(problem.Reason, problem.Message)
	}
	message := fmt.Sprintf("takes the SR policies of colour %d", l.Spec.Color)
	if !j.colors[l.Spec.Color].exists {
		fate := "takes the default path"
		if l.Spec.Fallback == v1alpha1.FallbackDrop {
			fate = "is dropped"
		}
		message = fmt.Sprintf("no SR policy has colour %d, so the traffic %s", l.Spec.Color, fate)
	}
	return isReady(v1alpha1.ReasonInForce, strings.Join(slices.Concat([]string{message}, remarks(routes), j.uncounted()), "; "))
}

// computing is the Ready of a Lane with a path.
func (j laneJudge) computing(l placedLane, g *laneGroup, routes []judgedRoute, shown int) metav1.Condition {
	var broken, awaited *plan.Problem
	if len(routes) > 0 && routes[0].health < pending {
		broken = routes[0].why()
	} else if len(routes) > 0 && routes[0].health == pending {
		awaited = routes[0].why()
	}
	if problem := cmp.Or(g.problem, broken, j.unread(l), awaited); problem != nil {
		return notReady(problem.Reason, problem.Message)
	}

	reason := v1alpha1.ReasonInForce
	if slices.ContainsFunc(routes, judgedRoute.lacksBackup) {
		reason = v1alpha1.ReasonUnprotected
	}
	said := append([]string{counted(shown, "route") + " in force"}, remarks(routes)...)
	if adrift := j.names(func(m *member) bool { return m.router == "" && (l.Senders[m.Name] || l.Receivers[m.Name]) }); adrift != nil {
		said = append(said, "no path is computed for the Lane's pods on nodes with no router: "+someOf(adrift))
	}
	if brief := j.names(func(m *member) bool { return m.ready && m.report.OmittedPolicies > 0 }); brief != nil {
		said = append(said, "not every SR policy has room in the report of "+someOf(brief))
	}
	return isReady(reason, strings.Join(append(said, j.uncounted()...), "; "))
}

// unread says why not every ready node colours packets by this version of a Lane.
func (j laneJudge) unread(l placedLane) *plan.Problem {
	source := plan.SourceOf(v1alpha1.SourceLane, l)
	problem := plan.Problemf(v1alpha1.ReasonPending, "no node is ready")
	nodes := keep(j.all, (*member).isReady)
	if nodes != nil {
		problem = nil
	}
	for _, m := range nodes {
		i := slices.IndexFunc(m.report.Lanes, func(report v1alpha1.LaneReport) bool { return report.Source == source })
		if i < 0 && problem == nil {
			problem = plan.Problemf(v1alpha1.ReasonPending, "on %s: %s", m.Name, notReported)
		} else if i >= 0 && m.report.Lanes[i].Problem != "" {
			return plan.Problemf(v1alpha1.ReasonInvalidLane, "on %s: %s", m.Name, m.report.Lanes[i].Problem)
		}
	}
	return problem
}

func (j laneJudge) uncounted() []string {
	if names := j.names(func(m *member) bool { return !m.ready }); names != nil {
		return []string{"not ready, and so not counted: " + someOf(names)}
	}
	return nil
}

func (r roster) names(wanted func(*member) bool) (names []string) {
	for _, m := range keep(r.all, wanted) {
		names = append(names, m.Name)
	}
	return names
}
