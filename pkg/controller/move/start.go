package move

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file has the one phase that StartFirst adds. However a move leaves it short of an eviction,
// release gives the pod back.

// budgetPoll is the pause between looks at a budget that has yet to count the replacement.
const budgetPoll = 250 * time.Millisecond

// borrower returns the Deployment of a pod that may start first.
func borrower(snapshot *cluster.Snapshot, pod *cluster.Pod) *v1alpha1.Borrower {
	owner := metav1.GetControllerOfNoCopy(snapshot.Workload(pod.ControllerUID()).Controller.(metav1.Object))
	return &v1alpha1.Borrower{Name: owner.Name, UID: owner.UID}
}

// lend has the ReplicaSet make the replacement, on the strength of the last checks.
func (s *step) lend(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	status := &s.move.Status
	status.StartedAt, status.RetryAt = new(metav1.NewTime(s.now)), new(metav1.NewTime(s.now.Add(retryDelay)))
	committed, err := s.commit(ctx, v1alpha1.MoveStarting, s.readyWithin(pod), "waiting for a replacement")
	if !committed || s.checksAreOld() {
		return poll, err
	}
	err = s.Wrote(lending.Lend(ctx, s.Client, pod, status.Subject.Borrower))
	if refused(err) {
		return s.fail(ctx, v1alpha1.ReasonStartFirstRefused, err.Error())
	}
	return 0, err
}

// starting follows the replacement of a lent pod, and evicts that pod once the workload can do without it.
func (s *step) starting(ctx context.Context) (time.Duration, error) {
	status, pod := &s.move.Status, s.snapshot.SubjectOf(s.move)
	if status.Attempts > 0 && (pod == nil || pod.DeletionTimestamp != nil) {
		return s.evicting(ctx) // An earlier call may have gone through after all.
	}
	if refusal := s.calledOff(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	if pod.ControllerUID() != status.Subject.Borrower.UID {
		return s.notLent(ctx)
	}
	workload, next := s.snapshot.Workload(status.Subject.Controller.UID), s.replacement()
	switch {
	case workload.Controller == nil || workload.Deleting || next == nil && workload.Live >= workload.Desired:
		return s.cancel(ctx, v1alpha1.ReasonScaledDown, "its workload no longer needs a replacement")
	case s.snapshot.RollingOut(workload):
		return s.cancel(ctx, v1alpha1.ReasonWorkloadUnsettled, "a rollout has begun")
	case next == nil || next.UID != status.Replacement.UID || !workload.Available(next, s.now):
		return s.follow(ctx, next)
	}
	if node := s.snapshot.Node(next.Spec.NodeName); node == nil || !cluster.Usable(node.Node) {
		return s.cancel(ctx, v1alpha1.ReasonNoTarget, "its replacement's node is cordoned, not Ready or going away")
	}
	if reason, message, err := s.judge(ctx, next); err != nil {
		return 0, err
	} else if !helped(reason) {
		return s.fail(ctx, reason, message)
	}
	return s.evictLent(ctx, pod, workload)
}

// notLent finds out what became of the call that was to lend the pod, made by this process or an earlier one.
func (s *step) notLent(ctx context.Context) (time.Duration, error) {
	live, err := s.liveSubject(ctx)
	switch status := &s.move.Status; {
	case err != nil:
		return 0, err
	case live == nil:
		return s.cancel(ctx, v1alpha1.ReasonPodGone, removedByOthers)
	case live.ResourceVersion != s.snapshot.SubjectOf(s.move).ResourceVersion:
		s.Store.Refresh(live)
		return catchUpDelay, nil
	case status.Replacement.UID != "":
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, "something else gave the pod back")
	case status.RetryAt != nil && s.now.Before(status.RetryAt.Time):
		return s.Until(status.RetryAt.Time), nil
	case s.now.Sub(s.move.CreationTimestamp.Time) > maxAttempts*s.HoldTimeout:
		return s.cancel(ctx, v1alpha1.ReasonTimedOut, "the pod could not be lent to its Deployment in time")
	}
	s.move.Status.StartedAt = nil
	return s.ask(ctx, s.HoldTimeout)
}

// evictLent makes the last checks again, as far as they bear on a pod whose replacement is there.
// The Eviction API would let the pod go too early: without a budget it refuses nothing.
func (s *step) evictLent(ctx context.Context, lent *cluster.Pod, workload *cluster.Workload) (time.Duration, error) {
	own := lent.DeepCopy()
	own.OwnerReferences = []metav1.OwnerReference{s.move.Status.Subject.Controller}
	pod, spec := cluster.NewPod(own), &v1alpha1.RebalanceRequestSpec{PodScope: v1alpha1.ScopeAll}
	if request := s.request(); request != nil {
		spec = &request.Spec
	}
	spec = spec.WithDefaults()
	spec.Order = v1alpha1.OrderStartFirst
	guard, err := protection.NewGuard(s.snapshot, s.Profiles, spec, s.move.Status.Request, s.now)
	if err != nil {
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, "its request is not valid: "+err.Error())
	}
	switch refusal := guard.CheckReplaced(pod); {
	case refusal == nil:
	case !refusal.Reason.LiftedByTime():
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	case s.expired():
		return s.fail(ctx, v1alpha1.ReasonEvictionRefused, fmt.Sprintf("its replacement is Ready, but %s", refusal.Message))
	case refusal.Reason == v1alpha1.ReasonDisruptionBudget:
		return budgetPoll, nil
	default:
		return poll, nil
	}
	if behind, err := s.behind(ctx, pod, workload); behind || err != nil || s.checksAreOld() {
		if s.expired() {
			return s.cancel(ctx, v1alpha1.ReasonTimedOut, checksTooSlow)
		}
		return catchUpDelay, err
	}
	return s.evict(ctx, pod)
}
