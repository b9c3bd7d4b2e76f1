package cli

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func micros(n time.Duration) *metav1.Duration {
	return &metav1.Duration{Duration: n * time.Microsecond}
}

// square has lost r2-r4.
func square() *v1alpha1.Topology {
	topology := &v1alpha1.Topology{ObjectMeta: metav1.ObjectMeta{Name: "backbone", CreationTimestamp: metav1.Unix(1, 0)}}
	topology.Spec.Routers = []v1alpha1.Router{{Name: "r1", SID: "fcff:1::1"}, {Name: "r2"}, {Name: "r3"}, {Name: "r4"}}
	for _, ends := range [][2]v1alpha1.TopologyName{{"r1", "r2"}, {"r1", "r3"}, {"r2", "r4"}, {"r3", "r4"}} {
		topology.Spec.Links = append(topology.Spec.Links, v1alpha1.Link{A: v1alpha1.LinkEnd{Router: ends[0]}, B: v1alpha1.LinkEnd{Router: ends[1]}})
	}
	sea := &topology.Spec.Links[3]
	sea.Name, sea.B.Metric, sea.Latency, sea.RiskGroups = "sea", 30, ptr.To[v1alpha1.Duration]("5ms"), []v1alpha1.TopologyName{"duct"}
	topology.Status = v1alpha1.TopologyStatus{Conditions: ready("True", v1alpha1.ReasonInForce, ""), AttachedNodes: 2, Links: []v1alpha1.LinkReport{
		{Name: "r1-r3", Liveness: v1alpha1.LivenessUp, Delay: micros(40)},
		{Name: "r2-r4", Liveness: v1alpha1.LivenessDown},
		{Name: "sea", Liveness: v1alpha1.LivenessUp, Delay: micros(5200)},
	}}
	return topology
}

// videoLane has gone over to its backup.
func videoLane() *v1alpha1.Lane {
	out := v1alpha1.LaneRoute{From: "r1", To: "r4", Shared: []string{"duct"}, Paths: []v1alpha1.LanePath{{
		Name: "primary", Source: "SRPolicy/video-r1-r4", State: v1alpha1.PathInvalid, Routers: []string{"r1", "r2", "r4"}, Links: []string{"r1-r2", "r2-r4"},
		Measurement: v1alpha1.Measurement{Liveness: v1alpha1.LivenessDown, LossPercent: 100},
	}, {
		Name: "backup", Source: "SRPolicy/video-r1-r4", State: v1alpha1.PathActive, Routers: []string{"r1", "r3", "r4"}, Links: []string{"r1-r3", "sea"},
		Measurement: v1alpha1.Measurement{Liveness: v1alpha1.LivenessUp, RoundTrip: micros(10_600), LossPercent: 1},
	}}}
	back := *out.DeepCopy()
	back.From, back.To = out.To, out.From
	for _, path := range back.Paths {
		slices.Reverse(path.Routers)
	}
	return &v1alpha1.Lane{
		ObjectMeta: metav1.ObjectMeta{Name: "video"},
		Spec:       v1alpha1.LaneSpec{Color: 100, Path: &v1alpha1.PathIntent{Optimize: v1alpha1.OptimizeLatency, Protect: true}},
		Status:     v1alpha1.LaneStatus{Conditions: ready("True", v1alpha1.ReasonInForce, ""), Pods: 2, Routes: []v1alpha1.LaneRoute{out, back}},
	}
}

func impossibleLane() *v1alpha1.Lane {
	return &v1alpha1.Lane{
		ObjectMeta: metav1.ObjectMeta{Name: "bulk"},
		Spec:       v1alpha1.LaneSpec{Color: 200, Path: &v1alpha1.PathIntent{Avoid: []v1alpha1.TopologyName{"r2", "r3"}}},
		Status: v1alpha1.LaneStatus{
			Conditions: ready("False", v1alpha1.ReasonNoPath, "2 routes have no path"), Pods: 1, OmittedRoutes: 1,
			Routes: []v1alpha1.LaneRoute{{From: "r1", To: "r4", Problem: "every path passes r2 or r3"}},
		},
	}
}

func attached(node string, router v1alpha1.TopologyName) *v1alpha1.SRNode {
	return &v1alpha1.SRNode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: v1alpha1.SRNodeSpec{Router: router}}
}

