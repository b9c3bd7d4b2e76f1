package bench

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// tail is the chance that a 95% interval misses on one side.
const tail = 0.025

// fewestForAnInterval is how many samples it takes for the least and the greatest to hold the median 95% of the time.
const fewestForAnInterval = 6

// Estimate is a value and its 95% confidence interval. A single reading is its own interval.
type Estimate struct{ Value, Low, High float64 }

// margin is the distance to the interval's farther end, so that Value ± margin covers it.
func (e Estimate) margin() float64 { return max(e.Value-e.Low, e.High-e.Value) }

// geometricMean takes Student's t interval of the logarithms. It needs two values or more.
func geometricMean(values []float64) Estimate {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	n := float64(len(logs))
	mean, deviation := stat.MeanStdDev(logs, nil)
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-tail) * stat.StdErr(deviation, n)
	return Estimate{math.Exp(mean), math.Exp(mean - margin), math.Exp(mean + margin)}
}

// pairedRatio divides round by round, so that whatever slowed a whole round cancels out.
// Its value is also the ratio of the two geometric means.
func pairedRatio(values, baseline []float64) Estimate {
	return geometricMean(floats.DivTo(make([]float64, len(values)), values, baseline))
}

// interquartileMean passes over the turns that something else disturbed. Unlike a median it does not jump where a
// machine has two speeds.
func interquartileMean(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	quarter := len(sorted) / 4
	return stat.Mean(sorted[quarter:len(sorted)-quarter], nil)
}

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// medianEstimate takes its interval from order statistics, which assumes no distribution. It needs fewestForAnInterval
// values, or else just one.
func medianEstimate(values []float64) Estimate {
	sorted := slices.Sorted(slices.Values(values))
	below := distuv.Binomial{N: float64(len(sorted)), P: 0.5}
	outside := 0
	for below.CDF(float64(outside+1)) <= tail {
		outside++
	}
	return Estimate{median(sorted), sorted[outside], sorted[len(sorted)-1-outside]}
}
