// Package examples holds the manifests that the demo applies, so that it runs away from the checkout.
package examples

import _ "embed"

// TwoPods is a client on worker1 and a server on worker2.
//
//go:embed two-pods.yaml
var TwoPods string

// ViaR5 is an SRPolicy from worker1 to worker2 through r5.
//
//go:embed via-r5.yaml
var ViaR5 string

// VideoLane is a second pod on worker1, and then a protected Lane of the lowest latency for it.
//
//go:embed video-lane.yaml
var VideoLane string

// The VPN gateway: its Networks and BGPPeer, its pods and Service, and the script that its client runs.
var (
	//go:embed vpn-gateway/networks.yaml
	GatewayNetworks string
	//go:embed vpn-gateway/workloads.yaml
	GatewayWorkloads string
	//go:embed vpn-gateway/client.sh
	GatewayClient string
)

// The service chain: the ServiceChain, its pods, one more function, and the ServiceChain with a hop for that.
var (
	//go:embed chain/chain.yaml
	Chain string
	//go:embed chain/workloads.yaml
	ChainWorkloads string
	//go:embed chain/meter.yaml
	ChainMeter string
	//go:embed chain/metered-chain.yaml
	MeteredChain string
)
