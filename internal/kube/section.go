package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/wake"
)

type watcher interface {
	watch(context.Context, cache.Cache, wake.Signal) error
}

// section is all the objects of one kind, in order of name and in our own type. While none changes, read returns the
// very same slice, which is how a plan knows that it need not look inside.
type section[T any] struct {
	object  client.Object
	list    client.ObjectList
	convert func(client.Object) []T

	cache cache.Cache // nil for a kind that is not watched
	fresh atomic.Bool
	mu    sync.Mutex
	items []T
}

func newSection[O client.Object, T any](object O, list client.ObjectList, convert func(O) []T) *section[T] {
	return &section[T]{object: object, list: list, convert: func(o client.Object) []T { return convert(o.(O)) }}
}

func (s *section[T]) watch(ctx context.Context, from cache.Cache, changes wake.Signal) error {
	informer, err := from.GetInformer(ctx, s.object)
	if err != nil {
		return err
	}
	s.cache = from
	changed := func(any) {
		s.fresh.Store(false)
		changes.Raise()
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, object any) { changed(object) },
	})
	return err
}

func (s *section[T]) read(ctx context.Context) ([]T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache == nil || s.fresh.Swap(true) {
		return s.items, nil
	}
	items, err := s.readFrom(ctx, s.cache)
	if err != nil {
		s.fresh.Store(false)
		return nil, err
	}
	s.items = items
	return items, nil
}

func (s *section[T]) readFrom(ctx context.Context, reader client.Reader) ([]T, error) {
	list := s.list.DeepCopyObject().(client.ObjectList)
	if err := reader.List(ctx, list); err != nil {
		return nil, err
	}
	var objects []client.Object
	err := meta.EachListItem(list, func(object runtime.Object) error {
		objects = append(objects, object.(client.Object))
		return nil
	})
	slices.SortFunc(objects, func(a, b client.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })

	var items []T
	for _, object := range objects {
		items = append(items, s.convert(object)...)
	}
	return items, err
}
