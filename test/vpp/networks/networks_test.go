//go:build interop

// Package networks tests Networks and ServiceChains on VPP, across the backbone, while eBPF has the default network.
package networks

import (
	"net/netip"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/memif"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const withVPP, withoutVPP = topology.Worker1, topology.Worker2

func TestMain(m *testing.M) {
	harness.MainWithVPP(m, lab.Options{Name: "vpp-networks", Topology: "backbone", Values: lab.Values{
		"locators.routable=true", `vpp.nodeSelector.kubernetes\.io/hostname=` + withVPP,
	}})
}

// bed is a Network on VPP. Near and far have kernel interfaces on it, and l2 and l3 have memifs of one name.
type bed struct {
	near, far, l2, l3 harness.Pod
	echo              *harness.Server
}

func newBed(t *testing.T) bed {
	t.Helper()
	network := harness.NewNetwork(t, "blue", `{dataplane: VPP, cidrs: [192.168.0.0/16, "fd00:b::/56"]}`)
	harness.Must(t, client.IgnoreAlreadyExists(harness.Client(t).Create(t.Context(), network)))
	pods := harness.SharedPods(t,
		harness.NewTenantPod("near", withVPP, "blue@eth1"), harness.NewTenantPod("far", withoutVPP, "blue@eth1"),
		harness.NewMemifPod("l2", withVPP, "blue", "queues: 2"), harness.NewMemifPod("l3", withVPP, "blue", "layer: L3"))
	b := bed{near: pods[0].On(t, "eth1"), far: pods[1].On(t, "eth1"), l2: pods[2], l3: pods[3]}
	b.echo = b.far.Serve(t, harness.EchoPort)
	return b
}

func (b bed) memifs(t *testing.T) (l2, l3 harness.Place) {
	t.Helper()
	return b.l2.Memif(t, memif.Options{Interface: "memif1", Queues: 2}), b.l3.Memif(t, memif.Options{Interface: "memif1", L3: true})
}

// onEth0 returns the pod with its addresses on the default network.
func onEth0(t *testing.T, pod harness.Pod) harness.Pod {
	t.Helper()
	return pod.On(t, harness.PodInterface)
}

func TestKernelPodsCarryBulkTCPEachWay(t *testing.T) {
	b := newBed(t)
	wire := harness.Host(t, "r3").Capture(t, "to-worker1-vpp")
	b.near.Carries(t, b.echo)
	b.far.Carries(t, b.near.Serve(t, harness.EchoPort))
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, packet := range wire.Await(t, 100, harness.To(b.echo.Address(family))) {
			if source := packet.Outer[0].Source; source != harness.VPPAddress(t, withVPP, harness.IPv6) {
				t.Fatalf("a tunnel's source is %s", source)
			}
		}
	})
}

func TestAMemifPodTalksToAKernelPodAlongALane(t *testing.T) {
	const north, northBack, south, southBack = "r3 r2 r7 r8", "r8 r7 r2 r3", "r3 r4 r6 r8", "r8 r6 r4 r3"
	b := newBed(t)
	l2, l3 := b.memifs(t)
	expect := func(from harness.Place, there, back string) {
		t.Helper()
		for _, family := range harness.Families {
			from.AwaitWays(t, b.echo.Address(family), there, back)
		}
	}
	expect(l2, north, northBack)
	expect(l3, north, northBack)

	harness.Create(t, harness.NewLane(t, "south", `{color: 100, network: blue, path: {avoid: [r2, r5]},
		from: {podSelector: {matchExpressions: [{key: name, operator: In, values: [l2, l3]}]}}}`))
	for _, peer := range []harness.Place{l2, l3} {
		expect(peer, south, southBack)
		peer.Carries(t, b.echo)
		for _, address := range peer.Addresses {
			b.far.Run(t, "ping", "-c1", "-W5", address.String())
		}
	}
	expect(b.near.Place, north, northBack)
}

func TestPodsOfOneNodeReachEachOther(t *testing.T) {
	b := newBed(t)
	l2, l3 := b.memifs(t)
	l2.Carries(t, l3.Serve(t, harness.EchoPort))
	b.near.Carries(t, l2.Serve(t, harness.EchoPort))
}

func TestAMemifPodHasSocketsAndDNS(t *testing.T) {
	b := newBed(t)
	b.l2.Carries(t, onEth0(t, b.far).Serve(t, harness.EchoPort))
	harness.ExpectDNS(t, b.l2)
}

func TestOnlyItsPodCanOpenAMemif(t *testing.T) {
	b := newBed(t)
	dial := func(place string) error {
		socket, err := harness.Lab(t).Dial(t.Context(), place, "unixpacket", "@memif1")
		if err == nil {
			err = socket.Close()
		}
		return err
	}
	harness.Eventually(t, "the pod's own socket", func() error { return dial(b.l2.Name) })
	for _, stranger := range []string{b.near.Name, withVPP} {
		if err := dial(stranger); err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("%s should find no socket: %v", stranger, err)
		}
	}

	// A pod with a memif of the same name gets its own, on which its neighbour's addresses are of no use.
	l2, _ := b.memifs(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		to, stolen := b.echo.Address(family), b.l3.On(t, "memif1").Address(family)
		l2.Reach(t, to)
		l2.Run(t, "ip", "address", "add", stolen.String(), "dev", "memif1")
		arrivals := b.far.Capture(t, "eth1")
		for _, source := range []netip.Addr{stolen, l2.Address(family)} {
			harness.Send(t, l2.DialFrom(t, "udp", netip.AddrPortFrom(source, 0), to), 1)
		}
		arrivals.Await(t, 1, func(p harness.Packet) bool { return p.Source == l2.Address(family) && len(p.Transport) == 9 })
		harness.Equal(t, "packets from the neighbour's address", len(arrivals.Packets(t, func(p harness.Packet) bool { return p.Source == stolen })), 0)
	})
}

func TestABadQueueSizeIsAnEvent(t *testing.T) {
	b := newBed(t)
	pod := harness.NewMemifPod("odd", withVPP, "blue", "queueSize: 1000")
	harness.Create(t, pod)
	harness.AwaitEvent(t, pod, "queueSize: 1000 is not a power of two")
	b.near.Reach(t, b.echo.Address(harness.IPv6))
}

func TestAMissingInterfaceShowsInStatusWhileEBPFCarriesOn(t *testing.T) {
	b := newBed(t)
	server := onEth0(t, b.far).Serve(t, harness.EchoPort)
	finish := b.near.StartStreams(t, server.Address(harness.IPv4), server.Address(harness.IPv6))
	t.Run("while it is missing", func(t *testing.T) {
		harness.AnnotateNode(t, withVPP, v1alpha1.AnnotationVPPInterface, "nosuch0")
		harness.AwaitStatus(t, "nosuch0")
		harness.StartPods(t, harness.NewPod("latecomer", withVPP))[0].Reach(t, server.Address(harness.IPv4))
	})
	finish()
	b.near.Carries(t, b.echo)
}
