package controller

import (
	"net/netip"
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/memo"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/te"
)

// computed is the engine's answer for a pair, with the candidate paths for each direction.
type computed struct {
	te.Route
	problem   error
	out, back []v1alpha1.CandidatePath
}

// crosses says whether the primary path or the backup may cross one of some links.
func (c *computed) crosses(links map[string]bool) bool {
	among := func(link string) bool { return links[link] }
	return slices.ContainsFunc(c.Primary.Links, among) || c.Backup != nil && slices.ContainsFunc(c.Backup.Links, among)
}

// demand is all that decides a colour's routes.
type demand struct {
	graph  *te.Graph
	intent v1alpha1.PathIntent
	failed []string
}

// engineLimits are those under which the engine runs.
type engineLimits struct {
	fits func([]netip.Addr) error
	// turn is how long it may work on one demand in one pass. A few routes take it a second each, and a Lane with
	// thousands of those must not hold up the repair of others.
	turn time.Duration
}

// atlas has one colour's routes. Each is first found as if no link had failed, and again only if it crosses one that
// has. So a failure costs little and moves no other route, and a recovery costs nothing.
type atlas struct {
	intact, detours memo.Last[demand, *routeBook]
}

// routes returns one for each pair. Its error is about the demand itself.
func (a *atlas) routes(d demand, pairs []pair, limits engineLimits) ([]route, error) {
	intact, detours := a.intact.Call(newRouteBook, demand{d.graph, d.intent, nil}), a.detours.Call(newRouteBook, d)
	if err := intact.fill(pairs, limits); err != nil {
		return nil, err
	}
	failed := make(map[string]bool, len(d.failed))
	for _, link := range d.failed {
		failed[link] = true
	}
	isCut := func(p pair) bool {
		return len(failed) > 0 && intact.answers[p.lesser()] != nil && intact.answers[p.lesser()].crosses(failed)
	}
	if err := detours.fill(keep(pairs, isCut), limits); err != nil {
		return nil, err
	}
	routes := make([]route, len(pairs))
	for i, p := range pairs {
		answer := intact.answers[p.lesser()]
		if isCut(p) {
			answer = detours.answers[p.lesser()]
		}
		routes[i] = route{pair: p, computed: answer, deferred: answer == nil}
	}
	return routes, nil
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

// fill runs the engine for those pairs that have no answer yet, until its turn is over. The engine is not kept, as
// its tables are large.
func (b *routeBook) fill(pairs []pair, limits engineLimits) error {
	if len(b.answers) > 2*len(pairs) { // pods have moved on
		clear(b.answers)
	}
	unanswered := func(p pair) bool { return b.answers[p.lesser()] == nil }
	if b.asked && (b.problem != nil || !slices.ContainsFunc(pairs, unanswered)) {
		return b.problem
	}
	engine, err := b.graph.Engine(te.Demand{PathIntent: b.intent, Failed: b.failed, Fits: limits.fits})
	if b.asked, b.problem = true, err; err != nil {
		return err
	}
	start := time.Now()
	for _, p := range pairs {
		if p = p.lesser(); !unanswered(p) {
			continue
		}
		answer := &computed{}
		if answer.Route, answer.problem = engine.Route(p.from, p.to); answer.problem == nil {
			answer.out, answer.back = candidatePaths(answer.Route)
		}
		if b.answers[p] = answer; time.Since(start) >= limits.turn {
			break
		}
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
