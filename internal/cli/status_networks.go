package cli

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

type networkStatus struct {
	Name           string   `json:"name"`
	CIDRs          []string `json:"cidrs"`
	Ready          bool     `json:"ready"`
	Reason         string   `json:"reason"`
	Degraded       bool     `json:"degraded"`
	Pods           int32    `json:"pods"`
	Nodes          int32    `json:"nodes"`
	VPN            bool     `json:"vpn"`
	ImportedRoutes int64    `json:"importedRoutes"`
	DataPlane      string   `json:"dataplane"`
}

func (s *status) addNetworks(networks []v1alpha1.Network) {
	byName := func(a, b v1alpha1.Network) int { return cmp.Compare(a.Name, b.Name) }
	for _, network := range slices.SortedFunc(slices.Values(networks), byName) {
		// Other plugins have a kind of this name too, and kubectl might take theirs.
		object := "network.sixlane.dev/" + network.Name
		ready, reason, message := readiness(network.Status.Conditions, network.Generation)
		if !ready {
			s.fail(object, reason, message)
		}
		summary := networkStatus{
			Name: network.Name, CIDRs: []string{}, Ready: ready, Reason: reason, Pods: network.Status.Pods, Nodes: network.Status.Nodes,
			VPN: network.Spec.VPN != nil, ImportedRoutes: network.Status.ImportedRoutes, DataPlane: cmp.Or(network.Spec.DataPlane, v1alpha1.DataPlaneEBPF),
		}
		for _, cidr := range network.Spec.CIDRs {
			summary.CIDRs = append(summary.CIDRs, string(cidr))
		}
		// What a peer sends must not be able to fail a health check.
		if c := meta.FindStatusCondition(network.Status.Conditions, v1alpha1.ConditionDegraded); c != nil && c.Status == metav1.ConditionTrue {
			summary.Degraded, s.Warnings = true, append(s.Warnings, problem{object, c.Reason, c.Message})
		}
		s.Networks = append(s.Networks, summary)
	}
}

// writeNetworks puts those in trouble first, and those with no pod last.
func (v statusView) writeNetworks(p *page) {
	networks := troubleFirst(v.Networks, func(n networkStatus) bool { return n.Pods == 0 })
	var rows [][]string
	for _, n := range troubleFirst(networks, func(n networkStatus) bool { return n.Ready && !n.Degraded }) {
		ready, imported := yesNo(n.Ready), "-"
		if n.Degraded {
			ready += " (degraded)"
		}
		if n.VPN {
			imported = fmt.Sprint(n.ImportedRoutes)
		}
		rows = append(rows, []string{withDataPlane(n.Name, n.DataPlane), ready, someOf(n.CIDRs), fmt.Sprint(n.Pods), fmt.Sprint(n.Nodes), imported, n.Reason})
	}
	p.boundedTable([]string{"NETWORK", "READY", "CIDRS", "PODS", "NODES", "IMPORTED", "REASON"}, rows, v.all)
}
