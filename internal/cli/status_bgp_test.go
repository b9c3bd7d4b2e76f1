package cli

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

var (
	injectorPeer = v1alpha1.Source{Kind: v1alpha1.SourceBGPPeer, Name: "injector"}
	established  = v1alpha1.Session{State: v1alpha1.SessionEstablished, Reason: v1alpha1.ReasonEstablished}
	connecting   = v1alpha1.Session{State: v1alpha1.SessionDown, Reason: v1alpha1.ReasonConnecting, Message: "there is no answer"}
)

func meshPeer(node string) v1alpha1.Source {
	return v1alpha1.Source{Kind: v1alpha1.SourceBGPMesh, Name: node}
}

func activePath(source v1alpha1.Source, name string, f v1alpha1.Family, segments ...string) v1alpha1.CandidateReport {
	return v1alpha1.CandidateReport{
		Source: source, Path: name, Family: f, Preference: 100,
		State: v1alpha1.PathActive, Reason: v1alpha1.ReasonInForce, Message: "the only valid path",
		SegmentLists: []v1alpha1.SegmentListReport{{Weight: 1, Segments: segments}},
	}
}

func turned(c v1alpha1.CandidateReport, state v1alpha1.PathState, reason, message string) v1alpha1.CandidateReport {
	c.State, c.Reason, c.Message = state, reason, message
	return c
}

func ownTunnel(node string, f v1alpha1.Family, segments ...string) v1alpha1.CandidateReport {
	tunnel := activePath(meshPeer(node), "own tunnel", f, segments...)
	tunnel.Preference = 11
	return tunnel
}

// withBGP is a healthy cluster under controlPlane=bgp, with an injector and a ConfigMap and no SRPolicy.
func withBGP() *oneNode {
	c := healthy()
	c.policy.Name, c.peer.Name, c.srNode.Spec.RouterID = "", injectorPeer.Name, "10.0.0.11"
	c.peer.Spec = v1alpha1.BGPPeerSpec{Address: "fd00:0:34::2", ASN: 64512}
	c.peer.Status = v1alpha1.BGPPeerStatus{Conditions: ready("True", v1alpha1.ReasonEstablished, ""), EstablishedNodes: 1, SelectedNodes: 1}

	report := &c.report.Status
	report.Drops, report.ConfigMap = nil, &v1alpha1.ConfigMapReport{Name: "vpp/srv6-config-worker1", Key: "srv6"}
	report.Peers = []v1alpha1.PeerReport{
		{Source: injectorPeer, Address: "fd00:0:34::2", ASN: 64512, RouterID: "10.0.0.99", Session: established, Policies: 1},
		{Source: meshPeer("master"), Address: "fd10::1000", ASN: 64512, Session: established, Prefixes: 2, RoutedPrefixes: 2, Policies: 2},
		{Source: meshPeer("worker2"), Address: "fd12::1000", ASN: 64512, Session: established, Prefixes: 2, RoutedPrefixes: 2, Policies: 2},
	}
	configured := activePath(v1alpha1.Source{Kind: v1alpha1.SourceConfigMap, Name: report.ConfigMap.Name}, "policies[0]", "IPv6", "fcff:6::1", "fcdd::6")
	configured.BindingSID = "cafe::5"
	report.Policies = []v1alpha1.PolicyReport{{Endpoint: "master", Candidates: []v1alpha1.CandidateReport{
		ownTunnel("master", "IPv4", "fd10::1000", "5f00:0:1000:e004::"), ownTunnel("master", "IPv6", "fd10::1000", "5f00:0:1000:e006::"),
	}}, {Endpoint: "worker2", Candidates: []v1alpha1.CandidateReport{
		configured,
		ownTunnel("worker2", "IPv4", "fd12::1000", "5f00:0:1002:e004::"),
		turned(ownTunnel("worker2", "IPv6", "fd12::1000", "5f00:0:1002:e006::"), v1alpha1.PathStandby, v1alpha1.ReasonOutranked, "preference 100 beats 11"),
	}}}
	return c
}

func (c *oneNode) addInvalidPath(reason string) {
	policy := &c.report.Status.Policies[1]
	path := activePath(injectorPeer, "distinguisher 4", "IPv4", "fcff:8::1", "fcdd::6")
	policy.Candidates = append(policy.Candidates, turned(path, v1alpha1.PathInvalid, reason, "fcdd::6 is not an End.DT4 SID of worker2"))
}

