package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/internal/podbench/report"
	"sixlane.dev/sixlane/internal/proptest"
)

func runOf(name string, tests []report.Test, samples ...float64) report.Run {
	run := report.Run{Setting: report.Setting{Name: name, Rounds: len(samples)}}
	for _, c := range report.Cases(tests, report.Paths[:1], report.Families[:1]) {
		result := report.Result{Case: c, Metrics: map[report.Metric]report.Estimate{}}
		for _, metric := range c.Test.Metrics() {
			result.Metrics[metric] = metric.Estimate(samples)
		}
		run.Results = append(run.Results, result)
	}
	return run
}

// draw reads the picture back.
func draw(t rapid.TB, runs ...report.Run) (picture []byte, drawn canvas) {
	picture, err := SVG(report.Compare(runs...))
	if err == nil {
		err = xml.Unmarshal(picture, &drawn)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, picture)
	}
	return picture, drawn
}

func TestBarsAndWhiskersAreToScale(t *testing.T) {
	tcp := []report.Test{report.TCP}
	baseline := runOf("old", tcp, 9, 10, 11)
	_, drawn := draw(t, baseline, runOf("new", tcp, 20, 20, 20), runOf("same", tcp, 9, 10, 12))
	bars := slices.DeleteFunc(drawn.Boxes, func(b box) bool { return b.X != plotLeft })
	whiskers := slices.DeleteFunc(drawn.Whiskers, func(l line) bool { return l.Y1 != l.Y2 || l.X1 >= clientLeft })
	tick := drawn.Texts[slices.IndexFunc(drawn.Texts, func(t text) bool { return t.Words == "10" })]
	perUnit := float64(tick.X-plotLeft) / 10
	for what, pair := range map[string][2]float64{
		"the first bar":  {float64(bars[0].Width), 10 * perUnit},
		"the second bar": {float64(bars[1].Width), 20 * perUnit},
		"the whisker":    {float64(whiskers[0].X2 - whiskers[0].X1), 2 * baseline.Results[0].Metrics[report.Throughput].CI95 * perUnit},
	} {
		if math.Abs(pair[0]-pair[1]) > 0.3 {
			t.Errorf("%s is %v long, want %v", what, pair[0], pair[1])
		}
	}
	for change, class := range map[string]string{"+100%": "strong right", "+3.3%": "quiet right"} {
		if !slices.ContainsFunc(drawn.Texts, func(t text) bool { return t.Words == change && t.Class == class }) {
			t.Errorf("%s is not shown as %s", change, class)
		}
	}
}

func TestEveryBarStaysOnThePage(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(1e-12, 1e12)), 2, 4)
		_, drawn := draw(t, runOf("a", report.Tests, samples.Draw(t, "a")...), runOf("b", report.Tests, samples.Draw(t, "b")...))
		for _, b := range drawn.Boxes {
			if inside := b.X >= 0 && b.Width >= 0 && b.X+b.Width <= drawn.Width && b.Y+b.Height <= drawn.Height; !inside {
				t.Fatalf("%+v", b)
			}
		}
	})
}

func elementsOf(t *testing.T, picture []byte) (names []string) {
	for decoder := xml.NewDecoder(bytes.NewReader(picture)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return names
		} else if err != nil {
			t.Fatal(err)
		}
		if element, starts := token.(xml.StartElement); starts {
			names = append(names, element.Name.Local)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	named := func(name string) report.Run {
		run := runOf(name, report.Tests, 1, 2)
		run.Client = report.Node{Name: name, Kernel: name, Processor: name}
		run.Server, run.Notes = run.Client, []string{name}
		return run
	}
	plain, _ := draw(t, named("a"), named("a"))
	for name, shown := range map[string]string{
		`</text><b a="&">]]>`: `</text><b a="&">]]>`, "a\x00\x1b\u202e\n": `a\x00\x1b\u202e\n`, strings.Repeat("名", 500): strings.Repeat("名", nameRoom/2) + "…",
	} {
		picture, drawn := draw(t, named(name), named(name))
		if !slices.Equal(elementsOf(t, picture), elementsOf(t, plain)) || bytes.Contains(picture, []byte("\u202e")) {
			t.Errorf("%q has changed the document:\n%s", name, picture)
		}
		if !slices.ContainsFunc(drawn.Texts, func(t text) bool { return t.Words == shown }) {
			t.Errorf("%q is not shown as %s", name, shown)
		}
	}
}

func TestTooManyRunsAreRefused(t *testing.T) {
	runs := slices.Repeat([]report.Run{runOf("a", report.Tests, 1, 2)}, len(palette)+1)
	draw(t, runs[1:]...)
	if _, err := SVG(report.Compare(runs...)); err == nil {
		t.Error("two runs share a colour")
	}
}
