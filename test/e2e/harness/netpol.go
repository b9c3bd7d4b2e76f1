package harness

import (
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// NewNetworkPolicy describes one by its spec in YAML, whose lines may be indented with tabs.
func NewNetworkPolicy(t testing.TB, namespace, name, spec string) *networkingv1.NetworkPolicy {
	t.Helper()
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(spec, "\t", "  ")), &policy.Spec))
	return policy
}
