package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

var pe1, pe2 = addr("fd71::1"), addr("fd72::1")

// tenantOf returns a network with a block on node1 and on node2, in the VPN of its own number.
func tenantOf(name string, number int32) Tenant {
	target := []v1alpha1.AssignedNumber{v1alpha1.AssignedNumber(fmt.Sprint("64512:", number))}
	object := &v1alpha1.Network{Spec: v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{"192.168.0.0/16"}, VPN: &v1alpha1.VPN{ImportTargets: target, ExportTargets: target}}}
	object.Name, object.Status.Number = name, number
	t := Tenant{Network: tenant.Read(object)}
	for n := 1; n <= 2; n++ {
		t.Sites = append(t.Sites, &tenant.Site{
			Node: fmt.Sprint("node", n), Own: []netip.Prefix{prefix(fmt.Sprintf("192.168.%d.0/26", n))},
			SIDs: map[srv6.Family]netip.Addr{srv6.IPv4: srv6.NewLocator(prefix("5f00::/32"), uint16(0x1000+n)).TenantSID(uint16(number), srv6.IPv4)},
		})
	}
	return t
}

// inVPNs returns node1's view with blue (1) and red (2). The routes must be in order of prefix.
func inVPNs(routes ...*bgp.VPNRoute) Snapshot {
	s := snapshot()
	s.Config.Locators.Routable, s.Tenants, s.RIB.VPNRoutes = true, []Tenant{tenantOf("blue", 1), tenantOf("red", 2)}, routes
	s.Sessions = map[netip.Addr]bgp.Session{pe1: {State: bgp.Established, VPN: true}}
	return s
}

func vpnRoute(to string, nextHop netip.Addr, changes ...func(*bgp.VPNPath)) *bgp.VPNRoute {
	blue, _ := bgp.ParseAssigned("64512:1")
	path := &bgp.VPNPath{NextHop: nextHop, Via: bgp.Via{Peer: nextHop, LocalPref: 100}, Targets: []bgp.Assigned{blue}, SID: nextHop.Next(), Behavior: 0xffff}
	for _, change := range changes {
		change(path)
	}
	return &bgp.VPNRoute{Prefix: prefix(to), VPNPath: path}
}

