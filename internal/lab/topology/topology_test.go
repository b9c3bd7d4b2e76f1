package topology

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"
)

func TestBackboneHasThePublishedAddresses(t *testing.T) {
	backbone := Backbone()
	for _, want := range []struct{ a, b, addressOfA, addressOfB, behindA string }{
		{"r2", "r7", "fcf0:0:2:7::1/64", "fcf0:0:2:7::2/64", ""},
		{"r8", "r6", "fcf0:0:6:8::2/64", "fcf0:0:6:8::1/64", ""},
		{Master, "r3", "fd10::1000/64", "fd10::1020/64", "fcdd:0:0:aa::/64"},
		{Worker1, "r3", "fd11::1000/64", "fd11::1020/64", "fcdd:0:0:11aa::/64"},
		{Worker2, "r8", "fd12::1000/64", "fd12::1020/64", "fcdd:0:0:12aa::/64"},
		{Injector, "r3", "fd00:0:34::2/64", "fd00:0:34::1/64", ""},
	} {
		link, err := backbone.Link(want.a, want.b)
		if err != nil {
			t.Fatal(err)
		}
		a, b := link.From(want.a)
		if !slices.Equal(a.Addresses, prefixes(want.addressOfA)) || !slices.Equal(b.Addresses, prefixes(want.addressOfB)) {
			t.Errorf("%s to %s has %v and %v", want.a, want.b, a.Addresses, b.Addresses)
		}
		if want.behindA != "" && !slices.Equal(b.Routes, []Route{{To: netip.MustParsePrefix(want.behindA), Via: a.Addresses[0].Addr()}}) {
			t.Errorf("%s routes %v, want %s via %s", want.b, b.Routes, want.behindA, want.a)
		}
	}
}

func TestBackboneHasOneShortestPathBetweenTheWorkers(t *testing.T) {
	backbone := Backbone()
	id := func(name string) simple.Node {
		return simple.Node(slices.IndexFunc(backbone.Hosts, func(h Host) bool { return h.Name == name }))
	}
	routers := simple.NewWeightedUndirectedGraph(0, 0)
	for _, link := range backbone.Links {
		if link.Metric != 0 {
			routers.SetWeightedEdge(simple.WeightedEdge{F: id(link.A.Host), T: id(link.B.Host), W: float64(link.Metric)})
		}
	}
	paths, _ := path.DijkstraAllFrom(id("r3"), routers).AllTo(id("r8").ID())
	var names []string
	for _, router := range slices.Concat(paths...) {
		names = append(names, backbone.Hosts[router.ID()].Name)
	}
	if got := strings.Join(names, " "); got != "r3 r2 r7 r8" {
		t.Errorf("the shortest paths are %s", got)
	}
}

func TestTopologiesCanBeBuilt(t *testing.T) {
	for _, topology := range []Topology{Basic(0), Basic(9), Backbone()} {
		seen := map[string]bool{}
		once := func(what string) {
			if seen[what] {
				t.Errorf("%s has %s twice", topology.Name, what)
			}
			seen[what] = true
		}
		for _, link := range topology.Cables() {
			if far, err := topology.Host(link.B.Host); err != nil || far.Role != Router && far.Role != Switch {
				t.Errorf("%s: end B of a link is on %s, which is neither a router nor a switch", topology.Name, link.B.Host)
			}
			for _, port := range []Port{link.A, link.B} {
				once(port.Host + "/" + port.Interface)
				once(port.MAC.String())
				for _, address := range port.Addresses {
					once(address.String())
				}
				for _, route := range port.Routes {
					if !topology.OnLink(port.Host, route.Via) {
						t.Errorf("%s: %s cannot reach its gateway %s", topology.Name, port.Host, route.Via)
					}
				}
			}
		}
	}
}

func TestEveryNodesVPPHasAGatewayInEachFamily(t *testing.T) {
	for _, topology := range []Topology{Basic(3), Subnets(), Backbone()} {
		for _, node := range topology.WithRole(Node) {
			link := topology.VPPLinkOf(node.Name)
			if want := len(topology.Addresses(node.Name)); len(link.Addresses) != want || len(link.Gateways) != want {
				t.Fatalf("%s: %s has %v via %v", topology.Name, node.Name, link.Addresses, link.Gateways)
			}
			for i, address := range link.Addresses {
				answers := func(host Host) bool { return host.Role != Node && topology.OnLink(host.Name, address.Addr()) }
				if !address.Contains(link.Gateways[i]) || !slices.ContainsFunc(topology.Hosts, answers) {
					t.Errorf("%s: %s cannot reach its gateway %s", topology.Name, address, link.Gateways[i])
				}
			}
		}
	}
}

func TestAWrongLinkIsExplained(t *testing.T) {
	for _, test := range []struct{ a, b, want string }{
		{"r2", "r8", "r2 has no link to r8, only to r1, r3, r7"},
		{"r2", "r2", "r2 has no link to r2"},
		{"r2", "r9", `backbone has no host "r9"`},
	} {
		if _, err := Backbone().Link(test.a, test.b); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("link %s %s: got %v, want %q", test.a, test.b, err, test.want)
		}
	}
}
