package controller

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/te"
)

const (
	// fullMesh is the most attachment routers among which every pair gets a route, so that no new pod waits for one.
	fullMesh = 16
	// mostRoutes bounds the SRPolicies of one colour.
	mostRoutes = 4096
)

// pair is two attachment routers, in order. They may be the same.
type pair struct{ from, to string }

func (p pair) reversed() pair { return pair{p.to, p.from} }

func (p pair) String() string { return fmt.Sprintf("from %s to %s", p.from, p.to) }

func (p pair) compare(q pair) int {
	return cmp.Or(cmp.Compare(p.from, q.from), cmp.Compare(p.to, q.to))
}

// pairs returns those between which some Lanes need a route, in order.
func (r roster) pairs(lanes []placedLane) ([]pair, error) {
	needed := map[pair]bool{}
	for _, l := range lanes {
		senders, receivers := r.routersOf(l.Senders), r.routersOf(l.Receivers)
		if len(r.at) <= fullMesh {
			senders = slices.Collect(maps.Keys(r.at))
			receivers = senders
		}
		for _, from := range senders {
			for _, to := range receivers {
				if from == to && len(r.at[from]) < 2 {
					continue
				}
				if needed[pair{from, to}] = true; l.Spec.Replies == nil || *l.Spec.Replies {
					needed[pair{to, from}] = true
				}
			}
			if len(needed) > mostRoutes {
				return nil, fmt.Errorf("the senders of Lane %s are at %s and its receivers at %d, which needs more than the %d routes that a colour can have",
					l.Name, counted(len(senders), "router"), len(receivers), mostRoutes)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(needed), pair.compare), nil
}

func (r roster) routersOf(nodes map[string]bool) (routers []string) {
	for router, members := range r.at {
		if slices.ContainsFunc(members, func(m *member) bool { return nodes[m.Name] }) {
			routers = append(routers, router)
		}
	}
	return routers
}

// computed is the engine's answer for a pair, with the candidate paths for each direction.
type computed struct {
	te.Route
	problem   error
	out, back []v1alpha1.CandidatePath
}

// demand is all that decides a colour's routes.
type demand struct {
	graph  *te.Graph
	intent v1alpha1.PathIntent
	failed []string
}

// routeBook has the answers to one demand, each under the lesser of its two pairs.
type routeBook struct {
	demand
	answers map[pair]*computed
	// problem is one with the demand itself.
	problem error
	asked   bool
}

func newRouteBook(d demand) *routeBook { return &routeBook{demand: d, answers: map[pair]*computed{}} }

// fill runs the engine for those pairs that have no answer yet. The engine is not kept, as its tables are large.
func (b *routeBook) fill(pairs []pair, fits func([]netip.Addr) error) error {
	unanswered := func(p pair) bool { return b.answers[p.lesser()] == nil }
	if b.asked && (b.problem != nil || !slices.ContainsFunc(pairs, unanswered)) {
		return b.problem
	}
	if len(b.answers) > 2*mostRoutes { // pods have moved on
		clear(b.answers)
	}
	engine, err := b.graph.Engine(te.Demand{PathIntent: b.intent, Failed: b.failed, Fits: fits})
	if b.asked, b.problem = true, err; err != nil {
		return err
	}
	for _, p := range pairs {
		if p = p.lesser(); !unanswered(p) {
			continue
		}
		answer := &computed{}
		if answer.Route, answer.problem = engine.Route(p.from, p.to); answer.problem == nil {
			answer.out, answer.back = candidatePaths(answer.Route)
		}
		b.answers[p] = answer
	}
	return nil
}

func (p pair) lesser() pair { return pair{min(p.from, p.to), max(p.from, p.to)} }

// fitsIn says why a headend would find some waypoints too many.
func fitsIn(cfg config.Config) func([]netip.Addr) error {
	blocks := cfg.CSIDBlocks()
	sid := srv6.NewLocator(cfg.Locators.Block, cfg.Locators.FirstNode).SIDs()[srv6.EndDT6]
	tunnel := srv6.Tunnel{Endpoint: netip.IPv6Unspecified(), SID: sid, Routable: cfg.Locators.Routable}
	return func(waypoints []netip.Addr) error {
		return srv6.CheckLength(blocks.Pack(srv6.SegmentList{Waypoints: waypoints}, tunnel), tunnel, cfg.MaxSegments)
	}
}
