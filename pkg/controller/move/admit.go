package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/ties"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/usage"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file admits moves under the caps, and gives each its turn.

// Start records a planned move for a run, with the figure that justifies it, unless a cap refuses it.
func (r *Reconciler) Start(ctx context.Context, run v1alpha1.RunReference, planned planner.Move) (*protection.Refusal, error) {
	s := r.newMove(run, planned)
	return s.admit(ctx, planned.Pod, s.create)
}

// newMove returns the first step of a move that does not exist yet.
func (r *Reconciler) newMove(run v1alpha1.RunReference, planned planner.Move) *step {
	pod := planned.Pod
	s := &step{Reconciler: r, snapshot: r.Store.Snapshot(), now: r.Clock.Now()}
	s.move = &v1alpha1.PodMove{
		// The name allows one move for each pod, even if two evictors should ever run at once.
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: string(pod.UID), Labels: map[string]string{v1alpha1.RequestUIDLabel: string(run.UID)}},
		Spec:       v1alpha1.PodMoveSpec{PodName: pod.Name, PodUID: pod.UID, TargetNode: planned.To, Order: planned.Order},
		Status:     v1alpha1.PodMoveStatus{Request: run, Why: planned.Why},
	}
	if other := planned.For; other != nil {
		s.move.Status.ClearsWayFor = v1alpha1.PodReference{Namespace: other.Namespace, Name: other.Name, UID: other.UID}
	}
	return s
}

// create makes the PodMove. The API server takes its status only in a second write.
func (s *step) create(ctx context.Context) error {
	move, status := s.move, s.move.Status
	earlier := s.snapshot.Move(move.Namespace, move.Name)
	switch {
	case earlier == nil:
	case !earlier.Finished() || len(earlier.Finalizers) > 0:
		// The caps found no open move of this pod, so somebody is only sitting on the name.
		move.Name, move.GenerateName = "", move.Name+"-"
	default:
		if err := s.Delete(ctx, earlier); err != nil {
			return err
		}
	}
	move.Status = v1alpha1.PodMoveStatus{}
	if err := s.Client.Create(ctx, move); err != nil {
		return fmt.Errorf("creating the move of %s/%s: %w", move.Namespace, move.Spec.PodName, err)
	}
	s.Store.Put(move.DeepCopy())
	move.Status = status
	return nil
}

// admit saves a move as Admitted, unless a cap refuses it. Every move comes through here. One that does
// not exist yet is made by create, once it has its place.
func (s *step) admit(ctx context.Context, pod *cluster.Pod, create func(context.Context) error) (refusal *protection.Refusal, _ error) {
	admitted := s.move.DeepCopy()
	s.describe(&admitted.Status, pod)
	release := s.decisions.reserve(s.Store, admitted, func(snapshot *cluster.Snapshot) bool {
		refusal = s.Caps.Check(snapshot, pod, admitted.Status.Order, nil)
		return refusal == nil
	})
	if release == nil {
		return refusal, nil
	}
	defer release()
	s.move = admitted
	if create != nil {
		if err := create(ctx); err != nil {
			return nil, err
		}
	}
	s.move.Status.Failures = s.failuresSoFar()
	_, err := s.enter(ctx, v1alpha1.MoveAdmitted, s.HoldTimeout, "waiting for its turn")
	return nil, err
}

// describe fills in a status from the live pod. Nothing in it comes from the move's author, who
// could otherwise hold more room than the pod needs.
func (s *step) describe(status *v1alpha1.PodMoveStatus, pod *cluster.Pod) {
	in := s.input()
	by := in.SteeredBy(pod)
	if s.move.Spec.TargetNode == "" {
		by = v1alpha1.SteeredByNothing
	}
	// A drain only has to get a pod off its node. Any other goal has failed if the replacement is as broken.
	drains := in.Request != nil && planner.GoalOf(&in.Request.Spec).Empties
	status.Phase = v1alpha1.MoveAdmitted
	status.Subject = v1alpha1.Subject{
		UID: pod.UID, Node: pod.Spec.NodeName, Controller: *pod.Owner(),
		SteeredBy: by, Steered: by == v1alpha1.SteeredByScheduler,
		SchedulerName: pod.Spec.SchedulerName, PriorityClassName: pod.Spec.PriorityClassName,
		Priority: pod.Priority(), Requests: load.List(replacement.Of(s.snapshot, pod).Requests),
		Unready: drains && !pod.Ready(), SharedClaim: ties.SharedClaim(s.snapshot, pod),
	}
	if in.Usage != nil {
		if use, known := in.Usage.Pods[pod.UID]; known {
			status.Subject.Usage = usage.List(use)
		}
	}
	if in.Request != nil {
		status.Goal = in.Request.Spec.Goal()
	}
	// The pod may have changed since it was planned, and the last checks will tell.
	status.Order = in.OrderOf(pod)
	if status.Order == v1alpha1.OrderStartFirst {
		status.Subject.Borrower = borrower(s.snapshot, pod)
	}
}

