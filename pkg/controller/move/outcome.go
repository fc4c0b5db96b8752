package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

const maxBackoff = 24 * time.Hour

// evicted follows the replacement until it is available. One that a kubelet rejects is replaced in
// turn, and that pod is followed instead.
func (s *step) evicted(ctx context.Context) (time.Duration, error) {
	switch pod := replacementOf(s.snapshot, s.move); {
	case s.orphaned():
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, "it or its request was deleted")
	case pod == nil && s.noneWillCome():
		return s.cancel(ctx, v1alpha1.ReasonScaledDown, "its workload no longer needs a replacement")
	case pod == nil || pod.UID != s.move.Status.Replacement.UID || !s.arrived(pod):
		return s.follow(ctx, pod)
	default:
		reason, message, err := s.judge(ctx, pod)
		if err != nil {
			return 0, err
		} else if !helped(reason) {
			return s.fail(ctx, reason, message)
		}
		return s.succeed(ctx, reason, message)
	}
}

// follow leads a replacement, which may not exist yet, to its node, and waits for it until the deadline.
func (s *step) follow(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	switch status, guide := &s.move.Status, methodOf(s.move).guide; {
	case pod != nil && pod.Spec.NodeName != "" && pod.UID != status.Replacement.UID:
		status.Replacement = v1alpha1.Replacement{Name: pod.Name, UID: pod.UID, Node: pod.Spec.NodeName}
		status.Message = fmt.Sprintf("waiting for %s to be Ready on %s", pod.Name, pod.Spec.NodeName)
		if err := s.save(ctx); err != nil {
			return 0, err
		}
		s.announceReplacement()
		return 0, nil
	case !s.expired() && guide != nil && pod != nil && s.move.AwaitsReplacement():
		return guide(s, ctx, pod)
	case !s.expired():
		return poll, nil
	case pod == nil:
		return s.fail(ctx, v1alpha1.ReasonNeverReady, "no replacement came in time")
	}
	return s.fail(ctx, v1alpha1.ReasonNeverReady, "the replacement "+pod.Name+" did not become Ready in time")
}

// arrived reports whether a replacement is available or, for a pod that was not Ready either, has a node.
func (s *step) arrived(pod *cluster.Pod) bool {
	return s.move.Status.Subject.Unready && pod.Spec.NodeName != "" || s.workload().Available(pod, s.now)
}

// noneWillCome reports whether the workload was deleted, or is complete without the evicted pod.
func (s *step) noneWillCome() bool {
	owner := &s.move.Status.Subject.Controller
	workload := s.workload()
	if subject := s.snapshot.SubjectOf(s.move); !protection.Replicated(owner) || subject != nil && subject.DeletionTimestamp == nil {
		return false
	}
	if workload.Controller == nil || workload.Deleting {
		return true
	}
	// A StatefulSet drops its highest ordinals, and still replaces a pod below them.
	above := func(pod *cluster.Pod) bool {
		return pod.DeletionTimestamp == nil && ordinal(pod.Name) > ordinal(s.move.Spec.PodName)
	}
	return workload.Live >= workload.Desired && (!s.move.ReplacedByName() || !slices.ContainsFunc(workload.Pods, above))
}

func ordinal(podName string) int {
	n, _ := strconv.Atoi(podName[strings.LastIndex(podName, "-")+1:])
	return n
}

// judge notes when a replacement became Ready, and says what to make of the node that it has landed on.
func (s *step) judge(ctx context.Context, replacement *cluster.Pod) (_ v1alpha1.Reason, message string, _ error) {
	node := replacement.Spec.NodeName
	where := replacement.Name + " is Ready on " + node
	if replacement.Ready() {
		s.move.Status.ReadyAt = new(cmp.Or(podutil.GetPodReadyCondition(replacement.Status).LastTransitionTime,
			metav1.NewTime(s.now)))
	} else {
		where = replacement.Name + " is on " + node
	}
	switch node {
	case s.move.Spec.TargetNode:
		return v1alpha1.ReasonLandedAsPlanned, where, nil
	case s.move.Status.Subject.Node:
		return v1alpha1.ReasonBackOnSource, where + ", the node that it was to leave", nil
	}
	if s.surges() {
		return v1alpha1.ReasonLandedElsewhere, where, nil
	}
	helps, err := planner.Helps(ctx, s.input(), s.move, replacement)
	if helps {
		return v1alpha1.ReasonLandedElsewhere, where + ", which also serves the goal", err
	}
	return v1alpha1.ReasonLandedBadly, where + ", where it does not serve the goal", err
}

