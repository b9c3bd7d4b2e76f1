package te

import (
	"slices"
	"time"
)

// A search for lists follows the IGP to every router from each label. These bound the labels that it extends, times the
// number of routers: in all, and once there is a way to fall back on.
const effortToFind, effortToImprove = 200_000, 8_000

// span is the worst that any ECMP branch makes of the way from one router to another.
type span struct {
	rank
	latency time.Duration
	stage   int
	state   spanState
}

type spanState uint8

const (
	unreached spanState = iota
	clean
	barred // some branch passes what is closed
)

// bestLists returns the best way for which there are lists that fit, with ECMP if need be, or nil. Each list is the
// best there is over the other's links. Only if one direction cannot keep to the other's links do the two part. It
// looks at nothing dearer than a rival, if there is one.
func (e *Engine) bestLists(a, b, order int, tolls tolls, rival *way) *way {
	out := e.bestList(a, b, order, tolls, e.closed, rival)
	if out == nil {
		return nil
	}
	back := e.bestList(b, a, e.opposite(order), tolls, e.allBut(out.links), rival)
	if back == nil || out.cheaper(back.rank) {
		if back = e.bestList(b, a, e.opposite(order), tolls, e.closed, rival); back == nil {
			return nil
		}
		if along := e.bestList(a, b, order, tolls, e.allBut(back.links), rival); along != nil && !back.cheaper(along.rank) {
			out = along
		}
	}
	out.back, out.backMetric, out.latency = back.out, back.metric, max(out.latency, back.latency)
	out.cross(back.links...)
	if out.cheaper(back.rank) {
		out.cost, out.toll = back.cost, back.toll
	}
	out.segments += back.segments
	return out
}

func (g *Graph) allBut(links []int) []bool {
	closed := slices.Repeat([]bool{true}, len(g.names))
	for _, link := range links {
		closed[link] = false
	}
	return closed
}

// bestList returns the list whose worst branch is best, of those that fit and whose every branch is within the
// constraints. It serves one direction.
func (e *Engine) bestList(from, to, order int, tolls tolls, closed []bool, rival *way) *way {
	s := e.search(from, to, order, tolls, e.tolledGuide(to, order, e.objective, tolls))
	s.beats = func(l, m *label) bool {
		return !m.before(l.rank) && (e.fits == nil || l.segments <= m.segments)
	}
	var best rank
	var list []segment
	found := false
	if rival != nil {
		best, best.segments = rival.rank, unpinned
	}
	bounded := func() bool { return found || rival != nil }
	hopeful := func(l *label) bool { return s.viable(l) && (!bounded() || s.promise(l).before(best)) }
	for id, effort := s.next(), 0; id != 0 && hopeful(&s.labels[id]); id = s.next() {
		l, steps := s.labels[id], s.steps(id)
		if e.tooLong(steps) != nil {
			continue
		}
		if effort += len(s.routers); effort > effortToFind || effort > effortToImprove && bounded() {
			break
		}
		spans := s.spread(&l, closed)
		if end := spans[to]; end.state == clean && s.arrived(to, end.stage) && end.latency <= s.maxLatency {
			if !bounded() || end.before(best) {
				best, list, found = end.rank, steps, true
			}
		}
		offer := func(step segment, r int, at span) {
			at.segments++
			if m := (label{rank: at.rank, latency: at.latency, router: r, stage: at.stage, parent: id, step: step}); hopeful(&m) {
				s.offer(m)
			}
		}
		for r, at := range spans {
			if at.state == clean && s.routers[r].sid.IsValid() {
				offer(segment{router: r}, r, at)
			}
		}
		for _, a := range s.arcs {
			if spans[a.from].state == clean && !closed[a.link] && !tolls.bar(a) && a.sid.IsValid() {
				offer(segment{a.from, a}, a.to, s.over(spans[a.from], a))
			}
		}
	}
	if !found {
		return nil
	}
	w := e.follow(from, list, to)
	w.rank = best
	return w
}

// spread follows the IGP from a label to every router.
func (s *search) spread(l *label, closed []bool) []span {
	if s.spans == nil {
		s.spans = make([]span, len(s.routers))
	}
	clear(s.spans)
	s.effort += len(s.routers) / 4 // far cheaper steps than a queue's
	s.spans[l.router] = span{l.rank, l.latency, l.stage, clean}
	if s.strict {
		return s.spans
	}
	for _, a := range s.tree(l.router).arcs {
		switch from, to := &s.spans[a.from], &s.spans[a.to]; {
		case from.state == barred || closed[a.link] || s.tolls.bar(a):
			to.state = barred
		case to.state == unreached:
			*to = s.over(*from, a)
		case to.state == clean:
			other := s.over(*from, a)
			if to.cheaper(other.rank) {
				to.rank = other.rank
			}
			to.latency, to.stage = max(to.latency, other.latency), min(to.stage, other.stage)
		}
	}
	return s.spans
}

func (s *search) over(from span, a *arc) span {
	return span{
		rank{from.plus(a.cost(s.objective)), from.toll + s.tolls.on(a), from.segments},
		from.latency + a.latency, s.order.cross(from.stage, a), clean,
	}
}
