package topology

import (
	"fmt"
	"net/netip"
)

// edgeRouters are where the backbone's provider edges attach, in order.
var edgeRouters = [...]string{"r7", "r6", "r1", "r5"}

// MaxEdges is how many provider edges a topology has room for.
const MaxEdges = len(edgeRouters)

// Edge is a provider edge router, and the one customer behind it.
type Edge struct {
	// Router and Customer name hosts. The customer has no link until the router's program gives it one.
	Router, Customer string
	// Address is the router's end of its sessions and tunnels. Every host has a route to it, and to Locator.
	Address  netip.Addr
	Locator  netip.Prefix
	RouterID netip.Addr
}

// AddEdges adds pe1 with its customer ce1, and so on up to MaxEdges.
func (t *Topology) AddEdges(count int) {
	for n := 1; n <= count; n++ {
		upstream := Outside
		if len(t.WithRole(Router)) > 0 {
			upstream = edgeRouters[n-1]
		}
		onLink := func(host int) string { return fmt.Sprintf("fd00:e:%d::%d/64", n, host) }
		edge := Edge{
			Router: fmt.Sprint("pe", n), Customer: fmt.Sprint("ce", n),
			Address:  netip.MustParsePrefix(onLink(2)).Addr(),
			Locator:  netip.MustParsePrefix(fmt.Sprintf("fcee:0:%d::/48", n)),
			RouterID: netip.AddrFrom4([4]byte{192, 0, 2, byte(100 + n)}),
		}
		t.attach(Host{Name: edge.Router, Role: Gateway}, onLink(2), upstream, onLink(1))
		far := &t.Links[len(t.Links)-1].B
		far.Routes = append(far.Routes, Route{To: edge.Locator, Via: edge.Address, Redistributed: true})
		t.Hosts = append(t.Hosts, Host{Name: edge.Customer, Role: Customer})
		t.Edges = append(t.Edges, edge)
	}
}

// Edge finds a provider edge by its router's name.
func (t Topology) Edge(router string) (Edge, error) {
	for _, edge := range t.Edges {
		if edge.Router == router {
			return edge, nil
		}
	}
	return Edge{}, fmt.Errorf("%q is not one of this lab's %d provider edges", router, len(t.Edges))
}
