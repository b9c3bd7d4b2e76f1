package bench

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
)

// WriteMarkdown writes the results as the tables of docs/performance.md: the targets that were measured, each case, and
// the cluster.
func WriteMarkdown(out io.Writer, results []Result) error {
	var page markdown
	page.section("Targets", targetRows(targets, results))
	for _, c := range casesOf(trafficTests) {
		own := resultsOf(results, c.own(trafficTests))
		if c == baseCase || slices.ContainsFunc(own, lacksRouted) {
			page.section(c.title, fullRows(own))
		} else {
			page.section(c.title, ratioRows(own), ownBaselineRows(own))
		}
	}
	page.section("The cluster", fullRows(slices.DeleteFunc(slices.Clone(results), func(r Result) bool {
		return slices.Contains(namesOf(trafficTests), r.Test)
	})))
	return page.writeTo(out)
}

func resultsOf(results []Result, tests []trafficTest) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return !slices.Contains(namesOf(tests), r.Test) })
}

// rows start with their headings.
type rows [][]string

func targetRows(targets []target, results []Result) rows {
	table := rows{{"Target", "Measured", "Verdict"}}
	for _, t := range targets {
		if figure := t.find(results); figure != nil {
			table = append(table, []string{t.text, show(figure), t.verdict(figure)})
		}
	}
	return table
}

// fullRows have a row for each result.
func fullRows(results []Result) rows {
	table := rows{{"Test", "Variant", "Value", "Against `routed`", "Against `kernel-vxlan`", "Against others"}}
	for i, r := range results {
		test := ""
		if i == 0 || r.Test != results[i-1].Test {
			test = fmt.Sprintf("`%s`, %s", r.Test, r.Unit)
		}
		table = append(table, []string{test, code(r.Variant), show(&r.Estimate), ratioCell(r.VsRouted), ratioCell(r.VsVXLAN), ownRatios(r)})
	}
	return table
}

// ratioRows give routed's values, and the other variants' ratios to them.
func ratioRows(results []Result) rows {
	return byVariant("Against `routed`", results, func(r Result) string {
		if r.Variant == variantRouted {
			return show(&r.Estimate) + " " + r.Unit
		}
		return ratioCell(r.VsRouted)
	})
}

func ownBaselineRows(results []Result) rows {
	return byVariant("Against others", slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return len(r.Vs) == 0 }), ownRatios)
}

// byVariant has a row for each variant, and a column for each test.
func byVariant(corner string, results []Result, content func(Result) string) rows {
	table := rows{{corner}}
	for _, r := range results {
		if !slices.Contains(table[0], code(r.Test)) {
			table[0] = append(table[0], code(r.Test))
		}
	}
	for _, r := range results {
		row := slices.IndexFunc(table, func(cells []string) bool { return cells[0] == code(r.Variant) })
		if row < 0 {
			row, table = len(table), append(table, make([]string, len(table[0])))
			table[row][0] = code(r.Variant)
		}
		table[row][slices.Index(table[0], code(r.Test))] = content(r)
	}
	return table
}

func ownRatios(r Result) string {
	var ratios []string
	for _, baseline := range slices.Sorted(maps.Keys(r.Vs)) {
		ratios = append(ratios, show(ptr.To(r.Vs[baseline]))+" of "+code(baseline))
	}
	return strings.Join(ratios, "<br>")
}

func ratioCell(ratio *Estimate) string {
	if ratio == nil {
		return ""
	}
	return show(ratio)
}

func code(name string) string { return "`" + name + "`" }

type markdown struct{ strings.Builder }

func (m *markdown) writeTo(out io.Writer) error {
	_, err := io.WriteString(out, strings.TrimSuffix(m.String(), "\n"))
	return err
}

// section leaves out whatever would be empty: a column, a table, or itself.
func (m *markdown) section(title string, tables ...rows) {
	tables = slices.DeleteFunc(tables, func(table rows) bool { return len(table) == 1 })
	if len(tables) > 0 {
		fmt.Fprintf(m, "### %s\n\n", title)
	}
	for _, table := range tables {
		for column := len(table[0]) - 1; column >= 0; column-- {
			if slices.ContainsFunc(table[1:], func(cells []string) bool { return cells[column] != "" }) {
				continue
			}
			for i, cells := range table {
				table[i] = slices.Delete(cells, column, column+1)
			}
		}
		for i, cells := range table {
			fmt.Fprintf(m, "| %s |\n", strings.Join(cells, " | "))
			if i == 0 {
				fmt.Fprintf(m, "%s|\n", strings.Repeat("|---", len(cells)))
			}
		}
		m.WriteString("\n")
	}
}
