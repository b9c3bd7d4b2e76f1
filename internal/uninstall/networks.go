package uninstall

import (
	"context"
	"fmt"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/kube"
)

// deleteEndpointSlices deletes those that the controller made for tenant networks' Services. It takes them one by one,
// since a collection can be deleted only within a namespace.
func (in installation) deleteEndpointSlices(ctx context.Context) error {
	var slices discoveryv1.EndpointSliceList
	ours := client.MatchingLabels{discoveryv1.LabelManagedBy: kube.Manager}
	if err := retry(ctx, func() error { return in.api.List(ctx, &slices, ours) }); err != nil {
		return fmt.Errorf("listing the EndpointSlices: %w", err)
	}
	for _, slice := range slices.Items {
		if err := retryIfPresent(ctx, func() error { return in.api.Delete(ctx, &slice) }); err != nil {
			return fmt.Errorf("deleting EndpointSlice %s: %w", client.ObjectKeyFromObject(&slice), err)
		}
	}
	return nil
}

// releaseNetworks removes our finalizer, which with no controller would keep a Network for ever.
func (in installation) releaseNetworks(ctx context.Context) error {
	var networks v1alpha1.NetworkList
	if err := retryIfPresent(ctx, func() error { return in.api.List(ctx, &networks) }); err != nil {
		return fmt.Errorf("listing the Networks: %w", err)
	}
	for _, network := range networks.Items {
		if !controllerutil.ContainsFinalizer(&network, v1alpha1.FinalizerInUse) {
			continue
		}
		if err := retryIfPresent(ctx, func() error { return in.release(ctx, network.Name) }); err != nil {
			return fmt.Errorf("removing the finalizer of Network %s: %w", network.Name, err)
		}
	}
	return nil
}

// release fails if the Network changes meanwhile, since the patch holds the others' finalizers too.
func (in installation) release(ctx context.Context, name string) error {
	var network v1alpha1.Network
	if err := in.api.Get(ctx, client.ObjectKey{Name: name}, &network); err != nil {
		return err
	}
	patch := client.MergeFromWithOptions(network.DeepCopy(), client.MergeFromWithOptimisticLock{})
	controllerutil.RemoveFinalizer(&network, v1alpha1.FinalizerInUse)
	return in.api.Patch(ctx, &network, patch)
}
