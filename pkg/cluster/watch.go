package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Watch keeps the Store current until the context ends. Reflectors write straight into it, so no
// informer holds a second, untrimmed copy of the cluster.
func (s *Store) Watch(ctx context.Context, config *rest.Config) error {
	var running sync.WaitGroup
	for _, kind := range Kinds() {
		source, err := listWatch(config, kind, metav1.NamespaceAll)
		if err != nil {
			return fmt.Errorf("watching %s: %w", kind.Resource, err)
		}
		source.ListWithContextFunc = inTrimmedPages(source.ListWithContextFunc)
		example := kind.New()
		if kind.custom() {
			example = &unstructured.Unstructured{}
		}
		sink := &sink{store: s, kind: kind, log: klog.FromContext(ctx)}
		reflector := cache.NewReflectorWithOptions(source, example, sink, cache.ReflectorOptions{Name: kind.Resource})
		if kind.Optional() {
			running.Go(func() { sink.followWhileServed(ctx, reflector) })
		} else {
			running.Go(func() { reflector.RunWithContext(ctx) })
		}
	}
	running.Wait()
	return nil
}

// rediscover is how often an optional kind is asked for while it is not served.
const rediscover = 10 * time.Second

// followWhileServed follows an optional kind as it is installed and removed, and as the right to read it comes and
// goes. After the first attempt, a cluster without Karpenter's nodes is not asked again.
func (k *sink) followWhileServed(ctx context.Context, reflector *cache.Reflector) {
	first := true
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !first && !k.store.hasKarpenterNodes() {
			return
		}
		first = false
		err := reflector.ListAndWatchWithContext(ctx)
		switch {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			k.log.V(2).Info("Planning without an optional kind", "resource", k.kind.Resource, "cause", err)
			_ = k.Replace(nil, "") // It never fails.
		case err != nil && ctx.Err() == nil:
			// What was read last stays in force, and the start does not wait for more.
			k.log.Error(err, "Cannot read an optional kind", "resource", k.kind.Resource)
			k.store.Cover(k.kind.Kind)
		}
	}, rediscover)
}

// inTrimmedPages bounds a reflector's memory where the API server cannot stream the first list. The
// reflector then collects every page before it stores any.
func inTrimmedPages(list cache.ListWithContextFunc) cache.ListWithContextFunc {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.ResourceVersion == "0" {
			options.ResourceVersion = "" // At "0", the API server ignores the limit.
		}
		page, err := list(ctx, options)
		if pods, ok := page.(*corev1.PodList); ok {
			for i := range pods.Items {
				pods.Items[i] = *trim(&pods.Items[i]).(*corev1.Pod)
			}
		}
		return page, err
	}
}

// Unsynced returns the resources whose first list has not arrived yet.
func (s *Store) Unsynced() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var waiting []string
	for _, kind := range Kinds() {
		if !s.listed[kind.Kind] {
			waiting = append(waiting, kind.Resource)
		}
	}
	return waiting
}

// sink adapts a Store to one kind's reflector.
type sink struct {
	store *Store
	kind  Kind
	log   klog.Logger
}

var _ cache.TransformingStore = (*sink)(nil)

// Transformer trims pods while the first list streams in. Other kinds are too small to matter.
func (k *sink) Transformer() cache.TransformFunc {
	if k.kind.Kind != "Pod" {
		return nil
	}
	return func(obj any) (any, error) { return k.prepare(obj), nil }
}

// prepare returns nil for an object that does not decode.
func (k *sink) prepare(obj any) object {
	if pod, ok := obj.(*Pod); ok {
		return pod
	}
	typed, err := k.kind.typed(obj.(runtime.Object))
	if err != nil {
		k.log.Error(err, "Ignoring a malformed object")
		return nil
	}
	return k.store.prepare(typed)
}

func (k *sink) Add(obj any) error { return k.Update(obj) }

func (k *sink) Update(obj any) error {
	prepared := k.prepare(obj)
	if prepared == nil {
		return k.Delete(obj) // Its last readable version must not stay in force.
	}
	k.store.put(prepared)
	return nil
}

func (k *sink) Delete(obj any) error {
	gone, stub := obj.(object), k.kind.New().(object)
	stub.SetNamespace(gone.GetNamespace())
	stub.SetName(gone.GetName())
	stub.SetUID(gone.GetUID())
	k.store.Delete(stub)
	return nil
}

// Replace takes a full list. What the list lacks is gone, unless it was written after the list.
func (k *sink) Replace(list []any, version string) error {
	s, listed := k.store, sets.New[key]()
	for _, obj := range list {
		if prepared := k.prepare(obj); prepared != nil {
			listed.Insert(keyOf(prepared))
			s.put(prepared)
		}
	}
	s.mu.Lock()
	stored := slices.Collect(maps.Values(s.objects[k.kind.Kind]))
	s.mu.Unlock()
	for _, obj := range stored {
		if listed.Has(keyOf(obj)) {
			continue
		}
		if order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), version); err != nil || order <= 0 {
			s.Delete(obj)
		}
	}
	s.Cover(k.kind.Kind)
	return nil
}

func (k *sink) Resync() error { return nil }
