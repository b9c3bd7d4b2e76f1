package report

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// FewestRounds is how many samples an interval takes.
const FewestRounds = 2

// Estimate is the mean of a Metric over the rounds. Mean ± CI95 is its 95% interval, by Student's t.
type Estimate struct {
	Unit    string    `json:"unit"`
	Mean    float64   `json:"mean"`
	CI95    float64   `json:"ci95"`
	Samples []float64 `json:"samples"`
}

// Estimate needs FewestRounds samples.
func (m Metric) Estimate(samples []float64) Estimate {
	e := Estimate{Unit: m.Unit(), Mean: stat.Mean(samples, nil), Samples: samples}
	e.CI95 = studentsT(e.freedom()) * e.standardError()
	return e
}

func (e Estimate) freedom() float64 { return float64(len(e.Samples) - 1) }

func (e Estimate) standardError() float64 {
	return stat.StdErr(stat.StdDev(e.Samples, nil), float64(len(e.Samples)))
}

func studentsT(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}

// decimals gives the mean three digits, but no more than a tenth of a per cent.
func (e Estimate) decimals() int {
	const most = 6
	if e.Unit == "%" {
		return 1
	} else if e.Mean == 0 {
		return 2
	}
	return int(min(max(2-math.Floor(math.Log10(e.Mean)), 0), most))
}

// Rounded is the mean alone.
func (e Estimate) Rounded() string { return fmt.Sprintf("%.*f", e.decimals(), e.Mean) }

func (e Estimate) String() string {
	return fmt.Sprintf("%s ± %.*f", e.Rounded(), e.decimals(), e.CI95)
}

// Ratio is one mean over another, with its 95% interval.
type Ratio struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// over takes Welch's interval for the ratio's logarithm, since two runs share neither their rounds nor their spread.
// There is none with a mean of 0.
func (e Estimate) over(baseline Estimate) (Ratio, bool) {
	if e.Mean == 0 || baseline.Mean == 0 {
		return Ratio{}, false
	}
	ours, theirs := math.Pow(e.standardError()/e.Mean, 2), math.Pow(baseline.standardError()/baseline.Mean, 2)
	factor := 1.0
	if variance := ours + theirs; variance > 0 {
		freedom := variance * variance / (ours*ours/e.freedom() + theirs*theirs/baseline.freedom())
		factor = math.Exp(studentsT(freedom) * math.Sqrt(variance))
	}
	value := e.Mean / baseline.Mean
	return Ratio{value, value / factor, value * factor}, true
}

// Clear is false if the interval allows that nothing has changed.
func (r Ratio) Clear() bool { return r.Low > 1 || r.High < 1 }

// Change is the ratio as a gain or a loss.
func (r Ratio) Change() string { return percent(r.Value) + "%" }

// Interval is that of the Change.
func (r Ratio) Interval() string { return fmt.Sprintf("(%s to %s)", percent(r.Low), percent(r.High)) }

func percent(ratio float64) string {
	change := 100 * (ratio - 1)
	if math.Abs(change) >= 100 {
		return fmt.Sprintf("%+.0f", change)
	}
	return fmt.Sprintf("%+.1f", change)
}
