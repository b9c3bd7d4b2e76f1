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
		own, uplink := b.client.Address(family), harness.Host(t, here).Address(family)
		for _, c := range []struct {
			name string
			to   backend
			// The backend sees the client as one or the other.
			balanced, proxied netip.Addr
		}{
			{"local", b.local, own, own},
			{"remote", b.remote, own, own},
			{"hairpin", b.client, b.client.balanced.Address(family).Addr(), harness.PodNetworkAddress(t, here, family)},
			{"this node's network", b.localHost, own, own},
			{"another node's network", b.remoteHost, uplink, uplink},
		} {
			t.Run(c.name, func(t *testing.T) {
				expectEcho(t, b.client.Place, c.to.balanced.Address(family), c.to.server, c.balanced)
				expectEcho(t, b.client.Place, c.to.proxied.Address(family), c.to.server, c.proxied)
				for _, service := range c.to.services() {
					harness.Must(t, b.client.Echo("tcp", service.Address(family), bulk))
				}
			})
		}
	})
}

func TestLargeDatagramsCrossAService(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, peer := range []backend{b.local, b.remote, b.client, b.localHost} {
			for _, service := range peer.services() {
				harness.Must(t, b.client.Echo("udp", service.Address(family), largeDatagram))
			}
		}
		for _, service := range b.remoteHost.services() {
			expectLargeDatagramFromAHost(t, b.client.Place, service.Address(family))
		}
	})
}

func TestClusterIPFromANode(t *testing.T) {
	b, node := newBed(t), harness.Host(t, here)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, peer := range []backend{b.local, b.remote, b.localHost, b.remoteHost} {
			t.Run(peer.Object.Name, func(t *testing.T) {
				to := peer.balanced.Address(family)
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
			harness.Equal(t, "the answer over "+network, found, []netip.Addr{b.remote.balanced.Address(family).Addr()})
		}
	})
}

func TestAnICMPErrorAboutAServiceFlowIsTranslated(t *testing.T) {
	b := newBed(t)
	b.local.server.Stop()
	b.remote.server.Stop()
	b.eachService(t, func(t *testing.T, peer backend, service netip.AddrPort) {
		family, unreachable := harness.FamilyOf(service.Addr()), harness.ICMP(3, 1)
		atClient, atBackend := b.client.Capture(t, harness.PodInterface), peer.Capture(t, harness.PodInterface)
		socket := b.client.Dial(t, "udp", service)
		if err := harness.Exchange(socket, 32); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("got %v, want a refusal", err)
		}
		harness.Equal(t, "what the backend quoted", atBackend.Await(t, 1, unreachable)[0].Quoted().To(), peer.server.Address(family))
		quoted := atClient.Await(t, 1, unreachable)[0].Quoted()
		harness.Equal(t, "the quoted source", quoted.From(), harness.LocalAddress(socket))
		harness.Equal(t, "the quoted destination", quoted.To(), service)
	})
}
