package kube

import (
	"context"
	"net/netip"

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
	conn, err := connect(cfg)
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
func (v *ClusterView) Read() Cluster {
	return Cluster{v.nodes.read(), v.srNodes.read(), v.reports.read(), v.srPolicies.read(), v.serviceRanges.read(), v.bgpPeers.read()}
}

// LatestSRNodes asks the API server itself, since the cache may not have our own last writes yet.
func (v *ClusterView) LatestSRNodes(ctx context.Context) ([]*v1alpha1.SRNode, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return v.srNodes.readFrom(ctx, v.client)
}
