// Package uninstall is the chart's pre-delete hook. It has every node restored, then removes what the agents and
// the controller wrote to the API. Each step may be repeated, so an uninstall that was cut short can be run again.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// The chart's names.
const (
	agentName      = "sixlane-agent"
	controllerName = "sixlane-controller"
)

// installation is Sixlane in one cluster.
type installation struct {
	api       client.Client
	namespace string
	log       *slog.Logger
}

// Run undoes all that Helm does not know of. A node that cannot be restored is named in the log, and is no error.
func Run(ctx context.Context, cfg *rest.Config, namespace string) error {
	api, err := newClient(cfg)
	if err != nil {
		return fmt.Errorf("setting up the API client: %w", err)
	}
	return installation{api: api, namespace: namespace, log: slog.Default()}.remove(ctx)
}

// remove stops the writers first: a live agent or controller would put its objects back.
func (in installation) remove(ctx context.Context) error {
	if err := in.restoreNodes(ctx); err != nil {
		return fmt.Errorf("restoring the nodes: %w", err)
	}
	if err := in.stopController(ctx); err != nil {
		return fmt.Errorf("stopping the controller: %w", err)
	}
	if err := in.deleteRecords(ctx); err != nil {
		return err
	}
	return errors.Join(
		in.deleteEndpointSlices(ctx), in.releaseNetworks(ctx), in.clearStatuses(ctx, "Network", &v1alpha1.NetworkList{}),
		in.clearStatuses(ctx, "SRPolicy", &v1alpha1.SRPolicyList{}), in.clearStatuses(ctx, "BGPPeer", &v1alpha1.BGPPeerList{}),
		in.clearStatuses(ctx, "Lane", &v1alpha1.LaneList{}), in.clearStatuses(ctx, "Topology", &v1alpha1.TopologyList{}),
		in.clearStatuses(ctx, "ServiceChain", &v1alpha1.ServiceChainList{}),
	)
}
