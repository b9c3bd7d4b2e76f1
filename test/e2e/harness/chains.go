package harness

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// NewChain describes a ServiceChain in the default namespace, with its spec in YAML. A hop that says nothing of its pods
// selects those of NewFunction.
func NewChain(t testing.TB, name, spec string) *v1alpha1.ServiceChain {
	t.Helper()
	chain := &v1alpha1.ServiceChain{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault}}
	Must(t, yaml.UnmarshalStrict([]byte(spec), &chain.Spec))
	for i, hop := range chain.Spec.Hops {
		if hop.PodSelector == nil && hop.Remote == nil {
			chain.Spec.Hops[i].PodSelector = &metav1.LabelSelector{MatchLabels: map[string]string{HopLabel: string(hop.Name)}}
		}
	}
	return chain
}

// HopLabel names the hop that a pod serves.
const HopLabel = "hop"

// NewFunction is NewPod for a hop.
func NewFunction(name, node, hop string) *corev1.Pod {
	pod := NewPod(name, node)
	pod.Labels[HopLabel] = hop
	return pod
}

// NewClient is NewPod with the annotation sixlane.dev/chains.
func NewClient(name, node, chains string) *corev1.Pod {
	return Annotated(NewPod(name, node), v1alpha1.AnnotationChains, chains)
}

// AwaitChain waits until a chain's latest spec has a reason and a summary, and returns its message.
func AwaitChain(t testing.TB, chain *v1alpha1.ServiceChain, reason, summary string) (message string) {
	t.Helper()
	Eventually(t, "ServiceChain "+chain.Name, func() error {
		chain.Status = v1alpha1.ServiceChainStatus{}
		if err := Refresh(t, chain); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(chain.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || ready.ObservedGeneration != chain.Generation || chain.Status.Summary != summary {
			return fmt.Errorf("it is %q and %v, want %q and %s", chain.Status.Summary, ready, summary, reason)
		}
		message = ready.Message
		return nil
	})
	return message
}

// AsLastHop returns the pod with the addresses of a chain's last hop.
func (p Pod) AsLastHop(chain *v1alpha1.ServiceChain) Pod {
	p.Addresses = Addresses(chain.Status.Hops[len(chain.Status.Hops)-1].Addresses...)
	return p
}

// Filter gives the place a firewall that lets through only what it has seen open from its interface "in", and never to
// some ports.
func (p Place) Filter(t testing.TB, blocked ...uint16) {
	t.Helper()
	rules := []string{
		"flush ruleset", "add table inet firewall", "add chain inet firewall through { type filter hook forward priority 0; policy drop; }",
	}
	for _, port := range blocked {
		rules = append(rules, fmt.Sprint("add rule inet firewall through iifname \"in\" th dport ", port, " drop"))
	}
	p.Run(t, "nft", strings.Join(append(rules,
		"add rule inet firewall through ct state established,related accept",
		"add rule inet firewall through iifname \"in\" meta l4proto != tcp accept",
		"add rule inet firewall through iifname \"in\" tcp flags syn / syn,ack accept",
	), "\n"))
}

// Reach waits until a TCP connection to an echo server works.
func (p Place) Reach(t testing.TB, to netip.AddrPort) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s to reach %s", p.Name, to), func() error { return p.Probe("tcp", to) })
}

// Carries checks bulk TCP, and UDP that must be fragmented, in both families.
func (p Place) Carries(t testing.TB, server *Server) {
	t.Helper()
	for _, family := range Families {
		p.Reach(t, server.Address(family))
		Must(t, p.Echo("tcp", server.Address(family), 1<<20))
		Must(t, p.Echo("udp", server.Address(family), 4000))
	}
}

// Lose waits until one does not.
func (p Place) Lose(t testing.TB, to netip.AddrPort) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s to lose %s", p.Name, to), func() error {
		if p.Probe("tcp", to) == nil {
			return fmt.Errorf("%s still answers", to)
		}
		return nil
	})
}
