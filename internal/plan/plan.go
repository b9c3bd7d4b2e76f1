package plan

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memo"
)

// Result is a plan for one node.
type Result struct {
	// State has no Attachments. They need no planning, and must stay current even while there is no new plan.
	State dataplane.State

	// Blocks are all of the node's pod blocks. OpenBlocks are those from which new pods get addresses.
	Blocks, OpenBlocks []netip.Prefix
	// Served is what the node may publish once State is applied. Published says that it has been.
	Served    v1alpha1.DataPlane
	Published bool

	// Policies says why each path won, lost or is invalid. Reported is as much of that as fits in an SRNodeStatus.
	Policies, Reported []v1alpha1.PolicyReport
	BindingSIDs        map[PolicyID]netip.Addr
	// Roles says what each address and SID of a node is, such as "End.DT4 of worker2".
	Roles map[netip.Addr]string

	// Warnings are problems that the node forwards in spite of.
	Warnings []*Problem
}

// Planner plans again only those sections whose inputs have changed. Its zero value is ready to use.
type Planner struct {
	cluster  memo.Last[clusterInput, *cluster]
	routes   memo.Last[routesInput, routing]
	stack    memo.Last[stackInput, stacking]
	offers   memo.Last[offersInput, []contest]
	policies memo.Last[policiesInput, steering]
}

// Plan returns what the node should do. With a Problem there is no plan, and the data plane is best left as it is.
func (p *Planner) Plan(s Snapshot) (Result, *Problem) {
	cluster := p.readCluster(s)
	if cluster.problem != nil {
		return Result{}, cluster.problem
	}
	stacking := p.stack.Call(planStack, stackInput{cluster, s.Underlay, s.ServiceRanges, s.Config.Services, s.Config.Masquerade})
	if stacking.problem != nil {
		return Result{}, stacking.problem
	}
	routing := p.routes.Call(planRoutes, routesInput{cluster, s.Config.SRDomain.Prefixes, s.Config.Limits.Routes})
	steering := p.policies.Call(planPolicies, policiesInput{
		cluster, p.readOffers(s, cluster), s.Unreachable, s.Underlay.Own, s.BindingSIDs, s.Config.Limits.Policies,
	})

	self := cluster.self
	return Result{
		State: dataplane.State{
			Node:     dataplane.Node{Address: self.address, Locator: self.locator, Uplinks: s.Underlay.Uplinks, MTU: s.Underlay.PodMTU},
			Stack:    stacking.stack,
			Routes:   routing.routes,
			Domain:   routing.domain,
			Policies: steering.policies,
			SIDs:     steering.sids,
		},
		Blocks: self.blocks, OpenBlocks: cluster.openBlocks,
		Served: self.served(), Published: cluster.published,
		Policies: steering.reports, Reported: steering.abridged, BindingSIDs: steering.bindingSIDs, Roles: cluster.roles,
		Warnings: slices.Concat(stacking.warnings, routing.warnings, steering.warnings),
	}, nil
}

// FirstSegments returns the SIDs whose reachability Plan needs to know (RFC 9256 §5.1).
func (p *Planner) FirstSegments(s Snapshot) []netip.Addr {
	cluster := p.readCluster(s)
	if cluster.problem != nil {
		return nil
	}
	var first []netip.Addr
	for _, contest := range p.readOffers(s, cluster) {
		for _, path := range contest.paths {
			for _, list := range path.lists {
				if list.problem == nil && len(list.Waypoints) > 0 {
					first = append(first, list.Waypoints[0])
				}
			}
		}
	}
	slices.SortFunc(first, netip.Addr.Compare)
	return slices.Compact(first)
}

func (p *Planner) readCluster(s Snapshot) *cluster {
	return p.cluster.Call(readCluster, clusterInput{
		s.Node.Name, s.Node.PodCIDRs, s.Underlay.Address, s.SRNodes, s.Config.Pods.CIDRs, s.Config.Locators,
	})
}

func (p *Planner) readOffers(s Snapshot, cluster *cluster) []contest {
	return p.offers.Call(readOffers, offersInput{cluster, s.Node.Labels, s.SRPolicies, s.Config.MaxSegments})
}
