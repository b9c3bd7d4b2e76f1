package plan

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

func vppLocator(n int) srv6.Locator { return srv6.NewLocator(prefix("5f00::/32"), uint16(0x2000+n)) }

// seenFrom returns the same cluster as node n sees it. Its VPP, if it has one, is at fd0n::2 and 192.0.n.2.
func (s Snapshot) seenFrom(n int) Snapshot {
	s.Node.Name, s.Underlay.Address = fmt.Sprint("node", n), addr(fmt.Sprintf("fd0%d::1", n))
	s.Node.VPP = VPPAnnotations{Addresses: fmt.Sprintf("fd0%d::2/64, 192.0.%[1]d.2/24", n), Gateways: fmt.Sprintf("fd0%d::ff", n)}
	if s.Underlay.IPv4.IsValid() {
		s.Underlay.IPv4 = addr(fmt.Sprintf("192.0.%d.1", n))
	}
	return s
}

// withVPP has some nodes run it, and lets every node publish what it serves.
func withVPP(t *testing.T, s Snapshot, nodes ...int) Snapshot {
	t.Helper()
	s.Config.VPP.Image = "vpp"
	for _, n := range nodes {
		spec := &s.SRNodes[n-1].Spec
		spec.DataPlanes = append(spec.DataPlanes, v1alpha1.DataPlane{Name: v1alpha1.DataPlaneVPP, Locator: v1alpha1.CIDR(vppLocator(n).String())})
	}
	for round := range 3 * len(s.SRNodes) { // a change of encapsulation takes three
		i := round % len(s.SRNodes)
		result := mustPlan(t, s.seenFrom(i+1))
		if s.SRNodes[i].Spec.DataPlanes[0] = result.Served; result.VPP != nil {
			s.SRNodes[i].Spec.DataPlanes[1] = result.VPP.Served
		}
	}
	return s.seenFrom(1)
}

// blueOnVPP is inVPNs with blue on the VPP of some nodes.
func blueOnVPP(t *testing.T, s Snapshot, nodes ...int) Snapshot {
	t.Helper()
	s.Tenants = inVPNs().Tenants
	s.Tenants[0].OnVPP = true
	for _, n := range nodes {
		s.Tenants[0].Sites[n-1].SIDs[srv6.IPv4] = vppLocator(n).TenantSID(1, srv6.IPv4)
	}
	return withVPP(t, s, nodes...)
}

func allOnVPP(t *testing.T, s Snapshot, nodes ...int) Snapshot {
	t.Helper()
	s.Config.DataPlane = "vpp"
	return withVPP(t, s, nodes...)
}

func routeIn(state dataplane.State, network dataplane.Network, destination string) dataplane.Route {
	_, route, _ := state.RoutesOf(network).Lookup(addr(destination))
	return route
}

func sidsOf(state dataplane.State) string {
	return fmt.Sprint(slices.SortedFunc(maps.Keys(state.SIDs), netip.Addr.Compare))
}

