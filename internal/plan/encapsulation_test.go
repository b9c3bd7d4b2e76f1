package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
)

// rollout is a cluster whose nodes each have their own chart values, and their own idea of what the others have published.
type rollout struct {
	nodes     []Snapshot
	results   []Result
	problems  []*Problem
	published []SRNode
}

// newRollout has a node for each list of addresses with their subnets.
func newRollout(values func(*config.Config), addresses ...string) *rollout {
	r := &rollout{results: make([]Result, len(addresses)), problems: make([]*Problem, len(addresses))}
	for i, list := range addresses {
		uplink := Interface{Name: "eth0", Index: 2, MTU: 1500, Ethernet: true}
		for _, text := range strings.Fields(list) {
			uplink.Addresses, uplink.Subnets = append(uplink.Addresses, prefix(text).Addr()), append(uplink.Subnets, prefix(text).Masked())
		}
		object := srNode(i + 1)
		object.Spec.DataPlanes = []v1alpha1.DataPlane{{Name: v1alpha1.DataPlaneEBPF, Locator: object.Spec.DataPlanes[0].Locator}}
		s := Snapshot{Config: config.Default(), Node: Node{Name: object.Name, Addresses: uplink.Addresses}}
		s.Underlay, _ = ChooseUnderlay(s.Config, s.Node, []Interface{uplink})
		r.nodes, r.published = append(r.nodes, s), append(r.published, object)
	}
	r.upgrade(values)
	return r
}

func taking(tunnel v1alpha1.Tunnel) func(*config.Config) {
	return func(c *config.Config) { c.Encapsulation = tunnel }
}

func (r *rollout) look(i int) {
	r.nodes[i].SRNodes = slices.Clone(r.published)
	r.plan(i)
}

func (r *rollout) plan(i int) {
	var result Result
	if result, r.problems[i] = new(Planner).Plan(r.nodes[i]); r.problems[i] == nil {
		r.results[i] = result
	}
}

func (r *rollout) publish(i int) {
	if r.problems[i] == nil {
		r.published[i].Spec.DataPlanes = []v1alpha1.DataPlane{r.results[i].Served}
	}
}

func (r *rollout) upgrade(values func(*config.Config)) {
	for i := range r.nodes {
		values(&r.nodes[i].Config)
	}
	for range 4 {
		for i := range r.nodes {
			r.look(i)
			r.publish(i)
		}
	}
}

// way describes how one node's packets of a family go to another's pods, and says whether that one would take them.
func (r *rollout) way(from, to int, format string) (string, bool) {
	route, far := routeTo(r.results[from], fmt.Sprintf(format, to+1)), r.results[to].State
	if route.Kind != dataplane.RouteTunnel {
		return "unreachable", false
	}
	source := r.results[from].State.Node.Address
	if route.Carrier.To.Is4() {
		source = r.results[from].State.Node.IPv4
	}
	trusted := slices.ContainsFunc(far.Domain, func(p netip.Prefix) bool { return p.Contains(source) })
	_, served := far.SIDs[route.Tunnel.SID]
	if route.Carrier.Tunnel == "" {
		return "srv6", trusted && served
	}
	return fmt.Sprint(route.Carrier.Tunnel, " ", route.Carrier.To), map[v1alpha1.Tunnel]bool{
		v1alpha1.TunnelIPIP:  trusted && far.Node.Accepts.IPIP,
		v1alpha1.TunnelVXLAN: trusted && far.Node.Accepts.VXLANPort == route.Carrier.Port,
		v1alpha1.TunnelNone:  far.Node.Accepts.Native,
	}[route.Carrier.Tunnel]
}

const ipv4Pod, ipv6Pod = "10.244.%d.9", "fd00:244::%d:9"

var (
	twoSubnets = []string{"192.0.2.1/24 fd01::1/64", "192.0.2.2/24 fd01::2/64", "198.51.100.3/24 fd03::3/64"}
	ipv4Only   = []string{"192.0.2.1/24", "192.0.2.2/24", "198.51.100.3/24"}
	oneLacks4  = []string{twoSubnets[0], twoSubnets[1], "fd03::3/64"}
)

