package chain

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/srv6"
)

// The limits of one chain, which keep its wiring within what the API server stores.
const (
	MaxClients = 1000
	MaxGates   = 4
	// mostRefused is how many members past a limit are told so.
	mostRefused = 16
)

// Node is what chains need to know of one.
type Node struct {
	Name   string
	Labels labels.Set
	Ready  bool
	// Reports are by member. They are nil if the node has no report at all.
	Reports map[string]v1alpha1.MemberReport
}

// Client is a pod's request.
type Client struct {
	Request
	Pod *netpol.Pod
	// Place is the request's among the pod's, from 1.
	Place int32
}

// Cluster is all that chains are resolved against.
type Cluster struct {
	// Pods are by namespace, and Clients by chain. The lists are in order of name.
	Pods       map[string][]*netpol.Pod
	Clients    map[Key][]Client
	Namespaces []netpol.Namespace
	Nodes      []Node
	Locators   []srv6.Locator
}

// MemberID returns that of a pod's request.
func (r Request) MemberID(podUID string) string {
	return memberID(r.Chain, v1alpha1.RoleClient, podUID, r.Interface)
}

func memberID(chain Key, role v1alpha1.MemberRole, owner, part string) string {
	return fmt.Sprintf("%016x", dataplane.IDOf(fmt.Appendln(nil, chain, role, owner, part)))
}

// Resolve returns what a chain's wiring should be, given the one that it has, if any. With a Fault the last good spec
// stays in force, and there is no wiring unless there was one.
func (c Cluster) Resolve(object *v1alpha1.ServiceChain, stored Wiring) (Wiring, *Fault) {
	w := Wiring{&v1alpha1.ChainWiringSpec{Namespace: object.Namespace, Name: object.Name, Chain: object.Spec}}
	if stored.ChainWiringSpec == nil || !stored.IsWhole() {
		stored.ChainWiringSpec = &v1alpha1.ChainWiringSpec{}
	}
	fault := w.Spec().Check(c.Locators)
	if fault != nil {
		if w.Chain = stored.Chain; len(stored.Hops) == 0 {
			return Wiring{}, fault
		}
	}

	clients := c.clients(w)
	w.Members = c.replicas(w, clients)
	w.Members = slices.Concat(w.Members, c.gates(w, stored), clients)
	w.Members = w.withinLimits(stored)
	for _, hop := range w.Chain.Hops {
		wired := v1alpha1.WiredHop{Joining: len(stored.Hops) > 0}
		if i := stored.Spec().Index(hop.Name); i >= 0 {
			wired = stored.Hops[i]
		}
		w.Hops = append(w.Hops, wired)
	}
	earlier := stored.byID()
	fault = cmp.Or(fault, w.giveAddresses(earlier))
	c.takeReports(w, earlier)

	if !w.awaitsInterfaces() {
		for i := range w.Hops {
			w.Hops[i].Joining = false
		}
	}
	if w.Spec().OnVPP() {
		c.chooseStandbys(w, stored)
	}
	return w, fault
}

// awaitsInterfaces holds while some hop has ready pods that will get their interfaces, and none that has.
func (w Wiring) awaitsInterfaces() bool {
	for hop := range w.Hops {
		ready := slices.DeleteFunc(w.Replicas(hop), func(m *v1alpha1.ChainMember) bool { return !m.Ready || w.State(m) == v1alpha1.ReplicaRefused })
		if len(ready) > 0 && !slices.ContainsFunc(ready, w.IsPlugged) {
			return true
		}
	}
	return false
}

func (w Wiring) byID() map[string]v1alpha1.ChainMember {
	members := make(map[string]v1alpha1.ChainMember, len(w.Members))
	for _, m := range w.Members {
		members[m.ID] = m
	}
	return members
}

func (c Cluster) clients(w Wiring) (members []v1alpha1.ChainMember) {
	for _, client := range c.Clients[w.Key()] {
		pod := client.Pod
		if pod.Node != "" && w.Spec().Admits(w.Key(), pod.Namespace, netpol.LabelsOf(c.Namespaces, pod.Namespace)) == nil {
			members = append(members, v1alpha1.ChainMember{
				ID: client.MemberID(pod.UID), Role: v1alpha1.RoleClient, Hop: w.Spec().EntryFor(client.Labels),
				Node: pod.Node, Pod: pod.Key(), PodUID: pod.UID, Interface: client.Interface, Place: client.Place,
			})
		}
	}
	return members
}

