package bench

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const measuredApp = "measured"

func labelsOf(app string) map[string]string { return map[string]string{"app": app} }

// networkPolicies all isolate the measured pods, in both directions. The first lets them reach each other's backend
// ports. Each of the rest allows a port of its own, with the backends of a bystander of its own.
func networkPolicies(count int) []*networkingv1.NetworkPolicy {
	allowed := []networkingv1.NetworkPolicyPort{
		portRange(corev1.ProtocolTCP, backendPort(0, 0), backendPort(tcpPorts-1, backendsEach-1)), backendPortsOf(udpPort),
	}
	first := networkPolicy(measuredApp, allowed...)
	first.Spec.Ingress[0].Ports = append([]networkingv1.NetworkPolicyPort{backendPortsOf(egressDeniedPort)}, allowed...)
	first.Spec.Egress[0].Ports = append([]networkingv1.NetworkPolicyPort{backendPortsOf(ingressDeniedPort)}, allowed...)

	policies := []*networkingv1.NetworkPolicy{first}
	for number := 1; number < count; number++ {
		port := uint16(10_000 + number)
		policies = append(policies, networkPolicy(bystanderName(number), portRange(corev1.ProtocolTCP, port, port)))
	}
	return policies
}

func networkPolicy(peer string, ports ...networkingv1.NetworkPolicyPort) *networkingv1.NetworkPolicy {
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: labelsOf(peer)}}}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: benchNamespace, Name: peer},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: labelsOf(measuredApp)},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: peers, Ports: ports}},
			Egress:      []networkingv1.NetworkPolicyEgressRule{{To: peers, Ports: ports}},
		},
	}
}

func backendPortsOf(offset int) networkingv1.NetworkPolicyPort {
	return portRange(corev1.ProtocolUDP, backendPort(offset, 0), backendPort(offset, backendsEach-1))
}

func portRange(protocol corev1.Protocol, first, last uint16) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: ptr.To(intstr.FromInt32(int32(first))), EndPort: ptr.To(int32(last))}
}

// peerPods are the bystanders' backends that so many networkPolicies select.
func peerPods(policies int) (pods []*corev1.Pod) {
	for number := 1; number < policies; number++ {
		for backend := range backendsEach {
			app := bystanderName(number)
			pods = append(pods, podObject(fmt.Sprint(app, "-", backend), app, bystanderBackend(0, number, backend), bystanderBackend(1, number, backend)))
		}
	}
	return pods
}

func podObject(name, app string, addresses ...netip.Addr) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: benchNamespace, Name: name, Labels: labelsOf(app)}}
	for _, address := range addresses {
		pod.Status.PodIPs = append(pod.Status.PodIPs, corev1.PodIP{IP: address.String()})
	}
	return pod
}
