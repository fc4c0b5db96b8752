package move

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// A move that leaves marks on pods carries a finalizer from before the first until after the last.
// Whoever deletes it, as an uninstall does, therefore waits until they are gone.

// secure adds the finalizer to a move that needs it.
func (s *step) secure(ctx context.Context) error {
	if !methodOf(s.move).gates && !s.move.StartsFirst() {
		return nil
	}
	return s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, true)
}

// release undoes what a move that has ended has left on pods, and then lets the move go.
func (s *step) release(ctx context.Context) error {
	// This comes first, so that a replacement which is still gated is removed rather than scheduled.
	if err := s.giveBack(ctx); err != nil {
		return err
	}
	for _, pod := range s.snapshot.Workload(s.move.Status.Subject.Controller.UID).Pods {
		if steering.Gated(pod.Pod) && !needed(s.snapshot, pod.Pod, s.now) {
			if err := s.Wrote(steering.Lift(ctx, s.Client, pod.Pod)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if err := s.dropPlaceholders(ctx); err != nil {
		return err
	}
	return s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, false)
}

// giveBack returns a pod that is still lent. Its ReplicaSet then has one too many, and removes the replacement.
func (s *step) giveBack(ctx context.Context) error {
	if !s.move.StartsFirst() || s.move.Status.EvictedAt != nil {
		return nil
	}
	pod, err := s.liveSubject(ctx) // The Store may not know of a call whose answer was lost.
	if err != nil || pod == nil || !lending.Lent(pod) {
		return err
	}
	if next := s.snapshot.ReplacementOf(s.move); next != nil && next.UID == s.move.Status.Replacement.UID {
		if err := s.Wrote(lending.Forgo(ctx, s.Client, next)); client.IgnoreNotFound(err) != nil && !refused(err) {
			return err
		}
	}
	return s.Wrote(lending.GiveBack(ctx, s.Client, pod))
}
