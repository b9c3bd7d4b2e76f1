package te_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

type names = []v1alpha1.TopologyName

func duration(text string) *v1alpha1.Duration { return ptr.To(v1alpha1.Duration(text)) }

func routerName(r int) v1alpha1.TopologyName { return v1alpha1.TopologyName(fmt.Sprint("r", r)) }

// topology has the routers r1 and up, with the lab's SIDs. A link is two routers and a metric, and takes 1ms.
func topology(routers int, links ...[3]int) (spec v1alpha1.TopologySpec) {
	for r := 1; r <= routers; r++ {
		spec.Routers = append(spec.Routers, v1alpha1.Router{Name: routerName(r), SID: v1alpha1.IPv6Address(fmt.Sprintf("5f00:0:%x::", r))})
	}
	end := func(r, other int) v1alpha1.LinkEnd {
		return v1alpha1.LinkEnd{Router: routerName(r), SID: v1alpha1.IPv6Address(fmt.Sprintf("5f00:0:%x:%x::", r, 0xe000+other))}
	}
	for _, l := range links {
		spec.Links = append(spec.Links, v1alpha1.Link{A: end(l[0], l[1]), B: end(l[1], l[0]), Metric: int32(l[2]), Latency: duration("1ms")})
	}
	return spec
}

// backbone is the lab's.
//
//	r1 ─ r2 ───────── r7 ──┐
//	     │            │    r8
//	     r3 ─ r4 ──── r6 ──┘
//	           └─ r5 ─┘
func backbone(changes ...change) v1alpha1.TopologySpec {
	spec := topology(8, [][3]int{{1, 2}, {2, 3}, {2, 7}, {3, 4}, {4, 5}, {4, 6, 15}, {5, 6}, {6, 7}, {6, 8}, {7, 8}}...)
	for _, change := range changes {
		change(&spec)
	}
	return spec
}

type change func(*v1alpha1.TopologySpec)

func onLinks(edit func(*v1alpha1.Link), links ...string) change {
	return func(spec *v1alpha1.TopologySpec) {
		for i, link := range spec.Links {
			if links == nil || slices.Contains(links, te.LinkName(link)) {
				edit(&spec.Links[i])
			}
		}
	}
}

func slow(link, latency string) change {
	return onLinks(func(l *v1alpha1.Link) { l.Latency = duration(latency) }, link)
}

func duct(links ...string) change {
	return onLinks(func(l *v1alpha1.Link) { l.RiskGroups = names{"duct"} }, links...)
}

func metric(link string, metric int32) change {
	return onLinks(func(l *v1alpha1.Link) { l.Metric = metric }, link)
}

var noEndX = onLinks(func(l *v1alpha1.Link) { l.A.SID, l.B.SID = "", "" })

func twinOf46(spec *v1alpha1.TopologySpec) {
	spec.Links = append(spec.Links, v1alpha1.Link{
		Name: "twin", A: v1alpha1.LinkEnd{Router: "r4"}, B: v1alpha1.LinkEnd{Router: "r6"}, Metric: 15, Latency: duration("2ms"),
	})
}

func atMost(n int) func([]netip.Addr) error {
	return func(waypoints []netip.Addr) error {
		if len(waypoints) > n {
			return fmt.Errorf("%d waypoints, and room for %d", len(waypoints), n)
		}
		return nil
	}
}

func route(spec v1alpha1.TopologySpec, d te.Demand, a, b string) (te.Route, error) {
	g, err := te.NewGraph(spec)
	if err != nil {
		return te.Route{}, err
	}
	e, err := g.Engine(d)
	if err != nil {
		return te.Route{}, err
	}
	return e.Route(a, b)
}

// describe writes each path's routers and its two lists, with the SIDs' block left out.
func describe(r te.Route, err error) string {
	if err != nil {
		return err.Error()
	}
	path := func(p te.Path) string {
		return strings.NewReplacer("5f00:0:", "", "::", "").Replace(fmt.Sprint(strings.Join(p.Routers, " "), " ", p.Out, p.Back))
	}
	switch {
	case r.Backup != nil:
		return fmt.Sprint(path(r.Primary), ", or ", path(*r.Backup), ", sharing ", r.Shared)
	case r.NoBackup != "":
		return path(r.Primary) + ", and " + r.NoBackup
	}
	return path(r.Primary)
}

