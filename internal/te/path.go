package te

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Path is a way between two routers, a and b.
type Path struct {
	// Routers are those of one ECMP branch, in order, a and b included. Links are those of every branch, once each.
	Routers, Links []string
	// Out are the waypoints from a to b, and Back those from b to a. After the last, a packet follows the IGP.
	Out, Back []netip.Addr
	// Metric is the IGP's from a to b, and BackMetric from b to a.
	Metric, BackMetric int64
	// Latency is that of the slowest branch, one way.
	Latency time.Duration
}

// Reversed returns the same path from b to a.
func (p Path) Reversed() Path {
	p.Routers, p.Links = reversed(p.Routers), reversed(p.Links)
	p.Out, p.Back = p.Back, p.Out
	p.Metric, p.BackMetric = p.BackMetric, p.Metric
	return p
}

func reversed[T any](s []T) []T {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}

// way is a Path in the Graph's own terms.
type way struct {
	rank
	branch             []*arc
	links              []int
	out, back          []segment
	metric, backMetric int64
	latency            time.Duration
}

// wayOver returns the way that takes exactly these arcs. It has no segments yet.
func wayOver(walk []*arc) *way {
	w := &way{branch: walk, links: make([]int, 0, len(walk))}
	for _, a := range walk {
		w.cross(a.link)
		w.metric, w.backMetric, w.latency = w.metric+a.metric, w.backMetric+a.back.metric, w.latency+a.latency
	}
	return w
}

func (w *way) cross(links ...int) {
	for _, link := range links {
		if !slices.Contains(w.links, link) {
			w.links = append(w.links, link)
		}
	}
}

func (g *Graph) path(from int, w *way) Path {
	routers := append(make([]string, 0, len(w.branch)+1), g.names[from])
	for _, a := range w.branch {
		routers = append(routers, g.names[a.to])
	}
	return Path{
		Routers: routers, Links: g.namesOf(w.links), Out: g.sidsOf(w.out), Back: g.sidsOf(w.back),
		Metric: w.metric, BackMetric: w.backMetric, Latency: w.latency,
	}
}

// Follow returns where waypoints lead a packet on its way between two routers. The Path has no Back.
func (g *Graph) Follow(from string, segments []netip.Addr, to string) (Path, error) {
	a, b, err := g.ends(from, to)
	if err != nil {
		return Path{}, err
	}
	var list []segment
	for _, sid := range segments {
		s, known := g.segments[sid]
		if !known {
			return Path{}, fmt.Errorf("the Topology has no SID %s", sid)
		}
		list = append(list, s)
	}
	for _, s := range append(list, segment{router: b}) {
		if g.tree(a).distance[s.router] == noDistance {
			return Path{}, fmt.Errorf("no links lead from %s to %s", from, g.names[s.router])
		}
	}
	return g.path(a, g.follow(a, list, b)), nil
}

// follow forwards along a list whose routers can all be reached. The branch that it shows is the slowest.
func (g *Graph) follow(from int, list []segment, to int) *way {
	var branch []*arc
	var all way
	for _, s := range append(slices.Clip(list), segment{router: to}) {
		arcs := g.tree(from).arcsTo(s.router)
		branch, from = append(branch, slowest(arcs, s.router)...), s.router
		if s.then != nil {
			arcs, branch, from = append(arcs, s.then), append(branch, s.then), s.then.to
		}
		for _, a := range arcs {
			all.cross(a.link)
		}
	}
	w := wayOver(branch)
	w.links, w.out = all.links, list
	return w
}

// slowest picks a branch from the arcs of the shortest paths to a router.
func slowest(arcs []*arc, to int) (branch []*arc) {
	latency, last := map[int]time.Duration{}, map[int]*arc{}
	for _, a := range arcs {
		if sum := latency[a.from] + a.latency; last[a.to] == nil || sum > latency[a.to] {
			latency[a.to], last[a.to] = sum, a
		}
	}
	for a := last[to]; a != nil; a = last[a.from] {
		branch = append(branch, a)
	}
	slices.Reverse(branch)
	return branch
}
