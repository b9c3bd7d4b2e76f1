package netmap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func micros(n int) *metav1.Duration {
	return &metav1.Duration{Duration: time.Duration(n) * time.Microsecond}
}

// network has the routers r1 to rN, and links written as 2-7.
func network(n int, links string) Map {
	m := Map{Topology: "backbone"}
	for i := range n {
		m.Routers = append(m.Routers, Router{Name: fmt.Sprint("r", i+1)})
	}
	for i, link := range strings.Fields(links) {
		a, b, _ := strings.Cut(link, "-")
		m.Links = append(m.Links, Link{
			Name: "r" + a + "-r" + b, A: "r" + a, B: "r" + b, Metric: 10, Liveness: v1alpha1.LivenessUp, Delay: micros(30 + i*7%40),
		})
	}
	return m
}

// path is written as r3 r4 r6.
func path(name string, state v1alpha1.PathState, routers string) v1alpha1.LanePath {
	p := v1alpha1.LanePath{Name: name, State: state, Routers: strings.Fields(routers)}
	p.Measurement = v1alpha1.Measurement{Liveness: v1alpha1.LivenessUp, RoundTrip: micros(110 * len(p.Routers))}
	for i, to := range p.Routers[1:] {
		p.Links = append(p.Links, p.Routers[i]+"-"+to, to+"-"+p.Routers[i])
	}
	return p
}

// lane takes the same paths both ways.
func lane(name, primary, backup string) Lane {
	out := v1alpha1.LaneRoute{Paths: []v1alpha1.LanePath{path("primary", v1alpha1.PathActive, primary)}}
	if backup != "" {
		out.Paths = append(out.Paths, path("backup", v1alpha1.PathStandby, backup))
	}
	back := *out.DeepCopy()
	for _, p := range back.Paths {
		slices.Reverse(p.Routers)
	}
	out.From, back.From = out.Paths[0].Routers[0], back.Paths[0].Routers[0]
	out.To, back.To = back.From, out.From
	intent := &v1alpha1.PathIntent{Optimize: v1alpha1.OptimizeLatency, Protect: backup != ""}
	return Lane{Name: name, Color: 100, Intent: intent, Ready: true, Routes: []v1alpha1.LaneRoute{out, back}}
}

const north, south = "r3 r2 r7 r8", "r3 r4 r6 r8"

func backbone(lanes int) Map {
	m := network(8, "1-2 2-3 2-7 3-4 4-5 4-6 5-6 6-7 6-8 7-8")
	m.Routers[2].Nodes, m.Routers[7].Nodes = []string{"master", "worker1"}, []string{"worker2"}
	m.Lanes = []Lane{
		lane("video", south, north), lane("bulk", "r3 r4 r5 r6 r8", ""), lane("payments", north, south),
		lane("voice", south, north), lane("backups", "r3 r2 r7 r6 r8", ""), lane("telemetry", north, ""),
		lane("signalling", north, south), lane("user-plane", south, ""), lane("ninth", south, ""),
	}[:lanes]
	return m
}

// broken has lost r4-r6, and its first Lane has gone over to the backup.
func broken(lanes int) Map {
	m := backbone(lanes)
	m.Links[5].Liveness = v1alpha1.LivenessDown
	for _, route := range m.Lanes[0].Routes {
		route.Paths[0].State, route.Paths[0].Liveness, route.Paths[1].State = v1alpha1.PathInvalid, v1alpha1.LivenessDown, v1alpha1.PathActive
	}
	return m
}

func ring(n int) Map {
	links := ""
	for i := range n {
		links += fmt.Sprintf(" %d-%d", i+1, (i+1)%n+1)
	}
	return network(n, links)
}

// mesh is a grid with some links missing, and some diagonals.
func mesh(columns, rows int) Map {
	random, links := rand.New(rand.NewPCG(1, 2)), ""
	for i := range columns * rows {
		right, below := i%columns < columns-1, i < columns*(rows-1)
		if right {
			links += fmt.Sprintf(" %d-%d", i+1, i+2)
		}
		if below && random.IntN(4) > 0 {
			links += fmt.Sprintf(" %d-%d", i+1, i+1+columns)
		}
		if right && below && random.IntN(5) == 0 {
			links += fmt.Sprintf(" %d-%d", i+1, i+2+columns)
		}
	}
	m := network(columns*rows, links)
	m.Routers[0].Nodes, m.Routers[5].Nodes = make([]string, 40), []string{"edge-1"}
	m.Lanes, m.Links[30].Liveness = []Lane{lane("video", "r1 r2 r3 r4 r5 r6", "")}, v1alpha1.LivenessRecovering
	return m
}

var hostileNames = []string{
	`</text><script>alert(1)</script>`, `"' onload="x`, "a\x00\x1b[2J\u202e\ufffe\n", "]]>&amp;<!--", strings.Repeat("W", 255), "東京第一ルーター", "\xff",
}

func hostile() Map {
	m := Map{Topology: hostileNames[0], Problem: strings.Join(hostileNames, " ")}
	for i, name := range hostileNames {
		next := hostileNames[(i+1)%len(hostileNames)]
		m.Routers = append(m.Routers, Router{Name: name, SID: name, Nodes: []string{name}})
		m.Links = append(m.Links, Link{Name: name, A: name, B: next, Delay: micros(50)})
		m.Chains = append(m.Chains, Chain{
			Name: name, Reason: name, Message: name, Clients: []Client{{Pod: name, Interface: name, Node: name, Hop: next}},
			Hops: []Hop{{Name: name, Color: 1, Lane: name, Replicas: []Replica{{Pod: name, Node: name}}}},
		})
		m.Lanes = append(m.Lanes, Lane{
			Name: name, Reason: name, Message: name, Intent: &v1alpha1.PathIntent{Avoid: []v1alpha1.TopologyName{v1alpha1.TopologyName(name)}},
			Routes: []v1alpha1.LaneRoute{{Paths: []v1alpha1.LanePath{{State: v1alpha1.PathActive, Routers: []string{name, next}, Links: []string{name}}}}},
		})
	}
	return m
}

// gallery has the maps that must look tidy. All can be drawn with no crossing.
func gallery() map[string]Map {
	delayed := backbone(3)
	delayed.Links[2].Delay = micros(20_000)
	parallel := network(4, "1-2 2-1 2-3 2-3 2-3 3-4 4-1")
	parallel.Links[1].Name, parallel.Links[3].Name, parallel.Links[4].Name = "second", "middle", "outer"
	parallel.Links[4].Liveness, parallel.Lanes = v1alpha1.LivenessDown, []Lane{lane("video", "r1 r2 r3", "r1 r4 r3")}
	chained := backbone(1)
	chained.Chains = chains()[:1]
	return map[string]Map{
		"chains": {Chains: chains()}, "chained": chained,
		"healthy": backbone(1), "failed": broken(2), "delayed": delayed, "crowded": backbone(9), "ring": ring(20),
		"parallel": parallel, "mesh": mesh(10, 6), "hostile": hostile(), "empty": {}, "alone": network(1, ""), "apart": network(5, "1-2 3-4"),
	}
}
