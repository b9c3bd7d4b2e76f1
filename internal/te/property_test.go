package te_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/te"
)

// trial is a random Topology and Demand.
type trial struct {
	spec v1alpha1.TopologySpec
	*simulator
	random *rand.Rand
}

// features say what a trial may have beyond ties, parallel links, asymmetric metrics, avoid and failed links.
type features struct{ lackingSIDs, groups, include, maxLatency, fits, protect, strict bool }

var everything = features{true, true, true, true, true, true, false}

// newTrial draws only a seed: rapid favours small values, which would make most graphs trivial.
func newTrial(t *rapid.T, routers int, f features) trial {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	routers -= random.IntN(routers / 2)
	spec, asymmetric, metrics := topology(routers), oneIn(3), 1+random.Int32N(5)
	lackingEnd, lackingEndX := 0, 0 // out of 4
	if f.lackingSIDs {
		lackingEnd, lackingEndX = random.IntN(3), 2*random.IntN(3)
	}
	var all names
	for i, r := range spec.Routers {
		if all = append(all, r.Name); random.IntN(4) < lackingEnd {
			spec.Routers[i].SID = ""
		}
	}
	var d te.Demand
	for i := range routers + random.IntN(routers) {
		a := i % routers
		b := (a + 1 + random.IntN(routers-1)) % routers
		end := func(r int) v1alpha1.LinkEnd {
			end := v1alpha1.LinkEnd{Router: routerName(r + 1)}
			if random.IntN(4) >= lackingEndX {
				end.SID = v1alpha1.IPv6Address(fmt.Sprintf("5f00:0:%x:%x::", r+1, 0xe000+i))
			}
			if asymmetric && oneIn(3) {
				end.Metric = 1 + random.Int32N(5)
			}
			return end
		}
		link := v1alpha1.Link{
			Name: v1alpha1.TopologyName(fmt.Sprint("l", i)), A: end(a), B: end(b),
			Metric: 1 + random.Int32N(metrics), Latency: duration(fmt.Sprint(random.IntN(4), "ms")),
		}
		for _, group := range (names{"duct", "bridge"}) {
			if f.groups && oneIn(4) {
				link.RiskGroups = append(link.RiskGroups, group)
			}
		}
		if oneIn(16) {
			d.Failed = append(d.Failed, string(link.Name))
		}
		spec.Links, all = append(spec.Links, link), append(append(all, link.Name), link.RiskGroups...)
	}
	d.Optimize = []v1alpha1.Objective{"Metric", "Latency", "Hops"}[random.IntN(3)]
	for d.Protect = f.protect && oneIn(2); oneIn(3); {
		d.Avoid = append(d.Avoid, all[random.IntN(len(all))])
	}
	for range 2 {
		if name := all[random.IntN(len(all))]; f.include && oneIn(3) && !slices.Contains(d.Avoid, name) {
			d.Include = append(d.Include, name)
		}
	}
	if f.maxLatency && oneIn(3) {
		d.MaxLatency = duration(fmt.Sprint(random.IntN(2*routers), "ms"))
	}
	if f.fits && oneIn(3) {
		d.Fits = atMost(random.IntN(3))
	}
	d.Strict = f.strict
	return trial{spec, simulate(spec, d), random}
}

// eachRoute checks a few pairs of routers, with one Engine.
func (c trial) eachRoute(t *rapid.T, pairs int, check func(a, b string, r te.Route, err error)) {
	g, err := te.NewGraph(c.spec)
	if err != nil {
		t.Fatal(err)
	}
	e, err := g.Engine(c.Demand)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v\n%+v", c.spec, c.Demand)
	for range pairs {
		a, b := string(routerName(1+c.random.IntN(len(c.spec.Routers)))), string(routerName(1+c.random.IntN(len(c.spec.Routers))))
		r, err := e.Route(a, b)
		t.Logf("%s to %s: %s %v", a, b, describe(r, err), r.Primary.Links)
		check(a, b, r, err)
	}
}

func TestEveryBranchMeetsTheConstraints(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		c := newTrial(t, 24, everything)
		c.eachRoute(t, 20, func(a, b string, r te.Route, err error) {
			if err != nil {
				return
			}
			c.checkPath(t, a, b, r.Primary)
			wanted := (c.Protect || c.Optimize == "Latency") && len(r.Primary.Links) > 0
			if (r.Backup != nil) != (wanted && r.NoBackup == "") {
				t.Fatalf("a backup is wanted: %v", wanted)
			}
			if r.Backup != nil {
				c.checkPath(t, a, b, *r.Backup)
				want := common(needs(a, b, c.bothWays(a, b, r.Primary)...), needs(a, b, c.bothWays(a, b, *r.Backup)...))
				if !slices.Equal(set(r.Shared), want) {
					t.Fatalf("they share %v", want)
				}
				if len(set(slices.Concat(r.Primary.Links, r.Backup.Links))) == len(r.Backup.Links) {
					t.Fatal("the backup fails whenever the primary does")
				}
			}
		})
	})
}

