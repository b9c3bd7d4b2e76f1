package netmap

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// A small graph looks drawn by hand when its routers stand in rows, with links that are level, upright or the sides
// of an equilateral triangle. A grid of these steps has room for all three.
var gridStep = point{X: 0.5, Y: math.Sqrt(3) / 2}

const (
	maxSnapped   = 12
	snapAttempts = 6
	snapMoves    = 4000
)

// snap looks for a drawing on the grid that is no more tangled than the free one, by simulated annealing.
func snap(free []point, edges []edge, pairs []pair, random *rand.Rand) []point {
	if len(free) > maxSnapped {
		return free
	}
	best, least := free, math.Inf(1)
	allowed := tangles(free, edges)
	for range snapAttempts {
		places := make([]point, len(free))
		for i, place := range free {
			places[i] = point{X: math.Round(place.X/gridStep.X) * gridStep.X, Y: math.Round(place.Y/gridStep.Y+random.Float64()-0.5) * gridStep.Y}
		}
		cost := untidiness(places, edges, pairs)
		for move := range snapMoves {
			i := random.IntN(len(places))
			was := places[i]
			places[i] = r2.Add(was, point{X: float64(random.IntN(5)-2) * gridStep.X, Y: float64(random.IntN(3)-1) * gridStep.Y})
			temperature := 0.6 * (1 - float64(move)/snapMoves)
			if now := untidiness(places, edges, pairs); now < cost+temperature*random.ExpFloat64() {
				cost = now
			} else {
				places[i] = was
			}
			if cost < least && crowding(places, pairs) == 0 && tangles(places, edges) <= allowed {
				best, least = slices.Clone(places), cost
			}
		}
	}
	return best
}

func untidiness(places []point, edges []edge, pairs []pair) float64 {
	cost := 5*float64(tangles(places, edges)+crowding(places, pairs)) + 20*stress(places, pairs) + extent(places).height/2
	for _, e := range edges {
		along := r2.Sub(places[e.a], places[e.b])
		columns, rows := math.Round(math.Abs(along.X)/gridStep.X), math.Round(math.Abs(along.Y)/gridStep.Y)
		if columns != 0 && rows != 0 && columns != rows {
			cost++
		}
	}
	return cost
}

// crowding counts the pairs that are less than a row apart.
func crowding(places []point, pairs []pair) (n int) {
	for _, p := range pairs {
		if distance(places[p.a], places[p.b]) < 0.95*gridStep.Y {
			n++
		}
	}
	return n
}
