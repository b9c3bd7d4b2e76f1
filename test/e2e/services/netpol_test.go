package services

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// These specs open witnessPort, and the second the echo port too.
const (
	witnessOnly    = `ingress: [{ports: [{protocol: UDP, port: 8}]}]`
	witnessAndEcho = `ingress: [{ports: [{protocol: UDP, port: 7, endPort: 8}, {protocol: TCP, port: 7}]}]`
)

// kube-proxy puts outsiders behind the very address that the node's own probes come from.
func TestTheNodePassesDefaultDenyButNotThoseThatItMasquerades(t *testing.T) {
	g, node := newGuardedBed(t), harness.Host(t, there)
	const port = 30003
	nodePort(t, "guarded-port", g.far, port, corev1.ServiceExternalTrafficPolicyCluster)
	fromNode := direct(node, g.far.Pod)
	fromOutside := path{harness.Host(t, topology.Outside), func(f harness.Family) netip.AddrPort { return node.At(f, port) }, g.far.Pod, node}
	for _, p := range []path{fromNode, fromOutside} {
		p.awaitAllowed(t)
		for _, family := range harness.Families {
			expectEcho(t, p.from, p.via(family), g.far.server, harness.PodNetworkAddress(t, there, family))
		}
	}

	enforce(t, "default-deny", `policyTypes: [Ingress, Egress]`)
	fromOutside.awaitDenied(t)
	fromNode.awaitAllowed(t)

	t.Run("another node is denied", func(t *testing.T) {
		direct(harness.Host(t, here), g.far.Pod).witnessedBy(node).awaitDenied(t)
	})
	t.Run("kubelet's readiness probe passes", func(t *testing.T) {
		object := newGuardedPod("probed", there)
		object.Spec.Containers[0].Command = []string{"iperf3", "--server", "--port", fmt.Sprint(harness.EchoPort)}
		object.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(harness.EchoPort)}}, PeriodSeconds: 1,
		}
		ready := harness.StartPods(t, object)[0]
		direct(g.remote.Place, ready).witnessedBy(node).awaitDenied(t)
	})
}

func TestAServiceFlowIsJudgedByItsBackend(t *testing.T) {
	g := newGuardedBed(t)
	t.Run("egress", func(t *testing.T) {
		// The second rule names the other backend's Services, which counts for nothing.
		enforce(t, "to-remote", fmt.Sprintf(`
			podSelector: {matchLabels: {name: near}}
			policyTypes: [Egress]
			egress:
			- to: [{namespaceSelector: {}, podSelector: {matchLabels: {name: remote}}}]
			  ports: [{protocol: TCP, port: 7}, {protocol: UDP, port: 7}]
			- to: %s
			- ports: [{protocol: UDP, port: 8}]`,
			ipBlocks(harness.Addresses(slices.Concat(g.local.balanced.Object.Spec.ClusterIPs, g.local.proxied.Object.Spec.ClusterIPs)...))))
		for _, service := range g.local.services() {
			direct(g.near.Place, g.local.Pod).through(service).awaitDenied(t)
		}
		for _, service := range g.remote.services() {
			direct(g.near.Place, g.remote.Pod).through(service).awaitAllowed(t)
		}
	})
	t.Run("ingress", func(t *testing.T) {
		enforce(t, "from-client", `
			ingress:
			- from: [{namespaceSelector: {}, podSelector: {matchLabels: {name: client}}}]
			  ports: [{protocol: TCP, port: 7}, {protocol: UDP, port: 7}]
			- ports: [{protocol: UDP, port: 8}]`)
		for _, peer := range []backend{g.near, g.far} {
			for _, service := range peer.services() {
				direct(g.local.Place, peer.Pod).through(service).awaitDenied(t)
				direct(g.client.Place, peer.Pod).through(service).awaitAllowed(t)
			}
		}
	})
	t.Run("a hairpin is from the pod to itself", func(t *testing.T) {
		hairpin := direct(g.near.Place, g.near.Pod).through(g.near.balanced).witnessedBy(harness.Host(t, here))
		policy := enforce(t, "hairpin", `ingress: [{from: [{podSelector: {matchLabels: {name: far}}}]}]`)
		hairpin.awaitDenied(t)
		amend(t, policy, `ingress: [{from: [{podSelector: {matchLabels: {name: near}}}]}]`)
		hairpin.awaitAllowed(t)
	})
}

