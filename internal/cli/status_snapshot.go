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
	namespace       string
	agents          appsv1.DaemonSet
	agentPods       []corev1.Pod
	controller      appsv1.Deployment
	controllerPods  []corev1.Pod
	nodes           corev1.NodeList
	srNodes         v1alpha1.SRNodeList
	reports         v1alpha1.SRNodeStatusList
	srPolicies      v1alpha1.SRPolicyList
	bgpPeers        v1alpha1.BGPPeerList
	lanes           v1alpha1.LaneList
	topologies      v1alpha1.TopologyList
	networks        v1alpha1.NetworkList
	chains          v1alpha1.ServiceChainList
	chainsForbidden bool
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
	if s.chainsForbidden, err = c.listChains(ctx, &s.chains); err != nil {
		return snapshot{}, err
	}
	return s, c.list(ctx, []client.ObjectList{&s.nodes, &s.srNodes, &s.reports, &s.srPolicies, &s.bgpPeers, &s.lanes, &s.topologies, &s.networks})
}

func (c cluster) list(ctx context.Context, lists []client.ObjectList) error {
	for _, list := range lists {
		if err := c.api.List(ctx, list); err != nil && !isAbsent(err) {
			return fmt.Errorf("reading the cluster: %w", err)
		}
	}
	return nil
}

// isAbsent holds too where the kind does not exist, as ours do not before the first install.
func isAbsent(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

const chainsForbidden = "ServiceChains are left out, since you may not list them."

// listChains lets a user who may not see every namespace's chains have the rest of a command's answer.
func (c cluster) listChains(ctx context.Context, lists ...client.ObjectList) (forbidden bool, err error) {
	if err = c.list(ctx, lists); apierrors.IsForbidden(err) {
		return true, nil
	}
	return false, err
}

// workload reads a component's DaemonSet or Deployment, if it exists, and returns its pods.
func (c cluster) workload(ctx context.Context, component string, into client.Object) ([]corev1.Pod, error) {
	key := client.ObjectKey{Namespace: c.sixlaneNamespace, Name: "sixlane-" + component}
	if err := c.api.Get(ctx, key, into); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	return c.pods(ctx, component)
}
