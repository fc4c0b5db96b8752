package move

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// A move that leaves marks on pods carries a finalizer from before the first until after the last.
// Whoever deletes it, as an uninstall does, therefore waits until they are gone.

// undoTimeout bounds the wait for what others do once an order is undone, such as a ReplicaSet that removes a pod.
const undoTimeout = 10 * time.Second

// secure adds the finalizer to a move that needs it.
func (s *step) secure(ctx context.Context) error {
	if !methodOf(s.move).gates && orderOf(s.move).undo == nil {
		return nil
	}
	return s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, true)
}

// undoing reports whether a move has ended short of an eviction, and its order is being undone.
func undoing(move *v1alpha1.PodMove, now time.Time) bool {
	unreleased := move.Finished() && slices.Contains(move.Finalizers, v1alpha1.MoveFinalizer)
	return unreleased && move.Status.StartedAt != nil && move.Status.EvictedAt == nil && now.Before(move.EndTime().Add(undoTimeout))
}

// release undoes what a move that has ended has left on pods, and then lets the move go.
func (s *step) release(ctx context.Context) (time.Duration, error) {
	// The placeholder goes before any gate. A replacement that was scheduled beside it would find its room taken.
	if err := s.Drop(ctx, s.placeholders()...); err != nil {
		return 0, err
	}
	// So does the order, so that a replacement which is no longer wanted is removed rather than scheduled.
	if undo := orderOf(s.move).undo; undo != nil && s.move.Status.EvictedAt == nil {
		done, err := undo(s, ctx)
		if !done || err != nil {
			return catchUpDelay, err
		}
	}
	for _, pod := range s.workload().Pods {
		if s.anotherNeeds(pod) {
			continue
		}
		if err := letGo(ctx, s.Env, pod.Pod, s.move.Spec.TargetNode); err != nil {
			return 0, err
		}
	}
	return 0, s.SetFinalizer(ctx, s.move, v1alpha1.MoveFinalizer, false)
}

// anotherNeeds reports whether an open move is guiding a pod, or may yet.
func (s *step) anotherNeeds(pod *cluster.Pod) bool {
	return slices.ContainsFunc(s.snapshot.OpenMoves, func(other *v1alpha1.PodMove) bool {
		return needs(s.snapshot, other, pod.Pod, s.now) || other.AwaitsReplacement() && nominee(s.snapshot, other) == pod
	})
}

// letGo leaves a pod to its scheduler: without our gate, and without a nomination to the node that would last for ever.
func letGo(ctx context.Context, env controller.Env, pod *corev1.Pod, node string) error {
	if steering.Stuck(pod, node) && pod.Labels[v1alpha1.PlaceholderLabel] == "" {
		// A refusal must not keep the gate on.
		if err := env.Wrote(steering.Nominate(ctx, env.Client, pod, "")); client.IgnoreNotFound(err) != nil && !refused(err) {
			return err
		}
	}
	if !steering.Gated(pod) {
		return nil
	}
	return client.IgnoreNotFound(env.Wrote(steering.Lift(ctx, env.Client, pod)))
}
