package kube

import (
	"context"
	"errors"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/plan"
)

// ErrNoNode means that the agent's own Node does not exist.
var ErrNoNode = errors.New("this node is not in the cluster")

// NodeView is what one node's agent watches, and the one object that it writes.
type NodeView struct {
	*connection
	name          string
	node          *section[plan.Node]
	report        *section[*v1alpha1.SRNodeStatus]
	srNodes       *section[plan.SRNode]
	srPolicies    *section[plan.SRPolicy]
	serviceRanges *section[netip.Prefix]
	bgpPeers      *section[plan.BGPPeer]
	secrets       *section[plan.Secret]
	configMaps    *configMaps
}

// NodeScope says which objects are a node's to watch.
type NodeScope struct {
	Node string
	// Namespace is Sixlane's own, which has the Secrets. With no ConfigMapNamespace, no ConfigMap is read.
	Namespace, ConfigMapNamespace string
}

// WatchNode returns once it has read all that the node needs, however long the API server stays away.
func WatchNode(ctx context.Context, cfg *Config, scope NodeScope) (*NodeView, error) {
	own := cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", scope.Node)}
	conn, err := connect(cfg, map[client.Object]cache.ByObject{
		&corev1.Node{}: own, &v1alpha1.SRNodeStatus{}: own,
		// Helm keeps a large Secret there for each revision.
		&corev1.Secret{}: inNamespace(scope.Namespace, fields.OneTermNotEqualSelector("type", "helm.sh/release.v1")),
	})
	if err != nil {
		return nil, err
	}
	v := &NodeView{
		connection: conn, name: scope.Node, node: nodeSection(), report: reportSection(), serviceRanges: serviceRangeSection(),
		srNodes: newSection(&v1alpha1.SRNode{}, &v1alpha1.SRNodeList{}, func(node *v1alpha1.SRNode) []plan.SRNode {
			return []plan.SRNode{{Name: node.Name, Spec: node.Spec}}
		}),
		srPolicies: newSection(&v1alpha1.SRPolicy{}, &v1alpha1.SRPolicyList{}, func(policy *v1alpha1.SRPolicy) []plan.SRPolicy {
			return []plan.SRPolicy{{Source: plan.SourceOf(v1alpha1.SourceSRPolicy, policy), Spec: policy.Spec}}
		}),
		bgpPeers: newSection(&v1alpha1.BGPPeer{}, &v1alpha1.BGPPeerList{}, func(peer *v1alpha1.BGPPeer) []plan.BGPPeer {
			return []plan.BGPPeer{{Source: plan.SourceOf(v1alpha1.SourceBGPPeer, peer), Created: peer.CreationTimestamp.Time, Spec: peer.Spec}}
		}),
		secrets: newSection(&corev1.Secret{}, &corev1.SecretList{}, func(secret *corev1.Secret) []plan.Secret {
			return []plan.Secret{{Name: secret.Name, Data: secret.Data}}
		}),
	}
	if err := conn.start(ctx, v.serviceRanges, v.node, v.report, v.srNodes, v.srPolicies, v.bgpPeers, v.secrets); err != nil {
		return nil, err
	}
	v.configMaps, err = watchConfigMaps(ctx, conn, scope.ConfigMapNamespace, scope.Node)
	return v, err
}

// Fill sets the parts of a snapshot that come from Kubernetes.
func (v *NodeView) Fill(ctx context.Context, snapshot *plan.Snapshot) error {
	nodes, err1 := v.node.read(ctx)
	srNodes, err2 := v.srNodes.read(ctx)
	srPolicies, err3 := v.srPolicies.read(ctx)
	serviceRanges, err4 := v.serviceRanges.read(ctx)
	bgpPeers, err5 := v.bgpPeers.read(ctx)
	secrets, err6 := v.secrets.read(ctx)
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return err
	}
	if len(nodes) == 0 {
		return ErrNoNode
	}
	snapshot.Node, snapshot.SRNodes, snapshot.SRPolicies, snapshot.ServiceRanges = nodes[0], srNodes, srPolicies, serviceRanges
	snapshot.BGPPeers, snapshot.Secrets = bgpPeers, secrets
	return v.configMaps.fill(ctx, snapshot)
}

// StoredReport returns the node's report as the cluster has it. It is empty if there is none.
func (v *NodeView) StoredReport(ctx context.Context) (v1alpha1.NodeReport, error) {
	stored, err := v.report.read(ctx)
	if len(stored) == 0 {
		return v1alpha1.NodeReport{}, err
	}
	return *stored[0].Status.DeepCopy(), nil
}

// Report stores the node's report, unless the cluster has that already, or no longer has the node.
func (v *NodeView) Report(ctx context.Context, report v1alpha1.NodeReport) error {
	nodes, err1 := v.node.read(ctx)
	stored, err2 := v.report.read(ctx)
	if err := errors.Join(err1, err2); err != nil || len(nodes) == 0 {
		return err
	}

	// A copy, since the client decodes the server's answer into it.
	object := &v1alpha1.SRNodeStatus{ObjectMeta: metav1.ObjectMeta{Name: v.name}, Status: *report.DeepCopy()}
	if len(stored) == 0 {
		return write(ctx, func(ctx context.Context) error { return v.client.Create(ctx, object) })
	}
	if equality.Semantic.DeepEqual(stored[0].Status, report) {
		return nil
	}
	stored[0].ObjectMeta.DeepCopyInto(&object.ObjectMeta)
	return write(ctx, func(ctx context.Context) error { return v.client.Update(ctx, object) })
}
