package plan

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

func TestBothControlPlanesGiveTheSameState(t *testing.T) {
	byKubernetes, byBGP := mustPlan(t, snapshot()), mustPlan(t, meshed())
	if !reflect.DeepEqual(byKubernetes.State, byBGP.State) || len(byBGP.Warnings) > 0 {
		t.Errorf("by Kubernetes\n%+v\nby BGP\n%+v\nwith the warnings %v", byKubernetes.State, byBGP.State, byBGP.Warnings)
	}
}

func TestABlockNeedsItsPrefixAndItsTunnel(t *testing.T) {
	for want, withdraw := range map[string]func(*bgp.RIB){
		"no peer has sent block 10.244.2.0/24 of node node2": func(rib *bgp.RIB) { rib.Prefixes = rib.Prefixes[1:] },
		"no peer has sent the IPv4 tunnel of node node2":     func(rib *bgp.RIB) { rib.Policies = rib.Policies[1:] },
	} {
		s := meshed()
		s.SRPolicies = []SRPolicy{srPolicy("a", "node2", via(1, "fc::1"))}
		withdraw(&s.RIB)
		result := mustPlan(t, s)
		if routeTo(result, pod4).Kind != dataplane.RouteUnreachable || toNode2(result) != "[{1 [fc::1]}]" ||
			len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, want) {
			t.Errorf("IPv4 has %+v and IPv6 %s, with the warnings %v; want %q", routeTo(result, pod4), toNode2(result), result.Warnings, want)
		}
	}
}

func TestAWholeTunnelNeedsNoOther(t *testing.T) {
	s := meshed()
	s.RIB.Policies = nil
	s.hear(nil, []*bgp.Policy{injected(lenient, srv6.EndDT6, "fc::1", node2DT6)})
	s.SRPolicies = []SRPolicy{srPolicy("a", "node2", via(200, "fc::2"))}
	result := mustPlan(t, s)
	why := candidatesFrom(result, v1alpha1.SourceSRPolicy)
	if toNode2(result) != "[{1 [fc::1] to "+node2DT6+"}]" || steeringOf(result, pod4) != "no tunnel" || !strings.Contains(why, "no tunnel of node2 has arrived") {
		t.Errorf("IPv6 takes %s and IPv4 %s, and the SRPolicy is %s", toNode2(result), steeringOf(result, pod4), why)
	}
}

func TestNobodySpeaksForAMember(t *testing.T) {
	s := meshed(changed(calicoTunnel(lenient), func(r *bgp.Policy) { r.Endpoint, r.NextHop, r.Via.LocalPref = addr("fd02::1"), addr("fd02::1"), 999 }))
	s.hear([]*bgp.Prefix{{Prefix: prefix("10.244.2.0/25"), NextHop: addr("fd03::1"), Via: bgp.Via{Peer: lenient}}}, nil)
	result := mustPlan(t, s)
	if route := routeTo(result, pod4); route.Tunnel.SID != addr(node2DT4) || steeringOf(result, pod4) != "default" {
		t.Errorf("node2's pods are reached by %+v", route)
	}
}

func TestAReflectorSpeaksForAMemberByItsRouterID(t *testing.T) {
	s := meshed()
	for _, route := range s.RIB.Policies {
		route.Via.Peer = strict
	}
	if got := routeTo(mustPlan(t, s), pod4).Tunnel.SID; got != addr(node2DT4) {
		t.Errorf("the tunnel ends in %s", got)
	}
}

func TestADeletedNodeIsWithdrawnWhateverAReflectorSays(t *testing.T) {
	s := meshed()
	for _, route := range s.RIB.Policies {
		route.Via.Peer = strict
	}
	for _, route := range s.RIB.Prefixes {
		route.Via.Peer = strict
	}
	s.SRNodes[1].Spec.DataPlanes[0].Address = ""
	result := mustPlan(t, s)
	if route := routeTo(result, pod4); route.Kind != dataplane.RouteUnreachable || slices.Contains(result.State.Domain, prefix("fd02::1/128")) {
		t.Errorf("its pods have the route %+v, and the SR domain is %v", route, result.State.Domain)
	}
}

func TestPodsCannotReachAnotherClustersSIDThroughAContainer(t *testing.T) {
	tunnel := injected(lenient, srv6.EndDT4, "fc99:0:1002:e004::")
	tunnel.PolicyKey, tunnel.NextHop = calicoTunnel(lenient).PolicyKey, foreigner
	s := peered(tunnel)
	s.hear(foreignPrefix(farBlock, strict), nil)
	result := mustPlan(t, s)
	for _, container := range []string{"fc99:0:1002:e004::", "fc99:0:1002:e000:1002:e004::", "fc99:0:5:1002:e004::"} {
		if kind := routeTo(result, container).Kind; kind != dataplane.RouteForbidden {
			t.Errorf("the route to %s is of kind %d", container, kind)
		}
	}
}

