package te

// unpinned is the number of segments of a walk that no list can pin.
const unpinned = 1 << 20

// bestWalk returns the best walk within the constraints, or nil. Of equals it takes the one that needs the fewest
// segments, out and back together. The walk may be unpinned, or need too many.
func (e *Engine) bestWalk(from, to, order int, tolls tolls) *way {
	if tolls != nil {
		// The usual guide knows no tolls, and would have the search count segments all over the graph.
		corridor := e.corridor(from, to, order, e.objective, tolls)
		least := corridor[0][from]
		if least == unsurveyed {
			return nil
		}
		if w := e.walk(from, to, order, tolls, corridor, nil); w != nil && !least.cheaper(w.rank) {
			return w
		}
	}
	return e.walk(from, to, order, tolls, e.guide(to, order, e.objective), nil)
}

// fare is what a walk pays for each segment.
type fare struct {
	objective int64
	toll      int32
}

func (f *fare) charge(r *rank, segments int32) {
	if f != nil {
		r.objective, r.toll = r.objective+f.objective*int64(segments), r.toll+f.toll*segments
	}
}

// thriftyWalk returns a usable walk in place of the best one, or nil. It charges more and more for a segment until a
// walk fits. That is quick, but may miss the best that does.
func (e *Engine) thriftyWalk(from, to, order int, tolls tolls, best *way) *way {
	hop, cheap := best.objective/int64(max(1, len(best.branch))), e.tolledGuide(to, order, e.objective, tolls)
	for _, f := range []fare{{objective: hop / 8}, {objective: hop}, {objective: 8 * hop}, {toll: 1}} {
		if w := e.walk(from, to, order, tolls, cheap, &f); w == nil || e.usable(w) {
			return w
		}
	}
	return nil
}

// walk searches for the best walk, and with a fare only among those that can be pinned.
func (e *Engine) walk(from, to, order int, tolls tolls, cheap guide, f *fare) *way {
	s := e.search(from, to, order, tolls, cheap)
	s.beats = s.beatsWalk
	for id := s.next(); id != 0; id = s.next() {
		l := s.labels[id]
		if s.arrived(l.router, l.stage) {
			w := s.walkTo(id)
			f.charge(&w.rank, -w.segments)
			return w
		}
		for _, a := range s.routers[l.router].arcs {
			if s.closed[a.link] || tolls.bar(a) || s.isFutileReturn(&l, a) {
				continue
			}
			further := label{
				rank:    rank{l.plus(a.cost(s.objective)), l.toll + tolls.on(a), l.segments},
				latency: l.latency + a.latency, router: a.to, stage: s.order.cross(l.stage, a),
				parent: id, step: segment{then: a}, out: l.out, back: l.back,
			}
			if !s.viable(&further) || s.isOutpriced(&further) {
				continue
			}
			more := further.out.extend(s.Graph, a, s.outward) + further.back.extend(s.Graph, a, s.homeward)
			if f == nil || more < unpinned {
				further.segments = min(further.segments+more, unpinned)
				f.charge(&further.rank, more)
				s.offer(further)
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
