package te

// pin counts the segments that one direction of a walk needs, while the walk grows. Part of an only way is an only
// way too, so it is best to put off each waypoint for as long as the IGP keeps to the walk.
type pin struct {
	// anchor is where the last waypoint leaves off. Since then, the walk has been the IGP's only way.
	anchor int32
	// spare is the last router at which a further waypoint could leave off.
	spare int32
}

func pinAt(r int) pin { return pin{int32(r), int32(r)} }

// direction tells the two lists of a walk apart: it returns the arc that a packet takes where the walk takes a, and
// says whether the IGP has no other way between that arc and an anchor.
type direction func(anchor int, a *arc) (taken *arc, only bool)

func (t *terrain) outward(anchor int, a *arc) (*arc, bool) {
	return a, !t.strict && t.onlyWayFrom(anchor, a)
}

func (t *terrain) homeward(anchor int, a *arc) (*arc, bool) {
	return a.back, !t.strict && t.onlyWayTo(anchor, a.back)
}

// extend returns how many more segments the walk needs with one more arc: 0, 1 or unpinned.
func (p *pin) extend(g *Graph, a *arc, towards direction) (segments int32) {
	taken, only := towards(int(p.anchor), a)
	if !only {
		if taken.sid.IsValid() {
			*p = pinAt(a.to)
			return 1
		}
		if _, only := towards(int(p.spare), a); !only {
			return unpinned
		}
		p.anchor, segments = p.spare, 1
	}
	if taken.sid.IsValid() || g.routers[a.to].sid.IsValid() {
		p.spare = int32(a.to)
	}
	return segments
}

// pin returns the shortest list that keeps a packet on a walk, and of those the one with the fewest End.X SIDs, which
// compress less well and fail with their link. The walk must have such a list.
func (t *terrain) pin(walk []*arc) (list []segment) {
	// rest[i] is the best list from the walk's ith router on: its first segment, and where that leaves off.
	type choice struct {
		segments, adjacencies int
		first                 segment
		next                  int
	}
	rest := make([]choice, len(walk)+1)
	for i := len(walk) - 1; i >= 0; i-- {
		best := choice{segments: unpinned}
		consider := func(first segment, adjacencies, next int) {
			c := choice{rest[next].segments + 1, rest[next].adjacencies + adjacencies, first, next}
			if c.segments < best.segments || c.segments == best.segments && c.adjacencies <= best.adjacencies {
				best = c
			}
		}
		for j := i; j < len(walk); j++ {
			a := walk[j]
			if a.sid.IsValid() {
				consider(segment{a.from, a}, 1, j+1)
			}
			if _, only := t.outward(walk[i].from, a); !only {
				break
			}
			if j == len(walk)-1 {
				best = choice{}
			} else if t.routers[a.to].sid.IsValid() {
				consider(segment{router: a.to}, 0, j+1)
			}
		}
		rest[i] = best
	}
	for c := rest[0]; c.segments > 0; c = rest[c.next] {
		list = append(list, c.first)
	}
	return list
}