func TestMap(t *testing.T) {
	newer, deleted := square(), attached("gone", "r1")
	newer.Name, newer.CreationTimestamp, deleted.Status.ReleaseAt = "another", metav1.Unix(2, 0), ptr.To(metav1.Unix(3, 0))
	api := fakeAPI(t, newer, square(), videoLane(), impossibleLane(), attached("worker1", "r1"), attached("worker2", "r4"), deleted)
	wantGolden(t, "map.txt", run(t, api, nil, "map").stdout)
	wantGolden(t, "map.json", run(t, api, nil, "map -o json").stdout)

	got := run(t, api, nil, "map video video -o svg")
	var picture struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
	}
	if err := xml.Unmarshal([]byte(got.stdout), &picture); err != nil || strings.Count(got.stdout, ">video<") != 1 || strings.Contains(got.stdout, "bulk") {
		t.Errorf("want a picture of video alone; got %v, %+v", err, got)
	}
}

func TestMapErrors(t *testing.T) {
	for _, test := range []struct {
		objects           []client.Object
		commandLine, want string
	}{
		{[]client.Object{videoLane()}, "map", "the cluster has no Topology"},
		{[]client.Object{square(), videoLane()}, "map vidoe", `there is no Lane or ServiceChain "vidoe"; the cluster has video`},
		{[]client.Object{square()}, "map video", "the cluster has none"},
		{nil, "map -o png", "must be text, svg or json"},
	} {
		if got := run(t, fakeAPI(t, test.objects...), nil, test.commandLine); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, test.want) {
			t.Errorf("%s: got %+v, want %q", test.commandLine, got, test.want)
		}
	}
}

func TestAnInvalidTopologyIsDrawnWithItsFault(t *testing.T) {
	topology := square()
	topology.Spec.Links[0].B.Router = "r9\x1b[2J\u009b\u202e\n"
	for _, output := range []string{"text", "svg", "json"} {
		got := run(t, fakeAPI(t, topology, videoLane()), nil, "map -o "+output)
		if got.code != 0 || !strings.Contains(got.stdout, "r9") || !strings.Contains(got.stdout, "r3-r4") && !strings.Contains(got.stdout, "sea") ||
			!strings.Contains(got.stdout, "Invalid") && !strings.Contains(got.stdout, `"problem"`) || strings.ContainsAny(got.stdout, "\x1b\u009b\u202e") {
			t.Errorf("%s: got %+v", output, got)
		}
	}
}

func TestStatusOfLanes(t *testing.T) {
	c := healthy()
	c.policy.Spec = v1alpha1.SRPolicySpec{HeadendRouter: "r1", EndpointRouter: "r4"}
	source := v1alpha1.Source{Kind: v1alpha1.SourceSRPolicy, Name: "video-r1-r4"}
	report := func(endpoint string, liveness v1alpha1.Liveness) v1alpha1.PolicyReport {
		candidate := v1alpha1.CandidateReport{Source: source, Path: "primary", State: v1alpha1.PathActive, Reason: v1alpha1.ReasonInForce, Message: "alone"}
		list := v1alpha1.SegmentListReport{Weight: 1, Measurement: v1alpha1.Measurement{Liveness: liveness, RoundTrip: micros(250)}}
		if liveness == v1alpha1.LivenessDown {
			candidate.State, candidate.Reason = v1alpha1.PathInvalid, v1alpha1.ReasonProbesLost
		}
		candidate.SegmentLists = []v1alpha1.SegmentListReport{list}
		return v1alpha1.PolicyReport{Endpoint: endpoint, Color: 100, Candidates: []v1alpha1.CandidateReport{candidate}}
	}
	c.report.Status.Policies = []v1alpha1.PolicyReport{report("worker2", v1alpha1.LivenessUp), report("worker3", v1alpha1.LivenessDown)}
	api := c.api(t)
	computed := c.policy.DeepCopy()
	computed.ObjectMeta, computed.Spec.Color = metav1.ObjectMeta{Name: source.Name, Labels: map[string]string{v1alpha1.LabelLane: "video"}}, 100
	for _, object := range []client.Object{square(), videoLane(), computed} {
		if err := api.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	for file, commandLine := range map[string]string{"status-lanes.txt": "status", "status-lanes-all.txt": "status --all", "status-lanes.json": "status -o json"} {
		got := run(t, api, nil, commandLine)
		if got.code != 0 {
			t.Errorf("%s: a failed link made it exit %d", commandLine, got.code)
		}
		wantGolden(t, file, got.stdout)
	}

	if err := api.Create(t.Context(), impossibleLane()); err != nil {
		t.Fatal(err)
	}
	if got := run(t, api, nil, "status"); got.code != 1 || !strings.Contains(got.stdout, "Problems:\n  lane/bulk: NoPath") {
		t.Errorf("got %+v", got)
	}
}
