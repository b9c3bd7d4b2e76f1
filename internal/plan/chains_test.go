package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

// onChain returns node1's view of some clients there, and of a gateway with a replica on each node.
func onChain(clients int) Snapshot {
	s := snapshot()
	w := &v1alpha1.ChainWiringSpec{
		Namespace: "shop", Name: "intranet", Hops: make([]v1alpha1.WiredHop, 1),
		Chain: v1alpha1.ServiceChainSpec{Color: 7, Hops: []v1alpha1.Hop{{Name: "gateway"}}},
	}
	for n := 1; n <= 3; n++ {
		w.Members = append(w.Members, v1alpha1.ChainMember{
			ID: fmt.Sprint("replica", n), Role: v1alpha1.RoleReplica, Hop: "gateway", Node: fmt.Sprint("node", n), Ready: true, In: fmt.Sprintf("5f00:0:100%d:fc00::", n),
		})
	}
	s.Plugs = map[string]Plug{"replica1/in": {Link: dataplane.Interface{Index: 9}, Done: true}}
	for n := range clients {
		id := fmt.Sprint("client", n)
		w.Members = append(w.Members, v1alpha1.ChainMember{ID: id, Role: v1alpha1.RoleClient, Hop: "gateway", Node: "node1", Interface: "eth1"})
		s.Plugs[id+"/out"] = Plug{Link: dataplane.Interface{Index: 10 + n}, Done: true}
	}
	s.Wirings = []chain.Wiring{{ChainWiringSpec: w}}
	return s
}

// takers names the nodes to which the first client sends new flows, and those that only keep theirs.
func takers(result Result) string {
	proxy := result.State.Chains.Proxies[addr(result.Chains.Reports[1].Out.SID)]
	var nodes []string
	for _, n := range result.State.Chains.Reaches[proxy.Reach].Neighbors {
		if node := result.Chains.Ports[n.Tunnel.SID].Node; n.Takes {
			nodes = append(nodes, node)
		} else if n.Keeps {
			nodes = append(nodes, "("+node+")")
		}
	}
	return strings.Join(nodes, " ")
}

func TestWhichReplicasTakeFlows(t *testing.T) {
	down := func(s *Snapshot, nodes ...string) {
		s.Health = probe.Health{}
		for _, target := range mustPlan(t, *s).Targets {
			if slices.Contains(nodes, target.Legs[0].Segments[0].String()) {
				s.Health[target.ID] = probe.Measurement{Liveness: v1alpha1.LivenessDown}
			}
		}
	}
	for want, change := range map[string]func(*Snapshot, chain.Wiring){
		"node1 node2 node3":     func(*Snapshot, chain.Wiring) {},
		"node1 (node2) (node3)": func(_ *Snapshot, w chain.Wiring) { w.Chain.Hops[0].PreferLocal = true },
		"node1 (node3)":         func(_ *Snapshot, w chain.Wiring) { w.Members[1].Ready, w.Members[2].Draining = false, true },
		"node1 node3":           func(s *Snapshot, _ chain.Wiring) { down(s, "fd02::1") },
		"node2 node3": func(s *Snapshot, w chain.Wiring) { // the local one has gone, and no other answers
			w.Chain.Hops[0].PreferLocal = true
			delete(s.Plugs, "replica1/in")
			down(s, "fd02::1", "fd03::1")
		},
	} {
		s := onChain(1)
		change(&s, s.Wirings[0])
		if got := takers(mustPlan(t, s)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPortsSIDIsServedThenPublishedThenKept(t *testing.T) {
	s := onChain(1)
	s.Plugs["client0/out"] = Plug{Link: dataplane.Interface{Index: 10}}
	if result := mustPlan(t, s); result.Chains.Reports[1].Out != nil || len(result.State.Chains.Proxies) != 2 {
		t.Errorf("before the pod's end is up, the node reports %+v and serves %v", result.Chains.Reports[1], result.State.Chains.Proxies)
	}
	if mustPlan(t, onChain(1)).Chains.IsPublished("client0") {
		t.Error("a SID that the wiring lacks counts as published")
	}

	const published = "5f00:0:1001:fc77::"
	s = onChain(srv6.ProxySIDs)
	last := &s.Wirings[0].Members[len(s.Wirings[0].Members)-1]
	last.Out = published
	result := mustPlan(t, s)
	refused := keep(result.Chains.Reports, func(report v1alpha1.MemberReport) bool { return report.Problem != "" })
	if !result.Chains.IsPublished(last.ID) || result.State.Chains.Proxies[addr(published)].Color != 7 || len(result.State.Chains.Proxies) != srv6.ProxySIDs {
		t.Errorf("the node serves %d SIDs, and %s as %+v", len(result.State.Chains.Proxies), published, result.State.Chains.Proxies[addr(published)])
	}
	if len(refused) != 1 || refused[0].Problem != "a node can have 1024 interfaces on chains" {
		t.Errorf("the node refuses %+v", refused)
	}
}
