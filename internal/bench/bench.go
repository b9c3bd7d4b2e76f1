// Package bench measures Sixlane against plain routing, VXLAN and kube-proxy, and times its control plane in a lab.
// docs/benchmark-method.md has the method.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Options say what to measure, and for how long.
type Options struct {
	// Variants and Tests are subsets. Empty means all, less the variants that run only on request.
	Variants, Tests []string
	// Cases each stand for all of their tests, beside any that Tests names.
	Cases []string
	// NoCluster leaves out the tests that need a lab.
	NoCluster bool
	// Rounds is how often the networks are built and measured. Duration is each variant's time in one test of a round.
	Rounds   int
	Duration time.Duration
	Setting
}

// Setting is where a benchmark runs.
type Setting struct {
	// Lab names the lab to start, and Programs is the folder of Sixlane's programs.
	Lab, Programs string
	// Progress is told of each step.
	Progress func(step string)
}

// benchmark is Options that have been checked.
type benchmark struct {
	Options
	variants     []variant
	trafficTests []trafficTest
	clusterTests []clusterTest
}

// Run measures what the options ask for, and leaves nothing behind.
func Run(ctx context.Context, options Options) (results []Result, err error) {
	b, err := choose(options)
	if err != nil {
		return nil, err
	}
	if err := b.preflight(); err != nil {
		return nil, err
	}
	if err := b.leaveOutUnavailable(); err != nil {
		return nil, err
	}
	// The traffic goes first, while there is no cluster to disturb it.
	if len(b.trafficTests) > 0 {
		if results, err = b.measureTraffic(ctx); err != nil {
			return nil, err
		}
	}
	if len(b.clusterTests) == 0 {
		return results, nil
	}
	fromCluster, err := b.measureCluster(ctx)
	if err != nil {
		return nil, err
	}
	return append(results, fromCluster...), nil
}

// Variants lists the variants' names.
func Variants() []string { return namesOf(variants) }

// Tests lists the tests' names.
func Tests() []string { return slices.Concat(namesOf(trafficTests), namesOf(clusterTests)) }

// Cases lists the names of the traffic's cases.
func Cases() []string { return namesOf(casesOf(trafficTests)) }

func choose(options Options) (*benchmark, error) {
	if err := errors.Join(
		checkNames("variant", options.Variants, Variants()), checkNames("test", options.Tests, Tests()), checkNames("case", options.Cases, Cases()),
	); err != nil {
		return nil, err
	}
	tests := slices.Clone(options.Tests)
	for _, test := range trafficTests {
		if slices.Contains(options.Cases, test.in.name) {
			tests = append(tests, test.name)
		}
	}
	b := &benchmark{Options: options, variants: subset(variants, options.Variants), trafficTests: subset(trafficTests, tests)}
	if len(options.Variants) == 0 {
		b.variants = slices.DeleteFunc(b.variants, func(v variant) bool { return v.onRequest })
	}
	if !options.NoCluster && slices.Contains(namesOf(b.variants), variantSRv6) {
		b.clusterTests = subset(clusterTests, tests)
	}
	for _, name := range options.Tests {
		if slices.Contains(namesOf(clusterTests), name) && len(b.clusterTests) == 0 {
			return nil, fmt.Errorf("test %s needs the cluster, and the variant %s", name, variantSRv6)
		}
	}
	for _, test := range b.trafficTests {
		if slices.Contains(options.Tests, test.name) && len(takers(b.variants, test)) == 0 {
			return nil, lacksVariants("test "+test.name, test)
		}
	}
	for _, c := range casesOf(b.trafficTests) {
		if own := c.own(trafficTests); slices.Contains(options.Cases, c.name) && len(takers(b.variants, own...)) == 0 {
			return nil, lacksVariants("case "+c.name, own...)
		}
	}
	if err := checkLength(options.Rounds, options.Duration); err != nil {
		return nil, err
	}
	return b, nil
}

func checkLength(rounds int, duration time.Duration) error {
	switch {
	case rounds < fewestRounds:
		return fmt.Errorf("an interval needs at least %d rounds", fewestRounds)
	case duration < turnLength:
		return fmt.Errorf("the duration must be at least %v", turnLength)
	}
	return nil
}

func lacksVariants(what string, tests ...trafficTest) error {
	return fmt.Errorf("%s needs one of the variants %s", what, strings.Join(namesOf(takers(variants, tests...)), ", "))
}

// leaveOutUnavailable says why a variant cannot run here, which is an error only if it was asked for by name.
func (b *benchmark) leaveOutUnavailable() error {
	for _, v := range takers(b.variants, b.trafficTests...) {
		if v.available == nil {
			continue
		}
		if why := v.available(); why != nil && len(b.Variants) > 0 {
			return fmt.Errorf("cannot run %s: %w", v.name, why)
		} else if why != nil {
			b.Progress(fmt.Sprintf("leaving out %s: %v", v.name, why))
			b.variants = slices.DeleteFunc(b.variants, func(other variant) bool { return other.name == v.name })
		}
	}
	return nil
}

func (b *benchmark) preflight() error {
	if err := checkRoot(); err != nil || len(b.clusterTests) == 0 {
		return err
	}
	return b.checkLabIsFree()
}

func checkRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("the benchmark needs root, to make network namespaces: run it with sudo")
	}
	return nil
}

type named interface{ label() string }

func (v variant) label() string     { return v.name }
func (t trafficTest) label() string { return t.name }
func (c trafficCase) label() string { return c.name }
func (t clusterTest) label() string { return t.name }

func namesOf[T named](items []T) []string {
	var names []string
	for _, item := range items {
		names = append(names, item.label())
	}
	return names
}

func subset[T named](items []T, names []string) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return len(names) > 0 && !slices.Contains(names, item.label()) })
}

func checkNames(kind string, asked, known []string) error {
	for _, name := range asked {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %q: choose from %s", kind, name, strings.Join(known, ", "))
		}
	}
	return nil
}
