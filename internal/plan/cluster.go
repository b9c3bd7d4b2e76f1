package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// member is one node of the SR domain. Until it has published itself, it has no address and no SIDs.
type member struct {
	name     string
	blocks   []netip.Prefix
	locator  srv6.Locator
	address  netip.Addr
	routerID netip.Addr
	ipv4     netip.Addr
	v1alpha1.Reception
	// carriage is how this node's eBPF sends to it, and fromVPP how this node's VPP does.
	carriage, fromVPP carriage
	// vpp is nil unless the node runs it. That has isVPP, and hasDefault if it serves the default network.
	vpp               *member
	isVPP, hasDefault bool
	// router is the one of the Topology to which the node attaches, if any.
	router     v1alpha1.TopologyName
	linkProbes []v1alpha1.LinkProbe
	// sids are those that tunnels end in. serves has them too, and any localsids.
	sids   map[srv6.Behavior]netip.Addr
	serves map[netip.Addr]srv6.Behavior
}

// cluster is the SRNodes, as one node sees them.
type cluster struct {
	self  *member
	peers []*member
	// byName finds a member by its name, and by the address of either data plane in canonical form.
	byName    map[string]*member
	byLocator map[netip.Prefix]*member
	// byRouter has the peers that attach to each router.
	byRouter map[v1alpha1.TopologyName][]*member
	// roles says what each address and SID is, and endsTunnel has those that no segment can follow.
	roles      map[netip.Addr]string
	endsTunnel map[netip.Addr]bool

	// ranges are the chart's pod ranges from which the controller has given out blocks, having checked them.
	ranges     []netip.Prefix
	openBlocks []netip.Prefix
	locators   config.Locators
	published  bool
	vpp        ownVPP

	accepts   dataplane.Accepts
	mtu       int
	obstacles map[v1alpha1.Tunnel]*Problem
	// tunnelWarnings are graver than the others.
	tunnelWarnings []*Problem

	problem  *Problem
	warnings []*Problem
}

type clusterInput struct {
	name     string
	podCIDRs []netip.Prefix
	underlay Underlay
	vpp      VPPAnnotations
	srNodes  []SRNode
	config   config.Config

	localSIDs map[srv6.Behavior]netip.Addr
}

func readCluster(in clusterInput) *cluster {
	c := &cluster{
		byName: map[string]*member{}, byLocator: map[netip.Prefix]*member{}, byRouter: map[v1alpha1.TopologyName][]*member{},
		roles: map[netip.Addr]string{}, endsTunnel: map[netip.Addr]bool{}, locators: in.config.Locators,
	}
	for _, node := range in.srNodes {
		m := readMember(node)
		if m.name == in.name {
			c.self = m
		} else {
			c.peers, c.byRouter[m.router] = append(c.peers, m), append(c.byRouter[m.router], m)
		}
	}
	if c.self == nil || !c.self.locator.IsValid() {
		c.problem = Problemf(v1alpha1.ReasonAwaitingSRNode, "the controller has not given node %s a locator yet", in.name)
		return c
	}

	// What this node serves is its own to say.
	self, former := c.self, c.self.Reception
	if in.config.VPP.Image == "" {
		self.vpp = nil
	}
	publishedAt := self.tunnelEnd()
	self.address, self.ipv4 = in.underlay.Address, in.underlay.IPv4
	sids := self.locatorSIDs(self.vpp == nil || !in.config.DataPlane.IsVPP())
	c.published = publishedAt == self.tunnelEnd() && maps.Equal(self.sids, sids)
	self.serve(sids)
	way := carriers{in.config, in.underlay, self}
	if c.settleEncapsulation(way, former); c.problem != nil {
		return c
	}
	fromVPP := c.settleVPP(in)

	for _, m := range c.members() {
		c.byName[m.name] = m
		c.indexPlane(m, m)
	}
	c.indexVPPs()
	c.carryWithVPPs(way, fromVPP)
	for _, prefix := range in.config.Pods.CIDRs {
		if slices.ContainsFunc(c.members(), func(m *member) bool { return slices.ContainsFunc(m.blocks, prefix.Overlaps) }) {
			c.ranges = append(c.ranges, prefix)
		}
	}
	c.serveLocalSIDs(in.localSIDs, in.underlay.Own)
	c.openBlocks = OpenBlocks(c.self.blocks, in.podCIDRs, in.config.Pods.CIDRs)
	for _, prefix := range in.config.Pods.CIDRs {
		if len(cidr.OfFamily(c.openBlocks, prefix.Addr())) == 0 {
			c.problem = Problemf(v1alpha1.ReasonAwaitingSRNode, "node %s has no %s pod block yet: see `kubectl describe srnode %[1]s`",
				in.name, srv6.FamilyOf(prefix.Addr()))
		}
	}
	return c
}

// readMember passes over what the API server's validation would have refused.
func readMember(node SRNode) *member {
	m := &member{
		name: node.Name, blocks: cidr.Parse(node.Spec.PodBlocks), router: node.Spec.Router, linkProbes: node.Spec.LinkProbes,
	}
	m.routerID, _ = netip.ParseAddr(node.Spec.RouterID)
	plane, _ := v1alpha1.FindDataPlane(node.Spec.DataPlanes, v1alpha1.DataPlaneEBPF)
	if m.readPlane(plane); m.isPublished() {
		m.Reception = readReception(plane)
	}
	plane, _ = v1alpha1.FindDataPlane(node.Spec.DataPlanes, v1alpha1.DataPlaneVPP)
	if plane.Locator == "" {
		return m
	}
	vpp := &member{name: m.name, isVPP: true, hasDefault: plane.DefaultNetwork}
	if vpp.readPlane(plane); vpp.isPublished() {
		vpp.Reception = m.vppReception()
	}
	if vpp.locator.IsValid() {
		m.vpp = vpp
	}
	return m
}

