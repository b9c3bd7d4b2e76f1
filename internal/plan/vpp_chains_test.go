package plan

import (
	"fmt"
	"strings"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
)

// onVPPChain is onChain with one client, and with the traffic on the replica of node2, which runs VPP.
func onVPPChain(t *testing.T, nodes ...int) Snapshot {
	t.Helper()
	s := withVPP(t, onChain(1), append(nodes, 2)...)
	w := s.Wirings[0]
	w.Chain.DataPlane, w.Members[1].In = v1alpha1.DataPlaneVPP, vppLocator(2).ProxySID(0).String()
	w.Members[0].Standby, w.Members[2].Standby = true, true
	return s
}

func TestAChainOnVPPIsStaticInEitherDataPlane(t *testing.T) {
	for wantMTU, nodes := range map[int][]int{1324: nil, 8824: {1}} {
		s := onVPPChain(t, nodes...)
		s.Config.VPP.MTU = 9000
		result := mustPlan(t, s)
		state := result.State
		if result.VPP != nil {
			expect(t, "eBPF's part", len(state.Chains.Proxies)+len(state.Chains.Reaches), 0)
			state = result.VPP.State
		}
		sid := addr(result.Chains.Reports[1].Out.SID)
		proxy := state.Chains.Proxies[sid]
		if !state.Node.Locator.Contains(sid) || !proxy.Static || proxy.MTU != wantMTU || result.Chains.Leases[1].Plug.MTU != wantMTU || len(result.Targets) > 0 {
			t.Errorf("%s is %+v", sid, proxy)
		}
		active := keep(state.Chains.Reaches[proxy.Reach].Neighbors, func(n dataplane.Neighbor) bool { return n.Keeps || n.Takes })
		expect(t, "who gets traffic", fmt.Sprint(len(active), active[0].Tunnel), "1 {fd02::2 5f00:0:2002:fc00:: false}")
	}
}

func TestAWiresClientIsTheOnlyNeighbourWhereItEnters(t *testing.T) {
	s := onVPPChain(t, 1)
	w := s.Wirings[0]
	w.Chain.Payload, w.Chain.Hops, w.Hops = v1alpha1.PayloadEthernet, append([]v1alpha1.Hop{{Name: "firewall"}}, w.Chain.Hops...), make([]v1alpha1.WiredHop, 2)
	w.Members = append(w.Members, v1alpha1.ChainMember{
		ID: "skipped", Role: v1alpha1.RoleReplica, Hop: "firewall", Node: "node3", Ready: true, In: "5f00:0:1003:fc01::", Out: "5f00:0:1003:fc02::",
	})
	result := mustPlan(t, s)
	chains := result.VPP.State.Chains
	if neighbors := chains.Reaches[chains.Proxies[addr(result.Chains.Reports[0].In.SID)].Reach].Neighbors; len(neighbors) != 1 || !neighbors[0].IsClient {
		t.Errorf("the gateway's neighbours are %+v", neighbors)
	}
}

func TestAMemifOnAChain(t *testing.T) {
	annotate := func(text string) func(*Snapshot) {
		return func(s *Snapshot) { s.Pods[0].Memifs = map[string]string{v1alpha1.AnnotationMemif: text} }
	}
	for want, change := range map[string]func(*Snapshot){
		"&{true false 0 0 0}":        func(*Snapshot) {},
		"no lease, and no problem":   func(s *Snapshot) { s.Pods = nil },
		"3 is not a power of two":    annotate("memif1: {queueSize: 3}"),
		"the payload Ethernet needs": func(s *Snapshot) { s.Wirings[0].Chain.Payload = v1alpha1.PayloadEthernet },
		"needs dataplane: VPP":       func(s *Snapshot) { s.Wirings[0].Chain.DataPlane = v1alpha1.DataPlaneEBPF },
		"node node1 runs no VPP":     func(s *Snapshot) { s.Config.VPP.Image = "" },
		"&{false false 0 0 64}": func(s *Snapshot) { // one that exists outlasts a slip
			annotate("memif1: {queueSize: 3}")(s)
			s.Plugs["client0/out"] = Plug{Link: dataplane.Interface{Index: 10}, End: dataplane.PodEnd{Name: "memif1", Memif: &dataplane.Memif{QueueSize: 64}}}
		},
	} {
		s := onVPPChain(t, 1)
		s.Wirings[0].Members[3].Interface, s.Wirings[0].Members[3].PodUID, s.Pods = "memif1", "u", []*netpol.Pod{{UID: "u"}}
		delete(s.Plugs, "client0/out")
		annotate("memif1: {layer: L3}")(&s)
		change(&s)
		chains, got := mustPlan(t, s).Chains, "no lease, and no problem"
		if len(chains.Leases) == 2 {
			got = fmt.Sprint(chains.Leases[1].Memif)
		} else if problem := chains.Reports[1].Problem; problem != "" && problem == chains.Refusals["client0/out"] {
			got = problem
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
