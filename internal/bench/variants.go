package bench

import "sixlane.dev/sixlane/internal/lab/capture"

const (
	variantRouted   = "routed"
	variantVXLAN    = "kernel-vxlan"
	variantSRv6     = "srv6"
	variantRoutable = "srv6-routable"
)

// variant is one way to carry pod traffic across the underlay.
type variant struct {
	name string
	// install puts the pod network on a rig's nodes, and attaches their pods.
	install func(*rig) error
	// tunnel and conntrack are what the variant claims, and what its traffic is checked against.
	tunnel    capture.Tunnel
	conntrack bool
}

var variants = []variant{
	{name: variantRouted, install: installRouted, tunnel: capture.NoTunnel},
	{name: variantVXLAN, install: installFlannel, tunnel: capture.VXLAN, conntrack: true},
	{name: variantSRv6, install: installSixlane, tunnel: capture.WithSRH},
	{name: variantRoutable, install: installRoutableSixlane, tunnel: capture.NoSRH},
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
