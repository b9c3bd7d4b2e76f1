package agent

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/trace"
)

// trace asks the data plane what it does with a packet, and puts names to the answer.
func (a *agent) trace(_ context.Context, packet trace.Packet, _ *os.File) (trace.Result, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.result == nil {
		return trace.Result{}, fmt.Errorf("the node has no data plane yet: %w", a.problem)
	}
	result, err := a.plane.Trace(packet)
	if err != nil {
		return trace.Result{}, err
	}
	result.Node = a.snapshot.Node.Name

	prefix, route, routed := a.result.State.Route(dataplane.DefaultNetwork, packet.Destination)
	if routed {
		result.Route = &trace.Route{Prefix: prefix, Node: route.Node, Pod: a.podWith(packet.Destination)}
	}
	for _, policy := range a.result.Policies {
		if route.Kind == dataplane.RouteTunnel && policy.Endpoint == route.Node && policy.Color == 0 {
			policy.Dropping = policy.Dropping && result.Verdict == trace.VerdictDrop // it may be the other family's
			result.Policy = plan.ForFamily(policy, srv6.FamilyOf(packet.Destination))
		}
	}
	if result.Encapsulation != nil {
		for i, segment := range result.Encapsulation.Segments {
			result.Encapsulation.Segments[i].Role = a.result.Role(segment.SID, route.Node)
		}
	}
	return result, nil
}

func (a *agent) podWith(addr netip.Addr) string {
	for _, lease := range a.pool.Leases() {
		if slices.Contains(lease.Addresses, addr) {
			return lease.Pod
		}
	}
	return ""
}
