package plan

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memo"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

// Tenant is a network on which the node has a pod, or soon will.
type Tenant struct {
	*tenant.Network
	Sites          []*tenant.Site
	EndpointSlices []*EndpointSlice
}

// TenantResult is what has become of one.
type TenantResult struct {
	// PodRoutes are what each of its pods sends by it.
	PodRoutes []netip.Prefix
	// Report has no Claims.
	Report v1alpha1.NetworkReport
}

// tenantRole says what a SID is, if it leads into one of the node's tenant networks.
func (r *Result) tenantRole(sid netip.Addr) string {
	for _, t := range r.tenants {
		for _, site := range t.Sites {
			for family, its := range site.SIDs {
				if its == sid {
					return roleOf(family.Decapsulation(), site.Node) + " into " + t.Name
				}
			}
		}
		for _, route := range r.State.TenantRoutes[t.Number] {
			for _, way := range route.Ways() {
				if way.Tunnel.SID == sid {
					return "VPN SID of " + way.Node
				}
			}
		}
	}
	return ""
}

// tenantPlanner plans again only the networks that have changed.
type tenantPlanner map[string]*tenantMemos

type tenantMemos struct {
	own        memo.Last[ownInput, ownRouting]
	candidates memo.Last[candidatesInput, []*bgp.VPNRoute]
	table      memo.Last[vrfInput, vrf]
}

// keepOnly makes room for each of the tenants, and forgets the others.
func (p *tenantPlanner) keepOnly(tenants []Tenant) {
	kept := make(tenantPlanner, len(tenants))
	for _, t := range tenants {
		kept[t.Name] = cmp.Or((*p)[t.Name], &tenantMemos{})
	}
	*p = kept
}

func (p *Planner) planOwnRoutes(s Snapshot) []ownRouting {
	p.byTenant.keepOnly(s.Tenants)
	owns, cluster, services := make([]ownRouting, len(s.Tenants)), p.readCluster(s), p.planServices(s).tenantAddresses
	for i, t := range s.Tenants {
		owns[i] = p.byTenant[t.Name].own.Call(planOwnRoutes, ownInput{cluster, t.Network, t.Sites, services[t.Name]})
	}
	return owns
}

type tenancy struct {
	routes  map[dataplane.Network]dataplane.Routes
	results map[string]TenantResult
	// sids and domain have the default network's too.
	sids   map[netip.Addr]dataplane.SID
	domain []netip.Prefix
}

func (p *Planner) planTenants(s Snapshot, steering steering, domain []netip.Prefix) tenancy {
	out := tenancy{map[dataplane.Network]dataplane.Routes{}, map[string]TenantResult{}, steering.sids, domain}
	owns, room := p.planOwnRoutes(s), int(s.Config.Limits.TenantRoutes)
	if len(owns) == 0 {
		return out
	}
	inputs, cluster := make([]vrfInput, len(owns)), p.readCluster(s)
	reach := p.reach.Call(readReach, reachInput{p.readProviders(s), steering.policies, s.Unreachable})
	for i, t := range s.Tenants {
		inputs[i] = vrfInput{cluster: cluster, network: t.Network, own: owns[i].routes}
		if vpn := owns[i].vpn; vpn != nil {
			inputs[i].candidates = p.byTenant[t.Name].candidates.Call(findCandidates, candidatesInput{vpn.Import, s.RIB.VPNRoutes})
			inputs[i].reach = reach
		}
		room -= len(owns[i].routes)
	}
	shareRoom(inputs, room)

	speaksVPN := slices.ContainsFunc(slices.Collect(maps.Values(s.Sessions)), func(session bgp.Session) bool { return session.VPN })
	sids, routers := maps.Clone(steering.sids), map[netip.Prefix]bool{}
	for i, t := range s.Tenants {
		table := p.byTenant[t.Name].table.Call(planVRF, inputs[i])
		if owns[i].vpn != nil && table.imported == 0 && !speaksVPN {
			table.warnings = append(slices.Clip(table.warnings), "no BGPPeer has a session with the node that carries VPN routes")
		}
		maps.Copy(sids, owns[i].sids)
		maps.Copy(routers, table.routers)
		out.routes[t.Number] = table.routes
		out.results[t.Name] = TenantResult{owns[i].podRoutes, v1alpha1.NetworkReport{
			Routes: int64(len(table.routes)), Imported: table.imported, Advertised: int64(len(owns[i].exports)), Warnings: table.warnings,
		}}
	}
	out.sids, out.domain = sids, slices.Concat(domain, slices.SortedFunc(maps.Keys(routers), netipx.ComparePrefix))
	return out
}

