package te

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Demand is what a Lane asks of its paths, and what else limits them.
type Demand struct {
	v1alpha1.PathIntent
	// Failed names links to keep off. They stay in the IGP's graph, so that a list holds both before and after the IGP
	// has converged. A name that is no link's is ignored.
	Failed []string
	// Fits says why a list is too long after compression. It must refuse any list that starts with one that it refuses.
	// With nil, any length will do.
	Fits func(waypoints []netip.Addr) error
}

// mention is a name as a Demand has it, and the routers or links that it stands for.
type mention struct {
	name     string
	elements []int
}

// constraints say which walks are allowed.
type constraints struct {
	avoid, failed, include []mention
	maxLatency             time.Duration
	// strict leaves no step to the IGP.
	strict bool
}

const unbounded time.Duration = math.MaxInt64

// Engine prepares for a Demand. Its error is about a name in avoid or include, or a value that makes no sense.
func (g *Graph) Engine(d Demand) (*Engine, error) {
	c, err := g.constraints(d)
	if err != nil {
		return nil, err
	}
	objective := cmp.Or(d.Optimize, v1alpha1.OptimizeMetric)
	if !slices.Contains([]v1alpha1.Objective{v1alpha1.OptimizeMetric, v1alpha1.OptimizeLatency, v1alpha1.OptimizeHops}, objective) {
		return nil, fmt.Errorf("optimize is %q, and must be Metric, Latency or Hops", objective)
	}
	e := g.engine(c, objective, d.Fits)
	e.protect = d.Protect
	return e, nil
}

func (g *Graph) engine(c constraints, objective v1alpha1.Objective, fits func([]netip.Addr) error) *Engine {
	return &Engine{terrain: g.terrain(c), objective: objective, fits: fits, islands: map[int][]int32{}}
}

func (g *Graph) constraints(d Demand) (c constraints, err error) {
	if c.avoid, err = g.mentions("avoid", d.Avoid); err != nil {
		return c, err
	}
	if c.include, err = g.mentions("include", d.Include); err != nil {
		return c, err
	}
	for _, included := range d.Include {
		for _, avoided := range d.Avoid {
			if slices.Equal(g.named[string(included)], g.named[string(avoided)]) {
				return c, fmt.Errorf("%s is in both avoid and include", included)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(d.Failed))) {
		if found := g.named[name]; found != nil && g.isLink(found[0]) {
			c.failed = append(c.failed, mention{name, found})
		}
	}
	c.maxLatency, c.strict = unbounded, d.Strict
	if d.MaxLatency != nil {
		if c.maxLatency, err = time.ParseDuration(string(*d.MaxLatency)); err != nil || c.maxLatency < 0 {
			return c, fmt.Errorf("maxLatency is %q, and must be a duration such as 20ms", *d.MaxLatency)
		}
	}
	return c, nil
}

func (g *Graph) mentions(field string, names []v1alpha1.TopologyName) (mentions []mention, err error) {
	var unknown []mention
	for _, name := range names {
		m := mention{string(name), g.named[string(name)]}
		if m.elements == nil {
			unknown = append(unknown, m)
		} else if first := m.elements[0]; g.isRiskGroup(first) {
			m.elements = g.linksOf[first]
		}
		mentions = append(mentions, m)
	}
	if unknown != nil {
		return nil, fmt.Errorf("%s names %s, but the Topology has no such router, link or risk group", field, spell(unknown))
	}
	return mentions, nil
}