func TestEachEncapsulationsWaysAndMTU(t *testing.T) {
	for _, test := range []struct {
		addresses []string
		values    func(*config.Config)
		// The MTU, then IPv4's and IPv6's way to node2, and to node3.
		want string
	}{
		{twoSubnets, taking("srv6"), "1356, srv6, srv6, srv6, srv6"},
		{ipv4Only, taking("ipip"), "1480, ipip 192.0.2.2, ipip 192.0.2.2, ipip 198.51.100.3, ipip 198.51.100.3"},
		{ipv4Only, taking("vxlan"), "1450, vxlan 192.0.2.2, vxlan 192.0.2.2, vxlan 198.51.100.3, vxlan 198.51.100.3"},
		{oneLacks4, taking("vxlan"), "1430, vxlan 192.0.2.2, vxlan 192.0.2.2, vxlan fd03::3, vxlan fd03::3"},
		{
			twoSubnets, func(c *config.Config) { c.Encapsulation, c.VXLAN.Family = "vxlan", "IPv6" },
			"1430, vxlan fd01::2, vxlan fd01::2, vxlan fd03::3, vxlan fd03::3",
		},
		{
			twoSubnets, func(c *config.Config) { c.Encapsulation, c.Pods.Routable = "none", true },
			"1500, none 192.0.2.2, none fd01::2, none 198.51.100.3, none fd03::3",
		},
		{twoSubnets, func(c *config.Config) { c.CrossSubnet = true }, "1356, none 192.0.2.2, none fd01::2, srv6, srv6"},
		{
			ipv4Only, func(c *config.Config) { c.Encapsulation, c.CrossSubnet = "ipip", true },
			"1480, none 192.0.2.2, ipip 192.0.2.2, ipip 198.51.100.3, ipip 198.51.100.3",
		},
		{[]string{"fd01::1/64", "fd01::2/64", "fd01::3/64"}, taking("none"), "1500, none fd01::2, none fd01::2, none fd01::3, none fd01::3"},
	} {
		r := newRollout(test.values, test.addresses...)
		got := fmt.Sprint(r.results[0].State.Node.MTU)
		for to := 1; to < 3; to++ {
			for _, pod := range []string{ipv4Pod, ipv6Pod} {
				way, taken := r.way(0, to, pod)
				if got += ", " + way; !taken {
					got += " (refused)"
				}
			}
		}
		if got != test.want || !r.results[0].Published || r.results[0].Warnings != nil {
			t.Errorf("got %s with %v and %v, want %s", got, r.problems, r.results[0].Warnings, test.want)
		}
	}
}

func TestAnUnusableEncapsulationChangesNoNode(t *testing.T) {
	for _, test := range []struct {
		addresses   []string
		old, wanted v1alpha1.Tunnel
		cause       string
	}{
		{oneLacks4, "srv6", "ipip", "node node3 has no IPv4 address"},
		{ipv4Only, "vxlan", "srv6", "has no IPv6 address"},
		{twoSubnets, "ipip", "none", "are on different subnets: set pods.routable"},
	} {
		r := newRollout(taking(test.old), test.addresses...)
		before := slices.Clone(r.results)
		r.upgrade(taking(test.wanted))
		for i, result := range r.results {
			if fmt.Sprint(result.State, result.Served) != fmt.Sprint(before[i].State, before[i].Served) || r.problems[i] != nil {
				t.Errorf("%+v: node %d has changed to %+v, %v", test, i+1, result.Served, r.problems[i])
			}
			if said := fmt.Sprint(result.Warnings); !strings.Contains(said, string(test.old)+" stays in force") || !strings.Contains(said, test.cause) {
				t.Errorf("%+v: node %d warns of %s", test, i+1, said)
			}
			if !slices.ContainsFunc(before[i].Unusable, func(o v1alpha1.Obstacle) bool {
				return o.Encapsulation == test.wanted && strings.Contains(o.Message, test.cause)
			}) {
				t.Errorf("%+v: beforehand node %d reported %v", test, i+1, before[i].Unusable)
			}
		}

		// A node that is replaced meanwhile joins the others.
		r.published[0].Spec.DataPlanes = []v1alpha1.DataPlane{{Name: v1alpha1.DataPlaneEBPF, Locator: before[0].Served.Locator}}
		if r.look(0); r.problems[0] != nil || r.results[0].Served.Encapsulation != test.old {
			t.Errorf("%+v: a new node has %s, %v", test, r.results[0].Served.Encapsulation, r.problems[0])
		}
	}
}

func TestNoneDoesNotLoseItsRoutesUnnoticed(t *testing.T) {
	r := newRollout(func(c *config.Config) { c.Encapsulation, c.Pods.Routable = "none", true }, twoSubnets...)
	r.upgrade(func(c *config.Config) { c.Pods.Routable = false })
	if _, taken := r.way(0, 2, ipv4Pod); !taken || !strings.Contains(fmt.Sprint(r.results[0].Warnings), "pods.routable stays in force") {
		t.Errorf("with the promise dropped, traffic passes: %t, and the warnings are %v", taken, r.results[0].Warnings)
	}

	// Nodes that start together each believe at first that they are alone.
	for i := range r.published {
		r.published[i].Spec.DataPlanes[0].Routable = false
	}
	if r.look(0); len(r.results[0].Warnings) == 0 || r.results[0].Warnings[0].Reason != v1alpha1.ReasonNodeUnreachable {
		t.Errorf("with no promise ever made, the warnings are %v", r.results[0].Warnings)
	}
}

