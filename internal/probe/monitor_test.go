package probe

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/proptest"
)

func between(t *rapid.T, label string, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, label))
}

func (w *world) expect(t rapid.TB, of Target, want ...v1alpha1.Liveness) {
	t.Helper()
	if !slices.Equal(w.states(of), want) {
		t.Fatalf("the history is %v, want %v", w.history[of.ID], want)
	}
}

func TestASilentDropIsSeenIn25To35Milliseconds(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		list := target(1, true)
		w := newWorld(nil, list)
		w.roundTrip = between(t, "round trip", time.Microsecond, 3*ms)
		w.late = func() time.Duration { return ms * time.Duration(w.now.Milliseconds()/10%3) / 2 }
		w.run(between(t, "before", 1100*ms, 2*time.Second))
		failed := w.now
		w.drops = all
		w.run(time.Second)
		w.expect(t, list, up, down)
		if took, least := w.history[list.ID][1].at-failed, 25*ms+w.roundTrip*5/4; took < least-ms || took > least+12*ms {
			t.Fatalf("it took %v", took)
		}
	})
}

func TestAnAgentThatIsStarvedPausedOrUnableToSendRaisesNoAlarmAndSendsNoBurst(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		fast, slow := target(1, true), target(2, false)
		w := newWorld(nil, fast, slow)
		w.roundTrip = between(t, "round trip", time.Microsecond, 300*ms)
		w.run(3 * time.Second)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 8 {
			length, worst := between(t, "length", ms, 5*time.Second), between(t, "lateness", 1, 200*ms)
			switch rapid.IntRange(0, 2).Draw(t, "trouble") {
			case 0:
				w.freeze(length)
			case 1:
				w.refuses = true
			case 2:
				w.late = func() time.Duration { return time.Duration(random.Int64N(int64(worst))) }
			}
			w.run(length)
			w.refuses = false
		}
		w.expect(t, fast, up)
		w.expect(t, slow, up)
		for id, least := range map[ID]time.Duration{fast.ID: defaults.Interval / 2, slow.ID: slowInterval - defaults.Interval} {
			for i, at := range w.sentAt[id][1:] {
				if gap := at - w.sentAt[id][i]; gap < least {
					t.Fatalf("two probes are %v apart", gap)
				}
			}
		}
	})
}

func TestOnlyMissesInARowCount(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		list := target(1, rapid.Bool().Draw(t, "fast"))
		w := newWorld(nil, list)
		w.run(3 * time.Second)
		fates, inARow, most := rapid.SliceOfN(rapid.Bool(), 0, 20).Draw(t, "lost"), 0, 0
		w.drops = func(ID) (lost bool) {
			if len(fates) > 0 {
				lost, fates = fates[0], fates[1:]
			}
			if inARow++; !lost {
				inARow = 0
			}
			most = max(most, inARow)
			return lost
		}
		w.run(25 * time.Second)
		if fell := slices.Contains(w.states(list), down); fell != (most >= defaults.Misses) {
			t.Fatalf("after %d misses in a row the history is %v", most, w.history[list.ID])
		}
	})
}

func TestTheHoldTimeStartsAgainWithEachFailure(t *testing.T) {
	list := target(1, true)
	w := newWorld(nil, list)
	for range 2 {
		w.run(4 * time.Second)
		w.drops = all
		w.run(100 * ms)
		w.drops = none
	}
	repaired := w.now
	w.run(time.Minute)
	w.expect(t, list, up, down, recovering, down, recovering, up)
	if held := w.history[list.ID][5].at - repaired; held < defaults.HoldTime || held > defaults.HoldTime+30*ms {
		t.Errorf("held for %v", held)
	}
	if failures := w.Read(list.ID).Failures; failures != 2 {
		t.Errorf("%d failures are counted", failures)
	}
}

func TestLateAnswersAreLifeAndTeachTheRoundTrip(t *testing.T) {
	list := target(1, true)
	w := newWorld(nil, list)
	w.run(2 * time.Second)
	w.roundTrip = 200 * ms
	w.run(time.Minute)
	w.expect(t, list, up, down, recovering, up)
	if got := w.Health()[list.ID]; got != (Measurement{up, 200 * ms, 0}) {
		t.Errorf("got %+v", got)
	}
}

