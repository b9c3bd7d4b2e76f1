package plan

import (
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memo"
	"sixlane.dev/sixlane/internal/srv6"
)

// VPPResult is the part of a plan that is for the node's VPP.
type VPPResult struct {
	State dataplane.State
	// Served is what the node may publish once State is applied. Published says that it has been.
	Served    v1alpha1.DataPlane
	Published bool
	// Problem says why State must not be applied. What is VPP's to serve stays so.
	Problem *Problem

	networks vppNetworks
}

// vppNetworks are those that VPP serves, by name and by number.
type vppNetworks struct {
	names   map[string]bool
	numbers map[dataplane.Network]bool
	// end is its End SID, which is of no network.
	end netip.Addr
}

// OnVPP says whether VPP serves a network. The default one has no name.
func (r *Result) OnVPP(network string) bool { return r.VPP != nil && r.VPP.networks.names[network] }

// StateOf returns the State of the data plane that serves a network.
func (r *Result) StateOf(network string) *dataplane.State {
	if r.OnVPP(network) {
		return &r.VPP.State
	}
	return &r.State
}

// Attach gives each State its own of the pods' interfaces.
func (r *Result) Attach(attachments []dataplane.Attachment) {
	if r.State.Attachments = attachments; r.VPP != nil {
		onVPP := r.VPP.networks.numbers
		r.State.Attachments = keep(attachments, func(a dataplane.Attachment) bool { return !onVPP[a.Network] })
		r.VPP.State.Attachments = keep(attachments, func(a dataplane.Attachment) bool { return onVPP[a.Network] })
	}
}

// halves is a section as each data plane gets it.
type halves[T any] struct{ ebpf, vpp T }

type section[T any] struct {
	whole    T
	networks vppNetworks
}

// divider divides a section again only when it has changed, so that a data plane can tell that it has not.
type divider[T any] struct {
	last memo.Last[section[T], halves[T]]
}

func (d *divider[T]) divide(whole T, networks vppNetworks, how func(vppNetworks, T) halves[T]) (ebpf, vpp T) {
	divided := d.last.Call(func(in section[T]) halves[T] { return how(in.networks, in.whole) }, section[T]{whole, networks})
	return divided.ebpf, divided.vpp
}

type dividers struct {
	sids     divider[map[netip.Addr]dataplane.SID]
	services divider[map[dataplane.Frontend]dataplane.Service]
	firewall divider[dataplane.Firewall]
	coloring divider[dataplane.Coloring]
}

// planVPP takes what VPP serves out of a State that has all of the node's networks.
func (p *Planner) planVPP(s Snapshot, ebpf *dataplane.State) *VPPResult {
	c := p.readCluster(s)
	plane := c.self.vpp
	if plane == nil {
		return nil
	}
	n := vppNetworks{map[string]bool{"": plane.hasDefault}, map[dataplane.Network]bool{dataplane.DefaultNetwork: plane.hasDefault}, plane.sids[srv6.End]}
	for _, t := range keep(s.Tenants, func(t Tenant) bool { return t.OnVPP }) {
		n.names[t.Name], n.numbers[t.Number] = true, true
	}

	vpp := dataplane.State{Node: c.vppNode(), Policies: ebpf.Policies, Domain: ebpf.Domain, Chains: p.planChains(s).vppChains}
	if plane.hasDefault {
		ebpf.Stack.Lent = true
		vpp.Stack, vpp.Routes, ebpf.Routes = ebpf.Stack, ebpf.Routes, nil
	}
	ebpf.TenantRoutes, vpp.TenantRoutes = partition(ebpf.TenantRoutes, func(network dataplane.Network) bool { return n.numbers[network] })
	ebpf.SIDs, vpp.SIDs = p.dividers.sids.divide(ebpf.SIDs, n, vppNetworks.divideSIDs)
	ebpf.Services, vpp.Services = p.dividers.services.divide(ebpf.Services, n, vppNetworks.divideServices)
	ebpf.Firewall, vpp.Firewall = p.dividers.firewall.divide(ebpf.Firewall, n, vppNetworks.divideFirewall)
	ebpf.Coloring, vpp.Coloring = p.dividers.coloring.divide(ebpf.Coloring, n, vppNetworks.divideColoring)
	return &VPPResult{State: vpp, Served: plane.served(), Published: c.vpp.published, Problem: c.vpp.problem, networks: n}
}

