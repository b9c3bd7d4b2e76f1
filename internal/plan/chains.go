package plan

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

// Plug is what has become of a pod's port on a chain.
type Plug struct {
	// Link is the node's end of its veth. Done says that the pod's end is ready too.
	Link    dataplane.Interface
	End     dataplane.PodEnd
	Done    bool
	Problem string
}

// ChainPort is a port, with the chain that it is on.
type ChainPort struct {
	chain.Port
	Wiring chain.Wiring
}

// ChainResult is what has become of the node's part of the chains.
type ChainResult struct {
	// Leases are the interfaces that the node's pods should have.
	Leases []ipam.Lease
	// Reports have no counters.
	Reports []v1alpha1.MemberReport
	// Ports are all those of the chains, by SID.
	Ports map[netip.Addr]ChainPort
	// Refusals say why some of the node's own ports cannot be made, by name.
	Refusals map[string]string
}

type chainsInput struct {
	cluster *cluster
	wirings []chain.Wiring
	plugs   map[string]Plug
	probing bool
	shunned map[probe.ID]bool
	memifs  map[string]map[string]string
}

type chaining struct {
	ChainResult
	chains, vppChains dataplane.Chains
	targets           []probe.Target
}

// chainPlanner builds a chaining.
type chainPlanner struct {
	chainsInput
	chaining
	// numbers and sids are those of the node's own ports, by name.
	numbers   map[string]uint16
	sids      map[string]netip.Addr
	neighbors int
	// crowded are the members whose neighbours do not fit.
	crowded map[string]bool
}

func (p *Planner) planChains(s Snapshot) chaining {
	in := chainsInput{p.readCluster(s), s.Wirings, s.Plugs, s.Config.Liveness.Enabled, map[probe.ID]bool{}, memifAnnotations(s)}
	for id, measured := range s.Health {
		if len(s.Wirings) > 0 && measured.Shunned() {
			in.shunned[id] = true
		}
	}
	return p.chains.Call(planChains, in)
}

func planChains(in chainsInput) chaining {
	p := chainPlanner{chainsInput: in, numbers: map[string]uint16{}, sids: map[string]netip.Addr{}, crowded: map[string]bool{}}
	p.chains = dataplane.Chains{Proxies: map[netip.Addr]dataplane.Proxy{}, Reaches: map[dataplane.ReachID]dataplane.Reach{}}
	p.Ports, p.Refusals = map[netip.Addr]ChainPort{}, map[string]string{}

	var own []ChainPort
	for _, w := range in.wirings {
		for i := range w.Members {
			for _, port := range w.Ports(&w.Members[i]) {
				if port.Node == in.cluster.self.name {
					own = append(own, ChainPort{port, w})
				} else if port.SID().IsValid() {
					p.Ports[port.SID()] = ChainPort{port, w}
				}
			}
		}
	}
	p.number(own)
	for _, port := range own {
		p.addProxy(port)
	}
	for _, w := range in.wirings {
		for _, link := range w.Links() {
			p.addLink(w, link)
		}
	}
	for _, port := range own {
		p.report(port)
	}
	if vpp := in.cluster.self.vpp; vpp != nil {
		p.chains, p.vppChains = divideChains(p.chains, vpp.locator)
	}
	return p.chaining
}

// serving returns this node's data plane for a chain.
func (p *chainPlanner) serving(w chain.Wiring) *member {
	return p.cluster.self.serving(w.Spec().OnVPP())
}

// number lets a port keep the SID that has been published for it. Any other starts from a hash, so that a SID to which
// someone may still send seldom goes to the very next port.
func (p *chainPlanner) number(ports []ChainPort) {
	taken := map[uint16]bool{}
	give := func(port ChainPort, n uint16) bool {
		if _, has := p.numbers[port.Name()]; !has && !taken[n] {
			p.numbers[port.Name()], p.sids[port.Name()], taken[n] = n, p.serving(port.Wiring).locator.ProxySID(n), true
		}
		_, has := p.numbers[port.Name()]
		return has
	}
	for _, port := range ports {
		if locator, n, ok := srv6.SplitProxySID(port.SID()); ok && locator == p.serving(port.Wiring).locator {
			give(port, n)
		}
	}
	for _, port := range ports {
		for n := crc32.ChecksumIEEE([]byte(port.Name())); len(taken) < srv6.ProxySIDs && !give(port, uint16(n%srv6.ProxySIDs)); n++ {
		}
	}
}

