//go:build interop

package seg6

import (
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/guest"
)

const (
	// linux is the name of the guest's Node.
	linux = "linux"
	// tap is the gateway's interface to the guest.
	tap      = "to-linux"
	echoPort = 7
)

// The gateway routes the guest's node address to it, so that the guest may serve it as a SID or hold it as an address.
var (
	gatewayOnTap = netip.MustParseAddr("fd00:20::1")
	linuxOnTap   = netip.MustParseAddr("fd00:20::2")
	linuxAddress = netip.MustParseAddr("fd00:21::1")
)

// linuxsUN is the locator that the guest has as a router, and uN stands for its first address among the names of nodes.
var linuxsUN = netip.MustParsePrefix("5f00:0:9::/48")

const uN = "uN"

// peer is a guest that has joined the cluster as a node, with Linux's own seg6 for its data plane.
// Its one pod is a network namespace with an echo server.
type peer struct {
	*guest.Guest
	pod []netip.Addr
}

func startPeer(t *testing.T) peer {
	p := peer{Guest: bootBehindGateway(t)}
	share := harness.RegisterNode(t, linux)
	locator, err := srv6.ParseLocator(string(share.DataPlanes[0].Locator))
	harness.Must(t, err)
	for _, block := range share.PodBlocks {
		p.pod = append(p.pod, netip.MustParsePrefix(string(block)).Addr().Next().Next())
	}
	p.startPod(t)
	p.serve(t, locator)
	publish(t, locator)
	routeLocators(t)
	return p
}

func bootBehindGateway(t *testing.T) *guest.Guest {
	gateway := harness.Host(t, topology.Outside)
	device := guest.TapIn(t, gateway, tap)
	gateway.Run(t, "ip", "address", "add", gatewayOnTap.String()+"/64", "dev", tap, "nodad")
	gateway.Run(t, "ip", "route", "add", linuxAddress.String(), "via", linuxOnTap.String())

	ip, err := exec.LookPath("ip") // busybox's knows no seg6
	harness.Must(t, err)
	g := guest.Start(t, guest.Options{Taps: []*os.File{device}, Modules: []string{"veth", "vrf"}, Programs: map[string]string{"ip": ip}})
	g.Must(t, `
		sysctl -w net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
		sysctl -w net.ipv6.conf.default.accept_dad=0 net.ipv6.conf.eth0.accept_dad=0
		ip link set eth0 up
		ip address add %s/64 dev eth0
		ip route add ::/0 via %s
		ip sr tunsrc set %s`, linuxOnTap, gatewayOnTap, linuxAddress)
	return g
}

// startPod also makes table 100 lead to the pod. End.DT4 wants that table to be a VRF's, in strict mode.
func (p peer) startPod(t *testing.T) {
	p.Must(t, `
		sysctl -w net.vrf.strict_mode=1
		ip link add pods up type vrf table 100
		ip netns add pod
		ip link add to-pod up type veth peer eth0 netns pod
		ip address add 169.254.0.1/32 dev to-pod
		ip address add fe80::1/64 dev to-pod
		ip route add %[1]s dev to-pod table 100
		ip route add %[2]s dev to-pod table 100

		ip netns exec pod sysctl -w net.ipv6.conf.eth0.accept_dad=0
		ip -n pod link set eth0 up
		ip -n pod address add %[1]s dev eth0
		ip -n pod address add %[2]s dev eth0
		ip -n pod route add 0.0.0.0/0 via 169.254.0.1 dev eth0 onlink
		ip -n pod route add ::/0 via fe80::1 dev eth0
		ip netns exec pod nc -ll -p %[3]d -e cat >/dev/null 2>&1 &`,
		harness.IPv4.Pick(p.pod), harness.IPv6.Pick(p.pod), echoPort)
}

func (p peer) serve(t *testing.T, locator srv6.Locator) {
	sids := locator.SIDs()
	for _, behavior := range []srv6.Behavior{srv6.EndDT4, srv6.EndDT6} {
		p.Must(t, "ip route add %s encap seg6local action %s vrftable 100 dev pods", sids[behavior], behavior)
	}
	for _, sid := range []netip.Addr{sids[srv6.End], linuxAddress} {
		p.serveEnd(t, sid)
	}
}

func (p peer) serveEnd(t *testing.T, sid netip.Addr) {
	p.Must(t, "ip route add %s encap seg6local action End dev eth0", sid)
}

// serveNextCSID serves a router's uN, of one CSID, and gives the node's End SID, of two, the same flavour.
func (p peer) serveNextCSID(t *testing.T) {
	harness.Host(t, topology.Outside).Run(t, "ip", "route", "replace", linuxsUN.String(), "via", linuxOnTap.String())
	p.Must(t, `
		ip route replace %s encap seg6local action End flavors next-csid lblen 32 nflen 16 dev eth0
		ip route replace %s/64 encap seg6local action End flavors next-csid lblen 32 nflen 32 dev eth0`, linuxsUN, endsOf(t, linux)[0])
}

// publish reports the SIDs.
func publish(t *testing.T, locator srv6.Locator) {
	plane := v1alpha1.DataPlane{
		Name: v1alpha1.DataPlaneEBPF, Locator: v1alpha1.CIDR(locator.String()), Address: v1alpha1.IPv6Address(linuxAddress.String()),
	}
	for behavior, sid := range locator.SIDs() {
		plane.SIDs = append(plane.SIDs, v1alpha1.SID{Address: v1alpha1.IPv6Address(sid.String()), Behavior: v1alpha1.Behavior(behavior.String())})
	}
	harness.PublishNode(t, linux, plane)
}

// routeLocators has the gateway route every locator, since a waypoint needs a route under either form of tunnel.
func routeLocators(t *testing.T) {
	gateway := harness.Host(t, topology.Outside)
	route := func(node string, via netip.Addr) {
		gateway.Run(t, "ip", "route", "replace", string(harness.SRNode(t, node).DataPlanes[0].Locator), "via", via.String())
	}
	route(linux, linuxOnTap)
	for _, node := range harness.Nodes {
		route(node, addressOf(t, node))
	}
}

// steer has Linux encapsulate what its pod sends to an address, in packets of up to podMTU.
func (p peer) steer(t *testing.T, to netip.Addr, mode mode, segments []netip.Addr, podMTU int) {
	p.Must(t, `
		ip route replace %s encap seg6 mode %s segs %s dev eth0
		ip -n pod link set eth0 mtu %d`, to, mode.linux, commaSeparated(segments), podMTU)
}

// checksumErrors counts the TCP segments that the guest's pod has refused.
func (p peer) checksumErrors(t *testing.T) string {
	return p.Must(t, `ip netns exec pod cat /proc/net/snmp |
		awk '$1 == "Tcp:" { if (column) print $column; for (i = 1; i <= NF; i++) if ($i == "InCsumErrors") column = i }'`)
}

func commaSeparated(addresses []netip.Addr) string {
	var texts []string
	for _, address := range addresses {
		texts = append(texts, address.String())
	}
	return strings.Join(texts, ",")
}
