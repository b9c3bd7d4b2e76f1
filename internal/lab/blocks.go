package lab

import (
	"context"
	"net/netip"

	"k8s.io/client-go/tools/cache"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// blockMetric marks the routes to pod blocks.
const blockMetric = 601

// KeepBlocksRouted is KeepLocatorsRouted for pod blocks.
func (l *Lab) KeepBlocksRouted(ctx context.Context) error {
	return l.followSRNodes(ctx, func(store cache.Store) error {
		blocks := map[string][]netip.Prefix{}
		for _, object := range store.List() {
			node := object.(*v1alpha1.SRNode)
			blocks[node.Name] = cidr.Parse(node.Spec.PodBlocks)
		}
		return l.routeBlocks(blocks)
	})
}

// routeBlocks gives the gateway a route to each node's blocks. The backbone has no gateway.
func (l *Lab) routeBlocks(blocks map[string][]netip.Prefix) error {
	if l.Topology.Border().Name != topology.Outside {
		return nil
	}
	wanted := nextHops{}
	for _, node := range l.nodes() {
		for _, address := range l.Topology.Addresses(node.Name) {
			for _, block := range cidr.OfFamily(blocks[node.Name], address) {
				wanted[block] = address
			}
		}
	}
	return l.inHost(topology.Outside, func() error { return wanted.apply(blockMetric) })
}
