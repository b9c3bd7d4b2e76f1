package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Comparison sets runs side by side. The first is the baseline. Its JSON form is public.
type Comparison struct {
	Format
	Runs []Setting `json:"runs"`
	Rows []Row     `json:"rows"`
	// Notes are the runs' own, and where the runs differ in more than their network.
	Notes []string `json:"notes"`
}

// Row is one run's Result. Rows come by Case, and then by run.
type Row struct {
	// Run is an index into Runs.
	Run int `json:"run"`
	Result
	// Ratios are to the baseline, if that has the Case too.
	Ratios map[Metric]Ratio `json:"ratios,omitempty"`
}

// Compare needs one run or more.
func Compare(runs ...Run) Comparison {
	c := Comparison{Format: comparisonFormat}
	for i, run := range runs {
		c.Runs = append(c.Runs, run.Setting)
		for _, result := range run.Results {
			row := Row{Run: i, Result: result}
			if baseline, found := runs[0].result(result.Case); found && i > 0 {
				row.Ratios = result.over(baseline)
			}
			c.Rows = append(c.Rows, row)
		}
	}
	slices.SortStableFunc(c.Rows, func(a, b Row) int { return a.compare(b.Case) })
	c.Notes = append(c.differences(runs), c.ownNotes()...)
	return c
}

func (r Run) result(c Case) (Result, bool) {
	if at := slices.IndexFunc(r.Results, func(result Result) bool { return result.Case == c }); at >= 0 {
		return r.Results[at], true
	}
	return Result{}, false
}

func (r Result) over(baseline Result) map[Metric]Ratio {
	ratios := map[Metric]Ratio{}
	for metric, estimate := range r.Metrics {
		if ratio, defined := estimate.over(baseline.Metrics[metric]); defined {
			ratios[metric] = ratio
		}
	}
	return ratios
}

// RowsOf returns those of one Test.
func (c Comparison) RowsOf(test Test) []Row {
	return slices.DeleteFunc(slices.Clone(c.Rows), func(row Row) bool { return row.Test != test })
}

// MTU is that of a run. It lists several if the cases differ, and is empty if only Idle was measured.
func (c Comparison) MTU(run int) string {
	var sizes []string
	for _, row := range c.Rows {
		if size := strconv.Itoa(row.MTU); row.Run == run && row.MTU > 0 && !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return strings.Join(sizes, "/")
}

func (c Comparison) differences(runs []Run) []string {
	var mtu, machines, lacking bool
	for _, run := range runs[1:] {
		machines = machines || !run.ranLike(runs[0].Setting)
		lacking = lacking || len(run.Results) != len(runs[0].Results)
		for _, result := range run.Results {
			baseline, found := runs[0].result(result.Case)
			mtu, lacking = mtu || found && baseline.MTU != result.MTU, lacking || !found
		}
	}
	notes := []string{}
	if mtu {
		notes = append(notes, "The MTUs differ, and a larger one carries more in each packet. --mtu measures with packets of one size.")
	}
	if machines {
		notes = append(notes, "The runs differ in their nodes' hardware, kernel or placement, so a change may not be the network's.")
	}
	if lacking {
		notes = append(notes, "The runs have different cases. A change is given only where the baseline has the case too.")
	}
	return notes
}

func (s Setting) ranLike(other Setting) bool {
	return s.Client.Hardware() == other.Client.Hardware() && s.Server.Hardware() == other.Server.Hardware() &&
		s.SharedKernel == other.SharedKernel && (s.Client.Name == s.Server.Name) == (other.Client.Name == other.Server.Name)
}

// ownNotes gives a note once if every run has it, and otherwise under each run's name.
func (c Comparison) ownNotes() (notes []string) {
	for i, run := range c.Runs {
		for _, note := range run.Notes {
			if slices.ContainsFunc(c.Runs, func(other Setting) bool { return !slices.Contains(other.Notes, note) }) {
				notes = append(notes, fmt.Sprintf("%s: %s", run.Name, note))
			} else if i == 0 {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Machines describes the nodes in a line or a few, none of them twice.
func (c Comparison) Machines() (lines []string) {
	for _, run := range c.Runs {
		own := []string{run.Client.Name + ": " + run.Client.Hardware(), run.Server.Name + ": " + run.Server.Hardware()}
		if run.Client.Name != run.Server.Name && run.Client.Hardware() == run.Server.Hardware() {
			own = []string{run.Client.Name + " and " + own[1]}
		}
		for _, line := range own {
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