func TestAStrictListNamesEveryLinkAndIsTheBestThatDoes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		f := everything
		f.strict = true
		c := newTrial(t, 6, f)
		c.eachRoute(t, 6, func(a, b string, r te.Route, err error) {
			if err != nil {
				if len(c.bestStrictWalks(a, b)) > 0 {
					t.Fatal("there is a walk with all its End.X SIDs")
				}
				return
			}
			for _, p := range []*te.Path{&r.Primary, r.Backup} {
				if p == nil {
					continue
				}
				c.checkPath(t, a, b, *p)
				hops := len(c.forward(a, p.Out, b)[0])
				if adjacencies(p.Out) != hops || len(p.Out) != hops || adjacencies(p.Back) != len(c.forward(b, p.Back, a)[0]) {
					t.Fatalf("%+v leaves a step to the IGP", p)
				}
			}
			if best := c.bestStrictWalks(a, b); r.Backup == nil && len(best) > 0 && c.worst(best[0]) < c.worst(c.bothWays(a, b, r.Primary)...) {
				t.Fatalf("%v is better", best[0].passed(a))
			}
		})
	})
}

// bestStrictWalks returns those that have an End.X SID at both ends of every link and fit, the best first.
func (c trial) bestStrictWalks(a, b string) []trip {
	lacksSID := func(h *hop) bool {
		link := c.spec.Links[slices.IndexFunc(c.spec.Links, func(l v1alpha1.Link) bool { return string(l.Name) == h.link })]
		return link.A.SID == "" || link.B.SID == ""
	}
	walks := slices.DeleteFunc(c.walks(a, b, math.MaxInt), func(walk trip) bool {
		return slices.ContainsFunc(walk, lacksSID) || !c.fits(make([]netip.Addr, len(walk)))
	})
	slices.SortFunc(walks, func(x, y trip) int { return cmp.Compare(c.worst(x), c.worst(y)) })
	return walks
}

func (c trial) checkPath(t *rapid.T, a, b string, p te.Path) {
	out, back := c.forward(a, p.Out, b), c.forward(b, p.Back, a)
	if !c.fits(p.Out) || !c.fits(p.Back) || !slices.ContainsFunc(c.orders(), func(order [2]names) bool {
		return c.allowed(a, out, order[0]) && c.allowed(b, back, order[1])
	}) {
		t.Fatalf("%+v breaks a constraint", p)
	}
	want := te.Path{Routers: p.Routers, Out: p.Out, Back: p.Back}
	want.Metric, _ = out[0].sum()
	want.BackMetric, _ = back[0].sum()
	isBranch := false
	for _, trip := range slices.Concat(out, back) {
		routers := []string{a}
		for _, h := range trip {
			want.Links, routers = append(want.Links, h.link), append(routers, h.to)
		}
		_, latency := trip.sum()
		want.Latency = max(want.Latency, latency)
		if len(trip) > 0 && trip[0].from == b && a != b {
			routers[0] = b
			slices.Reverse(routers)
		}
		isBranch = isBranch || slices.Equal(routers, p.Routers)
	}
	if want.Links, p.Links = set(want.Links), slices.Sorted(slices.Values(p.Links)); !isBranch || !reflect.DeepEqual(p, want) {
		t.Fatalf("got  %+v\nwant %+v, with the routers of a branch", p, want)
	}
}

func TestRoutesAreTheSameHoweverTheyAreAskedFor(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		c := newTrial(t, 16, everything)
		shuffled := *c.spec.DeepCopy()
		slices.Reverse(shuffled.Routers)
		slices.Reverse(shuffled.Links)
		c.eachRoute(t, 8, func(a, b string, r te.Route, err error) {
			back, backErr := route(shuffled, c.Demand, b, a)
			if a != b {
				if back.Primary = back.Primary.Reversed(); back.Backup != nil {
					*back.Backup = back.Backup.Reversed()
				}
			}
			if back.NoBackup = r.NoBackup; (err == nil) != (backErr == nil) || !reflect.DeepEqual(r, back) {
				t.Fatalf("the other way is %s", describe(back, backErr))
			}
		})
	})
}

func TestFollowAndDistanceAgreeWithTheSimulator(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		c := newTrial(t, 12, features{})
		g, _ := te.NewGraph(c.spec)
		c.eachRoute(t, 8, func(a, b string, _ te.Route, _ error) {
			want, reachable := c.distance[[2]string{a, b}]
			if got, ok := g.Distance(a, b); got != want || ok != reachable {
				t.Fatalf("the distance is %d, not %d", want, got)
			}
			list := []netip.Addr{c.sids[c.random.IntN(len(c.sids))].sid, c.sids[c.random.IntN(len(c.sids))].sid}
			p, err := g.Follow(a, list, b)
			trips := c.forward(a, list, b)
			var links []string
			var slowest te.Path
			for _, trip := range trips {
				metric, latency := trip.sum()
				slowest.Metric, slowest.Latency = metric, max(slowest.Latency, latency)
				for _, h := range trip {
					links = append(links, h.link)
				}
			}
			if (err == nil) != (trips != nil) || !slices.Equal(set(p.Links), set(links)) || p.Metric != slowest.Metric || p.Latency != slowest.Latency {
				t.Fatalf("%v gives %+v and %v, but crosses %v", list, p, err, set(links))
			}
		})
	})
}

