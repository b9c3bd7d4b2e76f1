package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/srv6"
)

// member is one node of the SR domain. Until it has published itself, it has no address and no SIDs.
type member struct {
	name    string
	blocks  []netip.Prefix
	locator srv6.Locator
	address netip.Addr
	sids    map[srv6.Behavior]netip.Addr
}

// cluster is the SRNodes, as one node sees them.
type cluster struct {
	self  *member
	peers []*member
	// byName finds a member by its name, and by its address in canonical form.
	byName map[string]*member
	roles  map[netip.Addr]string

	// ranges are the chart's pod ranges from which the controller has given out blocks, having checked them.
	ranges     []netip.Prefix
	openBlocks []netip.Prefix
	locators   config.Locators
	published  bool
	problem    *Problem
}

type clusterInput struct {
	name     string
	podCIDRs []netip.Prefix
	address  netip.Addr
	srNodes  []SRNode
	ranges   []netip.Prefix
	locators config.Locators
}

func readCluster(in clusterInput) *cluster {
	c := &cluster{byName: map[string]*member{}, roles: map[netip.Addr]string{}, locators: in.locators}
	for _, node := range in.srNodes {
		m := readMember(node)
		if m.name == in.name {
			c.self = m
		} else {
			c.peers = append(c.peers, m)
		}
	}
	if c.self == nil || !c.self.locator.IsValid() {
		c.problem = Problemf(v1alpha1.ReasonAwaitingSRNode, "the controller has not given node %s a locator yet", in.name)
		return c
	}

	// What this node serves is its own to say.
	sids := c.self.locator.SIDs()
	c.published = c.self.address == in.address && maps.Equal(c.self.sids, sids)
	c.self.address, c.self.sids = in.address, sids

	for _, m := range c.members() {
		c.index(m)
	}
	for _, cidr := range in.ranges {
		if slices.ContainsFunc(c.members(), func(m *member) bool { return slices.ContainsFunc(m.blocks, cidr.Overlaps) }) {
			c.ranges = append(c.ranges, cidr)
		}
	}
	c.openBlocks = OpenBlocks(c.self.blocks, in.podCIDRs, in.ranges)
	for _, cidr := range in.ranges {
		if len(OfFamily(c.openBlocks, cidr.Addr())) == 0 {
			c.problem = Problemf(v1alpha1.ReasonAwaitingSRNode, "node %s has no %s pod block yet: see `kubectl describe srnode %[1]s`",
				in.name, FamilyName(cidr.Addr()))
		}
	}
	return c
}

// readMember passes over what the API server's validation would have refused.
func readMember(node SRNode) *member {
	m := &member{name: node.Name, blocks: ParseCIDRs(node.Spec.PodBlocks), sids: map[srv6.Behavior]netip.Addr{}}
	for _, plane := range node.Spec.DataPlanes {
		if plane.Name != v1alpha1.DataPlaneEBPF {
			continue
		}
		m.locator, _ = srv6.ParseLocator(string(plane.Locator))
		if m.address, _ = srv6.ParseSID(string(plane.Address)); !m.address.IsValid() {
			continue
		}
		for _, sid := range plane.SIDs {
			for _, behavior := range publishedBehaviors {
				if addr, err := srv6.ParseSID(string(sid.Address)); err == nil && sid.Network == 0 && string(sid.Behavior) == behavior.String() {
					m.sids[behavior] = addr
				}
			}
		}
	}
	return m
}

var publishedBehaviors = []srv6.Behavior{srv6.End, srv6.EndDT4, srv6.EndDT6}

func (m *member) served() v1alpha1.DataPlane {
	plane := v1alpha1.DataPlane{
		Name: v1alpha1.DataPlaneEBPF, Locator: v1alpha1.CIDR(m.locator.String()), Address: v1alpha1.IPv6Address(m.address.String()),
	}
	for _, behavior := range publishedBehaviors {
		plane.SIDs = append(plane.SIDs, v1alpha1.SID{
			Address: v1alpha1.IPv6Address(m.sids[behavior].String()), Behavior: v1alpha1.Behavior(behavior.String()),
		})
	}
	return plane
}

func (c *cluster) members() []*member { return append([]*member{c.self}, c.peers...) }

func (c *cluster) index(m *member) {
	c.byName[m.name] = m
	if !m.address.IsValid() || c.roles[m.address] != "" {
		return
	}
	c.byName[m.address.String()] = m
	c.roles[m.address] = "address of " + m.name
	for behavior, sid := range m.sids {
		c.roles[sid] = fmt.Sprintf("%s of %s", behavior, m.name)
	}
}

// find returns the member that an SRPolicy's endpoint names, or nil.
func (c *cluster) find(endpoint string) *member { return c.byName[CanonicalEndpoint(endpoint)] }

// CanonicalEndpoint gives all spellings of one address the same text, and leaves a name as it is.
func CanonicalEndpoint(endpoint string) string {
	if addr, err := netip.ParseAddr(endpoint); err == nil {
		return addr.String()
	}
	return endpoint
}

// tunnel returns the tunnel to one of a member's SIDs, if the member has published it.
func (c *cluster) tunnel(to *member, behavior srv6.Behavior) (srv6.Tunnel, bool) {
	sid, ok := to.sids[behavior]
	return srv6.Tunnel{Endpoint: to.address, SID: sid, Routable: c.locators.Routable}, ok
}

// ownerOf returns the member in whose locator an address is, or nil.
func (c *cluster) ownerOf(addr netip.Addr) *member {
	if c.self.locator.Contains(addr) {
		return c.self
	}
	if i := slices.IndexFunc(c.peers, func(m *member) bool { return m.locator.Contains(addr) }); i >= 0 {
		return c.peers[i]
	}
	return nil
}

func (c *cluster) inPodRanges(addr netip.Addr) bool {
	contains := func(prefix netip.Prefix) bool { return prefix.Contains(addr) }
	return slices.ContainsFunc(c.ranges, contains) || slices.ContainsFunc(c.self.blocks, contains)
}