func TestANodeThatCannotJoinSaysWhy(t *testing.T) {
	for want, r := range map[string]*rollout{
		"NoIPv4Address": newRollout(taking("ipip"), oneLacks4...),
		"NoIPv6Address": newRollout(taking("srv6"), twoSubnets[0], twoSubnets[1], ipv4Only[2]),
		"NoRoutes":      newRollout(taking("none"), twoSubnets...),
	} {
		if _, taken := r.way(0, 1, ipv4Pod); !taken || r.problems[2] == nil || r.problems[2].Reason != want {
			t.Errorf("the nodes have %v, want %s on the last alone", r.problems, want)
		}
	}
	for want, change := range map[string]func(*Snapshot){
		"MTUTooSmall: srv6 cannot be used: eth0: an underlay MTU of 1400": func(s *Snapshot) { s.Underlay.MTU = 1400 },
		"PortTaken: vxlan cannot be used: vxlan.calico on node node1 has UDP port 4789": func(s *Snapshot) {
			s.Config.Encapsulation, s.Underlay.VXLANOwner, s.SRNodes = "vxlan", "vxlan.calico", s.SRNodes[:1]
			s.SRNodes[0].Spec.DataPlanes[0].Address = ""
		},
	} {
		s := snapshot()
		change(&s)
		if _, problem := new(Planner).Plan(s); problem == nil || !strings.HasPrefix(problem.Reason+": "+problem.Message, want) {
			t.Errorf("got %v, want %s", problem, want)
		}
	}
}

// Nodes restart with the new values, read the others' news and publish their own, in any order.
func TestAChangeOfEncapsulationLosesNoPacket(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() func(*config.Config) {
			tunnel, crossSubnet := rapid.SampledFrom(v1alpha1.Tunnels()).Draw(t, "tunnel"), rapid.Bool().Draw(t, "crossSubnet")
			return func(c *config.Config) {
				c.Encapsulation, c.CrossSubnet, c.Pods.Routable = tunnel, crossSubnet, tunnel == v1alpha1.TunnelNone
			}
		}
		r, values := newRollout(draw(), twoSubnets...), draw()
		node := rapid.IntRange(0, len(r.nodes)-1)
		t.Repeat(map[string]func(*rapid.T){
			"restart": func(t *rapid.T) { i := node.Draw(t, "node"); values(&r.nodes[i].Config); r.look(i) },
			"look":    func(t *rapid.T) { r.look(node.Draw(t, "node")) },
			"publish": func(t *rapid.T) { r.publish(node.Draw(t, "node")) },
			"": func(t *rapid.T) {
				for _, pair := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 0}, {1, 2}, {2, 1}} {
					if way, taken := r.way(pair[0], pair[1], ipv4Pod); !taken {
						t.Fatalf("node %d sends node %d %s, which that refuses", pair[0]+1, pair[1]+1, way)
					}
				}
			},
		})

		r.upgrade(values)
		fresh := newRollout(values, twoSubnets...)
		for i := range r.results {
			if got, want := fmt.Sprint(r.results[i].State), fmt.Sprint(fresh.results[i].State); got != want {
				t.Fatalf("node %d is left with\n%s\nand a new one would have\n%s", i+1, got, want)
			}
		}
	})
}

func TestWhatNeedsSRv6SaysSo(t *testing.T) {
	for _, addresses := range [][]string{twoSubnets, ipv4Only} {
		r := newRollout(taking("vxlan"), addresses...)
		s := r.nodes[0]
		s.SRPolicies = []SRPolicy{srPolicy("loose", "node2", via(100, "fcff:5::1")), srPolicy("strict", "node3", via(100, "fcff:5::1"))}
		s.SRPolicies[1].Spec.DropUponInvalid = true
		s.BGPPeers = []BGPPeer{{Source: v1alpha1.Source{Kind: v1alpha1.SourceBGPPeer, Name: "pe"}, Spec: v1alpha1.BGPPeerSpec{Address: "fd09::1"}}}
		result := mustPlan(t, s)

		got := fmt.Sprintln(result.Policies[0].Candidates[0].Reason, result.Policies[1].Candidates[0].Reason, result.Peers[0].Reason,
			toNode2(result), steeringOf(result, "fd00:244::3:9"), result.Targets)
		if want := "NeedsSRv6 NeedsSRv6 NeedsSRv6 default drop []\n"; got != want {
			t.Errorf("with %v: got %swant %s", addresses, got, want)
		}
	}
}
