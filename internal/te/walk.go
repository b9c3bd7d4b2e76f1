package te

// unpinned is the number of segments of a walk that no list can pin.
const unpinned = 1 << 20

// bestWalk returns the best walk within the constraints, or nil. Of equals it takes the one that needs the fewest
// segments, out and back together. The walk may be unpinned, or need too many.
func (e *Engine) bestWalk(from, to, order int, tolls tolls) *way {
	s := e.search(from, to, order, tolls)
	s.beats = s.beatsWalk
	for id := s.next(); id != 0; id = s.next() {
		l := s.labels[id]
		if s.arrived(l.router, l.stage) {
			return s.walkTo(id)
		}
		for _, a := range s.routers[l.router].arcs {
			if s.closed[a.link] || s.isFutileReturn(&l, a) {
				continue
			}
			further := label{
				rank:    rank{l.plus(a.cost(s.objective)), l.toll + tolls.on(a), l.segments},
				latency: l.latency + a.latency, router: a.to, stage: s.order.cross(l.stage, a),
				parent: id, step: segment{then: a}, out: l.out, back: l.back,
			}
			if s.viable(&further) && !s.isOutpriced(&further) {
				further.segments += further.out.extend(s.Graph, a, s.outward) + further.back.extend(s.Graph, a, s.homeward)
				further.segments = min(further.segments, unpinned)
				s.offer(&further)
			}
		}
	}
	return nil
}

// isFutileReturn says whether an arc undoes a label's last step, with nothing included for it.
func (s *search) isFutileReturn(l *label, a *arc) bool {
	return l.step.then == a.back && s.labels[l.parent].stage == s.order.cross(l.stage, a)
}

// isOutpriced says whether a label is beaten whatever its segments, which are dear to count.
func (s *search) isOutpriced(l *label) bool {
	for id := int(s.place(l).firstLabel); id != 0; id = s.labels[id].rival {
		if rival := &s.labels[id]; rival.cheaper(l.rank) && s.inTime(rival, l) {
			return true
		}
	}
	return false
}

// beatsWalk says whether every way on is at least as good after l as after m.
func (s *search) beatsWalk(l, m *label) bool {
	if l.toll != m.toll || l.cost != m.cost {
		return l.cheaper(m.rank)
	}
	// Where the pins differ, a waypoint at this router would make l's the best there can be.
	needed := l.segments
	for _, same := range [...]bool{l.out == m.out, l.back == m.back} {
		switch {
		case same:
		case s.routers[l.router].sid.IsValid():
			needed++
		default:
			needed = unpinned
		}
	}
	return min(needed, unpinned) <= m.segments
}

func (s *search) walkTo(id int) *way {
	steps := s.steps(id)
	there, back := make([]*arc, len(steps)), make([]*arc, len(steps))
	for i, step := range steps {
		there[i], back[len(steps)-1-i] = step.then, step.then.back
	}
	w := wayOver(there)
	if w.rank = s.labels[id].rank; w.segments < unpinned {
		w.out, w.back = s.pin(there), s.pin(back)
	}
	return w
}
