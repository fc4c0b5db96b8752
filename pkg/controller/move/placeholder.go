package move

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// This file holds room against the default scheduler.

// The pause between looks at a question that is not answered grows with its age, within these bounds.
const minAnswerPoll, maxAnswerPoll = 20 * time.Millisecond, time.Second

func (s *step) answerPoll() time.Duration {
	return min(max(s.now.Sub(s.move.Status.Hold.AskedAt.Time)/4, minAnswerPoll), maxAnswerPoll)
}

// holdByPlaceholder answers the move's question in the default scheduler's stead, once that
// scheduler has shown that it is up and holds the room.
func (s *step) holdByPlaceholder(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	instead := s.checkWebhook()
	if instead == nil && len(s.placeholders()) == 0 {
		// The plan may be out of date. A placeholder for which the target has no room would keep another
		// move's replacement out.
		instead = s.checkRules(ctx, pod)
	}
	if instead != nil {
		return instead(ctx)
	}
	hold := &s.move.Status.Hold
	if s.surges() {
		// A drain also displaces pods that are already down. A placeholder would keep them out, or have them preempt.
		hold.Answers = hold.AskedAt
		return 0, s.save(ctx)
	}
	canary, err := s.holdRoom(ctx)
	switch {
	case refused(err):
		hold.Refusal = fmt.Sprintf("%.900s", err)
	case err != nil:
		return 0, err
	case !steering.TurnedAway(canary):
		return s.answerPoll(), nil
	default:
		hold.Refusal = ""
		// The next question needs a new canary.
		if err := s.Drop(ctx, canary); err != nil {
			return 0, err
		}
	}
	hold.Answers = hold.AskedAt
	return 0, s.save(ctx)
}

func (s *step) checkWebhook() action {
	if _, down := s.WebhookHealth(); down != nil {
		return s.cannotSteer(s.cancelling(v1alpha1.ReasonUnsteerable, "its replacement could not be steered: "+down.Error()))
	}
	return nil
}

// verifyPlaceholder makes sure that the placeholder is still there. If the cluster has refused it, an
// evacuation goes on without a hold, since its pod would be lost otherwise. Any other move would be
// refused again at once, so its workload backs off.
func (s *step) verifyPlaceholder(ctx context.Context) action {
	if s.surges() {
		return nil
	}
	if refusal := s.move.Status.Hold.Refusal; refusal != "" {
		if s.urgent() {
			return nil
		}
		return s.failing(v1alpha1.ReasonUnsteerable, "no room could be held: "+refusal)
	}
	live := &corev1.Pod{}
	err := s.Client.Get(ctx, client.ObjectKeyFromObject(s.Placeholders.Placeholder(s.move)), live)
	if client.IgnoreNotFound(err) != nil {
		return retry(0, fmt.Errorf("reading the placeholder: %w", err))
	}
	if live.Status.NominatedNodeName != s.move.Spec.TargetNode {
		return s.askAgain
	}
	return nil
}

// holdRoom nominates the placeholder to the target, and returns a canary that came after that.
func (s *step) holdRoom(ctx context.Context) (*corev1.Pod, error) {
	wanted := s.Placeholders.Placeholder(s.move)
	placeholder, err := s.ensure(ctx, wanted.DeepCopy())
	if err == nil && s.outgrown(placeholder) {
		// A pod's size and priority cannot be edited. Nothing is evicted before the next answer, so the gap does no harm.
		if err := s.Drop(ctx, placeholder); err != nil {
			return nil, err
		}
		placeholder, err = s.ensure(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	if target := s.move.Spec.TargetNode; placeholder.Status.NominatedNodeName != target {
		if err := s.Wrote(steering.Nominate(ctx, s.Client, placeholder, target)); err != nil {
			return nil, err
		}
	}
	return s.ensure(ctx, s.Placeholders.Canary(s.move))
}

// outgrown reports whether a dry run has shown that the replacement needs more than a placeholder holds.
func (s *step) outgrown(placeholder *corev1.Pod) bool {
	subject := &s.move.Status.Subject
	missing := quotav1.SubtractWithNonNegativeResult(subject.Requests, load.List(load.Requests(placeholder)))
	otherClass := subject.PriorityClassName != "" && subject.PriorityClassName != placeholder.Spec.PriorityClassName
	return otherClass || !quotav1.IsZero(missing)
}

// ensure returns a pod as the API server has it, after creating it if need be.
func (s *step) ensure(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	live := &corev1.Pod{}
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(pod), live); !apierrors.IsNotFound(err) {
		return live, err
	}
	if err := s.Client.Create(ctx, pod); err != nil {
		return nil, fmt.Errorf("creating pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	s.Store.Put(pod)
	return pod, nil
}

// placeholders returns the move's placeholder and canary, as far as they exist.
func (s *step) placeholders() (own []*corev1.Pod) {
	for _, pod := range s.snapshot.Placeholders {
		if s.Placeholders.MoveOf(pod.Pod) == s.move.UID {
			own = append(own, pod.Pod)
		}
	}
	return own
}

// refused reports whether the API server has said no in a way that another try would not change.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
}
