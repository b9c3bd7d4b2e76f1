package te

import (
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// terrain is a Graph under some constraints.
type terrain struct {
	*Graph
	constraints
	// closed marks the elements that no packet may pass.
	closed []bool
	// orders holds what to include as it is written and, if that differs, reversed.
	orders []order

	guides     map[guideKey]guide
	guidedSize int
	queue      queue
}

// order marks, for each thing to include in turn, the elements that will do. A packet's stage is how many it has passed.
type order [][]bool

func (o order) pass(stage, element int) int {
	for stage < len(o) && o[stage][element] {
		stage++
	}
	return stage
}

func (o order) cross(stage int, a *arc) int { return o.pass(o.pass(stage, a.link), a.to) }

func (g *Graph) terrain(c constraints) *terrain {
	t := &terrain{Graph: g, constraints: c, closed: make([]bool, len(g.names)), guides: map[guideKey]guide{}}
	for _, m := range slices.Concat(c.avoid, c.failed) {
		for _, element := range m.elements {
			t.closed[element] = true
			for _, link := range g.linksOf[element] {
				t.closed[link] = true
			}
		}
	}
	var written order
	for _, m := range c.include {
		marks := make([]bool, len(g.names))
		for _, element := range m.elements {
			marks[element] = true
		}
		written = append(written, marks)
	}
	t.orders = []order{written}
	if len(written) > 1 {
		t.orders = append(t.orders, reversed(written))
	}
	return t
}

// opposite returns the number of the order in which the way back passes things.
func (t *terrain) opposite(order int) int { return len(t.orders) - 1 - order }

// cost is the same in both directions, as one route serves both.
func (a *arc) cost(objective v1alpha1.Objective) cost {
	metric := a.metric + a.back.metric
	switch objective {
	case v1alpha1.OptimizeLatency:
		return cost{int64(a.latency), metric}
	case v1alpha1.OptimizeHops:
		return cost{1, metric}
	}
	return cost{metric, metric}
}

// guide holds the least cost that remains to one router, by stage and router. It heeds neither SIDs nor maxLatency.
type guide [][]cost

type guideKey struct {
	to, order int
	objective v1alpha1.Objective
}

// maxGuidedSize is the number of costs at which a terrain forgets its guides: 32 MB.
const maxGuidedSize = 2 << 20

func (t *terrain) guide(to, order int, objective v1alpha1.Objective) guide {
	key := guideKey{to, order, objective}
	if t.guides[key] == nil {
		if t.guidedSize > maxGuidedSize {
			clear(t.guides)
			t.guidedSize = 0
		}
		t.guides[key] = t.survey(to, t.orders[t.opposite(order)], objective)
		t.guidedSize += len(t.guides[key]) * len(t.routers)
	}
	return t.guides[key]
}

// survey is Dijkstra's algorithm from the far end, on one copy of the graph for each stage.
func (t *terrain) survey(from int, o order, objective v1alpha1.Objective) guide {
	n, least := len(t.routers), make(guide, len(o)+1)
	for stage := range least {
		least[stage] = slices.Repeat([]cost{unreachable}, n)
	}
	reach := func(stage, r int, c cost) {
		t.queue.push(entry{rank{cost: c}, stage*n + r})
		for ; stage >= 0 && c.less(least[stage][r]); stage-- { // to have passed more is as good
			least[stage][r] = c
		}
	}
	for reach(o.pass(0, from), from, cost{}); len(t.queue) > 0; {
		next := t.queue.pop()
		stage, r := next.id/n, next.id%n
		if least[stage][r] != next.cost {
			continue
		}
		for _, a := range t.routers[r].arcs {
			if then, c := o.cross(stage, a), next.plus(a.cost(objective)); c.less(least[then][a.to]) && !t.closed[a.link] {
				reach(then, a.to, c)
			}
		}
	}
	slices.Reverse(least) // what the far end has passed is what remains
	return least
}
