package te_test

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

// simulator forwards packets as routers would, and tries everything. It shares no code with the engine.
type simulator struct {
	te.Demand
	hops     map[string][]*hop
	distance map[[2]string]int64
	sids     []waypoint
}

type hop struct {
	from, to, link string
	groups         []string
	metric         int64
	latency        time.Duration
	back           *hop
}

type waypoint struct {
	sid    netip.Addr
	router string
	then   *hop
}

// trip is the hops of one packet.
type trip []*hop

func simulate(spec v1alpha1.TopologySpec, d te.Demand) *simulator {
	s := &simulator{Demand: d, hops: map[string][]*hop{}, distance: map[[2]string]int64{}}
	serve := func(sid v1alpha1.IPv6Address, router v1alpha1.TopologyName, then *hop) {
		if sid != "" {
			s.sids = append(s.sids, waypoint{netip.MustParseAddr(string(sid)), string(router), then})
		}
	}
	for _, r := range spec.Routers {
		serve(r.SID, r.Name, nil)
		s.distance[[2]string{string(r.Name), string(r.Name)}] = 0
	}
	for _, l := range spec.Links {
		both := [2]*hop{{}, {}}
		for i, ends := range [][2]v1alpha1.LinkEnd{{l.A, l.B}, {l.B, l.A}} {
			h := both[i]
			*h = hop{
				from: string(ends[0].Router), to: string(ends[1].Router), link: string(l.Name), back: both[1-i],
				metric: int64(cmp.Or(ends[0].Metric, l.Metric, 10)), latency: l.Latency.Value(),
			}
			for _, group := range l.RiskGroups {
				h.groups = append(h.groups, string(group))
			}
			s.hops[h.from] = append(s.hops[h.from], h)
			serve(ends[0].SID, ends[0].Router, h)
		}
	}
	for range spec.Routers {
		for pair, distance := range s.distance {
			for _, h := range s.hops[pair[1]] {
				if old, known := s.distance[[2]string{pair[0], h.to}]; !known || distance+h.metric < old {
					s.distance[[2]string{pair[0], h.to}] = distance + h.metric
				}
			}
		}
	}
	return s
}

// forward returns every branch that a packet can take, or none if it is lost.
func (s *simulator) forward(at string, list []netip.Addr, to string) (trips []trip) {
	next := waypoint{router: to}
	if len(list) > 0 {
		next = s.sids[slices.IndexFunc(s.sids, func(w waypoint) bool { return w.sid == list[0] })]
	}
	take := func(h *hop, list []netip.Addr) {
		for _, rest := range s.forward(h.to, list, to) {
			trips = append(trips, append(trip{h}, rest...))
		}
	}
	switch distance, routed := s.distance[[2]string{at, next.router}]; {
	case !routed:
	case at != next.router:
		for _, h := range s.hops[at] {
			if h.metric+s.distance[[2]string{h.to, next.router}] == distance {
				take(h, list)
			}
		}
	case next.then != nil:
		take(next.then, list[1:])
	case len(list) > 0:
		return s.forward(at, list[1:], to)
	default:
		return []trip{nil}
	}
	return trips
}

func (s *simulator) bothWays(a, b string, p te.Path) []trip {
	return slices.Concat(s.forward(a, p.Out, b), s.forward(b, p.Back, a))
}

// survives says whether a trip keeps off any link of some others.
func (t trip) survives(others []trip) bool {
	return slices.ContainsFunc(slices.Concat(others...), func(h *hop) bool {
		return !slices.Contains(t, h) && !slices.Contains(t, h.back)
	})
}

// passed returns the names of each router and link of a trip, in order.
func (t trip) passed(from string) [][]string {
	passed := [][]string{{from}}
	for _, h := range t {
		passed = append(passed, append([]string{h.link}, h.groups...), []string{h.to})
	}
	return passed
}

func (t trip) reversed() (back trip) {
	for _, h := range slices.Backward(t) {
		back = append(back, h.back)
	}
	return back
}

func (t trip) sum() (metric int64, latency time.Duration) {
	for _, h := range t {
		metric, latency = metric+h.metric, latency+h.latency
	}
	return metric, latency
}

// included counts how many of some names a trip passes in order.
func (t trip) included(from string, include names) (n int) {
	for _, here := range t.passed(from) {
		for n < len(include) && slices.Contains(here, string(include[n])) {
			n++
		}
	}
	return n
}

// harmless says whether a trip keeps off what it must, and is in time.
func (s *simulator) harmless(from string, t trip) bool {
	_, latency := t.sum()
	return (s.MaxLatency == nil || latency <= s.MaxLatency.Value()) &&
		!slices.ContainsFunc(slices.Concat(t.passed(from)...), func(name string) bool {
			return slices.Contains(s.Avoid, v1alpha1.TopologyName(name)) || slices.Contains(s.Failed, name)
		})
}

