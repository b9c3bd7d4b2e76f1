package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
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

// heat is the chosen tests of one case, and the chosen variants that take part in any of them.
type heat struct {
	trafficCase
	tests    []trafficTest
	variants []variant
}

func (b *benchmark) heats() (heats []heat) {
	for _, c := range casesOf(b.trafficTests) {
		h := heat{trafficCase: c, tests: c.own(b.trafficTests)}
		if h.variants = takers(b.variants, h.tests...); len(h.variants) > 0 {
			heats = append(heats, h)
		}
	}
	return heats
}

// takers are the variants that take part in any of the tests.
func takers(variants []variant, tests ...trafficTest) []variant {
	return slices.DeleteFunc(slices.Clone(variants), func(v variant) bool {
		return !slices.ContainsFunc(tests, func(test trafficTest) bool { return test.isFor(v) })
	})
}

func (b *benchmark) measureTraffic(ctx context.Context) ([]Result, error) {
	measured, rules := figures{}, kubeProxyRules{}
	err := onOneCPU(func(clock *cpuClock) error {
		clock.warnOfBlindness(b.Progress)
		for _, h := range b.heats() {
			rounds := max(b.Rounds/h.thinning, fewestRounds)
			for round := range rounds {
				b.Progress(fmt.Sprintf("%s: round %d of %d, on CPU %d", h.name, round+1, rounds, clock.cpu))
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
	rigs, built, err := buildRigs(shuffled(h.variants), h.conditions)
	defer func() { err = errors.Join(err, built.Close()) }()
	if err != nil {
		return err
	}
	for _, r := range rigs {
		if err := r.prepare(ctx, rules); err != nil {
			return r.explain(err)
		}
	}
	for _, test := range shuffled(h.tests) {
		if err := b.runTest(ctx, clock, test, rigs, measured); err != nil {
			return fmt.Errorf("%s: %w", test.name, err)
		}
	}
	return nil
}

// buildRigs uses every CPU, as most of its time is the verifier's. Even after an error there is something to close.
func buildRigs(variants []variant, c conditions) (rigs []*rig, built closers, err error) {
	rigs = make([]*rig, len(variants))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, v := range variants {
		group.Go(func() (err error) { rigs[i], err = newRig(v, c); return err })
	}
	err = group.Wait()
	for _, r := range rigs {
		if r != nil {
			built.add(r)
		}
	}
	return rigs, built, err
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
