package speaker

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// table holds the routes of one kind that peers have sent.
type table[K comparable, R route[R]] struct {
	kind[K, R]
	byPeer map[netip.Addr]map[K]entry[R]

	sorted  []R        // as last listed
	pending map[R]bool // what has come (true) and gone (false) since
	edits   uint64
}

type entry[R any] struct {
	route R
	// stale routes were heard by an earlier run of GoBGP, and this one knows nothing of them.
	stale bool
}

func newTable[K comparable, R route[R]](of kind[K, R]) table[K, R] {
	return table[K, R]{kind: of, byPeer: map[netip.Addr]map[K]entry[R]{}, pending: map[R]bool{}}
}

// put keeps the old pointer for a route that has not changed.
func (t *table[K, R]) put(r R, stale bool) {
	peer, key := t.peer(r), t.key(r)
	if old, ok := t.byPeer[peer][key]; ok && old.route.Equal(r) {
		t.byPeer[peer][key] = entry[R]{old.route, stale}
		return
	}
	t.remove(peer, key)
	if t.byPeer[peer] == nil {
		t.byPeer[peer] = map[K]entry[R]{}
	}
	t.byPeer[peer][key] = entry[R]{r, stale}
	t.pending[r] = true
	t.edits++
}

func (t *table[K, R]) remove(peer netip.Addr, key K) {
	old, ok := t.byPeer[peer][key]
	if !ok {
		return
	}
	if delete(t.byPeer[peer], key); len(t.byPeer[peer]) == 0 {
		delete(t.byPeer, peer)
	}
	if t.pending[old.route] {
		delete(t.pending, old.route)
	} else {
		t.pending[old.route] = false
	}
	t.edits++
}

func (t *table[K, R]) removePeer(peer netip.Addr) {
	for key := range t.byPeer[peer] {
		t.remove(peer, key)
	}
}

func (t *table[K, R]) removeStale(peer netip.Addr, matches func(K) bool) {
	for key, e := range t.byPeer[peer] {
		if e.stale && matches(key) {
			t.remove(peer, key)
		}
	}
}

func (t *table[K, R]) markStale() {
	for _, routes := range t.byPeer {
		for key, e := range routes {
			routes[key] = entry[R]{e.route, true}
		}
	}
}

// list merges the changes into a copy of the last list, as sorting a large table afresh for each would be slow.
func (t *table[K, R]) list() []R {
	if len(t.pending) == 0 {
		return t.sorted
	}
	changes := slices.SortedFunc(maps.Keys(t.pending), t.order)
	merged, rest := make([]R, 0, len(t.sorted)+len(changes)), t.sorted
	for _, r := range changes {
		at, found := slices.BinarySearchFunc(rest, r, t.order)
		merged, rest = append(merged, rest[:at]...), rest[at:]
		if found { // it has gone, or been replaced
			rest = rest[1:]
		}
		if t.pending[r] {
			merged = append(merged, r)
		}
	}
	t.sorted, t.pending = slices.Clip(append(merged, rest...)), map[R]bool{}
	if len(t.sorted) == 0 {
		t.sorted = nil
	}
	return t.sorted
}

func (t *table[K, R]) order(a, b R) int {
	return cmp.Or(t.compare(t.key(a), t.key(b)), t.peer(a).Compare(t.peer(b)))
}

func comparePrefixes(a, b netip.Prefix) int {
	return cmp.Or(a.Addr().Compare(b.Addr()), cmp.Compare(a.Bits(), b.Bits()))
}
