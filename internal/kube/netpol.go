package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lane"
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

// SelectorView is what the controller watches to resolve the selectors of NetworkPolicies and Lanes.
type SelectorView struct {
	*connection
	policies   *section[*netpol.Policy]
	lanes      *section[*lane.Lane]
	pods       *section[*netpol.Pod]
	namespaces *section[netpol.Namespace]
	sets       *section[*v1alpha1.AddressSet]
}

// WatchSelectors returns once it has read the whole cluster.
func WatchSelectors(ctx context.Context, cfg *Config) (*SelectorView, error) {
	conn, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	v := &SelectorView{
		connection: conn, policies: networkPolicySection(), pods: podSection(),
		namespaces: namespaceSection(), lanes: laneSection(),
		sets: newSection(&v1alpha1.AddressSet{}, &v1alpha1.AddressSetList{}, whole[*v1alpha1.AddressSet]),
	}
	return v, conn.watch(ctx, v.policies, v.lanes, v.pods, v.namespaces, v.sets)
}

// Read returns the cluster and its AddressSets as the cache has them.
func (v *SelectorView) Read() (netpol.Cluster, lane.Cluster, []*v1alpha1.AddressSet) {
	pods, namespaces := v.pods.read(), v.namespaces.read()
	return netpol.Cluster{Policies: v.policies.read(), Pods: pods, Namespaces: namespaces},
		lane.Cluster{Lanes: v.lanes.read(), Pods: pods, Namespaces: namespaces}, v.sets.read()
}
