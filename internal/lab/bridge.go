package lab

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// With cni.secondary the pods' primary network is as plain as can be: the reference bridge plugin with a subnet on
// each node, static routes between the nodes, and masquerading of what leaves the pod ranges.

func (l *Lab) bridgeSubnets(node string) []netip.Prefix {
	return primaryFirst(l, l.Options.Site.podSubnets(slices.IndexFunc(l.nodes(), func(host topology.Host) bool { return host.Name == node })))
}

// routeBetweenBridges needs the nodes to share a link, with addresses of both families.
func routeBetweenBridges(network *topology.Topology, site Site) {
	nodes := network.WithRole(topology.Node)
	for number, owner := range nodes {
		for family, subnet := range site.podSubnets(number) {
			route := topology.Route{To: subnet, Via: network.Addresses(owner.Name)[family]}
			for _, node := range nodes {
				if node.Name != owner.Name {
					network.AddUplinkRoute(node.Name, route)
				}
			}
		}
	}
}

func (l *Lab) masqueradeBridge(ctx context.Context, node string) error {
	if !l.Options.Values.secondary() {
		return nil
	}
	rules, err := render("bridge.nft", l.Options.Site.podRanges())
	if err != nil {
		return err
	}
	if err := runQuietly(l.Command(ctx, node, "nft", rules)); err != nil {
		return fmt.Errorf("masquerading the pods of %s: %w", node, err)
	}
	return nil
}
