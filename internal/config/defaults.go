package config

import (
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// Where the agent keeps things on its node. Its container sees them at the same paths.
const (
	// StateDir outlives a reboot, and holds the address leases and the last that was heard.
	StateDir = "/var/lib/sixlane"
	// PinDir holds the data plane's maps and links.
	PinDir = "/sys/fs/bpf/sixlane"
	// VPPDir has VPP's sockets: api.sock, stats.sock and cli.sock.
	VPPDir = "/run/sixlane/vpp"
)

// Default returns the chart's default values.
func Default() Config {
	return Config{
		ControlPlane:  ControlPlaneKubernetes,
		BGP:           BGP{ASN: 64512, ListenPort: bgp.Port, Mesh: MeshFull},
		Encapsulation: v1alpha1.TunnelSRv6,
		VXLAN:         VXLAN{Port: 4789},
		DataPlane:     v1alpha1.DataPlaneEBPF,
		VPP:           VPP{Interface: "eth1", Driver: DriverAFPacket, Mode: ModeInterrupt, MTU: 1500, PodInterfaces: PodsAuto},
		Pods: Pods{
			CIDRs:     []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00:244::/56")},
			BlockSize: BlockSize{IPv4: 24, IPv6: 112},
			HoldTime:  metav1.Duration{Duration: 5 * time.Minute},
		},
		Locators:    Locators{Block: netip.MustParsePrefix("5f00::/32"), FirstNode: srv6.FirstNode, LastNode: srv6.LastNode},
		Compression: Compression{Enabled: true},
		Liveness: Liveness{
			Enabled: true, Interval: metav1.Duration{Duration: 10 * time.Millisecond}, FastLists: 16,
			Misses: 3, HoldTime: metav1.Duration{Duration: 5 * time.Second},
		},
		MaxSegments: 6,
		Masquerade:  Masquerade{Enabled: true},
		CNI:         CNI{Version: "1.0.0", BinDir: "/opt/cni/bin", ConfDir: "/etc/cni/net.d", NetnsDir: "/var/run/netns", Portmap: true, Bandwidth: true},
		Chains:      Chains{NSMAnnotations: true},
		Limits: Limits{
			Flows: 65536, Routes: 65536, TenantRoutes: 262144, Policies: 16384, Services: 65536, Backends: 131072, Affinities: 16384, Rules: 262144,
		},
	}
}
