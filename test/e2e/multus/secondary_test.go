// These tests have the reference bridge as the primary plugin, and Sixlane beside it.
package multus_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/e2e/multus"
)

// Routable locators give a pod a second way to try a SID.
func TestMain(m *testing.M) {
	harness.Main(m, lab.Options{Name: "e2e-multus", Values: lab.Values{"cni.secondary=true", "locators.routable=true"}})
}

const serverMAC = "02:00:5e:10:00:03"

var serverAddresses = harness.Addresses("192.168.7.7", "fd00:b::7:7")

type cast struct {
	client   harness.Pod // on worker1, with blue on eth1 and red on net2
	server   harness.Pod // on worker2, with blue on n3 and n4
	intruder harness.Pod // on master, with blue on net1
	bridged  harness.Pod // on worker1, and on no tenant network
}

func setUp(t *testing.T) cast {
	t.Helper()
	for _, object := range []client.Object{
		harness.NewNetwork(t, "blue", `cidrs: [192.168.0.0/16, "fd00:b::/56"]`),
		harness.NewNetwork(t, "red", `cidrs: [172.21.0.0/16, "fd00:d::/56"]`),
		multus.Definition(t, "to-blue", "blue", `"capabilities": {"ips": true, "mac": true}`),
		multus.Definition(t, "to-red", "red"),
	} {
		harness.Must(t, client.IgnoreAlreadyExists(harness.Client(t).Create(t.Context(), object)))
	}
	multus.AwaitNetwork(t, "blue")
	multus.AwaitNetwork(t, "red")
	pods := harness.SharedPods(t,
		multus.Pod("client", "worker1", "to-blue@eth1, default/to-red"),
		multus.Pod("server", "worker2", `[
			{"name": "to-blue", "interface": "n3", "ips": ["192.168.7.7/16", "fd00:b::7:7/56"], "mac": "`+serverMAC+`"},
			{"name": "to-blue", "interface": "n4"}]`),
		multus.Pod("intruder", "master", "to-blue"),
		harness.NewPod("bridged", "worker1"),
	)
	return cast{pods[0], pods[1], pods[2], pods[3]}
}

func TestBothFormsOfTheAnnotationGiveWhatTheyAsk(t *testing.T) {
	c := setUp(t)
	multus.ExpectStatus(t, c.client, map[string]string{"eth0": "bridge", "eth1": "default/to-blue", "net2": "default/to-red"})
	multus.ExpectStatus(t, c.server, map[string]string{"eth0": "bridge", "n3": "default/to-blue", "n4": "default/to-blue"})
	harness.Equal(t, "the fixed addresses", multus.On(t, c.server, "n3").Addresses, serverAddresses)
	harness.Equal(t, "the MAC address", c.server.Link(t, "n3").Attrs().HardwareAddr.String(), serverMAC)

	multus.Reach(t, multus.On(t, c.client, "eth1"), multus.On(t, c.server, "n3"))
	multus.Reach(t, multus.On(t, c.client, "eth1"), multus.On(t, c.server, "n4"))
	multus.Reach(t, multus.On(t, c.server, "n3"), multus.On(t, c.client, "eth1"))
}

func TestTheBridgeNetworkIsLeftAlone(t *testing.T) {
	c := setUp(t)
	multus.Reach(t, c.bridged.Place, c.server.Place)
	multus.Reach(t, c.client.Place, c.bridged.Place)

	server := c.server.Serve(t, harness.EchoPort)
	service := harness.CreateService(t, harness.NewService("plain", c.server))
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		multus.Converse(t, c.client.Place, service.Address(family))
		multus.ExpectClient(t, server, c.client.Address(family))
		harness.Contains(t, harness.Host(t, "worker1").Run(t, "ip", "route", "get", service.Address(family).Addr().String()), "dev eth0")
	})

	configurations, err := harness.Lab(t).NodeCommand(t.Context(), "worker1", "ls", "/etc/cni/net.d").Output()
	harness.Must(t, err)
	harness.Equal(t, "the node's configurations", strings.Fields(string(configurations)), []string{"00-multus.conf", "10-bridge.conf"})
}

func TestAServiceWithCalicosAnnotationsIsOnTheTenantNetwork(t *testing.T) {
	c := setUp(t)
	service := harness.CreateService(t, multus.CalicoService("blue", c.client))
	server := multus.On(t, c.client, "eth1").Serve(t, harness.EchoPort)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		caller := multus.On(t, c.intruder, "net1")
		multus.Converse(t, caller, service.Address(family))
		multus.ExpectClient(t, server, caller.Address(family))
		if c.bridged.Probe("tcp", service.Address(family)) == nil {
			t.Error("a pod that is not on the network reached its Service")
		}
	})
}

