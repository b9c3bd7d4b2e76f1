package kube

import (
	"context"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Lead runs work whenever this process holds a Lease, until the context ends or work fails. Losing the Lease, as
// when the API server is away, only ends that turn: exiting would leave the pod in back-off when the server returns.
func Lead(ctx context.Context, cfg *Config, namespace, lease string, work func(context.Context) error) error {
	leases, err := coordinationv1.NewForConfig(cfg)
	if err != nil {
		return err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	lock := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: lease}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())},
	}
	for ctx.Err() == nil {
		if err := takeTurn(ctx, lock, work); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// takeTurn gives the Lease up only after work has returned, so that two never work at once.
func takeTurn(ctx context.Context, lock resourcelock.Interface, work func(context.Context) error) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(turn context.Context) { elected <- turn },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer resign()
	running.Go(func() { elector.Run(campaign) })

	select {
	case <-ctx.Done():
		return nil
	case turn := <-elected:
		turn, end := context.WithCancel(turn)
		defer end()
		defer context.AfterFunc(ctx, end)()
		if err := work(turn); turn.Err() == nil {
			return err
		}
		return nil
	}
}
