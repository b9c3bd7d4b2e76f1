package lab

import (
	"context"
	"fmt"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/router"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// nominalLatency is what the Topology declares of every link. SetDelay leaves it, for the probes to find the truth.
const nominalLatency v1alpha1.Duration = "1ms"

// applyTopology describes the routers to Sixlane, once the chart is installed.
func (l *Lab) applyTopology(ctx context.Context, block netip.Prefix) error {
	return l.apply(ctx, "topologies", &v1alpha1.Topology{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Topology"},
		ObjectMeta: metav1.ObjectMeta{Name: l.Topology.Name},
		Spec:       l.topologySpec(block),
	})
}

func (l *Lab) waitForTopology(ctx context.Context) error {
	return waitForObject(ctx, l, "topologies", l.Topology.Name, func(applied *v1alpha1.Topology) error {
		if err := checkReady(applied.Status.Conditions, applied.Generation); err != nil {
			return err
		}
		if attached := int(applied.Status.AttachedNodes); attached < len(l.nodes()) {
			return fmt.Errorf("%d of %d nodes are attached", attached, len(l.nodes()))
		}
		return nil
	})
}

func (l *Lab) topologySpec(block netip.Prefix) (spec v1alpha1.TopologySpec) {
	routers := map[string]router.Router{}
	for _, host := range l.routers() {
		routers[host.Name] = routerIn(block, host)
		spec.Routers = append(spec.Routers, v1alpha1.Router{
			Name:  v1alpha1.TopologyName(host.Name),
			SID:   v1alpha1.IPv6Address(routers[host.Name].End().String()),
			Nodes: l.nodesAt(host.Name),
		})
	}
	end := func(port topology.Port) v1alpha1.LinkEnd {
		sid := routers[port.Host].EndX(port.Neighbour.Number)
		return v1alpha1.LinkEnd{Router: v1alpha1.TopologyName(port.Host), SID: v1alpha1.IPv6Address(sid.String())}
	}
	for _, cable := range l.Topology.Links {
		if cable.Metric == 0 {
			continue
		}
		link := v1alpha1.Link{A: end(cable.A), B: end(cable.B), Metric: int32(cable.Metric), Latency: ptr.To(nominalLatency)}
		if cable.RiskGroup != "" {
			link.RiskGroups = []v1alpha1.TopologyName{v1alpha1.TopologyName(cable.RiskGroup)}
		}
		spec.Links = append(spec.Links, link)
	}
	return spec
}

func (l *Lab) nodesAt(router string) (names []string) {
	for _, node := range l.nodes() {
		if l.Topology.LinksOf(node.Name)[0].B.Host == router {
			names = append(names, node.Name)
		}
	}
	return names
}
