//go:build interop

package seg6

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// testEndDX2 makes Linux the last hop of a chain of Ethernet. It can put only what it routes into a tunnel, so ARP goes one way.
func (b bed) testEndDX2(t *testing.T) {
	const sid, farMAC = "5f00:0:3000:fc01::", "02:5f:11:22:33:44"
	far := b.family.Pick(harness.Addresses("172.16.9.9", "fd00:172:9::9"))
	chain := harness.NewChain(t, "wire", fmt.Sprintf(`{payload: Ethernet, cidrs: [172.16.9.0/24, "fd00:172:9::/64"], hops: [{name: linux, remote: [{sid: "%s", via: "%s"}]}]}`, sid, linuxAddress))
	harness.Create(t, chain)
	client := harness.StartPods(t, harness.NewClient("on-wire", worker1, "wire@eth1"))[0].On(t, "eth1")
	wiring := &v1alpha1.ChainWiring{ObjectMeta: metav1.ObjectMeta{Name: "default.wire"}}
	harness.Must(t, harness.Refresh(t, wiring))
	near, nearMAC := client.Address(b.family), client.Link(t, "eth1").Attrs().HardwareAddr.String()

	b.peer.Must(t, `
		ip link add wire address %[1]s up type veth peer eth1 address %[2]s mtu 1300 netns pod
		ip netns exec pod sysctl -w net.ipv6.conf.eth1.accept_dad=0
		ip -n pod link set eth1 up
		ip -n pod address add %[3]s dev eth1
		ip -n pod route add %[4]s dev eth1
		ip route replace %[5]s encap seg6local action End.DX2 oif wire dev eth0
		ip route replace %[4]s encap seg6 mode l2encap segs %[6]s,%[7]s dev eth0`,
		nearMAC, farMAC, far, near, sid, addressOf(t, worker1), wiring.Spec.Members[0].Out)
	t.Cleanup(func() { b.peer.Must(t, "ip link del wire") })

	harness.Eventually(t, "the client's broadcast to arrive", func() error {
		_, _ = client.Try("ping", "-c", "1", "-W", "1", far.String()) // only to have it ask
		if neighbors := b.peer.Must(t, "ip -n pod neighbour show dev eth1"); !strings.Contains(neighbors, nearMAC) {
			return errors.New(neighbors)
		}
		return nil
	})
	client.Run(t, "ip", "neighbour", "replace", far.String(), "lladdr", farMAC, "dev", "eth1", "nud", "permanent")
	b.peer.Must(t, "ip -n pod neighbour replace %s lladdr %s dev eth1 nud permanent", near, nearMAC)
	harness.Must(t, ping(client, far, 1200, 10))
	harness.Must(t, client.Echo("tcp", netip.AddrPortFrom(far, echoPort), 1000))
}
