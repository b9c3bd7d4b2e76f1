package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"
)

// outcome is what came of running a selection.
type outcome struct {
	selection
	verdicts verdicts
	// err is how the suite's program ended, which can be badly even if every test passed.
	err  error
	took time.Duration
}

// failures counts a test that skipped itself or was never reached, too.
func (o outcome) failures() []string {
	return slices.DeleteFunc(slices.Clone(o.runnable), func(test string) bool { return o.verdicts[test] == passed })
}

// writeReport returns an error unless all went well.
func writeReport(out io.Writer, outcomes []outcome) error {
	var problems []error
	for _, o := range outcomes {
		writeLeftOut(out, o.selection)
		failures := o.failures()
		for _, test := range failures {
			fmt.Fprintf(out, "FAILED      %s\n            %s\n", test, cmp.Or(o.verdicts[test], "no verdict"))
		}
		if len(failures) > 0 {
			problems = append(problems, fmt.Errorf("%d of %d failed in %s", len(failures), len(o.runnable), o.name))
		}
		problems = append(problems, o.err)
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSUITE\tPASSED\tFAILED\tCANNOT RUN\tTIME")
	for _, o := range outcomes {
		failed := len(o.failures())
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\n", o.name, len(o.runnable)-failed, failed, len(o.leftOut), o.took)
	}
	return errors.Join(append(problems, table.Flush())...)
}

func writeList(out io.Writer, selections []selection) {
	for _, chosen := range selections {
		for _, test := range chosen.runnable {
			fmt.Fprintln(out, test)
		}
		writeLeftOut(out, chosen)
	}
}

func writeLeftOut(out io.Writer, chosen selection) {
	for _, test := range slices.Sorted(maps.Keys(chosen.leftOut)) {
		fmt.Fprintf(out, "CANNOT RUN  %s\n            %s\n", test, chosen.leftOut[test])
	}
}
