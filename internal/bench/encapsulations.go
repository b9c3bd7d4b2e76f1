package bench

import (
	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab/capture"
)

const (
	variantIPIP      = "ipip"
	variantOurVXLAN  = "vxlan"
	variantOurVXLAN6 = "vxlan6"
	variantNone      = "none"

	// crossSubnet follows the name of a variant that encapsulates only between subnets.
	crossSubnet = "-cross-subnet"
)

// otherEncapsulations are Sixlane's, beside SRv6.
func otherEncapsulations() []variant {
	return []variant{
		{name: variantIPIP, install: installEncapsulation(v1alpha1.TunnelIPIP, ""), tunnel: capture.IPIP},
		{name: variantOurVXLAN, install: installEncapsulation(v1alpha1.TunnelVXLAN, v1alpha1.FamilyIPv4), tunnel: capture.VXLAN},
		{name: variantOurVXLAN6, install: installEncapsulation(v1alpha1.TunnelVXLAN, v1alpha1.FamilyIPv6), tunnel: capture.VXLAN, overIPv6: true},
		{name: variantNone, install: installUnencapsulated, tunnel: capture.NoTunnel},
		// Between subnets these would be their plain twins, and within one they all take the same path.
		onlyAcrossSubnets(v1alpha1.TunnelSRv6, false), onlyAcrossSubnets(v1alpha1.TunnelIPIP, true), onlyAcrossSubnets(v1alpha1.TunnelVXLAN, true),
	}
}

func installEncapsulation(tunnel v1alpha1.Tunnel, vxlanOver v1alpha1.Family) func(*rig) error {
	values := config.Default()
	values.Encapsulation, values.VXLAN.Family = tunnel, vxlanOver
	return func(r *rig) error { return r.runSixlane(values) }
}

// installUnencapsulated has routers know the pod blocks, as routed's do. In one subnet Sixlane needs no help.
func installUnencapsulated(r *rig) error {
	values := config.Default()
	values.Encapsulation, values.Pods.Routable = v1alpha1.TunnelNone, !r.sameSubnet
	if values.Pods.Routable {
		for _, n := range r.nodes {
			if err := r.routeToNode(n.blockIPv4(), n); err != nil {
				return err
			}
		}
	}
	return r.runSixlane(values)
}

func onlyAcrossSubnets(tunnel v1alpha1.Tunnel, onRequest bool) variant {
	values := config.Default()
	values.Encapsulation, values.CrossSubnet = tunnel, true
	return variant{
		name: string(tunnel) + crossSubnet, install: func(r *rig) error { return r.runSixlane(values) },
		tunnel: capture.NoTunnel, sameSubnetOnly: true, onRequest: onRequest,
	}
}
