package services

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// nodePort opens a port of every node to a backend.
func nodePort(t *testing.T, name string, to backend, port int32, policy corev1.ServiceExternalTrafficPolicy) {
	t.Helper()
	service := harness.NewService(name, to.Pod)
	service.Spec.Type, service.Spec.ExternalTrafficPolicy = corev1.ServiceTypeNodePort, policy
	for i := range service.Spec.Ports {
		service.Spec.Ports[i].NodePort = port
	}
	harness.SharedServices(t, service)
}

func TestNodePortForTheCluster(t *testing.T) {
	b := newBed(t)
	const port = 30001
	nodePort(t, "cluster-wide", b.remote, port, corev1.ServiceExternalTrafficPolicyCluster)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, node := range harness.Nodes {
			for _, from := range []harness.Place{harness.Host(t, topology.Outside), b.client.Place, b.remote.Place} {
				t.Run(from.Name+" to "+node, func(t *testing.T) {
					to := harness.Host(t, node).At(family, port)
					expectEcho(t, from, to, b.remote.server, harness.PodNetworkAddress(t, node, family))
					harness.Must(t, from.Echo("tcp", to, bulk))
				})
			}
		}
	})
}

func TestNodePortForLocalBackends(t *testing.T) {
	b, outside := newBed(t), harness.Host(t, topology.Outside)
	const port = 30002
	nodePort(t, "node-local", b.remote, port, corev1.ServiceExternalTrafficPolicyLocal)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		withBackend, without := harness.Host(t, there).At(family, port), harness.Host(t, here).At(family, port)
		expectEcho(t, outside, withBackend, b.remote.server, outside.Address(family))
		harness.Must(t, outside.Echo("tcp", withBackend, bulk))
		if outside.Probe("tcp", without) == nil {
			t.Error("a node with no backend answers the outside")
		}

		expectEcho(t, b.client.Place, withBackend, b.remote.server, without.Addr())
		// kube-proxy does not count its own node's pods as external.
		expectEcho(t, b.client.Place, without, b.remote.server, b.client.Address(family))
	})
}

func TestHostPort(t *testing.T) {
	b, outside := newBed(t), harness.Host(t, topology.Outside)
	const port = 7070
	object := harness.NewPod("host-port", here)
	for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
		object.Spec.Containers[0].Ports = append(object.Spec.Containers[0].Ports,
			corev1.ContainerPort{Protocol: protocol, ContainerPort: harness.EchoPort, HostPort: port})
	}
	pod := harness.StartPods(t, object)[0]
	server := pod.Serve(t, harness.EchoPort)

	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		to := harness.Host(t, here).At(family, port)
		for _, c := range []struct {
			from   harness.Place
			seenAs []netip.Addr
		}{
			{outside, outside.Addresses},
			{b.local.Place, b.local.Addresses},
			{b.remote.Place, harness.Host(t, there).Addresses},
			{pod.Place, addressesOf(t, here, family)},
			{harness.Host(t, here), addressesOf(t, here, family)},
		} {
			t.Run(c.from.Name, func(t *testing.T) {
				expectEcho(t, c.from, to, server, c.seenAs...)
				harness.Must(t, c.from.Echo("tcp", to, bulk))
			})
		}
	})
}
