package chart

import (
	"encoding/xml"
	"math"
	"testing"
)

func TestRatiosAreToScaleAndAMissingOneHasNoBar(t *testing.T) {
	picture, err := Ratios{Groups: []Group{{
		Rows:   []Row{{"baseline", true}, {"unmeasured", false}, {"ours", false}},
		Panels: []Panel{{Ratios: map[string]Ratio{"baseline": {1, 1, 1}, "ours": {2, 1.5, 3}}}},
	}}}.SVG()
	var drawn canvas
	if err == nil {
		err = xml.Unmarshal(picture, &drawn)
	}
	if err != nil || len(drawn.Boxes) != 2 || len(drawn.Whiskers) != 3 || drawn.Boxes[0].Fill == drawn.Boxes[1].Fill {
		t.Fatalf("got %v, and want two bars of two colours and one whisker in\n%s", err, picture)
	}
	one, whisker := drawn.Boxes[0].Width, drawn.Whiskers[0]
	for want, length := range map[float64]pixels{2: drawn.Boxes[1].Width, 1.5: whisker.X1 - panelsLeft, 3: whisker.X2 - panelsLeft} {
		if got := float64(length / one); math.Abs(got-want) > 0.01 {
			t.Errorf("%v is drawn as %v", want, got)
		}
	}
}
