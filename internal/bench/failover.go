package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"sixlane.dev/sixlane/internal/lab"
)

const (
	testOutage     = "outage"
	testSaturation = "saturation"
	testProbeCPU   = "probe-cpu"

	variantProtected = "lane"
	variantISIS      = "is-is"
)

// FailoverOptions say what to measure of liveness, and for how long.
type FailoverOptions struct {
	// Tests is a subset. Empty means all.
	Tests []string
	// Drops is how many links fail, one after another.
	Drops int
	// Saturation is for how long every CPU is kept busy.
	Saturation time.Duration
	Setting
}

type failoverTest struct {
	name    string
	measure func(*failoverTrial, context.Context) ([]Result, error)
}

func (t failoverTest) label() string { return t.name }

// The probes' CPU comes first, while there is no Lane.
var failoverTests = []failoverTest{
	{testProbeCPU, (*failoverTrial).measureProbeCPU},
	{testOutage, (*failoverTrial).measureOutages},
	{testSaturation, (*failoverTrial).measureSaturation},
}

var failoverTargets = []target{
	{"after a silent drop, traffic is back within 50 ms", cell{variantProtected, testOutage}, itself, under(50)},
	{"  and at worst within 100 ms", cell{variantProtected, testOutage + worst}, itself, under(100)},
	{"busy CPUs cause no false failover", cell{variantProtected, testSaturation + falseFailovers}, itself, under(1)},
	{"  and move no packet to the backup", cell{variantProtected, testSaturation + onBackup}, itself, under(1)},
}

// FailoverTests lists the names of RunFailover's tests.
func FailoverTests() []string { return namesOf(failoverTests) }

// RunFailover measures a protected Lane in a backbone lab, and leaves nothing behind.
func RunFailover(ctx context.Context, options FailoverOptions) (results []Result, err error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if err := options.checkLabIsFree(); err != nil {
		return nil, err
	}
	err = options.inLab(ctx, lab.Options{Topology: "backbone", Values: lab.Values{"metrics.port=" + metricsPort}}, func(l *lab.Lab) error {
		trial, err := newFailoverTrial(ctx, l, options)
		if err != nil {
			return err
		}
		for _, test := range subset(failoverTests, options.Tests) {
			options.Progress("measuring " + test.name)
			measured, err := test.measure(trial, ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", test.name, err)
			}
			results = append(results, measured...)
		}
		return nil
	})
	return results, err
}

func (o FailoverOptions) check() error {
	switch err := checkNames("test", o.Tests, FailoverTests()); {
	case err != nil:
		return err
	case o.Drops < fewestForAnInterval:
		return fmt.Errorf("an interval needs at least %d drops", fewestForAnInterval)
	case o.Saturation < time.Second:
		return errors.New("the saturation must last at least 1s")
	}
	return nil
}

// WriteFailoverTable writes RunFailover's results and their targets for people to read.
func WriteFailoverTable(out io.Writer, results []Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	writeValues(table, results)
	writeTargets(table, failoverTargets, results)
	fmt.Fprintln(table, "\n± is the 95% interval of a median; a figure with none was read once, or never varied.")
	return table.Flush()
}

func resultOf(variant, test, unit string, samples ...float64) Result {
	return Result{Variant: variant, Test: test, Unit: unit, Estimate: medianEstimate(samples)}
}
