// Package services tests Services and NetworkPolicy, and how Sixlane lives beside the node's own stack: kube-proxy,
// the chained CNI plugins, and the world outside the cluster.
package services

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	// The client's node, and another.
	here  = topology.Worker1
	there = topology.Worker2

	// These tables are small, so that a test can overflow them quickly.
	flowTableSize = 1024
	ruleTableSize = 200

	bulk          = 2 << 20
	largeDatagram = 4096
)

var networks = []string{"tcp", "udp"}

func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "e2e-services", Values: lab.Values{
		fmt.Sprint("limits.flows=", flowTableSize), fmt.Sprint("limits.rules=", ruleTableSize),
	}})
}

// backend is a pod with an echo server, and Services that lead to it.
type backend struct {
	harness.Pod
	server *harness.Server
	// The data plane balances one, and leaves the other to kube-proxy.
	balanced, proxied harness.Service
}

func (b backend) services() []harness.Service { return []harness.Service{b.balanced, b.proxied} }

// bed has a backend in each position that one can have towards the client, which is a backend too.
type bed struct {
	client, local, remote backend
	// These are on their nodes' own networks.
	localHost, remoteHost backend
}

func newBed(t *testing.T) bed {
	t.Helper()
	for _, node := range harness.Nodes {
		harness.Host(t, node).SetSysctl(t, "ipv4/conf/all/rp_filter", "1")
	}
	backends := sharedBackends(t,
		harness.NewPod("client", here), harness.NewPod("local", here), harness.NewPod("remote", there),
		onHostNetwork(harness.NewPod("local-host", here)), onHostNetwork(harness.NewPod("remote-host", there)))
	return bed{backends[0], backends[1], backends[2], backends[3], backends[4]}
}

func sharedBackends(t *testing.T, objects ...*corev1.Pod) (backends []backend) {
	t.Helper()
	var services []*corev1.Service
	for _, pod := range harness.SharedPods(t, objects...) {
		backends = append(backends, backend{Pod: pod, server: pod.Serve(t, harness.EchoPort)})
		services = append(services, harness.NewService(pod.Object.Name, pod), harness.LeftToKubeProxy(harness.NewService(pod.Object.Name+"-proxied", pod)))
	}
	served := harness.SharedServices(t, services...)
	for i := range backends {
		backends[i].balanced, backends[i].proxied = served[2*i], served[2*i+1]
	}
	return backends
}

func onHostNetwork(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.HostNetwork = true
	return pod
}

// eachPeer runs a subtest for the local and the remote backend, in each family.
func (b bed) eachPeer(t *testing.T, test func(t *testing.T, peer backend, family harness.Family)) {
	for _, peer := range []backend{b.local, b.remote} {
		t.Run(peer.Object.Name, func(t *testing.T) {
			harness.EachFamily(t, func(t *testing.T, family harness.Family) { test(t, peer, family) })
		})
	}
}

// eachService is eachPeer with both of the peer's Services.
func (b bed) eachService(t *testing.T, test func(t *testing.T, peer backend, service netip.AddrPort)) {
	for _, peer := range []backend{b.local, b.remote} {
		for _, service := range peer.services() {
			t.Run(service.Object.Name, func(t *testing.T) {
				harness.EachFamily(t, func(t *testing.T, family harness.Family) { test(t, peer, service.Address(family)) })
			})
		}
	}
}

// expectEcho checks that TCP and UDP reach a server, and that it sees them come from one of these addresses.
func expectEcho(t *testing.T, from harness.Place, to netip.AddrPort, server *harness.Server, seenAs ...netip.Addr) {
	t.Helper()
	for _, network := range networks {
		server.Clients()
		harness.Must(t, from.Echo(network, to, 1000))
		if seen := lastClient(t, server).Addr(); !slices.Contains(seenAs, seen) {
			t.Errorf("%s from %s to %s was seen to come from %s, want one of %v", network, from.Name, to, seen, seenAs)
		}
	}
}

// expectLargeDatagramFromAHost is for a server whose MTU is above the pod's. No router may cut IPv6 fragments smaller,
// so its first answer is lost, and teaches it the path's MTU (RFC 8201 §3).
func expectLargeDatagramFromAHost(t *testing.T, pod harness.Place, to netip.AddrPort) {
	t.Helper()
	if to.Addr().Is4() {
		harness.Must(t, pod.Echo("udp", to, largeDatagram))
		return
	}
	harness.Eventually(t, "the server to learn the MTU", func() error { return pod.ProbeWith("udp", to, largeDatagram) })
}

func lastClient(t *testing.T, server *harness.Server) netip.AddrPort {
	t.Helper()
	clients := server.Clients()
	if len(clients) == 0 {
		t.Fatal("the answer came from another server")
	}
	return clients[len(clients)-1]
}

// addressesOf returns a node's address on its uplink, and then the one in the pod network.
func addressesOf(t *testing.T, node string, family harness.Family) []netip.Addr {
	t.Helper()
	return []netip.Addr{harness.Host(t, node).Address(family), harness.PodNetworkAddress(t, node, family)}
}
