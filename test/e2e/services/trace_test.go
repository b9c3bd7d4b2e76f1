package services

import (
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTraceNamesTheBackendThatAFlowGets(t *testing.T) {
	f := newFleet(t)
	service := f.expose(t, "traced", corev1.ServiceSpec{Selector: everyReplica()})
	service.AwaitBackends(t, here, len(f.replicas))

	for port := uint16(2000); port < 2003; port++ {
		results := traceBothFamilies(t, "client", "traced.svc", "--protocol", "udp", "--source-port", strconv.Itoa(int(port)))
		for _, result := range results {
			family := harness.FamilyOf(result.Packet.Source)
			reached := f.answering(func() {
				harness.Must(t, harness.Exchange(f.client.DialFrom(t, "udp", f.client.At(family, port), service.Address(family)), 32))
			})
			harness.Equal(t, "the Service", result.Service,
				&trace.Service{Name: "default/traced", Backends: len(f.replicas), Backend: f.replicas[reached[0]].Address(family)})
		}
	}
}

func traceBothFamilies(t *testing.T, arguments ...string) []trace.Result {
	t.Helper()
	results := harness.SixlaneJSON[[]trace.Result](t, append([]string{"trace"}, arguments...)...)
	if len(results) != len(harness.Families) {
		t.Fatalf("got %+v, want a result for each family", results)
	}
	return results
}

func TestTraceNamesTheNetworkPolicyAtEachEnd(t *testing.T) {
	g := newGuardedBed(t)
	const (
		leaving  = "{podSelector: {matchLabels: {name: near}}, policyTypes: [Egress], egress: [{to: [{podSelector: {matchLabels: {name: %s}}}]}]}"
		entering = "{podSelector: {matchLabels: {name: far}}, ingress: [{from: [{podSelector: {matchLabels: {name: %s}}}]}]}"
	)
	toFar := direct(g.near.Place, g.far.Pod).through(g.far.balanced).witnessedBy(harness.Host(t, there))
	expect := func(egress, ingress *trace.Judgement, text ...string) {
		t.Helper()
		for _, result := range traceBothFamilies(t, "guarded/near", "far.guarded.svc") {
			harness.Equal(t, "the Service", result.Service,
				&trace.Service{Name: "guarded/far", Backends: 1, Backend: g.far.server.Address(harness.FamilyOf(result.Packet.Source))})
			harness.Equal(t, "egress", result.Egress, egress)
			harness.Equal(t, "ingress", result.Ingress, ingress)
		}
		harness.Contains(t, harness.Sixlane(t, "trace", "guarded/near", "far.guarded.svc", "-6"),
			append(text, fmt.Sprint("guarded/far, backend ", g.far.server.Address(harness.IPv6)))...)
	}
	out, in := []string{"guarded/leaving"}, []string{"guarded/entering"}

	egress := enforce(t, "leaving", fmt.Sprintf(leaving, "nobody"))
	toFar.awaitDenied(t)
	expect(&trace.Judgement{Pod: "guarded/near", IsolatedBy: out}, nil,
		"denied: pod guarded/near is isolated by NetworkPolicy guarded/leaving", trace.ReasonEgressDenied)

	amend(t, egress, fmt.Sprintf(leaving, "far"))
	toFar.awaitAllowed(t)
	ingress := enforce(t, "entering", fmt.Sprintf(entering, "nobody"))
	toFar.awaitDenied(t)
	allowedOut := &trace.Judgement{Pod: "guarded/near", Allowed: true, IsolatedBy: out, AllowedBy: out}
	expect(allowedOut, &trace.Judgement{Pod: "guarded/far", IsolatedBy: in},
		"denied: pod guarded/far is isolated by NetworkPolicy guarded/entering", trace.ReasonIngressDenied)

	amend(t, ingress, fmt.Sprintf(entering, "near"))
	toFar.awaitAllowed(t)
	expect(allowedOut, &trace.Judgement{Pod: "guarded/far", Allowed: true, IsolatedBy: in, AllowedBy: in},
		"allowed by NetworkPolicy guarded/leaving", "allowed by NetworkPolicy guarded/entering")
}
