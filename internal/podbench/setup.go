package podbench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/podbench/peer"
)

const (
	pollInterval = 200 * time.Millisecond
	// removalTimeout is for the pods to go.
	removalTimeout = 30 * time.Second
)

// bench is one run, and what it has in the cluster.
type bench struct {
	Cluster
	Options
	progress Progress
	// id sets its objects apart from those of other runs.
	id             string
	client, server *end
	service        *corev1.Service
	made           []client.Object
}

// end is the client or the server. Its fields fill as it starts.
type end struct {
	role, node string
	job        *batchv1.Job
	pod        *corev1.Pod
	line       *line
	machine    peer.Machine
}

func newBench(cluster Cluster, options Options, progress Progress) *bench {
	return &bench{
		Cluster: cluster, Options: options, progress: progress, id: appName + "-" + rand.String(8),
		client: &end{role: "client"}, server: &end{role: "server"},
	}
}

func (b *bench) ends() []*end { return []*end{b.client, b.server} }

func (e *end) String() string { return fmt.Sprintf("the %s on %s", e.role, e.node) }

func (b *bench) setUp(ctx context.Context) error {
	for _, e := range b.ends() {
		e.job = b.job(e)
		if err := b.create(ctx, e.job); err != nil {
			return fmt.Errorf("creating the Job of %s: %w", e, err)
		}
	}
	if b.needsService() {
		b.service = b.serviceOf(b.server)
		if err := b.create(ctx, b.service); err != nil {
			return fmt.Errorf("creating the Service: %w", err)
		}
	}
	starting, ctx := errgroup.WithContext(ctx)
	for _, e := range b.ends() {
		starting.Go(func() error {
			if err := b.start(ctx, e); err != nil {
				return fmt.Errorf("%s did not start: %w", e, err)
			}
			return nil
		})
	}
	return starting.Wait()
}

// create outlasts an interruption, since a request that was cut off might take effect after the object's deletion.
func (b *bench) create(ctx context.Context, object client.Object) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := b.API.Create(context.WithoutCancel(ctx), object)
	if refused := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsAlreadyExists(err); !refused {
		b.made = append(b.made, object)
	}
	return err
}

// clearAway returns when the pods are gone.
func (b *bench) clearAway(ctx context.Context) error {
	if len(b.made) == 0 {
		return nil
	}
	b.progress.Step("Removing the pods")
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	var failures []error
	for _, object := range b.made {
		failures = append(failures, client.IgnoreNotFound(b.API.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
	}
	for _, e := range b.ends() {
		if e.line != nil {
			e.line.hangUp()
		}
	}
	err := errors.Join(failures...)
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
			var pods corev1.PodList
			err := b.API.List(ctx, &pods, client.InNamespace(b.Namespace), client.MatchingLabels{instanceLabel: b.id})
			return len(pods.Items) == 0, err
		})
	}
	if err != nil {
		return fmt.Errorf("the pods may still be there: %w\nthey end by themselves; see `kubectl get jobs,pods,services -n %s -l %s=%s`", err, b.Namespace, instanceLabel, b.id)
	}
	return nil
}
