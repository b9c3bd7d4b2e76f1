package bench

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"
)

// WriteTable writes the results and the targets for people to read.
func WriteTable(out io.Writer, results []Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "TEST\tVARIANT\tVALUE\tUNIT\tVS ROUTED\tVS VXLAN")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Test, r.Variant, show(&r.Estimate), r.Unit, show(r.VsRouted), show(r.VsVXLAN))
	}
	fmt.Fprintln(table, "\nTARGET\tMEASURED\tVERDICT")
	for _, t := range targets {
		figure := t.find(results)
		fmt.Fprintf(table, "%s\t%s\t%s\n", t.text, show(figure), t.verdict(figure))
	}
	fmt.Fprintln(table, "\n± is the 95% interval; a figure with none was read once, or never varied.\nHigher is better for tcp and pps, and lower for the rest.")
	return table.Flush()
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