func TestAnotherClustersNode(t *testing.T) {
	s := peered(calicoTunnel(lenient))
	s.hear(foreignPrefix(farBlock, strict), nil)
	s.SRPolicies = []SRPolicy{srPolicy("far", "FD80::1", via(1, "fc::1"))}
	result := mustPlan(t, s)

	want := dataplane.Route{Kind: dataplane.RouteTunnel, Node: "fd80::1", Tunnel: srv6.Tunnel{Endpoint: foreigner, SID: addr("fcee::4"), Routable: true}}
	if got := routeTo(result, foreignPod); got != want || steeringOf(result, foreignPod) != "[{1 [fc::1]}]" {
		t.Errorf("got %+v, steered by %s", got, steeringOf(result, foreignPod))
	}
	if !slices.Contains(result.State.Domain, cidr.Only(foreigner)) || routeTo(result, "fcee::4").Kind != dataplane.RouteForbidden ||
		!slices.Contains(result.State.Stack.Routes, dataplane.StackRoute{Prefix: prefix(farBlock), Source: addr("10.244.1.1")}) {
		t.Errorf("it should be in the SR domain, its SID forbidden to pods, and its block routed from the stack: %+v", result.State)
	}
	if peer := result.Peers[1]; peer.Prefixes != 1 || peer.RoutedPrefixes != 1 || result.Peers[0].Policies != 1 {
		t.Errorf("the peers are reported as %+v", result.Peers)
	}
}

func TestWhatAPeerIsBelieved(t *testing.T) {
	for name, test := range map[string]struct {
		change          func(*v1alpha1.BGPPeerSpec)
		routed, steered bool
	}{
		"lenient":        {func(*v1alpha1.BGPPeerSpec) {}, true, true},
		"strict":         {func(p *v1alpha1.BGPPeerSpec) { p.LenientPolicies = false }, false, true},
		"ignorePolicies": {func(p *v1alpha1.BGPPeerSpec) { p.IgnorePolicies = true }, true, false},
		"ignorePrefixes": {func(p *v1alpha1.BGPPeerSpec) { p.IgnorePrefixes = true }, false, true},
	} {
		s := peered(calicoTunnel(lenient), ordinary(lenient, "fc::1"))
		s.hear(foreignPrefix(farBlock, lenient), nil)
		test.change(&s.BGPPeers[0].Spec)
		result := mustPlan(t, s)
		routed, steered := routeTo(result, foreignPod) != dataplane.Route{}, toNode2(result) != "default"
		if routed != test.routed || steered != test.steered || slices.Contains(result.State.Domain, cidr.Only(foreigner)) != routed {
			t.Errorf("%s: routed %t, steered %t, with the SR domain %v", name, routed, steered, result.State.Domain)
		}
	}
}

func TestAPeersPrefixHarmsNothing(t *testing.T) {
	tunnels := []*bgp.Policy{calicoTunnel(lenient), changed(calicoTunnel(lenient), func(r *bgp.Policy) {
		r.Color, r.Lists[0].Segments[0] = 6, bgp.Segment{SID: addr("fcee::6"), Behavior: srv6.EndDT6}
	})}
	untouched := mustPlan(t, peered(tunnels...)).State
	for prefix, want := range map[string]string{
		"0.0.0.0/0":     "pod range 10.244.0.0/16",
		"10.244.2.0/25": "pod range 10.244.0.0/16",
		"10.96.0.1/32":  "Service range 10.96.0.0/16",
		"5f00:0:9::/48": "SID block",
		"::ffff:0:0/96": "special range",
		"224.0.0.0/4":   "special range",
		"192.0.2.0/24":  "holds 192.0.2.1",
		"fd03::/64":     "holds fd03::1",
		"fd70::/64":     "holds fd70::1",
		"fd80::/64":     "holds fd80::1",
		"fcee::/64":     "holds fcee::4",
	} {
		s := peered(tunnels...)
		s.hear(foreignPrefix(prefix, lenient), nil)
		result := mustPlan(t, s)
		if warnings := fmt.Sprint(result.Peers[0].Warnings); !reflect.DeepEqual(result.State, untouched) || !strings.Contains(warnings, want) {
			t.Errorf("%s gave %+v, with the warnings %s", prefix, result.State.Routes, warnings)
		}
	}
}

func TestAPrefixTakesItsBestUsableRoute(t *testing.T) {
	second := addr("fd80::2")
	s := peered(calicoTunnel(lenient), changed(calicoTunnel(lenient), func(r *bgp.Policy) { r.Endpoint, r.NextHop = second, second }))
	s.hear(foreignPrefix(farBlock, lenient), nil)
	for nextHop, want := range map[netip.Addr]netip.Addr{second: second, addr("fd80::3"): foreigner} {
		s := s
		s.hear([]*bgp.Prefix{{Prefix: prefix(farBlock), NextHop: nextHop, Via: bgp.Via{Peer: strict, LocalPref: 200}}}, nil)
		if got := routeTo(mustPlan(t, s), foreignPod).Tunnel.Endpoint; got != want {
			t.Errorf("with a preferred route via %s, the tunnel leads to %s", nextHop, got)
		}
	}
}
