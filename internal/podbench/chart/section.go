package chart

import (
	"math"
	"strconv"

	"sixlane.dev/sixlane/internal/podbench/report"
)

// The columns of a section. Those of figures are given by their right edge.
const (
	plotLeft     pixels = 180
	changeWidth  pixels = 160
	figureWidth  pixels = 104
	detailRight  pixels = 840
	detailWidth  pixels = 56
	clientLeft   pixels = 862
	serverLeft   pixels = 950
	gaugeWidth   pixels = 40
	memoryRight         = pageWidth - margin
	rowHeight    pixels = 21
	barHeight    pixels = 15
	betweenCases pixels = 7
)

// wording is what a Test's section says of it.
type wording struct{ title, better string }

// The Metrics after a Test's first are given as figures, in up to maxDetails columns.
const maxDetails = 2

var detailTitles = map[report.Metric]string{report.PacketRate: "kpacket/s", report.Loss: "lost, %", report.RoundTripP99: "p99, µs"}

var wordings = map[report.Test]wording{
	report.TCP:     {title: "TCP", better: "Gbit/s received; more is better"},
	report.UDP:     {title: "UDP, full size", better: "Gbit/s received; more is better"},
	report.Latency: {title: "Round trip", better: "µs for one byte over TCP; less is better"},
	report.Idle:    {title: "Idle"},
}

// scale places values from 0 to top in a stretch of the page.
type scale struct {
	left, width pixels
	top         float64
}

func (s scale) at(value float64) pixels { return s.left + s.width*pixels(min(max(value/s.top, 0), 1)) }

func (d *drawing) addSection(test report.Test, rows []report.Row) {
	plot := scale{left: plotLeft, width: detailRight - maxDetails*detailWidth - figureWidth - plotLeft}
	if d.comparing() {
		plot.width -= changeWidth
	}
	var step float64
	if test != report.Idle {
		plot.top, step = axis(rows, test.OwnMetrics()[0])
	}

	d.addRule()
	d.addColumnTitles(test)
	top := d.y - rowHeight/2
	for i, row := range rows {
		if i == 0 || row.Case != rows[i-1].Case {
			d.y += min(pixels(i), 1) * betweenCases
			d.write("", margin, d.y, row.Route())
		}
		d.addNodes(row)
		if test != report.Idle {
			d.addTraffic(row, plot)
		}
		d.y += rowHeight
	}
	for tick := 0.0; step > 0 && tick < plot.top+step/2; tick += step {
		d.Rules = append(d.Rules, line{"grid", plot.at(tick), top, plot.at(tick), d.y - rowHeight/2 + 2})
		d.write("quiet small middle", plot.at(tick), d.y, strconv.FormatFloat(tick, 'g', 6, 64))
	}
	if step > 0 {
		d.y += rowHeight - 4
	}
}

// axis starts at 0, and ends at a round number that holds every interval.
func axis(rows []report.Row, metric report.Metric) (top, step float64) {
	const mostSteps = 6
	for _, row := range rows {
		top = max(top, row.Metrics[metric].Mean+row.Metrics[metric].CI95)
	}
	if top == 0 {
		return 1, 1
	}
	decade := math.Pow(10, math.Floor(math.Log10(top/mostSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step = factor * decade; top <= mostSteps*step {
			break
		}
	}
	return math.Ceil(top/step) * step, step
}

func (d *drawing) addColumnTitles(test report.Test) {
	w := wordings[test]
	d.write("section", margin, d.y, w.title)
	if w.better != "" {
		d.write("quiet small", plotLeft, d.y, w.better)
	}
	d.addDetails(test, "quiet small right", func(metric report.Metric) string { return detailTitles[metric] })
	d.write("quiet small", clientLeft, d.y, "client CPU")
	d.write("quiet small", serverLeft, d.y, "server CPU")
	d.write("quiet small right", memoryRight, d.y, "memory, MiB")
	d.y += 26
}

func (d *drawing) addTraffic(row report.Row, plot scale) {
	headline := row.Test.OwnMetrics()[0]
	d.addBar(plot, barHeight, row.Run, row.Metrics[headline])
	x := plot.left + plot.width + figureWidth
	d.write("right", x, d.y, row.Metrics[headline].String())
	if ratio, found := row.Ratios[headline]; found {
		emphasis := "quiet"
		if ratio.Clear() {
			emphasis = "strong"
		}
		d.write(emphasis+" right", x+64, d.y, ratio.Change())
		d.write("quiet small", x+69, d.y, ratio.Interval())
	}
	d.addDetails(row.Test, "right", func(metric report.Metric) string { return row.Metrics[metric].Rounded() })
}

func (d *drawing) addDetails(test report.Test, class string, words func(report.Metric) string) {
	own := test.OwnMetrics()
	for i := 1; i < len(own); i++ {
		d.write(class, detailRight-pixels(len(own)-1-i)*detailWidth, d.y, words(own[i]))
	}
}

func (d *drawing) addNodes(row report.Row) {
	const gaugeHeight = 9
	gauge := func(left pixels, cpu report.Estimate) {
		d.Boxes = append(d.Boxes, box{Class: "track", X: left, Y: d.y - gaugeHeight/2.0, Width: gaugeWidth, Height: gaugeHeight, Radius: 2})
		d.addBar(scale{left, gaugeWidth, 100}, gaugeHeight, row.Run, cpu)
		d.write("small", left+gaugeWidth+5, d.y, strconv.FormatFloat(cpu.Mean, 'f', 0, 64)+"%")
	}
	gauge(clientLeft, row.Metrics[report.ClientCPU])
	gauge(serverLeft, row.Metrics[report.ServerCPU])
	d.write("small right", memoryRight, d.y, row.Metrics[report.ClientMemory].Rounded()+" / "+row.Metrics[report.ServerMemory].Rounded())
}

func (d *drawing) addBar(s scale, height pixels, run int, e report.Estimate) {
	d.Boxes = append(d.Boxes, box{Fill: d.colour(run), X: s.left, Y: d.y - height/2, Width: s.at(e.Mean) - s.left, Height: height, Radius: 2})
	low, high, serif := s.at(e.Mean-e.CI95), s.at(e.Mean+e.CI95), height/4
	d.Whiskers = append(d.Whiskers, line{"whisker", low, d.y, high, d.y},
		line{"whisker", low, d.y - serif, low, d.y + serif}, line{"whisker", high, d.y - serif, high, d.y + serif})
}
