//go:build interop

// Package multus_test has Sixlane as the primary plugin under Multus, and runs the VPN gateway example.
package multus_test

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/e2e/multus"
)

func TestMain(m *testing.M) { harness.Main(m, lab.Options{Name: "interop-multus", Multus: true}) }

// define makes a Network, and a definition of the same name.
func define(t *testing.T, network *v1alpha1.Network, keys ...string) {
	t.Helper()
	harness.Create(t, network)
	harness.Create(t, multus.Definition(t, network.Name, network.Name, keys...))
	multus.AwaitNetwork(t, network.Name)
}

func TestAPodCanHaveBothAnnotations(t *testing.T) {
	define(t, harness.NewNetwork(t, "blue", `cidrs: [192.168.0.0/16, "fd00:b::/56"]`))
	define(t, harness.NewNetwork(t, "red", `cidrs: [172.21.0.0/16, "fd00:d::/56"]`))
	both := multus.Pod("both", "worker1", "blue@eth1")
	both.Annotations[v1alpha1.AnnotationNetworks] = "red@eth2"
	pods := harness.StartPods(t, both, multus.Pod("peer", "worker2", "blue@eth1, red@eth2"))

	multus.ExpectStatus(t, pods[0], map[string]string{"eth0": "sixlane", "eth1": "default/blue", "eth2": "red"})
	harness.Equal(t, "the pod's addresses", len(pods[0].Addresses), len(harness.Families))
	for _, name := range []string{"eth0", "eth1", "eth2"} {
		multus.Reach(t, multus.On(t, pods[0], name), multus.On(t, pods[1], name))
	}
}

func TestTheAnnotationsCannotShareAnInterfaceName(t *testing.T) {
	define(t, harness.NewNetwork(t, "blue", `cidrs: [192.168.0.0/16, "fd00:b::/56"]`))
	pod := multus.Pod("doubled", "worker1", "blue")
	pod.Annotations[v1alpha1.AnnotationNetworks] = "blue"
	harness.Create(t, pod)
	multus.AwaitRefusal(t, pod, "net1")
	multus.AwaitNoLease(t, pod)
}

func TestDefinitionsAndCNIArgsAddRoutes(t *testing.T) {
	network := harness.NewNetwork(t, "routed", `cidrs: [192.168.0.0/16, "fd00:b::/56"]`)
	network.Spec.Announceable = []v1alpha1.CIDR{"0.0.0.0/0", "::/0"}
	define(t, network, `"routes": ["10.45.0.0/16", "fd00:45::/64"]`)
	harness.Create(t, multus.Definition(t, "router", "routed", `"announce": ["10.45.0.0/16", "fd00:45::/64"]`))
	pods := harness.StartPods(t,
		multus.Pod("client", "worker1", `[{"name": "routed", "cni-args": {"routes": ["10.46.0.0/16", "fd00:46::/64"]}}]`),
		multus.Pod("router", "worker2", `[{"name": "router", "cni-args": {"announce": ["10.46.0.0/16", "fd00:46::/64"]}}]`))

	multus.Reach(t, multus.On(t, pods[0], "net1"), behind(t, pods[1], "10.45.0.1", "fd00:45::1"))
	multus.Reach(t, multus.On(t, pods[0], "net1"), behind(t, pods[1], "10.46.0.1", "fd00:46::1"))
}

func TestAPodCanAskForTheDefaultRoute(t *testing.T) {
	network := harness.NewNetwork(t, "exit", `cidrs: [192.168.0.0/16, "fd00:b::/56"]`)
	network.Spec.Announceable = []v1alpha1.CIDR{"0.0.0.0/0", "::/0"}
	define(t, network)
	pods := harness.StartPods(t,
		multus.Pod("router", "worker2", `[{"name": "exit", "cni-args": {"announce": ["0.0.0.0/0", "::/0"]}}]`),
		multus.Pod("by-args", "worker1", `[{"name": "exit", "cni-args": {"routes": ["0.0.0.0/0", "::/0"]}}]`),
		multus.Pod("by-key", "worker1", `[{"name": "exit", "default-route": ["192.168.0.1", "fd00:b::1"]}]`))

	far := behind(t, pods[0], "203.0.113.1", "2001:db8:f::1")
	for _, client := range pods[1:] {
		t.Run(client.Object.Name, func(t *testing.T) {
			multus.Reach(t, multus.On(t, client, "net1"), far)
			multus.Reach(t, client.Place, pods[0].Place)
		})
	}
}

// behind gives a router addresses that stand for hosts beyond it.
func behind(t *testing.T, router harness.Pod, addresses ...string) harness.Place {
	t.Helper()
	place := router.Place
	place.Addresses = harness.Addresses(addresses...)
	for _, address := range place.Addresses {
		router.Run(t, "ip", "address", "add", netip.PrefixFrom(address, address.BitLen()).String(), "dev", "lo")
	}
	return place
}