func TestBruteForceFindsNoBetterPathAndNoShorterList(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		f := everything
		f.protect = false
		c := newTrial(t, 6, f)
		c.eachRoute(t, 3, func(a, b string, r te.Route, err error) {
			got := int64(impossible)
			if err == nil {
				got = c.worst(c.bothWays(a, b, r.Primary)...)
			}
			walks := c.walks(a, b, math.MaxInt)
			if err != nil && (walks == nil) == strings.Contains(err.Error(), "the best path") {
				t.Fatalf("the error blames the wrong thing: there are %d walks", len(walks))
			}
			least := int64(impossible)
			for _, walk := range walks {
				least = min(least, c.worst(walk))
			}
			for _, walk := range walks {
				if c.worst(walk) <= got {
					c.checkAgainstWalk(t, a, b, r.Primary, got, walk, c.worst(walk) == least)
				}
			}
			for _, order := range c.orders() {
				if got > least && got > max(c.bestList(a, nil, b, order[0], 2), c.bestList(b, nil, a, order[1], 2)) {
					t.Fatal("there are better lists, with ECMP")
				}
			}
		})
	})
}

// checkAgainstWalk compares a path with a walk that costs no more.
func (c trial) checkAgainstWalk(t *rapid.T, a, b string, p te.Path, cost int64, walk trip, isBest bool) {
	out, canGo := c.pin(a, walk, b)
	back, canReturn := c.pin(b, walk.reversed(), a)
	if !canGo || !canReturn {
		return
	}
	if c.worst(walk) < cost {
		t.Fatalf("%v is better", walk.passed(a))
	}
	if !isBest {
		return
	}
	if len(out)+len(back) < len(p.Out)+len(p.Back) {
		t.Fatalf("%v and %v are shorter", out, back)
	}
	if c.Fits != nil {
		return
	}
	trips := c.bothWays(a, b, p)
	if len(trips) != 2 || !slices.Equal(trips[0], trips[1].reversed()) {
		t.Fatalf("the path is not pinned, and %v could be", walk.passed(a))
	}
	if slices.Equal(trips[0], walk) && adjacencies(out)+adjacencies(back) < adjacencies(p.Out)+adjacencies(p.Back) {
		t.Fatalf("%v and %v have fewer End.X SIDs", out, back)
	}
}

func TestBruteForceFindsNoMoreDisjointPair(t *testing.T) {
	for name, kind := range map[string]struct {
		routers int
		features
	}{
		"plain":       {10, features{}},
		"risk groups": {8, features{groups: true, maxLatency: true}},
		"everything":  {6, everything},
	} {
		t.Run(name, func(t *testing.T) {
			proptest.Check(t, func(t *rapid.T) {
				c := newTrial(t, kind.routers, kind.features)
				c.Protect = c.Optimize != "Latency" || c.random.IntN(2) == 0
				c.eachRoute(t, 6, func(a, b string, r te.Route, err error) {
					if err == nil && len(r.Primary.Links) > 0 && (r.Backup == nil || len(r.Shared) > 0) {
						c.checkDisjointness(t, a, b, r)
					}
				})
			})
		})
	}
}

// mostWalks keeps the search over pairs quick. Most trials without include have fewer.
const mostWalks = 40

// checkDisjointness tries the shortest walks as backups: for the route's primary, and with protect for each other.
func (c trial) checkDisjointness(t *rapid.T, a, b string, r te.Route) {
	walks := c.walks(a, b, len(c.spec.Routers)+1)
	slices.SortStableFunc(walks, func(x, y trip) int { return len(x) - len(y) })
	walks = slices.DeleteFunc(walks[:min(len(walks), mostWalks)], func(walk trip) bool { return !c.canPin(a, walk, b) })
	var needed [][]string
	for _, walk := range walks {
		needed = append(needed, needs(a, b, walk))
	}
	check := func(primary ...trip) {
		used, cost := needs(a, b, primary...), c.worst(primary...)
		for i, backup := range walks {
			both := common(used, needed[i])
			if (r.Backup == nil || len(both) < len(r.Shared)) && c.worst(backup) >= cost && backup.survives(primary) {
				t.Fatalf("%v and %v share only %v", primary[0].passed(a), backup.passed(a), both)
			}
		}
	}
	check(c.bothWays(a, b, r.Primary)...)
	for _, walk := range walks {
		if c.Protect && r.Backup != nil { // or else every walk needs all that the primary does
			check(walk)
		}
	}
}
