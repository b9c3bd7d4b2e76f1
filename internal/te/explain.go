package te

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// explain says why there is no route. It names only constraints that are to blame: without any one of them, the rest
// that it names could be met.
func (e *Engine) explain(a, b int) error {
	between := fmt.Sprintf("from %s to %s", e.names[a], e.names[b])
	for _, end := range []int{a, b} {
		if e.closed[end] {
			return fmt.Errorf("no path %s avoids %s, which is one of its ends", between, e.names[end])
		}
	}
	if e.tree(a).distance[b] == noDistance {
		return fmt.Errorf("no links lead %s", between)
	}
	least := e.leastLatency(a, b)
	if e.allows(least) {
		return e.explainLists(a, b, between)
	}
	c := e.blame(func(c constraints) bool {
		without := e.Graph.terrain(c).leastLatency(a, b)
		if c.allows(without) {
			return false
		}
		least = without
		return true
	})
	switch {
	case least != unbounded:
		return fmt.Errorf("%sthe fastest path %s%s takes %s, and maxLatency is %s",
			c.failures(), between, c.clause(" that "), least, c.maxLatency)
	case len(c.failed) > 0:
		return fmt.Errorf("%sthere is no path %s%s", c.failures(), between, c.clause(" that "))
	}
	return fmt.Errorf("no path %s%s", between, c.clause(" "))
}

func (c constraints) allows(latency time.Duration) bool {
	return latency != unbounded && latency <= c.maxLatency
}

// leastLatency is that of the fastest walk, or unbounded if there is none.
func (t *terrain) leastLatency(a, b int) time.Duration {
	a, b = min(a, b), max(a, b)
	least := unbounded
	for order := range t.orders {
		least = min(least, time.Duration(t.guide(b, order, v1alpha1.OptimizeLatency)[0][a].objective))
	}
	return least
}

// blame drops each name without which something is still impossible. It tries whole lists, then halves, and so on.
// Failed links go first, so that they are blamed only if all would be well without them.
func (c constraints) blame(impossible func(constraints) bool) constraints {
	for _, suspects := range []*[]mention{&c.failed, &c.include, &c.avoid} {
		for size := len(*suspects); size > 0; size /= 2 {
			for i := 0; i < len(*suspects); {
				before := *suspects
				if *suspects = slices.Concat(before[:i], before[min(i+size, len(before)):]); !impossible(c) {
					*suspects, i = before, i+size
				}
			}
		}
	}
	return c
}

// explainLists is for when a walk meets the constraints, and no segment list does.
func (e *Engine) explainLists(a, b int, between string) error {
	a, b = min(a, b), max(a, b)
	culprit := e
	if healed := e.constraints; len(e.failed) > 0 {
		healed.failed = nil
		if other := e.engine(healed, e.objective, e.fits); other.best(a, b, nil) == nil {
			culprit = other
		}
	}
	return culprit.explainBestWalk(a, b, culprit.failures()+"the best path "+between+e.clause(" that ")+e.deadline())
}

func (e *Engine) explainBestWalk(a, b int, subject string) error {
	best := e.bestWalkInAnyOrder(a, b, nil)
	if best.segments >= unpinned {
		spread := e.engine(e.constraints, e.objective, nil).best(a, b, nil)
		if spread == nil {
			return e.explainSIDs(subject, best.branch)
		}
		best = spread
	}
	return fmt.Errorf("%s needs too many segments, and no other was found that fits: %w",
		subject, cmp.Or(e.tooLong(best.out), e.tooLong(best.back)))
}

func (e *Engine) bestWalkInAnyOrder(a, b int, tolls tolls) (best *way) {
	for order := range e.orders {
		best = best.or(e.bestWalk(a, b, order, tolls))
	}
	return best
}

// explainSIDs names the first SID that a walk lacks.
func (t *terrain) explainSIDs(subject string, walk []*arc) error {
	out, back := pinAt(walk[0].from), pinAt(walk[0].from)
	var lacking *arc
	for i := 0; lacking == nil; i++ {
		if out.extend(t.Graph, walk[i], t.outward) == unpinned {
			lacking = walk[i]
		} else if back.extend(t.Graph, walk[i], t.homeward) == unpinned {
			lacking = walk[i].back
		}
	}
	return fmt.Errorf("%s needs an End.X SID at %s's end of link %s, and no other was found that the SIDs can steer",
		subject, t.names[lacking.from], t.names[lacking.link])
}

// explainNoBackup says what a second path lacks.
func (e *Engine) explainNoBackup(a, b int, primary *way) string {
	problem := fmt.Sprintf("there is no second path from %s to %s", e.names[a], e.names[b])
	a, b = min(a, b), max(a, b)
	second := func(e *Engine) *way {
		w := e.bestWalkInAnyOrder(a, b, e.tollsOn(a, b, primary.links))
		if w == nil || !w.survives(primary) {
			return nil
		}
		return w
	}
	if w := second(e); w != nil {
		if w.segments < unpinned && !e.usable(w) {
			return problem + " whose segments fit"
		}
		return problem + " that the SIDs can steer"
	}
	c := e.constraints
	if len(e.avoidable(a, b, primary.links)) == 0 {
		c.maxLatency = unbounded
	}
	c = c.blame(func(c constraints) bool { return second(e.engine(c, e.objective, nil)) == nil })
	return c.failures() + problem + c.clause(" that ") + c.deadline()
}
