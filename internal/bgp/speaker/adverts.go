package speaker

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	"github.com/osrg/gobgp/v4/pkg/server"

	"sixlane.dev/sixlane/internal/bgp"
)

// batch bounds the routes of one call, during which GoBGP reads from no peer.
const batch = 256

// route is *bgp.Prefix or *bgp.Policy.
type route[R any] interface {
	comparable
	Equal(R) bool
}

// kind is what sets prefixes and SR policies apart. K is the NLRI.
type kind[K comparable, R route[R]] struct {
	key        func(R) K
	peer       func(R) netip.Addr
	compare    func(K, K) int
	encode     func(R) (*apiutil.Path, error)
	withdrawal func(K) *apiutil.Path
}

var prefixKind = kind[netip.Prefix, *bgp.Prefix]{
	key:        func(p *bgp.Prefix) netip.Prefix { return p.Prefix },
	peer:       func(p *bgp.Prefix) netip.Addr { return p.Via.Peer },
	compare:    comparePrefixes,
	encode:     encodePrefix,
	withdrawal: prefixPath,
}

var policyKind = kind[bgp.PolicyKey, *bgp.Policy]{
	key:        func(p *bgp.Policy) bgp.PolicyKey { return p.PolicyKey },
	peer:       func(p *bgp.Policy) netip.Addr { return p.Via.Peer },
	compare:    bgp.PolicyKey.Compare,
	encode:     encodePolicy,
	withdrawal: policyPath,
}

// adverts are our own routes of one kind.
type adverts[K comparable, R route[R]] struct {
	kind[K, R]
	held    map[K]R // what GoBGP has; replaced and never changed, so that others may read it
	given   []R     // the last routes set
	settled bool    // all of which were applied
}

// set adds before it withdraws. A route that cannot be encoded leaves its last good version in place.
func (a *adverts[K, R]) set(gobgp *server.BgpServer, routes []R) error {
	if a.settled && slices.EqualFunc(a.given, routes, R.Equal) {
		return nil
	}
	wanted := make(map[K]R, len(routes))
	for _, r := range routes {
		wanted[a.key(r)] = r
	}
	var changed []R
	for _, r := range routes {
		if old, ok := a.held[a.key(r)]; wanted[a.key(r)] == r && (!ok || !old.Equal(r)) {
			changed = append(changed, r)
		}
	}
	var gone []K
	for key := range a.held {
		if _, ok := wanted[key]; !ok {
			gone = append(gone, key)
		}
	}

	held := make(map[K]R, len(routes))
	maps.Copy(held, a.held)
	err := errors.Join(a.announce(gobgp, changed, held), a.withdraw(gobgp, gone, held))
	a.held, a.given, a.settled = held, append(a.given[:0], routes...), err == nil
	return err
}

func (a *adverts[K, R]) announce(gobgp *server.BgpServer, routes []R, held map[K]R) error {
	var firstFault error // one says enough, and there may be thousands
	for routes := range slices.Chunk(routes, batch) {
		var paths []*apiutil.Path
		var encoded []R
		for _, r := range routes {
			if path, err := a.encode(r); err == nil {
				paths, encoded = append(paths, path), append(encoded, r)
			} else if firstFault == nil {
				firstFault = err
			}
		}
		if len(paths) == 0 {
			continue
		}
		if _, err := gobgp.AddPath(apiutil.AddPathRequest{Paths: paths}); err != nil {
			return fmt.Errorf("advertising routes: %w", err)
		}
		for _, r := range encoded {
			held[a.key(r)] = r
		}
	}
	return firstFault
}

// withdraw names routes by NLRI. By UUID, GoBGP would search its whole table for each.
func (a *adverts[K, R]) withdraw(gobgp *server.BgpServer, keys []K, held map[K]R) error {
	for keys := range slices.Chunk(keys, batch) {
		var paths []*apiutil.Path
		for _, key := range keys {
			paths = append(paths, a.withdrawal(key))
		}
		if err := gobgp.DeletePath(apiutil.DeletePathRequest{Paths: paths}); err != nil {
			return fmt.Errorf("withdrawing routes: %w", err)
		}
		for _, key := range keys {
			delete(held, key)
		}
	}
	return nil
}