func TestStatusWithBGPAndConfigMaps(t *testing.T) {
	c := withBGP()
	c.addInvalidPath(v1alpha1.ReasonUnpublishedSID)
	wantGolden(t, "status-bgp.txt", run(t, c.api(t), nil, "status").stdout)
	wantGolden(t, "status-bgp.json", run(t, c.api(t), nil, "status -o json").stdout)
}

func TestForeignTroubleIsOneWarning(t *testing.T) {
	const brokenLine = `line 7: traffic: "IPv5" is not IPv4 or IPv6`
	for cause, breakIt := range map[string]func(*oneNode){
		"bgppeer/injector: Connecting\n    worker1 has no session": func(c *oneNode) {
			c.peer.Status.Conditions, c.report.Status.Peers[0].Session = ready("False", v1alpha1.ReasonConnecting, "worker1 has no session"), connecting
		},
		"bgppeer/injector: Pending":                          func(c *oneNode) { c.peer.Generation = 2 },
		"Connecting\n    BGPMesh/master: there is no answer": func(c *oneNode) { c.report.Status.Peers[1].Session = connecting },
		"UnroutedPrefix\n    BGPMesh/master: 10.0.0.0/8 overlaps": func(c *oneNode) {
			c.report.Status.Peers[1].Warnings = []string{"10.0.0.0/8 overlaps"}
		},
		"InvalidConfigMap\n    ConfigMap/vpp/srv6-config-worker1, key srv6: " + brokenLine: func(c *oneNode) {
			c.report.Status.ConfigMap.Problem = brokenLine
		},
		"InvalidConfigMap\n    " + brokenLine: func(c *oneNode) {
			c.report.Status.ConfigMap.Problem = brokenLine
			c.report.Status.Conditions = append(c.report.Status.Conditions,
				metav1.Condition{Type: v1alpha1.ConditionDegraded, Status: "True", Reason: v1alpha1.ReasonInvalidConfigMap, Message: brokenLine})
		},
		"the path to worker2 for IPv4 is invalid: fcdd::6 is not an End.DT4 SID of worker2 (and 1 more path for this reason)": func(c *oneNode) {
			c.addInvalidPath(v1alpha1.ReasonUnpublishedSID)
			c.addInvalidPath(v1alpha1.ReasonUnpublishedSID)
			c.addInvalidPath(v1alpha1.ReasonPoliciesIgnored)
		},
	} {
		c := withBGP()
		breakIt(c)
		if got := run(t, c.api(t), nil, "status"); got.code != 0 || !strings.Contains(got.stdout, cause) {
			t.Errorf("want exit 0 and %q; got exit %d:\n%s%s", cause, got.code, got.stdout, got.stderr)
		}
		if warnings := c.status(t, "").Warnings; len(warnings) != 1 {
			t.Errorf("%q: want one warning, got %v", cause, warnings)
		}
	}
}

