package speaker

import (
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"sixlane.dev/sixlane/internal/bgp"
)

// view is all that a speaker knows. GoBGP writes to it while holding locks of its own, so it never calls GoBGP.
type view struct {
	changed func()
	unsaved chan struct{} // holds a token while the state file is behind
	pacer   pacer
	brake   brake

	// listed has a lock of its own. A long wait for mu would let GoBGP's events pile up: see brake.
	listed struct {
		sync.Mutex
		prefixes listing[netip.Prefix, *bgp.Prefix]
		policies listing[bgp.PolicyKey, *bgp.Policy]
		vpn      vpnListing
	}

	mu        sync.Mutex
	peerings  map[netip.Addr]*peering
	serials   int
	prefixes  table[netip.Prefix, *bgp.Prefix]
	policies  table[bgp.PolicyKey, *bgp.Policy]
	vpnRoutes vpnTable
	stored    *state // from the last run, until the first configuration says whose routes still count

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
	v := &view{
		changed: changed, unsaved: make(chan struct{}, 1), peerings: map[netip.Addr]*peering{},
		prefixes: newTable(prefixKind), policies: newTable(policyKind), vpnRoutes: vpnTable{table: newTable(vpnKind), paths: pathPool{}},
	}
	v.listed.prefixes.kind, v.listed.policies.kind, v.listed.vpn.kind = prefixKind, policyKind, vpnKind
	return v
}

func (v *view) tables() [3]anyTable { return [...]anyTable{&v.prefixes, &v.policies, &v.vpnRoutes} }

// edit makes a change, and tells those whom it concerns.
func (v *view) edit(change func()) {
	v.mu.Lock()
	before, vpnBefore := v.prefixes.edits+v.policies.edits, v.vpnRoutes.edits
	v.sessionsChanged = false
	change()
	routesChanged, vpnChanged := v.prefixes.edits+v.policies.edits != before, v.vpnRoutes.edits != vpnBefore
	if routesChanged || vpnChanged {
		v.markUnsaved()
	}
	urgent, vpnRoutes := routesChanged || v.sessionsChanged, v.vpnRoutes.size
	v.mu.Unlock()
	if urgent {
		v.changed()
	} else if vpnChanged {
		v.pacer.call(v.changed, time.Duration(vpnRoutes)*restPerVPNRoute)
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
		return bgp.Session{State: bgp.Established, RouterID: p.routerID, Policies: p.policies, VPN: p.vpn}
	}
	for _, t := range v.tables() {
		if t.holdsFrom(p.Address) {
			return bgp.Session{State: bgp.Restarting, Cause: p.cause}
		}
	}
	return bgp.Session{State: bgp.Connecting, Cause: p.cause}
}

// list returns the RIB, and all VPN routes, even those that no import target selects at present.
func (v *view) list() (bgp.RIB, []*bgp.VPNRoute) {
	l := &v.listed
	l.Lock()
	defer l.Unlock()

	v.mu.Lock()
	prefixes, policies, vpnRoutes, targets := v.prefixes.takeChanges(), v.policies.takeChanges(), v.vpnRoutes.takeChanges(), v.vpnRoutes.targets
	v.mu.Unlock()

	l.prefixes.merge(prefixes)
	l.policies.merge(policies)
	l.vpn.mergeAndImport(vpnRoutes, targets)
	return bgp.RIB{Prefixes: l.prefixes.routes, Policies: l.policies.routes, VPNRoutes: l.vpn.imported}, l.vpn.routes
}

func (v *view) setTargets(targets []bgp.Assigned) {
	v.edit(func() { v.vpnRoutes.setTargets(targets) })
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
