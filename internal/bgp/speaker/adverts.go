package speaker

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/osrg/gobgp/v4/pkg/apiutil"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"
	"github.com/osrg/gobgp/v4/pkg/server"

	"sixlane.dev/sixlane/internal/bgp"
)

// batch bounds the routes of one call, during which GoBGP reads from no peer.
const batch = 256

// route is *bgp.Prefix, *bgp.Policy or *bgp.VPNRoute.
type route[R any] interface {
	comparable
	Equal(R) bool
}

// kind is what sets prefixes, SR policies and VPN routes apart. K is the NLRI.
type kind[K comparable, R route[R]] struct {
	key     func(R) K
	peer    func(R) netip.Addr
	family  func(K) wire.Family
	compare func(K, K) int
	encode  func(R) (*apiutil.Path, error)
	path    func(K) *apiutil.Path
}

var prefixKind = kind[netip.Prefix, *bgp.Prefix]{
	key:     func(p *bgp.Prefix) netip.Prefix { return p.Prefix },
	peer:    func(p *bgp.Prefix) netip.Addr { return p.Via.Peer },
	family:  familyOf,
	compare: comparePrefixes,
	encode:  encodePrefix,
	path:    prefixPath,
}

var policyKind = kind[bgp.PolicyKey, *bgp.Policy]{
	key:     func(p *bgp.Policy) bgp.PolicyKey { return p.PolicyKey },
	peer:    func(p *bgp.Policy) netip.Addr { return p.Via.Peer },
	family:  func(bgp.PolicyKey) wire.Family { return wire.RF_SR_POLICY_IPv6 },
	compare: bgp.PolicyKey.Compare,
	encode:  encodePolicy,
	path:    policyPath,
}

var vpnKind = kind[vpnKey, *bgp.VPNRoute]{
	key:     func(r *bgp.VPNRoute) vpnKey { return vpnKey{r.Prefix, r.Distinguisher} },
	peer:    func(r *bgp.VPNRoute) netip.Addr { return r.Via.Peer },
	family:  vpnKey.family,
	compare: vpnKey.compare,
	encode:  encodeVPNRoute,
	path:    func(k vpnKey) *apiutil.Path { return k.path(wire.WITHDRAW_LABEL) },
}

// adverts are our own routes of one kind.
type adverts[K comparable, R route[R]] struct {
	kind[K, R]
	held    map[K]R // what GoBGP has; replaced and never changed, so that others may read it
	given   []R     // the last routes set
	settled bool    // all of which were applied
}

// set adds before it withdraws. Of two routes with one NLRI the first counts. A route that cannot be encoded leaves its
// last good version in place.
func (a *adverts[K, R]) set(gobgp *server.BgpServer, routes []R) error {
	if a.settled && slices.EqualFunc(a.given, routes, R.Equal) {
		return nil
	}
	wanted, changed, gone := a.compareWith(routes)
	unsent, announceErr := a.announce(gobgp, changed)
	unwithdrawn, withdrawErr := a.withdraw(gobgp, gone)
	for _, key := range slices.Concat(unsent, unwithdrawn) {
		if old, ok := a.held[key]; ok {
			wanted[key] = old
		} else {
			delete(wanted, key)
		}
	}
	err := errors.Join(announceErr, withdrawErr)
	a.held, a.given, a.settled = wanted, slices.Clone(routes), err == nil
	return err
}

func (a *adverts[K, R]) compareWith(routes []R) (wanted map[K]R, changed []R, gone []K) {
	wanted = make(map[K]R, len(routes))
	staying := 0
	for _, r := range routes {
		key := a.key(r)
		if _, repeated := wanted[key]; repeated {
			continue
		}
		wanted[key] = r
		old, ok := a.held[key]
		if ok {
			staying++
		}
		if !ok || !old.Equal(r) {
			changed = append(changed, r)
		}
	}
	if staying < len(a.held) {
		for key := range a.held {
			if _, ok := wanted[key]; !ok {
				gone = append(gone, key)
			}
		}
	}
	return wanted, changed, gone
}

// announce returns only the first error, as there may be thousands.
func (a *adverts[K, R]) announce(gobgp *server.BgpServer, routes []R) (failed []K, first error) {
	for routes := range slices.Chunk(routes, batch) {
		var paths []*apiutil.Path
		var keys []K
		for _, r := range routes {
			if path, err := a.encode(r); err != nil {
				failed, first = append(failed, a.key(r)), cmp.Or(first, err)
			} else {
				paths, keys = append(paths, path), append(keys, a.key(r))
			}
		}
		if len(paths) == 0 {
			continue
		}
		if _, err := gobgp.AddPath(apiutil.AddPathRequest{Paths: paths}); err != nil {
			failed, first = append(failed, keys...), cmp.Or(first, fmt.Errorf("advertising routes: %w", err))
		}
	}
	return failed, first
}

// withdraw names routes by NLRI. By UUID, GoBGP would search its whole table for each.
func (a *adverts[K, R]) withdraw(gobgp *server.BgpServer, keys []K) (failed []K, first error) {
	for keys := range slices.Chunk(keys, batch) {
		paths := make([]*apiutil.Path, len(keys))
		for i, key := range keys {
			paths[i] = a.path(key)
			paths[i].Withdrawal = true
		}
		if err := gobgp.DeletePath(apiutil.DeletePathRequest{Paths: paths}); err != nil {
			failed, first = append(failed, keys...), cmp.Or(first, fmt.Errorf("withdrawing routes: %w", err))
		}
	}
	return failed, first
}
