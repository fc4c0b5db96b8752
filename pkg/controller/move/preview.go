package move

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file asks the API server for the replacement, in a dry run, before the pod is given up for it.

// registrationTime is ample for the API server to see that the webhook is to be called for one more controller.
const registrationTime = 5 * time.Second

// checkReplacement creates the replacement in a dry run. The checks after it see the pod that came back.
func (s *step) checkReplacement(ctx context.Context, pod *cluster.Pod) action {
	if !s.move.AwaitsReplacement() {
		return nil
	}
	next, err := replacement.Build(ctx, s.Client, s.snapshot, pod)
	if err != nil {
		return retry(0, err)
	}
	err = s.Client.Create(ctx, next, client.DryRunAll)
	switch {
	case err == nil:
		s.admittedAs = next
	case !s.move.StartsFirst() && protection.WaitsOnlyForItsShare(s.snapshot, pod, err):
		// The quota is the last to be asked, so nothing else objects. No pod comes back, though.
	case refused(err), webhookObjects(err) && s.holdingFor() > checkLife:
		// A policy may exempt a controller's account and not ours, so the message says who asked.
		const format = "the API server refused its replacement to the evictor's account, in a dry run: %.900s"
		return s.failing(v1alpha1.ReasonReplacementRefused, fmt.Sprintf(format, err))
	default:
		return retry(0, fmt.Errorf("creating the replacement in a dry run: %w", err))
	}
	if s.admittedAs != nil {
		s.notePreview(pod)
	}
	return s.checkSteerable(ctx, pod)
}

// holdingFor returns how long the move has been in Holding. Time spent waiting for its turn does not count.
func (s *step) holdingFor() time.Duration { return s.HoldTimeout - s.move.Status.Deadline.Sub(s.now) }

// webhookObjects reports whether a webhook that must be asked cannot be, or says no with a code of its own
// choosing. Either may pass in a moment. Only the API server's words tell them from its own faults.
func webhookObjects(err error) bool {
	return strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "denied the request")
}

// notePreview records the admitted pod if it is not the one that was planned with. Whichever way the
// step ends, that is saved with the move, and later plans find it there.
func (s *step) notePreview(pod *cluster.Pod) {
	if preview := replacement.Preview(s.snapshot, pod, s.admittedAs, s.now); preview != nil {
		s.move.Status.Preview = preview
		s.snapshot = s.snapshot.WithMoves(s.move.DeepCopy())
	}
}

// checkSteerable makes sure that what is to steer the replacement will get to do so.
func (s *step) checkSteerable(ctx context.Context, pod *cluster.Pod) action {
	method := methodOf(s.move)
	if method.holds && s.admittedAs != nil {
		scheduler := cmp.Or(s.admittedAs.Spec.SchedulerName, corev1.DefaultSchedulerName)
		if scheduler != s.move.Status.Subject.SchedulerName {
			return s.unsteerable("admission gives its replacement another scheduler, " + scheduler)
		}
	}
	if !method.gates {
		return nil
	}
	gated, err := s.wouldBeGated(ctx)
	if err != nil {
		return retry(0, err)
	}
	if !gated {
		return s.withoutGate(ctx)
	}
	s.ungatedSince.Delete(client.ObjectKeyFromObject(s.move))
	// The replacement does not exist yet, so the edit is tried on the pod, for which it changes nothing.
	_, err = steering.Lift(ctx, client.NewDryRunClient(s.Client), pod.Pod)
	switch {
	case refused(err):
		return s.unsteerable("the evictor would not be allowed to lift its gate: " + err.Error())
	case err != nil:
		return retry(0, err)
	}
	return nil
}

// wouldBeGated goes by the admitted pod. If a full quota has kept that back, a probe stands in for it.
func (s *step) wouldBeGated(ctx context.Context) (bool, error) {
	if s.admittedAs != nil {
		return steering.Gated(s.admittedAs), nil
	}
	probe := s.Placeholders.ProbeFor(s.move)
	if err := s.Client.Create(ctx, probe, client.DryRunAll); err != nil && !refused(err) {
		return false, fmt.Errorf("probing the webhook: %w", err)
	}
	return steering.Gated(probe), nil
}

// withoutGate finds out why a replacement came without our gate: the webhook is down, the API server has
// yet to see its new configuration, or it is not called for this workload. One dry run cannot show the last,
// since the webhook may have missed just that call, or have come back between it and the probe. So the gate must
// stay away for registrationTime while every probe gets through.
func (s *step) withoutGate(ctx context.Context) action {
	key := client.ObjectKeyFromObject(s.move)
	inOrder := s.Webhook != nil && s.Webhook.Probe(ctx)
	if !inOrder {
		s.ungatedSince.Delete(key)
	}
	if instead := s.checkWebhook(); instead != nil {
		return instead
	}
	if !inOrder {
		return retry(s.answerPoll(), nil)
	}
	since, _ := s.ungatedSince.LoadOrStore(key, s.now)
	if s.now.Sub(since.(time.Time)) >= registrationTime {
		return s.unsteerable("its replacement comes without our gate, although the webhook is reached")
	}
	return retry(s.answerPoll(), nil)
}

// unsteerable calls the move off, and has later plans take the workload as not steered.
func (s *step) unsteerable(why string) action {
	s.move.Status.Unsteerable = fmt.Sprintf("%.900s", why)
	return s.cannotSteer(s.cancelling(v1alpha1.ReasonUnsteerable, s.move.Status.Unsteerable))
}

// checkHoldSuffices asks for room again if the admitted pod is larger than the hold, or has another priority.
// It comes after the rules, so that no more is ever held than the target has.
func (s *step) checkHoldSuffices(_ context.Context, pod *cluster.Pod) action {
	if s.admittedAs == nil {
		return nil
	}
	subject := &s.move.Status.Subject
	needed := *subject
	needed.Requests = quotav1.Max(subject.Requests, load.List(replacement.Of(s.snapshot, pod).Requests))
	needed.Priority, needed.PriorityClassName = corev1helpers.PodPriority(s.admittedAs), s.admittedAs.Spec.PriorityClassName
	if equality.Semantic.DeepEqual(*subject, needed) {
		return nil
	}
	*subject = needed
	return s.askAgain
}

// otherGates names the gates that other controllers will put on the replacement, as far as that is known.
func (s *step) otherGates() (names []string) {
	if s.admittedAs == nil {
		return nil
	}
	for _, gate := range s.admittedAs.Spec.SchedulingGates {
		if gate != steering.Gate {
			names = append(names, gate.Name)
		}
	}
	return names
}

// awaitingReplacement says what a move waits for once it has asked for the replacement.
func (s *step) awaitingReplacement() string {
	if gates := s.otherGates(); len(gates) > 0 {
		return fmt.Sprintf("waiting for a replacement, which another controller has to let through (%.300s)", strings.Join(gates, ", "))
	}
	return "waiting for a replacement"
}
