package speaker

import (
	"log/slog"
	"net/netip"
	"sync"

	"sixlane.dev/sixlane/internal/bgp"
)

// view is all that a speaker knows. GoBGP writes to it while holding locks of its own, so it never calls GoBGP.
type view struct {
	changed func()
	unsaved chan struct{} // holds a token while the state file is behind

	mu       sync.Mutex
	peerings map[netip.Addr]*peering
	serials  int
	prefixes table[netip.Prefix, *bgp.Prefix]
	policies table[bgp.PolicyKey, *bgp.Policy]
	stored   *state // from the last run, until the first configuration says whose routes still count

	advertised map[bgp.PolicyKey]*bgp.Policy
	deferral   deferralPhase

	sessionsChanged bool // during this edit
}

// deferralPhase follows our own graceful restart, for SR policies.
type deferralPhase uint8

const (
	undeferred deferralPhase = iota
	deferring
	released
)

func newView(changed func()) *view {
	if changed == nil {
		changed = func() {}
	}
	return &view{
		changed: changed, unsaved: make(chan struct{}, 1), peerings: map[netip.Addr]*peering{},
		prefixes: newTable(prefixKind), policies: newTable(policyKind),
	}
}

// edit makes a change, and tells those whom it concerns.
func (v *view) edit(change func()) {
	v.mu.Lock()
	before := v.prefixes.edits + v.policies.edits
	v.sessionsChanged = false
	change()
	routesChanged, sessionsChanged := v.prefixes.edits+v.policies.edits != before, v.sessionsChanged
	if routesChanged {
		v.markUnsaved()
	}
	v.mu.Unlock()
	if routesChanged || sessionsChanged {
		v.changed()
	}
}

// editPeer is edit for one peering, if there is one.
func (v *view) editPeer(address netip.Addr, change func(*peering)) {
	v.edit(func() {
		if p := v.peerings[address]; p != nil {
			v.observe(p, func() { change(p) })
		}
	})
}

// observe notes whether a change shows in the peering's session.
func (v *view) observe(p *peering, change func()) {
	before := v.sessionOf(p)
	change()
	after := v.sessionOf(p)
	v.sessionsChanged = v.sessionsChanged || after != before
	if after.State == bgp.Established && before.State != bgp.Established {
		slog.Info("a BGP session is up", "peer", p.Address, "routerID", after.RouterID, "policies", after.Policies)
	} else if after.State != bgp.Established && before.State == bgp.Established {
		slog.Info("a BGP session is down", "peer", p.Address, "cause", after.Cause)
	}
}

func (v *view) markUnsaved() {
	select {
	case v.unsaved <- struct{}{}:
	default:
	}
}

func (v *view) sessionOf(p *peering) bgp.Session {
	switch {
	case !p.shutOutUntil.IsZero():
		return bgp.Session{State: bgp.OverLimit, Cause: p.cause}
	case p.up:
		return bgp.Session{State: bgp.Established, RouterID: p.routerID, Policies: p.policies}
	case len(v.prefixes.byPeer[p.Address])+len(v.policies.byPeer[p.Address]) > 0:
		return bgp.Session{State: bgp.Restarting, Cause: p.cause}
	}
	return bgp.Session{State: bgp.Connecting, Cause: p.cause}
}

func (v *view) rib() bgp.RIB {
	v.mu.Lock()
	defer v.mu.Unlock()
	return bgp.RIB{Prefixes: v.prefixes.list(), Policies: v.policies.list()}
}

func (v *view) sessions() map[netip.Addr]bgp.Session {
	v.mu.Lock()
	defer v.mu.Unlock()
	sessions := make(map[netip.Addr]bgp.Session, len(v.peerings))
	for address, p := range v.peerings {
		sessions[address] = v.sessionOf(p)
	}
	return sessions
}

func (v *view) sent(peer netip.Addr, key bgp.PolicyKey) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	p := v.peerings[peer]
	return p != nil && v.sessionOf(p).Policies && v.deferral != deferring && v.advertised[key] != nil
}

func (v *view) setAdvertised(policies map[bgp.PolicyKey]*bgp.Policy) {
	v.edit(func() { v.advertised = policies })
}

// setDeferral only ever moves forward, as GoBGP defers once.
func (v *view) setDeferral(phase deferralPhase) {
	v.edit(func() { v.deferral = max(v.deferral, phase) })
}

func (v *view) isDeferring() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.deferral == deferring
}
