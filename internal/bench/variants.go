package bench

import "sixlane.dev/sixlane/internal/lab/capture"

const (
	variantRouted   = "routed"
	variantVXLAN    = "kernel-vxlan"
	variantSRv6     = "srv6"
	variantRoutable = "srv6-routable"

	variantTenant      = "srv6-tenant"
	variantManyTenants = "srv6-tenant-1000"

	variantDirect        = "srv6-direct"
	variantService       = "srv6-service"
	variantProxied       = "srv6-kube-proxy"
	variantRoutedProxied = "routed-kube-proxy"
	variantOneOfEach     = "srv6-scale-1"
	variantManyOfEach    = "srv6-scale-10k"

	variantNoWaypoints = "srv6-0-waypoints"
	variantPlain       = "srv6-4-plain"
	variantCompressed  = "srv6-4-compressed"
	variantLane        = "srv6-4-lane"
)

// variant is one way to carry pod traffic across the underlay.
type variant struct {
	name string
	// install puts the pod network on a rig's nodes, and attaches their pods.
	install func(*rig) error
	serving serving
	headend *headend
	lineup  *lineup
	// onRequest leaves it out of a run that names no variants.
	onRequest bool
	// tenants counts the tenant networks on its nodes. With any, the traffic is on one of them.
	tenants int
	// baselines are the variants that it is compared with, beside routed and kernel-vxlan.
	baselines []string
	// tunnel and conntrack, on each node, are what the variant claims, and what its traffic is checked against.
	tunnel    capture.Tunnel
	conntrack [mostNodes]bool
}

var variants = append([]variant{
	{name: variantRouted, install: installRouted, tunnel: capture.NoTunnel},
	{name: variantVXLAN, install: installFlannel, tunnel: capture.VXLAN, conntrack: [mostNodes]bool{true, true}},
	{name: variantSRv6, install: installSixlane, tunnel: capture.WithSRH},
	{name: variantRoutable, install: installRoutableSixlane, tunnel: capture.NoSRH},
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

	{name: variantNoWaypoints, install: installRoutableSixlane, tunnel: capture.NoSRH, headend: &headend{firstSegment: "5f00:0:1002:e004::"}},
	steered(variantPlain, capture.WithSRH, headend{firstSegment: "5f00:0:1::"}),
	steered(variantCompressed, capture.NoSRH, headend{compressed: true, firstSegment: "5f00:0:1:2:3:4:1002:e004"}),
	steered(variantLane, capture.NoSRH, headend{compressed: true, byLane: true, firstSegment: "5f00:0:1:2:3:4:1002:e004"}),
}, chainVariants()...)

func steered(name string, tunnel capture.Tunnel, how headend) variant {
	how.waypoints = true
	return variant{name: name, install: installRoutableSixlane, tunnel: tunnel, headend: &how, baselines: []string{variantNoWaypoints}}
}

// installRouted is the limit: the router knows the pod blocks, and no namespace has a netfilter hook.
func installRouted(r *rig) error {
	for _, n := range r.nodes {
		if err := r.plugPod(n); err != nil {
			return err
		}
		if err := n.do(bringUp(podPort, n.podGateway())); err != nil {
			return err
		}
		if err := r.router.do(addRoute(n.blockIPv4(), n.ipv4().Addr())); err != nil {
			return err
		}
	}
	return nil
}
