package move

import (
	"context"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// A move that leaves marks on pods carries a finalizer from before the first until after the last.
// Whoever deletes it, as an uninstall does, therefore waits until they are gone.

// secure adds the finalizer to a move that needs it.
func (s *step) secure(ctx context.Context) error {
	if !methodOf(s.move).gates {
		return nil
	}
	return s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, true)
}

// release undoes what a move that has ended has left on pods, and then lets the move go.
func (s *step) release(ctx context.Context) error {
	for _, pod := range s.snapshot.Workload(s.move.Status.Subject.Controller.UID).Pods {
		if steering.Gated(pod.Pod) && !needed(s.snapshot, pod.Pod, s.now) {
			if err := s.Wrote(steering.Lift(ctx, s.Client, pod.Pod)); err != nil {
				return err
			}
		}
	}
	if err := s.dropPlaceholders(ctx); err != nil {
		return err
	}
	return s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, false)
}
