package services

import (
	"fmt"
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestPodToPod(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		expectEcho(t, b.client.Place, peer.server.Address(family), peer.server, b.client.Address(family))
		harness.Must(t, b.client.Echo("tcp", peer.server.Address(family), bulk))
	})
}

func TestNodeToPod(t *testing.T) {
	b, node := newBed(t), harness.Host(t, here)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		to := peer.server.Address(family)
		expectEcho(t, node, to, peer.server, harness.PodNetworkAddress(t, here, family))
		harness.Must(t, node.Echo("tcp", to, bulk))

		t.Run("from a socket bound to the uplink", func(t *testing.T) {
			for _, network := range networks {
				harness.Must(t, harness.Exchange(node.DialFrom(t, network, node.At(family, 0), to), 1000))
			}
		})
	})
}

func TestPodToEveryNode(t *testing.T) {
	b := newBed(t)
	const port = 7007
	for _, name := range harness.Nodes {
		t.Run(name, func(t *testing.T) {
			harness.EachFamily(t, func(t *testing.T, family harness.Family) {
				node := harness.Host(t, name)
				node.Addresses = addressesOf(t, name, family)
				server := node.Serve(t, port)

				// Another node's uplink is outside the pod network.
				overUplink := harness.Host(t, here).Address(family)
				if name == here {
					overUplink = b.client.Address(family)
				}
				for i, seenAs := range []netip.Addr{overUplink, b.client.Address(family)} {
					to := netip.AddrPortFrom(node.Addresses[i], port)
					expectEcho(t, b.client.Place, to, server, seenAs)
					harness.Must(t, b.client.Echo("tcp", to, bulk))
				}
			})
		})
	}
}

func TestPodToOutsideIsMasqueraded(t *testing.T) {
	b, internet := newBed(t), harness.Host(t, topology.Outside)
	gateway, err := harness.Lab(t).Topology.Host(topology.Outside)
	harness.Must(t, err)
	internet.Addresses = gateway.Loopback
	server := internet.Serve(t, harness.EchoPort)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		expectEcho(t, b.client.Place, server.Address(family), server, harness.Host(t, here).Address(family))
		harness.Must(t, b.client.Echo("tcp", server.Address(family), bulk))
		expectLargeDatagramFromAHost(t, b.client.Place, server.Address(family))
	})
}

// Such a pod's GSO packets are in one tunnel already, and the kernel records only one.
func TestPodsRunTheirOwnVXLAN(t *testing.T) {
	b := newBed(t)
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		near := joinVXLAN(t, b.client.Pod, peer.Address(family), 1)
		server := joinVXLAN(t, peer.Pod, b.client.Address(family), 2).Serve(t, harness.EchoPort)
		for _, inner := range harness.Families {
			harness.Must(t, near.Echo("tcp", server.Address(inner), bulk))
		}
	})
}

// joinVXLAN returns the pod as it is on the overlay, where it is the host of that number.
func joinVXLAN(t *testing.T, pod harness.Pod, remote netip.Addr, number int) harness.Place {
	t.Helper()
	overlay := pod.Place
	overlay.Addresses = harness.Addresses(fmt.Sprint("192.168.77.", number), fmt.Sprint("fd77::", number))
	pod.Run(t, "sh", "-ec", fmt.Sprintf(`
		ip link add overlay up type vxlan id 77 dstport 4789 dev eth0 remote %s
		ip address add %s/24 dev overlay
		ip address add %s/64 dev overlay nodad`, remote, overlay.Addresses[0], overlay.Addresses[1]))
	t.Cleanup(func() { pod.Run(t, "ip", "link", "delete", "overlay") })
	return overlay
}
