package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/trace"
)

func (c cluster) traceNamedChain(ctx context.Context, w chain.Wiring, source, destination end, flags packetFlags) (traces, error) {
	port, err := source.sendingPort(w)
	if err != nil {
		return traces{}, err
	}
	if destination, err = destination.asHop(w); err != nil {
		return traces{}, err
	}
	found, err := c.askSource(ctx, source.sendingBy(port), destination, flags)
	for i := range found.results {
		c.followChain(ctx, port, &found.results[i])
	}
	return found, err
}

// traceRoutedChain has no results unless the source's routes lead to the address by a chain.
func (c cluster) traceRoutedChain(ctx context.Context, source, destination end, flags packetFlags) (traces, error) {
	port, err := c.routedPort(ctx, source.pod, destination.addresses[0])
	if port == nil {
		return traces{}, err
	}
	found, err := c.askSource(ctx, source.sendingBy(*port), destination, flags)
	if err != nil || found.results[0].OutrankedBy.IsValid() {
		return traces{}, err
	}
	c.followChain(ctx, *port, &found.results[0])
	return found, nil
}

// followChain takes the answer about the first stretch, and asks the node of each replica about the next.
func (c cluster) followChain(ctx context.Context, from chainPort, result *trace.Result) {
	w, stretch := from.wiring, *result
	way := chainWay{wiring: w, next: from.hop(), Chain: trace.Chain{
		Name: w.Key().String(), Payload: cmp.Or(w.Chain.Payload, v1alpha1.PayloadIP), Interface: from.name(), Hops: []trace.Hop{},
	}}
	if !from.isClients() {
		way.next++
	}
	result.Chain, result.Neighbor, result.Policy, result.Encapsulation = &way.Chain, netip.Addr{}, nil, nil

	for replica := way.add(stretch); replica != nil; replica = way.add(stretch) {
		packet := result.Packet
		if packet.Proxy = (chain.Port{ChainMember: replica, Side: chain.Out}).SID(); !packet.Proxy.IsValid() {
			way.Explanation = fmt.Sprintf("pod %s does not have its second interface yet", replica.Pod)
			return
		}
		var err error
		if stretch, err = c.askNode(ctx, replica.Node, packet); err != nil {
			way.Explanation = err.Error()
			return
		}
	}
}

// chainWay is a trace.Chain in the making.
type chainWay struct {
	trace.Chain
	wiring chain.Wiring
	// next is the first hop that the packet has not passed.
	next int
}

// add notes a stretch, and returns the replica that passes the packet on. With none, the way has its ending.
func (way *chainWay) add(stretch trace.Result) *v1alpha1.ChainMember {
	w := way.wiring
	place, replica := way.target(stretch.Neighbor)
	switch dropped := stretch.Verdict == trace.VerdictDrop; {
	case dropped && place < 0:
		way.end(stretch.Verdict, stretch.Reason, stretch.Explanation)
		return nil
	case !dropped && !stretch.Neighbor.IsValid():
		way.Explanation = fmt.Sprintf("node %s names no next interface; its agent may be older than this command", stretch.Node)
		return nil
	case place < 0:
		way.Explanation = fmt.Sprintf("node %s sends to %s, which is no later hop's; the chain may be changing", stretch.Node, stretch.Neighbor)
		return nil
	}
	for ; way.next < place; way.next++ {
		way.Hops = append(way.Hops, trace.Hop{Name: string(w.Chain.Hops[way.next].Name), Bypassed: true})
	}
	way.Hops, way.next = append(way.Hops, way.describe(place, replica, stretch)), place+1

	switch {
	case stretch.Verdict == trace.VerdictDrop:
		way.end(stretch.Verdict, stretch.Reason, stretch.Explanation)
	case replica == nil:
		way.end(trace.VerdictEncapsulate, "", "sent to another cluster's chain, where the trace ends")
	case way.firstInForce() < 0 || slices.Contains(cidr.ParseAddresses(slices.Concat(w.Hops[place].Addresses, replica.Addresses)), stretch.Packet.Destination):
		way.end(trace.VerdictDeliver, "", "handed to pod "+replica.Pod)
	default:
		return replica
	}
	return nil
}

func (way *chainWay) end(verdict trace.Verdict, reason, explanation string) {
	way.Verdict, way.Reason, way.Explanation = verdict, reason, explanation
}

// target returns the later hop that a SID belongs to, or -1, and the replica unless that hop is remote. With no SID, the
// hop is the one that should have had the packet.
func (way *chainWay) target(sid netip.Addr) (int, *v1alpha1.ChainMember) {
	if !sid.IsValid() {
		return way.firstInForce(), nil
	}
	for place := way.next; place < len(way.wiring.Hops); place++ {
		for _, replica := range way.wiring.Replicas(place) {
			if (chain.Port{ChainMember: replica, Side: chain.In}).SID() == sid {
				return place, replica
			}
		}
		for _, remote := range way.wiring.Chain.Hops[place].Remote {
			if published, _ := netip.ParseAddr(string(remote.SID)); published == sid {
				return place, nil
			}
		}
	}
	return -1, nil
}

// firstInForce returns the first of the later hops that is not bypassed, or -1.
func (way *chainWay) firstInForce() int {
	for place := way.next; place < len(way.wiring.Hops); place++ {
		if !way.wiring.IsBypassed(place) {
			return place
		}
	}
	return -1
}

func (way *chainWay) describe(place int, replica *v1alpha1.ChainMember, stretch trace.Result) trace.Hop {
	w, spec := way.wiring, way.wiring.Chain.Hops[place]
	hop := trace.Hop{
		Name: string(spec.Name), Remote: spec.Remote != nil, Ready: int32(len(spec.Remote)), SID: stretch.Neighbor,
		From: stretch.Node, Color: cmp.Or(spec.Color, w.Chain.Color), Policy: stretch.Policy, Encapsulation: stretch.Encapsulation,
	}
	hop.Ready += int32(count(w.Replicas(place), func(m *v1alpha1.ChainMember) bool { return w.State(m) == v1alpha1.ReplicaReady }))
	if replica != nil {
		hop.Pod, hop.Node = replica.Pod, replica.Node
		hop.In, hop.Out = w.Spec().Interfaces(place)
	}
	return hop
}
