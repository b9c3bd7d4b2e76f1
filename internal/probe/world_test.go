package probe

import (
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
)

const (
	up, down, recovering, unknown = v1alpha1.LivenessUp, v1alpha1.LivenessDown, v1alpha1.LivenessRecovering, v1alpha1.LivenessUnknown

	ms = time.Millisecond
)

var (
	addr     = netip.MustParseAddr
	defaults = Settings{Interval: 10 * ms, Misses: 3, HoldTime: 5 * time.Second}
)

func target(n int, fast bool) Target {
	home, waypoint := addr("5f00:0:1001:e001::"), netip.AddrFrom16([16]byte{0xfc, 14: byte(n >> 8), byte(n)})
	t := NewTarget(home, Leg{Source: addr("fd01::1"), Segments: []netip.Addr{waypoint, home}})
	t.Fast = fast
	return t
}

// world is a network and a clock, in which a Monitor runs.
type world struct {
	*Monitor
	now time.Duration

	roundTrip time.Duration
	// drops and refuses say which probes are lost, and which cannot be sent.
	drops   func(ID) bool
	refuses bool
	// late says how long the process oversleeps.
	late func() time.Duration

	onTheWay []dataplane.Answer
	sentAt   map[ID][]time.Duration
	// history has each liveness that was published, and when.
	history   map[ID][]event
	published int
}

type event struct {
	liveness v1alpha1.Liveness
	at       time.Duration
}

func newWorld(earlier Health, targets ...Target) *world {
	w := &world{
		Monitor: NewMonitor(defaults, 7, earlier), now: time.Hour, roundTrip: ms / 5,
		drops: none, late: func() time.Duration { return 0 }, sentAt: map[ID][]time.Duration{}, history: map[ID][]event{},
	}
	w.Set(targets, w.now)
	return w
}

func none(ID) bool { return false }
func all(ID) bool  { return true }

// wire is a world as its Monitor sees it.
type wire struct{ *world }

func (w wire) Now() time.Duration { return w.now }

func (w wire) Send(probe []byte) bool {
	if w.refuses {
		return false
	}
	answer := dataplane.Answer{Payload: [dataplane.ProbeLen]byte(probe[len(probe)-dataplane.ProbeLen:]), Arrived: w.now + w.roundTrip}
	id := readStamp(answer.Payload).target
	if w.sentAt[id] = append(w.sentAt[id], w.now); !w.drops(id) {
		w.onTheWay = append(w.onTheWay, answer)
	}
	return true
}

func (w wire) Drain(take func(dataplane.Answer)) {
	w.onTheWay = slices.DeleteFunc(w.onTheWay, func(answer dataplane.Answer) bool {
		if answer.Arrived <= w.now {
			take(answer)
		}
		return answer.Arrived <= w.now
	})
}

func (w *world) run(length time.Duration) {
	end := w.now + length
	for due, ever := w.Due(); ever && due < end; due, ever = w.Due() {
		w.now = max(w.now, due) + w.late()
		if w.Tick(wire{w}) {
			w.record()
		}
		w.Send(wire{w})
	}
	w.now = max(w.now, end)
}

func (w *world) record() {
	w.published++
	for id, measured := range w.Health() {
		if past := w.history[id]; len(past) == 0 || past[len(past)-1].liveness != measured.Liveness {
			w.history[id] = append(past, event{measured.Liveness, w.now})
		}
	}
}

// freeze stops the whole machine, and with it the probes that are on their way.
func (w *world) freeze(length time.Duration) {
	for i := range w.onTheWay {
		w.onTheWay[i].Arrived += length
	}
	w.now += length
}

func (w *world) states(t Target) (states []v1alpha1.Liveness) {
	for _, e := range w.history[t.ID] {
		states = append(states, e.liveness)
	}
	return states
}
