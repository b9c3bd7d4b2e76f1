// Package kube is the agent's and the controller's view of Kubernetes, in our own types.
package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/wake"
)

// requestTimeout keeps one lost connection from holding up a loop.
const requestTimeout = 10 * time.Second

// Config says how to reach the API server.
type Config = rest.Config

// InCluster returns a pod's own way to the API server, and sends the libraries' logs to slog.
func InCluster() (*Config, error) {
	klog.SetSlogLogger(slog.Default())
	runtimelog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	return rest.InClusterConfig()
}

// connection is a client, and a cache of what it watches.
type connection struct {
	config *Config
	client client.Client
	cache  cache.Cache
	// Changed is raised whenever a watched object changes.
	Changed wake.Signal
}

func connect(cfg *Config, narrowed map[client.Object]cache.ByObject) (*connection, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1 // the API server's own fairness does this better

	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), networkingv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	// Known beforehand, so that starting needs no discovery and no API server.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(networkingv1.SchemeGroupVersion.WithKind("ServiceCIDR"), meta.RESTScopeRoot)
	for _, kind := range []string{"ConfigMap", "ConfigMapList", "Secret", "SecretList"} { // a cache by namespace asks for both
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"BGPPeer", "SRNode", "SRNodeStatus", "SRPolicy"} {
		mapper.Add(v1alpha1.GroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}

	direct, err := client.New(cfg, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, err
	}
	c := &connection{config: cfg, client: direct, Changed: wake.New()}
	c.cache, err = c.newCache(narrowed)
	return c, err
}

func (c *connection) newCache(narrowed map[client.Object]cache.ByObject) (cache.Cache, error) {
	return cache.New(c.config, cache.Options{
		Scheme: c.client.Scheme(), Mapper: c.client.RESTMapper(), ByObject: narrowed,
		DefaultTransform: cache.TransformStripManagedFields(), DefaultUnsafeDisableDeepCopy: ptr.To(true),
	})
}

func inNamespace(namespace string, selector fields.Selector) cache.ByObject {
	return cache.ByObject{Namespaces: map[string]cache.Config{namespace: {}}, Field: selector}
}

// start begins to watch, and returns once every section has been read whole. Until then an empty list would
// mean "not known yet", and must not be taken for "none".
func (c *connection) start(ctx context.Context, serviceRanges *section[netip.Prefix], sections ...watcher) error {
	served, err := c.servesServiceCIDRs(ctx)
	if err != nil {
		return err
	}
	if served {
		sections = append(sections, serviceRanges)
	}
	for _, section := range sections {
		if err := section.watch(ctx, c.cache, c.Changed); err != nil {
			return err
		}
	}
	defer c.Changed.Raise()
	return runUntilSynced(ctx, c.cache)
}

// runUntilSynced starts caches, which go on until the context ends, and waits until each has read all that it watches.
func runUntilSynced(ctx context.Context, caches ...cache.Cache) error {
	stopped := make(chan error, len(caches))
	for _, c := range caches {
		go func() { stopped <- c.Start(ctx) }()
	}
	for _, c := range caches {
		if !c.WaitForCacheSync(ctx) {
			return errors.Join(ctx.Err(), <-stopped)
		}
	}
	return nil
}

// servesServiceCIDRs waits for the API server, and says whether it has that kind. Kubernetes has since 1.33.
func (c *connection) servesServiceCIDRs(ctx context.Context) (served bool, err error) {
	err = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		err := c.client.List(ctx, &networkingv1.ServiceCIDRList{}, client.Limit(1))
		if err != nil && !apierrors.IsNotFound(err) {
			slog.Warn("waiting for the API server", "error", err)
			return false, nil
		}
		served = err == nil
		return true, nil
	})
	return served, err
}

// write makes one request, with a time limit.
func write(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := request(ctx)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: %w", ErrStale, err)
	}
	return err
}

// ErrStale means that a write was based on an old version of its object. Changed will be raised with the new one.
var ErrStale = errors.New("the object has changed")
