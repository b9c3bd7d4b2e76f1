package chains

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestAFirewallBlocksAndNothingGoesRoundIt(t *testing.T) {
	for name, nodes := range map[string][3]string{"one node": {worker1, worker1, worker1}, "three nodes": {worker1, worker2, master}} {
		t.Run(name, func(t *testing.T) {
			// The functions run before there is a chain, and get their interfaces as they do.
			functions := harness.StartPods(t, harness.NewFunction("firewall", nodes[1], "firewall"), harness.NewFunction("gateway", nodes[2], "gateway"))
			chain := createChain(t, "intranet", ranges+", routes: [10.99.0.0/16], hops: [name: firewall, name: gateway]")
			client := harness.StartPods(t, harness.NewClient("client", nodes[0], "intranet@eth2"))[0].On(t, "eth2")
			harness.AwaitChain(t, chain, forwarding, "firewall(1) > gateway(1)")
			firewall, gateway := functions[0], functions[1].AsLastHop(chain)
			open, blocked := gateway.Serve(t, harness.EchoPort), gateway.Serve(t, blockedPort)
			client.Reach(t, blocked.Address(harness.IPv4))
			firewall.Filter(t, blockedPort)
			blocked.Clients()

			client.Carries(t, open)
			harness.Equal(t, "whom the gateway sees", open.Clients()[0].Addr(), client.Address(harness.IPv4))
			gateway.Run(t, "ip", "address", "add", "10.99.0.1/32", "dev", "lo")
			client.Run(t, "ping", "-c", "1", "10.99.0.1")

			gatewaySID, byEth0 := netip.MustParseAddr(chain.Status.Hops[1].Replicas[0].In.SID), client.Wire(t)
			for _, family := range harness.Families {
				datagram := harness.Datagram(t, client.At(family, 4000), blocked.Address(family), "round")
				byEth0(datagram)
				byEth0(harness.Tunnel(t, harness.Addresses(client.Object.Status.PodIPs[0].IP)[0], gatewaySID, datagram))
				client.WireOn(t, "eth2")(harness.Tunnel(t, client.Address(harness.IPv6), gatewaySID, datagram))
				client.Lose(t, blocked.Address(family))
			}
			harness.Equal(t, "who got past the rule", blocked.Clients(), nil)

			harness.Eventually(t, "the firewall's counters", func() error {
				harness.Must(t, harness.Refresh(t, chain))
				if r := chain.Status.Hops[0].Replicas[0]; r.Out.Sent.Bytes < 2<<20 || r.In.Sent.Bytes < 2<<20 || r.In.Received.Packets <= r.Out.Sent.Packets {
					return fmt.Errorf("in has %+v, and out %+v", r.In, r.Out)
				}
				return nil
			})
		})
	}
}

func TestFiveHopsRouteBridgeRelayAndTranslate(t *testing.T) {
	chain := createChain(t, "five", ranges+", color: 100, hops: [name: firewall, {name: bridge, mode: Bridge}, {name: relay, mode: Bare}, name: nat, name: gateway]")
	pods := harness.StartPods(t, harness.NewClient("client", worker1, "five"),
		harness.NewFunction("firewall", worker2, "firewall"), harness.NewFunction("bridge", worker2, "bridge"), harness.NewFunction("relay", master, "relay"),
		harness.NewFunction("nat-1", master, "nat"), harness.NewFunction("nat-2", worker1, "nat"), harness.NewFunction("gateway", worker2, "gateway"))
	harness.AwaitChain(t, chain, forwarding, "firewall(1) > bridge(1) > relay(1) > nat(2) > gateway(1)")
	client, server, stopRelay := pods[0].On(t, "chain1"), pods[6].AsLastHop(chain).Serve(t, harness.EchoPort), relay(t, pods[3])
	pods[1].Filter(t)
	for _, nat := range pods[4:6] {
		nat.Run(t, "nft", `add table inet nat; add chain inet nat out { type nat hook postrouting priority 100; }; add rule inet nat out oifname "out" masquerade`)
	}

	client.Carries(t, server)
	for _, family := range harness.Families {
		sources := map[netip.Addr]bool{}
		for server.Clients(); len(sources) < 2 && !t.Failed(); {
			harness.Must(t, client.Echo("tcp", server.Address(family), 100))
			sources[server.Clients()[0].Addr()] = true
			harness.Equal(t, "whether the gateway sees the client itself", sources[client.Address(family)], false)
		}
	}

	t.Run("over a narrow link", func(t *testing.T) {
		harness.Host(t, "r2").SetMTU(t, "to-r7", 1380)
		harness.Host(t, "r7").SetMTU(t, "to-r2", 1380)
		for _, family := range harness.Families {
			client.Reach(t, server.Address(family))
			harness.Must(t, client.Echo("tcp", server.Address(family), 1<<18))
			harness.Contains(t, client.Run(t, "ip", "route", "get", server.Address(family).Addr().String(), "from", client.Address(family).String()), "mtu 1300")
		}
	})
	t.Run("along a Lane", func(t *testing.T) {
		harness.Create(t, &v1alpha1.Lane{ObjectMeta: metav1.ObjectMeta{Name: "south"}, Spec: v1alpha1.LaneSpec{
			Color: 100, Path: &v1alpha1.PathIntent{Avoid: []v1alpha1.TopologyName{"r7"}},
		}})
		harness.Kubectl(t, "wait", "lane/south", "--for=condition=Ready")
		north, south := harness.Host(t, "r7").Capture(t, "to-r8"), harness.Host(t, "r6").Capture(t, "to-r8")
		to := server.Address(harness.IPv6)
		harness.Must(t, client.Echo("udp", to, 100))
		isOurs := func(p harness.Packet) bool { return p.To() == to || p.From() == to }
		south.Await(t, 6, isOurs) // it crosses the backbone three times, each way
		harness.Equal(t, "the packets that passed r7", len(north.Packets(t, isOurs)), 0)
	})
	stopRelay()
	client.Lose(t, server.Address(harness.IPv4))
}

