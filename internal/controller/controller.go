// Package controller does what needs a view of the whole cluster: it gives nodes their blocks and locators,
// publishes what they serve, sums up their reports, resolves selectors, shares out tenant networks, wires chains,
// and turns Lanes into SRPolicies.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/wake"
)

const (
	leaseName = "sixlane-controller"
	// retryInterval is the wait after a failed write, and longestSleep that when nothing is due.
	retryInterval = time.Second
	longestSleep  = time.Hour
)

// Run runs the controller, whenever it is the leader, until the context ends.
func Run(ctx context.Context, kubernetes *kube.Config, namespace string, cfg config.Config) error {
	view, err := kube.WatchCluster(ctx, kubernetes)
	if err != nil {
		return err
	}
	return kube.Lead(ctx, kubernetes, namespace, leaseName, func(ctx context.Context) error {
		c := &controller{config: cfg, view: view, lanes: newLanePlanner(cfg), lanePace: pacer{}, topologyPace: pacer{}}
		return c.run(ctx, kubernetes)
	})
}

type controller struct {
	config    config.Config
	view      *kube.ClusterView
	workloads *kube.WorkloadView
	// placements go from the selectors' loop to the Lanes'.
	placements atomic.Pointer[placements]

	// These belong to the nodes' loop,
	topologies   topologyPlanner
	topologyPace pacer
	// and these to the Lanes'.
	lanes    *lanePlanner
	lanePace pacer
	// events belong to the tenants' loop.
	events *kube.Events
	// These belong to the chains'.
	chainEvents *kube.Events
	chainWrites map[string]time.Time
}

// run gives each job a loop of its own, so that no new node or pod waits behind thousands of SRPolicies.
func (c *controller) run(ctx context.Context, kubernetes *kube.Config) error {
	nodes, lanes, summaries, claims := wake.New(), wake.New(), wake.New(), wake.New()
	selectors, networks, tenants, chains := wake.New(), wake.New(), wake.New(), wake.New()
	c.placements.Store(&placements{})
	group, ctx := errgroup.WithContext(ctx)
	start := func(changed wake.Signal, update func(context.Context) (time.Duration, error)) {
		group.Go(func() error { return loop(ctx, changed, update) })
	}
	start(nodes, c.updateNodes)
	start(lanes, c.updateLanes)
	start(summaries, c.updateSummaries)
	start(c.view.Changed, raising(nodes, lanes, summaries, claims, chains))
	start(claims, c.raisingForTenants(networks, tenants))
	// No node waits for the pods to be read.
	group.Go(func() (err error) {
		if c.workloads, err = kube.WatchWorkloads(ctx, kubernetes); err != nil {
			return err
		}
		c.events = c.workloads.Events(leaseName, "")
		c.chainEvents, c.chainWrites = c.workloads.Events(leaseName, ""), map[string]time.Time{}
		start(selectors, func(ctx context.Context) (time.Duration, error) { return longestSleep, c.resolveSelectors(ctx, lanes) })
		start(networks, c.updateNetworks)
		start(tenants, c.updateTenants)
		start(chains, c.updateChains)
		start(c.workloads.Changed, raising(selectors, networks, tenants, chains))
		return nil
	})
	return group.Wait()
}

// raising passes a change on to the loops that it concerns.
func raising(loops ...wake.Signal) func(context.Context) (time.Duration, error) {
	return func(context.Context) (time.Duration, error) {
		for _, changed := range loops {
			changed.Raise()
		}
		return longestSleep, nil
	}
}

// raisingForTenants passes on only the changes that bear on tenant networks. Most are of nodes' counters.
func (c *controller) raisingForTenants(loops ...wake.Signal) func(context.Context) (time.Duration, error) {
	var last kube.Cluster
	return func(ctx context.Context) (time.Duration, error) {
		cluster := c.view.Read()
		bearing := kube.Cluster{Nodes: cluster.Nodes, SRNodes: cluster.SRNodes, Lost: cluster.Lost}
		for _, report := range cluster.Reports {
			bearing.Reports = append(bearing.Reports, &v1alpha1.SRNodeStatus{
				ObjectMeta: metav1.ObjectMeta{Name: report.Name}, Status: v1alpha1.NodeReport{Networks: report.Status.Networks},
			})
		}
		if reflect.DeepEqual(bearing, last) {
			return longestSleep, nil
		}
		last = bearing
		return raising(loops...)(ctx)
	}
}

