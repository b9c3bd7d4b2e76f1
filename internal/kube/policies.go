package kube

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/memo"
	"sixlane.dev/sixlane/internal/netpol"
)

// The Network Plumbing Working Group's kinds, which a cluster may have or not, or get at any time.
var (
	multiPolicyKind = schema.GroupVersionKind{Group: "k8s.cni.cncf.io", Version: "v1beta1", Kind: "MultiNetworkPolicy"}
	definitionKind  = schema.GroupVersionKind{Group: "k8s.cni.cncf.io", Version: "v1", Kind: "NetworkAttachmentDefinition"}
	resourceOf      = map[schema.GroupVersionKind]string{multiPolicyKind: "multi-networkpolicies", definitionKind: "network-attachment-definitions"}
)

// discoveryInterval is how often we ask whether the cluster has got those kinds.
const discoveryInterval = 5 * time.Second

// optional is a section of such a kind.
type optional[T any] struct {
	*section[T]
	start  sync.Mutex
	synced <-chan struct{}
}

func newOptional[T any](kind schema.GroupVersionKind, convert func(*unstructured.Unstructured) T) *optional[T] {
	object, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	object.SetGroupVersionKind(kind)
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return &optional[T]{section: newSection(object, list, func(o *unstructured.Unstructured) []T { return []T{convert(o)} })}
}

// discover says whether the cluster has the kind. If so, it has been read, and is watched for a lifetime.
func (o *optional[T]) discover(ctx, lifetime context.Context, conn *connection) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	o.start.Lock()
	defer o.start.Unlock()
	if o.synced == nil {
		if _, err := o.readFrom(ctx, conn.client, client.Limit(1)); err != nil {
			return false, client.IgnoreNotFound(err)
		}
		o.synced = conn.watchSoon(lifetime, o.section)
	}
	select {
	case <-o.synced:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// policySections is all that isolates pods.
type policySections struct {
	plain       *section[*netpol.Policy]
	multi       *optional[*netpol.MultiPolicy]
	definitions *optional[netpol.Definition]
	conn        *connection
	lifetime    context.Context

	mu     sync.Mutex
	merged memo.Last[netpol.Policies, []*netpol.Policy]
}

func newPolicySections(lifetime context.Context, conn *connection) *policySections {
	return &policySections{
		plain: networkPolicySection(), multi: newOptional(multiPolicyKind, netpol.ReadMultiPolicy),
		definitions: newOptional(definitionKind, netpol.ReadDefinition), conn: conn, lifetime: lifetime,
	}
}

func (p *policySections) read() []*netpol.Policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.merged.Call(netpol.Policies.Merged, netpol.Policies{Plain: p.plain.read(), Multi: p.multi.read(), Definitions: p.definitions.read()})
}

// discover watches the definitions only for the sake of MultiNetworkPolicies.
func (p *policySections) discover(ctx context.Context) (served bool, err error) {
	if served, err = p.multi.discover(ctx, p.lifetime, p.conn); served {
		_, err = p.definitions.discover(ctx, p.lifetime, p.conn)
	}
	return served, err
}

// keepDiscovering returns after one answer, however long that takes, and asks on for as long as there is a need.
func (p *policySections) keepDiscovering(needed func() bool) error {
	look := func(ctx context.Context) (answered bool) {
		if !needed() {
			return true
		}
		_, err := p.discover(ctx)
		if err != nil && ctx.Err() == nil {
			slog.Warn("asking whether there are MultiNetworkPolicies; will try again", "error", err)
		}
		return err == nil
	}
	if err := wait.PollUntilContextCancel(p.lifetime, time.Second, true, func(ctx context.Context) (bool, error) { return look(ctx), nil }); err != nil {
		return err
	}
	go wait.UntilWithContext(p.lifetime, func(ctx context.Context) { look(ctx) }, discoveryInterval)
	return nil
}

// hasLatestMulti says whether a namespace's MultiNetworkPolicies and definitions are as the API server has them.
func (p *policySections) hasLatestMulti(ctx context.Context, namespace string) (bool, error) {
	if served, err := p.discover(ctx); !served || err != nil {
		return err == nil, err
	}
	multi, multiErr := p.multi.readFrom(ctx, p.conn.client, client.InNamespace(namespace))
	if len(multi) == 0 {
		return true, client.IgnoreNotFound(multiErr)
	}
	definitions, err := p.definitions.readFrom(ctx, p.conn.client, client.InNamespace(namespace))
	return sameAs(multi, p.multi.read(), func(m *netpol.MultiPolicy) bool { return m.Namespace() == namespace }) &&
		sameAs(definitions, p.definitions.read(), func(d netpol.Definition) bool { return strings.HasPrefix(d.Key, namespace+"/") }), client.IgnoreNotFound(err)
}
