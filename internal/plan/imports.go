package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// tally is what became of one peer's prefixes.
type tally struct {
	received, routed int64
	warnings         []string
}

const mostPrefixWarnings = 4

var (
	errNoTunnel = errors.New("no tunnel of its family leads to its next hop")
	errNoRoom   = errors.New("the node has limits.routes routes")
)

// importPrefixes routes each prefix by the best of its routes whose next hop has a tunnel. Any other is left to the
// node's stack, like all that is outside the cluster.
func (r *router) importPrefixes() {
	heard := map[netip.Prefix]bool{}
	var guard *guard
	for routes := range runs(r.prefixes, func(route *bgp.Prefix) netip.Prefix { return route.Prefix }) {
		if guard == nil {
			guard = r.newGuard()
		}
		routed := false
		for _, route := range slices.SortedFunc(slices.Values(routes), func(a, b *bgp.Prefix) int { return a.Via.Compare(b.Via) }) {
			tally := r.tallyOf(route.Via.Peer)
			tally.received++
			if routed || !r.concerns(route) {
				continue
			}
			heard[route.Prefix] = true
			if err := r.importPrefix(route, guard); err == nil {
				routed = true
				tally.routed++
			} else if len(tally.warnings) < mostPrefixWarnings {
				tally.warnings = append(tally.warnings, fmt.Sprintf("%s via %s: %v", route.Prefix, route.NextHop, err))
			}
		}
	}
	if r.byBGP {
		r.warnOfMissingBlocks(heard)
	}
}

func (r *router) tallyOf(peer netip.Addr) *tally {
	if r.tallies[peer] == nil {
		r.tallies[peer] = &tally{}
	}
	return r.tallies[peer]
}

// concerns is false for what a reflector tells a node of itself, or of nodes that Kubernetes tells it of.
func (r *router) concerns(route *bgp.Prefix) bool {
	from, member := r.peering.byAddress[route.Via.Peer], r.cluster.byName[route.NextHop.String()]
	return from != nil && !from.ignorePrefixes && member != r.cluster.self && (member == nil || r.byBGP)
}

func (r *router) importPrefix(heard *bgp.Prefix, guard *guard) error {
	prefix, to := heard.Prefix, r.endpoints[heard.NextHop.String()]
	if to == nil {
		return errNoTunnel
	}
	route, ok := r.tunnelTo(to, prefix)
	switch {
	case !ok:
		return errNoTunnel
	case to.member == nil:
		if err := guard.check(prefix); err != nil {
			return err
		}
	case !cidr.Covered(prefix, to.member.blocks) || slices.ContainsFunc(r.cluster.self.blocks, prefix.Overlaps):
		return fmt.Errorf("it is not a block of %s alone", to.name)
	}

	if !r.add(prefix, route) {
		return errNoRoom
	}
	if to.member == nil {
		r.foreign = append(r.foreign, prefix)
		if !r.admitted[to] {
			r.admitted[to] = true
			r.admit(to.address, r.cluster.locators.Block, to.serves)
		}
	}
	return nil
}

func (r *router) warnOfMissingBlocks(heard map[netip.Prefix]bool) {
	var first string
	missing := 0
	for _, peer := range r.cluster.peers {
		for _, block := range peer.blocks {
			if !peer.address.IsValid() || r.routes[block].Kind != dataplane.RouteUnreachable {
				continue
			}
			if missing++; missing > 1 {
				continue
			}
			first = fmt.Sprintf("no peer has sent block %s of node %s", block, peer.name)
			if heard[block] {
				first = fmt.Sprintf("no peer has sent the %s tunnel of node %s, for its block %s", srv6.FamilyOf(block.Addr()), peer.name, block)
			}
		}
	}
	if missing > 0 {
		r.warn(v1alpha1.ReasonNoBGPRoute, "%s; blocks with no route: %d", first, missing)
	}
}
