package lane

import (
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/internal/netpol"
)

// Cluster is the Lanes, and what their selectors are resolved against.
type Cluster struct {
	Lanes      []*Lane
	Pods       []*netpol.Pod
	Namespaces []netpol.Namespace
	Legs       netpol.Legs
}

// Placement says where a Lane's pods are.
type Placement struct {
	// Pods counts those that send.
	Pods int
	// Senders and Receivers have the names of the nodes with a pod at that end.
	Senders, Receivers map[string]bool
	// NoNetwork is set, by whoever knows the Networks, if the Lane names none of them.
	NoNetwork bool
}

// Placements returns that of each Lane, by its name.
func (c Cluster) Placements() map[string]Placement {
	placements, namespaces := map[string]Placement{}, c.namespaceLabels()
	for _, l := range c.Lanes {
		p := Placement{Senders: map[string]bool{}, Receivers: map[string]bool{}}
		for _, pod := range c.Pods {
			if pod.Node == "" {
				continue
			}
			if !l.from.holds(pod, namespaces[pod.Namespace], c.Legs).none() {
				p.Pods, p.Senders[pod.Node] = p.Pods+1, true
			}
			if !p.Receivers[pod.Node] && !l.to.holds(pod, namespaces[pod.Namespace], c.Legs).none() {
				p.Receivers[pod.Node] = true
			}
		}
		placements[l.Source.Name] = p
	}
	return placements
}

// AddNeeds adds the nodes that need each address set: those with a pod at the Lane's other end.
func (c Cluster) AddNeeds(needs map[netpol.Query]map[string]bool) {
	add := func(far end, nodes map[string]bool) {
		query, selects := far.query()
		if !selects {
			return
		}
		for node := range nodes {
			if needs[query] == nil {
				needs[query] = map[string]bool{}
			}
			needs[query][node] = true
		}
	}
	placements := c.Placements()
	for _, l := range c.Lanes {
		add(l.to, placements[l.Source.Name].Senders)
		if l.replies {
			add(l.from, placements[l.Source.Name].Receivers)
		}
	}
}

func (c Cluster) namespaceLabels() map[string]labels.Set {
	byName := make(map[string]labels.Set, len(c.Namespaces))
	for _, namespace := range c.Namespaces {
		byName[namespace.Name] = namespace.Labels
	}
	return byName
}
