//go:build interop

// Package overlays proves with packets that Linux's own IP-in-IP and VXLAN devices agree with Sixlane. A guest behind the
// gateway joins the cluster as a node.
package overlays

import (
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/guest"
)

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "interop-overlays", IPv4Primary: true})
}

const (
	linux, tap = "linux", "to-linux"
	// theirMAC is the one to which Sixlane addresses the frames inside VXLAN.
	theirMAC = "02:5f:00:00:00:01"
)

func TestLinuxsOwnDevicesAgree(t *testing.T) {
	const vxlan = `
		ip link add tunnel4 address ` + theirMAC + ` up type vxlan id 0 dstport 4789 nolearning `
	const neighbors = `
		ip neighbour add %[1]s dev tunnel4 lladdr 02:00:00:00:00:99
		ip neighbour add %[2]s dev tunnel4 lladdr 02:00:00:00:00:99
		ip route add %[1]s dev tunnel4
		ip route add %[2]s dev tunnel4`
	for _, test := range []struct {
		name   string
		values []string
		tunnel v1alpha1.Tunnel
		mtu    int
		// devices leads to the pod's two addresses on worker1.
		devices string
	}{
		{"ipip and sit", []string{"encapsulation=ipip"}, "ipip", 1480, `
			ip link add tunnel4 up type ipip local 10.0.20.2 remote 10.0.0.11
			ip link add tunnel6 up type sit local 10.0.20.2 remote 10.0.0.11
			ip route add %s dev tunnel4
			ip route add %s dev tunnel6`},
		{"vxlan over IPv4", []string{"encapsulation=vxlan"}, "vxlan", 1450, vxlan + `local 10.0.20.2 remote 10.0.0.11 dev eth0 udpcsum` + neighbors},
		{
			"vxlan over IPv6", []string{"encapsulation=vxlan", "vxlan.family=IPv6"}, "vxlan", 1430,
			vxlan + `local fd00:20::2 remote fd00:10::11 dev eth0 udp6zerocsumrx` + neighbors,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			// The guest joins afterwards, since a rollout would wait for an agent on it.
			harness.Must(t, harness.Lab(t).Install(t.Context(), test.values...))
			harness.AwaitValue(t, "the pod MTU", int32(test.mtu), func() int32 { return harness.Report(t, topology.Worker1).PodMTU })
			client := harness.StartPods(t, harness.NewPod("client", topology.Worker1))[0]
			g, addresses := join(t, test.tunnel)
			g.Must(t, test.devices, client.Address(harness.IPv4), client.Address(harness.IPv6))
			server := client.Serve(t, harness.EchoPort)

			harness.EachFamily(t, func(t *testing.T, family harness.Family) {
				theirs := netip.AddrPortFrom(family.Pick(addresses), harness.EchoPort)
				wire := harness.Host(t, topology.Outside).Capture(t, tap)
				client.Reach(t, theirs)
				harness.Must(t, client.Echo("tcp", theirs, 1<<20))
				client.Run(t, "ping", "-c", "2", "-i", "0.2", "-M", "do", "-s", strconv.Itoa(test.mtu-harness.Choose(family, 28, 48)), theirs.Addr().String())
				g.Must(t, "ping -c 2 -s 4000 -I %s %s", theirs.Addr(), server.Address(family).Addr())
				for _, packet := range wire.Await(t, 1, harness.To(theirs)) {
					if len(packet.Outer) != 1 || (packet.Outer[0].VNI != nil) != (test.tunnel == v1alpha1.TunnelVXLAN) {
						t.Fatalf("a packet went in %+v", packet.Outer)
					}
				}
			})
		})
	}
}

// join boots a guest that has an echo server on the second address of each of its blocks.
func join(t *testing.T, tunnel v1alpha1.Tunnel) (*guest.Guest, []netip.Addr) {
	gateway := harness.Host(t, topology.Outside)
	device := guest.TapIn(t, gateway, tap)
	gateway.Run(t, "sh", "-c", "ip address add fd00:20::1/64 dev $0 nodad && ip address add 10.0.20.1/24 dev $0", tap)
	ip, err := exec.LookPath("ip") // busybox's knows no VXLAN
	harness.Must(t, err)
	g := guest.Start(t, guest.Options{Taps: []*os.File{device}, Modules: []string{"ipip", "sit", "vxlan"}, Programs: map[string]string{"ip": ip}})

	share := harness.RegisterNode(t, linux)
	var addresses []netip.Addr
	for _, block := range cidr.Parse(share.PodBlocks) {
		addresses = append(addresses, block.Addr().Next().Next())
	}
	g.Must(t, `
		sysctl -w net.ipv6.conf.default.accept_dad=0 net.ipv6.conf.eth0.accept_dad=0
		ip link set eth0 up
		ip link set lo up
		ip address add 10.0.20.2/24 dev eth0
		ip address add fd00:20::2/64 dev eth0
		ip route add 10.0.0.0/24 via 10.0.20.1
		ip route add fd00:10::/64 via fd00:20::1
		ip address add %s dev lo
		ip address add %s dev lo
		nc -ll -p %d -e cat >/dev/null 2>&1 &`, addresses[0], addresses[1], harness.EchoPort)

	plane := share.DataPlanes[0]
	plane.Address, plane.IPv4Address = "fd00:20::2", "10.0.20.2"
	plane.Reception = v1alpha1.Reception{Encapsulation: tunnel, Supports: []v1alpha1.Tunnel{tunnel}, VXLANPort: 4789}
	harness.PublishNode(t, linux, plane)
	return g, addresses
}
