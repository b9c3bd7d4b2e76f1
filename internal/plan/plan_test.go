package plan

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

func routeTo(result Result, destination string) dataplane.Route {
	_, route, _ := result.State.Routes.Lookup(addr(destination))
	return route
}

func TestRoutes(t *testing.T) {
	s := snapshot()
	s.SRNodes[2].Spec.DataPlanes[0].Address = "" // node3 has not published itself
	s.Config.SRDomain.Prefixes = []netip.Prefix{prefix("fd77::/32")}
	result := mustPlan(t, s)

	tunnel := func(sid string) dataplane.Route {
		return dataplane.Route{Kind: dataplane.RouteTunnel, Node: "node2", Tunnel: srv6.Tunnel{Endpoint: addr("fd02::1"), SID: addr(sid)}}
	}
	for destination, want := range map[string]dataplane.Route{
		"10.244.1.9":         {Kind: dataplane.RouteLocal, Node: "node1"},
		"10.244.2.9":         tunnel("5f00:0:1002:e004::"),
		"fd00:244::2:9":      tunnel("5f00:0:1002:e006::"),
		"10.244.3.9":         {Kind: dataplane.RouteUnreachable, Node: "node3"},
		"fd00:244::9:9":      {Kind: dataplane.RouteUnreachable},
		"5f00:0:1002:e004::": {Kind: dataplane.RouteForbidden},
		"10.96.0.1":          {},
	} {
		if got := routeTo(result, destination); got != want {
			t.Errorf("%s: got %+v, want %+v", destination, got, want)
		}
	}
	if got := fmt.Sprint(result.State.Domain); got != "[fd77::/32 fd01::1/128 fd02::1/128]" {
		t.Errorf("the SR domain is %s", got)
	}
}

func TestTheStackIsRoutedIntoThePodNetwork(t *testing.T) {
	s := snapshot()
	s.SRNodes[1].Spec.PodBlocks[0] = "172.20.2.0/24" // a podCIDR outside the chart's ranges
	stack := mustPlan(t, s).State.Stack
	const want = "[{10.244.0.0/16 10.244.1.1} {fd00:244::/56 fd00:244::1:1} {172.20.2.0/24 10.244.1.1} " +
		"{10.96.0.0/16 192.0.2.1} {fd00:96::/112 fd01::1}]"
	if got := fmt.Sprint(stack.Routes); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestASIDIsServedBeforeItIsPublished(t *testing.T) {
	s := snapshot()
	published := s.SRNodes[0].Spec.DataPlanes[0]
	s.SRNodes[0].Spec.DataPlanes = []v1alpha1.DataPlane{{Name: published.Name, Locator: published.Locator}}
	result := mustPlan(t, s)
	if result.Published || len(result.State.SIDs) != 4 || !reflect.DeepEqual(result.Served, published) {
		t.Errorf("published %t, serving %v, offering %+v", result.Published, result.State.SIDs, result.Served)
	}
	if !mustPlan(t, snapshot()).Published {
		t.Error("an SRNode with the node's address and SIDs should count as published")
	}
}

func TestWhatLeavesNoPlan(t *testing.T) {
	for want, spoil := range map[string]func(*Snapshot){
		"has not given node node1 a locator": func(s *Snapshot) { s.SRNodes = nil },
		"has no IPv6 pod block":              func(s *Snapshot) { s.SRNodes[0].Spec.PodBlocks = s.SRNodes[0].Spec.PodBlocks[:1] },
		"holds the node's own address 10.244.200.1": func(s *Snapshot) {
			s.Underlay.Internal = []netip.Addr{addr("10.244.200.1")}
		},
	} {
		s := snapshot()
		spoil(&s)
		if _, problem := new(Planner).Plan(s); problem == nil || !strings.Contains(problem.Message, want) {
			t.Errorf("got %v, want %q", problem, want)
		}
	}
}

func TestWhatIsOnlyAWarning(t *testing.T) {
	for want, spoil := range map[string]func(*Snapshot){
		"block 10.244.1.128/25 of node node3 overlaps": func(s *Snapshot) { s.SRNodes[2].Spec.PodBlocks[0] = "10.244.1.128/25" },
		"pod block 192.0.2.0/24 holds the node's own":  func(s *Snapshot) { s.SRNodes[2].Spec.PodBlocks[0] = "192.0.2.0/24" },
		"Service range 10.244.0.0/20 overlaps":         func(s *Snapshot) { s.ServiceRanges[0] = prefix("10.244.0.0/20") },
		"limits.routes is 7: block 10.244.3.0/24":      func(s *Snapshot) { s.Config.Limits.Routes = 7 },
	} {
		s := snapshot()
		spoil(&s)
		result := mustPlan(t, s)
		if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, want) {
			t.Errorf("got %v, want %q", result.Warnings, want)
		}
		swallowed := slices.ContainsFunc(result.State.Stack.Routes, func(r dataplane.StackRoute) bool { return r.Prefix.Contains(addr("192.0.2.1")) })
		if swallowed || routeTo(result, "10.244.1.200").Kind != dataplane.RouteLocal || routeTo(result, "10.244.2.9").Kind != dataplane.RouteTunnel {
			t.Errorf("%q disturbed the other routes: %+v", want, result.State)
		}
	}
}

func TestABlockOfAFormerRangeStaysRoutedButTakesNoPods(t *testing.T) {
	s := snapshot()
	s.Config.Pods.CIDRs[0] = prefix("10.250.0.0/16")
	s.SRNodes[0].Spec.PodBlocks = append(s.SRNodes[0].Spec.PodBlocks, "10.250.0.0/24")
	result := mustPlan(t, s)
	if got := fmt.Sprint(result.OpenBlocks); got != "[fd00:244::1:0/112 10.250.0.0/24]" || routeTo(result, "10.244.1.9").Kind != dataplane.RouteLocal {
		t.Errorf("open blocks are %s, and the old one's route is %+v", got, routeTo(result, "10.244.1.9"))
	}
}

func TestOnlyChangedSectionsArePlannedAgain(t *testing.T) {
	var planner Planner
	s := snapshot()
	before, _ := planner.Plan(s)
	s.SRPolicies = []SRPolicy{srPolicy("a", "node2", via(100, "fcff:5::1"))}
	after, _ := planner.Plan(s)
	if reflect.ValueOf(before.State.Routes).Pointer() != reflect.ValueOf(after.State.Routes).Pointer() || toNode2(after) == toNode2(before) {
		t.Error("a new SRPolicy should give new SR policies and the very same routes")
	}
}
