// Package te computes paths across a Topology, and the segment lists that keep packets on them. It does no I/O.
//
// A route is found in up to three steps. The best walk over the links is pinned with the fewest segments (walk.go,
// pin.go). If SIDs or room are lacking for that, walks pay for their segments, and then the search is over segment
// lists themselves, each judged by its worst ECMP branch (lists.go). A backup comes from the same searches, with a toll
// on what the primary uses (protect.go), and then with what the two still share barred to one or the other (untangle.go).
package te

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// Graph is a valid Topology. It keeps the IGP's shortest paths as it finds them, so Lanes should share one. It is safe
// for concurrent use.
type Graph struct {
	// The routers, the links and then the risk groups are the elements, and are numbered in that order. Routers and
	// links are sorted by name, so that no path depends on the order in which a Topology lists them.
	names []string
	// linksOf holds the links of a router or a risk group, and for a link itself.
	linksOf [][]int
	// named holds what each name stands for. Only a pair of routers can stand for several elements.
	named map[string][]int

	routers  []router
	arcs     []*arc // two for each link
	segments map[netip.Addr]segment
}

type router struct {
	sid  netip.Addr
	arcs []*arc
	tree atomic.Pointer[tree]
}

// arc is one direction of a link.
type arc struct {
	from, to, link int
	metric         int64
	latency        time.Duration
	back           *arc
	sid            netip.Addr
	groups         []int
}

// segment leads along the IGP's shortest paths to a router, and then over one of its arcs if it is an End.X.
type segment struct {
	router int
	then   *arc
}

// LinkName returns a link's name, or else its routers' with a hyphen.
func LinkName(link v1alpha1.Link) string {
	return cmp.Or(string(link.Name), pairName(link.A, link.B))
}

func pairName(a, b v1alpha1.LinkEnd) string { return string(a.Router + "-" + b.Router) }

// NewGraph reads a Topology. Its error names the first few faults.
func NewGraph(spec v1alpha1.TopologySpec) (*Graph, error) {
	if err := validate(spec); err != nil {
		return nil, err
	}
	routers := slices.SortedFunc(slices.Values(spec.Routers), func(a, b v1alpha1.Router) int {
		return cmp.Compare(a.Name, b.Name)
	})
	links := slices.SortedFunc(slices.Values(spec.Links), func(a, b v1alpha1.Link) int {
		return cmp.Compare(LinkName(a), LinkName(b))
	})
	g := &Graph{named: map[string][]int{}, routers: make([]router, len(routers)), segments: map[netip.Addr]segment{}}
	for _, written := range routers {
		r := g.element(string(written.Name))
		g.routers[r].sid = g.addSID(written.SID, segment{router: r})
	}
	for _, link := range links {
		g.element(LinkName(link))
	}
	for _, link := range links {
		g.addLink(link)
	}
	g.addAliases(links)
	return g, nil
}

// element returns the number of a name, which it adds if it is new.
func (g *Graph) element(name string) int {
	if g.named[name] == nil {
		g.named[name] = []int{len(g.names)}
		g.names, g.linksOf = append(g.names, name), append(g.linksOf, nil)
	}
	return g.named[name][0]
}

func (g *Graph) addSID(written v1alpha1.IPv6Address, s segment) netip.Addr {
	sid, err := srv6.ParseSID(string(written))
	if err == nil { // or else it was omitted
		g.segments[sid] = s
	}
	return sid
}

func (g *Graph) addLink(written v1alpha1.Link) {
	link := g.element(LinkName(written))
	var groups []int
	for _, name := range slices.Compact(slices.Sorted(slices.Values(written.RiskGroups))) {
		groups = append(groups, g.element(string(name)))
	}
	addArc := func(from, to v1alpha1.LinkEnd) *arc {
		a := &arc{
			from: g.element(string(from.Router)), to: g.element(string(to.Router)), link: link, groups: groups,
			metric: int64(cmp.Or(from.Metric, written.Metric, v1alpha1.DefaultMetric)), latency: written.Latency.Value(),
		}
		a.sid = g.addSID(from.SID, segment{a.from, a})
		g.arcs, g.routers[a.from].arcs = append(g.arcs, a), append(g.routers[a.from].arcs, a)
		return a
	}
	there, back := addArc(written.A, written.B), addArc(written.B, written.A)
	there.back, back.back = back, there
	for _, element := range append([]int{link, there.from, there.to}, groups...) {
		g.linksOf[element] = append(g.linksOf[element], link)
	}
}

// addAliases lets two routers' names, in either order, stand for the link that bears them, or else for all the links
// between those routers. An alias never hides a name.
func (g *Graph) addAliases(links []v1alpha1.Link) {
	between := map[string][]int{}
	for _, link := range links {
		for _, pair := range []string{pairName(link.A, link.B), pairName(link.B, link.A)} {
			between[pair] = append(between[pair], g.element(LinkName(link)))
		}
	}
	for _, link := range links {
		ab, ba := pairName(link.A, link.B), pairName(link.B, link.A)
		if name := LinkName(link); name == ab || name == ba {
			between[ab], between[ba] = g.named[name], g.named[name]
		}
	}
	for pair, links := range between {
		if g.named[pair] == nil {
			g.named[pair] = links
		}
	}
}

func (g *Graph) isRouter(element int) bool { return element < len(g.routers) }

func (g *Graph) isLink(element int) bool { return !g.isRouter(element) && !g.isRiskGroup(element) }

func (g *Graph) isRiskGroup(element int) bool { return element >= len(g.routers)+len(g.arcs)/2 }

// arcOf returns one direction of a link.
func (g *Graph) arcOf(link int) *arc { return g.arcs[2*(link-len(g.routers))] }

// ends looks up two routers.
func (g *Graph) ends(from, to string) (a, b int, err error) {
	for _, name := range []string{from, to} {
		if found := g.named[name]; found == nil || !g.isRouter(found[0]) {
			return 0, 0, fmt.Errorf("the Topology has no router %s", name)
		}
	}
	return g.named[from][0], g.named[to][0], nil
}

func (g *Graph) namesOf(elements []int) []string {
	names := slices.Grow([]string(nil), len(elements))
	for _, element := range elements {
		names = append(names, g.names[element])
	}
	return names
}

func (g *Graph) sidsOf(list []segment) []netip.Addr {
	sids := slices.Grow([]netip.Addr(nil), len(list))
	for _, s := range list {
		if s.then != nil {
			sids = append(sids, s.then.sid)
		} else {
			sids = append(sids, g.routers[s.router].sid)
		}
	}
	return sids
}
