package dataplane

import (
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/internal/srv6"
)

// Routes is one network's routing table. With no route, a packet of the default network goes to the node's stack, and
// a tenant's is dropped.
type Routes map[netip.Prefix]Route

// RouteKind is what a route does.
type RouteKind uint8

// The kinds of route.
const (
	// RouteLocal leads to this node and its pods.
	RouteLocal RouteKind = iota + 1
	// RouteTunnel leads to another node, or to a router of a VPN.
	RouteTunnel
	// RouteUnreachable covers pod addresses that no node has.
	RouteUnreachable
	// RouteForbidden keeps pods away from SIDs.
	RouteForbidden
	// RouteService marks an address of a tenant's Service.
	RouteService
	// RouteViaPod leads to a pod of this node that is a router.
	RouteViaPod
	// RouteSpread shares out its flows among several tunnels.
	RouteSpread
)

// Route says where a prefix is.
type Route struct {
	Kind RouteKind
	// Family is that of the PolicyKey which steers the tunnel's uncoloured traffic.
	Family srv6.Family
	// Color steers what no Lane does.
	Color uint32
	// Node is the name of the node that has the prefix, if any has. One of another cluster goes by its address.
	Node   string
	Tunnel srv6.Tunnel
	// Carrier, if set, takes the Tunnel's place wherever no SR policy applies.
	Carrier Carrier
	// Via is the pod's own address.
	Via    netip.Addr
	Spread *Spread
}

// MaxWays is the most that a Spread may have.
const MaxWays = 16

// Spread is some tunnels that are equally good.
type Spread struct {
	// ID is the same for the same contents.
	ID   uint64
	Ways []Route
}

// NewSpread names some routes of the kind RouteTunnel for their contents.
func NewSpread(ways []Route) *Spread {
	var contents []byte
	for _, way := range ways {
		contents = fmt.Appendln(contents, way.Tunnel, way.Color)
	}
	return &Spread{IDOf(contents), ways}
}

// Ways returns the tunnels that a route may take.
func (r Route) Ways() []Route {
	switch r.Kind {
	case RouteTunnel:
		return []Route{r}
	case RouteSpread:
		return r.Spread.Ways
	}
	return nil
}

// Lookup returns the longest route that covers an address.
func (routes Routes) Lookup(addr netip.Addr) (netip.Prefix, Route, bool) {
	return longestMatch(routes, addr)
}

func longestMatch[V any](table map[netip.Prefix]V, addr netip.Addr) (netip.Prefix, V, bool) {
	for bits := addr.BitLen(); bits >= 0; bits-- {
		prefix := netip.PrefixFrom(addr, bits).Masked()
		if value, ok := table[prefix]; ok {
			return prefix, value, true
		}
	}
	var none V
	return netip.Prefix{}, none, false
}

// RoutesOf returns a network's table.
func (s State) RoutesOf(network Network) Routes {
	if network == DefaultNetwork {
		return s.Routes
	}
	return s.TenantRoutes[network]
}
