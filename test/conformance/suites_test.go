package main

import (
	"regexp"
	"slices"
	"testing"
)

var everything = regexp.MustCompile("")

func TestASuiteOfAnotherSizeIsRefused(t *testing.T) {
	for _, tests := range [][]string{nil, {"a"}, {"a", "a"}, {"a", "b", "c"}} {
		if _, err := (suite{size: 2}).choose(tests, everything, kernel{}); err == nil {
			t.Errorf("%q passed for two tests", tests)
		}
	}
}

func TestSCTPIsLeftOutOnlyWhereTheKernelLacksIt(t *testing.T) {
	tests := []string{needSCTP[0], "a policy that only names SCTP"}
	for k, want := range map[kernel][]string{{sctp: true}: tests, {sctp: false}: tests[1:]} {
		chosen, err := suite{size: len(tests)}.choose(tests, everything, k)
		if err != nil || !slices.Equal(chosen.runnable, want) || len(chosen.leftOut) != len(tests)-len(want) {
			t.Errorf("with %+v: chose %+v, %v", k, chosen, err)
		}
	}
}
