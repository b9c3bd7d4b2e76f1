//go:build interop

// Package backbone tests the default network on VPP, which the workers run. On master, eBPF serves it.
package backbone

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const near, far, withoutVPP = topology.Worker1, topology.Worker2, topology.Master

func TestMain(m *testing.M) {
	harness.MainWithVPP(m, lab.Options{Name: "vpp-backbone", Topology: "backbone", NoInstall: true})
}

// host is a pod with an echo server, and a Service for that.
type host struct {
	harness.Pod
	echo    *harness.Server
	service harness.Service
}

// bed has a client and its neighbour on one VPP, a server on the other, and a stranger to VPP.
type bed struct{ client, neighbour, server, stranger host }

var install sync.Once

func newBed(t *testing.T) bed {
	t.Helper()
	install.Do(func() { harness.InstallWithVPP(t, []string{near, far}, "configMapPolicies.namespace=srv6") })
	var hosts []host
	for _, pod := range harness.SharedPods(t,
		harness.NewPod("client", near), harness.NewPod("neighbour", near), harness.NewPod("server", far), harness.NewPod("stranger", withoutVPP),
	) {
		service := harness.NewService(pod.Object.Name, pod)
		service.Spec.Type = corev1.ServiceTypeNodePort
		hosts = append(hosts, host{pod, pod.Serve(t, harness.EchoPort), harness.SharedService(t, service)})
	}
	return bed{hosts[0], hosts[1], hosts[2], hosts[3]}
}

// eachPair has VPP at one end or both.
func (b bed) eachPair(t *testing.T, test func(t *testing.T, from, to host)) {
	for _, pair := range [][2]host{{b.client, b.neighbour}, {b.client, b.server}, {b.server, b.stranger}, {b.stranger, b.client}} {
		t.Run(pair[0].Object.Name+" to "+pair[1].Object.Name, func(t *testing.T) { test(t, pair[0], pair[1]) })
	}
}

func expectEchoes(t *testing.T, from harness.Place, to netip.AddrPort) {
	t.Helper()
	from.Reach(t, to)
	harness.Must(t, errors.Join(from.Echo("tcp", to, 200_000), from.Echo("udp", to, 1000)))
}

func TestPodsAndNodesReachPods(t *testing.T) {
	b := newBed(t)
	wire := harness.Host(t, "r3").Capture(t, "to-worker1-vpp")
	b.eachPair(t, func(t *testing.T, from, to host) {
		from.Carries(t, to.echo)
		harness.Host(t, from.Node()).Carries(t, to.echo)
	})
	wire.Await(t, 100, harness.To(b.server.echo.Address(harness.IPv4)))
	expectEchoes(t, b.client.Place, harness.Host(t, far).Serve(t, harness.EchoPort).Address(harness.IPv6))
}

func TestClusterIPs(t *testing.T) {
	b := newBed(t)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		b.eachPair(t, func(t *testing.T, from, to host) {
			from.Reach(t, to.service.Address(family))
			to.echo.Clients()
			harness.Must(t, from.Echo("udp", to.service.Address(family), 1000))
			harness.Equal(t, "the source", to.echo.Clients()[0].Addr(), from.Address(family))
			expectEchoes(t, from.Place, to.service.Address(family))
		})
		t.Run("hairpin", func(t *testing.T) { expectEchoes(t, b.client.Place, b.client.service.Address(family)) })
	})
}

// VPP's own balancer translates only a datagram's first fragment.
func TestAServiceLeftToKubeProxyTakesFragments(t *testing.T) {
	b := newBed(t)
	service := harness.CreateService(t, harness.LeftToKubeProxy(harness.NewService("proxied", b.server.Pod)))
	for _, family := range harness.Families {
		b.client.Reach(t, service.Address(family))
		harness.Must(t, b.client.Echo("udp", service.Address(family), 4000))
	}
}

func TestNodePorts(t *testing.T) {
	b := newBed(t)
	port := uint16(b.server.service.Object.Spec.Ports[0].NodePort)
	for _, from := range []harness.Place{harness.Host(t, topology.Injector), b.client.Place} {
		for _, node := range harness.Nodes {
			to := harness.Host(t, node).At(harness.IPv6, port)
			from.Reach(t, to)
			harness.Must(t, from.Echo("tcp", to, 200_000))
		}
	}
}

func TestDNS(t *testing.T) { harness.ExpectDNS(t, newBed(t).server.Pod) }

func TestNetworkPolicy(t *testing.T) {
	b := newBed(t)
	judge := func(t *testing.T, from, to host, expect func(harness.Place, testing.TB, netip.AddrPort)) {
		t.Helper()
		for _, family := range harness.Families {
			expect(from.Place, t, to.echo.Address(family))
			expect(from.Place, t, to.service.Address(family))
		}
	}
	allowed, denied := harness.Place.Reach, harness.Place.Lose
	for direction, peers := range map[string]string{"Ingress": "ingress: [{from: %s}]", "Egress": "egress: [{to: %s}]"} {
		t.Run(direction, func(t *testing.T) {
			harness.Create(t, harness.NewNetworkPolicy(t, "default", "only-server", fmt.Sprintf(
				`{podSelector: {matchLabels: {name: client}}, policyTypes: [%s], `+peers+`}`, direction, `[{podSelector: {matchLabels: {name: server}}}]`)))
			for _, other := range []host{b.neighbour, b.stranger} {
				from, to := other, b.client
				if direction == "Egress" {
					from, to = to, from
				}
				judge(t, from, to, denied)
				judge(t, to, from, allowed)
			}
			judge(t, b.client, b.server, allowed)
			judge(t, b.server, b.client, allowed)
		})
	}
	judge(t, b.client, b.stranger, allowed)
}

func TestKubeletProbesAnIsolatedPod(t *testing.T) {
	newBed(t)
	harness.Create(t, harness.NewNetworkPolicy(t, "default", "closed", `{podSelector: {matchLabels: {name: probed}}, policyTypes: [Ingress, Egress]}`))
	pod := harness.NewPod("probed", near)
	pod.Spec.Containers[0].Command = []string{"httpd", "-f"}
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(80)}}, PeriodSeconds: 1,
	}
	harness.StartPods(t, pod)
}

func TestAllIsBackSoonAfterVPPIsKilled(t *testing.T) {
	b, node := newBed(t), harness.Host(t, near)
	harness.ExpectRecovery(t, near, func() error {
		return errors.Join(b.client.ProbeBoth(b.server.service), b.stranger.ProbeBoth(b.client.echo), node.ProbeBoth(b.client.echo))
	})
	harness.ExpectNoRestart(t, b.client.Pod, b.neighbour.Pod)
}

func TestRestartingTheAgentLosesNothing(t *testing.T) {
	b := newBed(t)
	harness.Create(t, harness.NewNetworkPolicy(t, "default", "no-callers", `{podSelector: {matchLabels: {name: client}}, policyTypes: [Ingress]}`))
	b.stranger.Lose(t, b.client.echo.Address(harness.IPv4))
	harness.Eventually(t, "the Service", func() error { return b.client.ProbeBoth(b.server.service) })
	finish := b.client.StartStreams(t, b.server.service.Address(harness.IPv4), b.server.service.Address(harness.IPv6), b.stranger.echo.Address(harness.IPv6))
	agent := harness.AgentOf(t, near)
	agent.Kill(t, "KILL")
	agent.Successor(t)
	harness.StartPods(t, harness.NewPod("latecomer", near))[0].Reach(t, b.server.echo.Address(harness.IPv4))
	finish()
}
