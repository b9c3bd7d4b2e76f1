package ebpf

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/trace"
)

// Entries never expire; they give way to newer ones. One counts as used for as long as conntrack would keep its flow.
const (
	closedLifetime     = 10 * time.Second
	flowLifetime       = 3 * time.Minute
	connectionLifetime = 24 * time.Hour // kube-proxy's setting
	affinityLifetime   = 3 * time.Hour  // a Service's default
)

// Stats implements dataplane.DataPlane.
func (d *DataPlane) Stats() (dataplane.Stats, error) {
	drops, dropsErr := d.drops()
	flows, flowsErr := countRecent(d.objects.Flows, flowLifetime)
	connections, connectionsErr := countRecent(d.objects.Connections, connectionLifetime)
	affinities, affinitiesErr := countRecent(d.objects.Affinities, affinityLifetime)
	proxies, proxiesErr := d.proxyCounts()
	return dataplane.Stats{
		Proxies: proxies,
		Drops:   drops,
		Repairs: d.repairs + d.stack.Repairs(),
		Tables: []dataplane.Table{
			{Name: bpfMapRoutes, Used: len(d.tables.routes.held), Size: int(d.limits.Routes)},
			{Name: "tenantRoutes", Used: len(d.tables.tenantRoutes.held), Size: int(d.limits.TenantRoutes)},
			{Name: bpfMapPolicies, Used: d.tables.policies.entries(), Size: int(d.limits.Policies)},
			{Name: bpfMapFlows, Used: flows, Size: int(d.limits.Flows)},
			{Name: bpfMapConnections, Used: connections, Size: int(d.limits.Flows)},
			{Name: bpfMapServices, Used: len(d.tables.services.held), Size: int(d.limits.Services)},
			{Name: bpfMapBackends, Used: d.tables.members.entries(), Size: int(d.limits.Backends)},
			{Name: bpfMapAffinities, Used: affinities, Size: int(d.limits.Affinities)},
			{Name: "rules", Used: len(d.tables.peers.held) + len(d.tables.ports.held), Size: int(d.limits.Rules)},
			{Name: bpfMapClassifiers, Used: len(d.tables.classifiers.held), Size: int(d.limits.Rules)},
		},
	}, errors.Join(dropsErr, flowsErr, connectionsErr, affinitiesErr, proxiesErr)
}

func (d *DataPlane) drops() (map[string]int64, error) {
	drops := map[string]int64{}
	for outcome, meaning := range outcomes {
		if meaning.verdict != trace.VerdictDrop {
			continue
		}
		var perCPU []uint64
		if err := d.objects.Drops.Lookup(uint32(outcome), &perCPU); err != nil {
			return nil, fmt.Errorf("drop counters: %w", err)
		}
		for _, count := range perCPU {
			if count > 0 {
				drops[meaning.reason] += int64(count)
			}
		}
	}
	return drops, nil
}

func countRecent(flows *ebpf.Map, lifetime time.Duration) (int, error) {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		return 0, err
	}
	count := 0
	err := eachEntry(flows, func(_ bpfTuple, flow bpfFlow) {
		idle := time.Duration(now.Nano()) - time.Duration(flow.Seen)*tick
		if idle <= lifetime && (flow.Closed != closed || idle <= closedLifetime) {
			count++
		}
	})
	return count, err
}
