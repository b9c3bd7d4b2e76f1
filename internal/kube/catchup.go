package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/netpol"
)

const (
	catchUpTimeout = 5 * time.Second
	catchUpPoll    = 50 * time.Millisecond
	// askTimeout is all that an API server which is down may hold up a pod.
	askTimeout = time.Second
)

var errBehind = errors.New("the agent has not yet heard of the latest changes to the pod or to its namespace's NetworkPolicies")

// CatchUp waits until the view has all that isolates a pod. Each kind has its own watch, so the kubelet may know of a
// pod before we know of an older NetworkPolicy. If the API server cannot be asked, the view is the best that there is.
func (v *NodeView) CatchUp(ctx context.Context, pod string, onTenant bool) error {
	namespace, name, named := strings.Cut(pod, "/")
	if !named {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, catchUpPoll, catchUpTimeout, true, func(context.Context) (bool, error) {
		current, err := v.isCurrent(ctx, namespace, name, onTenant)
		if err != nil {
			slog.Warn("guarding a pod by the NetworkPolicies last heard of", "pod", pod, "error", err)
		}
		return current || err != nil, nil
	})
	if err != nil {
		return errBehind
	}
	return nil
}

func (v *NodeView) isCurrent(ctx context.Context, namespace, name string, onTenant bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if onTenant {
		if latest, err := v.policies.hasLatestMulti(ctx, namespace); !latest || err != nil {
			return false, err
		}
	}
	policies, err := v.policies.plain.readFrom(ctx, v.client, client.InNamespace(namespace))
	if err != nil || len(policies) == 0 && !onTenant {
		return true, err
	}
	pods, err := v.latestPod(ctx, namespace, name)
	return sameAs(policies, v.policies.plain.read(), func(p *netpol.Policy) bool { return p.Namespace == namespace }) &&
		sameAs(pods, v.pods.read(), func(p *netpol.Pod) bool { return p.Namespace == namespace && p.Name == name }), err
}

func (v *NodeView) latestPod(ctx context.Context, namespace, name string) ([]*netpol.Pod, error) {
	return v.pods.readFrom(ctx, v.client, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name, podNodeField: v.name})
}

// Pod returns one of the node's, for its annotations. The runtime may give no UID, and Kubernetes may have no such pod:
// it is then one that asks for nothing.
func (v *NodeView) Pod(ctx context.Context, pod, uid string) (*netpol.Pod, error) {
	namespace, name, named := strings.Cut(pod, "/")
	pods := slices.DeleteFunc(slices.Clone(v.pods.read()), func(p *netpol.Pod) bool { return p.Key() != pod })
	if named && (len(pods) == 0 || pods[0].UID != uid) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		// A static pod's UID is a bare hash, and it must start without the API server. Any other came from there.
		if latest, err := v.latestPod(ctx, namespace, name); err == nil {
			pods = latest
		} else if strings.Contains(uid, "-") {
			return nil, fmt.Errorf("asking which networks the pod joins: %w", err)
		}
	}
	if len(pods) == 0 || pods[0].Tenancy == nil {
		return &netpol.Pod{Tenancy: &netpol.Tenancy{}}, nil
	}
	return pods[0], nil
}

// sameAs compares some items with those of a section that are wanted.
func sameAs[T any](items, section []T, wanted func(T) bool) bool {
	section = slices.DeleteFunc(slices.Clone(section), func(item T) bool { return !wanted(item) })
	return slices.EqualFunc(items, section, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}
