package harness

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// AnnotateNode gives a Node an annotation until the test ends.
func AnnotateNode(t testing.TB, name, key, value string) {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	Update(t, node, func() { node.Annotations[key] = value })
	t.Cleanup(func() { Update(t, node, func() { delete(node.Annotations, key) }) })
}

// AwaitStatus waits until `sixlane status` says some words, whether or not it fails.
func AwaitStatus(t testing.TB, words string) {
	t.Helper()
	Eventually(t, "sixlane status to say "+words, func() error {
		if said := fmt.Sprint(Host(t, topology.Master).Try("sixlane", "status")); !strings.Contains(said, words) {
			return fmt.Errorf("it says %s", said)
		}
		return nil
	})
}
