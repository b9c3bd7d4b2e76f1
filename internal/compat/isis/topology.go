package isis

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
)

// The CRD's limits.
const (
	maxRouters    = 2000
	maxLinks      = 5000
	maxRiskGroups = 16
	// maxStem leaves room in a name for a count.
	maxStem = 240
)

// Topology describes one level of one area, and attaches the nodes whose addresses it is given. It uses the
// Database up.
func (db *Database) Topology(nodes map[string]netip.Addr, note Note) (v1alpha1.TopologySpec, error) {
	var spec v1alpha1.TopologySpec
	chosen, err := db.choose(note)
	if err != nil {
		return spec, err
	}
	systems := chosen.systems(note)
	if !slices.ContainsFunc(systems, func(s *system) bool { return s.hostname != "" || len(s.adjacencies)+len(s.prefixes) > 0 }) {
		return spec, errors.New("the LSPs have no content: give the output of `show isis database detail`, with `detail`")
	}
	if err := checkSize(systems); err != nil {
		return spec, err
	}
	if err := identify(systems, db.systemIDs, note); err != nil {
		return spec, err
	}
	b := builder{note: note, taken: map[string]int{}, groups: map[string]v1alpha1.TopologyName{}}
	for _, s := range systems {
		name := string(b.take(strings.Map(printable, s.String())))
		if name != s.String() {
			note("routers are renamed where their hostname is another's too, too long or not printable", fmt.Sprintf("%s (%s)", name, s.id))
		}
		s.name = name
		s.spreadRisks()
	}
	keepIPv6(systems, note)
	links, err := findLinks(systems, note)
	if err != nil {
		return spec, err
	}
	inferEndSIDs(systems, note)
	b.sids = countSIDs(systems, links)
	attached := attach(nodes, systems, note)
	for _, s := range systems {
		spec.Routers = append(spec.Routers, b.router(s, attached[s]))
	}
	for _, l := range links {
		spec.Links = append(spec.Links, b.link(l))
	}
	return spec, nil
}

func printable(r rune) rune {
	if !unicode.IsGraphic(r) {
		return unicode.ReplacementChar
	}
	return r
}

// builder keeps a Topology's names and SIDs apart.
type builder struct {
	note Note
	// taken counts how often each name was asked for.
	taken  map[string]int
	groups map[string]v1alpha1.TopologyName
	sids   sidCensus
}

// take returns the name that is wanted, or if that is taken the same with -2, -3 and so on.
func (b builder) take(wanted string) v1alpha1.TopologyName {
	stem := fmt.Sprintf("%.*s", maxStem, wanted)
	name := stem
	for b.taken[name] > 0 {
		b.taken[stem]++
		name = fmt.Sprintf("%s-%d", stem, b.taken[stem])
	}
	b.taken[name] = 1
	return v1alpha1.TopologyName(name)
}

func (b builder) router(s *system, nodes []string) v1alpha1.Router {
	router := v1alpha1.Router{Name: v1alpha1.TopologyName(s.name), SID: b.sids.first(b.note, s.endSIDs...), Nodes: nodes}
	if router.SID == "" {
		b.note("these routers have no End SID, so paths can pass them but not be pinned to them", s.name)
	} else if len(s.endSIDs) > 1 {
		b.note("of a router's several End SIDs the first is taken; check that it is not a flexible algorithm's", fmt.Sprintf("%s (%s)", s.name, router.SID))
	}
	if s.overloaded {
		b.note("the IGP leads nothing through overloaded routers, which a Topology cannot say, so have Lanes avoid these", s.name)
	}
	return router
}

func (b builder) link(l link) v1alpha1.Link {
	out := v1alpha1.Link{A: b.end(l.a, l.b), B: b.end(l.b, l.a), Metric: max(l.a.metric, 1)}
	if back := max(l.b.metric, 1); back != out.Metric {
		out.B.Metric = back
	}
	usual := te.LinkName(out)
	name := b.take(usual)
	if string(name) != usual {
		out.Name = name
	}
	if min(l.a.metric, l.b.metric) < 1 {
		b.note("a metric of 0 becomes 1, the least that a Topology has", string(name))
	}
	if out.A.SID == "" || out.B.SID == "" {
		b.note("these links lack an End.X SID at one end or both, so they are not probed until you add them", string(name))
	}
	if delay := max(l.a.delay, l.b.delay); delay > 0 {
		out.Latency = ptr.To(v1alpha1.Duration(strconv.FormatFloat(float64(delay)/1000, 'f', -1, 64) + "ms"))
	} else {
		b.note("these links state no delay, so Lanes take their latency for 0 until you add it", string(name))
	}
	groups := l.riskGroups()
	if len(groups) > maxRiskGroups {
		b.note(fmt.Sprintf("a link keeps the first %d of its risk groups", maxRiskGroups), string(name))
	}
	for _, group := range groups[:min(len(groups), maxRiskGroups)] {
		if b.groups[group] == "" {
			b.groups[group] = b.take(group)
		}
		out.RiskGroups = append(out.RiskGroups, b.groups[group])
	}
	return out
}

func (b builder) end(near, far end) v1alpha1.LinkEnd {
	return v1alpha1.LinkEnd{Router: v1alpha1.TopologyName(near.router.name), SID: b.sids.first(b.note, near.sids[far.router.id])}
}
