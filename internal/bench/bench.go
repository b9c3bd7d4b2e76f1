// Package bench measures Sixlane against plain routing, VXLAN and kube-proxy, and times its control plane in a lab.
// docs/performance.md has the method.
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

func choose(options Options) (*benchmark, error) {
	if err := errors.Join(checkNames("variant", options.Variants, Variants()), checkNames("test", options.Tests, Tests())); err != nil {
		return nil, err
	}
	b := &benchmark{Options: options, variants: subset(variants, options.Variants), trafficTests: subset(trafficTests, options.Tests)}
	if len(options.Variants) == 0 {
		b.variants = slices.DeleteFunc(b.variants, func(v variant) bool { return v.onRequest })
	}
	if !options.NoCluster && slices.Contains(namesOf(b.variants), variantSRv6) {
		b.clusterTests = subset(clusterTests, options.Tests)
	}
	for _, name := range options.Tests {
		if slices.Contains(namesOf(clusterTests), name) && len(b.clusterTests) == 0 {
			return nil, fmt.Errorf("test %s needs the cluster, and the variant %s", name, variantSRv6)
		}
	}
	for _, test := range subset(trafficTests, options.Tests) {
		if len(options.Tests) > 0 && !slices.ContainsFunc(b.variants, test.isFor) {
			takers := slices.DeleteFunc(slices.Clone(variants), func(v variant) bool { return !test.isFor(v) })
			return nil, fmt.Errorf("test %s needs one of the variants %s", test.name, strings.Join(namesOf(takers), ", "))
		}
	}
	switch {
	case options.Rounds < fewestRounds:
		return nil, fmt.Errorf("an interval needs at least %d rounds", fewestRounds)
	case options.Duration < turnLength:
		return nil, fmt.Errorf("the duration must be at least %v", turnLength)
	}
	return b, nil
}

func (b *benchmark) preflight() error {
	if os.Geteuid() != 0 {
		return errors.New("the benchmark needs root, to make network namespaces: run it with sudo")
	}
	if len(b.clusterTests) == 0 {
		return nil
	}
	return b.checkLabIsFree()
}

type named interface{ label() string }

func (v variant) label() string     { return v.name }
func (t trafficTest) label() string { return t.name }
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
