package kube

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/wake"
)

type watcher interface {
	options() (client.Object, cache.ByObject)
	watch(context.Context, cache.Cache, wake.Signal) (toolscache.InformerSynced, error)
}

// section is all the objects of one kind, in order of name and in our own type. While nothing of that type changes,
// read returns the very same slice, which is how a plan knows that it need not look inside.
type section[T any] struct {
	object  client.Object
	list    client.ObjectList
	convert func(client.Object) []T
	scope   cache.ByObject

	mu    sync.Mutex
	byKey map[string][]T
	items []T
	fresh bool
}

func newSection[O client.Object, T any](object O, list client.ObjectList, convert func(O) []T) *section[T] {
	return &section[T]{object: object, list: list, convert: func(o client.Object) []T { return convert(o.(O)) }, byKey: map[string][]T{}}
}

// within narrows a section that is not watched yet.
func (s *section[T]) within(scope cache.ByObject) *section[T] {
	s.scope = scope
	return s
}

// converted is what the cache holds in place of an object, which can be ten times the size.
type converted[T any] struct {
	metav1.ObjectMeta
	items []T
}

func (s *section[T]) options() (client.Object, cache.ByObject) {
	options := s.scope
	options.Transform = func(received any) (any, error) {
		object, whole := received.(client.Object)
		if !whole {
			return received, nil
		}
		object.SetManagedFields(nil)
		identity := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}
		return &converted[T]{identity, s.convert(object)}, nil
	}
	return s.object, options
}

func (s *section[T]) watch(ctx context.Context, from cache.Cache, changes wake.Signal) (toolscache.InformerSynced, error) {
	informer, err := from.GetInformer(ctx, s.object)
	if err != nil {
		return nil, err
	}
	changed := func(object any, items []T) {
		key, _ := toolscache.DeletionHandlingMetaNamespaceKeyFunc(object) // the cache has made this key already
		if s.set(key, items) {
			changes.Raise()
		}
	}
	stored := func(object any) { changed(object, object.(*converted[T]).items) }
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: stored, UpdateFunc: func(_, object any) { stored(object) }, DeleteFunc: func(object any) { changed(object, nil) },
	})
	if err != nil {
		return nil, err
	}
	return handler.HasSynced, nil
}

func (s *section[T]) set(key string, items []T) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reflect.DeepEqual(s.byKey[key], items) {
		return false
	}
	if s.byKey[key], s.fresh = items, false; items == nil {
		delete(s.byKey, key)
	}
	return true
}

func (s *section[T]) read() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.fresh {
		s.items, s.fresh = nil, true
		for _, key := range slices.Sorted(maps.Keys(s.byKey)) {
			s.items = append(s.items, s.byKey[key]...)
		}
	}
	return s.items
}

// readFrom asks the API server itself. Its answer is in order only within one namespace.
func (s *section[T]) readFrom(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]T, error) {
	list := s.list.DeepCopyObject().(client.ObjectList)
	if err := reader.List(ctx, list, options...); err != nil {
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
