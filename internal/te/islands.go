package te

import "slices"

// avoidable returns those of some elements without which a can still reach b and all that is to be included.
func (e *Engine) avoidable(a, b int, elements []int) []int {
	return slices.DeleteFunc(slices.Clone(elements), func(without int) bool {
		island := e.islandsWithout(without)
		reached := func(element int) bool {
			if e.isRouter(element) {
				return element != without && island[element] == island[a]
			}
			return !e.closed[element] && !e.arcOf(element).needs(without) && island[e.arcOf(element).from] == island[a]
		}
		return !reached(b) || slices.ContainsFunc(e.include, func(m mention) bool { return !slices.ContainsFunc(m.elements, reached) })
	})
}

func (a *arc) needs(element int) bool {
	return element == a.link || element == a.from || element == a.to || slices.Contains(a.groups, element)
}

const noElement = -1

// islandsWithout numbers the routers so that those which are connected without an element have the same number.
// That of the element itself means nothing.
func (e *Engine) islandsWithout(element int) []int32 {
	if e.cuts == nil {
		e.cuts = e.findCuts()
	}
	if !e.cuts[element] && !e.isRiskGroup(element) {
		element = noElement
	}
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

// findCuts marks the routers and links without which some others fall apart, by Hopcroft and Tarjan's depth-first
// search. It marks each router that it starts from too, which only costs time.
func (t *terrain) findCuts() []bool {
	cuts, depth := make([]bool, len(t.names)), make([]int, len(t.routers))
	var descend func(r, level int, in *arc) (highest int)
	descend = func(r, level int, in *arc) int {
		highest := level
		depth[r] = level
		for _, a := range t.routers[r].arcs {
			switch {
			case t.closed[a.link] || a.back == in:
			case depth[a.to] != 0:
				highest = min(highest, depth[a.to])
			default:
				below := descend(a.to, level+1, a)
				cuts[r], cuts[a.link], highest = cuts[r] || below >= level, below > level, min(highest, below)
			}
		}
		return highest
	}
	for r := range depth {
		if depth[r] == 0 {
			descend(r, 1, nil)
		}
	}
	return cuts
}
