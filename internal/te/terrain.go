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
	// corridorMemory is that of the last corridor.
	corridorMemory guide
	queue          queue
	// effort counts the steps of all searches so far.
	effort int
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