// waysTo describes a tenant's route by its SIDs, and their colours.
func waysTo(result Result, network dataplane.Network, destination string) string {
	_, route, _ := result.State.RoutesOf(network).Lookup(addr(destination))
	var ways []string
	for _, way := range route.Ways() {
		ways = append(ways, strings.TrimSuffix(fmt.Sprint(way.Tunnel.SID, " ", way.Color), " 0"))
	}
	return strings.Join(ways, ", ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachTenantHasItsOwnSIDsAndRoutes(t *testing.T) {
	result := mustPlan(t, inVPNs(vpnRoute("10.20.0.0/16", pe1), vpnRoute("::/0", pe1)))
	expect(t, "blue's way to node2", waysTo(result, 1, "192.168.2.9"), "5f00:0:1002:e010::")
	expect(t, "red's way to node2", waysTo(result, 2, "192.168.2.9"), "5f00:0:1002:e012::")
	expect(t, "red's End.DT6", result.State.SIDs[addr("5f00:0:1001:e013::")], dataplane.SID{Behavior: srv6.EndDT6, Network: 2})
	expect(t, "blue's way to its VPN", waysTo(result, 1, "10.20.0.9")+" "+waysTo(result, 1, "2001:db8::1"), "fd71::2 fd71::2")
	expect(t, "red's way to blue's VPN", waysTo(result, 2, "10.20.0.9"), "")
	expect(t, "the default network's way to it", routeTo(result, "10.20.0.9"), dataplane.Route{})
	expect(t, "what keeps IPv4 from ::/0", result.State.TenantRoutes[1][prefix("0.0.0.0/0")].Kind, dataplane.RouteUnreachable)
	expect(t, "the router's being in the domain", slices.Contains(result.State.Domain, cidr.Only(pe1)), true)

	last := srv6.NewLocator(prefix("5f00::/32"), 0x1001)
	expect(t, "the last SID's being below the tunnels' binding SIDs", last.TenantSID(srv6.MaxNetworks, srv6.IPv6).Less(last.TunnelBindingSID(srv6.AnyFamily)), true)
}

func TestANodeThatCannotHearItsVPNSaysSo(t *testing.T) {
	s := inVPNs()
	s.Sessions[pe1] = bgp.Session{State: bgp.Established, Policies: true}
	expect(t, "the warnings", fmt.Sprint(mustPlan(t, s).Tenants["blue"].Report.Warnings), "[no BGPPeer has a session with the node that carries VPN routes]")
}

func TestWhichVPNRoutesCarryAPrefix(t *testing.T) {
	const site = "10.20.0.0/16"
	for name, c := range map[string]struct {
		routes        []*bgp.VPNRoute
		ways, warning string
	}{
		"equals share":        {[]*bgp.VPNRoute{vpnRoute(site, pe2), vpnRoute(site, pe1)}, "fd71::2, fd72::2", ""},
		"two reflectors":      {[]*bgp.VPNRoute{vpnRoute(site, pe1), vpnRoute(site, pe1, func(p *bgp.VPNPath) { p.Via.Peer = strict })}, "fd71::2", ""},
		"local preference":    {[]*bgp.VPNRoute{vpnRoute(site, pe1), vpnRoute(site, pe2, func(p *bgp.VPNPath) { p.Via.LocalPref = 200 })}, "fd72::2", ""},
		"the best has no SID": {[]*bgp.VPNRoute{vpnRoute(site, pe1, func(p *bgp.VPNPath) { p.Via.LocalPref, p.Unusable = 200, "MPLS" }), vpnRoute(site, pe2)}, "fd72::2", "MPLS"},
		"the other family":    {[]*bgp.VPNRoute{vpnRoute(site, pe1, func(p *bgp.VPNPath) { p.Behavior = srv6.EndDT6 })}, "", "its SID is an End.DT6"},
		"a SID of ours":       {[]*bgp.VPNRoute{vpnRoute(site, pe1, func(p *bgp.VPNPath) { p.SID = addr("5f00:0:1002:e012::") })}, "", "is in the locator of node2"},
		"a SID that is a pod": {[]*bgp.VPNRoute{vpnRoute(site, pe1, func(p *bgp.VPNPath) { p.SID = addr(pod6) })}, "", "is in the pod network"},
		"out of reach":        {[]*bgp.VPNRoute{vpnRoute(site, addr("fd73::1")), vpnRoute(site, pe1)}, "fd71::2", "no route to its SID fd73::2"},
		"our own, reflected":  {[]*bgp.VPNRoute{vpnRoute(site, addr("fd02::1"))}, "", ""},
		"our own range":       {[]*bgp.VPNRoute{vpnRoute("192.168.2.9/32", pe1)}, "", "within the network's own cidrs"},
		"IPv4 in disguise":    {[]*bgp.VPNRoute{vpnRoute("::ffff:10.20.0.0/112", pe1)}, "", "IPv4-mapped"},
	} {
		s := inVPNs(c.routes...)
		s.Unreachable = map[netip.Addr]bool{addr("fd73::2"): true}
		result := mustPlan(t, s)
		expect(t, name, waysTo(result, 1, "10.20.0.9"), c.ways)
		if got := strings.Join(result.Tenants["blue"].Report.Warnings, ""); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: warned %q, want %q", name, got, c.warning)
		}
	}
}

func TestARoutesColourFindsAnSRPolicyThatSuitsAllOfTheRoutersSIDs(t *testing.T) {
	compressible := func(p *bgp.VPNPath) { p.SID, p.Colors = addr("5f00:0:7:e004::"), []uint32{300, 200, 100} }
	s := inVPNs(vpnRoute("10.20.0.0/16", pe1, compressible))
	for _, color := range []int64{100, 200} {
		s.SRPolicies = append(s.SRPolicies, srPolicy(fmt.Sprint(color), pe1.String(), via(100, "5f00:0:4::")))
		s.SRPolicies[len(s.SRPolicies)-1].Spec.Color = color
	}
	sent := func(sid string) string {
		list := mustPlan(t, s).State.Policies[dataplane.PolicyKey{Endpoint: pe1, Color: 200}].Lists[0]
		return fmt.Sprint(list.Segments(srv6.Tunnel{SID: addr(sid), Routable: true}))
	}
	expect(t, "the way", waysTo(mustPlan(t, s), 1, "10.20.0.9"), "5f00:0:7:e004:: 200")
	expect(t, "the segments", sent("5f00:0:7:e004::"), "[5f00:0:4:7:e004::]")
	s.RIB.VPNRoutes = append(s.RIB.VPNRoutes, vpnRoute("10.21.0.0/16", pe1))
	expect(t, "the segments once a SID is outside the block", sent("fd71::2"), "[5f00:0:4:: fd71::2]")
}

