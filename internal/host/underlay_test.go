package host

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestInterfacesLeavesOutOursAndUnusableAddresses(t *testing.T) {
	newNode(t)
	apply(t, NewStack(t.TempDir()), dualStack)
	testenv.IP(t, "link add "+nodeapi.LinkPrefix+`1 type veth peer name idle
		address add 2001:db8:1::1/64 dev idle
		address add 192.0.2.2/24 dev uplink
		address add fe80::5/64 dev uplink nodad`)

	interfaces, err := Interfaces()
	must(t, err)
	got := map[string]plan.Interface{}
	for _, iface := range interfaces {
		got[iface.Name] = iface
		if strings.HasPrefix(iface.Name, "sixlane0") || strings.HasPrefix(iface.Name, nodeapi.LinkPrefix) {
			t.Errorf("%s is ours", iface.Name)
		}
	}
	want := []netip.Addr{addr("192.0.2.1"), addr("192.0.2.2"), addr("2001:db8::1")}
	if uplink := got["uplink"]; !slices.Equal(uplink.Addresses, want) || uplink.MTU != 1500 || !uplink.Ethernet {
		t.Errorf("got %+v, want addresses %v", uplink, want)
	}
	if idle := got["idle"]; idle.Index == 0 || len(idle.Addresses) > 0 || got["lo"].Ethernet {
		t.Errorf("want no tentative address, and a loopback that is not Ethernet: %+v", interfaces)
	}
}

func TestUnreachable(t *testing.T) {
	newNode(t)
	testenv.IP(t, `route add 5f00:1::/32 via 2001:db8::9
		route add unreachable 5f00:2::/32
		route add prohibit 5f00:3::/32
		route add blackhole 5f00:4::/32
		link add sixlane0 up type veth peer name sixlane0-peer
		route add 5f00:6::/32 dev sixlane0`)
	want := map[netip.Addr]bool{addr("5f00:6::1"): true, addr("5f00:2::1"): true, addr("5f00:3::1"): true, addr("5f00:4::1"): true, addr("5f00:5::1"): true, addr("2001:db8::1"): true}
	got, err := Unreachable(addr("2001:db8::1"), append(slices.Collect(maps.Keys(want)), addr("5f00:1::1"), addr("2001:db8::2")))
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func openNamespace(t *testing.T) *os.File {
	namespace, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	t.Cleanup(func() { must(t, namespace.Close()) })
	return namespace
}

func TestAnnounceCorrectsANeighboursCache(t *testing.T) {
	newNode(t)
	node := openNamespace(t)
	uplink, err := net.InterfaceByName("uplink")
	must(t, err)

	testenv.NewNetwork(t)
	moveHere := openNamespace(t)
	must(t, InNamespace(node, func() error {
		far, err := netlink.LinkByName("far")
		if err != nil {
			return err
		}
		return netlink.LinkSetNsFd(far, int(moveHere.Fd()))
	}))
	testenv.IP(t, "link set far up\nneighbour add 2001:db8::1 dev far lladdr 02:00:00:00:00:99 nud stale")

	testenv.Eventually(t, "the neighbour has the uplink's MAC", func() bool {
		// Until the kernel has seen the carrier come back, it may have no route for multicast.
		err := InNamespace(node, func() error { return Announce(addr("2001:db8::1"), uplink.Index) })
		return err == nil && strings.Contains(testenv.Run(t, "ip neighbour show 2001:db8::1"), "02:00:00:00:00:01")
	})
}

func TestWatchReportsChangesUntilItsContextEnds(t *testing.T) {
	newNode(t)
	ctx, cancel := context.WithCancel(t.Context())
	namespace, ended := openNamespace(t), make(chan error, 1)
	var changes atomic.Int64
	count := func([]int) { changes.Add(1) }
	go func() { ended <- InNamespace(namespace, func() error { return Watch(ctx, count) }) }()

	for _, change := range []string{
		"link set far mtu 1400\nlink set far mtu 1500",
		"route add 5f00::/32 dev uplink\nroute delete 5f00::/32",
		"route add 10.5.0.0/16 dev uplink\nroute delete 10.5.0.0/16",
	} {
		before := changes.Load()
		testenv.Eventually(t, "Watch reports "+change, func() bool { testenv.IP(t, change); return changes.Load() > before })
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("Watch ended with %v", err)
	}
}

func TestInNamespaceRefusesWhatIsNoNamespace(t *testing.T) {
	file, err := os.Open(os.DevNull)
	must(t, err)
	defer file.Close()
	err = InNamespace(file, func() error { t.Error("the function ran"); return nil })
	if err == nil || !strings.Contains(err.Error(), "entering the network namespace") {
		t.Errorf("got %v", err)
	}
}
