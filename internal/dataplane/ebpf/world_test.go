package ebpf

// Random clusters. They draw on few labels, addresses and ports, so that rules often overlap and often match.

import (
	"fmt"
	"math/rand/v2"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, all ...T) T { return all[d.IntN(len(all))] }

func upTo[T any](d dice, most int, draw func() T) (drawn []T) {
	for range d.IntN(most + 1) {
		drawn = append(drawn, draw())
	}
	return drawn
}

func (d dice) labels() labels.Set {
	return oneOf(d, labels.Set{}, labels.Set{"app": "a"}, labels.Set{"app": "b"}, labels.Set{"app": "a", "tier": "x"})
}

func (d dice) selector() *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: oneOf(d, nil, nil, d.labels())}
	if d.IntN(3) == 0 {
		selector.MatchExpressions = append(selector.MatchExpressions, oneOf(d,
			metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{"b", "a"}},
			metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"a"}},
			metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpExists},
			metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpDoesNotExist},
		))
	}
	return selector
}

func (d dice) protocol() corev1.Protocol {
	return oneOf(d, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
}

func (d dice) port() int32 { return oneOf[int32](d, 1, 79, 80, 80, 81, 255, 256, 8080, 65535) }

func (d dice) address(f family) netip.Addr {
	return oneOf(d, f.pod, f.neighbor, f.remotePod, f.remotePod.Next(), f.remotePod.Next().Next(), f.outside, f.outside.Next())
}

// block leaves the host bits set, as the API server allows.
func (d dice) block() *networkingv1.IPBlock {
	f := oneOf(d, families...)
	length := func(least int) int {
		return max(least, oneOf(d, 0, 1, f.cluster.Bits(), f.block.Bits(), f.pod.BitLen()-1, f.pod.BitLen()))
	}
	cidr := netip.PrefixFrom(d.address(f), length(0))
	block := &networkingv1.IPBlock{CIDR: cidr.String()}
	for _, inside := range upTo(d, 3, func() netip.Addr { return d.address(f) }) {
		if cidr.Contains(inside) && !cidr.IsSingleIP() {
			block.Except = append(block.Except, netip.PrefixFrom(inside, length(cidr.Bits()+1)).String())
		}
	}
	return block
}

func (d dice) peers() []networkingv1.NetworkPolicyPeer {
	return upTo(d, 3, func() networkingv1.NetworkPolicyPeer {
		return oneOf(d,
			networkingv1.NetworkPolicyPeer{IPBlock: d.block()}, networkingv1.NetworkPolicyPeer{IPBlock: d.block()},
			networkingv1.NetworkPolicyPeer{PodSelector: d.selector()}, networkingv1.NetworkPolicyPeer{NamespaceSelector: d.selector()},
			networkingv1.NetworkPolicyPeer{PodSelector: d.selector(), NamespaceSelector: d.selector()})
	})
}

func (d dice) ports() []networkingv1.NetworkPolicyPort {
	return upTo(d, 3, func() networkingv1.NetworkPolicyPort {
		a, b := d.port(), d.port()
		port := oneOf(d,
			networkingv1.NetworkPolicyPort{}, networkingv1.NetworkPolicyPort{Port: ptr.To(intstr.FromInt32(a))},
			networkingv1.NetworkPolicyPort{Port: ptr.To(intstr.FromString(oneOf(d, "http", "admin")))},
			networkingv1.NetworkPolicyPort{Port: ptr.To(intstr.FromInt32(min(a, b))), EndPort: ptr.To(max(a, b))})
		port.Protocol = ptr.To(d.protocol())
		return port
	})
}

func (d dice) policy(namespace string) *networkingv1.NetworkPolicy {
	const in, out = networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *d.selector(), PolicyTypes: oneOf(d, []networkingv1.PolicyType{in}, []networkingv1.PolicyType{out}, []networkingv1.PolicyType{in, out}),
			Ingress: upTo(d, 2, func() networkingv1.NetworkPolicyIngressRule {
				return networkingv1.NetworkPolicyIngressRule{From: d.peers(), Ports: d.ports()}
			}),
			Egress: upTo(d, 2, func() networkingv1.NetworkPolicyEgressRule {
				return networkingv1.NetworkPolicyEgressRule{To: d.peers(), Ports: d.ports()}
			}),
		},
	}
}

const thisNodesName = "here"

// world has the node's two pods first.
func (d dice) world() world {
	w := world{namespaces: map[string]labels.Set{"red": d.labels(), "blue": d.labels()}}
	namespace := func() string { return oneOf(d, "red", "red", "blue") }
	for i, addressIn := range []func(family) netip.Addr{
		func(f family) netip.Addr { return f.pod }, func(f family) netip.Addr { return f.neighbor },
		func(f family) netip.Addr { return f.remotePod }, func(f family) netip.Addr { return f.remotePod.Next() },
	} {
		w.pods = append(w.pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace(), Name: fmt.Sprint("pod", i), Labels: d.labels()},
			Spec: corev1.PodSpec{NodeName: []string{thisNodesName, "there"}[i/2], Containers: []corev1.Container{{Ports: []corev1.ContainerPort{
				{Name: "http", Protocol: corev1.ProtocolTCP, ContainerPort: oneOf[int32](d, 80, 81)},
				{Name: oneOf(d, "admin", "other"), Protocol: d.protocol(), ContainerPort: d.port()},
			}}}},
			Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: addressIn(ipv4).String()}, {IP: addressIn(ipv6).String()}}},
		})
	}
	w.policies = upTo(d, 8, func() *networkingv1.NetworkPolicy { return d.policy(namespace()) })
	for i, policy := range w.policies {
		policy.Name = fmt.Sprint("policy", i)
	}
	return w
}

// attempt has one of the node's pods at one end at least.
func (d dice) attempt(f family) attempt {
	a := attempt{from: oneOf(d, f.pod, f.neighbor), to: d.address(f)}
	if d.IntN(2) == 0 {
		a.from, a.to = a.to, a.from
	}
	if d.IntN(10) > 0 {
		a.protocol, a.port = d.protocol(), d.port()
	}
	return a
}
