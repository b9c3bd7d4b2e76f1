package te_test

import (
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

func TestNewGraphNamesEachFault(t *testing.T) {
	type spec = v1alpha1.TopologySpec
	for want, change := range map[string]change{
		"link r1-r9 names the unknown router r9":                              func(s *spec) { s.Links[0].B.Router = "r9" },
		"SID 5f00:0:1:: belongs to both router r1 and router r2":              func(s *spec) { s.Routers[1].SID = "5F00:0:1:0::" },
		"SID 5f00:0:8:: belongs to both router r8 and r1's end of link r1-r2": func(s *spec) { s.Links[0].A.SID = "5f00:0:8::" },
		"router r1 has an unusable SID":                                       func(s *spec) { s.Routers[0].SID = "10.0.0.1" },
		"two routers are named r1":                                            func(s *spec) { s.Routers = append(s.Routers, v1alpha1.Router{Name: "r1"}) },
		"a router has no name":                                                func(s *spec) { s.Routers = append(s.Routers, v1alpha1.Router{}) },
		"two links are named r1-r2":                                           func(s *spec) { s.Links[1].Name = "r1-r2" },
		"r5 names both a router and a link":                                   func(s *spec) { s.Links[0].Name = "r5" },
		"r5 names both a router and a risk group":                             func(s *spec) { s.Links[0].RiskGroups = names{"r5"} },
		"r7-r8 names both a risk group and a link":                            func(s *spec) { s.Links[0].RiskGroups = names{"r7-r8"} },
		"link r2-r1 is there twice":                                           func(s *spec) { s.Links[1].B.Router = "r1" },
		"link r1-r1 joins r1 to itself":                                       func(s *spec) { s.Links[0].B.Router = "r1" },
		"node n1 is attached to both r1 and r2":                               func(s *spec) { s.Routers[0].Nodes, s.Routers[1].Nodes = []string{"n1"}, []string{"n1"} },
		"link r1-r2 has a negative metric":                                    metric("r1-r2", -1),
		`link r1-r2 has the latency "5"`:                                      slow("r1-r2", "5"),
		`link r1-r2 has the latency "2h"`:                                     slow("r1-r2", "2h"),
		"link r4-r5 has a negative metric; and 5 more":                        onLinks(func(l *v1alpha1.Link) { l.B.Metric = -1 }),
		"router r1 has a bad nodeSelector": func(s *spec) {
			s.Routers[0].NodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "rack", Operator: "Near"}}}
		},
	} {
		if _, err := te.NewGraph(backbone(change)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestEnginesShareAGraph(t *testing.T) {
	spec, demand := continent(), te.Demand{PathIntent: v1alpha1.PathIntent{Protect: true}}
	routes := func(g *te.Graph) (all string) {
		e, err := g.Engine(demand)
		if err != nil {
			t.Error(err)
			return ""
		}
		for _, pair := range pairsOf(2, 12) {
			all += describe(e.Route(pair[0], pair[1])) + "\n"
		}
		return all
	}
	want, shared := routes(graph(t, spec)), graph(t, spec)
	var engines sync.WaitGroup
	for range 4 {
		engines.Go(func() {
			if got := routes(shared); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
	engines.Wait()
}

func graph(t testing.TB, spec v1alpha1.TopologySpec) *te.Graph {
	g, err := te.NewGraph(spec)
	if err != nil {
		t.Fatal(err)
	}
	return g
}
