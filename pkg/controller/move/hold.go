package move

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file has the phase Holding, and the reasons to call a move off before it has evicted.

const removedByOthers = "something else removed the pod"

// renewQuestion asks the scheduler for room anew, if the pod is steered. It returns what the move then waits for.
func (s *step) renewQuestion() (message string) {
	if !methodOf(s.move).holds {
		return "making the last checks"
	}
	s.move.Status.Hold.AskedAt = new(metav1.NewMicroTime(s.Clock.Now()))
	return "waiting for the scheduler to hold room"
}

// ask enters Holding with a new question.
func (s *step) ask(ctx context.Context, within time.Duration) (time.Duration, error) {
	return s.enter(ctx, v1alpha1.MoveHolding, within, s.renewQuestion())
}

// askAgain is ask without any more time.
func (s *step) askAgain(ctx context.Context) (time.Duration, error) {
	return s.ask(ctx, s.move.Status.Deadline.Sub(s.now))
}

// holdAgain is ask with as much time as the first question had.
func (s *step) holdAgain(ctx context.Context) (time.Duration, error) {
	return s.ask(ctx, s.HoldTimeout)
}

// holding commits the move once the scheduler holds room and the last checks pass.
func (s *step) holding(ctx context.Context) (time.Duration, error) {
	status, pod := &s.move.Status, s.snapshot.SubjectOf(s.move)
	if status.Attempts > 0 && (pod == nil || pod.DeletionTimestamp != nil) {
		return s.evicting(ctx) // An earlier call may have gone through after all.
	}
	if refusal := s.obsolete(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	method := methodOf(s.move)
	unanswered := method.holds && !status.Hold.Answered()
	switch {
	case unanswered && s.surges() && s.now.Sub(status.Hold.AskedAt.Time) >= surgeHoldTimeout:
		return s.stopSteering(ctx)
	case s.expired() && unanswered:
		return s.cancel(ctx, v1alpha1.ReasonSchedulerUnavailable, "scheduler "+status.Subject.SchedulerName+" did not answer, so the pod was left alone")
	case s.expired():
		return s.cancel(ctx, v1alpha1.ReasonTimedOut, checksTooSlow)
	case unanswered && method.answer != nil:
		return method.answer(s, ctx, pod)
	case unanswered:
		return poll, nil
	}
	return s.ifLastChecksPass(ctx, pod, orderOf(s.move).commit)
}

// calledOff returns why a move whose pod is not evicted yet is no longer wanted, or nil.
func (s *step) calledOff() *protection.Refusal {
	if s.orphaned() {
		return protection.Refuse(v1alpha1.ReasonRequestStopped, "it or its request was deleted")
	}
	if paused := pause.In(s.snapshot); paused != "" {
		return protection.Refuse(v1alpha1.ReasonPaused, "%s", paused)
	}
	if request := s.request(); request != nil {
		if open, _ := request.Spec.InWindow(s.now); !open || !request.InForce() {
			return protection.Refuse(v1alpha1.ReasonRequestStopped, "its request is suspended, a dry run or outside its windows")
		}
	}
	pod := s.snapshot.SubjectOf(s.move)
	if pod == nil || pod.DeletionTimestamp != nil {
		return protection.Refuse(v1alpha1.ReasonPodGone, removedByOthers)
	}
	if s.backInService() {
		return protection.Refuse(v1alpha1.ReasonNodeInService, "its node is back in service")
	}
	if relabelled(pod.Labels, s.workload()) {
		return protection.Refuse(v1alpha1.ReasonNoController, "its labels were changed, so that its controller no longer selects it")
	}
	// The last checks would find this too, but a pod that is lent should not wait for its replacement to hear it.
	guard, err := planner.Input{Snapshot: s.snapshot, Profiles: s.Profiles, Request: s.request(), Now: s.now}.Guard()
	if err != nil {
		return protection.Refuse(v1alpha1.ReasonRequestStopped, "its request is not valid: %v", err)
	}
	return guard.CheckMarks(pod)
}

// relabelled reports whether a pod's labels take it out of its workload, as people do to debug a pod.
func relabelled(podLabels labels.Set, workload *cluster.Workload) bool {
	selector, err := selectorOf(workload.Controller)
	return err == nil && selector != nil && !selector.Matches(podLabels)
}

// obsolete is calledOff for a move that has not asked for a replacement either.
func (s *step) obsolete() *protection.Refusal {
	if refusal := s.calledOff(); refusal != nil {
		return refusal
	}
	if workload := s.workload(); workload.Live > workload.Desired {
		return protection.Refuse(v1alpha1.ReasonScaledDown, "its workload is scaling down")
	}
	if sibling := s.snapshot.ReplacementOf(s.move); sibling != nil {
		return protection.Refuse(v1alpha1.ReasonSlotTaken, "the new sibling %s came before the eviction", sibling.Name)
	}
	return nil
}
