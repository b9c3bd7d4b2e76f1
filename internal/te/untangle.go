package te

import "slices"

// pairEffort is the number of search steps after which a backup is no longer improved. A small graph has few pairs of
// routers, so it can afford more for each.
func (g *Graph) pairEffort() int { return max(1000, 4_000_000/(len(g.routers)*len(g.routers))) }

// split stands for all the pairs in which each way keeps off some elements, and both pass some others.
type split struct {
	offPrimary, offBackup, conceded []int
	// primary is the best way that keeps off offPrimary, or nil if that is still to be found.
	primary *way
}

// untangle looks for a pair that shares less than the best so far, by branch and bound from the best way's pair. Of
// any element that a pair shares, a better pair's backup keeps off it, or its primary does, or they too share it. So
// unless the Engine's effort reaches a limit, no pair shares less than the one that it returns.
func (e *Engine) untangle(a, b int, first, best pair, limit int) pair {
	var splits []split
	var open queue // the fewest concessions first, and then the best primary
	add := func(s split, least cost) {
		open.push(entry{rank{least, int32(len(s.conceded)), int32(len(splits))}, len(splits)})
		splits = append(splits, s)
	}
	hopeful := func(s split) bool { return best.backup == nil || len(s.conceded) < len(e.avoidable(a, b, best.shared)) }
	divide := func(s split, p pair) {
		for _, element := range slices.Backward(e.avoidable(a, b, p.shared)) { // risk groups first
			if slices.Contains(s.conceded, element) || !hopeful(s) {
				continue
			}
			add(split{s.offPrimary, with(s.offBackup, element), s.conceded, p.primary}, p.primary.cost)
			if e.protect && len(s.offPrimary)+len(s.offBackup) > 0 { // or else it mirrors the split above
				add(split{with(s.offPrimary, element), s.offBackup, s.conceded, nil}, p.primary.cost)
			}
			s.conceded = with(s.conceded, element)
		}
	}
	divide(split{}, first)
	for e.effort < limit && len(open) > 0 && hopeful(splits[open[0].id]) {
		s := splits[open.pop().id]
		if s.primary == nil {
			if s.primary = e.best(a, b, e.barring(make(tolls, len(e.names)), s.offPrimary)); s.primary == nil {
				continue
			}
		}
		p := e.backUp(a, b, s.primary, s.offBackup)
		best = best.or(p)
		divide(s, p)
	}
	return best
}

func with(elements []int, element int) []int { return append(slices.Clip(elements), element) }
