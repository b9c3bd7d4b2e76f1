package te

import (
	"cmp"
	"math"
	"slices"
)

// tree is the IGP's shortest paths from one router.
type tree struct {
	distance []int64
	// first and last are the links at each end of the shortest path to a router, or 0 unless there is exactly one.
	first, last []int32
	// arcs are those of any shortest path, each after all that lead to it.
	arcs []*arc
}

const noDistance = math.MaxInt64

// Distance returns the IGP's metric from one router to another.
func (g *Graph) Distance(from, to string) (metric int64, reachable bool) {
	a, b, err := g.ends(from, to)
	if err != nil || g.tree(a).distance[b] == noDistance {
		return 0, false
	}
	return g.tree(a).distance[b], true
}

func (g *Graph) tree(root int) *tree {
	if t := g.routers[root].tree.Load(); t != nil {
		return t
	}
	return g.growTree(root)
}

// growTree is Dijkstra's algorithm. Callers that race grow the same tree.
func (g *Graph) growTree(root int) *tree {
	n := len(g.routers)
	t := &tree{
		distance: slices.Repeat([]int64{noDistance}, n),
		first:    make([]int32, n), last: make([]int32, n), arcs: make([]*arc, 0, n+n/4),
	}
	t.distance[root] = 0
	for q := append(make(queue, 0, n), entry{id: root}); len(q) > 0; {
		next := q.pop()
		r, distance := next.id, next.objective
		if distance > t.distance[r] {
			continue
		}
		before := len(t.arcs)
		for _, a := range g.routers[r].arcs {
			if further := distance + a.metric; further < t.distance[a.to] {
				t.distance[a.to] = further
				q.push(entry{rank{cost: cost{objective: further}}, a.to})
			} else if t.distance[a.to] == distance-a.back.metric {
				t.arcs = append(t.arcs, a.back)
			}
		}
		if in := t.arcs[before:]; len(in) == 1 && (in[0].from == root || t.first[in[0].from] != 0) {
			t.last[r] = int32(in[0].link)
			t.first[r] = cmp.Or(t.first[in[0].from], t.last[r])
		}
	}
	g.routers[root].tree.Store(t)
	return t
}

// onlyWayFrom says whether the IGP has one way from a router to the far end of an arc, and it is over that arc.
func (g *Graph) onlyWayFrom(r int, last *arc) bool {
	return g.tree(r).last[last.to] == int32(last.link)
}

// onlyWayTo says whether the IGP has one way to a router from the near end of an arc, and it is over that arc.
func (g *Graph) onlyWayTo(r int, first *arc) bool {
	return g.tree(first.from).first[r] == int32(first.link)
}

// arcsTo returns the arcs of every shortest path to a router, each after all that lead to it.
func (t *tree) arcsTo(r int) (arcs []*arc) {
	passed := make([]bool, len(t.distance))
	passed[r] = true
	for _, a := range slices.Backward(t.arcs) {
		if passed[a.to] {
			passed[a.from], arcs = true, append(arcs, a)
		}
	}
	slices.Reverse(arcs)
	return arcs
}