func (c *oneNode) status(t *testing.T, flags string) (decoded status) {
	t.Helper()
	if err := json.Unmarshal([]byte(run(t, c.api(t), nil, "status -o json "+flags).stdout), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestTheMeshHasLinesOnlyInTroubleOrOnRequest(t *testing.T) {
	troubled := withBGP()
	troubled.report.Status.Peers[1].Session = connecting
	troubled.report.Status.Policies[0].Candidates[0].State = v1alpha1.PathInvalid
	for _, test := range []struct {
		cluster     *oneNode
		commandLine string
		want        bool
	}{{withBGP(), "status", false}, {withBGP(), "status --all", true}, {troubled, "status", true}} {
		got := run(t, test.cluster.api(t), nil, test.commandLine).stdout
		if strings.Contains(got, "worker1  BGPMesh/master") != test.want || strings.Contains(got, "worker1 -> master") != test.want {
			t.Errorf("%s: master's session and tunnels shown should be %t:\n%s", test.commandLine, test.want, got)
		}
	}
}

func TestThousandsOfSRPoliciesPutTroubleFirstAndStayBounded(t *testing.T) {
	c := withBGP()
	for color := range int64(1000) {
		path := activePath(injectorPeer, "distinguisher 1", "", "fcff:8::1")
		if color >= 975 {
			path = turned(path, v1alpha1.PathInvalid, fmt.Sprint("Reason", color), "it is broken")
		}
		c.report.Status.Policies = append(c.report.Status.Policies,
			v1alpha1.PolicyReport{Endpoint: "worker2", Color: color + 1, Candidates: []v1alpha1.CandidateReport{path}})
	}
	got := run(t, c.api(t), nil, "status").stdout
	_, first, _ := strings.Cut(got, "SR policy ")
	if !strings.HasPrefix(first, "worker1 -> worker2, colour 976\n") || strings.Count(got, "\n") > 200 ||
		!strings.Contains(got, "and 981 more SR policies, 5 with an invalid path") || !strings.Contains(got, "  ... and 5 more;") {
		t.Errorf("got\n%s", got)
	}
	if all := run(t, c.api(t), nil, "status --all").stdout; strings.Count(all, "SR policy worker1") != 1002 || strings.Contains(all, "... and") {
		t.Errorf("--all shows %d of 1002 SR policies, or leaves something out", strings.Count(all, "SR policy worker1"))
	}
	if listed := len(c.status(t, "").Nodes[0].Policies); listed != 1002 {
		t.Errorf("JSON has %d of 1002 SR policies", listed)
	}
}

func TestWhatAReportLeftOutIsSaid(t *testing.T) {
	for want, abridge := range map[string]func(*v1alpha1.NodeReport){
		"no room for 3 more candidate paths": func(r *v1alpha1.NodeReport) { r.Policies[1].OmittedCandidates = 3 },
		"that fit: worker1 (7 left out).":    func(r *v1alpha1.NodeReport) { r.Abridged, r.OmittedPolicies = true, 7 },
		"no more than 256, those in trouble first": func(r *v1alpha1.NodeReport) {
			for len(r.Peers) <= reportedMesh {
				r.Peers = append(r.Peers, r.Peers[1])
			}
		},
	} {
		c := withBGP()
		abridge(&c.report.Status)
		if got := run(t, c.api(t), nil, "status").stdout; !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestOneNodeIsShownUnderTheWholeClustersVerdict(t *testing.T) {
	c := withBGP()
	c.addInvalidPath(v1alpha1.ReasonUnpublishedSID)
	c.otherNode.Name = "bare"
	if got := run(t, c.api(t), nil, "status --node worker1"); got.code != 1 || strings.Contains(got.stdout, "\nbare ") || !strings.Contains(got.stdout, "nodes 1/2") {
		t.Errorf("exit %d:\n%s", got.code, got.stdout)
	}
	if got := c.status(t, "--node bare"); len(got.Nodes) != 1 || got.Nodes[0].Name != "bare" || len(got.Warnings) != 0 {
		t.Errorf("got %+v", got)
	}
	if got := run(t, c.api(t), nil, "status --node nobody"); got.code != 1 || !strings.Contains(got.stderr, `no Linux node "nobody"`) {
		t.Errorf("got %+v", got)
	}
}

func TestAFamilyWithNoValidPathIsNamed(t *testing.T) {
	valid := activePath(injectorPeer, "a", "IPv6")
	invalid := turned(activePath(injectorPeer, "b", "IPv4"), v1alpha1.PathInvalid, "", "")
	if got := uncarried(v1alpha1.PolicyReport{Candidates: []v1alpha1.CandidateReport{valid, invalid}}); len(got) != 1 || !strings.Contains(got[0], "valid for IPv4") {
		t.Errorf("got %q", got)
	}
	if got := uncarried(v1alpha1.PolicyReport{Candidates: []v1alpha1.CandidateReport{valid}}); got != nil {
		t.Errorf("a family with no candidates needs no word; got %q", got)
	}
}

func TestTraceIntoAnotherCluster(t *testing.T) {
	east := v1alpha1.Source{Kind: v1alpha1.SourceBGPPeer, Name: "east"}
	got := run(t, podsAPI(t), func(node string, packet trace.Packet) (trace.Result, error) {
		return trace.Result{
			Node: node, Packet: packet, Route: &trace.Route{Prefix: netip.MustParsePrefix("10.9.1.0/24"), Node: "fd20::1"},
			Policy: &v1alpha1.PolicyReport{Endpoint: "fd20::1", Candidates: []v1alpha1.CandidateReport{activePath(east, "own tunnel", "IPv4", "fd20::1")}},
		}, nil
	}, "trace client 10.9.1.2")
	for _, want := range []string{"10.9.1.0/24, next hop fd20::1, outside this cluster", "worker1 -> fd20::1", "BGPPeer/east own tunnel, preference 100, IPv4"} {
		if !strings.Contains(got.stdout, want) {
			t.Errorf("no %q in\n%s%s", want, got.stdout, got.stderr)
		}
	}
}