func TestFiguresKeepStillWithinTheDeadband(t *testing.T) {
	list := target(1, true)
	w := newWorld(nil, list)
	w.drops = func(ID) bool {
		n := len(w.sentAt[list.ID])
		w.roundTrip = 20*ms + time.Duration(n/100%5)*ms/10
		return n%10 == 0
	}
	w.run(10 * time.Second)
	before := w.published
	w.run(time.Minute)
	if got := w.Health()[list.ID]; w.published != before || moved(got.LossPercent, 10, lossBand, 0) || got.RoundTrip.Round(ms) != 20*ms {
		t.Errorf("%d changes, to %+v", w.published-before, got)
	}

	w.drops = func(ID) bool { w.roundTrip += 10 * time.Microsecond; return false }
	w.run(10 * time.Second)
	if changes := w.published - before; changes < 5 || changes > 10 {
		t.Errorf("a rising round trip made %d changes in 10 s", changes)
	}
}

func TestTheRateIsCappedAndEveryTargetHasItsTurn(t *testing.T) {
	for _, c := range []struct{ fast, slow, rate int }{{0, 0, 0}, {0, 7, 7}, {2, 30, 230}, {16, 1000, 2000}, {0, 3000, 2000}} {
		var targets []Target
		for n := range c.fast + c.slow {
			targets = append(targets, target(n, n < c.fast))
		}
		w := newWorld(nil, targets...)
		for range 10 {
			w.run(time.Second)
			w.Set(targets, w.now)
		}
		total, atOnce := 0, map[time.Duration]int{}
		for _, times := range w.sentAt {
			total += len(times)
			for _, at := range times {
				if atOnce[at]++; atOnce[at] > 101 {
					t.Fatalf("%+v: a burst", c)
				}
			}
		}
		if _, ticks := w.Due(); len(w.sentAt) != len(targets) || ticks != (c.rate > 0) || (total+5)/10 != c.rate {
			t.Errorf("%+v: %d probes in 10 s, to %d targets", c, total, len(w.sentAt))
		}
	}
}

func TestAWitnessKeepsAFailureElsewhereFromBlamingALink(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		near, across := target(1, false), target(2, false)
		across.Witness = near.ID
		targets := []Target{near, across}
		for n := range rapid.IntRange(0, 8).Draw(t, "others") {
			targets = append(targets, target(3+n, false))
		}
		w := newWorld(nil, rapid.Permutation(targets).Draw(t, "order")...)
		w.roundTrip = between(t, "round trip", ms, 200*ms)
		for range 3 {
			w.run(between(t, "calm", time.Second, 5*time.Second))
			w.drops = all
			w.run(between(t, "outage", ms, 10*time.Second))
			w.drops = none
		}
		w.run(3 * time.Second)
		w.expect(t, across, up)

		w.drops = func(id ID) bool { return id == across.ID }
		w.run(5 * time.Second)
		w.expect(t, across, up, down)
	})
}

func TestWhatWasDownStaysSoUntilItAnswers(t *testing.T) {
	list, gone := target(1, true), target(2, true)
	w := newWorld(Health{list.ID: {Liveness: down}, gone.ID: {Liveness: down}}, list)
	w.refuses = true
	w.run(time.Minute)
	if got := w.Health(); got.Of(list.ID).Liveness != down || got.Of(gone.ID).Liveness != unknown {
		t.Fatalf("got %v", got)
	}
	w.refuses = false
	w.run(time.Minute)
	w.expect(t, list, recovering, up)
}

func TestOnlyFreshAnswersToOurOwnProbesCount(t *testing.T) {
	list := target(1, true)
	w := newWorld(nil, list)
	w.run(2 * time.Second)
	old := w.onTheWay[0]
	w.drops = all
	w.run(time.Second)

	foreign, unsent := old, old
	stamp{8, list.ID, w.Read(list.ID).Sent - 1, 0}.put(foreign.Payload[:])
	stamp{7, list.ID, 1 << 40, 0}.put(unsent.Payload[:])
	w.onTheWay = append(w.onTheWay, old, foreign, unsent)
	w.run(time.Second)
	w.expect(t, list, up, down)
}
