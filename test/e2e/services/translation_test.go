package services

import (
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestOnlyAProxiedFlowEntersTheStack(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		for _, network := range networks {
			balanced, proxied := b.client.Dial(t, network, peer.balanced.Address(family)), b.client.Dial(t, network, peer.proxied.Address(family))
			expectAllToWork(t, balanced, proxied)
			harness.Equal(t, "conntrack has the balanced flow over "+network, conntrackHas(t, balanced), false)
			harness.Equal(t, "conntrack has the proxied flow over "+network, conntrackHas(t, proxied), true)
		}
	})
}

func conntrackHas(t *testing.T, connection net.Conn) bool {
	t.Helper()
	from, to := harness.LocalAddress(connection), netip.MustParseAddrPort(connection.RemoteAddr().String())
	family := harness.Choose[netlink.InetFamily](harness.FamilyOf(to.Addr()), unix.AF_INET, unix.AF_INET6)
	flows := onNode(t, func() ([]*netlink.ConntrackFlow, error) {
		return netlink.ConntrackTableList(netlink.ConntrackTable, family)
	})
	return slices.ContainsFunc(flows, func(flow *netlink.ConntrackFlow) bool {
		sent := flow.Forward
		return sent.SrcIP.Equal(from.Addr().AsSlice()) && sent.SrcPort == from.Port() && sent.DstIP.Equal(to.Addr().AsSlice())
	})
}

var noChecksumOffload = map[string]bool{"tx-checksum-ip-generic": false, "rx-checksum": false}

// With offload, a checksum is never finished on a veth, and so never found wrong.
func TestTranslationKeepsChecksumsRight(t *testing.T) {
	b := newBed(t)
	t.Run("finished in the pods", func(t *testing.T) {
		pods := []backend{b.client, b.local, b.remote}
		for _, pod := range pods {
			pod.SetFeatures(t, harness.PodInterface, noChecksumOffload)
		}
		for _, peer := range pods {
			t.Run(peer.Object.Name, func(t *testing.T) { b.expectRightChecksums(t, peer) })
		}
	})
	t.Run("finished on the uplinks", func(t *testing.T) {
		for _, node := range []string{here, there} {
			harness.Host(t, node).SetFeatures(t, topology.Uplink, noChecksumOffload)
		}
		b.expectRightChecksums(t, b.remote)
	})
}

func (b bed) expectRightChecksums(t *testing.T, peer backend) {
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		captures := []*harness.Capture{b.client.Capture(t, harness.PodInterface), peer.Capture(t, harness.PodInterface)}
		to := peer.balanced.Address(family)
		harness.Must(t, harness.Exchange(b.client.Dial(t, "tcp", to), bulk))
		// A datagram is sent once, so its echo is proof enough. TCP would hide a fault that spoils only some segments.
		for _, size := range []int{1, 1000, largeDatagram, 60000} {
			harness.Must(t, b.client.Echo("udp", to, size))
		}
		for _, capture := range captures {
			segments := capture.Await(t, 1, func(p harness.Packet) bool {
				return !p.Outgoing && p.Protocol == layers.IPProtocolTCP && (p.Source == to.Addr() || p.Source == b.client.Address(family))
			})
			harness.Equal(t, "segments with a wrong checksum", len(slices.DeleteFunc(segments, harness.Packet.ChecksumIsRight)), 0)
		}
	})
}
