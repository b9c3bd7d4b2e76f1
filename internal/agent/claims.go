package agent

import (
	"cmp"
	"maps"
	"net"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
)

// claim is one on a network whose number may not be known yet.
type claim struct {
	v1alpha1.Claim
	network string
	number  dataplane.Network
}

// claims returns those of the interfaces that the node has, and of those that it is making, in a steady order.
func (a *agent) claims() []claim {
	byID := maps.Clone(a.pending)
	for _, lease := range a.pool.Leases() {
		if attachment, exists := a.attacher.Attachment(lease.Holder); exists && lease.Tenant != nil {
			byID[lease.Tenant.Claim] = claimOf(lease, attachment)
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(x, y claim) int {
		return cmp.Or(cmp.Compare(x.network, y.network), cmp.Compare(x.number, y.number), cmp.Compare(x.Pod, y.Pod), cmp.Compare(x.ID, y.ID))
	})
}

func claimOf(lease ipam.Lease, attachment dataplane.Attachment) claim {
	t := lease.Tenant
	return claim{network: t.Network, number: attachment.Network, Claim: v1alpha1.Claim{
		PodInterface: v1alpha1.PodInterface{ID: t.Claim, Interface: lease.Interface, Pod: lease.Pod, PodUID: t.PodUID},
		Addresses:    cidr.Texts[string](lease.Addresses), Exact: true, Announced: cidr.Texts[string](t.Announced),
		MAC: net.HardwareAddr(attachment.MAC[:]).String(), Annotated: t.Parent != "", Slot: int32(t.Slot),
	}}
}

func networksOf(claims []claim) (names []string) {
	for _, c := range claims {
		names = append(names, c.network)
	}
	return slices.Compact(names)
}

// takeTenants puts the node's networks and pods in the snapshot.
func (a *agent) takeTenants(claims []claim, attachments []dataplane.Attachment) {
	s := &a.snapshot
	a.view.Follow(networksOf(claims))
	s.Tenants, s.Attached, s.Legs = nil, nil, netpol.Legs{}
	for _, report := range reportsOf(claims) {
		t, exists := a.view.Tenant(report.Name)
		if exists && t.Number == 0 { // its status has been lost, and the controller will take the number from our report
			numbered := *t.Network
			numbered.Number, t.Network = dataplane.Network(report.Number), &numbered
		}
		if exists && int32(t.Number) == report.Number && !slices.ContainsFunc(s.Tenants, func(other plan.Tenant) bool { return other.Name == t.Name }) {
			s.Tenants = append(s.Tenants, t)
		}
	}
	for _, attachment := range attachments {
		if s.Attached = append(s.Attached, attachment.Leg); attachment.Tenant != "" {
			s.Legs[attachment.Leg] = append(s.Legs[attachment.Leg], attachment.Addresses...)
		}
	}
}

// reportsOf has two for a name if a Network has been forced out from under its pods, and another has taken its place.
func reportsOf(claims []claim) (reports []v1alpha1.NetworkReport) {
	for _, c := range claims {
		if c.number == 0 {
			continue
		}
		if n := len(reports); n == 0 || reports[n-1].Name != c.network || reports[n-1].Number != int32(c.number) {
			reports = append(reports, v1alpha1.NetworkReport{Name: c.network, Number: int32(c.number)})
		}
		last := &reports[len(reports)-1]
		last.Claims = append(last.Claims, c.Claim)
	}
	return reports
}

// reportNetworks also warns of interfaces that have no network any more.
func (a *agent) reportNetworks(claims []claim) (reports []v1alpha1.NetworkReport, warnings []*plan.Problem) {
	reports = reportsOf(claims)
	for i, report := range reports {
		if a.result == nil {
			break
		}
		if a.result.StateOf(report.Name).TenantRoutes[dataplane.Network(report.Number)] == nil {
			warnings = append(warnings, plan.Problemf(v1alpha1.ReasonUnknownNetwork,
				"the Network %s that pod %s joined is gone, so its interface leads nowhere", report.Name, report.Claims[0].Pod))
			continue
		}
		planned := a.result.Tenants[report.Name].Report
		planned.Name, planned.Number, planned.Claims = report.Name, report.Number, report.Claims
		reports[i] = planned
	}
	return reports, warnings
}
