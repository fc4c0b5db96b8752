package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file has what is particular to a move whose eviction somebody else has asked for. It starts first
// like any other. But the pod goes whatever we do, so the move waits in a queue rather than be refused by
// a cap, and does without a target rather than give up.

const (
	queuePoll = time.Second
	// surgeHoldTimeout is how long such a move waits for room to be held. The caller's patience is running out.
	surgeHoldTimeout = 5 * time.Second
)

func (s *step) surges() bool { return s.move.Status.Asked != nil }

// Enqueue records that a pod's eviction is being held back. Any replica may call it.
func (r *Reconciler) Enqueue(ctx context.Context, request *v1alpha1.RebalanceRequest, pod *cluster.Pod, asked v1alpha1.AskedEviction) error {
	run := v1alpha1.RunReference{Name: request.Name, UID: request.UID}
	s := r.newMove(run, planner.Move{Pod: pod, Order: v1alpha1.OrderStartFirst, Why: "eviction asked for by " + asked.By})
	status := &s.move.Status
	status.Asked, status.Goal = &asked, request.Spec.Goal()
	status.Subject = v1alpha1.Subject{UID: pod.UID, Node: pod.Spec.NodeName, Controller: *pod.Owner()}
	if err := s.create(ctx); err != nil {
		return err
	}
	s.move.Status.Phase, s.move.Status.Message = v1alpha1.MoveQueued, "waiting for a place under the caps"
	return s.save(ctx)
}

// queued admits the move once the caps allow it, with a target if one can be found.
func (s *step) queued(ctx context.Context) (time.Duration, error) {
	if !s.surges() {
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, foreignStatus)
	}
	if s.backInService() {
		// The replica that was asked may have seen the cordon before this one has.
		node := &corev1.Node{}
		if err := s.Wrote(node, s.Client.Get(ctx, client.ObjectKey{Name: s.move.Status.Subject.Node}, node)); err != nil {
			return 0, err
		}
		s.snapshot = s.Store.Snapshot()
	}
	if refusal := s.calledOff(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	pod := s.snapshot.SubjectOf(s.move)
	if s.Caps.Check(s.snapshot, pod, v1alpha1.OrderStartFirst, nil) != nil || s.yieldsToALoneReplica() {
		return queuePoll, nil
	}
	target, refusal, err := planner.TargetFor(ctx, s.input(), pod)
	if refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	if err == nil {
		err = s.setTarget(ctx, target)
	}
	if err == nil {
		_, err = s.admit(ctx, pod, nil)
	}
	return queuePoll, err
}

// yieldsToALoneReplica reports whether a pod that has siblings should let one that has none go first.
func (s *step) yieldsToALoneReplica() bool {
	lone := func(move *v1alpha1.PodMove) bool {
		return s.snapshot.Workload(move.Status.Subject.Controller.UID).Desired == 1
	}
	ahead := func(other *v1alpha1.PodMove) bool {
		if other.Status.Phase != v1alpha1.MoveQueued || !lone(other) {
			return false
		}
		pod := s.snapshot.SubjectOf(other)
		return pod != nil && s.Caps.Check(s.snapshot, pod, v1alpha1.OrderStartFirst, nil) == nil
	}
	return !lone(s.move) && slices.ContainsFunc(s.snapshot.Moves, ahead)
}

// setTarget writes the planner's choice into the spec. If there is none, the replacement is left unsteered
// and ungated, so that an autoscaler brings a node for it.
func (s *step) setTarget(ctx context.Context, target string) error {
	if target == "" || s.move.Spec.TargetNode != "" {
		return nil
	}
	patch := client.MergeFromWithOptions(s.move.DeepCopy(), client.MergeFromWithOptimisticLock{})
	s.move.Spec.TargetNode = target
	if err := s.Client.Patch(ctx, s.move, patch); err != nil {
		return fmt.Errorf("setting the target: %w", err)
	}
	s.Store.Refresh(s.move.DeepCopy())
	return nil
}

// backInService reports whether the caller has given up on the pod's node.
func (s *step) backInService() bool {
	node := s.snapshot.Node(s.move.Status.Subject.Node)
	return s.surges() && node != nil && !cluster.ClosedTo(node.Node, s.snapshot.SubjectOf(s.move))
}

// cannotSteer returns what to do about a replacement that cannot be brought to its target after all.
func (s *step) cannotSteer(otherwise action) action {
	if !s.surges() || !methodOf(s.move).holds {
		return otherwise
	}
	return s.stopSteering
}

func (s *step) stopSteering(ctx context.Context) (time.Duration, error) {
	if err := s.Drop(ctx, s.placeholders()...); err != nil {
		return 0, err
	}
	status := &s.move.Status
	status.Subject.SteeredBy, status.Subject.Steered, status.Hold = v1alpha1.SteeredByNothing, false, v1alpha1.Hold{}
	return s.holdAgain(ctx)
}

// leftToScheduler reports whether any node will do that the replacement's scheduler finds, or waits for.
func (s *step) leftToScheduler() bool { return s.surges() && !methodOf(s.move).holds }
