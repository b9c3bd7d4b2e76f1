package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netmap"
	"sixlane.dev/sixlane/internal/te"
)

func newMapCommand(connect connector) *cobra.Command {
	output, all := mapFormat(formatText), false
	cmd := &cobra.Command{
		Use:     "map [LANE...]",
		Short:   "Draw the Topology, with each Lane's paths, the failed links and the measured delays",
		Example: "  sixlane map\n  sixlane map video -o svg > map.svg",
		RunE: func(cmd *cobra.Command, lanes []string) error {
			c, err := connect()
			if err != nil {
				return err
			}
			found, err := readMap(cmd.Context(), c, lanes)
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), mapView{found, all})
		},
	}
	cmd.Flags().VarP(&output, "output", "o", "The output's format: text, svg or json")
	cmd.Flags().BoolVar(&all, "all", false, "List every link and router in the text, however many there are")
	return cmd
}

// mapFormat is the value of -o where the result can be a picture too.
type mapFormat format

const formatSVG mapFormat = "svg"

func (f *mapFormat) String() string { return string(*f) }
func (f *mapFormat) Type() string   { return "format" }

func (f *mapFormat) Set(value string) error {
	if mapFormat(value) != formatSVG && new(format).Set(value) != nil {
		return errors.New("must be text, svg or json")
	}
	*f = mapFormat(value)
	return nil
}

func (f *mapFormat) print(out io.Writer, view mapView) error {
	if *f != formatSVG {
		return (*format)(f).print(out, view)
	}
	picture, err := view.SVG()
	if err == nil {
		_, err = out.Write(picture)
	}
	return err
}

func readMap(ctx context.Context, c cluster, laneNames []string) (netmap.Map, error) {
	var (
		topologies v1alpha1.TopologyList
		lanes      v1alpha1.LaneList
		nodes      v1alpha1.SRNodeList
	)
	if err := c.list(ctx, []client.ObjectList{&topologies, &lanes, &nodes}); err != nil {
		return netmap.Map{}, err
	}
	if len(topologies.Items) == 0 {
		return netmap.Map{}, errors.New("the cluster has no Topology: apply one, or make one from FRR's IS-IS database with `sixlane convert`")
	}
	chosen, err := chooseLanes(lanes.Items, laneNames)
	if err != nil {
		return netmap.Map{}, err
	}
	m := mapOf(inForce(topologies.Items), nodes.Items)
	for _, lane := range chosen {
		m.Lanes = append(m.Lanes, laneOf(lane))
	}
	return m, nil
}

// inForce returns the oldest.
func inForce(topologies []v1alpha1.Topology) v1alpha1.Topology {
	return slices.MinFunc(topologies, func(a, b v1alpha1.Topology) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// chooseLanes returns the named ones in the order given, or else all by name.
func chooseLanes(lanes []v1alpha1.Lane, names []string) ([]v1alpha1.Lane, error) {
	slices.SortFunc(lanes, func(a, b v1alpha1.Lane) int { return cmp.Compare(a.Name, b.Name) })
	if len(names) == 0 {
		return lanes, nil
	}
	var known []string
	for _, lane := range lanes {
		known = append(known, lane.Name)
	}
	var chosen []v1alpha1.Lane
	for n, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no Lane %q; the cluster has %s", name, cmp.Or(someOf(known), "none"))
		}
		if !slices.Contains(names[:n], name) {
			chosen = append(chosen, lanes[i])
		}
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
