package lab

import (
	"context"
	"net/netip"

	"k8s.io/client-go/tools/cache"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// localSIDMetric marks the routes that lead a node's localsids to its VPP. They outrank those to its kernel.
const localSIDMetric = 602

// KeepLocalSIDsRouted is KeepLocatorsRouted for the backbone's prefixes behind the nodes, where VPP has the default network.
func (l *Lab) KeepLocalSIDsRouted(ctx context.Context) error {
	return l.followSRNodes(ctx, func(store cache.Store) error { return l.routeLocalSIDs(locatorsIn(store)) })
}

func (l *Lab) routeLocalSIDs(locators map[nodePlane]netip.Prefix) error {
	return inParallel(l.routers(), func(router topology.Host) error {
		wanted := nextHops{}
		for _, link := range l.Topology.LinksOf(router.Name) {
			plane := nodePlane{link.A.Host, v1alpha1.DataPlaneVPP}
			if _, runsVPP := locators[plane]; runsVPP {
				for _, route := range link.B.Routes {
					wanted[route.To] = l.addressOf(plane)
				}
			}
		}
		return l.inHost(router.Name, func() error { return wanted.apply(localSIDMetric) })
	})
}
