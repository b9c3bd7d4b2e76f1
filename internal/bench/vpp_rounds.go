package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// vppEntrant is one rig during one test. Its VPPs have a clock of their own, beside that of the pods' thread.
type vppEntrant struct {
	entrant
	pipeline
	vppClock cpuClock
	// vppTurns are the turns' figures by that clock alone.
	vppTurns []float64
}

func (b *vppBenchmark) runRound(ctx context.Context, clock *cpuClock) (err error) {
	rigs, built, err := buildRigs(shuffled(b.variants), conditions{})
	defer func() { err = errors.Join(err, built.Close()) }()
	if err != nil {
		return err
	}
	for _, r := range rigs {
		if err := r.checkBeforeVPPTests(); err != nil {
			return r.explain(err)
		}
	}
	for _, test := range shuffled(b.tests) {
		if err := b.runTest(ctx, clock, test, rigs); err != nil {
			return fmt.Errorf("%s: %w", test.name, err)
		}
	}
	if !b.weighs {
		return nil
	}
	return annotate(testMemory, b.weigh(rigs[slices.IndexFunc(rigs, func(r *rig) bool { return r.variant.name == variantPacket })].vpps[0]))
}

// checkBeforeVPPTests follows a datagram between kernel pods, and leaves their VPPs suspended.
func (r *rig) checkBeforeVPPTests() error {
	if r.variant.hasMemifs() {
		return nil
	}
	return (&pipeline{vpps: r.vpps}).awake(r.checkJourney)
}

func (b *vppBenchmark) runTest(ctx context.Context, clock *cpuClock, test vppTest, rigs []*rig) (err error) {
	var entrants []*vppEntrant
	var turnTakers []*entrant
	var opened closers
	defer func() { err = errors.Join(err, opened.Close()) }()
	for _, r := range rigs {
		if slices.Contains(test.among, r.variant.name) {
			e, err := b.enter(r, test, &opened)
			if err != nil {
				return r.explain(err)
			}
			entrants, turnTakers = append(entrants, e), append(turnTakers, &e.entrant)
		}
	}
	if err := takeTurns(ctx, clock, turnTakers, b.Duration); err != nil {
		return err
	}
	for _, e := range entrants {
		if b.record(e.rig, test.name, test.unit, test.scale*interquartileMean(e.turns)); len(e.vpps) == 0 {
			continue
		}
		b.record(e.rig, test.name+perVPP, test.unit, test.scale*interquartileMean(e.vppTurns))
		if test.profiled {
			if err := b.profile(e, test); err != nil {
				return e.rig.explain(err)
			}
		}
	}
	return nil
}

func (b *vppBenchmark) enter(r *rig, test vppTest, opened *closers) (e *vppEntrant, err error) {
	e = &vppEntrant{entrant: entrant{rig: r}}
	if e.pipeline, err = test.open(r); err != nil {
		return nil, err
	}
	opened.add(e.flow)
	opened.add(&e.vppClock)
	e.load.measure = func(clock *cpuClock, length time.Duration) (figure float64, err error) {
		err = e.awake(func() (err error) { figure, err = e.measure(clock, length); return err })
		return figure, err
	}
	if s, isTCP := e.flow.(*stream); isTCP {
		e.load.checkLoss = func() error { return e.awake(s.checkLoss) }
	}
	if len(e.vpps) == 0 {
		return e, nil
	}
	for _, v := range e.vpps {
		err = errors.Join(err, e.vppClock.follow(v.process.Pid))
	}
	return e, errors.Join(err, e.vppClock.followKsoftirqd(b.vppCPU))
}

// measure returns what is carried in a CPU-second of the pods' thread and the VPPs together.
func (e *vppEntrant) measure(clock *cpuClock, length time.Duration) (float64, error) {
	if _, err := e.carry(0); err != nil { // which waits until VPP has woken
		return 0, err
	}
	var carried int
	var vppTime time.Duration
	podsTime, err := clock.during(func() (err error) {
		vppTime, err = e.vppClock.during(func() (err error) { carried, err = e.carry(length); return err })
		return err
	})
	if length != warmUp {
		e.vppTurns = append(e.vppTurns, float64(carried)/vppTime.Seconds())
	}
	return float64(carried) / (podsTime + vppTime).Seconds(), err
}