func TestAMultiNetworkPolicyGuardsOnlyItsNetwork(t *testing.T) {
	c := setUp(t)
	server := multus.On(t, c.server, "n3").Serve(t, harness.EchoPort)
	policy := multus.Object(t, `
		apiVersion: k8s.cni.cncf.io/v1beta1
		kind: MultiNetworkPolicy
		metadata:
			name: client-only
			annotations: {k8s.v1.cni.cncf.io/policy-for: to-blue}
		spec:
			podSelector: {matchLabels: {name: server}}
			ingress: [{from: [{podSelector: {matchLabels: {name: client}}}]}]`)
	intrude := func(t *testing.T, family harness.Family) {
		multus.Converse(t, c.intruder.Place, server.Address(family))
	}

	harness.EachFamily(t, intrude)
	harness.Create(t, policy)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		harness.Eventually(t, "the intruder to be shut out", func() error {
			if c.intruder.Probe("tcp", server.Address(family)) == nil {
				return errors.New("it still connects")
			}
			return nil
		})
		multus.Converse(t, c.client.Place, server.Address(family))
	})
	multus.Reach(t, c.intruder.Place, c.server.Place)
	harness.Delete(t, policy)
	harness.EachFamily(t, intrude)
}

func TestABridgedPodCannotSendToATenantsSID(t *testing.T) {
	c := setUp(t)
	multus.Reach(t, c.bridged.Place, c.server.Place) // so that no packet waits for a neighbour
	nodeAddress := func(node string) netip.Addr { return harness.Host(t, node).Address(harness.IPv6) }

	for pod, name := range map[*harness.Pod]string{&c.server: "n3", &c.client: "eth1"} {
		victim, node := multus.On(t, *pod, name), pod.Node()
		for _, family := range harness.Families {
			socket := victim.ListenUDP(t, victim.At(family, 9))
			datagram := func(words string) []byte {
				return harness.Datagram(t, multus.On(t, c.intruder, "net1").At(family, 9), victim.At(family, 9), words)
			}
			sid := harness.TenantSID(t, "blue", node, family)
			for _, segments := range [][]netip.Addr{{sid}, {nodeAddress(node), sid}} {
				for _, source := range []netip.Addr{c.bridged.Address(harness.IPv6), nodeAddress("master"), nodeAddress("worker1")} {
					packet := harness.Encapsulate(t, source, segments, datagram("forged"))
					c.bridged.SendIPv6(t, packet)
					c.bridged.SendIPv6(t, withoutSRH(packet))
				}
				// The same packet from a node shows that nothing else was wrong with it.
				harness.Host(t, "master").SendIPv6(t, harness.Encapsulate(t, nodeAddress("master"), segments, datagram("from a node")))
				harness.Equal(t, "the first datagram to reach "+victim.Name, harness.Receive(t, socket), "from a node")
			}
		}
	}
}

// withoutSRH leaves a packet that is addressed to its first segment.
func withoutSRH(packet []byte) []byte {
	const payloadLength, nextHeader, srh = 4, 6, 40
	inner := packet[srh+8*(1+int(packet[srh+1])):]
	outer := slices.Clone(packet[:srh])
	outer[nextHeader] = packet[srh]
	binary.BigEndian.PutUint16(outer[payloadLength:], uint16(len(inner)))
	return append(outer, inner...)
}

func TestAPodWithOneBadDefinitionOfThreeGetsNothing(t *testing.T) {
	setUp(t)
	node := harness.Host(t, "worker1")
	links := func() int { return strings.Count(node.Run(t, "ip", "-oneline", "link"), "\n") }
	before := links()

	harness.Create(t, multus.Definition(t, "to-nowhere", "nowhere"))
	pod := multus.Pod("unlucky", node.Name, "to-blue, to-red, to-nowhere")
	harness.Create(t, pod)
	multus.AwaitRefusal(t, pod, "there is no Network nowhere")

	// The kubelet tries again, so there is nothing only between its attempts.
	multus.AwaitNoLease(t, pod)
	harness.Eventually(t, "the pod's links to go", func() error {
		if now := links(); now > before {
			return fmt.Errorf("the node has %d, and had %d", now, before)
		}
		return nil
	})
}
