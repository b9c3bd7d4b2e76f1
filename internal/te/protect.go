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
// With no risk groups, include or maxLatency, and with the SIDs and the room to pin any path, no pair shares less. The
// rest is NP-hard. There it is only sure that a primary gets a backup that shares nothing needless, if it has one.
func (e *Engine) bestPair(a, b int, best *way) pair {
	p := e.backUp(a, b, best)
	needless := e.avoidable(a, b, p.shared)
	if !e.protect || len(needless) == 0 {
		return p
	}
	// Each guess is something for another primary to keep off: room for a backup, or one thing that is shared.
	var guesses [][]int
	for _, w := range append(e.disjointWays(a, b), p.backup) {
		if w != nil {
			guesses = append(guesses, e.elements(a, b, w))
		}
	}
	for _, element := range slices.Backward(needless[max(0, len(needless)-maxCulprits):]) {
		guesses = append(guesses, []int{element})
	}
	tried := []*way{best}
	for i, guess := range guesses {
		if i >= 2 && p.backup != nil && len(e.avoidable(a, b, p.shared)) == 0 {
			break
		}
		primary := e.best(a, b, e.tollsOn(a, b, guess))
		if primary == nil || slices.ContainsFunc(tried, func(w *way) bool { return slices.Equal(w.links, primary.links) }) {
			continue
		}
		tried = append(tried, primary)
		q := e.backUp(a, b, primary)
		if q.backup != nil && q.backup.less(q.primary.cost) {
			q.primary, q.backup = q.backup, q.primary
		}
		if q.better(p) {
			p = q
		}
	}
	return p
}

// maxCulprits is how many shared elements are each tried as the cause of the sharing. Risk groups come first.
const maxCulprits = 3

// backUp finds the way that shares least with a primary.
func (e *Engine) backUp(a, b int, primary *way) pair {
	used := e.elements(a, b, primary)
	backup := e.best(a, b, e.tollsOn(a, b, used))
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

// avoidable returns those of some elements without which a can still reach b and all that is to be included.
func (e *Engine) avoidable(a, b int, elements []int) []int {
	return slices.DeleteFunc(slices.Clone(elements), func(without int) bool {
		island := e.islandsWithout(without)
		reached := func(element int) bool {
			if e.isRouter(element) {
				return island[element] == island[a]
			}
			return !e.closed[element] && !e.arcOf(element).needs(without) && island[e.arcOf(element).from] == island[a]
		}
		return !reached(b) || slices.ContainsFunc(e.include, func(m mention) bool { return !slices.ContainsFunc(m.elements, reached) })
	})
}

func (a *arc) needs(element int) bool {
	return element == a.link || element == a.from || element == a.to || slices.Contains(a.groups, element)
}

// islandsWithout numbers the routers so that those which are connected without an element have the same number.
func (e *Engine) islandsWithout(element int) []int32 {
	if island := e.islands[element]; island != nil {
		return island
	}
	island, stack := make([]int32, len(e.routers)), make([]int, 0, len(e.routers))
	for first := range island {
		if island[first] != 0 {
			continue
		}
		island[first] = int32(first + 1)
		for stack = append(stack, first); len(stack) > 0; {
			r := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, a := range e.routers[r].arcs {
				if island[a.to] == 0 && !e.closed[a.link] && !a.needs(element) {
					island[a.to], stack = island[first], append(stack, a.to)
				}
			}
		}
	}
	e.islands[element] = island
	return island
}