func TestEthernetCarriesBroadcastsAndTags(t *testing.T) {
	chain := createChain(t, "wire", ranges+", payload: Ethernet, routes: [10.99.0.0/16, 'fd00:99::/64'], "+
		"hops: [name: relay, {name: one, mode: Bridge}, name: two, {name: three, mode: Bridge}, name: gateway]")
	pods := harness.StartPods(t, harness.NewClient("near", worker2, "wire@eth1"), harness.NewClient("far", worker1, "wire@eth1"),
		harness.NewFunction("relay", worker2, "relay"), harness.NewFunction("one", master, "one"), harness.NewFunction("two", master, "two"),
		harness.NewFunction("three-1", worker1, "three"), harness.NewFunction("three-2", worker2, "three"), harness.NewFunction("gateway", worker1, "gateway"))
	harness.AwaitChain(t, chain, forwarding, "relay(1) > one(1) > two(1) > three(2) > gateway(1)")
	near, far, gateway := pods[0], pods[1], pods[7].AsLastHop(chain)
	relay(t, pods[2])
	pods[4].Run(t, "sh", "-ec", "ip link add own up type bridge mcast_snooping 0; ip link set in master own; ip link set out master own")

	server := gateway.Serve(t, harness.EchoPort)
	near.Carries(t, server)
	far.Carries(t, server)
	gateway.Run(t, "sh", "-ec", "ip address add 10.99.0.1/32 dev lo; ip address add fd00:99::1/128 dev lo")
	far.Run(t, "sh", "-ec", "ping -c 1 10.99.0.1; ping -c 1 fd00:99::1")
	harness.Contains(t, far.Run(t, "ethtool", "-k", "eth1"), "tx-checksumming: off", "tcp-segmentation-offload: off", "generic-segmentation-offload: off")

	mtu := far.Link(t, "eth1").Attrs().MTU
	atNear, atFar, atGateway := frames(t, near, "eth1"), frames(t, far, "eth1"), frames(t, gateway, "in")
	const everyone, stranger, another, experimental = "\xff\xff\xff\xff\xff\xff", "\x02\xaa\x00\x00\x00\x01", "\x02\xaa\x00\x00\x00\x02", "\x88\xb5"
	for _, tags := range []string{"", "\x81\x00\xa0\x07", "\x88\xa8\x00\x05\x81\x00\x00\x07"} {
		for _, size := range []int{46, mtu - 8} {
			payload := experimental + strings.Repeat("x", size)
			passes(t, everyone+stranger+tags+payload, atFar, atGateway)
			passes(t, everyone+another+tags+payload, atGateway, atNear, atFar)
			passes(t, stranger+another+tags+payload, atGateway, atFar)
		}
	}
	passes(t, everyone+stranger+"\x81\x00\x00\x07"+experimental+strings.Repeat("x", mtu), atFar, atGateway)

	// It has the first one's MAC, and must ask for the clients' by itself.
	second := harness.StartPods(t, harness.NewFunction("second", master, "gateway"))[0]
	harness.AwaitChain(t, chain, forwarding, "relay(1) > one(1) > two(1) > three(2) > gateway(2)")
	itsServer := second.AsLastHop(chain).Serve(t, harness.EchoPort)
	for _, client := range []harness.Pod{near, far} {
		for _, family := range harness.Families {
			harness.Eventually(t, "a flow to the second gateway", func() error {
				if harness.Must(t, client.Echo("tcp", server.Address(family), 100)); len(itsServer.Clients()) == 0 {
					return errors.New("it has had none")
				}
				return nil
			})
		}
	}
}

// passes sends a frame, and waits until it has come out as it was at each of some other sockets.
func passes(t *testing.T, frame string, from *os.File, to ...*os.File) {
	t.Helper()
	_, err := from.WriteString(frame)
	harness.Must(t, err)
	for _, socket := range to {
		harness.Must(t, socket.SetReadDeadline(time.Now().Add(harness.Patience)))
		for got := []byte(nil); !bytes.Equal(got, []byte(frame)); {
			if got, err = readFrame(socket, make([]byte, 2000)); err != nil {
				t.Fatalf("waiting for %d bytes that start with %x: %v", len(frame), slices.Clip([]byte(frame)[:24]), err)
			}
		}
	}
}
