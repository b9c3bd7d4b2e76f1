package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// A turn is short enough for all variants to meet the machine in one mood, and holds thousands of packets.
	turnLength = 10 * time.Millisecond
	// warmUp refills the caches that the previous variant took over.
	warmUp = time.Millisecond
	// fewestRounds give an interval.
	fewestRounds = 2
)

// cell names one test of one variant.
type cell struct{ variant, test string }

// figures holds one value for each cell and round, in the order of the rounds.
type figures map[cell][]float64

// heat is some tests, and the variants that take part in any of them.
type heat struct {
	name     string
	rounds   int
	tests    []trafficTest
	variants []variant
}

// heats keeps Services apart, and last. All namespaces share conntrack's hash table, which their connections fill.
// They get half the rounds, as their networks take seconds to build.
func (b *benchmark) heats() []heat {
	heats := []heat{{name: "pod to pod", rounds: b.Rounds}, {name: "headend", rounds: b.Rounds}, {name: "Services", rounds: max(b.Rounds/2, fewestRounds)}}
	for _, test := range b.trafficTests {
		h := &heats[0]
		if test.name == testHeadendPPS {
			h = &heats[1]
		} else if test.among != nil {
			h = &heats[2]
		}
		if slices.ContainsFunc(b.variants, test.isFor) {
			h.tests = append(h.tests, test)
		}
	}
	for i, h := range heats {
		heats[i].variants = slices.DeleteFunc(slices.Clone(b.variants), func(v variant) bool {
			return !slices.ContainsFunc(h.tests, func(test trafficTest) bool { return test.isFor(v) })
		})
	}
	return slices.DeleteFunc(heats, func(h heat) bool { return len(h.tests) == 0 })
}

func (b *benchmark) measureTraffic(ctx context.Context) ([]Result, error) {
	measured, rules := figures{}, kubeProxyRules{}
	err := onOneCPU(func(clock *cpuClock) error {
		if !clock.seesKsoftirqd {
			b.Progress("ksoftirqd is hidden from this process, so work that is deferred to it goes uncounted")
		}
		for _, h := range b.heats() {
			for round := range h.rounds {
				b.Progress(fmt.Sprintf("%s: round %d of %d, on CPU %d", h.name, round+1, h.rounds, clock.cpu))
				if err := b.runRound(ctx, clock, h, rules, measured); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return measured.results(b.trafficTests, b.variants), nil
}

// runRound builds every network anew. Where one happens to lie in memory and in the kernel's hash tables shifts its
// speed for as long as it lives, and that luck must show in the intervals.
func (b *benchmark) runRound(ctx context.Context, clock *cpuClock, h heat, rules kubeProxyRules, measured figures) (err error) {
	var rigs []*rig
	var built closers
	defer func() { err = errors.Join(err, built.Close()) }()
	for _, v := range shuffled(h.variants) {
		r, err := newRig(v)
		if err != nil {
			return err
		}
		built.add(r)
		if err := r.serve(ctx, rules); err != nil {
			return r.explain(err)
		}
		rigs = append(rigs, r)
	}
	for _, test := range shuffled(h.tests) {
		if err := b.runTest(ctx, clock, test, rigs, measured); err != nil {
			return fmt.Errorf("%s: %w", test.name, err)
		}
	}
	return nil
}

// entrant is one rig during one test.
type entrant struct {
	rig   *rig
	load  load
	turns []float64
}

func (b *benchmark) runTest(ctx context.Context, clock *cpuClock, test trafficTest, rigs []*rig, measured figures) (err error) {
	var entrants []*entrant
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	for _, r := range rigs {
		if !test.isFor(r.variant) {
			continue
		}
		traffic, err := test.open(r)
		if err != nil {
			return r.explain(err)
		}
		opened.add(traffic)
		if err := r.verify(test, traffic, clock); err != nil {
			return r.explain(err)
		}
		entrants = append(entrants, &entrant{rig: r, load: traffic})
	}
	if err := takeTurns(ctx, clock, entrants, b.Duration); err != nil {
		return err
	}
	for _, e := range entrants {
		if e.load.audit != nil {
			if err := e.load.audit(); err != nil {
				return e.rig.explain(err)
			}
		}
		key := cell{e.rig.variant.name, test.name}
		measured[key] = append(measured[key], interquartileMean(e.turns))
	}
	return nil
}

func takeTurns(ctx context.Context, clock *cpuClock, entrants []*entrant, each time.Duration) error {
	for left := each; left > 0; left -= turnLength {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for _, e := range shuffled(entrants) {
			if err := e.takeTurn(clock); err != nil {
				return e.rig.explain(err)
			}
		}
	}
	return nil
}

func (e *entrant) takeTurn(clock *cpuClock) error {
	if _, err := e.load.measure(clock, warmUp); err != nil {
		return err
	}
	figure, err := e.load.measure(clock, turnLength)
	if err != nil {
		return err
	}
	e.turns = append(e.turns, figure)
	if e.load.checkLoss == nil {
		return nil
	}
	return e.load.checkLoss()
}

func shuffled[T any](items []T) []T {
	items = slices.Clone(items)
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
