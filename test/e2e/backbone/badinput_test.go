package backbone

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestAMalformedSIDIsRefusedAtApply(t *testing.T) {
	for _, sid := range []v1alpha1.IPv6Address{"fcff:5::1::1", "fcff:5::g", "fcff:5::/64", "10.0.0.1", "r5", ""} {
		policy := srPolicy("malformed", candidate(100, v1alpha1.SegmentList{Segments: []v1alpha1.IPv6Address{sid}}))
		err := harness.Client(t).Create(t.Context(), policy)
		if !apierrors.IsInvalid(err) {
			harness.Delete(t, policy)
			t.Fatalf("the SID %q gave %v, want a refusal", sid, err)
		}
		harness.Contains(t, err.Error(), "segments[0]", "must be an IPv6 address")
	}
}

func TestABadSRPolicyShowsItsCauseAndDisturbsNothing(t *testing.T) {
	b := newBed(t)
	good := srPolicy("good", viaR5.path(100))
	apply(t, good, v1alpha1.ReasonInForce)
	addRoute(t, headend, "unreachable", "fcff:9::/32")
	streams := []*harness.Stream{b.client.StartStream(t, b.echo(harness.IPv4)), b.client.StartStream(t, b.echo(harness.IPv6))}

	cases := []struct {
		name, endpoint string
		route          route
		reason, cause  string
	}{
		{"unknown-name", "worker9", viaR1, v1alpha1.ReasonUnknownEndpoint, "worker9"},
		{"unknown-address", "fd19::1000", viaR1, v1alpha1.ReasonUnknownEndpoint, "fd19::1000"},
		{"too-long", endpoint, route{waypoints: harness.EndSIDs(1, 2, 4, 5, 6)}, v1alpha1.ReasonTooManySegments, "5 waypoints + 2 for the tunnel = 7"},
		{"unreachable", endpoint, route{waypoints: harness.EndSIDs(9)}, v1alpha1.ReasonFirstSegmentUnreachable, "no route to fcff:9::1"},
	}
	var causes []string
	for _, c := range cases {
		policy := srPolicy(c.name, c.route.path(200)) // it would win, were it valid
		policy.Spec.Endpoint, policy.Spec.Headends = c.endpoint, only(headend)
		ready := apply(t, policy, c.reason)
		harness.Equal(t, c.name+" is ready", ready.Status, metav1.ConditionFalse)
		harness.Contains(t, ready.Message, c.cause)
		causes = append(causes, c.cause)
	}

	for _, stream := range streams {
		stream.Finish(t)
	}
	awaitReason(t, good, v1alpha1.ReasonInForce)
	b.expectRoute(t, viaR5)
	status, err := harness.Host(t, master).Try("sixlane", "status")
	if err == nil {
		t.Error("sixlane status succeeds, with SRPolicies that are not ready")
	}
	harness.Contains(t, status, causes...)
}
