package harness

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/edge"
)

// Edge is a provider edge router that peers with every node.
type Edge struct {
	lab.Edge
	// Site is its customer.
	Site Place
}

// StartEdge runs pe1, pe2 or a later one of lab.Options.Edges, with its BGPPeer, until the test ends. It advertises each
// of its customer's addresses, until Advertise says otherwise.
func StartEdge(t testing.TB, name, target string, customer ...netip.Addr) Edge {
	t.Helper()
	l := Lab(t)
	router, err := l.StartEdge(t.Context(), name, target, customer...)
	Must(t, err)
	t.Cleanup(func() { Must(t, l.StopEdge(router)) })
	Create(t, router.BGPPeer())
	Must(t, router.Advertise(edge.HostRoutes(customer...)...))
	return Edge{router, Place{router.Customer, customer, l}}
}
