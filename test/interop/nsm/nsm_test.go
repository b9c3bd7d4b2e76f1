//go:build interop

// Package nsm_test sends packets through what `sixlane convert` makes of Network Service Mesh's files.
package nsm_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Name: "interop-nsm"}) }

const blockedPort = 23

var (
	hops  = []string{"filter", "scanner", "recorder", "meter", "exit"}
	nodes = []string{topology.Worker2, topology.Master, topology.Worker1}
)

func TestTodaysFormCarriesFrames(t *testing.T) {
	functions := endpoints("NSM_LABELS", "app:")
	declare(functions[4], "NSM_CIDR_PREFIX", "172.16.7.0/24,fd00:7::/64")
	chain, pods := migrate(t, "testdata/v1.yaml", functions)

	// One function bridges by itself, and the others take the note's advice.
	pods[1].Run(t, "sh", "-ec", "ip link add own up type bridge mcast_snooping 0; ip link set in master own; ip link set out master own")
	harness.Update(t, chain, func() {
		for _, hop := range []int{0, 2, 3} {
			chain.Spec.Hops[hop].Mode = v1alpha1.ModeBridge
		}
	})
	exercise(t, pods, harness.Addresses("172.16.7.1", "fd00:7::1"), func() {
		pods[0].Run(t, "nft", fmt.Sprintf(`add table netdev firewall; add chain netdev firewall arriving { type filter hook ingress device "in" priority 0; }; `+
			`add rule netdev firewall arriving tcp dport %d drop`, blockedPort))
	})
}

func TestTheOlderFormCarriesPackets(t *testing.T) {
	functions := endpoints("ENDPOINT_LABELS", "app=")
	declare(functions[4], "IP_ADDRESS", "172.16.7.100/31") // too small for a chain, so that a range is added
	declare(functions[4], "ROUTES", "10.99.0.0/16")
	_, pods := migrate(t, "testdata/v1alpha1.yaml", functions)

	pods[4].Run(t, "ip", "address", "add", "10.99.0.1/32", "dev", "lo")
	exercise(t, pods, harness.Addresses("172.16.7.100", "10.99.0.1"), func() { pods[0].Filter(t, blockedPort) })
}

// endpoints describes a pod for each hop, with its label both on the pod and in a variable.
func endpoints(variable, prefix string) (pods []*corev1.Pod) {
	for i, hop := range hops {
		pod := harness.NewPod(hop, nodes[i%len(nodes)])
		pod.TypeMeta, pod.Labels["app"] = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, hop
		declare(pod, variable, prefix+hop)
		pods = append(pods, pod)
	}
	return pods
}

func declare(pod *corev1.Pod, name, value string) {
	pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
}

// migrate converts a NetworkService with its endpoints, applies the result, and starts them.
func migrate(t *testing.T, file string, functions []*corev1.Pod) (*v1alpha1.ServiceChain, []harness.Pod) {
	t.Helper()
	path, err := filepath.Abs(file)
	harness.Must(t, err)
	arguments := []string{"convert", path}
	for _, pod := range functions {
		text, err := yaml.Marshal(pod)
		harness.Must(t, err)
		arguments = append(arguments, harness.WriteFile(t, pod.Name+".yaml", string(text)))
	}
	converted := harness.WriteFile(t, "chain.yaml", harness.Sixlane(t, arguments...))
	harness.Kubectl(t, "apply", "--filename", converted)
	t.Cleanup(func() { harness.Kubectl(t, "delete", "--filename", converted) })

	chain, pods := harness.NewChain(t, "office", "{}"), harness.StartPods(t, functions...)
	harness.AwaitChain(t, chain, v1alpha1.ReasonForwarding, "filter(1) > scanner(1) > recorder(1) > meter(1) > exit(1)")
	return chain, pods
}

// exercise has clients of each annotation reach the last hop at some addresses, before and after the first blocks a port.
func exercise(t *testing.T, pods []harness.Pod, addresses []netip.Addr, block func()) {
	t.Helper()
	clients := harness.StartPods(t,
		harness.Annotated(harness.NewPod("today", topology.Worker1), v1alpha1.AnnotationNSM, "kernel://office/nsm-1"),
		harness.Annotated(harness.NewPod("older", topology.Master), v1alpha1.AnnotationNSMLegacy, "office"),
		harness.Annotated(harness.NewPod("second", topology.Worker1), v1alpha1.AnnotationNSMLegacy, "office/eth2?app=filter&version=2"),
		harness.Annotated(harness.NewPod("last", topology.Worker1), v1alpha1.AnnotationNSM, "kernel://office/direct?app=meter"))
	for i, link := range []string{"nsm-1", "nsm0", "eth2", "direct"} {
		clients[i].Link(t, link)
	}
	pods[4].Addresses = addresses
	pods[4].Serve(t, harness.EchoPort)
	pods[4].Serve(t, blockedPort)
	// expect wants only the clients from a place in the list onwards to get through.
	expect := func(port uint16, from int) {
		t.Helper()
		for _, address := range addresses {
			to := netip.AddrPortFrom(address, port)
			for _, client := range clients[from:] {
				client.Reach(t, to)
				harness.Must(t, client.Echo("tcp", to, 1<<18))
			}
			for _, client := range clients[:from] {
				client.Lose(t, to)
			}
		}
	}

	expect(blockedPort, 0)
	block()
	expect(blockedPort, 2)
	expect(harness.EchoPort, 0)
	pods[1].Run(t, "ip", "link", "set", "in", "down")
	expect(harness.EchoPort, 3)
}
