package controller

import (
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

// describe returns a route as a Lane's status shows it. Its SRPolicy is named after the owner.
func (j laneJudge) describe(r judgedRoute, owner string, previous []v1alpha1.LaneRoute) v1alpha1.LaneRoute {
	out := v1alpha1.LaneRoute{From: r.from, To: r.to}
	var before v1alpha1.LaneRoute
	if i := slices.IndexFunc(previous, func(old v1alpha1.LaneRoute) bool { return r.pair == pair{old.From, old.To} }); i >= 0 {
		before = previous[i]
	}
	name := policyName(owner, r.pair)
	if r.computed != nil {
		out.Shared = r.Shared
	} else if r.policy != nil {
		name, out.Shared = r.policy.Name, before.Shared
	}
	if r.health <= stranded {
		out.Problem = r.why().Message
	} else if r.lacksBackup() {
		out.Problem = r.NoBackup
	}

	for i, candidate := range r.candidates() {
		path := v1alpha1.LanePath{Name: candidate.Name, Source: v1alpha1.SourceSRPolicy + "/" + name, State: v1alpha1.PathPending}
		for _, sid := range candidate.SegmentLists[0].Segments {
			path.Segments = append(path.Segments, string(sid))
		}
		if seen := r.seen.of(r.policy, candidate.Name); seen != nil {
			path.State, path.Measurement = seen.State, seen.worst
		}
		if r.computed != nil {
			setCourse(&path, r.course(i))
		} else {
			j.retrace(&path, r.pair, before)
		}
		out.Paths = append(out.Paths, path)
	}

	for _, seen := range r.seen.others {
		path := v1alpha1.LanePath{Name: seen.Path, Source: seen.Source.Kind + "/" + seen.Source.Name, State: seen.State, Measurement: seen.worst}
		// An abridged report has no lists. Of several, the first valid one stands for the path.
		if i := slices.IndexFunc(seen.SegmentLists, func(list v1alpha1.SegmentListReport) bool { return list.Problem == "" }); i >= 0 {
			path.Segments = seen.SegmentLists[i].Segments
			j.retrace(&path, r.pair, before)
		}
		out.Paths = append(out.Paths, path)
	}
	return out
}

// course returns the engine's path for the ith candidate, in the route's direction.
func (r route) course(i int) te.Path {
	path := r.Primary
	if i > 0 {
		path = *r.Backup
	}
	if r.pair != r.lesser() {
		return path.Reversed()
	}
	return path
}

func setCourse(path *v1alpha1.LanePath, course te.Path) {
	path.Routers, path.Links, path.Metric = course.Routers, course.Links, course.Metric
	if course.Latency > 0 {
		path.Latency = &metav1.Duration{Duration: course.Latency}
	}
}

// retrace finds where a path's segments lead, if the Topology can tell. While that has a fault, what it last told stays.
func (j laneJudge) retrace(path *v1alpha1.LanePath, p pair, before v1alpha1.LaneRoute) {
	if j.graph == nil {
		for _, old := range before.Paths {
			if slices.Equal(old.Segments, path.Segments) {
				path.Routers, path.Links, path.Metric, path.Latency = old.Routers, old.Links, old.Metric, old.Latency
			}
		}
		return
	}
	sids := make([]netip.Addr, len(path.Segments))
	for i, text := range path.Segments {
		sids[i], _ = netip.ParseAddr(text) // no router has the zero address
	}
	if course, err := j.graph.Follow(p.from, sids, p.to); err == nil {
		setCourse(path, course)
	}
}