func TestVPPServesOnlyTheNetworksThatAskForIt(t *testing.T) {
	s := snapshot()
	s.Config.VPP.MTU = 9000
	result := mustPlan(t, blueOnVPP(t, s, 1))
	ebpf, vpp := result.State, result.VPP.State
	want := dataplane.Node{
		Address: addr("fd01::2"), IPv4: addr("192.0.1.2"), Locator: vppLocator(1), MTU: 8856, Uplinks: []dataplane.Interface{{Name: "eth1"}},
		Own: dataplane.OwnUplink{Addresses: []netip.Prefix{prefix("fd01::2/64"), prefix("192.0.1.2/24")}, Gateways: []netip.Addr{addr("fd01::ff")}, MTU: 9000},
	}
	if !reflect.DeepEqual(vpp.Node, want) || !result.Published || !result.VPP.Published || len(result.Warnings) > 0 {
		t.Errorf("VPP is %+v, published %t, with the warnings %v", vpp.Node, result.VPP.Published, result.Warnings)
	}
	expect(t, "VPP's SIDs", sidsOf(vpp), "[5f00:0:2001:e000:: 5f00:0:2001:e010:: 5f00:0:2001:e011::]")
	expect(t, "eBPF's SIDs", sidsOf(ebpf), "[5f00:0:1001:e000:: 5f00:0:1001:e001:: 5f00:0:1001:e004:: 5f00:0:1001:e006:: 5f00:0:1001:e012:: 5f00:0:1001:e013::]")
	expect(t, "the tables", fmt.Sprint(slices.Collect(maps.Keys(ebpf.TenantRoutes)), slices.Collect(maps.Keys(vpp.TenantRoutes))), "[2] [1]")
	expect(t, "blue's way to an eBPF node", fmt.Sprint(routeIn(vpp, 1, "192.168.2.9").Tunnel), "{fd02::1 5f00:0:1002:e010:: false}")
	expect(t, "VPP has the default network", vpp.Routes != nil || ebpf.Stack.Lent || !reflect.DeepEqual(vpp.Stack, dataplane.Stack{}), false)

	result.Attach([]dataplane.Attachment{{}, {Network: 1}, {Network: 2}})
	expect(t, "the attachments", fmt.Sprint(len(result.State.Attachments), len(result.VPP.State.Attachments)), "2 1")
}

func TestANodeWithNoVPPServesTheSameNetworkInEBPF(t *testing.T) {
	result := mustPlan(t, blueOnVPP(t, snapshot(), 2))
	expect(t, "its VPP", result.VPP, nil)
	expect(t, "blue's way", fmt.Sprint(routeIn(result.State, 1, "192.168.2.9").Tunnel), "{fd02::2 5f00:0:2002:e010:: false}")
	expect(t, "red's way", fmt.Sprint(routeIn(result.State, 2, "192.168.2.9").Tunnel), "{fd02::1 5f00:0:1002:e012:: false}")
	expect(t, "the default network's", routeTo(result, pod6).Tunnel.Endpoint, addr("fd02::1"))
	expect(t, "the domain has the VPP", slices.Contains(result.State.Domain, prefix("fd02::2/128")), true)
	expect(t, "its role", result.Role(addr("fd02::2"), "node2"), "address of node2's VPP")
}

func TestTheDefaultNetworkOnVPP(t *testing.T) {
	s := snapshot()
	s.Services = []*Service{{ClusterIPs: []netip.Addr{addr("10.96.0.1")}, Ports: []ServicePort{{Protocol: dataplane.TCP, Number: 443}}}}
	s = allOnVPP(t, s, 1, 2)
	result := mustPlan(t, s)
	ebpf, vpp := result.State, result.VPP.State
	expect(t, "both have the lent stack", ebpf.Stack.Lent && reflect.DeepEqual(ebpf.Stack, vpp.Stack), true)
	expect(t, "eBPF's routes and Services, and VPP's Services", fmt.Sprint(len(ebpf.Routes), len(ebpf.Services), len(vpp.Services)), "0 0 1")
	expect(t, "eBPF's SIDs", sidsOf(ebpf), "[5f00:0:1001:e000:: 5f00:0:1001:e001::]")
	expect(t, "VPP's SIDs", sidsOf(vpp), "[5f00:0:2001:e000:: 5f00:0:2001:e004:: 5f00:0:2001:e006::]")
	expect(t, "the way to a VPP", fmt.Sprint(routeIn(vpp, 0, pod4).Tunnel), "{fd02::2 5f00:0:2002:e004:: false}")
	expect(t, "the way to eBPF", fmt.Sprint(routeIn(vpp, 0, "10.244.3.9").Tunnel), "{fd03::1 5f00:0:1003:e004:: false}")
	expect(t, "the way from eBPF", fmt.Sprint(routeTo(mustPlan(t, s.seenFrom(3)), pod6).Tunnel), "{fd02::2 5f00:0:2002:e006:: false}")

	s.SRNodes[0].Spec.DataPlanes = s.SRNodes[0].Spec.DataPlanes[:1]
	if result = mustPlan(t, s); result.VPP != nil || result.State.Stack.Lent || len(result.State.SIDs) != 4 || len(result.State.Services) != 1 || result.Published {
		t.Errorf("with VPP gone, eBPF has %+v", result.State)
	}
}

