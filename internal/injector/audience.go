package injector

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// audience is a set of headends: peers by name, or else the router IDs of headends that any peer may lead to.
type audience struct {
	// AllBut turns the set round, so that it takes in peers that are configured later.
	AllBut bool `json:"allBut,omitempty"`
	// Names are in order.
	Names     []string `json:"names,omitempty"`
	RouterIDs bool     `json:"routerIDs,omitempty"`
}

var everyone = audience{AllBut: true}

func only(names ...string) audience {
	return audience{Names: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// audience resolves the user's choice of headends. An IPv4 address that is no peer's is a router ID.
func (r roster) audience(headends []string) (audience, error) {
	if len(headends) == 0 {
		return everyone, nil
	}
	var peers, routerIDs []string
	for _, headend := range headends {
		if peer, found := r.find(headend); found {
			peers = append(peers, peer.Name)
		} else if isRouterID(headend) {
			routerIDs = append(routerIDs, headend)
		} else {
			return audience{}, fmt.Errorf("--headend: %w, nor a router ID", r.errNoSuchPeer(headend))
		}
	}
	if len(peers) > 0 && len(routerIDs) > 0 {
		return audience{}, fmt.Errorf("--headend: give peers or router IDs, not both: %s is a peer, and %s is not", peers[0], routerIDs[0])
	}
	chosen := only(append(peers, routerIDs...)...)
	chosen.RouterIDs = len(routerIDs) > 0
	return chosen, nil
}

func (a audience) isEveryone() bool { return a.AllBut && len(a.Names) == 0 }
func (a audience) isEmpty() bool    { return !a.AllBut && len(a.Names) == 0 }

func (a audience) has(name string) bool {
	_, listed := slices.BinarySearch(a.Names, name)
	return listed != a.AllBut
}

// reaches is true of a peer that must be sent the audience's routes.
func (a audience) reaches(peer Peer) bool { return a.RouterIDs || a.has(peer.Name) }

// overlaps is never true of a router ID and a peer, since we do not know which is behind which.
func (a audience) overlaps(b audience) bool {
	return b.isEveryone() || a.RouterIDs == b.RouterIDs && !a.intersect(b).isEmpty()
}

func (a audience) intersect(b audience) audience {
	return a.combine(b, func(inA, inB bool) bool { return inA && inB })
}

func (a audience) union(b audience) audience {
	return a.combine(b, func(inA, inB bool) bool { return inA || inB })
}

func (a audience) minus(b audience) audience {
	return a.combine(b, func(inA, inB bool) bool { return inA && !inB })
}

func (a audience) combine(b audience, keep func(inA, inB bool) bool) audience {
	result := audience{AllBut: keep(a.AllBut, b.AllBut), RouterIDs: a.RouterIDs}
	for _, name := range only(slices.Concat(a.Names, b.Names)...).Names {
		if keep(a.has(name), b.has(name)) != result.AllBut {
			result.Names = append(result.Names, name)
		}
	}
	return result
}

// routeTargets is for an audience of router IDs.
func (a audience) routeTargets() (targets []netip.Addr) {
	for _, name := range a.Names {
		targets = append(targets, netip.MustParseAddr(name))
	}
	return targets
}

// check guards what was read from a file.
func (a audience) check() error {
	if !slices.IsSorted(a.Names) {
		return errors.New("its headends are out of order")
	}
	for _, name := range a.Names {
		if a.RouterIDs && !isRouterID(name) {
			return fmt.Errorf("%q is no router ID", name)
		}
	}
	return nil
}

func isRouterID(text string) bool {
	id, err := netip.ParseAddr(text)
	return err == nil && id.Is4() && !id.IsUnspecified()
}