// written handles a move with no status.
func (s *step) written(ctx context.Context) (time.Duration, error) {
	if _, ours := s.move.Labels[v1alpha1.RequestUIDLabel]; ours {
		return s.writtenForARequest(ctx)
	}
	if paused := pause.In(s.snapshot); paused != "" {
		return s.cancel(ctx, v1alpha1.ReasonPaused, paused)
	}
	if known, _ := s.WebhookHealth(); !known {
		return VerdictPoll, nil
	}
	spec := &s.move.Spec
	pod := s.snapshot.Pod(s.move.Namespace, spec.PodName)
	if pod == nil || spec.PodUID != "" && spec.PodUID != pod.UID {
		return s.cancel(ctx, v1alpha1.ReasonPodGone, "no such pod runs in this namespace")
	}
	if spec.TargetNode == "" {
		return s.chooseTarget(ctx, pod)
	}
	refusal, err := planner.Check(ctx, s.input(), pod, spec.TargetNode)
	if refusal == nil && err == nil {
		refusal, err = s.admit(ctx, pod, nil)
	}
	if refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	return 0, err
}

// chooseTarget completes a move that names no node. The change wakes it, and it is then checked like any other.
func (s *step) chooseTarget(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	target, refusal, err := planner.ChooseTarget(ctx, s.input(), pod)
	if err != nil {
		return 0, err
	}
	if refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	return 0, s.setTarget(ctx, target)
}

// writtenForARequest handles a move that has a request's label and no status.
func (s *step) writtenForARequest(ctx context.Context) (time.Duration, error) {
	if s.decisions.saving(s.move.Spec.PodUID) {
		return poll, nil // Start is between its two writes.
	}
	if s.move.Spec.TargetNode == "" && s.now.Sub(s.move.CreationTimestamp.Time) < checkLife {
		return poll, nil // So is Enqueue, perhaps in another replica.
	}
	current := s.Store.Snapshot().Move(s.move.Namespace, s.move.Name)
	if current == nil || current.ResourceVersion != s.move.ResourceVersion {
		return 0, nil
	}
	// A label is no proof that a request's consent applies. The request will plan again.
	return s.cancel(ctx, v1alpha1.ReasonRequestStopped, "no request admitted it")
}

// admitted waits for the move's turn, and then asks the scheduler for room.
func (s *step) admitted(ctx context.Context) (time.Duration, error) {
	if refusal := s.obsolete(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	if err := s.secure(ctx); err != nil {
		return 0, err
	}
	var ahead *v1alpha1.PodMove
	ourTurn := func(snapshot *cluster.Snapshot) bool {
		s.snapshot = snapshot
		if i := slices.IndexFunc(snapshot.OpenMoves, s.waitsFor); i >= 0 {
			ahead = snapshot.OpenMoves[i]
			return false
		}
		s.noteSiblings()
		return true
	}
	message := s.renewQuestion()
	_, err := s.enterIf(ctx, ourTurn, v1alpha1.MoveHolding, s.HoldTimeout, message)
	switch {
	case ahead == nil:
		return 0, err
	case !s.expired():
		return poll, nil
	}
	s.move.Status.Hold = v1alpha1.Hold{}
	if s.surges() {
		// To give up would let the eviction through, although its caller may have time left.
		return s.enter(ctx, v1alpha1.MoveAdmitted, s.HoldTimeout, "waiting for its turn")
	}
	return s.cancel(ctx, v1alpha1.ReasonTimedOut, "the replacement of "+ahead.Spec.PodName+" had to be placed first")
}

// noteSiblings records the new pods that are there before the move's turn, so that none is taken for its replacement.
func (s *step) noteSiblings() {
	status := &s.move.Status
	for _, sibling := range s.snapshot.Workload(status.Subject.Controller.UID).Pods {
		if !s.move.ReplacedByName() && s.move.CanBeReplacedBy(sibling.Pod) {
			status.KnownPods = append(status.KnownPods, sibling.UID)
		}
	}
}

// waitsFor reports whether another move's replacement must have a node before this move goes on.
func (s *step) waitsFor(other *v1alpha1.PodMove) bool {
	if other.UID == s.move.UID || !other.AwaitsReplacement() {
		return false
	}
	// Interchangeable siblings take turns, so that each new pod belongs to one move.
	siblings := other.Status.Subject.Controller.UID == s.move.Status.Subject.Controller.UID && !s.move.ReplacedByName()
	// A pod that is replaced where it stands counts twice there, which could keep another replacement out.
	crowds := other.Spec.TargetNode == s.move.Spec.TargetNode && (inPlace(other) || inPlace(s.move))
	return siblings || crowds || s.sharesForecast(other)
}

func inPlace(move *v1alpha1.PodMove) bool { return move.Spec.TargetNode == move.Status.Subject.Node }

// stuckAfter is how long a replacement may be without a node before other workloads go on without it.
const stuckAfter = 5 * time.Second

// sharesForecast reports whether both moves rest on a forecast. Those take turns too, because each
// placement changes where the default scheduler will put the next. An evacuation has no time for that.
func (s *step) sharesForecast(other *v1alpha1.PodMove) bool {
	if methodOf(s.move).holds || methodOf(other).holds || other.Status.Request.UID != s.move.Status.Request.UID {
		return false
	}
	theirs := s.snapshot.ReplacementOf(other)
	stuck := theirs != nil && theirs.Spec.NodeName == "" && s.now.Sub(theirs.CreationTimestamp.Time) >= stuckAfter
	return !stuck && !s.urgent()
}
