package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netmap"
	"sixlane.dev/sixlane/internal/te"
)

func newMapCommand(connect connector) *cobra.Command {
	output, all := pictureFormat(formatText), false
	cmd := &cobra.Command{
		Use:     "map [LANE|CHAIN...]",
		Short:   "Draw the Topology, with each Lane's paths, the failed links and the measured delays, and the ServiceChains",
		Example: "  sixlane map\n  sixlane map video -o svg > map.svg\n  sixlane map shop/intranet",
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := connect()
			if err != nil {
				return err
			}
			found, err := readMap(cmd.Context(), c, names)
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), mapView{found, all})
		},
	}
	output.addTo(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "List every link, router, chain and pod in the text, however many there are")
	return cmd
}

var errNoTopology = errors.New("the cluster has no Topology: apply one, or make one from FRR's IS-IS database with `sixlane convert`")

// readMap leaves the Topology out if the names are those of ServiceChains alone.
func readMap(ctx context.Context, c cluster, names []string) (netmap.Map, error) {
	var (
		topologies v1alpha1.TopologyList
		lanes      v1alpha1.LaneList
		nodes      v1alpha1.SRNodeList
		chains     v1alpha1.ServiceChainList
		wirings    v1alpha1.ChainWiringList
	)
	if err := c.list(ctx, []client.ObjectList{&topologies, &lanes, &nodes}); err != nil {
		return netmap.Map{}, err
	}
	forbidden, err := c.listChains(ctx, &wirings, &chains)
	if err != nil {
		return netmap.Map{}, err
	}
	all := subjects{chains: chainsOf(chains.Items, wholeWirings(wirings.Items), lanes.Items), chainsForbidden: forbidden}
	for _, lane := range slices.SortedFunc(slices.Values(lanes.Items), func(a, b v1alpha1.Lane) int { return cmp.Compare(a.Name, b.Name) }) {
		all.lanes = append(all.lanes, laneOf(lane))
	}
	chosen, err := all.choose(names, c.namespace)

	m := netmap.Map{Routers: []netmap.Router{}, Links: []netmap.Link{}, Lanes: []netmap.Lane{}}
	switch wantsLanes := len(names) > 0 && len(chosen.lanes) > 0; {
	case len(topologies.Items) == 0 && forbidden:
		return netmap.Map{}, fmt.Errorf("you may not list ServiceChains, and %w", errNoTopology)
	case len(topologies.Items) == 0 && (wantsLanes || len(all.chains) == 0):
		return netmap.Map{}, errNoTopology
	case err != nil:
		return netmap.Map{}, err
	case len(topologies.Items) > 0 && (wantsLanes || len(names) == 0):
		m = mapOf(inForce(topologies.Items), nodes.Items)
		m.Lanes = append(m.Lanes, chosen.lanes...)
	}
	m.Chains, m.ChainsForbidden = chosen.chains, chosen.chainsForbidden
	return m, nil
}

// inForce returns the oldest.
func inForce(topologies []v1alpha1.Topology) v1alpha1.Topology {
	return slices.MinFunc(topologies, func(a, b v1alpha1.Topology) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// subjects are what a map can be asked for by name.
type subjects struct {
	lanes           []netmap.Lane
	chains          []netmap.Chain
	chainsForbidden bool
}

// choose returns the named ones in the order given, or else all. A bare name is a Lane's before it is a chain's.
func (all subjects) choose(names []string, namespace string) (subjects, error) {
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, lane := range all.lanes {
		known = append(known, lane.Name)
	}
	for _, chain := range all.chains {
		known = append(known, chain.Name)
	}
	chosen, taken := subjects{chains: []netmap.Chain{}}, map[int]bool{}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			i = slices.Index(known, namespace+"/"+name)
		}
		switch {
		case i < 0 && all.chainsForbidden:
			return subjects{}, fmt.Errorf("there is no Lane %q, and you may not list ServiceChains", name)
		case i < 0:
			return subjects{}, fmt.Errorf("there is no Lane or ServiceChain %q; the cluster has %s", name, cmp.Or(someOf(known), "none"))
		case taken[i]:
		case i < len(all.lanes):
			chosen.lanes = append(chosen.lanes, all.lanes[i])
		default:
			chosen.chains = append(chosen.chains, all.chains[i-len(all.lanes)])
		}
		taken[i] = true
	}
	return chosen, nil
}

func mapOf(topology v1alpha1.Topology, nodes []v1alpha1.SRNode) netmap.Map {
	m := netmap.Map{Topology: topology.Name, Routers: []netmap.Router{}, Links: linksOf(topology), Lanes: []netmap.Lane{}}
	// The controller may be down, or not have seen the latest spec.
	if _, err := te.NewGraph(topology.Spec); err != nil {
		m.Problem = err.Error()
	} else if _, reason, message := readiness(topology.Status.Conditions, topology.Generation); reason == v1alpha1.ReasonInvalidTopology {
		m.Problem = message
	}
	attached := map[v1alpha1.TopologyName][]string{}
	for _, node := range nodes {
		if node.Status.ReleaseAt == nil {
			attached[node.Spec.Router] = append(attached[node.Spec.Router], node.Name)
		}
	}
	for _, router := range topology.Spec.Routers {
		names := append([]string{}, attached[router.Name]...)
		slices.Sort(names)
		m.Routers = append(m.Routers, netmap.Router{Name: string(router.Name), SID: string(router.SID), Nodes: names})
	}
	return m
}

func linksOf(topology v1alpha1.Topology) []netmap.Link {
	reports := map[string]v1alpha1.LinkReport{}
	for _, report := range topology.Status.Links {
		reports[report.Name] = report
	}
	links := []netmap.Link{}
	for _, written := range topology.Spec.Links {
		name, metric := te.LinkName(written), cmp.Or(written.Metric, v1alpha1.DefaultMetric)
		link := netmap.Link{
			Name: name, A: string(written.A.Router), B: string(written.B.Router), RiskGroups: []string{},
			Metric: cmp.Or(written.A.Metric, metric), ReverseMetric: cmp.Or(written.B.Metric, metric),
			Latency: written.Latency, Delay: reports[name].Delay, Liveness: cmp.Or(reports[name].Liveness, v1alpha1.LivenessUnknown),
		}
		for _, group := range written.RiskGroups {
			link.RiskGroups = append(link.RiskGroups, string(group))
		}
		links = append(links, link)
	}
	return links
}

func laneOf(lane v1alpha1.Lane) netmap.Lane {
	ready, reason, message := readiness(lane.Status.Conditions, lane.Generation)
	return netmap.Lane{
		Name: lane.Name, Color: lane.Spec.Color, Intent: lane.Spec.Path, Pods: lane.Status.Pods,
		Ready: ready, Reason: reason, Message: message,
		Routes: append([]v1alpha1.LaneRoute{}, lane.Status.Routes...), OmittedRoutes: lane.Status.OmittedRoutes,
	}
}