func helped(reason v1alpha1.Reason) bool {
	return reason == v1alpha1.ReasonLandedAsPlanned || reason == v1alpha1.ReasonLandedElsewhere
}

func (s *step) succeed(ctx context.Context, reason v1alpha1.Reason, message string) (time.Duration, error) {
	s.move.Status.Failures = 0
	return s.finish(ctx, v1alpha1.MoveSucceeded, reason, message)
}

func (s *step) cancel(ctx context.Context, reason v1alpha1.Reason, message string) (time.Duration, error) {
	return s.finish(ctx, v1alpha1.MoveCancelled, reason, message)
}

func (s *step) fail(ctx context.Context, reason v1alpha1.Reason, message string) (time.Duration, error) {
	status := &s.move.Status
	status.Failures = s.failuresSoFar() + 1
	status.BackoffUntil = new(metav1.NewTime(s.now.Add(controller.Doubled(s.Backoff, status.Failures-1, maxBackoff))))
	return s.finish(ctx, v1alpha1.MoveFailed, reason, message)
}

// failuresSoFar returns the highest count that the workload's moves carry and no success has reset.
// Only a move that began after a failure shows that the trouble is over: siblings move side by side,
// and end in any order.
func (s *step) failuresSoFar() (failures int32) {
	moves := s.snapshot.MovesOf(s.move.Status.Subject.Controller.UID)
	for _, move := range moves {
		counted := move.CreationTimestamp.Time
		if move.Status.Phase == v1alpha1.MoveFailed {
			counted = move.EndTime()
		}
		resets := func(later *v1alpha1.PodMove) bool {
			return later.Status.Phase == v1alpha1.MoveSucceeded && !later.CreationTimestamp.Time.Before(counted)
		}
		if move.Status.Failures > failures && !slices.ContainsFunc(moves, resets) {
			failures = move.Status.Failures
		}
	}
	return failures
}

func (s *step) finish(ctx context.Context, phase v1alpha1.MovePhase, reason v1alpha1.Reason, message string) (time.Duration, error) {
	status := &s.move.Status
	status.Phase, status.Reason, status.Message = phase, reason, message
	status.FinishedAt, status.Deadline, status.RetryAt, status.KnownPods = new(metav1.NewMicroTime(s.now)), nil, nil, nil
	if err := s.save(ctx); err != nil {
		return 0, err
	}
	s.announceOutcome(ctx)
	return 0, nil
}

// prune deletes a finished move once no rule can need it: no back-off, cooldown or run.
func (s *step) prune(ctx context.Context) (time.Duration, error) {
	if slices.Contains(s.move.Finalizers, v1alpha1.MoveFinalizer) {
		return s.release(ctx)
	}
	status, keep := &s.move.Status, s.Retention
	for _, request := range s.snapshot.Requests {
		if cooldown := request.Spec.CooldownSeconds; cooldown != nil && status.EvictedAt != nil {
			keep = max(keep, controller.Seconds(*cooldown))
		}
	}
	until := s.move.EndTime().Add(keep)
	if status.BackoffUntil != nil {
		// The count of failures must outlast the back-off, or the next one would not be longer.
		until = status.BackoffUntil.Add(keep)
	}
	if s.now.Before(until) {
		return s.Until(until), nil
	}
	request := s.request()
	running := request != nil && request.Status.RunDeadline != nil && request.Status.RunCount == status.Request.Run
	if running {
		return max(s.Retention, poll), nil
	}
	return 0, s.Delete(ctx, s.move)
}
