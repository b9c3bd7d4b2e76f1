package te

import "slices"

// pair is a primary, its backup if it has one, and the elements that they share.
type pair struct {
	primary, backup *way
	shared          []int
}

func (p pair) better(q pair) bool {
	switch {
	case p.backup == nil || q.backup == nil:
		return p.backup != nil
	case len(p.shared) != len(q.shared):
		return len(p.shared) < len(q.shared)
	case p.primary.cost != q.primary.cost:
		return p.primary.less(q.primary.cost)
	}
	return p.backup.less(q.backup.cost)
}

// bestPair finds a backup for the best way. If the two share what they need not, protect lets the primary give way.
//
// With no risk groups, include or maxLatency, and with the SIDs and the room to pin any path, a flow shows where to
// look for a pair that shares only what every way passes. The rest is NP-hard, and is left to untangle.
func (e *Engine) bestPair(a, b int, best *way) pair {
	limit := e.effort + e.pairEffort()
	first := e.backUp(a, b, best, nil)
	p := first
	if e.protect && len(e.include) == 0 && len(e.avoidable(a, b, p.shared)) > 0 {
		for _, room := range e.disjointWays(a, b) {
			primary := e.best(a, b, e.tollsOn(a, b, e.elements(a, b, room)))
			if primary != nil && !slices.Equal(primary.links, best.links) {
				p = p.or(e.backUp(a, b, primary, nil))
			}
		}
	}
	return e.untangle(a, b, first, p, limit)
}

// or returns the better of two pairs. The cheaper way of the second becomes its primary.
func (p pair) or(q pair) pair {
	if q.backup != nil && q.backup.less(q.primary.cost) {
		q.primary, q.backup = q.backup, q.primary
	}
	if q.better(p) && q.backup.survives(q.primary) {
		return q
	}
	return p
}

// backUp finds a way that shares little with a primary, and keeps off some elements. Without a backup, the pair shares
// all of the primary if there is a way that is no backup, and nothing if there is no way at all.
func (e *Engine) backUp(a, b int, primary *way, off []int) pair {
	used := e.elements(a, b, primary)
	backup := e.best(a, b, e.barring(e.tollsOn(a, b, used), off))
	if backup == nil {
		return pair{primary: primary}
	}
	if !backup.survives(primary) && e.isRiskGroup(used[len(used)-1]) {
		// A risk group is paid for on each of its links, which can make the primary itself look best.
		backup = e.best(a, b, e.barring(e.tollsOn(a, b, primary.links), off))
	}
	if backup == nil || !backup.survives(primary) {
		return pair{primary: primary, shared: used}
	}
	shared := slices.DeleteFunc(e.elements(a, b, backup), func(element int) bool {
		_, both := slices.BinarySearch(used, element)
		return !both
	})
	return pair{primary, backup, shared}
}

// survives says whether a way outlives the failure of any link of another. If not, it is no backup.
func (w *way) survives(other *way) bool {
	return slices.ContainsFunc(other.links, func(link int) bool { return !slices.Contains(w.links, link) })
}

// elements returns, in order, all that a way depends on but its ends.
func (g *Graph) elements(a, b int, w *way) []int {
	elements := make([]int, 0, 4*len(w.links))
	for _, link := range w.links {
		arc := g.arcOf(link)
		elements = append(append(elements, link, arc.from, arc.to), arc.groups...)
	}
	slices.Sort(elements)
	return slices.DeleteFunc(slices.Compact(elements), func(element int) bool { return element == a || element == b })
}

// tollsOn charges for some elements, and for a risk group on each of its links. What every way passes stays free: a
// toll on it would change no choice, and only send the search through the whole graph for a way round.
func (e *Engine) tollsOn(a, b int, elements []int) tolls {
	t := make(tolls, len(e.names))
	for _, element := range e.avoidable(a, b, elements) {
		if e.isRouter(element) {
			t[element]++
			continue
		}
		for _, link := range e.linksOf[element] {
			t[link]++
		}
	}
	return t
}

// barring makes some tolls forbid some elements.
func (g *Graph) barring(t tolls, elements []int) tolls {
	for _, element := range elements {
		for _, link := range g.linksOf[element] {
			t[link] = prohibitive
		}
	}
	return t
}
