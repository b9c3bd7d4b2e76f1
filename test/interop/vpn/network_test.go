//go:build interop

package vpn

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// tenant is a Network's name and its VRF's, the route target of both, and the VRF's table.
type tenant struct {
	Name, Target string
	Table        int
}

var blueTenant, redTenant = tenant{"blue", "64600:100", 100}, tenant{"red", "64600:200", 200}

// color is on every route that the nodes advertise.
const color = 0x01020304

// Every Network has the same addresses. Its first pod's are fixed, and its second's come from a block.
var (
	fixedAddresses   = harness.Addresses("192.168.9.10", "fd00:b:0:9::a")
	serviceAddresses = harness.Addresses("192.168.255.80", "fd00:b:0:ff::80")
)

// network is a Network with an echoing pod on each worker, and a Service for the first.
type network struct {
	object  *v1alpha1.Network
	pods    []harness.Pod // with their addresses on it
	servers []*harness.Server
	service *corev1.Service
}

func startNetwork(t *testing.T, of tenant) network {
	targets := []v1alpha1.AssignedNumber{v1alpha1.AssignedNumber(of.Target)}
	n := network{object: &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: of.Name}, Spec: v1alpha1.NetworkSpec{
		CIDRs:  []v1alpha1.CIDR{"192.168.0.0/16", "fd00:b::/56"},
		Routes: []v1alpha1.CIDR{"10.20.0.0/16", "fd00:20::/48"},
		VPN:    &v1alpha1.VPN{ImportTargets: targets, ExportTargets: targets, Color: color},
	}}}
	harness.Create(t, n.object)
	harness.Kubectl(t, "wait", "--for=condition=Ready", "networks.sixlane.dev/"+of.Name)
	harness.Must(t, harness.Refresh(t, n.object))

	first := harness.NewTenantPod(of.Name+"-1", topology.Worker1, fmt.Sprintf(`[{"name": %q, "ips": [%q, %q]}]`, of.Name, fixedAddresses[0], fixedAddresses[1]))
	second := harness.NewTenantPod(of.Name+"-2", topology.Worker2, of.Name)
	for _, pod := range harness.StartPods(t, first, second) {
		pod = pod.On(t, "net1")
		n.pods, n.servers = append(n.pods, pod), append(n.servers, pod.Serve(t, harness.EchoPort))
	}

	n.service = harness.Annotated(harness.NewService(of.Name, n.pods[0]), v1alpha1.AnnotationNetwork, of.Name, v1alpha1.AnnotationSelector, "name="+first.Name)
	n.service.Spec.Selector, n.service.Spec.ExternalIPs = nil, []string{serviceAddresses[0].String(), serviceAddresses[1].String()}
	harness.Create(t, n.service)
	return n
}

func (n network) delete(t *testing.T) {
	harness.Delete(t, n.service)
	for i, pod := range n.pods {
		n.servers[i].Stop()
		harness.Delete(t, pod.Object)
	}
	harness.Delete(t, n.object)
}

func (n network) sid(t *testing.T, node string, family harness.Family) netip.Addr {
	t.Helper()
	return harness.TenantSID(t, n.object.Name, node, family)
}

func (n network) distinguisher(t *testing.T, node string) string {
	return fmt.Sprintf("%s:%d", harness.SRNode(t, node).RouterID, n.object.Status.Number)
}

// advertised returns the SID of each prefix that some nodes should advertise.
func (n network) advertised(t *testing.T, nodes ...string) map[netip.Prefix]netip.Addr {
	t.Helper()
	sids := map[netip.Prefix]netip.Addr{}
	for i, pod := range n.pods {
		if !slices.Contains(nodes, pod.Node()) {
			continue
		}
		var prefixes []netip.Prefix
		for _, block := range harness.Shares(t, n.object.Name)[pod.Node()].Blocks {
			prefixes = append(prefixes, netip.MustParsePrefix(string(block)))
		}
		hosts := pod.Addresses
		if i == 0 {
			hosts = slices.Concat(hosts, serviceAddresses, harness.Addresses(n.service.Spec.ClusterIPs...))
		}
		for _, host := range hosts {
			if !slices.ContainsFunc(prefixes, func(block netip.Prefix) bool { return block.Contains(host) }) {
				prefixes = append(prefixes, netip.PrefixFrom(host, host.BitLen()))
			}
		}
		for _, prefix := range prefixes {
			sids[prefix] = n.sid(t, pod.Node(), harness.FamilyOf(prefix.Addr()))
		}
	}
	return sids
}

// routes returns the network's prefixes in a node's data plane, as the kernel has them.
func (n network) routes(t *testing.T, node string) (prefixes []netip.Prefix) {
	t.Helper()
	namespace, err := harness.Lab(t).NetworkNamespace(node) // /proc/PID/ns/net
	harness.Must(t, err)
	pins, err := filepath.Glob(filepath.Join(namespace, "../../root", config.PinDir, "maps/*/tenant_routes"))
	if len(pins) != 1 {
		t.Fatalf("%s has the maps %q: %v", node, pins, err)
	}
	table, err := ebpf.LoadPinnedMap(pins[0], &ebpf.LoadPinOptions{ReadOnly: true})
	harness.Must(t, err)
	defer table.Close()

	var key struct { // struct route_key
		Bits, Network int32
		Address       [16]byte
	}
	entries, route := table.Iterate(), make([]byte, table.ValueSize())
	for entries.Next(&key, route) {
		if address := netip.AddrFrom16(key.Address).Unmap(); key.Network == n.object.Status.Number {
			prefixes = append(prefixes, netip.PrefixFrom(address, int(key.Bits)-32-(128-address.BitLen())))
		}
	}
	harness.Must(t, entries.Err())
	return prefixes
}

// awaitSite waits until a node has the site's prefixes of both families, or of neither.
func (n network) awaitSite(t *testing.T, node string, want bool) {
	t.Helper()
	for _, gateway := range siteGateways {
		harness.AwaitValue(t, fmt.Sprint("whether ", node, " routes ", gateway.Masked()), want, func() bool {
			return slices.Contains(n.routes(t, node), gateway.Masked())
		})
	}
}
