package agent

import (
	"fmt"
	"slices"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/ipam"
)

// wantsTuns says whether new kernel interfaces on VPP are tuns. With an error, none can be made.
func wantsTuns(choice config.PodInterfaces, checkVhostNet func() error) (bool, error) {
	if choice == config.PodsAFPacket {
		return false, nil
	}
	err := checkVhostNet()
	if err != nil && choice == config.PodsTun {
		return false, fmt.Errorf("vpp.podInterfaces is tun, and the node has no vhost-net: load the module vhost_net and restart the node's agent and VPP, or choose auto: %w", err)
	}
	return err == nil, nil
}

// hasDefaultTuns says whether the node's pods have tuns on the default network, or new ones will.
func (a *agent) hasDefaultTuns() bool {
	if a.result.OnVPP("") {
		if wanted, _ := a.wantsTuns(); wanted { // a refusal is among the warnings
			return true
		}
	}
	return slices.ContainsFunc(a.pool.Leases(), func(lease ipam.Lease) bool { return lease.Tun && lease.IsDefault() })
}
