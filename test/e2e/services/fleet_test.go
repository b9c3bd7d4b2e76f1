package services

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	// elsewhere is neither the client's node nor its usual peer's.
	elsewhere = topology.Master

	// sampleSize flows miss one of three backends once in ten billion times.
	sampleSize = 60
)

// fleet is a client, and the replicas of an application, one on each node. Each has its own number for the port.
type fleet struct {
	client harness.Pod
	// replicas has their servers, by node.
	replicas map[string]*harness.Server
}

func newFleet(t *testing.T) fleet {
	t.Helper()
	objects := []*corev1.Pod{harness.NewPod("client", here)}
	for i, node := range harness.Nodes {
		objects = append(objects, newReplica("replica-"+node, node, int32(7001+i)))
	}
	pods := harness.SharedPods(t, objects...)
	f := fleet{client: pods[0], replicas: map[string]*harness.Server{}}
	for _, pod := range pods[1:] {
		f.replicas[pod.Node()] = serveReplica(t, pod)
	}
	return f
}

func newReplica(name, node string, port int32) *corev1.Pod {
	pod := harness.NewPod(name, node)
	pod.Labels = onlyOn(node)
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{
		{Name: "tcp", Protocol: corev1.ProtocolTCP, ContainerPort: port},
		{Name: "udp", Protocol: corev1.ProtocolUDP, ContainerPort: port},
	}
	return pod
}

func serveReplica(t *testing.T, pod harness.Pod) *harness.Server {
	t.Helper()
	return pod.Serve(t, uint16(pod.Object.Spec.Containers[0].Ports[0].ContainerPort))
}

func everyReplica() map[string]string { return map[string]string{"app": "replica"} }

func onlyOn(node string) map[string]string { return map[string]string{"app": "replica", "node": node} }

// expose makes a Service for the replicas' named ports.
func (f fleet) expose(t *testing.T, name string, spec corev1.ServiceSpec) harness.Service {
	t.Helper()
	object := harness.NewService(name, f.client)
	spec.IPFamilyPolicy, spec.Ports = object.Spec.IPFamilyPolicy, object.Spec.Ports
	for i, port := range spec.Ports {
		spec.Ports[i].TargetPort = intstr.FromString(port.Name)
	}
	object.Spec = spec
	return harness.CreateService(t, object)
}

func reselect(t *testing.T, service harness.Service, selector map[string]string) {
	t.Helper()
	harness.Update(t, service.Object, func() { service.Object.Spec.Selector = selector })
}

// eachProtocol runs a subtest for TCP and UDP, in each family.
func eachProtocol(t *testing.T, service harness.Service, test func(t *testing.T, network string, to netip.AddrPort)) {
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		for _, network := range networks {
			t.Run(network, func(t *testing.T) { test(t, network, service.Address(family)) })
		}
	})
}

// answering names the replicas that hear from a client while it talks.
func (f fleet) answering(talk func()) (nodes []string) {
	for _, server := range f.replicas {
		server.Clients()
	}
	talk()
	for node, server := range f.replicas {
		if len(server.Clients()) > 0 {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// checkSpread says whether new flows go to all of these replicas, and to no other. One may not, even when all is well:
// a UDP socket that happens on a recent one's port resumes that flow.
func (f fleet) checkSpread(network string, to netip.AddrPort, want ...string) (err error) {
	got := f.answering(func() { err = openShortFlows(f.client.Place, network, to, sampleSize) })
	if err == nil && !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("they go to %v, want %v", got, want)
	}
	return err
}

func (f fleet) awaitSpread(t *testing.T, service harness.Service, want ...string) {
	t.Helper()
	service.AwaitBackends(t, here, len(want))
	eachProtocol(t, service, func(t *testing.T, network string, to netip.AddrPort) {
		harness.Eventually(t, "flows to spread", func() error { return f.checkSpread(network, to, want...) })
	})
}

// connect opens so many flows of each protocol, in each family.
func (f fleet) connect(t *testing.T, service harness.Service, count int) (connections []net.Conn) {
	t.Helper()
	for _, family := range harness.Families {
		for _, network := range slices.Repeat(networks, count) {
			connections = append(connections, f.client.Dial(t, network, service.Address(family)))
		}
	}
	expectAllToWork(t, connections...)
	return connections
}

// expectToStayWith needs no more of a TCP connection than that it works: any other replica would reset it.
func (f fleet) expectToStayWith(t *testing.T, replica string, connections []net.Conn) {
	t.Helper()
	got := f.answering(func() { expectAllToWork(t, connections...) })
	harness.Equal(t, "the replicas that open flows reach", got, []string{replica})
}
