package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

const (
	// checkLife is how long the last checks, and the scheduler's proof that it is up, are good for.
	checkLife = 10 * time.Second
	// evictionTimeout also goes to the API server, which then gives up on the request too.
	evictionTimeout = 10 * time.Second
	maxAttempts     = 5
	retryDelay      = 2 * time.Second
	catchUpDelay    = 200 * time.Millisecond

	removedByOthers = "something else removed the pod"
	checksTooSlow   = "the last checks could not be made in time"
)

// ask enters Holding with a new question for the scheduler, if the pod is steered.
func (s *step) ask(ctx context.Context, within time.Duration) (time.Duration, error) {
	if !methodOf(s.move).holds {
		return s.enter(ctx, v1alpha1.MoveHolding, within, "making the last checks")
	}
	s.move.Status.Hold.AskedAt = new(metav1.NewMicroTime(s.Clock.Now()))
	return s.enter(ctx, v1alpha1.MoveHolding, within, "waiting for the scheduler to hold room")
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
	if pod := s.snapshot.SubjectOf(s.move); pod == nil || pod.DeletionTimestamp != nil {
		return protection.Refuse(v1alpha1.ReasonPodGone, removedByOthers)
	}
	return nil
}

// obsolete is calledOff for a move that has not asked for a replacement either.
func (s *step) obsolete() *protection.Refusal {
	if refusal := s.calledOff(); refusal != nil {
		return refusal
	}
	if workload := s.snapshot.Workload(s.move.Status.Subject.Controller.UID); workload.Live > workload.Desired {
		return protection.Refuse(v1alpha1.ReasonScaledDown, "its workload is scaling down")
	}
	if sibling := s.snapshot.ReplacementOf(s.move); sibling != nil {
		return protection.Refuse(v1alpha1.ReasonSlotTaken, "the new sibling %s came before the eviction", sibling.Name)
	}
	return nil
}

// holding evicts or lends the pod once the scheduler holds room and every check passes again.
func (s *step) holding(ctx context.Context) (time.Duration, error) {
	status, pod := &s.move.Status, s.snapshot.SubjectOf(s.move)
	if status.Attempts > 0 && (pod == nil || pod.DeletionTimestamp != nil) {
		return s.evicting(ctx) // An earlier call may have gone through after all.
	}
	if refusal := s.obsolete(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	method := methodOf(s.move)
	switch unanswered := method.holds && !status.Hold.Answered(); {
	case s.expired() && unanswered:
		return s.cancel(ctx, v1alpha1.ReasonSchedulerUnavailable, "scheduler "+status.Subject.SchedulerName+" did not answer, so the pod was left alone")
	case s.expired():
		return s.cancel(ctx, v1alpha1.ReasonTimedOut, checksTooSlow)
	case unanswered && method.answer != nil:
		return method.answer(s, ctx)
	case unanswered:
		return poll, nil
	case status.Hold.Refusal != "":
		return s.cancel(ctx, v1alpha1.ReasonNoTarget, "the scheduler would not hold room: "+status.Hold.Refusal)
	}
	in := s.input()
	refusal, err := planner.Check(ctx, in, pod, s.move.Spec.TargetNode)
	if err != nil {
		return 0, err
	}
	if refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	if order := in.OrderOf(pod); (order == v1alpha1.OrderStartFirst) != s.move.StartsFirst() {
		return s.cancel(ctx, v1alpha1.ReasonWorkloadUnsettled, "its order would now be "+string(order))
	}
	if behind, err := s.behind(ctx, pod, s.snapshot.Workload(pod.ControllerUID())); behind || err != nil {
		return catchUpDelay, err
	}
	if s.checksAreOld() {
		if !method.holds {
			return catchUpDelay, nil
		}
		return s.ask(ctx, status.Deadline.Sub(s.now))
	}
	if s.move.StartsFirst() {
		return s.lend(ctx, pod)
	}
	return s.evict(ctx, pod)
}

// checksAreOld reports whether the snapshot, or the scheduler's answer, is too old to evict on. Room
// is let go at the deadline that the step began with, even if a later one has been saved since.
func (s *step) checksAreOld() bool {
	if s.Clock.Since(s.now) > checkLife {
		return true
	}
	asked := s.move.Status.Hold.AskedAt
	if asked == nil || !s.move.AwaitsReplacement() {
		return false
	}
	heldUntil := s.snapshot.Move(s.move.Namespace, s.move.Name).Status.Deadline
	return s.Clock.Since(asked.Time) > checkLife || !s.Clock.Now().Before(heldUntil.Time)
}

// commit records that the pod is about to be evicted or lent, unless its workload is at its cap. The
// cap held at admission, but the workload may have shrunk since.
func (s *step) commit(ctx context.Context, phase v1alpha1.MovePhase, within time.Duration,
	message string) (bool, error) {
	s.gate.Lock()
	defer s.gate.Unlock()
	status, snapshot := &s.move.Status, s.Store.Snapshot()
	// The replacement of a pod that shares this one's volume cannot start until this one has left.
	awaited := status.Subject.SharedClaim != "" && slices.ContainsFunc(snapshot.OpenMoves, func(m *v1alpha1.PodMove) bool {
		return m.Disrupting() && m.Namespace == s.move.Namespace && m.Status.Subject.SharedClaim == status.Subject.SharedClaim
	})
	if !awaited && !s.move.Disrupting() && !s.Caps.MayEvict(snapshot, status.Subject.Controller.UID) {
		return false, nil
	}
	_, err := s.enter(ctx, phase, within, message)
	return err == nil, err
}

// grace returns the grace period that the request puts in place of the pod's, or nil.
func (s *step) grace() *int64 {
	if request := s.request(); request != nil && request.Spec.GracePeriodSeconds != nil {
		return new(int64(*request.Spec.GracePeriodSeconds))
	}
	return nil
}

// readyWithin returns how long a pod's replacement has to become Ready, in either order.
func (s *step) readyWithin(pod *cluster.Pod) time.Duration {
	grace := ptr.Deref(cmp.Or(s.grace(), pod.Spec.TerminationGracePeriodSeconds),
		corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(grace, int64(v1alpha1.MaxHold/time.Second)))*time.Second + s.ReadyTimeout
}

func (s *step) evict(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(pod.UID)},
		GracePeriodSeconds: s.grace()}
	status := &s.move.Status
	status.Attempts++
	status.RetryAt = new(metav1.NewTime(s.Clock.Now().Add(retryDelay * time.Duration(status.Attempts))))
	committed, err := s.commit(ctx, v1alpha1.MoveEvicting, s.readyWithin(pod), "calling the Eviction API")
	if !committed || s.checksAreOld() {
		return poll, err
	}
	// With client-go's retries, the pod could be evicted minutes from now on the checks just made.
	err = s.Core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Timeout(evictionTimeout).
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).
		Do(ctx).Error()
	switch {
	case err == nil:
		return s.markEvicted(ctx)
	case refused(err):
		return s.fail(ctx, v1alpha1.ReasonEvictionRefused, err.Error())
	case (apierrors.IsNotFound(err) || apierrors.IsConflict(err)) && status.Attempts == 1:
		if pod, err := s.liveSubject(ctx); err == nil && pod == nil {
			return s.cancel(ctx, v1alpha1.ReasonPodGone, removedByOthers)
		}
	}
	// A spent budget, throttling, or an outcome that is not known. The pod itself will tell.
	log.FromContext(ctx).Info("An eviction did not go through", "pod", pod.Name, "attempt", status.Attempts, "cause", err.Error())
	status.Message = err.Error()
	return 0, s.save(ctx)
}

