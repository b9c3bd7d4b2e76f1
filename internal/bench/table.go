package bench

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"text/tabwriter"

	"k8s.io/utils/ptr"
)

// WriteTable writes the results and the targets for people to read.
func WriteTable(out io.Writer, results []Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "TEST\tVARIANT\tVALUE\tUNIT\tVS ROUTED\tVS VXLAN")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Test, r.Variant, show(&r.Estimate), r.Unit, show(r.VsRouted), show(r.VsVXLAN))
	}
	writeRatios(table, results)
	writeTargets(table, targets, results)
	fmt.Fprintln(table, "\n± is the 95% interval; a figure with none was read once, or never varied.\nHigher is better for what is per CPU-second, and lower for the rest.")
	return table.Flush()
}

func writeValues(table io.Writer, results []Result) {
	fmt.Fprintln(table, "TEST\tVARIANT\tVALUE\tUNIT")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Test, r.Variant, show(&r.Estimate), r.Unit)
	}
}

func writeTargets(table io.Writer, targets []target, results []Result) {
	fmt.Fprintln(table, "\nTARGET\tMEASURED\tVERDICT")
	for _, t := range targets {
		figure := t.find(results)
		fmt.Fprintf(table, "%s\t%s\t%s\n", t.text, show(figure), t.verdict(figure))
	}
}

func writeRatios(table io.Writer, results []Result) {
	if slices.ContainsFunc(results, func(r Result) bool { return len(r.Vs) > 0 }) {
		fmt.Fprintln(table, "\nTEST\tVARIANT\tAGAINST\tRATIO")
	}
	for _, r := range results {
		for _, baseline := range slices.Sorted(maps.Keys(r.Vs)) {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Test, r.Variant, baseline, show(ptr.To(r.Vs[baseline])))
		}
	}
}

func show(e *Estimate) string {
	switch {
	case e == nil:
		return "-"
	case e.margin() == 0:
		return fmt.Sprint(math.Round(e.Value*10) / 10)
	case e.Value >= 10:
		return fmt.Sprintf("%.1f ± %.1f", e.Value, e.margin())
	}
	return fmt.Sprintf("%.3f ± %.3f", e.Value, e.margin())
}
