// Package cleanup undoes what an evictor that is gone has left in a cluster.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
)

// LiveLease returns the lease of a name that a component holds, in any namespace, or nil.
func LiveLease(ctx context.Context, c client.Reader, name string, now time.Time) (*coordinationv1.Lease, error) {
	var leases coordinationv1.LeaseList
	if err := c.List(ctx, &leases, client.MatchingFields{"metadata.name": name}); err != nil {
		return nil, fmt.Errorf("looking for the lease %s: %w", name, err)
	}
	for _, lease := range leases.Items {
		term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		renewed := lease.Spec.RenewTime
		if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && renewed != nil && now.Before(renewed.Add(term)) {
			return &lease, nil
		}
	}
	return nil, nil
}

// Remove takes away our taints, gates, holds and finalizers, and nobody else's. It
// calls done for each object changed, and goes on past those that it cannot.
func Remove(ctx context.Context, c client.Client, done func(object, change string)) error {
	r := &remover{Client: c, done: done}
	var moves v1alpha1.PodMoveList
	listed := r.list(ctx, "podmoves", &moves)
	r.releaseNodes(ctx)
	r.releaseWebhooks(ctx)
	r.giveBack(ctx, moves.Items)
	if listed {
		r.releasePods(ctx, moves.Items)
	}
	if r.faults != nil {
		return r.faults // The finalizers stay for as long as what they stand for.
	}
	r.releaseHolds(ctx)
	r.releaseRequests(ctx)
	return r.faults
}

// remover is one call of Remove. It collects faults, so that one object holds up no other.
type remover struct {
	client.Client
	done   func(object, change string)
	faults error
}

func (r *remover) note(fault error) {
	if fault != nil {
		r.faults = errors.Join(r.faults, fault)
	}
}

func (r *remover) releaseNodes(ctx context.Context) {
	var nodes corev1.NodeList
	r.list(ctx, "nodes", &nodes)
	for _, node := range nodes.Items {
		marked := func() bool { return drain.Marked(&node) }
		changed := r.edit(ctx, &node, marked, func() error { return drain.Clear(ctx, r, &node) })
		if changed {
			r.done("node/"+node.Name, "released from its drain")
		}
	}
}

// releaseHolds deletes the moves that have not ended, which frees their room. It lists them anew,
// because under --force an evictor may have begun or ended some while the pods were read.
func (r *remover) releaseHolds(ctx context.Context) {
	var moves v1alpha1.PodMoveList
	r.list(ctx, "podmoves", &moves)
	for _, move := range moves.Items {
		r.removeFinalizer(ctx, "podmove", move.DeepCopy(), v1alpha1.MoveFinalizer)
		if move.Finished() {
			continue
		}
		err := r.Delete(ctx, &move, client.Preconditions{UID: &move.UID})
		if client.IgnoreNotFound(err) != nil {
			r.note(fmt.Errorf("deleting podmove %s/%s: %w", move.Namespace, move.Name, err))
			continue
		}
		r.done("podmove/"+move.Name, fmt.Sprintf("deleted (%s/%s to %s)", move.Namespace, move.Spec.PodName, move.Spec.TargetNode))
	}
}

func (r *remover) releaseRequests(ctx context.Context) {
	var requests v1alpha1.RebalanceRequestList
	r.list(ctx, "rebalancerequests", &requests)
	for _, request := range requests.Items {
		r.removeFinalizer(ctx, "rebalancerequest", &request, v1alpha1.DrainFinalizer)
	}
}

func (r *remover) removeFinalizer(ctx context.Context, kind string, obj client.Object, finalizer string) {
	present := func() bool { return controllerutil.ContainsFinalizer(obj, finalizer) }
	changed := r.edit(ctx, obj, present, func() error {
		patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		controllerutil.RemoveFinalizer(obj, finalizer)
		return r.Patch(ctx, obj, patch)
	})
	if changed {
		r.done(kind+"/"+obj.GetName(), "finalizer removed")
	}
}

// list reports whether the list is whole. It is, and empty, where an uninstall has already removed the CRD.
func (r *remover) list(ctx context.Context, resource string, into client.ObjectList) bool {
	err := client.IgnoreNotFound(r.List(ctx, into))
	if err == nil || meta.IsNoMatchError(err) {
		return true
	}
	r.note(fmt.Errorf("listing %s: %w", resource, err))
	return false
}

// edit reads an object anew and calls write, for as long as that is needed and ends in a conflict.
func (r *remover) edit(ctx context.Context, obj client.Object, needed func() bool, write func() error) (changed bool) {
	if !needed() {
		return false
	}
	key := client.ObjectKeyFromObject(obj)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		err := r.Get(ctx, key, obj)
		changed = err == nil && needed()
		if !changed {
			return err
		}
		return write()
	})
	if client.IgnoreNotFound(err) != nil {
		r.note(fmt.Errorf("updating %s: %w", key.Name, err))
		return false
	}
	return changed
}