func (c *cluster) vppNode() dataplane.Node {
	plane, uplink := c.self.vpp, c.vpp.uplink
	return dataplane.Node{
		Address: plane.address, IPv4: plane.ipv4, Locator: plane.locator, MTU: c.mtuOf(plane),
		Accepts: dataplane.Accepts{IPIP: c.accepts.IPIP, VXLANPort: c.accepts.VXLANPort},
		Uplinks: []dataplane.Interface{{Name: uplink.name}}, Own: uplink.OwnUplink,
	}
}

func partition[K comparable, V any](whole map[K]V, isVPPs func(K) bool) (ebpf, vpp map[K]V) {
	ebpf, vpp = map[K]V{}, map[K]V{}
	for key, value := range whole {
		if isVPPs(key) {
			vpp[key] = value
		} else {
			ebpf[key] = value
		}
	}
	return ebpf, vpp
}

// divideSIDs gives both data planes the binding SIDs.
func (n vppNetworks) divideSIDs(sids map[netip.Addr]dataplane.SID) (h halves[map[netip.Addr]dataplane.SID]) {
	h.ebpf, h.vpp = partition(sids, func(sid netip.Addr) bool {
		return sid == n.end || sids[sid].Behavior.Delivers() != srv6.AnyFamily && n.numbers[sids[sid].Network]
	})
	for addr, sid := range sids {
		if sid.Behavior == srv6.EndB6Encaps {
			h.vpp[addr] = sid
		}
	}
	return h
}

func (n vppNetworks) divideServices(services map[dataplane.Frontend]dataplane.Service) (h halves[map[dataplane.Frontend]dataplane.Service]) {
	h.ebpf, h.vpp = partition(services, func(f dataplane.Frontend) bool { return n.numbers[f.Network] })
	return h
}

func (n vppNetworks) has(leg dataplane.Leg) bool { return n.names[leg.Tenant] }

func (n vppNetworks) divideFirewall(whole dataplane.Firewall) halves[dataplane.Firewall] {
	withRules := func(guards map[dataplane.Leg]dataplane.Guard) dataplane.Firewall {
		var named []dataplane.RulesID
		for _, guard := range guards {
			named = append(named, guard.Ingress, guard.Egress)
		}
		return dataplane.Firewall{Guards: guards, Rules: pick(whole.Rules, named)}
	}
	ebpf, vpp := partition(whole.Guards, n.has)
	return halves[dataplane.Firewall]{withRules(ebpf), withRules(vpp)}
}

func (n vppNetworks) divideColoring(whole dataplane.Coloring) halves[dataplane.Coloring] {
	withClassifiers := func(pods map[dataplane.Leg]dataplane.ClassifierID) dataplane.Coloring {
		return dataplane.Coloring{Pods: pods, Classifiers: pick(whole.Classifiers, slices.Collect(maps.Values(pods)))}
	}
	ebpf, vpp := partition(whole.Pods, n.has)
	return halves[dataplane.Coloring]{withClassifiers(ebpf), withClassifiers(vpp)}
}

// divideChains goes by the proxies' SIDs. All of a chain's are in one locator.
func divideChains(whole dataplane.Chains, locator srv6.Locator) (ebpf, vpp dataplane.Chains) {
	withReaches := func(proxies map[netip.Addr]dataplane.Proxy) dataplane.Chains {
		var named []dataplane.ReachID
		for _, proxy := range proxies {
			named = append(named, proxy.Reach)
		}
		return dataplane.Chains{Proxies: proxies, Reaches: pick(whole.Reaches, named)}
	}
	ofEBPF, ofVPP := partition(whole.Proxies, locator.Contains)
	return withReaches(ofEBPF), withReaches(ofVPP)
}

// pick returns the entries that have some keys.
func pick[K comparable, V any](whole map[K]V, keys []K) map[K]V {
	picked := map[K]V{}
	for _, key := range keys {
		if value, has := whole[key]; has {
			picked[key] = value
		}
	}
	return picked
}
