package lanes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/te"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func traceFrom(t *testing.T, pod string) trace.Result {
	t.Helper()
	return harness.SixlaneJSON[[]trace.Result](t, "trace", pod, "server", "-6")[0]
}

func wantTrace(t *testing.T, pod, lane string, verdict trace.Verdict) error {
	t.Helper()
	if got := traceFrom(t, pod); got.Lane == nil || got.Lane.Name != lane || got.Verdict != verdict || got.Lane.NoPath != (verdict == trace.VerdictDrop) {
		return fmt.Errorf("the verdict is %s, in %+v", got.Verdict, got.Lane)
	}
	return nil
}

func TestAShortPathNeedsNoSRH(t *testing.T) {
	b := newBed(t)
	newLane(t, "long", "color: 110", fromVoice, "path: {include: [r1, r4, r5, r7]}")
	const way = "r3 r2 r1 r2 r3 r4 r5 r6 r7 r8"
	b.await(t, b.voice, way)

	sent := b.routers["r3"].Packets(t, harness.To(b.echo(harness.IPv6)))[0].Outer[0]
	harness.Equal(t, "the SRH", sent.Segments, nil)
	segments := traceFrom(t, "voice").Encapsulation.Segments
	harness.Equal(t, "the traced container", segments[0].SID, sent.Destination)
	harness.Equal(t, "its last SID", segments[0].Holds[len(segments[0].Holds)-1].Role, "End.DT6 of worker2")
}

func TestALaneIncludesALink(t *testing.T) {
	b := newBed(t)
	lane := newLane(t, "detour", "color: 111", fromVoice, "path: {include: [r6-r7], avoid: [r2, r5]}")
	b.await(t, b.voice, "r3 r4 r6 r7 r8")
	awaitPath(t, lane, func(path v1alpha1.LanePath) bool {
		return path.State == v1alpha1.PathActive && slices.Contains(path.Links, "r6-r7") && path.Liveness == v1alpha1.LivenessUp
	})
}

func TestAnSRPolicyOverridesAComputedPath(t *testing.T) {
	b := newBed(t)
	lane := newLane(t, "overridden", "color: 112", fromVoice, "path: {avoid: [r7]}")
	b.await(t, b.voice, south)
	harness.Contains(t, harness.Kubectl(t, "get", "srpolicies", "-l", v1alpha1.LabelLane+"=overridden"), "lane.overridden.r3.r8", "lane.overridden.r8.r3")

	harness.Create(t, &v1alpha1.SRPolicy{ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}, Spec: v1alpha1.SRPolicySpec{
		HeadendRouter: "r3", EndpointRouter: "r8", Color: 112,
		Paths: []v1alpha1.CandidatePath{{SegmentLists: []v1alpha1.SegmentList{{Segments: []v1alpha1.IPv6Address{"5f00:0:5::"}}}}},
	}})
	b.awaitWays(t, b.voice.Dial(t, "udp", b.echo(harness.IPv6)), farSouth, south)
	awaitPath(t, lane, func(path v1alpha1.LanePath) bool {
		return path.Source == "SRPolicy/by-hand" && path.State == v1alpha1.PathActive && strings.Join(path.Routers, " ") == farSouth
	})
}

func TestABadTopologyIsNamedAndTheLastGoodPathsStay(t *testing.T) {
	b := newBed(t)
	lane := newLane(t, "kept", "color: 113", fromVoice, "path: {avoid: [r7]}")
	b.await(t, b.voice, south)
	backbone := &v1alpha1.Topology{ObjectMeta: metav1.ObjectMeta{Name: "backbone"}}
	harness.Must(t, harness.Refresh(t, backbone))
	good := backbone.Spec.DeepCopy()
	write := func(spoil func(*v1alpha1.TopologySpec)) {
		harness.Update(t, backbone, func() { good.DeepCopyInto(&backbone.Spec); spoil(&backbone.Spec) })
	}
	t.Cleanup(func() { write(func(*v1alpha1.TopologySpec) {}) })

	for culprit, spoil := range map[string]func(*v1alpha1.TopologySpec){
		"r99":                       func(spec *v1alpha1.TopologySpec) { spec.Links[3].B.Router = "r99" },
		string(good.Routers[3].SID): func(spec *v1alpha1.TopologySpec) { spec.Routers[0].SID = spec.Routers[3].SID },
	} {
		write(spoil)
		harness.Contains(t, awaitReady(t, backbone, &backbone.Status.Conditions, v1alpha1.ReasonInvalidTopology), culprit)
		harness.Must(t, harness.Refresh(t, lane))
		b.expect(t, b.voice, b.echo(harness.IPv4), 4, south)
	}
}

func TestTheRoutersOwnDatabaseConvertsToTheirLinks(t *testing.T) {
	database, err := harness.Lab(t).NodeCommand(t.Context(), "r3", "vtysh", "-c", "show isis hostname", "-c", "show isis database detail").Output()
	harness.Must(t, err)
	var converted v1alpha1.Topology
	output := harness.Sixlane(t, "convert", harness.WriteFile(t, "isis.txt", string(database)))
	harness.Must(t, yaml.Unmarshal([]byte(output), &converted))

	applied := &v1alpha1.Topology{}
	harness.Must(t, harness.Client(t).Get(t.Context(), client.ObjectKey{Name: "backbone"}, applied))
	metrics := func(topology *v1alpha1.Topology) map[string]int32 {
		byName := map[string]int32{}
		for _, link := range topology.Spec.Links {
			byName[te.LinkName(link)] = link.Metric
		}
		return byName
	}
	harness.Equal(t, "the links' metrics", metrics(&converted), metrics(applied))
}

func TestAMistypedLaneIsRefusedAtApply(t *testing.T) {
	for spec, want := range map[string]string{
		`from: {podSelector: {matchExpressions: [{key: app, operator: in, values: [a]}]}}`:  "In or NotIn with values",
		`from: {}, to: {namespaceSelector: {matchExpressions: [{key: app, operator: In}]}}`: "In or NotIn with values",
		`from: {}, path: {maxLatency: 20 ms}`:                                               "such as 20ms",
	} {
		lane := &v1alpha1.Lane{}
		harness.Must(t, yaml.UnmarshalStrict([]byte("{metadata: {name: mistyped}, spec: {color: 1, "+spec+"}}"), lane))
		harness.Contains(t, fmt.Sprint(harness.Client(t).Create(t.Context(), lane, client.DryRunAll)), want)
	}
}
