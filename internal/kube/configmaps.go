package kube

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/compat"
	"sixlane.dev/sixlane/internal/plan"
)

// configMapWait is how long an agent's start waits for its ConfigMaps. Their namespace is not ours, and may be gone
// with the right to read it, which must not keep the node from starting pods.
const configMapWait = 3 * time.Second

// configMaps watches a node's own ConfigMap and the shared one, each by its name, so that the API server sends the
// node no other's. A cache has one selector for a kind, so each needs its own.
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

	var caches []cache.Cache
	for _, name := range []string{compat.NodeConfigMap(node), compat.SharedConfigMap} {
		narrow, err := conn.newCache(map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}: inNamespace(namespace, fields.OneTermEqualSelector("metadata.name", name)),
		})
		if err != nil {
			return nil, err
		}
		section := newSection(&corev1.ConfigMap{}, &corev1.ConfigMapList{}, func(object *corev1.ConfigMap) []plan.ConfigMap {
			return []plan.ConfigMap{{Name: object.Name, Data: object.Data}}
		})
		if err := section.watch(ctx, narrow, conn.Changed); err != nil {
			return nil, err
		}
		caches, watched.sections = append(caches, narrow), append(watched.sections, section)
	}

	done := make(chan error, 1)
	go func() {
		err := runUntilSynced(ctx, caches...)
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

func (c *configMaps) fill(ctx context.Context, snapshot *plan.Snapshot) (err error) {
	snapshot.ConfigMaps, snapshot.ConfigMapsUnread = nil, !c.synced.Load()
	if snapshot.ConfigMapsUnread {
		return nil
	}
	for _, section := range c.sections {
		found, readErr := section.read(ctx)
		snapshot.ConfigMaps, err = append(snapshot.ConfigMaps, found...), errors.Join(err, readErr)
	}
	return err
}
