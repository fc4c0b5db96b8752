package declared

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
)

// Reconciler keeps the declared requests as they are declared, but for suspend, which is a person's to set.
type Reconciler struct {
	controller.Env
	wanted map[string]*v1alpha1.RebalanceRequest

	mu sync.Mutex
	// seen has the latest version under each declared name, and keeps it after a deletion.
	seen map[string]sighting
}

type sighting struct {
	request *v1alpha1.RebalanceRequest
	// ours is true if the object has ever had the declaration, which kubectl replace may have dropped since.
	ours bool
}

// NewReconciler begins to follow the requests at once. So a standby that takes over during an uninstall knows of it.
func NewReconciler(env controller.Env, requests []*v1alpha1.RebalanceRequest) *Reconciler {
	r := &Reconciler{Env: env, wanted: map[string]*v1alpha1.RebalanceRequest{}, seen: map[string]sighting{}}
	for _, request := range requests {
		if request.Name == v1alpha1.PauseName { // It would be put back for ever, and nobody could pause.
			log.Log.Error(errors.New("kubectl rebalance pause needs that name"), "Leaving a declared request out", "request", request.Name)
			continue
		}
		r.wanted[request.Name] = request
	}
	r.Store.OnChange(func(old, current runtime.Object) {
		request, ok := controller.Changed[*v1alpha1.RebalanceRequest](old, current)
		if ok {
			r.see(request)
		}
	})
	for _, request := range r.Store.Snapshot().Requests {
		r.see(request)
	}
	return r
}

func (r *Reconciler) see(request *v1alpha1.RebalanceRequest) {
	if r.wanted[request.Name] == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.seen[request.Name]
	r.seen[request.Name] = sighting{request, declaration(request) != "" || before.ours && before.request.UID == request.UID}
}

func (r *Reconciler) lastSeen(name string) sighting {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[name]
}

func declaration(request *v1alpha1.RebalanceRequest) string {
	return request.Annotations[v1alpha1.DeclaredAnnotation]
}

// Watch wakes each request that is declared, or once was. Later it wakes a declared one that is edited or deleted.
func (r *Reconciler) Watch(wake func(types.NamespacedName)) {
	r.Store.OnChange(func(old, current runtime.Object) {
		request, ok := controller.Changed[*v1alpha1.RebalanceRequest](old, current)
		if !ok || r.wanted[request.Name] == nil {
			return
		}
		was, _ := old.(*v1alpha1.RebalanceRequest)
		if was == nil || current == nil || was.UID != request.UID || was.Generation != request.Generation ||
			!maps.Equal(was.Annotations, request.Annotations) {
			wake(client.ObjectKeyFromObject(request))
		}
	})
	for name := range r.wanted {
		wake(types.NamespacedName{Name: name})
	}
	for _, request := range r.Store.Snapshot().Requests {
		if declaration(request) != "" {
			wake(client.ObjectKeyFromObject(request))
		}
	}
}

// Reconcile creates, rewrites or deletes one request.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	stored := r.Store.Snapshot().Request(key.Name)
	wanted, last := r.wanted[key.Name], r.lastSeen(key.Name)
	switch {
	case wanted == nil && stored != nil && declaration(stored) != "":
		return 0, r.Delete(ctx, stored)
	case wanted == nil:
	case stored == nil:
		return 0, r.create(ctx, wanted.DeepCopy(), last)
	case stored.DeletionTimestamp != nil: // It is put back once it has gone.
	case declaration(stored) != "" || last.ours && last.request.UID == stored.UID:
		return 0, r.rewrite(ctx, stored, wanted)
	default:
		log.FromContext(ctx).Error(errors.New("somebody else has made one of that name"), "Leaving a declared request out")
	}
	return 0, nil
}

