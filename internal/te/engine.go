package te

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Engine finds the routes of one Demand. It keeps what it learns about each router for the next route, though no
// route depends on those before it. It is not safe for concurrent use, but the Engines of one Graph can run side by side.
type Engine struct {
	*terrain
	objective v1alpha1.Objective
	protect   bool
	fits      func([]netip.Addr) error

	memory searchMemory
	// islands holds, for some elements, which routers are still connected without it.
	islands map[int][]int32
	cuts    []bool
	network *network
}

// Route serves both directions between two routers.
type Route struct {
	Primary Path
	// Backup is there with protect, or when optimising latency, unless NoBackup says why not. A path that crosses no
	// link needs none, and has neither.
	Backup *Path
	// Shared names the routers, links and risk groups that the two have in common, but for the ends.
	Shared   []string
	NoBackup string
}

// Route returns the best route from a to b. That from b to a is the same, reversed. Its error says which constraint
// cannot be met.
func (e *Engine) Route(a, b string) (Route, error) {
	from, to, err := e.ends(a, b)
	if err != nil {
		return Route{}, err
	}
	first, last := min(from, to), max(from, to)
	primary := e.best(first, last, nil)
	if primary == nil {
		return Route{}, e.explain(from, to)
	}
	path := func(w *way) Path {
		if from != first {
			return e.path(first, w).Reversed()
		}
		return e.path(first, w)
	}
	if !e.protect && e.objective != v1alpha1.OptimizeLatency || len(primary.links) == 0 {
		return Route{Primary: path(primary)}, nil
	}
	p := e.bestPair(first, last, primary)
	if p.backup == nil {
		return Route{Primary: path(primary), NoBackup: e.explainNoBackup(from, to, primary)}, nil
	}
	backup := path(p.backup)
	return Route{Primary: path(p.primary), Backup: &backup, Shared: e.namesOf(p.shared)}, nil
}

// maxRoutersToShorten is the size of graph beyond which a thrifty walk will do for one that is too long: the search over
// lists would give up before it found much better.
const maxRoutersToShorten = 100

// best returns the best way whose lists fit, or nil.
func (e *Engine) best(a, b int, tolls tolls) *way {
	if e.closed[a] || e.closed[b] {
		return nil
	}
	var best *way
	var unusable [2]*way // by order
	for order := range e.orders {
		switch w := e.bestWalk(a, b, order, tolls); {
		case w == nil:
		case !e.usable(w):
			unusable[order] = w
		default:
			best = best.or(w)
		}
	}
	for order, walk := range unusable {
		if walk == nil || best != nil && !walk.cheaper(best.rank) {
			continue // no list is better than the best walk
		}
		best = best.or(e.thriftyWalk(a, b, order, tolls, walk))
		if best == nil || walk.segments >= unpinned || len(e.routers) <= maxRoutersToShorten {
			best = best.or(e.bestLists(a, b, order, tolls, best))
		}
	}
	return best
}

// or returns the better of two ways, either of which may be nil.
func (w *way) or(other *way) *way {
	if w == nil || other != nil && other.before(w.rank) {
		return other
	}
	return w
}

func (e *Engine) usable(w *way) bool {
	return w.segments < unpinned && e.tooLong(w.out) == nil && e.tooLong(w.back) == nil
}

func (e *Engine) tooLong(list []segment) error {
	if e.fits == nil {
		return nil
	}
	return e.fits(e.sidsOf(list))
}
