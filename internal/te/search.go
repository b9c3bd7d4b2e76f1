package te

import (
	"math"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// maxVisits bounds a search, as a shortest path under a second limit is NP-hard. It is exact unless more than this
// many paths to one router, none better than another in every respect, might each start the best one.
const maxVisits = 64

// label is the start of a path.
type label struct {
	rank
	latency       time.Duration
	router, stage int
	// parent is the label that this one extends: by an arc in a search for walks, by a segment in one for lists.
	parent int
	step   segment
	// out and back are for walks alone.
	out, back pin
	// rival is the next label at the same router and stage, or 0.
	rival  int
	beaten bool
}

// place is what a search knows of one router at one stage.
type place struct{ firstLabel, visits int32 }

// search is A* with several labels at a place: all those that no other beats.
type search struct {
	*terrain
	objective     v1alpha1.Objective
	order         order
	to            int
	tolls         tolls
	cheap, fast   guide
	beats         func(l, m *label) bool
	*searchMemory // the Engine's, so only one search can run at a time
}

type searchMemory struct {
	labels []label
	places []place
	open   queue
	spans  []span
}

// tolls are what a path pays, by element, for the routers and links that it passes. With nil, all is free.
type tolls []uint8

// prohibitive is the toll of a link that may not be crossed.
const prohibitive = math.MaxUint8

func (t tolls) bar(a *arc) bool { return t != nil && t[a.link] == prohibitive }

func (t tolls) on(a *arc) int32 {
	if t == nil {
		return 0
	}
	return int32(t[a.link]) + int32(t[a.to])
}

// onReturn is the toll on an arc's opposite.
func (t tolls) onReturn(a *arc) int32 {
	if t == nil {
		return 0
	}
	return int32(t[a.link]) + int32(t[a.from])
}

func (e *Engine) search(from, to, order int, tolls tolls, cheap guide) *search {
	s := &search{
		terrain: e.terrain, objective: e.objective, order: e.orders[order], to: to, tolls: tolls,
		cheap: cheap, searchMemory: &e.memory,
	}
	if e.maxLatency != unbounded {
		s.fast = e.guide(to, order, v1alpha1.OptimizeLatency)
	}
	if s.places == nil {
		s.places = make([]place, (len(s.order)+1)*len(e.routers))
	}
	clear(s.places)
	s.labels, s.open = append(s.labels[:0], label{}), s.open[:0]
	start := label{router: from, stage: s.order.pass(0, from), out: pinAt(from), back: pinAt(from)}
	if s.viable(&start) {
		s.offer(start)
	}
	return s
}

func (s *search) place(l *label) *place { return &s.places[l.stage*len(s.routers)+l.router] }

// viable says whether some walk completes a label within the constraints.
func (s *search) viable(l *label) bool {
	return s.cheap[l.stage][l.router].cost != unreachable &&
		(s.fast == nil || l.latency+time.Duration(s.fast[l.stage][l.router].objective) <= s.maxLatency)
}

// promise is the best rank that a viable label can end with.
func (s *search) promise(l *label) rank {
	rest := &s.cheap[l.stage][l.router]
	return rank{l.plus(rest.cost), l.toll + rest.toll, l.segments}
}

// offer keeps a label unless another beats it.
func (s *search) offer(offered label) {
	s.labels = append(s.labels, offered) // on the stack, it would escape through beats
	last := len(s.labels) - 1
	l, place := &s.labels[last], s.place(&offered)
	for id := int(place.firstLabel); id != 0; id = s.labels[id].rival {
		if rival := &s.labels[id]; s.inTime(rival, l) && s.beats(rival, l) {
			s.labels = s.labels[:last]
			return
		}
	}
	for id := int(place.firstLabel); id != 0; {
		rival, next := &s.labels[id], s.labels[id].rival
		if rival.beaten = s.inTime(l, rival) && s.beats(l, rival); !rival.beaten {
			rival.rival, l.rival = l.rival, id
		}
		id = next
	}
	place.firstLabel = int32(last)
	s.open.push(entry{s.promise(l), last})
}

// inTime says whether one label leaves at least as much of maxLatency as another.
func (s *search) inTime(l, m *label) bool { return s.fast == nil || l.latency <= m.latency }

// next returns the most promising label that is still to be extended, or 0.
func (s *search) next() int {
	for len(s.open) > 0 {
		id := s.open.pop().id
		if l := &s.labels[id]; !l.beaten && s.place(l).visits < maxVisits {
			s.place(l).visits++
			s.effort++
			return id
		}
	}
	return 0
}

func (s *search) arrived(router, stage int) bool { return router == s.to && stage == len(s.order) }

// steps returns all that led to a label.
func (s *search) steps(id int) []segment {
	steps := make([]segment, 0, 16)
	for l := &s.labels[id]; l.parent != 0; l = &s.labels[l.parent] {
		steps = append(steps, l.step)
	}
	slices.Reverse(steps)
	return steps
}
