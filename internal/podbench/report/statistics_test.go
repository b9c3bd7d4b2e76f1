package report

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheIntervalIsStudents(t *testing.T) {
	// The deviation is 1, and t with two degrees of freedom is 4.3027.
	if got := Throughput.Estimate([]float64{9, 10, 11}); got.Mean != 10 || math.Abs(got.CI95-4.3027/math.Sqrt(3)) > 1e-4 {
		t.Errorf("got %+v", got)
	}
}

func TestRatiosHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const trials, truth = 3000, 1.2
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(rounds int, mean, spread float64) Estimate {
		var samples []float64
		for range rounds {
			samples = append(samples, mean*(1+spread*random.NormFloat64()))
		}
		return Throughput.Estimate(samples)
	}
	held := 0
	for range trials {
		// The run with fewer rounds is the noisier, which a pooled variance would get wrong.
		if ratio, _ := draw(12, 5*truth, 0.03).over(draw(5, 5, 0.1)); ratio.Low <= truth && truth <= ratio.High {
			held++
		}
	}
	if share := float64(held) / trials; share < 0.935 || share > 0.965 {
		t.Errorf("%.3f of the intervals held the true ratio", share)
	}
}

func TestRatiosOfSteadyAndOfEmptyFigures(t *testing.T) {
	steady := func(value float64) Estimate { return Loss.Estimate([]float64{value, value}) }
	if ratio, _ := steady(3).over(steady(2)); ratio != (Ratio{1.5, 1.5, 1.5}) || !ratio.Clear() {
		t.Errorf("got %+v", ratio)
	}
	if ratio, defined := steady(3).over(steady(0)); defined {
		t.Errorf("got %+v over nothing", ratio)
	}
}

func TestFiguresKeepThreeDigits(t *testing.T) {
	for want, estimate := range map[string]Estimate{
		"0.483 ± 0.013": {Mean: 0.4834, CI95: 0.0131}, "10.9 ± 2.3": {Mean: 10.94, CI95: 2.31}, "2397 ± 201": {Mean: 2397.2, CI95: 201},
		"0.00 ± 0.00": {}, "0.0 ± 0.1": {Unit: "%", Mean: 0.02, CI95: 0.06},
	} {
		if got := estimate.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
