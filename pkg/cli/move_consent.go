package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// Only a request carries consent, so that a tenant who may write moves cannot give any. With --allow,
// move therefore makes a request for the one move.

// consentDeadline keeps that request from waiting for what a move written by hand would not wait for.
const consentDeadline = 5

// consentRequest returns nil without --allow. Until a node is chosen, its move has the pod's own as the target.
func (o *moveOptions) consentRequest(pod *corev1.Pod) (*v1alpha1.RebalanceRequest, error) {
	move := v1alpha1.PlannedMove{Namespace: pod.Namespace, Pod: pod.Name, From: pod.Spec.NodeName, To: cmp.Or(o.target, pod.Spec.NodeName)}
	request, err := o.consent.Apply(&v1alpha1.RebalanceRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "move-"},
		Spec: v1alpha1.RebalanceRequestSpec{
			Plan:     &v1alpha1.ReviewedPlan{Moves: []v1alpha1.PlannedMove{move}, NoGoal: true},
			PodScope: v1alpha1.ScopeAll, Namespaces: []string{pod.Namespace}, Order: o.order(),
			MinPodAgeSeconds: new(int32), CooldownSeconds: new(int32), BatchIntervalSeconds: new(int32),
			ProgressDeadlineSeconds: new(int32(consentDeadline)),
		},
	}, nil, nil)
	if err != nil || len(request.Spec.Protection.Allow) == 0 {
		return nil, err
	}
	return request, nil
}

func (a *app) moveWithConsent(ctx context.Context, c client.Client, o *moveOptions,
	request *v1alpha1.RebalanceRequest) error {
	err := a.carryOut(ctx, c, &o.waiting, request, func(*terminal.Printer, *v1alpha1.RebalanceRequest) error {
		var moves v1alpha1.PodMoveList
		ours := client.MatchingLabels{v1alpha1.RequestUIDLabel: string(request.UID)}
		if err := c.List(ctx, &moves, ours, client.InNamespace(request.Spec.Namespaces[0])); err != nil {
			return err
		}
		switch skipped := request.Status.Skipped; {
		case len(moves.Items) > 0:
			return o.outcome(ctx, &moves.Items[0], nil)
		case len(skipped) > 0:
			return exitWith(exitGoalUnmet, "%s/%s stays (%s): %s", skipped[0].Namespace, skipped[0].Pod, skipped[0].Reason,
				skipped[0].Message)
		}
		return exitWith(exitFailed, "rebalancerequest/%s made no move: %s", request.Name, request.Status.Message)
	})
	if apierrors.IsForbidden(err) && request.UID == "" {
		return fmt.Errorf("--allow is for those who may create RebalanceRequests: %w", errors.Unwrap(err))
	}
	return err
}
