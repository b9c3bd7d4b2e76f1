package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/ipam"
)

type stackInput struct {
	cluster       *cluster
	underlay      Underlay
	serviceRanges []netip.Prefix
	services      config.Services
	masquerade    config.Masquerade
	// foreign are the pod ranges of other clusters, which have been checked.
	foreign   []netip.Prefix
	secondary bool
}

type stacking struct {
	stack    dataplane.Stack
	warnings []*Problem
	problem  *Problem

	podRanges, serviceRanges []netip.Prefix
}

func planStack(in stackInput) stacking {
	if in.secondary {
		return stacking{stack: dataplane.Stack{Shared: true}}
	}
	c := in.cluster
	out := stacking{stack: dataplane.Stack{
		Blocks: c.self.blocks, Masquerade: in.masquerade.Enabled, MasqueradeExcept: in.masquerade.Except,
	}}
	// Open blocks first: a family's address is that of a closed one only while it has no other.
	for _, block := range slices.Concat(c.openBlocks, c.self.blocks) {
		if !cidr.FirstOfFamily(out.stack.Addresses, block.Addr()).IsValid() {
			out.stack.Addresses = append(out.stack.Addresses, ipam.NodeAddress(block))
		}
	}

	nodeAddresses := append([]netip.Addr{in.underlay.Address, in.underlay.IPv4}, in.underlay.Internal...)
	podRanges := slices.Clone(c.ranges)
	for _, m := range c.members() {
		for _, block := range m.blocks {
			if cidr.Covered(block, c.ranges) {
				continue
			}
			// Another node's bad block must not stop this one.
			if problem := swallows("pod block", block, nodeAddresses); problem != nil && m != c.self {
				out.warnings = append(out.warnings, problem)
				continue
			}
			podRanges = append(podRanges, block)
		}
	}
	for _, prefix := range podRanges {
		if out.problem = swallows("pod range", prefix, nodeAddresses); out.problem != nil {
			return out
		}
		out.route(prefix, netip.Addr{})
	}

	for _, prefix := range in.foreign {
		out.route(prefix, netip.Addr{})
	}

	out.podRanges = slices.Concat(podRanges, in.foreign)

	serviceRanges := slices.Concat(in.serviceRanges, in.services.CIDRs)
	slices.SortFunc(serviceRanges, netipx.ComparePrefix)
	for _, prefix := range slices.Compact(serviceRanges) {
		if problem := swallows("Service range", prefix, nodeAddresses); problem != nil {
			out.warnings = append(out.warnings, problem)
		} else if i := slices.IndexFunc(podRanges, prefix.Overlaps); i >= 0 {
			out.warnings = append(out.warnings, Problemf(v1alpha1.ReasonRangesOverlap, "Service range %s overlaps pod range %s", prefix, podRanges[i]))
		} else {
			out.serviceRanges = append(out.serviceRanges, prefix)
			// From the node's own address, so that its connections to the API server do not hang on ours.
			out.route(prefix, cidr.FirstOfFamily(in.underlay.Internal, prefix.Addr()))
		}
	}
	return out
}

// route leads a range into the pod network, if the node has an address there of its family.
func (out *stacking) route(prefix netip.Prefix, source netip.Addr) {
	own := cidr.FirstOfFamily(out.stack.Addresses, prefix.Addr())
	if own.IsValid() {
		out.stack.Routes = append(out.stack.Routes, dataplane.StackRoute{Prefix: prefix, Source: cmp.Or(source, own)})
	}
}

// swallows says why a range cannot be routed into the pod network without cutting the node off.
func swallows(what string, prefix netip.Prefix, nodeAddresses []netip.Addr) *Problem {
	if i := slices.IndexFunc(nodeAddresses, prefix.Contains); i >= 0 {
		return Problemf(v1alpha1.ReasonRangesOverlap, "%s %s holds the node's own address %s", what, prefix, nodeAddresses[i])
	}
	return nil
}
