package podbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// chooseNodes does not leave it to the scheduler, so that two runs in one cluster can be compared.
func (b *bench) chooseNodes(ctx context.Context) (err error) {
	var nodes corev1.NodeList
	switch err := b.API.List(ctx, &nodes); {
	case apierrors.IsForbidden(err) && b.ClientNode != "" && b.ServerNode != "":
		b.client.node, b.server.node = b.ClientNode, b.ServerNode
		return nil
	case apierrors.IsForbidden(err):
		return errors.New("you may not list nodes: name two with --client-node and --server-node")
	case err != nil:
		return fmt.Errorf("listing the nodes: %w", err)
	}
	if b.server.node, err = b.choose(nodes.Items, b.ServerNode, b.ClientNode); err != nil {
		return err
	}
	b.client.node, err = b.choose(nodes.Items, b.ClientNode, b.server.node)
	return err
}

// choose returns the named node, or else the best partner for the other, which may be unknown yet.
func (o Options) choose(nodes []corev1.Node, named, other string) (string, error) {
	find := func(name string) int {
		return slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == name })
	}
	if named != "" {
		if at := find(named); at < 0 {
			return "", fmt.Errorf("the cluster has no node %q", named)
		} else if why := o.unfit(nodes[at]); why != "" {
			return "", errors.New(why)
		}
		return named, nil
	}

	fit := slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return o.unfit(node) != "" })
	if len(nodes) == 0 {
		return "", errors.New("the cluster has no nodes")
	} else if len(fit) == 0 {
		return "", fmt.Errorf("no node can run the pods: %s", o.unfit(nodes[0]))
	}
	var zone string
	if at := find(other); at >= 0 {
		zone = nodes[at].Labels[corev1.LabelTopologyZone]
	}
	// Traffic between zones is slower, and clouds charge for it.
	merits := func(node corev1.Node) []bool {
		_, controlPlane := node.Labels[controlPlaneLabel]
		return []bool{node.Name != other, !controlPlane, node.Labels[corev1.LabelTopologyZone] == zone}
	}
	return slices.MaxFunc(fit, func(a, b corev1.Node) int {
		return cmp.Or(slices.CompareFunc(merits(a), merits(b), trueIsMore), cmp.Compare(a.Name, b.Name))
	}).Name, nil
}

func trueIsMore(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// unfit says why a node cannot run the pods, or nothing.
func (o Options) unfit(node corev1.Node) string {
	if system := node.Labels[corev1.LabelOSStable]; system != "" && system != "linux" {
		return fmt.Sprintf("node %s runs %s, not Linux", node.Name, system)
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return fmt.Sprintf("node %s is not ready: %s", node.Name, condition.Message)
		}
	}
	if node.Spec.Unschedulable && !slices.Contains(o.Tolerate, corev1.TaintNodeUnschedulable) {
		return fmt.Sprintf("node %s is cordoned; --tolerate %s uses it all the same", node.Name, corev1.TaintNodeUnschedulable)
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(o.Tolerate, taint.Key) {
			return fmt.Sprintf("node %s has a taint; --tolerate %s uses it all the same", node.Name, taint.Key)
		}
	}
	return ""
}
