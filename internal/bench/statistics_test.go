package bench

import (
	"math"
	"math/rand/v2"
	"testing"
)

func near(got, want Estimate) bool {
	return max(math.Abs(got.Value/want.Value-1), math.Abs(got.Low/want.Low-1), math.Abs(got.High/want.High-1)) < 1e-4
}

func TestGeometricMean(t *testing.T) {
	// The logarithms to base 2 are 0, 1 and 2, and t with two degrees of freedom is 4.3027.
	factor := math.Exp2(4.3027 / math.Sqrt(3))
	if got, want := geometricMean([]float64{1, 2, 4}), (Estimate{2, 2 / factor, 2 * factor}); !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPairingCancelsWhatSlowsAWholeRound(t *testing.T) {
	if got, want := pairedRatio([]float64{9, 45, 18}, []float64{10, 50, 20}), (Estimate{0.9, 0.9, 0.9}); !near(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInterquartileMean(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 11.5: {1000, 10, 13, 0, 11, 12, 1, 500}} {
		if got := interquartileMean(values); got != want {
			t.Errorf("of %v: got %v, want %v", values, got, want)
		}
	}
}

func TestMedianIntervalsMatchTheSignTest(t *testing.T) {
	for count, want := range map[int]Estimate{6: {3.5, 1, 6}, 9: {5, 2, 8}, 21: {11, 6, 16}, 31: {16, 10, 22}} {
		var ranks []float64
		for rank := count; rank > 0; rank-- {
			ranks = append(ranks, float64(rank))
		}
		if got := medianEstimate(ranks); got != want {
			t.Errorf("of 1 to %d: got %v, want %v", count, got, want)
		}
	}
}

func TestIntervalsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const runs, rounds, truth = 2000, 8, 0.93
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(size float64) float64 { return math.Exp(size * random.NormFloat64()) }
	held := 0
	for range runs {
		var values, baseline []float64
		for range rounds {
			mood := noise(0.3)
			values, baseline = append(values, truth*mood*noise(0.02)), append(baseline, mood*noise(0.02))
		}
		if ratio := pairedRatio(values, baseline); ratio.Low <= truth && truth <= ratio.High {
			held++
		}
	}
	if share := float64(held) / runs; share < 0.935 || share > 0.965 {
		t.Errorf("%.3f of the intervals held the true ratio", share)
	}
}
