package uninstall

import (
	"context"
	"errors"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
)

const (
	requestTimeout = 10 * time.Second
	pollInterval   = 500 * time.Millisecond
	// retryTime is how long the API server may stay out of reach.
	retryTime = time.Minute
)

// newClient returns a client that opens a connection for each request. This node's routes and NAT rules are
// removed while the Job runs, and a connection that depended on them would hang.
func newClient(cfg *rest.Config) (client.Client, error) {
	tlsConfig, err := rest.TLSConfigFor(cfg)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(cfg, &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true})
	if err != nil {
		return nil, err
	}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	// Requests go one at a time, so a rate limit would only slow a cluster with many SRPolicies.
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	return client.New(cfg, client.Options{Scheme: scheme, HTTPClient: &http.Client{Transport: transport, Timeout: requestTimeout}})
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, coordinationv1.AddToScheme, discoveryv1.AddToScheme, v1alpha1.AddToScheme)
	return scheme, kinds.AddToScheme(scheme)
}

// retry repeats a request until it succeeds or finds nothing there. Even a refusal is retried, because the Job's
// role is only moments old.
func retry(ctx context.Context, request func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, retryTime, true, func(context.Context) (bool, error) {
		last = request()
		return last == nil || isAbsent(last), nil
	})
	if err != nil {
		return errors.Join(last, ctx.Err())
	}
	return last
}

// isAbsent is true of a missing object and of a missing kind. An install that failed may have left either.
func isAbsent(err error) bool {
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// retryIfPresent is retry for a request that has nothing to do where its object is absent.
func retryIfPresent(ctx context.Context, request func() error) error {
	if err := retry(ctx, request); !isAbsent(err) {
		return err
	}
	return nil
}

// pods lists the pods of one of the chart's components.
func (in installation) pods(ctx context.Context, component string) ([]corev1.Pod, error) {
	labels := client.MatchingLabels{"app.kubernetes.io/name": "sixlane", "app.kubernetes.io/component": component}
	var pods corev1.PodList
	err := retry(ctx, func() error { return in.api.List(ctx, &pods, client.InNamespace(in.namespace), labels) })
	return pods.Items, err
}
