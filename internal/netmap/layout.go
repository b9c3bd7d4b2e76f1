package netmap

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// edge joins two different routers, by their indices.
type edge struct{ a, b int }

// pair is two routers, and how far apart they should be.
type pair struct {
	a, b int32
	hops float64
}

const (
	// sweeps is how often each pair is corrected in one attempt.
	sweeps = 40
	// A small graph gets many attempts, and a large one as many as fit in this number of pairs.
	maxAttempts = 60
	pairBudget  = 60_000
)

// layOut places n routers so that a link is about 1 long. It depends on the graph alone, so that nothing moves when
// a link fails or a Lane is added.
func layOut(n int, edges []edge) []point {
	pairs := pairsOf(n, edges)
	random := rand.New(rand.NewPCG(6, 6))
	var best []point
	least := math.Inf(1)
	for range min(maxAttempts, 1+pairBudget/(1+len(pairs))) {
		places := relax(n, pairs, random)
		// Stress decides only between attempts that are equally tangled.
		if cost := float64(tangles(places, edges)) + stress(places, pairs); cost < least {
			best, least = places, cost
		}
	}
	return mirror(snap(level(best, edges), edges, pairs, random))
}

func pairsOf(n int, edges []edge) []pair {
	neighbours := make([][]int, n)
	for _, e := range edges {
		neighbours[e.a], neighbours[e.b] = append(neighbours[e.a], e.b), append(neighbours[e.b], e.a)
	}
	pairs, diameter := make([]pair, 0, n*(n-1)/2), 0.0
	for a := range n {
		hops := hopsFrom(a, neighbours)
		diameter = max(diameter, slices.Max(hops))
		for b := range a {
			pairs = append(pairs, pair{int32(a), int32(b), hops[b]})
		}
	}
	// Parts with no link between them stand side by side.
	for i := range pairs {
		if pairs[i].hops == 0 {
			pairs[i].hops = diameter + 1
		}
	}
	return pairs
}

// hopsFrom gives 0 for a router that cannot be reached.
func hopsFrom(source int, neighbours [][]int) []float64 {
	hops := make([]float64, len(neighbours))
	for queue := []int{source}; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if hops[next] == 0 && next != source {
				hops[next], queue = hops[queue[0]]+1, append(queue, next)
			}
		}
	}
	return hops
}

// relax minimises stress by stochastic gradient descent: it moves one pair at a time towards its distance, by steps
// that shrink from sweep to sweep. That leaves fewer folds in a drawing than majorisation does.
func relax(n int, pairs []pair, random *rand.Rand) []point {
	places := make([]point, n)
	for i := range places {
		places[i] = point{X: random.Float64(), Y: random.Float64()}
	}
	const lastStep = 0.01
	firstStep := 1.0
	for _, p := range pairs {
		firstStep = max(firstStep, p.hops*p.hops)
	}
	random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	for sweep := range sweeps {
		step := firstStep * math.Pow(lastStep/firstStep, float64(sweep)/(sweeps-1))
		for _, p := range pairs {
			a, b := places[p.a], places[p.b]
			share := min(step/(p.hops*p.hops), 1) * (1 - p.hops/max(distance(a, b), 1e-9)) / 2
			places[p.a], places[p.b] = between(a, b, share), between(b, a, share)
		}
	}
	return places
}

// stress is the mean square of the distances' relative errors, which is below 1 in any relaxed drawing.
func stress(places []point, pairs []pair) float64 {
	sum := 0.0
	for _, p := range pairs {
		miss := distance(places[p.a], places[p.b])/p.hops - 1
		sum += miss * miss
	}
	return sum / float64(1+len(pairs))
}

// tangles counts the crossings, and the links that graze a router that is not theirs.
func tangles(places []point, edges []edge) (n int) {
	const grazing = 0.2
	for i, e := range edges {
		line := segment{places[e.a], places[e.b]}
		for _, other := range edges[:i] {
			adjacent := e.a == other.a || e.a == other.b || e.b == other.a || e.b == other.b
			if !adjacent && line.crosses(segment{places[other.a], places[other.b]}) {
				n++
			}
		}
		for router, place := range places {
			if router != e.a && router != e.b && line.distanceTo(place) < grazing {
				n++
			}
		}
	}
	return n
}

// level turns a drawing so that it is low and wide, with level links.
func level(places []point, edges []edge) []point {
	best, least := places, math.Inf(1)
	for degrees := range 180 {
		turned := make([]point, len(places))
		for i, place := range places {
			turned[i] = r2.Rotate(place, float64(degrees)*math.Pi/180, point{})
		}
		slant := 0.0
		for _, e := range edges {
			along := r2.Unit(r2.Sub(turned[e.a], turned[e.b]))
			slant += math.Sqrt(math.Abs(along.X*along.Y)) / float64(len(edges))
		}
		if cost := extent(turned).height * (1 + slant); cost < least {
			best, least = turned, cost
		}
	}
	return best
}

// mirror has a drawing start at the top left.
func mirror(places []point) []point {
	centre := extent(places).centre
	first := r2.Sub(centre, places[0])
	for i, place := range places {
		places[i] = point{X: (place.X - centre.X) * math.Copysign(1, first.X), Y: (place.Y - centre.Y) * math.Copysign(1, first.Y)}
	}
	return places
}

func extent(places []point) box {
	bounds := box{centre: places[0]}
	for _, place := range places {
		bounds = bounds.union(box{centre: place})
	}
	return bounds
}

// spread moves boxes until none comes within a gap of another.
func spread(boxes []box, gap float64) {
	for round, crowded := 1, true; crowded; round++ {
		crowded = false
		for i := range boxes {
			for j := range i {
				a, b := &boxes[i], &boxes[j]
				if depth := a.grown(gap / 2).overlap(b.grown(gap / 2)); depth.X > 0 && depth.Y > 0 {
					// The index parts two boxes with one centre.
					away := r2.Unit(r2.Add(r2.Sub(a.centre, b.centre), point{X: 1e-3, Y: 1e-3 * float64(i)}))
					push := min(depth.X, depth.Y)/2 + 1
					a.centre, b.centre, crowded = shifted(a.centre, away, push), shifted(b.centre, away, -push), true
				}
			}
		}
		// Where pushing finds no room, the whole drawing grows, which must end.
		if crowded && round%8 == 0 {
			for i := range boxes {
				boxes[i].centre = r2.Scale(1.1, boxes[i].centre)
			}
		}
	}
}
