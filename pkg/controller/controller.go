// Package controller has what the evictor's controllers share. They read from one cluster.Store,
// and keep all their state in API objects, so the process can be killed at any step.
package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
)

// Env is a controller's surroundings.
type Env struct {
	// Client talks to the API server directly; it has no cache.
	Client   client.Client
	Store    *cluster.Store
	Profiles profile.Profiles
	Clock    clock.PassiveClock
	Events   events.EventRecorder
}

// Reconciler brings one object a step further.
type Reconciler interface {
	// Reconcile returns how soon it wants to be called again, or 0 if a change will tell it.
	Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error)
	// Watch is called once this process leads. It wakes what exists, and arranges to wake what changes.
	Watch(wake func(types.NamespacedName))
}

const (
	// stepTimeout keeps a request that hangs from holding a worker.
	stepTimeout = 5 * time.Minute
	// conflictDelay is how long the Store is given to catch up with a write by someone else.
	conflictDelay = 200 * time.Millisecond
	maxRetryDelay = 15 * time.Second
)

// Register runs a Reconciler under the manager's leader election.
func Register(m manager.Manager, name string, workers int, r Reconciler) error {
	c, err := controller.New(name, m, controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   stepTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](conflictDelay, maxRetryDelay),
		Reconciler: reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			after, err := r.Reconcile(ctx, request.NamespacedName)
			switch {
			case apierrors.IsConflict(err), apierrors.IsNotFound(err):
				return reconcile.Result{RequeueAfter: conflictDelay}, nil
			case err != nil:
				return reconcile.Result{}, err
			}
			return reconcile.Result{RequeueAfter: after}, nil
		}),
	})
	if err != nil {
		return fmt.Errorf("creating the %s controller: %w", name, err)
	}
	return c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.Watch(func(key types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: key}) })
		return nil
	}))
}

// Changed returns the object that a Store listener is told about, if it is a T: the new version, or
// the last one of an object that is gone.
func Changed[T runtime.Object](old, current runtime.Object) (T, bool) {
	if current == nil {
		current = old
	}
	obj, ok := current.(T)
	return obj, ok
}

// Until returns the delay to ask for in order to be called at a time.
func (e Env) Until(t time.Time) time.Duration { return max(t.Sub(e.Clock.Now()), time.Millisecond) }

// UpdateStatus writes an object's status, if nobody has changed the object since it was read.
func (e Env) UpdateStatus(ctx context.Context, obj client.Object) error {
	return e.Wrote(obj, e.Client.Status().Update(ctx, obj))
}

// Wrote tells the Store the outcome of an update, and passes its error on.
func (e Env) Wrote(obj client.Object, err error) error {
	switch {
	case err == nil:
		e.Store.Refresh(obj)
	case apierrors.IsNotFound(err):
		e.Store.Delete(obj)
	}
	return err
}

// Delete deletes exactly this object, and not a later one of its name.
func (e Env) Delete(ctx context.Context, obj client.Object) error {
	if err := e.Client.Delete(ctx, obj.DeepCopyObject().(client.Object), client.Preconditions{UID: new(obj.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", obj.GetName(), err)
	}
	return nil
}

// Drop is Delete for a placeholder. It has no node and goes at once, so the Store need not wait to hear of that.
func (e Env) Drop(ctx context.Context, placeholders ...*corev1.Pod) error {
	for _, pod := range placeholders {
		if err := e.Delete(ctx, pod); err != nil {
			return err
		}
		e.Store.Delete(pod)
	}
	return nil
}

// MergePatch returns a patch that sets what a value spells out. Objects in the Store are trimmed, so
// a patch computed from a difference could erase the fields that they lack.
func MergePatch(value any) (client.Patch, error) {
	body, err := json.Marshal(value)
	return client.RawPatch(types.MergePatchType, body), err
}

// SetFinalizer adds or removes a finalizer. It updates the object's metadata to match, and nothing
// else of it.
func (e Env) SetFinalizer(ctx context.Context, obj client.Object, finalizer string, present bool) error {
	change := controllerutil.RemoveFinalizer
	if present {
		change = controllerutil.AddFinalizer
	}
	patched := obj.DeepCopyObject().(client.Object)
	if !change(patched, finalizer) {
		return nil
	}
	patch := client.MergeFromWithOptions(obj, client.MergeFromWithOptimisticLock{})
	if err := e.Wrote(patched, e.Client.Patch(ctx, patched, patch)); err != nil {
		return fmt.Errorf("setting the finalizer: %w", err)
	}
	obj.SetResourceVersion(patched.GetResourceVersion())
	obj.SetFinalizers(patched.GetFinalizers())
	return nil
}

// Seconds converts a spec's field.
func Seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// Doubled returns a span doubled so many times, but at most limit.
func Doubled(span time.Duration, times int32, limit time.Duration) time.Duration {
	for ; times > 0 && span < limit && span > 0; times-- {
		span *= 2
	}
	return min(span, limit)
}
