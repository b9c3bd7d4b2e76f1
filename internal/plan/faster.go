package plan

import (
	"slices"
	"time"
)

// A path must lead by the greater of these to go ahead of another, and by half as much to stay there.
const (
	leastLead        = time.Millisecond
	leastLeadPercent = 10
)

// promoteFaster gives the place of an SRPolicy's most preferred path to another of its own that is clearly faster,
// if it asks for that. The paths are valid, and in order.
func promoteFaster(paths []*judged, wasActive func(*judged) bool) {
	for first, preferred := range paths {
		sibling := func(path *judged) bool { return path.source == preferred.source && !path.held }
		if !preferred.preferFaster || preferred.held || slices.IndexFunc(paths, sibling) != first {
			continue
		}
		best, siblings := preferred, keep(paths[first+1:], sibling)
		if i := slices.IndexFunc(siblings, wasActive); i >= 0 && siblings[i].staysAheadOf(preferred) {
			best = siblings[i]
		}
		for _, path := range siblings {
			if path.roundTrip > 0 && best.roundTrip-path.roundTrip >= best.leadToBeat() {
				best = path
			}
		}
		if best != preferred {
			copy(paths[first+1:], paths[first:slices.Index(paths, best)])
			paths[first], best.faster = best, true
		}
	}
}

func (j *judged) leadToBeat() time.Duration { return max(leastLead, j.roundTrip*leastLeadPercent/100) }

// staysAheadOf waits for figures that are on their way, so that a restarted agent moves no traffic.
func (j *judged) staysAheadOf(preferred *judged) bool {
	if j.roundTrip == 0 || preferred.roundTrip == 0 {
		return len(j.probed) > 0 && len(preferred.probed) > 0
	}
	return preferred.roundTrip-j.roundTrip >= preferred.leadToBeat()/2
}