type ownInput struct {
	cluster *cluster
	network *tenant.Network
	sites   []*tenant.Site
	// services says of each Service address whether this node has a backend for it.
	services map[netip.Addr]bool
}

// ownRouting is a network as far as it lies in this cluster.
type ownRouting struct {
	routes    dataplane.Routes
	sids      map[netip.Addr]dataplane.SID
	podRoutes []netip.Prefix
	// vpn is nil unless the network has one that can work.
	vpn     *tenant.VPN
	exports []*bgp.VPNRoute
}

func planOwnRoutes(in ownInput) ownRouting {
	n, self := in.network, in.cluster.self
	plane := self.serving(n.OnVPP)
	out := ownRouting{routes: dataplane.Routes{}, sids: map[netip.Addr]dataplane.SID{}, podRoutes: slices.Concat(n.CIDRs, n.Routes)}
	for _, family := range srv6.Families {
		out.sids[plane.locator.TenantSID(uint16(n.Number), family)] = dataplane.SID{Behavior: family.Decapsulation(), Network: n.Number}
	}
	// IPv4's default route also keeps its addresses from matching an IPv6 one.
	for _, prefix := range slices.Concat(cidr.Everything, n.CIDRs) {
		out.routes[prefix] = dataplane.Route{Kind: dataplane.RouteUnreachable}
	}

	var here []netip.Prefix
	for _, site := range in.sites {
		prefixes := slices.AppendSeq(slices.Clone(site.Own), maps.Keys(site.Announced))
		if site.Node == self.name {
			here = prefixes
		}
		for _, prefix := range prefixes {
			out.routes[prefix] = in.cluster.routeToSite(plane, site, prefix)
		}
	}
	for _, address := range slices.SortedFunc(maps.Keys(in.services), netip.Addr.Compare) {
		out.routes[cidr.Only(address)] = dataplane.Route{Kind: dataplane.RouteService}
		if !cidr.Covered(cidr.Only(address), n.CIDRs) {
			out.podRoutes = append(out.podRoutes, cidr.Only(address))
		}
		if in.services[address] {
			here = append(here, cidr.Only(address))
		}
	}
	if in.cluster.locators.Routable && n.VPN != nil && self.lacksSRv6() == nil {
		out.vpn, out.exports = n.VPN, in.cluster.export(plane, n, here)
	}
	return out
}

func (c *cluster) routeToSite(from *member, site *tenant.Site, prefix netip.Prefix) dataplane.Route {
	route := dataplane.Route{Kind: dataplane.RouteUnreachable, Node: site.Node}
	switch to, sid := c.byName[site.Node], site.SIDs[srv6.FamilyOf(prefix.Addr())]; {
	case to == c.self && site.Announced[prefix].IsValid():
		route.Kind, route.Via = dataplane.RouteViaPod, site.Announced[prefix]
	case to == c.self:
		route.Kind = dataplane.RouteLocal
	case to != nil && sid.IsValid():
		plane := to.planeOf(sid)
		if way := from.carriageTo(plane); config.CarriesTenants(plane.Encapsulation) && way.problem == nil {
			route.Kind, route.Carrier = dataplane.RouteTunnel, way.tunnel
			route.Tunnel = srv6.Tunnel{Endpoint: plane.tunnelEnd(), SID: sid, Routable: c.locators.Routable}
		}
	}
	return route
}
