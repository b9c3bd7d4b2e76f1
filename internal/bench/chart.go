package bench

import (
	"errors"
	"slices"

	"sixlane.dev/sixlane/internal/podbench/chart"
)

// references are the variants that are not Sixlane.
var references = []string{variantRouted, variantVXLAN, variantFlannelVXLAN, variantFlannelHostGW}

// Chart returns an SVG of every case whose variants are all compared with routed.
func Chart(results []Result) ([]byte, error) {
	picture := chart.Ratios{
		Title: "Against plain routing",
		Note:  "Each bar is a ratio to routed under the same conditions, with its 95% interval. Throughputs are per CPU-second. Sixlane is blue.",
	}
	for _, c := range casesOf(trafficTests) {
		// Chains share the base case, and have baselines of their own.
		own := resultsOf(results, c.own(trafficTests))
		if c == baseCase {
			own = slices.DeleteFunc(own, lacksRouted)
		}
		if len(own) > 0 && !slices.ContainsFunc(own, lacksRouted) {
			picture.Groups = append(picture.Groups, groupOf(c.title, own))
		}
	}
	if len(picture.Groups) == 0 {
		return nil, errors.New("a chart shows ratios to routed, and this run has none")
	}
	return picture.SVG()
}

func lacksRouted(r Result) bool { return r.VsRouted == nil }

func groupOf(title string, results []Result) chart.Group {
	group := chart.Group{Title: title}
	for i, r := range results {
		if row := (chart.Row{Name: r.Variant, Reference: slices.Contains(references, r.Variant)}); !slices.Contains(group.Rows, row) {
			group.Rows = append(group.Rows, row)
		}
		if i == 0 || r.Test != results[i-1].Test {
			better := ": more is better"
			if r.Unit == rtt.unit {
				better = ": less is better"
			}
			group.Panels = append(group.Panels, chart.Panel{Title: r.Test + better, Ratios: map[string]chart.Ratio{}})
		}
		group.Panels[len(group.Panels)-1].Ratios[r.Variant] = chart.Ratio(*r.VsRouted)
	}
	return group
}
