package kube

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"sixlane.dev/sixlane/internal/compat"
	"sixlane.dev/sixlane/internal/plan"
)

// configMapWait is how long an agent's start waits for its ConfigMaps. Their namespace is not ours, and may be gone
// with the right to read it, which must not keep the node from starting pods.
const configMapWait = 3 * time.Second

// configMaps watches a node's own ConfigMap and the shared one, each by its name, so that the API server sends the
// node no other's.
type configMaps struct {
	sections []*section[plan.ConfigMap]
	synced   atomic.Bool
}

func watchConfigMaps(ctx context.Context, conn *connection, namespace, node string) (*configMaps, error) {
	watched := &configMaps{}
	if namespace == "" {
		watched.synced.Store(true)
		return watched, nil
	}

	var group errgroup.Group
	for _, name := range []string{compat.NodeConfigMap(node), compat.SharedConfigMap} {
		section := newSection(&corev1.ConfigMap{}, &corev1.ConfigMapList{}, func(object *corev1.ConfigMap) []plan.ConfigMap {
			return []plan.ConfigMap{{Name: object.Name, Data: object.Data}}
		}).within(inNamespace(namespace, fields.OneTermEqualSelector("metadata.name", name)))
		watched.sections = append(watched.sections, section)
		group.Go(func() error { return conn.watch(ctx, section) })
	}

	done := make(chan error, 1)
	go func() {
		err := group.Wait()
		watched.synced.Store(err == nil)
		conn.Changed.Raise()
		done <- err
	}()
	select {
	case err := <-done:
		return watched, err
	case <-time.After(configMapWait):
		return watched, nil
	}
}

func (c *configMaps) fill(snapshot *plan.Snapshot) {
	snapshot.ConfigMaps, snapshot.ConfigMapsUnread = nil, !c.synced.Load()
	if snapshot.ConfigMapsUnread {
		return
	}
	for _, section := range c.sections {
		snapshot.ConfigMaps = append(snapshot.ConfigMaps, section.read()...)
	}
}