// loop calls update after each change, and when the time that it asks for has passed.
func loop(ctx context.Context, changed wake.Signal, update func(context.Context) (time.Duration, error)) error {
	for {
		sleep, err := update(ctx)
		if err != nil && ctx.Err() == nil {
			sleep = min(sleep, retryInterval)
			if !errors.Is(err, kube.ErrStale) {
				slog.Error("updating the cluster; will try again", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(sleep):
		}
	}
}

// updateNodes makes one pass over the nodes, the Topologies and the BGPPeers, and says how soon the next is due if
// nothing changes.
func (c *controller) updateNodes(ctx context.Context) (time.Duration, error) {
	cluster, now := c.view.Read(), time.Now()
	nodes := planNodes(c.config, cluster, now)
	statuses := c.topologies.plan(cluster, &nodes, now)

	// An allocation that the cache has not seen yet could be given out again.
	if nodes.allocates() {
		var err error
		if cluster.SRNodes, err = c.view.LatestSRNodes(ctx); err != nil {
			return retryInterval, err
		}
		nodes = planNodes(c.config, cluster, now)
		statuses = c.topologies.plan(cluster, &nodes, now)
	}
	nodesErr := c.writeNodes(ctx, nodes)
	sleep, topologiesErr := c.writeTopologies(ctx, cluster.Topologies, statuses)
	return min(sleep, nodes.nextChange.Sub(now)), errors.Join(nodesErr, topologiesErr, c.writePeers(ctx, cluster, now))
}

func (c *controller) writeNodes(ctx context.Context, nodes nodePlan) error {
	var problems []error
	for _, change := range nodes.changes {
		if err := c.writeNode(ctx, change); err != nil {
			problems = append(problems, fmt.Errorf("SRNode %s: %w", change.want.Name, err))
		}
	}
	for _, object := range nodes.obsolete {
		problems = append(problems, c.view.Delete(ctx, object))
	}
	return errors.Join(problems...)
}

func (c *controller) writeNode(ctx context.Context, change nodeChange) error {
	object := change.want.DeepCopy()
	if change.specDiffers() {
		if err := c.view.Save(ctx, object); err != nil {
			return err
		}
		slog.Info("wrote an SRNode", "node", object.Name, "blocks", object.Spec.PodBlocks)
	} else if equality.Semantic.DeepEqual(change.have.Status, change.want.Status) {
		return nil
	}
	change.want.Status.DeepCopyInto(&object.Status)
	return c.view.SaveStatus(ctx, object)
}

func (c *controller) writePeers(ctx context.Context, cluster kube.Cluster, now time.Time) error {
	summary := newPeerSummary(cluster)
	var problems []error
	for _, peer := range cluster.BGPPeers {
		object := peer.DeepCopy()
		if object.Status = summary.of(peer, now); equality.Semantic.DeepEqual(peer.Status, object.Status) {
			continue
		}
		if err := c.view.SaveStatus(ctx, object); err != nil {
			problems = append(problems, fmt.Errorf("BGPPeer %s: %w", peer.Name, err))
		}
	}
	return errors.Join(problems...)
}

// nodeChange is an SRNode as it is, which is nil if there is none, and as it should be.
type nodeChange struct{ have, want *v1alpha1.SRNode }

func (c nodeChange) specDiffers() bool {
	return c.have == nil || !equality.Semantic.DeepEqual(c.have.Spec, c.want.Spec)
}

func (p nodePlan) allocates() bool { return slices.ContainsFunc(p.changes, nodeChange.specDiffers) }