func TestOtherEncapsulationsEndAtVPPsAddress(t *testing.T) {
	for tunnel, want := range map[v1alpha1.Tunnel]string{"ipip": "{ipip 192.0.2.2 0} 1480", "vxlan": "{vxlan fd02::2 4789} 1430"} {
		s := snapshot()
		s.Config.Encapsulation, s.Underlay.IPv4, s.Underlay.Own = tunnel, addr("192.0.1.1"), nil
		s = allOnVPP(t, s, 1, 2)
		vpp, ebpf := mustPlan(t, s).VPP.State, mustPlan(t, s.seenFrom(3)).State
		for _, state := range []dataplane.State{vpp, ebpf} {
			expect(t, string(tunnel), fmt.Sprint(routeIn(state, 0, pod4).Carrier, state.Node.MTU), want)
			expect(t, "the domain has its IPv4 address", slices.Contains(state.Domain, prefix("192.0.2.2/32")), true)
		}
		expect(t, "what VPP accepts", vpp.Node.Accepts, ebpf.Node.Accepts)
	}
}

func TestAnSRPolicyHoldsForBothDataPlanesOfBothEnds(t *testing.T) {
	for _, endpoint := range []string{"node2", "fd02::1", "fd02::2"} {
		s := withVPP(t, snapshot(srPolicy("p", endpoint, via(200, "fc::1"), via(100, "fc::2"))), 1, 2)
		result := mustPlan(t, s)
		ways := func(policies map[dataplane.PolicyKey]dataplane.Policy) string {
			return fmt.Sprint(len(policies), policies[dataplane.PolicyKey{Endpoint: addr("fd02::1")}].Lists[0].Waypoints, policies[dataplane.PolicyKey{Endpoint: addr("fd02::2")}].Lists[0].Waypoints)
		}
		expect(t, "eBPF's", ways(result.State.Policies), "2 [fc::1] [fc::1]")
		expect(t, "VPP's", ways(result.VPP.State.Policies), "2 [fc::1] [fc::1]")
		binding := addr(result.Policies[0].BindingSID)
		expect(t, "VPP's binding SID", result.VPP.State.SIDs[binding], result.State.SIDs[binding])
		expect(t, "the probe's ends", fmt.Sprint(result.Targets[0].Legs[0].Source, result.Targets[0].Legs[1].Source), "fd01::1 fd02::1")

		health := probe.Health{result.Targets[0].ID: {Liveness: down}}
		expect(t, "after a failover", ways(result.Failover.Policies(health)), "2 [fc::2] [fc::2]")
		health[result.Targets[1].ID] = probe.Measurement{Liveness: down}
		expect(t, "with no path left", len(result.Failover.Policies(health)), 0)
	}
}

func TestAJointMustSuitTheEndpointsVPPToo(t *testing.T) {
	s := snapshot(srPolicy("p", "node2", via(100, "5f00:0:4::")))
	s.Config.Locators.Routable = true
	s = withVPP(t, s, 2)
	joint := func() srv6.Joint {
		return mustPlan(t, s).State.Policies[dataplane.PolicyKey{Endpoint: addr("fd02::2")}].Lists[0].Joint
	}
	expect(t, "in one block", joint(), srv6.Joint{From: 4, To: 6})
	vpp := &s.SRNodes[1].Spec.DataPlanes[1]
	vpp.Locator, vpp.SIDs[0].Address = "5f11:0:2002::/48", "5f11:0:2002:e000::"
	expect(t, "in another", joint(), srv6.Joint{})
}

