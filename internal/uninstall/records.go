package uninstall

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// controllerPatience outlasts the controller's grace period. A pod that stays longer is on a node that is down.
const controllerPatience = 30 * time.Second

func (in installation) controllerMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: in.namespace, Name: controllerName}
}

// stopController deletes the Deployment and waits for its pods to go.
func (in installation) stopController(ctx context.Context) error {
	// Deleting in the foreground would keep the Deployment, and block a new install, for as long as a node is down.
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	deployment := &appsv1.Deployment{ObjectMeta: in.controllerMeta()}
	if err := retryIfPresent(ctx, func() error { return in.api.Delete(ctx, deployment, background) }); err != nil {
		return err
	}
	var left []corev1.Pod
	start := time.Now()
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (_ bool, err error) {
		left, err = in.pods(ctx, "controller")
		return len(left) == 0 || time.Since(start) > controllerPatience, err
	})
	if err != nil {
		return err
	}
	for _, pod := range left {
		in.log.Warn("The controller has not stopped; its node may be down", "node", nodeOf(pod))
	}
	return nil
}

// deleteRecords deletes the objects that the agents and the controller made.
func (in installation) deleteRecords(ctx context.Context) error {
	for kind, object := range map[string]client.Object{
		"SRNodes": &v1alpha1.SRNode{}, "SRNodeStatuses": &v1alpha1.SRNodeStatus{}, "AddressSets": &v1alpha1.AddressSet{},
		"NetworkShares": &v1alpha1.NetworkShare{}, "ChainWirings": &v1alpha1.ChainWiring{},
	} {
		if err := retryIfPresent(ctx, func() error { return in.api.DeleteAllOf(ctx, object) }); err != nil {
			return fmt.Errorf("deleting the %s: %w", kind, err)
		}
	}
	computed := client.HasLabels{v1alpha1.LabelLane}
	if err := retryIfPresent(ctx, func() error { return in.api.DeleteAllOf(ctx, &v1alpha1.SRPolicy{}, computed) }); err != nil {
		return fmt.Errorf("deleting the Lanes' SRPolicies: %w", err)
	}
	lease := &coordinationv1.Lease{ObjectMeta: in.controllerMeta()}
	if err := retryIfPresent(ctx, func() error { return in.api.Delete(ctx, lease) }); err != nil {
		return fmt.Errorf("deleting the controller's Lease: %w", err)
	}
	return nil
}

// clearStatuses keeps the operator's objects of one kind, but not their claim to be in force.
func (in installation) clearStatuses(ctx context.Context, kind string, list client.ObjectList) error {
	if err := retryIfPresent(ctx, func() error { return in.api.List(ctx, list) }); err != nil {
		return fmt.Errorf("listing each %s: %w", kind, err)
	}
	noStatus := client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))
	return meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		if err := retryIfPresent(ctx, func() error { return in.api.Status().Patch(ctx, object, noStatus) }); err != nil {
			return fmt.Errorf("clearing the status of %s %s: %w", kind, object.GetName(), err)
		}
		return nil
	})
}
