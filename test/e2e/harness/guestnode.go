package harness

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// RegisterNode creates a Node for a machine with no agent, as a kubelet would, and returns what the controller gives it.
func RegisterNode(t testing.TB, machine string) v1alpha1.SRNodeSpec {
	name := metav1.ObjectMeta{Name: machine}
	Create(t, &corev1.Node{ObjectMeta: name, Spec: corev1.NodeSpec{Unschedulable: true}})
	node := &v1alpha1.SRNode{ObjectMeta: name}
	Eventually(t, "the guest's locator and blocks", func() error {
		if err := Refresh(t, node); err != nil {
			return err
		}
		if len(node.Spec.DataPlanes) == 0 || len(node.Spec.PodBlocks) < len(Families) || node.Status.ReleaseAt != nil {
			return fmt.Errorf("its SRNode has %+v and %+v", node.Spec, node.Status)
		}
		return nil
	})
	return node.Spec
}

// PublishNode reports as an agent would, and waits for the controller to pass that on.
func PublishNode(t testing.TB, machine string, plane v1alpha1.DataPlane) {
	planes := []v1alpha1.DataPlane{plane}
	Create(t, &v1alpha1.SRNodeStatus{ObjectMeta: metav1.ObjectMeta{Name: machine}, Status: v1alpha1.NodeReport{DataPlanes: planes}})
	AwaitValue(t, "the controller to publish the guest", planes, func() []v1alpha1.DataPlane { return SRNode(t, machine).DataPlanes })
}
