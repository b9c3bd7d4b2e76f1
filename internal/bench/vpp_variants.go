package bench

import (
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/lab/capture"
)

const (
	variantEBPF = "ebpf"

	variantMemif          = "memif"
	variantMemifInterrupt = "memif-interrupt"
	variantMemifServices  = "memif-services"
	variantMemifPoliced   = "memif-policed"
	variantMemifSRv6      = "memif-default-srv6"
	variantMemifIPIP      = "memif-default-ipip"
	variantByHand         = "by-hand"
	variantByHandBare     = "by-hand-bare"

	variantPacket     = "af-packet"
	variantPacketSRv6 = "af-packet-default-srv6"
	variantPacketIPIP = "af-packet-default-ipip"

	vppTenant dataplane.Network = 1
)

// vppSetup is what a variant's VPPs do.
type vppSetup struct {
	// memif has one VPP, whose pods and uplink are memifs. Otherwise each node has one, with af_packet throughout.
	memif   bool
	mode    config.VPPMode
	network dataplane.Network
	// service is one that the network has, and that the traffic does not use. policed isolates the pods.
	service, policed bool
	// byHand does without the data plane, and bare also without its checks of sources.
	byHand, bare bool
	// nodes are some of VPP's that the variant claims its packets pass.
	nodes []string
}

const nodeURPF, nodeCNAT, nodeACL = "ip4-rx-urpf-strict", "cnat-input-ip4", "acl-plugin-in-ip4-fa"

// vppVariants keeps the VPPs on one CPU.
func vppVariants(cpu int) []variant {
	on := func(name string, tunnel capture.Tunnel, setup vppSetup, baselines ...string) variant {
		if !setup.bare {
			setup.nodes = append(setup.nodes, nodeURPF)
		}
		return variant{name: name, install: func(r *rig) error { return r.installVPP(cpu) }, vpp: &setup, tunnel: tunnel, baselines: baselines}
	}
	const polling, srh, tenant = config.ModePolling, capture.WithSRH, vppTenant
	return []variant{
		{name: variantEBPF, install: installSixlaneWithNeighbor, tunnel: srh},
		on(variantMemif, srh, vppSetup{memif: true, mode: polling, network: tenant}, variantEBPF, variantByHand, variantByHandBare),
		on(variantMemifInterrupt, srh, vppSetup{memif: true, network: tenant}, variantEBPF, variantMemif),
		on(variantMemifServices, srh, vppSetup{memif: true, mode: polling, network: tenant, service: true, nodes: []string{nodeCNAT}}, variantEBPF, variantMemif),
		on(variantMemifPoliced, srh, vppSetup{memif: true, mode: polling, network: tenant, policed: true, nodes: []string{nodeACL}}, variantEBPF, variantMemif),
		on(variantByHand, srh, vppSetup{memif: true, byHand: true}),
		on(variantByHandBare, srh, vppSetup{memif: true, byHand: true, bare: true}),
		// Only the default network takes IP-in-IP.
		on(variantMemifSRv6, srh, vppSetup{memif: true, mode: polling}, variantMemifIPIP),
		on(variantMemifIPIP, capture.IPIP, vppSetup{memif: true, mode: polling}),
		on(variantPacket, srh, vppSetup{network: tenant}, variantEBPF),
		on(variantPacketSRv6, srh, vppSetup{}, variantEBPF, variantPacketIPIP),
		on(variantPacketIPIP, capture.IPIP, vppSetup{}),
	}
}

func (v variant) hasMemifs() bool { return v.vpp != nil && v.vpp.memif }

// installSixlaneWithNeighbor is srv6, with a second pod on the client's node.
func installSixlaneWithNeighbor(r *rig) error {
	if err := installSixlane(r); err != nil {
		return err
	}
	if err := r.createNamespace(&r.neighbor.namespace); err != nil {
		return err
	}
	return r.nodes[0].do(func() error {
		attached, err := r.nodes[0].attach("neighbor", r.neighbor.namespace)
		if err == nil {
			r.neighbor.address, err = ipv4Of(attached)
		}
		return err
	})
}
