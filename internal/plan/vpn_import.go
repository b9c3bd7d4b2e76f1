package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

type candidatesInput struct {
	targets []bgp.Assigned
	routes  []*bgp.VPNRoute
}

// findCandidates returns the routes that bear one of a network's import targets (RFC 4364 §4.3.1).
func findCandidates(in candidatesInput) []*bgp.VPNRoute {
	return keep(in.routes, func(route *bgp.VPNRoute) bool {
		return slices.ContainsFunc(route.Targets, func(target bgp.Assigned) bool { return slices.Contains(in.targets, target) })
	})
}

type vrfInput struct {
	cluster    *cluster
	network    *tenant.Network
	own        dataplane.Routes
	candidates []*bgp.VPNRoute
	reach      reach
	// room is how many of the candidates may be taken.
	room int
}

// shareRoom gives each network all that it needs or an even share of what is left, so that one that is flooded with
// routes takes none from the others.
func shareRoom(inputs []vrfInput, room int) {
	var byNeed []*vrfInput
	for i := range inputs {
		byNeed = append(byNeed, &inputs[i])
	}
	slices.SortStableFunc(byNeed, func(a, b *vrfInput) int { return len(a.candidates) - len(b.candidates) })
	for i, in := range byNeed {
		share := max(room, 0) / (len(byNeed) - i)
		if in.room = share; len(in.candidates) <= share {
			in.room = math.MaxInt // which stays the same as others' needs change
		}
		room -= min(share, len(in.candidates))
	}
}

// vrf is a network's whole routing table.
type vrf struct {
	routes dataplane.Routes
	// routers are the next hops, which may send to our SIDs.
	routers  map[netip.Prefix]bool
	imported int64
	warnings []string
}

// importer builds a vrf.
type importer struct {
	vrfInput
	vrf
	// What many routes have alike is kept once.
	names   map[netip.Addr]string
	spreads map[uint64]*dataplane.Spread
}

var (
	errOwnRange     = errors.New("it lies within the network's own cidrs")
	errNoTenantRoom = errors.New("the node has limits.tenantRoutes routes")
	mappedIPv4      = netip.MustParsePrefix("::ffff:0:0/96")
)

func planVRF(in vrfInput) vrf {
	if len(in.candidates) == 0 {
		return vrf{routes: in.own}
	}
	im := importer{
		vrfInput: in, vrf: vrf{routes: make(dataplane.Routes, len(in.own)+min(len(in.candidates), in.room)), routers: map[netip.Prefix]bool{}},
		names: map[netip.Addr]string{}, spreads: map[uint64]*dataplane.Spread{},
	}
	maps.Copy(im.routes, in.own)
	for routes := range runs(in.candidates, func(route *bgp.VPNRoute) netip.Prefix { return route.Prefix }) {
		im.importPrefix(routes)
	}
	return im.vrf
}

func (im *importer) importPrefix(routes []*bgp.VPNRoute) {
	prefix, best := routes[0].Prefix, im.best(routes)
	if own, has := im.own[prefix]; len(best) == 0 || has && own.Kind != dataplane.RouteUnreachable {
		return // a Service or a pod of this cluster comes first
	}
	var ways []dataplane.Route
	for _, route := range best {
		if way := im.wayOf(route); len(ways) < dataplane.MaxWays && !slices.Contains(ways, way) { // two reflectors send the same
			ways = append(ways, way)
		}
	}
	if len(ways) > im.room {
		im.warn(best[0], errNoTenantRoom)
		return
	}
	im.room, im.imported, im.routes[prefix] = im.room-len(ways), im.imported+1, im.routeBy(ways)
}

// best returns the usable routes that RFC 4271 §9.1.2.2 could tell apart only by who sent them.
func (im *importer) best(routes []*bgp.VPNRoute) (best []*bgp.VPNRoute) {
	merit := func(route *bgp.VPNRoute) bgp.Via {
		return bgp.Via{LocalPref: route.Via.LocalPref, PathLength: route.Via.PathLength, Origin: route.Via.Origin, MED: route.Via.MED}
	}
	for _, route := range routes {
		if im.cluster.isOwn(route) {
			continue
		}
		if err := im.check(route); err != nil {
			im.warn(route, err)
			continue
		}
		im.routers[cidr.Only(route.NextHop)] = true // a standby router may still be the one that sends to us
		if len(best) == 0 || merit(route).Compare(merit(best[0])) < 0 {
			best = append(best[:0], route)
		} else if merit(route) == merit(best[0]) {
			best = append(best, route)
		}
	}
	return best
}

func (im *importer) check(route *bgp.VPNRoute) error {
	if problem := im.cluster.checkPath(route.VPNPath); problem != nil {
		return problem
	}
	// A behaviour that we do not know is no fault (RFC 9252 §3.1).
	if family := route.Behavior.Delivers(); family != srv6.AnyFamily && family != srv6.FamilyOf(route.Prefix.Addr()) {
		return fmt.Errorf("its SID is an %s", route.Behavior)
	}
	switch _, steered := im.reach.colorOf(route.VPNPath); {
	case cidr.Covered(route.Prefix, im.network.CIDRs):
		return errOwnRange
	case cidr.Covered(route.Prefix, []netip.Prefix{mappedIPv4}):
		return errors.New("it is IPv4-mapped")
	case im.reach.cutOff[route.NextHop] && !steered: // RFC 9252 §5
		return fmt.Errorf("the node has no route to its SID %s", route.SID)
	}
	return nil
}

func (im *importer) wayOf(route *bgp.VPNRoute) dataplane.Route {
	if im.names[route.NextHop] == "" {
		im.names[route.NextHop] = route.NextHop.String()
	}
	color, _ := im.reach.colorOf(route.VPNPath)
	return dataplane.Route{Kind: dataplane.RouteTunnel, Node: im.names[route.NextHop], Tunnel: tunnelOf(route.VPNPath), Color: color}
}

// routeBy puts the ways in the same order on every node.
func (im *importer) routeBy(ways []dataplane.Route) dataplane.Route {
	if len(ways) == 1 {
		return ways[0]
	}
	slices.SortFunc(ways, func(a, b dataplane.Route) int {
		return cmp.Or(a.Tunnel.Endpoint.Compare(b.Tunnel.Endpoint), a.Tunnel.SID.Compare(b.Tunnel.SID), cmp.Compare(a.Color, b.Color))
	})
	spread := dataplane.NewSpread(ways)
	im.spreads[spread.ID] = cmp.Or(im.spreads[spread.ID], spread)
	return dataplane.Route{Kind: dataplane.RouteSpread, Spread: im.spreads[spread.ID]}
}

func (im *importer) warn(route *bgp.VPNRoute, why error) {
	if len(im.warnings) < mostPrefixWarnings {
		im.warnings = append(im.warnings, fmt.Sprintf("%s via %s: %v", route.Prefix, route.NextHop, why))
	}
}
