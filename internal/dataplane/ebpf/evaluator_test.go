package ebpf

// NetworkPolicy as its API reference words it, on Kubernetes' own types. It shares no code with the product.

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type world struct {
	namespaces map[string]labels.Set
	pods       []*corev1.Pod
	policies   []*networkingv1.NetworkPolicy
}

// attempt is a flow's first packet. ICMP has neither protocol nor port.
type attempt struct {
	from, to netip.Addr
	protocol corev1.Protocol
	port     int32
}

func (w world) podWith(address netip.Addr) *corev1.Pod {
	for _, pod := range w.pods {
		if slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: address.String()}) {
			return pod
		}
	}
	return nil
}

// allowing says whether a pod is isolated in a direction, and which NetworkPolicies allow the attempt.
func (w world) allowing(pod *corev1.Pod, direction networkingv1.PolicyType, a attempt) (isolated bool, names []string) {
	for _, policy := range w.policies {
		spec := policy.Spec
		if policy.Namespace != pod.Namespace || !selects(&spec.PodSelector, pod.Labels) || !slices.Contains(spec.PolicyTypes, direction) {
			continue
		}
		isolated = true
		allows := slices.ContainsFunc(spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return w.hasPeer(policy, rule.From, a.from) && w.hasPort(rule.Ports, a)
		})
		if direction == networkingv1.PolicyTypeEgress {
			allows = slices.ContainsFunc(spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
				return w.hasPeer(policy, rule.To, a.to) && w.hasPort(rule.Ports, a)
			})
		}
		if allows {
			names = append(names, policy.Namespace+"/"+policy.Name)
		}
	}
	return isolated, names
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		panic(err)
	}
	return parsed.Matches(set)
}

func (w world) hasPeer(policy *networkingv1.NetworkPolicy, peers []networkingv1.NetworkPolicyPeer, address netip.Addr) bool {
	holds := func(cidr string) bool { return prefix(cidr).Contains(address) }
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		pod := w.podWith(address)
		switch {
		case peer.IPBlock != nil:
			return holds(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, holds)
		case pod == nil, peer.PodSelector != nil && !selects(peer.PodSelector, pod.Labels):
			return false
		case peer.NamespaceSelector == nil:
			return pod.Namespace == policy.Namespace
		}
		return selects(peer.NamespaceSelector, w.namespaces[pod.Namespace])
	})
}

func (w world) hasPort(ports []networkingv1.NetworkPolicyPort, a attempt) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(port networkingv1.NetworkPolicyPort) bool {
		switch {
		case *port.Protocol != a.protocol:
			return false
		case port.Port == nil:
			return true
		case port.Port.Type == intstr.String:
			pod := w.podWith(a.to)
			named := corev1.ContainerPort{Name: port.Port.StrVal, Protocol: a.protocol, ContainerPort: a.port}
			return pod != nil && slices.Contains(pod.Spec.Containers[0].Ports, named)
		case port.EndPort != nil:
			return port.Port.IntVal <= a.port && a.port <= *port.EndPort
		}
		return port.Port.IntVal == a.port
	})
}