func TestRoutesOnTheBackbone(t *testing.T) {
	type intent = v1alpha1.PathIntent
	const latency, hops = v1alpha1.OptimizeLatency, v1alpha1.OptimizeHops
	for _, c := range []struct {
		name    string
		changes []change
		intent  intent
		failed  []string
		fits    func([]netip.Addr) error
		a, b    string
		want    string
	}{
		{name: "the IGP's own path", want: "r3 r2 r7 r8 [] []"},
		{name: "avoid a router", intent: intent{Avoid: names{"r2"}}, want: "r3 r4 r6 r8 [6] [4]"},
		{name: "avoid a link by its other name", intent: intent{Avoid: names{"r7-r2", "r6-r4"}}, want: "r3 r4 r5 r6 r8 [5] [5]"},
		{name: "avoid a risk group", changes: []change{duct("r2-r7", "r4-r6")}, intent: intent{Avoid: names{"duct"}}, want: "r3 r4 r5 r6 r8 [5] [5]"},
		{name: "a failed link", failed: []string{"r7-r8", "gone"}, want: "r3 r4 r6 r8 [6] [4]"},
		{name: "include a stub", intent: intent{Include: names{"r1"}}, want: "r3 r2 r1 r2 r7 r8 [1] [1]"},
		{name: "include in reverse", intent: intent{Include: names{"r7", "r5"}}, want: "r3 r4 r5 r6 r7 r8 [5 7] [7 5]"},
		{name: "include a risk group", changes: []change{duct("r1-r2", "r5-r6")}, intent: intent{Include: names{"duct"}}, want: "r3 r4 r5 r6 r8 [5] [5]"},
		{name: "hops", changes: []change{metric("r4-r6", 50)}, intent: intent{Optimize: hops}, a: "r4", b: "r6", want: "r4 r6 [4:e006] [6:e004]"},
		{name: "hops without End.X", changes: []change{metric("r4-r6", 50), noEndX}, intent: intent{Optimize: hops}, a: "r4", b: "r6", want: "r4 r5 r6 [] []"},
		{name: "latency", changes: []change{slow("r2-r7", "5ms")}, intent: intent{Optimize: latency}, want: "r3 r4 r6 r8 [6] [4], or r3 r2 r7 r8 [] [], sharing []"},
		{name: "maxLatency", changes: []change{slow("r2-r7", "5ms"), slow("r4-r6", "3ms")}, intent: intent{MaxLatency: duration("4ms")}, want: "r3 r4 r5 r6 r8 [5] [5]"},
		{name: "ECMP that cannot be pinned", changes: []change{noEndX, twinOf46}, intent: intent{Avoid: names{"r2"}}, want: "r3 r4 r6 r8 [6] [6]"},
		{name: "ECMP with a branch to avoid", changes: []change{noEndX, twinOf46}, intent: intent{Avoid: names{"r2", "twin"}}, want: "r3 r4 r5 r6 r8 [5] [5]"},
		{name: "the best that fits", changes: []change{slow("r2-r7", "5ms")}, intent: intent{Optimize: latency}, fits: atMost(0),
			want: "r3 r2 r7 r8 [] [], and there is no second path from r3 to r8 whose segments fit"},
		{name: "one router", intent: intent{Protect: true}, b: "r3", want: "r3 [] []"},
		{name: "one router and a detour", intent: intent{Include: names{"r4"}}, b: "r3", want: "r3 r4 r3 [4] [4]"},

		{name: "protect", intent: intent{Protect: true}, want: "r3 r2 r7 r8 [] [], or r3 r4 r6 r8 [6] [4], sharing []"},
		{name: "protect a stub", intent: intent{Protect: true}, a: "r1", want: "r1 r2 r7 r8 [] [], or r1 r2 r3 r4 r6 r8 [4] [4], sharing [r2 r1-r2]"},
		{name: "protect from a duct", changes: []change{duct("r2-r7", "r4-r6")}, intent: intent{Protect: true}, want: "r3 r2 r7 r8 [] [], or r3 r4 r5 r6 r8 [5] [5], sharing []"},
		{name: "a duct that both need", changes: []change{duct("r2-r3", "r3-r4")}, intent: intent{Protect: true}, want: "r3 r2 r7 r8 [] [], or r3 r4 r6 r8 [6] [4], sharing [duct]"},
		{name: "a backup with more links in the duct", changes: []change{duct("r4-r6", "r4-r5", "r5-r6", "r3-r4", "r2-r3", "r6-r7")},
			intent: intent{Protect: true, Avoid: names{"r5"}}, a: "r4", b: "r6", want: "r4 r6 [] [], or r4 r3 r2 r7 r6 [2] [2], sharing [duct]"},
		{name: "a risk group counts once", changes: []change{duct("r2-r7", "r3-r4", "r4-r5", "r5-r6")},
			intent: intent{Optimize: latency, Avoid: names{"r4-r6"}}, want: "r3 r2 r7 r8 [] [], or r3 r4 r5 r6 r8 [5] [5], sharing [duct]"},
		{name: "the shortest path is a trap", changes: []change{metric("r7-r8", 50)}, intent: intent{Protect: true, Optimize: latency, Avoid: names{"r4-r6"}},
			want: "r3 r2 r7 r8 [7:e008] [8:e007], or r3 r4 r5 r6 r8 [5] [5], sharing []"},
		{name: "no backup", intent: intent{Protect: true}, a: "r1", b: "r2", want: "r1 r2 [] [], and there is no second path from r1 to r2"},
		{name: "no backup in time", changes: []change{slow("r6-r8", "5ms")}, intent: intent{Protect: true, MaxLatency: duration("3ms"), Avoid: names{"r5"}},
			want: "r3 r2 r7 r8 [] [], and there is no second path from r3 to r8 within 3ms"},
		{name: "no backup for now", intent: intent{Protect: true}, failed: []string{"r3-r4", "r1-r2"}, b: "r2",
			want: "r3 r2 [] [], and while link r3-r4 is down, there is no second path from r3 to r2"},

		{name: "cut off", intent: intent{Avoid: names{"r1", "r6", "r5", "r7"}}, want: "no path from r3 to r8 avoids r6 and r7"},
		{name: "an avoided end", intent: intent{Avoid: names{"r8"}}, want: "no path from r3 to r8 avoids r8, which is one of its ends"},
		{name: "include behind avoid", intent: intent{Avoid: names{"r5", "r2"}, Include: names{"r4", "r1"}}, want: "no path from r3 to r8 avoids r2 and includes r1"},
		{name: "too slow", intent: intent{MaxLatency: duration("2ms"), Avoid: names{"r5"}}, failed: []string{"r2-r7"},
			want: "the fastest path from r3 to r8 takes 3ms, and maxLatency is 2ms"},
		{name: "too slow with a detour", intent: intent{MaxLatency: duration("3.5ms"), Include: names{"r5"}}, a: "r8", b: "r3",
			want: "the fastest path from r8 to r3 that includes r5 takes 4ms, and maxLatency is 3.5ms"},
		{name: "only failed links", intent: intent{Avoid: names{"r6"}}, failed: []string{"r1-r2", "r2-r7"},
			want: "while link r2-r7 is down, there is no path from r3 to r8 that avoids r6"},
		{name: "too long", intent: intent{Avoid: names{"r2"}}, fits: atMost(0),
			want: "the best path from r3 to r8 that avoids r2 needs too many segments, and no other was found that fits: 1 waypoints, and room for 0"},
		{name: "a SID is lacking", changes: []change{metric("r4-r6", 50), noEndX}, intent: intent{Include: names{"r4-r6"}},
			want: "the best path from r3 to r8 that includes r4-r6 needs an End.X SID at r4's end of link r4-r6, and no other was found that the SIDs can steer"},
		{name: "an island", changes: []change{func(s *v1alpha1.TopologySpec) { s.Links = s.Links[1:] }}, a: "r1", want: "no links lead from r1 to r8"},
		{name: "an unknown end", a: "r2-r7", want: "the Topology has no router r2-r7"},
		{name: "unknown names", intent: intent{Avoid: names{"r9", "r1", "r1-r8"}}, want: "avoid names r9 and r1-r8, but the Topology has no such router, link or risk group"},
		{name: "in both", intent: intent{Avoid: names{"r2-r7"}, Include: names{"r7-r2"}}, want: "r7-r2 is in both avoid and include"},
		{name: "a bad bound", intent: intent{MaxLatency: duration("20")}, want: `maxLatency is "20", and must be a duration such as 20ms`},
		{name: "a bad objective", intent: intent{Optimize: "Cost"}, want: `optimize is "Cost", and must be Metric, Latency or Hops`},
	} {
		t.Run(c.name, func(t *testing.T) {
			demand := te.Demand{PathIntent: c.intent, Failed: c.failed, Fits: c.fits}
			if got := describe(route(backbone(c.changes...), demand, cmp.Or(c.a, "r3"), cmp.Or(c.b, "r8"))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// The shortest path, r1 r2 r3 r4, leaves no room for a second.
//
//	r1 ─ r2 ──── r6
//	│    │       │
//	r5 ─ r3 ──── r4
func TestOnlyProtectLeadsThePrimaryOutOfATrap(t *testing.T) {
	spec := topology(6, [][3]int{{1, 2}, {2, 3}, {3, 4}, {1, 5, 20}, {5, 3, 20}, {2, 6, 20}, {6, 4, 30}}...)
	slow("r1-r5", "2ms")(&spec)
	slow("r6-r4", "3ms")(&spec)
	for want, intent := range map[string]v1alpha1.PathIntent{
		"r1 r5 r3 r4 [5] [5], or r1 r2 r6 r4 [6] [6], sharing []":       {Protect: true},
		"r1 r2 r3 r4 [] [], or r1 r5 r3 r4 [5] [5], sharing [r3 r3-r4]": {Optimize: v1alpha1.OptimizeLatency},
	} {
		if got := describe(route(spec, te.Demand{PathIntent: intent}, "r1", "r4")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
