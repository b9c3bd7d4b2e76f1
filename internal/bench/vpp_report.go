package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteVPPTable writes RunVPP's results and their targets for people to read. It leaves out the clocks of single nodes.
func WriteVPPTable(out io.Writer, results []Result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool {
		return strings.Contains(r.Test, clocks+"-") && !strings.HasSuffix(r.Test, clocksBetween)
	})
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	writeValues(table, results)
	writeRatios(table, results)
	writeTargets(table, vppTargets, results)
	fmt.Fprintf(table, "\n± is the 95%% interval. A test whose name ends in %s counts only VPP's CPU time.\n", perVPP)
	return table.Flush()
}

// WriteVPPMarkdown writes RunVPP's results as the tables of docs/vpp-performance.md.
func WriteVPPMarkdown(out io.Writer, results []Result) error {
	var page markdown
	page.section("Targets", targetRows(vppTargets, results))
	page.section("Small packets", rateRows(results, memifTests))
	page.section("Frame sizes", sizeRows(results, localSizes), sizeRows(results, tunnelSizes))
	page.section("Kernel pods", rateRows(results, kernelTests))
	page.section("Profiles", profileRows(results, testLocalPPS), profileRows(results, testTunnelPPS))
	memory := rows{{"Figure", "MB"}}
	for _, r := range results {
		if strings.HasPrefix(r.Test, testMemory) {
			memory = append(memory, []string{code(r.Test), show(&r.Estimate)})
		}
	}
	page.section("Memory", memory)
	return page.writeTo(out)
}

func resultsNamed(results []Result, test string) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Test != test })
}

func rateRows(results []Result, tests []vppTest) rows {
	table := rows{{"Test", "Variant", "All CPU", "VPP's CPU", "Ratio, by all CPU"}}
	for _, test := range tests {
		heading := fmt.Sprintf("`%s`, %s", test.name, test.unit)
		for _, r := range resultsNamed(results, test.name) {
			own := target{cell: cell{r.Variant, r.Test + perVPP}, figure: itself}.find(results)
			table, heading = append(table, []string{heading, code(r.Variant), show(&r.Estimate), ratioCell(own), ownRatios(r)}), ""
		}
	}
	return table
}

// sizeRows go by VPP's CPU time.
func sizeRows(results []Result, tests []vppTest) rows {
	table := rows{{"Test"}}
	for _, name := range tests[0].among {
		table[0] = append(table[0], code(name)+", "+pps.unit)
	}
	table[0] = append(table[0], code(variantMemif)+", "+tcp.unit, "SRv6 over IP-in-IP")
	for _, test := range tests {
		own := resultsNamed(results, test.name+perVPP)
		if len(own) == 0 {
			continue
		}
		row, ratio := []string{code(test.name)}, ""
		for _, r := range own {
			row, ratio = append(row, show(&r.Estimate)), ratio+ratioCell(vs(variantMemifIPIP)(r))
		}
		gigabits := own[0].Value / millions * float64(test.payload+frameHeaders) * gigabitsPerByte
		table = append(table, append(row, fmt.Sprintf("%.1f", gigabits), ratio))
	}
	return table
}

// profileRows have a row for each node, and a column for each variant.
func profileRows(results []Result, test string) rows {
	totals := resultsNamed(results, test+clocks)
	table := rows{{fmt.Sprintf("`%s`, %s", test, clocksUnit)}}
	for _, r := range totals {
		table[0] = append(table[0], code(r.Variant))
	}
	addRow := func(heading, figure string) {
		row := append([]string{heading}, make([]string, len(totals))...)
		for _, r := range resultsNamed(results, figure) {
			row[slices.Index(table[0], code(r.Variant))] = fmt.Sprintf("%.0f", r.Value)
		}
		table = append(table, row)
	}
	if len(totals) == 0 {
		return table
	}
	for i, r := range results {
		if node, is := strings.CutPrefix(r.Test, test+clocks+"-"); is && r.Test != test+clocksBetween && r.Test != results[i-1].Test {
			addRow(code(node), r.Test)
		}
	}
	addRow("**All**", test+clocks)
	addRow("**Less the drivers' `-input` and `-tx`**", test+clocksBetween)
	addRow("Packets in a vector", test+perVector)
	return table
}
