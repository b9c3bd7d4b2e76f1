package v1alpha1

// The annotations by which a Node tells its VPP about the underlay.
const (
	// AnnotationVPPAddresses gives VPP's interface one address of each family at most, such as "fd00:1::11/64, 10.0.1.11/24".
	AnnotationVPPAddresses = "sixlane.dev/vpp-addresses"
	// AnnotationVPPGateways names the routers on that interface, one of each family at most.
	AnnotationVPPGateways = "sixlane.dev/vpp-gateways"
	// AnnotationVPPInterface takes the place of the chart's vpp.interface.
	AnnotationVPPInterface = "sixlane.dev/vpp-interface"
)

// A pod's interface on a Network or a ServiceChain is a memif if its name starts with MemifPrefix.
const (
	MemifPrefix = "memif"
	// AnnotationMemif sets them up, such as "memif1: {layer: L3, role: server, queues: 2, queueSize: 1024}".
	AnnotationMemif = "sixlane.dev/memif"
)