func (s *simulator) allowed(from string, trips []trip, include names) bool {
	return len(trips) > 0 && !slices.ContainsFunc(trips, func(t trip) bool {
		return !s.harmless(from, t) || t.included(from, include) < len(include)
	})
}

// orders returns what to include on the way there and on the way back, for each choice.
func (s *simulator) orders() [][2]names {
	back := slices.Clone(s.Include)
	slices.Reverse(back)
	return [][2]names{{s.Include, back}, {back, s.Include}}
}

// worst is the highest cost of some trips: the objective, and then the metric of both directions, in one number.
func (s *simulator) worst(trips ...trip) (worst int64) {
	for _, t := range trips {
		there, latency := t.sum()
		back, _ := t.reversed().sum()
		objective := map[v1alpha1.Objective]int64{"Latency": int64(latency), "Hops": int64(len(t))}[s.Optimize]
		worst = max(worst, objective<<16+there+back)
	}
	return worst
}

// walks returns every allowed trip of up to some hops that comes back to a router only with more included.
func (s *simulator) walks(from, to string, hops int) (walks []trip) {
	type visit struct {
		router   string
		included int
	}
	var extend func(include names, t trip, at string, visits []visit)
	extend = func(include names, t trip, at string, visits []visit) {
		here := visit{at, t.included(from, include)}
		switch {
		case slices.Contains(visits, here) || !s.harmless(from, t):
		case here == visit{to, len(include)}:
			walks = append(walks, t)
		case len(t) < hops:
			for _, h := range s.hops[at] {
				extend(include, append(slices.Clip(t), h), h.to, append(visits, here))
			}
		}
	}
	for _, order := range s.orders() {
		extend(order[0], nil, from, nil)
	}
	return walks
}

// pin returns the best list under which a trip is the only branch, trying every SID at every place, if that list fits.
func (s *simulator) pin(from string, t trip, to string) (list []netip.Addr, ok bool) {
	const whole = -1
	lists := map[int][]netip.Addr{0: nil} // by the number of hops that they pin
	keep := func(hops int, list []netip.Addr) {
		if old, known := lists[hops]; !known || cmp.Or(len(list)-len(old), adjacencies(list)-adjacencies(old)) < 0 {
			lists[hops] = list
		}
	}
	for hops, at := 0, from; hops <= len(t); hops++ {
		if hops > 0 {
			at = t[hops-1].to
		}
		list, reached := lists[hops]
		if !reached {
			continue
		}
		if trips := s.forward(at, nil, to); len(trips) == 1 && slices.Equal(trips[0], t[hops:]) {
			keep(whole, list)
		}
		for _, w := range s.sids {
			end := w.router
			if w.then != nil {
				end = w.then.to
			}
			trips := s.forward(at, []netip.Addr{w.sid}, end)
			if len(trips) == 1 && slices.Equal(trips[0], t[hops:min(len(t), hops+len(trips[0]))]) {
				keep(hops+len(trips[0]), append(slices.Clip(list), w.sid))
			}
		}
	}
	list, ok = lists[whole]
	return list, ok && s.fits(list)
}

func adjacencies(list []netip.Addr) (n int) {
	for _, sid := range list {
		if sid.As16()[6] != 0 {
			n++
		}
	}
	return n
}

func (s *simulator) canPin(from string, t trip, to string) bool {
	_, ok := s.pin(from, t, to)
	if ok {
		_, ok = s.pin(to, t.reversed(), from)
	}
	return ok
}

func (s *simulator) fits(list []netip.Addr) bool { return s.Fits == nil || s.Fits(list) == nil }

// bestList returns the least worst cost of any allowed list that starts with one, and has up to some more segments.
func (s *simulator) bestList(from string, list []netip.Addr, to string, include names, more int) int64 {
	best := int64(impossible)
	if trips := s.forward(from, list, to); s.fits(list) && s.allowed(from, trips, include) {
		best = s.worst(trips...)
	}
	for _, w := range s.sids {
		if more > 0 {
			best = min(best, s.bestList(from, append(list, w.sid), to, include, more-1))
		}
	}
	return best
}

const impossible = 1 << 62

// needs returns the names of all that some trips pass, but for the ends.
func needs(from, to string, trips ...trip) (names []string) {
	for _, h := range slices.Concat(trips...) {
		names = append(append(names, h.from, h.to, h.link), h.groups...)
	}
	return slices.DeleteFunc(set(names), func(name string) bool { return name == from || name == to })
}

func common(some, others []string) (both []string) {
	for _, name := range some {
		if slices.Contains(others, name) {
			both = append(both, name)
		}
	}
	return both
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
