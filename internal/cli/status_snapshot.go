package cli

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// snapshot holds the objects that a status is made from. A workload that does not exist has no name.
type snapshot struct {
	namespace      string
	agents         appsv1.DaemonSet
	agentPods      []corev1.Pod
	controller     appsv1.Deployment
	controllerPods []corev1.Pod
	nodes          corev1.NodeList
	srNodes        v1alpha1.SRNodeList
	reports        v1alpha1.SRNodeStatusList
	srPolicies     v1alpha1.SRPolicyList
	bgpPeers       v1alpha1.BGPPeerList
	lanes          v1alpha1.LaneList
	topologies     v1alpha1.TopologyList
}

func (s snapshot) installed() bool {
	return s.agents.Name != "" || s.controller.Name != ""
}

func readSnapshot(ctx context.Context, c cluster) (snapshot, error) {
	s := snapshot{namespace: c.sixlaneNamespace}
	var err error
	if s.agentPods, err = c.workload(ctx, agentComponent, &s.agents); err != nil {
		return snapshot{}, err
	}
	if s.controllerPods, err = c.workload(ctx, controllerComponent, &s.controller); err != nil {
		return snapshot{}, err
	}
	return s, c.list(ctx, []client.ObjectList{&s.nodes, &s.srNodes, &s.reports, &s.srPolicies, &s.bgpPeers, &s.lanes, &s.topologies})
}

func (c cluster) list(ctx context.Context, lists []client.ObjectList) error {
	for _, list := range lists {
		// Before the first install, our kinds do not exist.
		if err := c.api.List(ctx, list); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return fmt.Errorf("reading the cluster: %w", err)
		}
	}
	return nil
}

// workload reads a component's DaemonSet or Deployment, if it exists, and returns its pods.
func (c cluster) workload(ctx context.Context, component string, into client.Object) ([]corev1.Pod, error) {
	key := client.ObjectKey{Namespace: c.sixlaneNamespace, Name: "sixlane-" + component}
	if err := c.api.Get(ctx, key, into); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	return c.pods(ctx, component)
}
