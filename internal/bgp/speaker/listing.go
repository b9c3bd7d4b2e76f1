package speaker

import (
	"cmp"
	"maps"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// changes are the routes that have come (true) and gone (false).
type changes[R comparable] map[R]bool

// listing is a table in order, as readers last saw it.
type listing[K comparable, R route[R]] struct {
	kind[K, R]
	routes []R
}

// merge makes the changes in a copy of the list, as sorting a large table afresh for each would be slow.
func (l *listing[K, R]) merge(changes changes[R]) {
	if len(changes) == 0 {
		return
	}
	merged, rest := make([]R, 0, len(l.routes)+len(changes)), l.routes
	for _, r := range slices.SortedFunc(maps.Keys(changes), l.order) {
		at, found := slices.BinarySearchFunc(rest, r, l.order)
		merged, rest = append(merged, rest[:at]...), rest[at:]
		if found { // it has gone, or been replaced
			rest = rest[1:]
		}
		if changes[r] {
			merged = append(merged, r)
		}
	}
	if l.routes = slices.Clip(append(merged, rest...)); len(l.routes) == 0 {
		l.routes = nil
	}
}

func (l *listing[K, R]) order(a, b R) int {
	return cmp.Or(l.compare(l.key(a), l.key(b)), l.peer(a).Compare(l.peer(b)))
}

// vpnListing also lists the routes that bear an import target.
type vpnListing struct {
	listing[vpnKey, *bgp.VPNRoute]
	targets  []bgp.Assigned
	imported []*bgp.VPNRoute
}

func (l *vpnListing) mergeAndImport(changes changes[*bgp.VPNRoute], targets []bgp.Assigned) {
	sameTargets, allImported := slices.Equal(l.targets, targets), len(l.imported) == len(l.routes)
	if sameTargets && len(changes) == 0 {
		return
	}
	l.targets = targets
	l.merge(changes)
	for r := range changes {
		allImported = allImported && l.imports(r)
	}
	if sameTargets && allImported { // as it is unless a peer is away or the targets have just changed
		l.imported = l.routes
		return
	}
	var imported []*bgp.VPNRoute
	for _, r := range l.routes {
		if l.imports(r) {
			imported = append(imported, r)
		}
	}
	if !slices.Equal(imported, l.imported) {
		l.imported = slices.Clip(imported)
	}
}

func (l *vpnListing) imports(r *bgp.VPNRoute) bool {
	return slices.ContainsFunc(r.Targets, func(target bgp.Assigned) bool {
		_, found := slices.BinarySearch(l.targets, target)
		return found
	})
}
