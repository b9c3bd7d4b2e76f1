package kube

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/plan"
)

func nodeSection() *section[plan.Node] {
	return newSection(&corev1.Node{}, &corev1.NodeList{}, func(node *corev1.Node) []plan.Node {
		converted := plan.Node{
			Name: node.Name, Labels: node.Labels, Created: node.CreationTimestamp.Time, PodCIDRs: cidr.Parse(node.Spec.PodCIDRs),
			VPP: plan.VPPAnnotations{
				Addresses: node.Annotations[v1alpha1.AnnotationVPPAddresses], Gateways: node.Annotations[v1alpha1.AnnotationVPPGateways],
				Interface: node.Annotations[v1alpha1.AnnotationVPPInterface],
			},
		}
		for _, address := range node.Status.Addresses {
			if addr, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
				converted.Addresses = append(converted.Addresses, addr)
			}
		}
		return []plan.Node{converted}
	})
}

func serviceRangeSection() *section[netip.Prefix] {
	return newSection(&networkingv1.ServiceCIDR{}, &networkingv1.ServiceCIDRList{}, func(ranges *networkingv1.ServiceCIDR) []netip.Prefix {
		return cidr.Parse(ranges.Spec.CIDRs)
	})
}

func reportSection() *section[*v1alpha1.SRNodeStatus] {
	return newSection(&v1alpha1.SRNodeStatus{}, &v1alpha1.SRNodeStatusList{}, whole[*v1alpha1.SRNodeStatus])
}

func whole[O any](object O) []O { return []O{object} }