func TestAConfigMapsLocalSIDsFollowTheDefaultNetwork(t *testing.T) {
	s := allOnVPP(t, snapshot(), 2)
	egress := s.seenFrom(2)
	egress.configure("localsids: {DT6: 'fcdd::6'}")
	served := mustPlan(t, egress)
	expect(t, "VPP serves it", served.VPP.State.SIDs[addr("fcdd::6")].Behavior, srv6.EndDT6)
	expect(t, "eBPF's SIDs", len(served.State.SIDs), 2)

	s.SRNodes[1].Spec.DataPlanes[1] = served.VPP.Served
	s.configure(configVia("fc::1", "fcdd::6"))
	result := mustPlan(t, s)
	expect(t, "the list", toNode2(result), "[{1 [fc::1] to fcdd::6}]")
	expect(t, "the tunnel's end", routeTo(result, pod6).Tunnel.Endpoint, addr("fd02::2"))
}

func TestBGPAdvertisesVPPsTunnelsOnceTheyArePublished(t *testing.T) {
	s := peered(injected(lenient, srv6.EndDT6, "fc::1", "5f00:0:2002:e006::"))
	s.Config.ControlPlane = config.ControlPlaneBGP
	s = allOnVPP(t, s, 2)
	said, _ := new(Planner).Speaker(s.seenFrom(2))
	from := bgp.Via{Peer: addr("fd02::1"), OriginID: said.RouterID}
	for i := range said.Prefixes {
		said.Prefixes[i].Via, said.Policies[i].Via = from, from
	}
	s.hear(said.Prefixes, said.Policies)
	result := mustPlan(t, s)
	expect(t, "the tunnel", fmt.Sprint(routeTo(result, pod4).Tunnel), "{fd02::2 5f00:0:2002:e004:: false}")
	expect(t, "the injector's list", toNode2(result), "[{1 [fc::1] to 5f00:0:2002:e006::}]")
	expect(t, "its own routes, reflected", len(mustPlan(t, s.seenFrom(2)).Policies), 0)

	s.SRNodes[1].Spec.DataPlanes[1].Address = ""
	said, _ = new(Planner).Speaker(s.seenFrom(2))
	expect(t, "routes before then", len(said.Prefixes)+len(said.Policies), 0)
}

func TestAVPNIsToldOfVPPsSIDs(t *testing.T) {
	said, _ := new(Planner).Speaker(blueOnVPP(t, inVPNs(), 1))
	blue, red := said.VPNRoutes[0], said.VPNRoutes[1]
	expect(t, "the routes", fmt.Sprint(blue.NextHop, blue.SID, red.NextHop, red.SID), "fd01::2 5f00:0:2001:e010:: fd01::1 5f00:0:1001:e012::")
}

func TestEachDataPlaneHasOnlyItsOwnRulesAndLanes(t *testing.T) {
	n, blue, plain := vppNetworks{names: map[string]bool{"blue": true}}, dataplane.Leg{Tenant: "blue"}, dataplane.Leg{}
	firewall := n.divideFirewall(dataplane.Firewall{
		Guards: map[dataplane.Leg]dataplane.Guard{blue: {Ingress: 1, Egress: 2}, plain: {Egress: 2}}, Rules: map[dataplane.RulesID]dataplane.Rules{1: {}, 2: {}},
	})
	expect(t, "the rules", fmt.Sprint(firewall), "{{map[{ }:{0 2}] map[2:map[]]} {map[{ blue}:{1 2}] map[1:map[] 2:map[]]}}")
	coloring := n.divideColoring(dataplane.Coloring{
		Pods: map[dataplane.Leg]dataplane.ClassifierID{blue: 1, plain: 2}, Classifiers: map[dataplane.ClassifierID]dataplane.Classifier{1: {}, 2: {}},
	})
	expect(t, "the classifiers", fmt.Sprint(coloring), "{{map[{ }:2] map[2:{map[] false}]} {map[{ blue}:1] map[1:{map[] false}]}}")
}

