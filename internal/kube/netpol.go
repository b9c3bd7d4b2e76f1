package kube

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netpol"
)

func podSection() *section[*netpol.Pod] {
	return newSection(&corev1.Pod{}, &corev1.PodList{}, netpol.ReadPod)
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

// SelectorView is what the controller watches to resolve NetworkPolicy's selectors.
type SelectorView struct {
	*connection
	policies   *section[*netpol.Policy]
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
		namespaces: newSection(&corev1.Namespace{}, &corev1.NamespaceList{}, func(object *corev1.Namespace) []netpol.Namespace {
			return []netpol.Namespace{{Name: object.Name, Labels: object.Labels}}
		}),
		sets: newSection(&v1alpha1.AddressSet{}, &v1alpha1.AddressSetList{}, whole[*v1alpha1.AddressSet]),
	}
	return v, conn.watch(ctx, v.policies, v.pods, v.namespaces, v.sets)
}

// Read returns the cluster and its AddressSets as the cache has them.
func (v *SelectorView) Read() (netpol.Cluster, []*v1alpha1.AddressSet) {
	return netpol.Cluster{Policies: v.policies.read(), Pods: v.pods.read(), Namespaces: v.namespaces.read()}, v.sets.read()
}

const (
	catchUpTimeout = 5 * time.Second
	catchUpPoll    = 50 * time.Millisecond
	// askTimeout is all that an API server which is down may hold up a pod.
	askTimeout = time.Second
)

var errBehind = errors.New("the agent has not yet heard of the latest changes to the pod or to its namespace's NetworkPolicies")

// CatchUp waits until the view has all that isolates a pod. Each kind has its own watch, so the kubelet may know of a
// pod before we know of an older NetworkPolicy. If the API server cannot be asked, the view is the best that there is.
func (v *NodeView) CatchUp(ctx context.Context, pod string) error {
	namespace, name, named := strings.Cut(pod, "/")
	if !named {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, catchUpPoll, catchUpTimeout, true, func(context.Context) (bool, error) {
		current, err := v.isCurrent(ctx, namespace, name)
		if err != nil {
			slog.Warn("guarding a pod by the NetworkPolicies last heard of", "pod", pod, "error", err)
		}
		return current || err != nil, nil
	})
	if err != nil {
		return errBehind
	}
	return nil
}

func (v *NodeView) isCurrent(ctx context.Context, namespace, name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	policies, err := v.policies.readFrom(ctx, v.client, client.InNamespace(namespace))
	if err != nil || len(policies) == 0 {
		return true, err
	}
	pods, err := v.pods.readFrom(ctx, v.client, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name, podNodeField: v.name})
	return sameAs(policies, v.policies.read(), func(p *netpol.Policy) bool { return p.Namespace == namespace }) &&
		sameAs(pods, v.pods.read(), func(p *netpol.Pod) bool { return p.Namespace == namespace && p.Name == name }), err
}

// sameAs compares some items with those of a section that are wanted.
func sameAs[T any](items, section []T, wanted func(T) bool) bool {
	section = slices.DeleteFunc(slices.Clone(section), func(item T) bool { return !wanted(item) })
	return slices.EqualFunc(items, section, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}
