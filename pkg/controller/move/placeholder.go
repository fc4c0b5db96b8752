package move

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// The pause between looks at a question that is not answered grows with its age, within these bounds.
const minAnswerPoll, maxAnswerPoll = 20 * time.Millisecond, time.Second

// holdByPlaceholder answers the move's question in the default scheduler's stead, once that
// scheduler has shown that it is up and holds the room, and the API server that it calls the webhook.
func (s *step) holdByPlaceholder(ctx context.Context) (time.Duration, error) {
	if _, down := s.WebhookHealth(); down != nil {
		return s.cancel(ctx, v1alpha1.ReasonUnsteerable, "its replacement could not be steered: "+down.Error())
	}
	hold := &s.move.Status.Hold
	canary, err := s.holdRoom(ctx)
	switch {
	case refused(err):
		return s.cancel(ctx, v1alpha1.ReasonUnsteerable, "no room could be held: "+err.Error())
	case err != nil:
		return 0, err
	case !turnedAway(canary) || !s.Webhook.Gates(ctx, s.move):
		return min(max(s.now.Sub(hold.AskedAt.Time)/4, minAnswerPoll), maxAnswerPoll), nil
	}
	// The next question needs a new canary.
	if err := s.drop(ctx, canary); err != nil {
		return 0, err
	}
	hold.Answers = hold.AskedAt
	return 0, s.save(ctx)
}

// holdRoom nominates the placeholder to the target, and returns a canary that came after that.
func (s *step) holdRoom(ctx context.Context) (*corev1.Pod, error) {
	placeholder, err := s.ensure(ctx, steering.Placeholder(s.Namespace, s.move))
	if err != nil {
		return nil, err
	}
	if target := s.move.Spec.TargetNode; placeholder.Status.NominatedNodeName != target {
		if _, err := steering.Nominate(ctx, s.Client, placeholder, target); err != nil {
			return nil, err
		}
	}
	return s.ensure(ctx, steering.Canary(s.Namespace, s.move))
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

// dropPlaceholders deletes the move's placeholder and canary, if they exist.
func (s *step) dropPlaceholders(ctx context.Context) error {
	for _, pod := range s.snapshot.Workload("").Pods {
		if pod.Namespace == s.Namespace && steering.MoveOf(pod.Pod) == s.move.UID {
			if err := s.drop(ctx, pod.Pod); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *step) drop(ctx context.Context, pod *corev1.Pod) error {
	if err := s.Delete(ctx, pod); err != nil {
		return err
	}
	s.Store.Delete(pod)
	return nil
}

func turnedAway(pod *corev1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	return scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
}

// refused reports whether the API server has said no in a way that another try would not change.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
}