// replicas looks in the chain's namespace alone, so no other's pod can make itself a hop.
func (c Cluster) replicas(w Wiring, clients []v1alpha1.ChainMember) (members []v1alpha1.ChainMember) {
	s, serves := w.Spec(), map[*netpol.Pod][]int{}
	for i, hop := range s.Hops {
		selector, _ := metav1.LabelSelectorAsSelector(hop.PodSelector) // Check has passed, and none selects nothing
		for _, pod := range c.Pods[w.Namespace] {
			if pod.Node == "" || !selector.Matches(pod.Labels) {
				continue
			}
			m := v1alpha1.ChainMember{
				ID: memberID(w.Key(), v1alpha1.RoleReplica, pod.UID, string(hop.Name)), Role: v1alpha1.RoleReplica, Hop: hop.Name,
				Node: pod.Node, Pod: pod.Key(), PodUID: pod.UID, Ready: pod.Ready, Draining: pod.Terminating,
			}
			if k := slices.IndexFunc(serves[pod], func(earlier int) bool { return s.sharesInterface(i, earlier) }); k >= 0 {
				m.Refusal = loop("it serves hop %s by the same interface", s.Hops[serves[pod][k]].Name).Message
			} else if slices.ContainsFunc(clients, func(client v1alpha1.ChainMember) bool { return client.Pod == m.Pod }) {
				m.Refusal = loop("it is a client of the chain too").Message
			}
			members, serves[pod] = append(members, m), append(serves[pod], i)
		}
	}
	return members
}

// gates stay where they are for as long as they can, since other clusters have written their SIDs down.
func (c Cluster) gates(w, stored Wiring) (members []v1alpha1.ChainMember) {
	if w.Chain.Publish == nil {
		return nil
	}
	selector, _ := metav1.LabelSelectorAsSelector(cmp.Or(w.Chain.Publish.NodeSelector, &metav1.LabelSelector{}))
	had := stored.WithRole(v1alpha1.RoleGate)
	for _, again := range []bool{true, false} {
		for _, node := range c.Nodes {
			wasGate := slices.ContainsFunc(had, func(m *v1alpha1.ChainMember) bool { return m.Node == node.Name })
			if len(members) < MaxGates && wasGate == again && (wasGate || node.Ready) && selector.Matches(node.Labels) {
				members = append(members, v1alpha1.ChainMember{
					ID: memberID(w.Key(), v1alpha1.RoleGate, node.Name, ""), Role: v1alpha1.RoleGate, Hop: w.Chain.Hops[0].Name, Node: node.Name, Ready: node.Ready,
				})
			}
		}
	}
	slices.SortFunc(members, func(a, b v1alpha1.ChainMember) int { return cmp.Compare(a.Node, b.Node) })
	return members
}

// withinLimits never lets a newcomer take the place of a member.
func (w Wiring) withinLimits(stored Wiring) []v1alpha1.ChainMember {
	members, earlier, counts, untold := w.Members, stored.byID(), map[v1alpha1.HopName]int{}, map[string]bool{}
	for _, again := range []bool{true, false} {
		for i := range members {
			m := &members[i]
			if was, had := earlier[m.ID]; m.Role == v1alpha1.RoleGate || again != (had && was.Refusal == "") {
				continue
			}
			group, limit, kind := m.Hop, dataplane.MaxReplicas, "a hop can have %d replicas"
			if m.Role == v1alpha1.RoleClient && w.Spec().IsWire() {
				group, limit, kind = "", 1, "a chain of Ethernet with the dataplane VPP is a wire, and can have %d client"
			} else if m.Role == v1alpha1.RoleClient {
				group, limit, kind = "", MaxClients, "a chain can have %d clients"
			}
			if counts[group]++; counts[group] > limit {
				m.Refusal, untold[m.ID] = fmt.Sprintf(kind, limit), counts[group] > limit+mostRefused
			}
		}
	}
	return slices.DeleteFunc(members, func(m v1alpha1.ChainMember) bool { return untold[m.ID] })
}

// Node returns the one with a name, or an empty one.
func (c Cluster) Node(name string) Node {
	if i, found := slices.BinarySearchFunc(c.Nodes, name, func(n Node, name string) int { return cmp.Compare(n.Name, name) }); found {
		return c.Nodes[i]
	}
	return Node{Reports: map[string]v1alpha1.MemberReport{}}
}

// takeReports publishes the SIDs that nodes serve. A node whose report has been lost still forwards as it did.
func (c Cluster) takeReports(w Wiring, earlier map[string]v1alpha1.ChainMember) {
	sidOf := func(port *v1alpha1.PortStatus) string { return cmp.Or(port, &v1alpha1.PortStatus{}).SID }
	for i := range w.Members {
		m := &w.Members[i]
		switch reports := c.Node(m.Node).Reports; {
		case m.Refusal != "":
		case reports == nil:
			m.In, m.Out, m.Problem = earlier[m.ID].In, earlier[m.ID].Out, earlier[m.ID].Problem
		default:
			m.In, m.Out, m.Problem = sidOf(reports[m.ID].In), sidOf(reports[m.ID].Out), reports[m.ID].Problem
		}
	}
}
