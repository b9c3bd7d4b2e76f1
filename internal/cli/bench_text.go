package cli

import (
	"strings"
	"time"

	"sixlane.dev/sixlane/internal/podbench/chart"
	"sixlane.dev/sixlane/internal/podbench/report"
)

// runView is saved as a Run, and shown as a comparison with nothing.
type runView struct{ report.Run }

func (v runView) writeText(p *page)    { comparisonView{report.Compare(v.Run)}.writeText(p) }
func (v runView) SVG() ([]byte, error) { return chart.SVG(report.Compare(v.Run)) }

type comparisonView struct{ report.Comparison }

func (v comparisonView) SVG() ([]byte, error) { return chart.SVG(v.Comparison) }

var metricTitles = map[report.Metric]string{
	report.Throughput: "GBIT/S", report.PacketRate: "KPACKET/S", report.Loss: "LOST %", report.RoundTrip: "MEAN µs", report.RoundTripP99: "P99 µs",
	report.ClientCPU: "CLIENT CPU %", report.ServerCPU: "SERVER CPU %", report.ClientMemory: "CLIENT MiB", report.ServerMemory: "SERVER MiB",
}

func (v comparisonView) writeText(p *page) {
	var runs [][]string
	for i, run := range v.Runs {
		runs = append(runs, []string{orDash(run.Name), run.Client.Name, run.Server.Name, orDash(v.MTU(i)), run.Method(), run.Kubernetes, run.Started.Format(time.RFC3339)})
	}
	p.table([]string{"RUN", "CLIENT", "SERVER", "MTU", "METHOD", "KUBERNETES", "STARTED"}, runs)
	for _, test := range report.Tests {
		v.writeTest(p, test)
	}

	p.paragraph()
	p.row("± gives the 95% interval of a mean. CPU and memory are the whole node's.")
	if len(v.Runs) > 1 {
		p.row("CHANGE is from " + v.Runs[0].Name + ", with its 95% interval. ~ marks one that may be noise.")
	}
	for _, line := range append(v.Notes, v.Machines()...) {
		p.row(line)
	}
}

func (v comparisonView) writeTest(p *page, test report.Test) {
	comparing := len(v.Runs) > 1
	// line has the cells of the header or of a row. Only the first metric has its change in the text.
	line := func(route, run, change string, cell func(report.Metric) string) []string {
		cells := []string{route}
		if comparing {
			cells = append(cells, run)
		}
		for i, metric := range test.Metrics() {
			if cells = append(cells, cell(metric)); i == 0 && comparing && test != report.Idle {
				cells = append(cells, change)
			}
		}
		return cells
	}
	var rows [][]string
	for _, row := range v.RowsOf(test) {
		rows = append(rows, line(row.Route(), v.Runs[row.Run].Name, changeOf(row), func(m report.Metric) string { return row.Metrics[m].String() }))
	}
	p.table(line(strings.ToUpper(test.Title()), "RUN", "CHANGE", func(m report.Metric) string { return metricTitles[m] }), rows)
}

func changeOf(row report.Row) string {
	ratio, found := row.Ratios[row.Test.Metrics()[0]]
	switch {
	case !found:
		return "-"
	case ratio.Clear():
		return ratio.Change() + " " + ratio.Interval()
	}
	return "~ " + ratio.Change() + " " + ratio.Interval()
}
