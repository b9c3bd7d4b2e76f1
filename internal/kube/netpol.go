package kube

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netpol"
)

func podSection() *section[*netpol.Pod] {
	return newSection(&corev1.Pod{}, &corev1.PodList{}, netpol.ReadPod)
}

func namespaceSection() *section[netpol.Namespace] {
	return newSection(&corev1.Namespace{}, &corev1.NamespaceList{}, func(object *corev1.Namespace) []netpol.Namespace {
		return []netpol.Namespace{{Name: object.Name, Labels: object.Labels}}
	})
}

func networkPolicySection() *section[*netpol.Policy] {
	return newSection(&networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}, func(object *networkingv1.NetworkPolicy) []*netpol.Policy {
		return []*netpol.Policy{netpol.ReadPolicy(object)}
	})
}

func readAddressSet(object *v1alpha1.AddressSet) []netpol.Set {
	set := netpol.Set{Query: object.Spec}
	for _, group := range object.Status.Groups {
		for _, text := range group.Addresses {
			if address, ok := parseAddr(text); ok {
				set.Members = append(set.Members, netpol.Member{Address: address, Port: uint16(group.Port)})
			}
		}
	}
	return []netpol.Set{set}
}
