package lane

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Displaced maps each Lane that cannot have its colour to the older one that computes other paths for it.
func Displaced(lanes []*Lane) map[*Lane]*Lane {
	byAge := func(a, b *Lane) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.Source.Name, b.Source.Name))
	}
	owners, displaced := map[uint32]*Lane{}, map[*Lane]*Lane{}
	for _, l := range slices.SortedFunc(slices.Values(lanes), byAge) {
		switch owner := owners[l.Color]; {
		case l.intent == nil:
		case owner == nil:
			owners[l.Color] = l
		case !equality.Semantic.DeepEqual(owner.intent, l.intent):
			displaced[l] = owner
		}
	}
	return displaced
}

// plainIntent does away with differences of spelling.
func plainIntent(written *v1alpha1.PathIntent) *v1alpha1.PathIntent {
	if written == nil {
		return nil
	}
	intent := *written
	intent.Optimize = cmp.Or(intent.Optimize, v1alpha1.OptimizeMetric)
	intent.Avoid = slices.Compact(slices.Sorted(slices.Values(intent.Avoid)))
	if intent.MaxLatency != nil {
		bound := v1alpha1.Duration(intent.MaxLatency.Value().String())
		intent.MaxLatency = &bound
	}
	return &intent
}

// bleachDisplaced takes the colour from the displaced Lanes, so that their traffic meets their fallback and not
// another Lane's path.
func bleachDisplaced(lanes []*Lane) []*Lane {
	lanes, displaced := slices.Clone(lanes), Displaced(lanes)
	for i, l := range lanes {
		if displaced[l] == nil {
			continue
		}
		bleached := *l
		bleached.Color, bleached.matches = 0, slices.Clone(l.matches)
		for j := range bleached.matches {
			bleached.matches[j].Color = 0
		}
		lanes[i] = &bleached
	}
	return lanes
}
