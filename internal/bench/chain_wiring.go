package bench

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/netpol"
)

// chainObject returns a ServiceChain whose hops each select the pods that have its name as their app.
func chainObject(name string, hops ...string) *v1alpha1.ServiceChain {
	object := &v1alpha1.ServiceChain{
		ObjectMeta: metav1.ObjectMeta{Namespace: benchNamespace, Name: name},
		Spec:       v1alpha1.ServiceChainSpec{CIDRs: []v1alpha1.CIDR{"172.16.1.0/24", "fd00:172::/64"}},
	}
	for _, hop := range hops {
		object.Spec.Hops = append(object.Spec.Hops, v1alpha1.Hop{Name: v1alpha1.HopName(hop), PodSelector: &metav1.LabelSelector{MatchLabels: labelsOf(hop)}})
	}
	return object
}

// withChain makes the stations a ServiceChain, on nodes that run Sixlane.
func withChain(install func(*rig) error) func(*rig) error {
	return func(r *rig) error {
		if err := install(r); err != nil {
			return err
		}
		for _, s := range r.stations[len(r.nodes):] {
			if err := s.node.do(func() error { _, err := s.node.attach(s.name, s.namespace); return err }); err != nil {
				return err
			}
		}
		w, err := r.wireChain()
		if err != nil {
			return err
		}
		// Of two addresses, the IPv4 one is the less.
		first := func(addresses []string) netip.Addr {
			return slices.MinFunc(cidr.ParseAddresses(addresses), netip.Addr.Compare)
		}
		r.stations[0].address = first(w.WithRole(v1alpha1.RoleClient)[0].Addresses)
		r.stations[len(r.stations)-1].address = first(w.Hops[len(w.Hops)-1].Addresses)
		return nil
	}
}

// describeChain returns what the controller would read from the API server, less the nodes.
func (r *rig) describeChain() (*v1alpha1.ServiceChain, chain.Cluster) {
	var pods []*netpol.Pod
	var names []string
	for _, s := range r.stations {
		pods = append(pods, &netpol.Pod{Namespace: benchNamespace, Name: s.name, UID: s.name, Node: s.node.name, Labels: labelsOf(s.name), Ready: true})
		names = append(names, s.name)
	}
	object := chainObject(measuredApp, names[1:]...)
	if object.Spec.Payload = r.variant.lineup.payload(); r.variant.lineup.ethernet {
		for i := range r.functions() {
			object.Spec.Hops[i].Mode = v1alpha1.ModeBridge
		}
	}
	key := chain.Key{Namespace: object.Namespace, Name: object.Name}
	return object, chain.Cluster{
		Pods:    map[string][]*netpol.Pod{benchNamespace: pods},
		Clients: map[chain.Key][]chain.Client{key: {{Request: chain.Request{Chain: key, Interface: linkOut}, Pod: pods[0]}}},
	}
}

// wireChain carries the controller's wiring to the nodes, and their reports back, until nothing changes.
func (r *rig) wireChain() (wiring chain.Wiring, err error) {
	const mostExchanges = 5
	object, cluster := r.describeChain()
	for range mostExchanges {
		next, fault := cluster.Resolve(object, wiring)
		if fault != nil {
			return chain.Wiring{}, fault
		} else if reflect.DeepEqual(next, wiring) {
			return wiring, checkPlugged(wiring)
		}
		wiring, cluster.Nodes = next, nil
		for _, n := range r.nodes {
			if err := n.do(func() error { return n.follow(wiring) }); err != nil {
				return chain.Wiring{}, err
			}
			reports := map[string]v1alpha1.MemberReport{}
			for _, report := range n.result.Chains.Reports {
				reports[report.ID] = report
			}
			cluster.Nodes = append(cluster.Nodes, chain.Node{Name: n.name, Ready: true, Reports: reports})
		}
	}
	return chain.Wiring{}, errors.New("the chain's wiring does not settle")
}

func checkPlugged(w chain.Wiring) error {
	for _, m := range w.Members {
		if !w.IsPlugged(&m) {
			return fmt.Errorf("%s lacks an interface on the chain: %s", m.Pod, chain.TroubleOf(&m))
		}
	}
	return nil
}

// follow does what the agent does with a new wiring. It runs in the node's namespace.
func (n *node) follow(w chain.Wiring) error {
	n.snapshot.Wirings = []chain.Wiring{w}
	if err := n.apply(); err != nil {
		return err
	}
	_, err := n.attacher.Replug(n.terms(), true)
	return errors.Join(err, n.attacher.Reroute(n.terms()), n.apply())
}
