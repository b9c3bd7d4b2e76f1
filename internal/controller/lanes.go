package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/lane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/tenant"
)

// placements says where the pods are, for each version of a Lane that the selector loop has seen.
type placements map[v1alpha1.Source]lane.Placement

// placedLane is a Lane, with where its pods are.
type placedLane struct {
	*v1alpha1.Lane
	lane.Placement
	// placed is false until the selector loop has seen this version.
	placed bool
	// refusal says why the Lane takes no part.
	refusal *plan.Problem
}

// laneGroup is the Lanes that share one colour's computed paths, the oldest first.
type laneGroup struct {
	lanes []placedLane
	// stored are the SRPolicies that they own.
	stored []*v1alpha1.SRPolicy
	routes []route
	// problem says why routes are lacking. There then are only those that it had before, if any.
	problem *plan.Problem
}

// route is one SRPolicy of a laneGroup, or the lack of one.
type route struct {
	pair
	// computed is nil for a route that is kept from before, or that only others provide.
	*computed
	// deferred says that the engine has not come to it yet. It is kept as it was meanwhile.
	deferred bool
	// policy is the stored SRPolicy, once that is as it should be.
	policy *v1alpha1.SRPolicy
}

// lanePlanner turns Lanes into SRPolicies and status. It does no I/O, and remembers only what saves work.
type lanePlanner struct {
	engineLimits
	limit    int
	backbone backboneReader
	atlases  map[int64]*atlas
}

func newLanePlanner(cfg config.Config) *lanePlanner {
	return &lanePlanner{engineLimits: engineLimits{fitsIn(cfg), time.Second}, limit: mostRoutes}
}

type lanePlan struct {
	policies policyPlan
	// statuses is by name. It lacks the Lanes that cannot be judged yet.
	statuses map[string]v1alpha1.LaneStatus
	// unfinished says that some routes are deferred to the next pass.
	unfinished bool
}

func (p *lanePlanner) plan(cluster kube.Cluster, placed placements, now time.Time) lanePlan {
	b := p.backbone.read(cluster)
	lanes, groups := groupLanes(cluster.Lanes, placed)

	policies, atlases := newPolicyPlanner(cluster.SRPolicies, b.roster), p.atlases
	budget := &routeBudget{limit: p.limit}
	for _, g := range groups {
		g.stored = keep(cluster.SRPolicies, g.owns)
		budget.taken += len(g.stored)
	}
	p.atlases = map[int64]*atlas{}
	for _, l := range lanes { // by age, and so in a steady order
		if color := l.Spec.Color; groups[color] != nil && p.atlases[color] == nil {
			p.atlases[color] = cmp.Or(atlases[color], &atlas{})
			p.route(groups[color], b, budget, policies)
		}
	}

	out := lanePlan{policies: policies.finish(), statuses: map[string]v1alpha1.LaneStatus{}}
	judge := laneJudge{b, newSightings(cluster, b.roster)}
	for _, l := range lanes {
		group := groups[l.Spec.Color]
		if group != nil && slices.ContainsFunc(group.routes, func(r route) bool { return r.deferred }) {
			out.unfinished = true
		}
		if l.placed && (group == nil || group.placed()) {
			out.statuses[l.Name] = judge.status(l, group, now)
		}
	}
	return out
}

// groupLanes returns the Lanes by age, and by colour those that are to have computed paths.
func groupLanes(objects []*v1alpha1.Lane, placed placements) (lanes []placedLane, groups map[int64]*laneGroup) {
	objects = slices.SortedFunc(slices.Values(objects), byAge)
	read := make([]*lane.Lane, len(objects))
	for i, object := range objects {
		read[i] = lane.Read(object)
	}
	groups, displaced := map[int64]*laneGroup{}, lane.Displaced(read)
	for i, object := range objects {
		l, color := placedLane{Lane: object}, object.Spec.Color
		l.Placement, l.placed = placed[read[i].Source]
		switch owner := displaced[read[i]]; {
		case read[i].Problem != "":
			l.refusal = plan.Problemf(v1alpha1.ReasonInvalidSpec, "%s; the Lane selects nothing, so its fallback does not apply either", read[i].Problem)
		case owner != nil:
			l.refusal = plan.Problemf(v1alpha1.ReasonColorTaken,
				"the older Lane %s asks for another path with colour %d, so %s", owner.Source.Name, color, fateOf(object))
		case l.NoNetwork:
			l.refusal = plan.Problemf(v1alpha1.ReasonUnknownNetwork, "%v %s", tenant.ErrUnknown, l.Spec.Network)
		case l.Spec.Path != nil:
			groups[color] = cmp.Or(groups[color], &laneGroup{})
			groups[color].lanes = append(groups[color].lanes, l)
		}
		lanes = append(lanes, l)
	}
	return lanes, groups
}

func (g *laneGroup) placed() bool {
	return !slices.ContainsFunc(g.lanes, func(l placedLane) bool { return !l.placed })
}

func (g *laneGroup) owns(policy *v1alpha1.SRPolicy) bool {
	return slices.ContainsFunc(policy.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return slices.ContainsFunc(g.lanes, func(l placedLane) bool { return l.UID == owner.UID })
	}) && isComputed(policy)
}

// route gives a group its routes, or its problem.
func (p *lanePlanner) route(g *laneGroup, b backbone, budget *routeBudget, policies *policyPlanner) {
	if b.topology == nil {
		g.problem = plan.Problemf(v1alpha1.ReasonNoTopology, "the cluster has no Topology to compute a path from")
		return
	}
	switch {
	case b.fault != nil:
		g.problem = plan.Problemf(v1alpha1.ReasonInvalidTopology, "Topology %s: %v%s", b.topology.Name, b.fault, lastGoodPathsStay)
	case !g.placed():
		g.problem = plan.Problemf(v1alpha1.ReasonPending, "the Lane's pods are not known yet")
	}
	if g.problem != nil {
		g.routes = policies.keep(g)
		return
	}

	pairs, tooMany := budget.grant(b.pairs(g.lanes), g.stored)
	spec := g.lanes[0].Spec
	routes, err := p.atlases[spec.Color].routes(demand{b.graph, *spec.Path, failedAmong(b.topology.Status.Links)}, pairs, p.engineLimits)
	if err != nil {
		g.problem = &plan.Problem{Reason: v1alpha1.ReasonNoPath, Message: err.Error()}
		return
	}
	if g.problem = tooMany; len(b.at) == 0 {
		g.problem = &plan.Problem{Reason: v1alpha1.ReasonNoPath, Message: fmt.Sprintf("no node attaches to a router of Topology %s", b.topology.Name)}
	}
	g.routes = routes
	policies.want(g)
}
