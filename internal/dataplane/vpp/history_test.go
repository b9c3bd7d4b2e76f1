package vpp

import (
	"fmt"
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/dataplane/suite"
	"sixlane.dev/sixlane/internal/proptest"
)

// changes each leave a State one that a plan could give.
var changes = []func(*dataplane.State){
	func(s *dataplane.State) { s.Policies = nil },
	func(s *dataplane.State) { s.Services = nil },
	func(s *dataplane.State) { s.Firewall = dataplane.Firewall{} },
	func(s *dataplane.State) { s.Coloring = dataplane.Coloring{} },
	func(s *dataplane.State) { s.Chains.Reaches = nil },
	func(s *dataplane.State) { s.Domain = s.Domain[1:] },
	func(s *dataplane.State) { delete(s.TenantRoutes, suite.Red) },
	func(s *dataplane.State) { s.Routes, s.Stack = nil, dataplane.Stack{} },
	func(s *dataplane.State) { s.Node.Accepts = dataplane.Accepts{IPIP: true, VXLANPort: 4789} },
	func(s *dataplane.State) { s.Node.Own.Gateways = nil },
	func(s *dataplane.State) {
		s.Node.Address = suite.Address.Next()
		s.Node.Own.Addresses = []netip.Prefix{s.Node.Own.Addresses[0], netip.PrefixFrom(s.Node.Address, 64)}
	},
	func(s *dataplane.State) {
		route := s.TenantRoutes[suite.Blue][ipv4.FarBlock]
		route.Carrier = dataplane.Carrier{Tunnel: v1alpha1.TunnelVXLAN, To: route.Tunnel.Endpoint, Port: 8472}
		s.TenantRoutes[suite.Blue][ipv4.FarBlock] = route
	},
	func(s *dataplane.State) {
		for frontend, service := range s.Services {
			delete(s.Services, frontend)
			frontend.Network = suite.Blue
			s.Services[frontend] = service
			break
		}
	},
}

func TestHistoryDoesNotMatter(t *testing.T) {
	n := newNode(t, setup{})
	proptest.Check(t, func(r *rapid.T) {
		state := n.Busy(rapid.SampledFrom(suite.Families).Draw(r, "family"))
		for i, change := range changes {
			if rapid.IntRange(0, 3).Draw(r, fmt.Sprint("change ", i)) == 3 {
				change(&state)
			}
		}
		n.Apply(state) // which also reads it back
	})
	for _, f := range suite.Families {
		n.Apply(n.Busy(f))
		n.AwaitUnderlay()
		n.ExpectBusy(f)
	}
}