// ownSID is not valid for a port of another node, or for one that the locator has no room for.
func (p *chainPlanner) ownSID(port chain.Port) netip.Addr { return p.sids[port.Name()] }

// The frames of IP payloads pass between these, where a function is to pass them on and not to take them as its own.
var (
	clientsMAC = [6]byte{0x02, 0x5f, 0, 0, 0, 2}
	lastHopMAC = [6]byte{0x02, 0x5f, 0, 0, 0, 3}
)

func (p *chainPlanner) addProxy(port ChainPort) {
	sid, spec, podMTU := p.ownSID(port.Port), port.Wiring.Spec(), p.cluster.mtuOf(p.serving(port.Wiring))
	if !sid.IsValid() {
		return
	}
	p.Ports[sid] = port
	proxy := dataplane.Proxy{
		Number: p.numbers[port.Name()], Partner: p.ownSID(port.Partner()), MTU: spec.MTU(podMTU), Ethernet: spec.IsEthernet(), Static: spec.OnVPP(),
	}
	if port.Role == v1alpha1.RoleGate {
		if port.Side == chain.In {
			proxy.Open, proxy.Color = true, uint32(spec.Color)
		}
		p.chains.Proxies[sid] = proxy
		return
	}

	lease, plug := port.Wiring.Lease(port.Port, podMTU), p.plugs[port.Name()]
	var err error
	if lease.Memif, err = p.memifOf(port); err != nil {
		if !errors.Is(err, errPodUnknown) {
			p.Refusals[port.Name()] = err.Error()
		}
		return
	}
	p.Leases = append(p.Leases, lease)
	proxy.Link, proxy.End, proxy.Plain, proxy.Source, proxy.Destination = plug.Link, plug.End, lease.Plug.IsPlain(), lease.Plug.MAC, lease.Plug.MAC
	switch {
	case port.Role == v1alpha1.RoleClient:
		proxy.IsClient, proxy.Addresses = true, lease.Addresses
	case lease.Plug.Mode == v1alpha1.ModeRoute || lease.Plug.Partner == "":
	case port.Side == chain.In:
		proxy.Source, proxy.Destination = clientsMAC, lastHopMAC
	default:
		proxy.Source, proxy.Destination = lastHopMAC, clientsMAC
	}
	if proxy.Link.Index != 0 {
		p.chains.Proxies[sid] = proxy
	}
}

func (p *chainPlanner) report(port ChainPort) {
	if n := len(p.Reports); n == 0 || p.Reports[n-1].ID != port.ID {
		p.Reports = append(p.Reports, v1alpha1.MemberReport{ID: port.ID})
	}
	report, sid, plug := &p.Reports[len(p.Reports)-1], p.ownSID(port.Port), p.plugs[port.Name()]
	status := &v1alpha1.PortStatus{SID: sid.String()}
	switch {
	case !sid.IsValid():
		report.Problem = fmt.Sprintf("a node can have %d interfaces on chains", srv6.ProxySIDs)
	case p.Refusals[port.Name()] != "":
		report.Problem = cmp.Or(report.Problem, p.Refusals[port.Name()])
	case port.Role != v1alpha1.RoleGate && !plug.Done:
		report.Problem = cmp.Or(report.Problem, plug.Problem)
	case port.Side == chain.In:
		report.In = status
	default:
		report.Out = status
	}
	if p.crowded[port.ID] {
		report.Problem = fmt.Sprintf("the interfaces on one node's chains can have %d neighbours", dataplane.MaxNeighbors)
	}
}

// chainRole says what a SID is, if it is on one of the node's chains.
func (r *Result) chainRole(sid netip.Addr) string {
	port, found := r.Chains.Ports[sid]
	if !found {
		return ""
	}
	behavior := dataplane.Proxy{Ethernet: port.Wiring.Spec().IsEthernet()}.Behavior()
	if port.Role == v1alpha1.RoleGate {
		return roleOf(behavior, "the gate on "+port.Node)
	}
	return roleOf(behavior, port.Pod+"@"+port.Wiring.Interface(port.Port))
}

// IsPublished says whether the chain's other nodes have been told of a member of this one.
func (r ChainResult) IsPublished(member string) bool {
	i := slices.IndexFunc(r.Reports, func(report v1alpha1.MemberReport) bool { return report.ID == member })
	if i < 0 || r.Reports[i].Out == nil {
		return false
	}
	sid := netip.MustParseAddr(r.Reports[i].Out.SID)
	return r.Ports[sid].SID() == sid
}