func (m *member) readPlane(plane v1alpha1.DataPlane) {
	m.locator, _ = srv6.ParseLocator(string(plane.Locator))
	m.address, _ = srv6.ParseSID(string(plane.Address))
	m.ipv4, _ = netip.ParseAddr(plane.IPv4Address)
	if m.serve(map[srv6.Behavior]netip.Addr{}); !m.address.IsValid() {
		return
	}
	for _, sid := range plane.SIDs {
		for _, behavior := range publishedBehaviors {
			if addr, err := srv6.ParseSID(string(sid.Address)); err == nil && sid.Network == 0 && sid.Behavior == publishedName(behavior) {
				m.sids[behavior], m.serves[addr] = cmp.Or(m.sids[behavior], addr), behavior
			}
		}
	}
}

// locatorSIDs returns those that one of this node's data planes should serve whatever else it does.
func (m *member) locatorSIDs(hasDefault bool) map[srv6.Behavior]netip.Addr {
	if !m.address.IsValid() {
		return nil
	}
	sids := m.locator.SIDs()
	if !hasDefault {
		delete(sids, srv6.EndDT4)
		delete(sids, srv6.EndDT6)
	}
	if !m.isVPP {
		sids[srv6.Probe] = m.locator.ProbeSID()
	}
	return sids
}

func (m *member) serve(sids map[srv6.Behavior]netip.Addr) {
	m.sids, m.serves = sids, map[netip.Addr]srv6.Behavior{}
	for behavior, sid := range sids {
		m.serves[sid] = behavior
	}
}

func (m *member) isPublished() bool { return m.address.IsValid() || m.ipv4.IsValid() }

var publishedBehaviors = []srv6.Behavior{srv6.End, srv6.EndDT4, srv6.EndDT6, srv6.Probe}

func publishedName(behavior srv6.Behavior) v1alpha1.Behavior {
	if behavior == srv6.Probe {
		return v1alpha1.BehaviorProbe
	}
	return v1alpha1.Behavior(behavior.String())
}

func (m *member) served() v1alpha1.DataPlane {
	plane := v1alpha1.DataPlane{Name: m.kind(), Locator: v1alpha1.CIDR(m.locator.String()), DefaultNetwork: m.hasDefault}
	if !m.isVPP {
		plane.Reception = m.Reception
	}
	if m.ipv4.IsValid() {
		plane.IPv4Address = m.ipv4.String()
	}
	if !m.address.IsValid() {
		return plane
	}
	plane.Address = v1alpha1.IPv6Address(m.address.String())
	// The locator's come first, since tunnels end in the first of each behaviour.
	sids := slices.SortedFunc(maps.Keys(m.serves), netip.Addr.Compare)
	for _, ofLocator := range []bool{true, false} {
		for _, sid := range keep(sids, func(sid netip.Addr) bool { return m.locator.Contains(sid) == ofLocator }) {
			plane.SIDs = append(plane.SIDs, v1alpha1.SID{Address: v1alpha1.IPv6Address(sid.String()), Behavior: publishedName(m.serves[sid])})
		}
	}
	return plane
}

func (c *cluster) members() []*member { return append([]*member{c.self}, c.peers...) }

func (c *cluster) indexPlane(node, plane *member) {
	if plane.locator.IsValid() {
		c.byLocator[plane.locator.Prefix] = cmp.Or(c.byLocator[plane.locator.Prefix], plane)
	}
	if !plane.address.IsValid() || c.roles[plane.address] != "" {
		return
	}
	c.byName[plane.address.String()] = node
	if c.roles[plane.address] = "address of " + node.name; plane.isVPP {
		c.roles[plane.address] += "'s VPP"
	}
	for sid := range plane.serves {
		c.indexSID(plane, sid)
	}
}

func (c *cluster) indexSID(m *member, sid netip.Addr) {
	c.roles[sid], c.endsTunnel[sid] = roleOf(m.serves[sid], m.name), m.serves[sid] != srv6.End
}

func roleOf(behavior srv6.Behavior, node string) string {
	return fmt.Sprintf("%s of %s", behavior, node)
}

// CanonicalEndpoint gives all spellings of one address the same text, and leaves a name as it is.
func CanonicalEndpoint(endpoint string) string {
	if addr, err := netip.ParseAddr(endpoint); err == nil {
		return addr.String()
	}
	return endpoint
}

// tunnel returns the tunnel to one of a member's SIDs. It has no SID until the member has published that.
func (c *cluster) tunnel(to *member, behavior srv6.Behavior) srv6.Tunnel {
	return srv6.Tunnel{Endpoint: to.address, SID: to.sids[behavior], Routable: c.locators.Routable}
}

// ownerOf returns the data plane in whose locator an address is, or nil.
func (c *cluster) ownerOf(addr netip.Addr) *member {
	for _, locator := range srv6.LocatorsAround(addr) {
		if owner := c.byLocator[locator]; owner != nil {
			return owner
		}
	}
	return nil
}

func (c *cluster) inPodRanges(addr netip.Addr) bool {
	contains := func(prefix netip.Prefix) bool { return prefix.Contains(addr) }
	return slices.ContainsFunc(c.ranges, contains) || slices.ContainsFunc(c.self.blocks, contains)
}
