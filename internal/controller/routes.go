package controller

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/te"
)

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
	if len(b.answers) > 2*len(pairs) { // pods have moved on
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

// fitsIn says why a headend would find some waypoints too many.
func fitsIn(cfg config.Config) func([]netip.Addr) error {
	blocks := cfg.CSIDBlocks()
	sid := srv6.NewLocator(cfg.Locators.Block, cfg.Locators.FirstNode).SIDs()[srv6.EndDT6]
	tunnel := srv6.Tunnel{Endpoint: netip.IPv6Unspecified(), SID: sid, Routable: cfg.Locators.Routable}
	return func(waypoints []netip.Addr) error {
		return srv6.CheckLength(blocks.Pack(srv6.SegmentList{Waypoints: waypoints}, tunnel), tunnel, cfg.MaxSegments)
	}
}