func TestUnchangedSectionsAreNotDividedAgain(t *testing.T) {
	s, planner := blueOnVPP(t, snapshot(), 1), new(Planner)
	first, _ := planner.Plan(s)
	s.SRPolicies = []SRPolicy{srPolicy("p", "node2", via(100, "fc::1"))}
	second, _ := planner.Plan(s)
	expect(t, "the Services", reflect.ValueOf(second.VPP.State.Services).Pointer(), reflect.ValueOf(first.VPP.State.Services).Pointer())
	expect(t, "the plan is a fresh planner's", reflect.DeepEqual(second.VPP, mustPlan(t, s).VPP), true)
}

var badVPPAnnotations = map[VPPAnnotations]string{
	{}:                     "VPP on node node1: annotation sixlane.dev/vpp-addresses: the Node has none",
	{Addresses: "fd01::2"}: `"fd01::2" is not a routable address with its subnet's length`,

	{Addresses: "fe80::2/64"}:                                "is not a routable address",
	{Addresses: "fd01::2/64 fd01::3/64"}:                     "not both fd01::2/64 and fd01::3/64",
	{Addresses: "192.0.1.2/24"}:                              "vpp-addresses: the encapsulation srv6 needs an IPv6 address",
	{Addresses: "fd01::1/64"}:                                "fd01::1 belongs to the node itself",
	{Addresses: "fd02::2/64"}:                                "fd02::2 belongs to node node2",
	{Addresses: "fd00:244::9/64"}:                            "belongs to the pod network",
	{Addresses: "fd01::2/64", Gateways: "router"}:            `annotation sixlane.dev/vpp-gateways: "router" is not an address`,
	{Addresses: "fd01::2/64", Gateways: "fd09::1"}:           "fd09::1 is not a neighbour of fd01::2/64",
	{Addresses: "fd01::2/64", Gateways: "192.0.1.1"}:         "192.0.1.1 needs an IPv4 address",
	{Addresses: "fd01::2/64", Gateways: "fd01::ff, fe80::1"}: "one gateway of each family",
	{Addresses: "fd01::2/64", Interface: "eth0"}:             "vpp.interface: eth0 is the node's own uplink",
	{Addresses: "fd01::2/64", Interface: "a/b"}:              "annotation sixlane.dev/vpp-interface",
}

func TestABadAnnotationHarmsOnlyVPP(t *testing.T) {
	s := blueOnVPP(t, snapshot(), 1, 2)
	before := mustPlan(t, s)
	for annotations, want := range badVPPAnnotations {
		s.Node.VPP = annotations
		result := mustPlan(t, s)
		if problem := result.VPP.Problem; problem == nil || problem.Reason != v1alpha1.ReasonVPPMisconfigured || !strings.Contains(problem.Message, want) {
			t.Errorf("%+v: got %v, want %s", annotations, problem, want)
		}
		if !reflect.DeepEqual(result.State, before.State) || !result.Published {
			t.Errorf("%+v: eBPF has changed to %+v", annotations, result.State)
		}
	}
	s.Node.VPP = VPPAnnotations{"\ufeff[\"FD01::2/64\",\n\"192.0.1.2/24\", fd01::2/64,]", " fe80::1/64\t192.0.1.1, ", " ens5\n"}
	node := mustPlan(t, s).VPP.State.Node
	expect(t, "untidy ones", fmt.Sprint(node.Uplinks, node.Own), "[{ens5 0}] {[fd01::2/64 192.0.1.2/24] [fe80::1 192.0.1.1] 1500}")
}

