package te_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/te"
)

const manyRouters = 500

// continent scatters routers over 3,000 km, and joins each to its nearest. Latency follows length, metrics are 10, 20
// or 30, and one link in five is in a duct with others of its router.
func continent() v1alpha1.TopologySpec {
	random := rand.New(rand.NewPCG(1, 2))
	var places [manyRouters + 1][2]float64
	for r := range places {
		places[r] = [2]float64{3000 * random.Float64(), 3000 * random.Float64()}
	}
	km := func(a, b int) float64 { return math.Hypot(places[a][0]-places[b][0], places[a][1]-places[b][1]) }
	var links [][3]int
	var earlier []int
	for r := 1; r <= manyRouters; r++ {
		slices.SortFunc(earlier, func(a, b int) int { return cmp.Compare(km(r, a), km(r, b)) })
		for _, near := range earlier[:min(len(earlier), []int{1, 2, 2, 2, 2, 2, 3, 3}[random.IntN(8)])] {
			links = append(links, [3]int{near, r, 10 * (1 + random.IntN(3))})
		}
		earlier = append(earlier, r)
	}
	spec := topology(manyRouters, links...)
	for i, l := range links {
		spec.Links[i].Latency = duration(fmt.Sprintf("%.0fus", 5*km(l[0], l[1])))
		if random.IntN(5) == 0 {
			spec.Links[i].RiskGroups = names{"duct-" + routerName(l[0])}
		}
	}
	return spec
}

// grid has long paths, and nothing but ties.
func grid() v1alpha1.TopologySpec {
	const width = 20
	var links [][3]int
	for r := 1; r <= manyRouters; r++ {
		if r%width != 0 {
			links = append(links, [3]int{r, r + 1})
		}
		if r+width <= manyRouters {
			links = append(links, [3]int{r, r + width})
		}
	}
	return topology(manyRouters, links...)
}

// roomFor is the default maxSegments: four waypoints, after compression in some blocks.
func roomFor(blocks ...netip.Prefix) func([]netip.Addr) error {
	return func(waypoints []netip.Addr) error {
		return srv6.CheckLength(srv6.CSIDBlocks(blocks).Pack(srv6.SegmentList{Waypoints: waypoints}), srv6.Tunnel{}, 6)
	}
}

// twentyLanes has every objective. Half are protected, half avoid, a fifth include and a quarter bound latency.
func twentyLanes(spec v1alpha1.TopologySpec, fits func([]netip.Addr) error) (lanes []te.Demand) {
	random := rand.New(rand.NewPCG(3, 4))
	router := func() v1alpha1.TopologyName { return routerName(1 + random.IntN(manyRouters)) }
	link := func() string { return te.LinkName(spec.Links[random.IntN(len(spec.Links))]) }
	failed := []string{link(), link()}
	for i := range 20 {
		d := te.Demand{Failed: failed, Fits: fits}
		d.Optimize, d.Protect = []v1alpha1.Objective{"Metric", "Latency", "Hops"}[i%3], i%2 == 0
		if i%4 < 2 {
			d.Avoid = names{router(), router(), v1alpha1.TopologyName(link())}
		}
		if i%5 == 4 {
			d.Include = names{router(), router()}[:1+i/10]
		}
		if i%8 == 1 || i%8 == 2 && i < 16 {
			d.MaxLatency = duration("20ms")
		}
		lanes = append(lanes, d)
	}
	return lanes
}

// pairsOf returns the pairs between some routers and more, which include them.
func pairsOf(some, more int) (pairs [][2]string) {
	routers := rand.New(rand.NewPCG(5, 6)).Perm(manyRouters)
	for i, a := range routers[:some] {
		for _, b := range routers[i+1 : more] {
			pairs = append(pairs, [2]string{string(routerName(a + 1)), string(routerName(b + 1))})
		}
	}
	return pairs
}

// BenchmarkTwentyLanes starts from a Topology's spec, and keeps every Engine to the end.
func BenchmarkTwentyLanes(b *testing.B) {
	compressed := roomFor(netip.MustParsePrefix("5f00::/32"))
	endOnly := continent()
	noEndX(&endOnly)
	for _, c := range []struct {
		name string
		spec v1alpha1.TopologySpec
		fits func([]netip.Addr) error
	}{
		{"continent", continent(), compressed},
		{"uncompressed", continent(), roomFor()},
		{"endOnly", endOnly, compressed},
		{"grid", grid(), compressed},
	} {
		for _, shape := range [][2]int{{64, 64}, {4, 500}} {
			b.Run(fmt.Sprintf("%s/%dx%d", c.name, shape[0], shape[1]), func(b *testing.B) {
				benchmark(b, c.spec, twentyLanes(c.spec, c.fits), pairsOf(shape[0], shape[1]))
			})
		}
	}
}

// BenchmarkAllPairs takes minutes.
func BenchmarkAllPairs(b *testing.B) {
	spec := continent()
	benchmark(b, spec, twentyLanes(spec, roomFor(netip.MustParsePrefix("5f00::/32"))), pairsOf(manyRouters, manyRouters))
}

func benchmark(b *testing.B, spec v1alpha1.TopologySpec, lanes []te.Demand, pairs [][2]string) {
	var engines []*te.Engine
	refused, start := 0, cpuTime(b)
	for b.Loop() {
		g, err := te.NewGraph(spec)
		if err != nil {
			b.Fatal(err)
		}
		engines = nil
		for _, lane := range lanes {
			e, err := g.Engine(lane)
			if err != nil {
				b.Fatal(err)
			}
			engines = append(engines, e)
			for _, pair := range pairs {
				if _, err := e.Route(pair[0], pair[1]); err != nil {
					refused++
				}
			}
		}
	}
	b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "CPU-s/op")
	b.ReportMetric(100*float64(refused)/float64(b.N*len(lanes)*len(pairs)), "%refused")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	runtime.KeepAlive(engines)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-kept")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
