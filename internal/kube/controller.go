package kube

import (
	"context"
	"errors"
	"net/netip"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/plan"
)

// Cluster is all that the controller reads. Its lists are read-only, and sorted by name.
type Cluster struct {
	Nodes         []plan.Node
	SRNodes       []*v1alpha1.SRNode
	Reports       []*v1alpha1.SRNodeStatus
	SRPolicies    []*v1alpha1.SRPolicy
	ServiceRanges []netip.Prefix
	BGPPeers      []*v1alpha1.BGPPeer
}

// ClusterView is what the controller watches and writes.
type ClusterView struct {
	*connection
	nodes         *section[plan.Node]
	srNodes       *section[*v1alpha1.SRNode]
	reports       *section[*v1alpha1.SRNodeStatus]
	srPolicies    *section[*v1alpha1.SRPolicy]
	serviceRanges *section[netip.Prefix]
	bgpPeers      *section[*v1alpha1.BGPPeer]
}

// WatchCluster returns once it has read the whole cluster.
func WatchCluster(ctx context.Context, cfg *Config) (*ClusterView, error) {
	conn, err := connect(cfg, nil)
	if err != nil {
		return nil, err
	}
	v := &ClusterView{
		connection: conn, nodes: nodeSection(), reports: reportSection(), serviceRanges: serviceRangeSection(),
		srNodes:    newSection(&v1alpha1.SRNode{}, &v1alpha1.SRNodeList{}, whole[*v1alpha1.SRNode]),
		srPolicies: newSection(&v1alpha1.SRPolicy{}, &v1alpha1.SRPolicyList{}, whole[*v1alpha1.SRPolicy]),
		bgpPeers:   newSection(&v1alpha1.BGPPeer{}, &v1alpha1.BGPPeerList{}, whole[*v1alpha1.BGPPeer]),
	}
	return v, conn.start(ctx, v.serviceRanges, v.nodes, v.srNodes, v.reports, v.srPolicies, v.bgpPeers)
}

// Read returns the cluster as the cache has it.
func (v *ClusterView) Read(ctx context.Context) (Cluster, error) {
	nodes, err1 := v.nodes.read(ctx)
	srNodes, err2 := v.srNodes.read(ctx)
	reports, err3 := v.reports.read(ctx)
	srPolicies, err4 := v.srPolicies.read(ctx)
	serviceRanges, err5 := v.serviceRanges.read(ctx)
	bgpPeers, err6 := v.bgpPeers.read(ctx)
	return Cluster{nodes, srNodes, reports, srPolicies, serviceRanges, bgpPeers}, errors.Join(err1, err2, err3, err4, err5, err6)
}

// LatestSRNodes asks the API server itself, since the cache may not have our own last writes yet.
func (v *ClusterView) LatestSRNodes(ctx context.Context) ([]*v1alpha1.SRNode, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return v.srNodes.readFrom(ctx, v.client)
}

// Object is one of our custom resources.
type Object = client.Object

// Save creates an object, or updates all of it but its status. The object then is what the server stored.
func (v *ClusterView) Save(ctx context.Context, object Object) error {
	if object.GetResourceVersion() == "" {
		return write(ctx, func(ctx context.Context) error { return v.client.Create(ctx, object) })
	}
	return write(ctx, func(ctx context.Context) error { return v.client.Update(ctx, object) })
}

// SaveStatus updates an object's status.
func (v *ClusterView) SaveStatus(ctx context.Context, object Object) error {
	return write(ctx, func(ctx context.Context) error { return v.client.Status().Update(ctx, object) })
}

// Delete removes an object, unless it has changed since it was read.
func (v *ClusterView) Delete(ctx context.Context, object Object) error {
	version := object.GetResourceVersion()
	return write(ctx, func(ctx context.Context) error {
		return v.client.Delete(ctx, object, client.Preconditions{ResourceVersion: &version})
	})
}
