package te

import (
	"math"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// guide holds the best rank that remains to one router, by stage and router. It heeds neither SIDs nor maxLatency.
type guide [][]rank

type guideKey struct {
	to, order int
	objective v1alpha1.Objective
}

// maxGuidedSize is the number of ranks at which a terrain forgets its guides: 48 MB.
const maxGuidedSize = 2 << 20

func (t *terrain) guide(to, order int, objective v1alpha1.Objective) guide {
	key := guideKey{to, order, objective}
	if t.guides[key] == nil {
		if t.guidedSize > maxGuidedSize {
			clear(t.guides)
			t.guidedSize = 0
		}
		t.guides[key] = t.explore(t.blankGuide(), to, order, objective, nil, nil, noElement)
		t.guidedSize += len(t.guides[key]) * len(t.routers)
	}
	return t.guides[key]
}

var unsurveyed = rank{cost: unreachable, toll: math.MaxInt32}

// tolledGuide returns a guide that knows some tolls, which is not kept.
func (t *terrain) tolledGuide(to, order int, objective v1alpha1.Objective, tolls tolls) guide {
	if tolls == nil {
		return t.guide(to, order, objective)
	}
	return t.explore(t.blankGuide(), to, order, objective, tolls, nil, noElement)
}

// corridor returns a guide that is right along the best walks from one router, and too high elsewhere. It lasts until
// the next call.
func (t *terrain) corridor(from, to, order int, objective v1alpha1.Objective, tolls tolls) guide {
	if t.corridorMemory == nil {
		t.corridorMemory = t.blankGuide()
	}
	return t.explore(t.corridorMemory, to, order, objective, tolls, t.guide(from, t.opposite(order), objective), from)
}

func (t *terrain) blankGuide() guide {
	blank := make(guide, len(t.include)+1)
	for stage := range blank {
		blank[stage] = make([]rank, len(t.routers))
	}
	return blank
}

// explore fills a guide by Dijkstra's algorithm from the far end, on one copy of the graph for each stage. With a guide
// back to one router it is A*, and ends once it has all the best walks from there.
func (t *terrain) explore(least guide, to, order int, objective v1alpha1.Objective, tolls tolls, back guide, from int) guide {
	n, o := len(t.routers), t.orders[t.opposite(order)]
	for _, ranks := range least {
		for r := range ranks {
			ranks[r] = unsurveyed
		}
	}
	promise := func(stage, r int, c rank) rank {
		if back != nil {
			c.cost = c.plus(back[stage][r].cost)
		}
		return c
	}
	reach := func(stage, r int, c rank) {
		if back != nil && back[stage][r] == unsurveyed {
			return
		}
		t.queue.push(entry{promise(stage, r, c), stage*n + r})
		for ; stage >= 0 && c.cheaper(least[stage][r]); stage-- { // to have passed more is as good
			least[stage][r] = c
		}
	}
	t.queue = t.queue[:0]
	for reach(o.pass(0, to), to, rank{}); len(t.queue) > 0; {
		next := t.queue.pop()
		stage, r := next.id/n, next.id%n
		if back != nil && least[len(o)][from].cheaper(next.rank) {
			break
		}
		here := least[stage][r]
		if promise(stage, r, here) != next.rank {
			continue
		}
		if back != nil { // other guides are kept, so their effort depends on earlier routes
			t.effort++
		}
		for _, a := range t.routers[r].arcs {
			then, c := o.cross(stage, a), rank{cost: here.plus(a.cost(objective)), toll: here.toll + tolls.onReturn(a)}
			if c.cheaper(least[then][a.to]) && !t.closed[a.link] && !tolls.bar(a) {
				reach(then, a.to, c)
			}
		}
	}
	slices.Reverse(least) // what the far end has passed is what remains
	return least
}
