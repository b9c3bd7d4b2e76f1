package services

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestClusterIPFromAPod(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		own := b.client.Address(family)
		for _, c := range []struct {
			name   string
			to     backend
			seenAs netip.Addr
		}{
			{"local", b.local, own},
			{"remote", b.remote, own},
			{"hairpin", b.client, b.client.service.Address(family).Addr()},
			{"this node's network", b.localHost, own},
			{"another node's network", b.remoteHost, harness.Host(t, here).Address(family)},
		} {
			t.Run(c.name, func(t *testing.T) {
				to := c.to.service.Address(family)
				expectEcho(t, b.client.Place, to, c.to.server, c.seenAs)
				harness.Must(t, b.client.Echo("tcp", to, bulk))
			})
		}
	})
}

func TestLargeDatagramsCrossAService(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, peer := range []backend{b.local, b.remote, b.client, b.localHost} {
			harness.Must(t, b.client.Echo("udp", peer.service.Address(family), largeDatagram))
		}
		expectLargeDatagramFromAHost(t, b.client.Place, b.remoteHost.service.Address(family))
	})
}

func TestClusterIPFromANode(t *testing.T) {
	b, node := newBed(t), harness.Host(t, here)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, peer := range []backend{b.local, b.remote, b.localHost, b.remoteHost} {
			t.Run(peer.Object.Name, func(t *testing.T) {
				to := peer.service.Address(family)
				expectEcho(t, node, to, peer.server, addressesOf(t, here, family)...)
				harness.Must(t, node.Echo("tcp", to, bulk))
				harness.Must(t, node.Echo("udp", to, largeDatagram))
			})
		}
	})
}

func TestDNS(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		kubeDNS := netip.AddrPortFrom(family.Pick(harness.Lab(t).DNSAddresses()), 53)
		for _, network := range networks {
			resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return harness.Lab(t).Dial(ctx, b.client.Name, network, kubeDNS.String())
			}}
			var found []netip.Addr
			harness.Eventually(t, "CoreDNS to know the Service", func() (err error) {
				found, err = resolver.LookupNetIP(t.Context(), harness.Choose(family, "ip4", "ip6"), "remote.default.svc.cluster.local.")
				return err
			})
			harness.Equal(t, "the answer over "+network, found, []netip.Addr{b.remote.service.Address(family).Addr()})
		}
	})
}

func TestAnICMPErrorAboutAServiceFlowIsTranslated(t *testing.T) {
	b := newBed(t)
	b.local.server.Stop()
	b.remote.server.Stop()
	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		unreachable := harness.ICMP(3, 1)
		atClient, atBackend := b.client.Capture(t, harness.PodInterface), peer.Capture(t, harness.PodInterface)
		socket := b.client.Dial(t, "udp", peer.service.Address(family))
		if err := harness.Exchange(socket, 32); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("got %v, want a refusal", err)
		}
		harness.Equal(t, "what the backend quoted", atBackend.Await(t, 1, unreachable)[0].Quoted().To(), peer.server.Address(family))
		quoted := atClient.Await(t, 1, unreachable)[0].Quoted()
		harness.Equal(t, "the quoted source", quoted.From(), harness.LocalAddress(socket))
		harness.Equal(t, "the quoted destination", quoted.To(), peer.service.Address(family))
	})
}