func TestAFloodOfRoutesCutsOnlyItsOwnNetwork(t *testing.T) {
	s := inVPNs()
	for i := range 100 {
		s.RIB.VPNRoutes = append(s.RIB.VPNRoutes, vpnRoute(fmt.Sprintf("10.20.%d.0/24", i), pe1))
	}
	s.RIB.VPNRoutes = append(s.RIB.VPNRoutes, vpnRoute("10.21.0.0/16", pe1, func(p *bgp.VPNPath) { p.Targets = s.Tenants[1].VPN.Import }))
	s.Config.Limits.TenantRoutes = 50
	tenants := mustPlan(t, s).Tenants
	blue, red := tenants["blue"].Report, tenants["red"].Report
	expect(t, "the routes", fmt.Sprint(blue.Routes+red.Routes, red.Imported, red.Warnings), "50 1 []")
	expect(t, "blue's warning", blue.Warnings[0], "10.20.39.0/24 via fd71::1: the node has limits.tenantRoutes routes")
}

func TestWhatANodeTellsItsVPN(t *testing.T) {
	here, there, refused := service(1), service(2), service(3)
	here.External, refused.Ports = []netip.Addr{addr("198.51.100.1")}, []ServicePort{{"http", dataplane.SCTP, 80}}
	s := inVPNs()
	s.Tenants, s.Services = s.Tenants[:1], []*Service{here, there, refused}
	for _, service := range s.Services {
		service.Tenant, service.Selects = "blue", true
	}
	s.Tenants[0].EndpointSlices = []*EndpointSlice{sliceOf(here, "ready @node1", "ready @node2"), sliceOf(there, "@node1", "ready @node2"), sliceOf(refused, "ready @node1")}
	s.Tenants[0].EndpointSlices[2].Ports[0].Protocol = dataplane.SCTP
	s.Tenants[0].Sites[0].Announced = map[netip.Prefix]netip.Addr{prefix("10.45.0.0/16"): addr("192.168.1.9")}

	said, _ := new(Planner).Speaker(s)
	var routes []string
	for _, route := range said.VPNRoutes {
		routes = append(routes, route.Prefix.String())
		expect(t, "its path", fmt.Sprint(route.Distinguisher, route.Targets, route.NextHop, route.SID, route.Behavior, route.Structure),
			"10.95.16.1:1 [64512:1] fd01::1 5f00:0:1001:e010:: End.DT4 {32 16 16 0}")
	}
	slices.Sort(routes)
	expect(t, "the prefixes", fmt.Sprint(routes), "[10.45.0.0/16 10.96.0.1/32 192.168.1.0/26 198.51.100.1/32]")

	key := dataplane.Frontend{Network: 1, Address: netip.MustParseAddrPort("198.51.100.1:80"), Protocol: dataplane.TCP}
	services := mustPlan(t, s).State.Services
	expect(t, "the backends for pods", len(services[key].Pool.Backends), 2)
	key.FromTunnel = true
	expect(t, "the backends for the VPN", fmt.Sprint(services[key].Pool.Backends), "[10.244.1.1:8080]")

	s.Config.Locators.Routable = false
	said, _ = new(Planner).Speaker(s)
	expect(t, "what is said and asked without routable locators", len(said.VPNRoutes)+len(said.ImportTargets), 0)

	s.Tenants = nil
	state := mustPlan(t, s).State
	expect(t, "what a node with no pod holds", fmt.Sprint(len(state.Services), len(state.TenantRoutes), len(state.SIDs)), "0 0 4")
}