// ipBlocks returns a rule's peers.
func ipBlocks(addresses []netip.Addr) string {
	peers := "["
	for _, address := range addresses {
		peers += fmt.Sprintf(`{ipBlock: {cidr: "%s"}},`, netip.PrefixFrom(address, address.BitLen()))
	}
	return peers + "]"
}

// Only a datagram's first fragment has its port.
func TestLargeDatagramsUnderAPortPolicy(t *testing.T) {
	g := newGuardedBed(t)
	enforce(t, "witness-only", witnessOnly+"\negress: [{ports: [{protocol: UDP, port: 7, endPort: 8}]}]")
	for _, peer := range []backend{g.near, g.far} {
		direct(g.client.Place, peer.Pod).awaitDenied(t)
	}

	for _, c := range []struct{ from, to backend }{{g.client, g.near}, {g.near, g.far}} {
		w := direct(c.from.Place, c.to.Pod).watch(t)
		for _, family := range harness.Families {
			harness.Must(t, c.from.Echo("udp", w.server.Address(family), largeDatagram))
			w.capture.Reset(t)
			harness.Send(t, c.from.Dial(t, "udp", c.to.server.Address(family)), largeDatagram)
			harness.Must(t, c.from.Echo("udp", w.server.Address(family), 32))
			harness.Equal(t, "fragments of a denied datagram that arrived", len(w.capture.Packets(t, func(p harness.Packet) bool {
				return p.LaterFragment || p.DestinationPort == harness.EchoPort
			})), 0)
		}
	}
	for _, family := range harness.Families {
		for _, service := range g.remote.services() {
			harness.Must(t, g.near.Echo("udp", service.Address(family), largeDatagram))
		}
	}
}

func TestRelabellingTakesEffect(t *testing.T) {
	g := newGuardedBed(t)
	toFar := direct(g.client.Place, g.far.Pod)
	enforce(t, "trust", `
		podSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
		ingress:
		- from:
		  - {namespaceSelector: {}, podSelector: {matchLabels: {trusted: "yes"}}}
		  - {namespaceSelector: {matchLabels: {trusted: "yes"}}}
		- ports: [{protocol: UDP, port: 8}]`)
	toFar.awaitDenied(t)

	for name, label := range map[string]func(t *testing.T) func(){
		"the peer":             func(t *testing.T) func() { return setLabel(t, g.client.Object, "trusted", "yes") },
		"the peer's namespace": func(t *testing.T) func() { return setLabel(t, namespace(metav1.NamespaceDefault), "trusted", "yes") },
		"the selected pod":     func(t *testing.T) func() { return setLabel(t, g.far.Object, "exempt", "yes") },
	} {
		t.Run(name, func(t *testing.T) {
			remove := label(t)
			toFar.awaitAllowed(t)
			remove()
			toFar.awaitDenied(t)
		})
	}
}

func TestARuleChangeReachesOpenConnections(t *testing.T) {
	g := newGuardedBed(t)
	toFar := direct(g.client.Place, g.far.Pod)
	policy := enforce(t, "changing", witnessOnly)
	toFar.awaitDenied(t)
	amend(t, policy, witnessAndEcho)
	toFar.awaitAllowed(t)

	var streams, sockets []net.Conn
	for _, family := range harness.Families {
		for _, to := range []netip.AddrPort{g.far.server.Address(family), g.far.balanced.Address(family), g.far.proxied.Address(family)} {
			streams, sockets = append(streams, g.client.Dial(t, "tcp", to)), append(sockets, g.client.Dial(t, "udp", to))
		}
	}
	open := slices.Concat(sockets, streams)
	expectAllToWork(t, open...)

	amend(t, policy, witnessOnly)
	toFar.awaitDenied(t)
	g.far.balanced.AwaitBackends(t, there, 1) // the agent answers only between changes, so this one is complete
	w := toFar.watch(t)
	for _, connection := range open {
		_, err := connection.Write([]byte("held up"))
		harness.Must(t, err)
	}
	for _, family := range harness.Families {
		harness.Eventually(t, "the witness", func() error {
			got, err := w.arrivals(t, family)
			harness.Equal(t, "what arrived while it was denied", got, map[string]int{})
			return err
		})
	}

	amend(t, policy, witnessAndEcho)
	for _, stream := range streams {
		harness.Equal(t, "what TCP sent again", harness.Receive(t, stream), "held up")
	}
	expectAllToWork(t, open...)
}
