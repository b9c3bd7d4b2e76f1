package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// suite is a set of somebody else's tests.
type suite struct {
	name string
	// size is how many tests it has, so that none can go missing unnoticed.
	size   int
	runner runner
}

// runner drives the program that holds a suite's tests.
type runner interface {
	list(ctx context.Context, p programs) ([]string, error)
	images() []recipe
	// run returns what verdicts there are, even with an error.
	run(ctx context.Context, j job) (verdicts, error)
}

// verdicts holds, by a test's name, `passed` or what happened instead.
type verdicts map[string]string

const passed = "passed"

var suites = []suite{
	{"conformance", 45, e2e{focus: `\[sig-network\].*\[Conformance\]`}},
	{"networkpolicy", 50, e2e{focus: `\[sig-network\] Netpol `}},
	{"cyclonus", 112, cyclonus{}},
}

func suiteNames() []string {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	return names
}

// selection is the part of a suite that was asked for.
type selection struct {
	suite
	runnable []string
	// leftOut holds the reason by the test's name.
	leftOut map[string]string
}

func selectTests(ctx context.Context, o options, p programs, k kernel) ([]selection, error) {
	focus, err := regexp.Compile(o.focus)
	if err != nil {
		return nil, fmt.Errorf("--focus: %w", err)
	}
	for _, name := range o.suites {
		if !slices.Contains(suiteNames(), name) {
			return nil, fmt.Errorf("there is no suite %q: choose from %s", name, strings.Join(suiteNames(), ", "))
		}
	}
	var selections []selection
	for _, s := range suites {
		if !slices.Contains(o.suites, s.name) {
			continue
		}
		tests, err := s.runner.list(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("listing the tests of %s: %w", s.name, err)
		}
		chosen, err := s.choose(tests, focus, k)
		if err != nil {
			return nil, err
		}
		if len(chosen.runnable)+len(chosen.leftOut) > 0 {
			selections = append(selections, chosen)
		}
	}
	if len(selections) == 0 {
		return nil, fmt.Errorf("no test matches %q: --list prints their names", o.focus)
	}
	return selections, nil
}

func (s suite) choose(tests []string, focus *regexp.Regexp, k kernel) (selection, error) {
	tests = slices.Compact(slices.Sorted(slices.Values(tests)))
	if len(tests) != s.size {
		return selection{}, fmt.Errorf("found %d tests in %s, and expected %d", len(tests), s.name, s.size)
	}
	chosen := selection{suite: s, leftOut: map[string]string{}}
	for _, test := range tests {
		if !focus.MatchString(test) {
			continue
		}
		if reason := k.obstacleTo(test); reason != "" {
			chosen.leftOut[test] = reason
		} else {
			chosen.runnable = append(chosen.runnable, test)
		}
	}
	return chosen, nil
}
