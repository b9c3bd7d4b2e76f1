package controller

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netpol"
)

// clientsOfDB has a database on one node, which admits that many clients on another.
func clientsOfDB(clients int) netpol.Cluster {
	app := func(name string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: labels.Set{"app": name}}
	}
	from := app("client")
	cluster := netpol.Cluster{
		Pods: []*netpol.Pod{{Namespace: "shop", Name: "db", Node: "north", Labels: labels.Set{"app": "db"}}},
		Policies: []*netpol.Policy{netpol.ReadPolicy(&networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop"},
			Spec: networkingv1.NetworkPolicySpec{
				PodSelector: app("db"), PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &from}}}},
			},
		})},
	}
	address := netip.MustParseAddr("10.244.0.0")
	for i := range clients {
		address = address.Next()
		cluster.Pods = append(cluster.Pods, &netpol.Pod{
			Namespace: "shop", Name: fmt.Sprint("client", i), Node: "south", Labels: from.MatchLabels, Addresses: []netip.Addr{address},
		})
	}
	return cluster
}

// setStore stands for the API server.
type setStore map[string]*v1alpha1.AddressSet

func (s setStore) addresses() map[string]bool {
	all := map[string]bool{}
	for _, set := range s {
		for _, group := range set.Status.Groups {
			for _, address := range group.Addresses {
				all[address] = true
			}
		}
	}
	return all
}

// resolve makes the controller's writes, and returns how many. It fails if one hides an address that is to stay.
func (s setStore) resolve(t *testing.T, cluster netpol.Cluster) int {
	t.Helper()
	sets, err := planSets(cluster, slices.Collect(maps.Values(s)), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	least := min(len(s.addresses()), len(cluster.Pods)-1)
	for _, set := range slices.Concat(sets.create, sets.update) {
		if s[set.Name] = set; len(s.addresses()) < least {
			t.Errorf("after writing %s there are %d addresses, of %d", set.Name, len(s.addresses()), least)
		}
	}
	for _, set := range sets.obsolete {
		delete(s, set.Name)
	}
	return len(sets.create) + len(sets.update) + len(sets.obsolete)
}

func TestAnAddressSetGoesOnlyToTheNodesThatNeedIt(t *testing.T) {
	store, cluster := setStore{}, clientsOfDB(0)
	if writes := store.resolve(t, cluster); writes != 1 {
		t.Errorf("an empty set took %d writes", writes)
	}
	for _, set := range store {
		if want := map[string]string{netpol.AudienceLabel("north"): ""}; !maps.Equal(set.Labels, want) || set.Spec.PodSelector != "app=client" {
			t.Errorf("got %+v", set)
		}
	}
	if writes := store.resolve(t, cluster); writes != 0 {
		t.Errorf("no change took %d writes", writes)
	}
	cluster.Pods[0].Node = ""
	if store.resolve(t, cluster); len(store) != 0 {
		t.Errorf("a pod on no node needs %d sets", len(store))
	}
}

func TestALargeAddressSetIsCutAndOnePodRewritesOnePart(t *testing.T) {
	store := setStore{}
	for _, step := range []struct{ clients, objects, writes int }{{1000, 1, 1}, {1001, 2, 2}, {1000, 2, 1}, {7000, 8, 8}, {7001, 8, 1}} {
		if writes := store.resolve(t, clientsOfDB(step.clients)); writes != step.writes || len(store) != step.objects || len(store.addresses()) != step.clients {
			t.Errorf("%+v: %d writes, %d objects, %d addresses", step, writes, len(store), len(store.addresses()))
		}
	}
}
