package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/compat"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Kubernetes' own controllers watch every ConfigMap. The same change in a namespace that no agent reads shows their
// share of the watch events.
const (
	watchedNamespace = "steering"
	controlNamespace = "controls"
)

// layout is one way to keep the nodes' entries in ConfigMaps.
type layout struct {
	name  string
	place func(node string) (configMap, key string)
}

var (
	perNodeConfigMaps = layout{"configmap-per-node", func(node string) (string, string) { return compat.NodeConfigMap(node), compat.NodeKey }}
	sharedConfigMap   = layout{"configmap-shared", func(node string) (string, string) { return compat.SharedConfigMap, node }}
)

// The figures of a layout have these after its name.
const (
	othersWoken = "-woken"
	othersCPU   = "-cpu"
	watchEvents = "-events"
	othersBytes = "-bytes"
)

// configMapTrial moves worker1's path to worker2 on and off the detour, and watches what that costs.
type configMapTrial struct {
	lab       *lab.Lab
	api       client.Client
	flow      *steering
	witnesses *witnesses
	// idleCPU is what the other agents use in a window in which none of their ConfigMaps changes.
	idleCPU []float64
}

func measureConfigMaps(ctx context.Context, l *lab.Lab) (measured []series, err error) {
	t := &configMapTrial{lab: l}
	if t.api, err = newAPIClient(ctx, l); err != nil {
		return nil, err
	}
	if err := t.api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: controlNamespace}}); err != nil {
		return nil, err
	}
	if t.witnesses, err = newWitnesses(l, topology.Master, topology.Worker2); err != nil {
		return nil, err
	}
	if t.flow, err = openSteering(ctx, l, detour); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.flow.Close()) }()
	for _, each := range []layout{perNodeConfigMaps, sharedConfigMap} {
		figures, err := t.measure(ctx, each)
		if err != nil {
			return nil, annotate(each.name, err)
		}
		measured = append(measured, figures...)
	}
	return append(measured, series{"configmap-idle" + othersCPU, "ms", t.idleCPU}), nil
}

func (t *configMapTrial) measure(ctx context.Context, in layout) ([]series, error) {
	// An odd number of changes would end off the detour, where the ConfigMaps' removal could not be seen.
	const changes, settling = 12, time.Second
	if _, err := t.flow.timeWrite(ctx, true, func() error { return t.create(ctx, in) }); err != nil {
		return nil, annotate("creating the ConfigMaps", err)
	}
	if err := pause(ctx, settling); err != nil {
		return nil, err
	}
	var woken, events, bytes, cpu []float64
	for i := range changes {
		steered := i%2 == 1
		control, err := t.witnesses.observe(ctx, func() error { return t.change(ctx, in, controlNamespace, steered) })
		if err != nil {
			return nil, err
		}
		cost, err := t.witnesses.observe(ctx, func() error { return t.change(ctx, in, watchedNamespace, steered) })
		if err != nil {
			return nil, err
		}
		// The packets must follow. They are sent outside the windows, which they would disturb.
		if _, err := t.flow.timeWrite(ctx, steered, func() error { return nil }); err != nil {
			return nil, err
		}
		woken, cpu = append(woken, float64(cost.woken)), append(cpu, milliseconds(cost.cpu))
		events, bytes = append(events, cost.events-control.events), append(bytes, float64(cost.bytes))
		t.idleCPU = append(t.idleCPU, milliseconds(control.cpu))
	}
	_, err := t.flow.timeWrite(ctx, false, func() error {
		return t.api.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(watchedNamespace), client.HasLabels{benchLabel})
	})
	return []series{
		{in.name + othersWoken, "agents", woken}, {in.name + watchEvents, "events", events},
		{in.name + othersBytes, "bytes", bytes}, {in.name + othersCPU, "ms", cpu},
	}, annotate("deleting the ConfigMaps", err)
}

const benchLabel = "bench"

func (t *configMapTrial) create(ctx context.Context, in layout) error {
	for _, namespace := range []string{controlNamespace, watchedNamespace} {
		for _, configMap := range in.configMaps(t.lab.Topology, namespace, true) {
			if err := t.api.Create(ctx, configMap); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *configMapTrial) change(ctx context.Context, in layout, namespace string, steered bool) error {
	name, _ := in.place(topology.Worker1)
	return t.api.Update(ctx, in.configMaps(t.lab.Topology, namespace, steered)[name])
}

// configMaps returns the layout's ConfigMaps by name. Only worker1's entry depends on steered.
func (in layout) configMaps(backbone topology.Topology, namespace string, steered bool) map[string]*corev1.ConfigMap {
	configMaps := map[string]*corev1.ConfigMap{}
	for _, node := range backbone.WithRole(topology.Node) {
		name, key := in.place(node.Name)
		if configMaps[name] == nil {
			meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{benchLabel: "true"}}
			configMaps[name] = &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{}}
		}
		configMaps[name].Data[key] = nodeEntry(backbone, node.Name, steered && node.Name == topology.Worker1)
	}
	return configMaps
}

// nodeEntry gives a node two SIDs, and a tunnel for each family to each other node, as Calico-VPP's test bed does.
func nodeEntry(backbone topology.Topology, node string, steered bool) string {
	var text strings.Builder
	_, own := routerAndSIDs(backbone, node)
	fmt.Fprintf(&text, "localsids:\n  DT4: %q\n  DT6: %q\nnode: %s\npolicies:\n", own[0], own[1], node)
	for _, egress := range backbone.WithRole(topology.Node) {
		if egress.Name == node {
			continue
		}
		router, sids := routerAndSIDs(backbone, egress.Name)
		first := netip.MustParseAddr("fcff:2::1")
		if steered {
			first = detour
		}
		for i, family := range []string{"IPv4", "IPv6"} {
			fmt.Fprintf(&text, "- node: %q\n  traffic: %s\n  segment_list:\n  - %q\n  - %q\n  - %q\n",
				backbone.Addresses(egress.Name)[0], family, first, router, sids[i])
		}
	}
	return text.String()
}

// routerAndSIDs returns the End SID of a node's router, and two addresses that only that router routes to the node.
func routerAndSIDs(backbone topology.Topology, node string) (netip.Addr, [2]netip.Addr) {
	_, far := backbone.LinksOf(node)[0].From(node)
	router, _ := backbone.Host(far.Host) // a link's ends are hosts
	first := far.Routes[0].To.Addr().Next()
	return router.Loopback[0], [2]netip.Addr{first, first.Next()}
}
