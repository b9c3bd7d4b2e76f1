package cli

import (
	"cmp"
	"fmt"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// vppStatus is a node's second data plane.
type vppStatus struct {
	Ready       bool   `json:"ready"`
	Address     string `json:"address"`
	IPv4Address string `json:"ipv4Address"`
	Locator     string `json:"locator"`
	// DefaultNetwork is true if it serves that, besides the Networks and ServiceChains that ask for it.
	DefaultNetwork bool `json:"defaultNetwork"`
	v1alpha1.VPPReport
}

// vpp returns nil for a node that runs none.
func (n nodeObjects) vpp() *vppStatus {
	plane, runs := v1alpha1.FindDataPlane(n.srNode.Spec.DataPlanes, v1alpha1.DataPlaneVPP)
	if !runs {
		return nil
	}
	report := cmp.Or(n.report.VPP, &v1alpha1.VPPReport{Problem: "the agent has not reported on it"})
	return &vppStatus{
		Ready: report.Problem == "", Address: string(plane.Address), IPv4Address: plane.IPv4Address, Locator: string(plane.Locator),
		DefaultNetwork: plane.DefaultNetwork, VPPReport: *report,
	}
}

func (s status) writeVPPs(p *page) {
	var rows [][]string
	for _, n := range s.Nodes {
		if v := n.VPP; v != nil {
			rows = append(rows, []string{
				n.label(), orDash(v.Version), yesNo(v.Ready), orDash(tunnelAddress(n.Encapsulation, v.Address, v.IPv4Address)), v.Locator,
				orDash(v.Uplink), mtuOrDash(v.PodMTU), fmt.Sprint(v.Interfaces), yesNo(v.DefaultNetwork),
			})
		}
	}
	p.table([]string{"NODE", "VPP", "READY", "ADDRESS", "LOCATOR", "UPLINK", "MTU", "INTERFACES", "DEFAULT NETWORK"}, rows)
}

// withDataPlane marks the name of a Network or a ServiceChain that asks for VPP.
func withDataPlane(name, plane string) string {
	if plane == v1alpha1.DataPlaneVPP {
		return name + " (VPP)"
	}
	return name
}