func FuzzVPPAnnotations(f *testing.F) {
	for a := range badVPPAnnotations {
		f.Add(a.Addresses, a.Gateways, a.Interface)
	}
	f.Fuzz(func(t *testing.T, addresses, gateways, iface string) {
		u, err := readVPPUplink(config.Default().VPP, VPPAnnotations{addresses, gateways, iface})
		if err != nil {
			return
		}
		for _, gateway := range u.Gateways {
			if len(cidr.OfFamily(u.Addresses, gateway)) != 1 {
				t.Errorf("got %+v", u)
			}
		}
		if len(u.Addresses) == 0 || len(u.Addresses) > 2 || len(u.Gateways) > len(u.Addresses) || u.name == "" {
			t.Errorf("got %+v", u)
		}
	})
}

func TestAVPPCannotTakeAnotherNodesAddress(t *testing.T) {
	s := allOnVPP(t, snapshot(), 2)
	s.SRNodes[1].Spec.DataPlanes[1].Address = "fd03::1"
	result := mustPlan(t, s)
	expect(t, "the route to it", routeTo(result, pod6).Kind, dataplane.RouteUnreachable)
	expect(t, "the address", result.Role(addr("fd03::1"), "node3"), "address of node3")
}

func TestWhatVPPRefusesGoesWhereUsersLook(t *testing.T) {
	s := allOnVPP(t, snapshot(), 1)
	s.Pods, s.Services = []*netpol.Pod{{Namespace: "shop", Name: "upf"}}, []*Service{{Object: Object{Kind: "Service", Namespace: "shop", Name: "web"}}}
	result := mustPlan(t, s)
	result.Lanes.Reports = []v1alpha1.LaneReport{{Source: v1alpha1.Source{Name: "bulk"}}, {Source: v1alpha1.Source{Name: "video"}}}
	result.Attach([]dataplane.Attachment{{Leg: dataplane.Leg{Pod: "shop/upf"}, Link: dataplane.Interface{Name: "sxl1"}, End: dataplane.PodEnd{Name: "eth0"}}})
	review := result.Review(&s, Applied{
		Faults:     map[string]error{"sxl1": errors.New("no queue")},
		Shortfalls: []dataplane.Shortfall{{Kind: "Lane", Name: "video", Message: "not in video"}, {Kind: "Service", Name: "shop/web", Message: "b"}, {Kind: "Pod", Name: "gone/pod", Message: "c"}, {Message: "d"}, {}, {}},
	})
	expect(t, "the warnings", fmt.Sprint(review.Warnings), "[pod shop/upf: VPP cannot serve eth0: no queue not in video "+
		"Service shop/web: b Pod gone/pod: c d and 2 more]")
	expect(t, "the Events", fmt.Sprint(review.Notices), "[{{v1 Pod shop upf } InterfaceFailed pod shop/upf: VPP cannot serve eth0: no queue} "+
		"{{ Service shop web } UnsupportedByVPP on node node1: b}]")
	expect(t, "the Lanes", review.Lanes[0].Problem+"|"+review.Lanes[1].Problem+"|"+result.Lanes.Reports[1].Problem, "|not in video|")
}

func TestATunWhoseNetworkHasLeftVPPNeedsARestart(t *testing.T) {
	const told = "pod shop/web: eth0 is a tun, and VPP no longer serves its network on node node1, so the pod needs a restart"
	for name, s := range map[string]Snapshot{"on VPP": allOnVPP(t, snapshot(), 1), "beside VPP": withVPP(t, snapshot(), 1), "with no VPP": snapshot()} {
		s.Pods = []*netpol.Pod{{Namespace: "shop", Name: "web"}}
		result := mustPlan(t, s)
		result.Attach([]dataplane.Attachment{{Leg: dataplane.Leg{Pod: "shop/web"}, End: dataplane.PodEnd{Name: "eth0", Tun: true}}})
		review, want := result.Review(&s, Applied{}), "["+told+"] [{{v1 Pod shop web } InterfaceFailed "+told+"}]"
		if name == "on VPP" {
			want = "[] []"
		}
		expect(t, name, fmt.Sprint(review.Warnings, review.Notices), want)
	}
}
