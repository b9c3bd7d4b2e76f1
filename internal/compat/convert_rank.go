package compat

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"sixlane.dev/sixlane/internal/srv6"
)

// rank takes paths of one offer each, best first. It joins those that both families share, and gives discriminators
// that keep the order. Preferences stay at the default, which is what these lists had.
func rank(paths []path) []path {
	contests := map[ends][]path{}
	for _, p := range paths {
		contests[p.ends] = append(contests[p.ends], p)
	}
	var ranked []path
	// The routes for every node come first, so that a node's ConfigMap can be put above them.
	aboveRoutes := map[string]int64{}
	for _, between := range slices.SortedFunc(maps.Keys(contests), ends.compare) {
		contest := joinFamilies(contests[between])
		discriminate(contest, aboveRoutes[between.endpoint])
		if between.headend == "" {
			for _, p := range contest {
				aboveRoutes[between.endpoint] = max(aboveRoutes[between.endpoint], p.discriminator+1)
			}
		}
		ranked = append(ranked, contest...)
	}
	return ranked
}

// joinFamilies makes one path of an IPv4 and an IPv6 one with the same waypoints, unless that would upset the order
// within a family.
func joinFamilies(paths []path) []path {
	var ipv4, ipv6 []path
	ipv6Via := map[string][]int{}
	for _, p := range paths {
		if p.offers[0].Family == srv6.IPv4 {
			ipv4 = append(ipv4, p)
		} else {
			via := fmt.Sprint(p.waypoints)
			ipv6Via[via], ipv6 = append(ipv6Via[via], len(ipv6)), append(ipv6, p)
		}
	}

	var joined []path
	next := 0
	for _, p := range ipv4 {
		twins := ipv6Via[fmt.Sprint(p.waypoints)]
		if i, _ := slices.BinarySearch(twins, next); i < len(twins) {
			twin := twins[i]
			joined = append(joined, ipv6[next:twin]...)
			p.offers, next = slices.Concat(p.offers, ipv6[twin].offers), twin+1
		}
		joined = append(joined, p)
	}
	return append(joined, ipv6[next:]...)
}

// discriminate numbers paths from the worst up. A route keeps its distinguisher where it can, so that files converted
// one at a time rank as they would together. The upper half of the range is left for those that must go higher.
func discriminate(paths []path, least int64) {
	free := map[srv6.Family]int64{srv6.IPv4: least, srv6.IPv6: least}
	for i := range slices.Backward(paths) {
		p := &paths[i]
		for _, o := range p.offers {
			p.discriminator = max(p.discriminator, free[o.Family])
			if o.route != nil {
				p.discriminator = max(p.discriminator, min(int64(o.route.Distinguisher), math.MaxInt32))
			}
		}
		for _, o := range p.offers {
			free[o.Family] = p.discriminator + 1
		}
	}
}