// create makes a request that is missing. One that was suspended comes back so. A one-shot request that had begun
// comes back suspended too: if it stayed away, the next evictor to start would run it again.
func (r *Reconciler) create(ctx context.Context, request *v1alpha1.RebalanceRequest, last sighting) error {
	deleted := last.request
	if deleted != nil && metav1.HasAnnotation(deleted.ObjectMeta, v1alpha1.WithdrawnAnnotation) {
		log.FromContext(ctx).Info("Leaving a withdrawn request deleted")
		return nil
	}
	note := "It was deleted, but the chart's values have it. Take it out of them, or suspend it."
	if last.ours {
		request.Spec.Suspend = suspended(deleted, request)
		if alreadyRan(deleted, request) {
			suspendAsRun(request)
			note = "It was deleted, but the chart's values have it. " + hadItsRun
		}
	}
	if err := r.Client.Create(ctx, request); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	if last.ours {
		r.announce(ctx, request, note)
	}
	return nil
}

// alreadyRan reports whether a request has begun the one run that its declaration asks for. Putting it back as
// it was declared would start another, with new limits.
func alreadyRan(stored, wanted *v1alpha1.RebalanceRequest) bool {
	if wanted.Spec.IntervalSeconds > 0 || redeclared(stored, wanted) {
		return false
	}
	if stored.Spec.Suspend {
		return metav1.HasAnnotation(stored.ObjectMeta, v1alpha1.AlreadyRanAnnotation)
	}
	return stored.Status.RunCount > 0 || stored.Status.Phase == v1alpha1.RequestCompleted
}

const hadItsRun = "It has had its one run, so it is suspended: resume it to run it again."

func suspendAsRun(request *v1alpha1.RebalanceRequest) {
	request.Spec.Suspend = true
	metav1.SetMetaDataAnnotation(&request.ObjectMeta, v1alpha1.AlreadyRanAnnotation, "true")
}

// rewrite brings a request into line. It fails with a conflict if somebody has just changed it, or suspended it.
func (r *Reconciler) rewrite(ctx context.Context, stored, wanted *v1alpha1.RebalanceRequest) error {
	request := stored.DeepCopy()
	request.Spec = *wanted.Spec.DeepCopy()
	request.Spec.Suspend = suspended(stored, wanted)
	metav1.SetMetaDataAnnotation(&request.ObjectMeta, v1alpha1.DeclaredAnnotation, declaration(wanted))
	note := "An edit was undone, since the chart's values have this request. Edit those; only suspend may be set here."
	if alreadyRan(stored, wanted) && !equality.Semantic.DeepEqual(request.Spec.WithDefaults(), stored.Spec.WithDefaults()) {
		suspendAsRun(request)
		note += " " + hadItsRun
	}
	if !request.Spec.Suspend {
		delete(request.Annotations, v1alpha1.AlreadyRanAnnotation)
	}
	if equality.Semantic.DeepEqual(request, stored) {
		return nil
	}
	patch := client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})
	if err := r.Client.Patch(ctx, request, patch); err != nil {
		return fmt.Errorf("rewriting the request: %w", err)
	}
	if !redeclared(stored, wanted) && request.Generation != stored.Generation {
		r.announce(ctx, request, note)
	}
	return nil
}

// redeclared reports whether the declaration has changed since the request was written.
func redeclared(stored, wanted *v1alpha1.RebalanceRequest) bool {
	return declaration(stored) != "" && declaration(stored) != declaration(wanted)
}

// suspended returns what suspend is to be. It stays as it is, unless the declaration has changed that very field, or
// asks for something new of a request that was suspended only because it had run.
func suspended(stored, wanted *v1alpha1.RebalanceRequest) bool {
	if !redeclared(stored, wanted) {
		return stored.Spec.Suspend
	}
	var before struct {
		Suspend bool `json:"suspend"`
	}
	_ = json.Unmarshal([]byte(declaration(stored)), &before) // One that cannot be read did not suspend.
	if before.Suspend != wanted.Spec.Suspend || metav1.HasAnnotation(stored.ObjectMeta, v1alpha1.AlreadyRanAnnotation) {
		return wanted.Spec.Suspend
	}
	return stored.Spec.Suspend
}

func (r *Reconciler) announce(ctx context.Context, request *v1alpha1.RebalanceRequest, note string) {
	log.FromContext(ctx).Info("Put a declared request back", "note", note)
	r.Events.Eventf(request, nil, corev1.EventTypeWarning, "PutBack", "Declare", "%s", note)
}
