package multus

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// On returns a pod with the addresses that one of its interfaces really has, IPv4 first.
func On(t testing.TB, pod harness.Pod, name string) harness.Place {
	t.Helper()
	link, place := pod.Link(t, name), pod.Place
	place.Addresses = nil
	harness.Must(t, pod.Do(func() error {
		held, err := netlink.AddrList(link, netlink.FAMILY_ALL)
		for _, address := range held {
			if address.IP.IsGlobalUnicast() {
				place.Addresses = append(place.Addresses, netip.MustParseAddr(address.IP.String()))
			}
		}
		return err
	}))
	slices.SortFunc(place.Addresses, netip.Addr.Compare)
	return place
}

// Converse waits until an echo server answers a datagram that needs fragments, and then sends it a stream.
func Converse(t testing.TB, from harness.Place, to netip.AddrPort) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("an echo from ", to), func() error {
		return errors.Join(from.ProbeWith("udp", to, 4000), from.Probe("tcp", to))
	})
	harness.Must(t, from.Echo("tcp", to, 256<<10))
}

// ExpectClient checks that a server has heard from an address, and from no other of its family, since it was last asked.
func ExpectClient(t testing.TB, server *harness.Server, want netip.Addr) {
	t.Helper()
	var sources []netip.Addr
	for _, client := range server.Clients() {
		if client.Addr().Is4() == want.Is4() {
			sources = append(sources, client.Addr())
		}
	}
	harness.Equal(t, "the server's clients", slices.Compact(sources), []netip.Addr{want})
}

// Reach checks, in each family that a place has, that it converses with a server under its own address.
func Reach(t *testing.T, from, to harness.Place) {
	t.Helper()
	server := to.Serve(t, harness.EchoPort)
	defer server.Stop()
	if len(from.Addresses) == 0 {
		t.Fatal(from.Name, "has no address")
	}
	for _, address := range from.Addresses {
		Converse(t, from, server.Address(harness.FamilyOf(address)))
		ExpectClient(t, server, address)
	}
}
