package bench

import (
	"slices"

	"sixlane.dev/sixlane/internal/lab/capture"
)

const (
	variantRouted   = "routed"
	variantVXLAN    = "kernel-vxlan"
	variantSRv6     = "srv6"
	variantRoutable = "srv6-routable"

	variantFlannelVXLAN  = "flannel-vxlan"
	variantFlannelHostGW = "flannel-host-gw"

	variantRoutedBig = "routed-big-tcp"
	variantSRv6Big   = "srv6-big-tcp"

	variantTenant      = "srv6-tenant"
	variantManyTenants = "srv6-tenant-1000"

	variantDirect        = "srv6-direct"
	variantService       = "srv6-service"
	variantProxied       = "srv6-kube-proxy"
	variantRoutedProxied = "routed-kube-proxy"
	variantOneOfEach     = "srv6-scale-1"
	variantManyOfEach    = "srv6-scale-10k"

	variantNoWaypoints   = "srv6-0-waypoints"
	variantTwoPlain      = "srv6-2-plain"
	variantTwoCompressed = "srv6-2-compressed"
	variantPlain         = "srv6-4-plain"
	variantCompressed    = "srv6-4-compressed"
	variantLane          = "srv6-4-lane"
)

// variant is one way to carry pod traffic across the underlay.
type variant struct {
	name string
	// install puts the pod network on a rig's nodes, and attaches their pods.
	install func(*rig) error
	serving serving
	path    *path
	lineup  *lineup
	vpp     *vppSetup
	// onRequest leaves it out of a run that names no variants.
	onRequest bool
	// sameSubnetOnly keeps it from the cases that have a router.
	sameSubnetOnly bool
	// bigTCP lets its GSO packets exceed 64 KiB, which those of routed and kernel-vxlan do not.
	bigTCP bool
	// available, if there is one, says why this machine cannot run it.
	available func() error
	// tenants counts the tenant networks on its nodes. With any, the traffic is on one of them.
	tenants int
	// baselines are the variants that it is compared with, beside routed and kernel-vxlan.
	baselines []string
	// tunnel and conntrack, on each node, are what the variant claims, and what its traffic is checked against.
	tunnel    capture.Tunnel
	conntrack [mostNodes]bool
	// overIPv6 is its claim of VXLAN, the one tunnel that runs over either family.
	overIPv6 bool
}

var (
	plainRouting = variant{name: variantRouted, install: installRouted, tunnel: capture.NoTunnel}
	defaultSRv6  = variant{name: variantSRv6, install: installSixlane, tunnel: capture.WithSRH}
)

var variants = slices.Concat([]variant{
	plainRouting,
	{name: variantVXLAN, install: installFlannel, tunnel: capture.VXLAN, conntrack: [mostNodes]bool{true, true}},
	defaultSRv6,
	{name: variantRoutable, install: installRoutableSixlane, tunnel: capture.NoSRH, baselines: []string{variantIPIP}},
}, otherEncapsulations(), []variant{
	{
		name: variantFlannelVXLAN, install: installFlanneld("vxlan"), available: findFlanneld,
		tunnel: capture.VXLAN, conntrack: [mostNodes]bool{true, true},
	},
	{
		name: variantFlannelHostGW, install: installFlanneld("host-gw"), available: findFlanneld, sameSubnetOnly: true,
		tunnel: capture.NoTunnel, conntrack: [mostNodes]bool{true, true},
	},
	withBigTCP(plainRouting, variantRoutedBig),
	withBigTCP(defaultSRv6, variantSRv6Big, variantRoutedBig),
	{name: variantTenant, install: installSixlane, tunnel: capture.WithSRH, tenants: 1, baselines: []string{variantSRv6}},
	{name: variantManyTenants, install: installSixlane, tunnel: capture.WithSRH, tenants: manyNetworks, baselines: []string{variantSRv6}},

	{name: variantDirect, install: installSixlane, tunnel: capture.WithSRH, serving: serving{services: 1, kubeProxy: true, direct: true}},
	{
		name: variantService, install: installSixlane, tunnel: capture.WithSRH, serving: serving{services: 1, kubeProxy: true},
		baselines: []string{variantDirect, variantProxied, variantRoutedProxied},
	},
	{
		name: variantProxied, install: installSixlane, tunnel: capture.WithSRH, conntrack: [mostNodes]bool{true, false},
		serving: serving{services: 1, kubeProxy: true, proxied: true},
	},
	{
		name: variantRoutedProxied, install: installRouted, tunnel: capture.NoTunnel, conntrack: [mostNodes]bool{true, true},
		serving: serving{services: 1, kubeProxy: true},
	},
	{name: variantOneOfEach, install: installSixlane, tunnel: capture.WithSRH, serving: oneOfEach, baselines: []string{variantService}},
	{name: variantManyOfEach, install: installSixlane, tunnel: capture.WithSRH, serving: manyOfEach, baselines: []string{variantOneOfEach}},

	{name: variantNoWaypoints, install: installRoutableSixlane, tunnel: capture.NoSRH, path: &path{}},
	steered(variantTwoPlain, capture.WithSRH, path{waypoints: twoWaypoints}),
	steered(variantTwoCompressed, capture.NoSRH, path{waypoints: twoWaypoints, compressed: true}),
	steered(variantPlain, capture.WithSRH, path{waypoints: fourWaypoints}),
	steered(variantCompressed, capture.NoSRH, path{waypoints: fourWaypoints, compressed: true}),
	steered(variantLane, capture.NoSRH, path{waypoints: fourWaypoints, compressed: true, byLane: true}),
}, chainVariants())

func steered(name string, tunnel capture.Tunnel, p path) variant {
	return variant{name: name, install: installRoutableSixlane, tunnel: tunnel, path: &p, baselines: []string{variantNoWaypoints}}
}

// installRouted is the limit: the underlay knows the pod blocks, and no namespace has a netfilter hook.
func installRouted(r *rig) error {
	for _, n := range r.nodes {
		if err := r.plugPod(n); err != nil {
			return err
		}
		if err := n.do(bringUp(podPort, n.podGateway())); err != nil {
			return err
		}
		if err := r.routeToNode(n.blockIPv4(), n); err != nil {
			return err
		}
	}
	return nil
}
