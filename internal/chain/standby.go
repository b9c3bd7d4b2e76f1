package chain

import (
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// chooseStandbys leaves each hop of a chain on VPP one replica that takes traffic: with no flow table, no other could
// keep a flow's answers on their way. The one that has the traffic keeps it, and is followed by the oldest.
func (c Cluster) chooseStandbys(w, stored Wiring) {
	created := map[string]int64{}
	for _, pod := range c.Pods[w.Namespace] {
		created[pod.UID] = pod.Created
	}
	earlier := stored.byID()
	hadTraffic := func(m *v1alpha1.ChainMember) bool {
		was, had := earlier[m.ID]
		return had && stored.State(&was) == v1alpha1.ReplicaReady
	}
	for hop := range w.Hops {
		ready := slices.DeleteFunc(w.Replicas(hop), func(m *v1alpha1.ChainMember) bool { return w.State(m) != v1alpha1.ReplicaReady })
		slices.SortStableFunc(ready, func(a, b *v1alpha1.ChainMember) int { return int(created[a.PodUID] - created[b.PodUID]) })
		chosen := max(slices.IndexFunc(ready, hadTraffic), 0)
		for i, m := range ready {
			m.Standby = i != chosen
		}
	}
}