// evicting finds out what became of a call to the Eviction API, made by this process or an earlier one.
func (s *step) evicting(ctx context.Context) (time.Duration, error) {
	pod, err := s.liveSubject(ctx)
	switch status := &s.move.Status; {
	case err != nil:
		return 0, err
	case pod == nil, pod.DeletionTimestamp != nil && wasEvicted(pod):
		return s.markEvicted(ctx)
	case pod.DeletionTimestamp != nil:
		return s.cancel(ctx, v1alpha1.ReasonPodGone, removedByOthers)
	case status.RetryAt != nil && s.now.Before(status.RetryAt.Time):
		return s.Until(status.RetryAt.Time), nil
	case status.Attempts >= maxAttempts:
		return s.fail(ctx, v1alpha1.ReasonEvictionRefused, fmt.Sprintf("after %d attempts: %s", status.Attempts, status.Message))
	case s.move.StartsFirst():
		return s.enter(ctx, v1alpha1.MoveStarting, s.HoldTimeout, "making the last checks")
	}
	return s.ask(ctx, s.HoldTimeout)
}

// liveSubject reads the pod from the API server. It returns nil if the pod is gone.
func (s *step) liveSubject(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.move.Namespace, Name: s.move.Spec.PodName}, pod); err != nil || pod.UID != s.move.Status.Subject.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

func wasEvicted(pod *corev1.Pod) bool {
	_, condition := podutil.GetPodCondition(&pod.Status, corev1.DisruptionTarget)
	return condition != nil && condition.Reason == "EvictionByEvictionAPI"
}

func (s *step) markEvicted(ctx context.Context) (time.Duration, error) {
	status := &s.move.Status
	status.EvictedAt, status.RetryAt = new(metav1.NewTime(s.now)), nil
	if _, err := s.enter(ctx, v1alpha1.MoveEvicted, max(status.Deadline.Sub(s.now), s.ReadyTimeout), "waiting for a replacement"); err != nil {
		return 0, err
	}
	s.announceEviction(ctx)
	return 0, nil
}
