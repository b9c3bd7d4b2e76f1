package bench

import (
	"encoding/json"
	"io"
)

// Result is one test of one variant.
type Result struct {
	Variant, Test, Unit string
	Estimate
	// VsRouted and VsVXLAN are the value over that baseline's, or nil where the baseline has no such figure.
	VsRouted, VsVXLAN *Estimate
	// Vs has the same for the variant's own baselines, by name.
	Vs map[string]Estimate
}

func (f figures) results(tests []trafficTest, variants []variant) []Result {
	var results []Result
	for _, test := range tests {
		for _, v := range variants {
			values := f[cell{v.name, test.name}]
			if values == nil {
				continue
			}
			result := Result{Variant: v.name, Test: test.name, Unit: test.unit, Estimate: geometricMean(values), Vs: f.ratios(values, test.name, v.baselines)}
			if v.lineup == nil && !v.bigTCP { // a chain has another path and another MTU, and BIG TCP other offloads
				result.VsRouted, result.VsVXLAN = f.ratio(values, cell{variantRouted, test.name}), f.ratio(values, cell{variantVXLAN, test.name})
			}
			results = append(results, result)
		}
	}
	return results
}

func (f figures) ratio(values []float64, baseline cell) *Estimate {
	if f[baseline] == nil {
		return nil
	}
	ratio := pairedRatio(values, f[baseline])
	return &ratio
}

func (f figures) ratios(values []float64, test string, baselines []string) map[string]Estimate {
	ratios := map[string]Estimate{}
	for _, baseline := range baselines {
		if ratio := f.ratio(values, cell{baseline, test}); ratio != nil {
			ratios[baseline] = *ratio
		}
	}
	return ratios
}

// WriteJSON writes the results in the form that docs/benchmark-method.md promises.
func WriteJSON(out io.Writer, results []Result) error {
	type row struct {
		Variant  string             `json:"variant"`
		Test     string             `json:"test"`
		Value    float64            `json:"value"`
		Unit     string             `json:"unit"`
		CI95     float64            `json:"ci95"`
		VsRouted *float64           `json:"vsRouted"`
		VsVXLAN  *float64           `json:"vsVXLAN"`
		Vs       map[string]float64 `json:"vs,omitempty"`
	}
	rows := make([]row, len(results))
	for i, r := range results {
		rows[i] = row{r.Variant, r.Test, r.Value, r.Unit, r.margin(), valueOf(r.VsRouted), valueOf(r.VsVXLAN), map[string]float64{}}
		for baseline, ratio := range r.Vs {
			rows[i].Vs[baseline] = ratio.Value
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}

func valueOf(ratio *Estimate) *float64 {
	if ratio == nil {
		return nil
	}
	return &ratio.Value
}
