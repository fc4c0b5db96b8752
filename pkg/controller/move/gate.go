package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/ties"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/usage"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Start records a planned move for a run, unless a cap refuses it. Every move passes this gate or,
// if it was written by hand, the same checks under the same lock.
func (r *Reconciler) Start(ctx context.Context, run v1alpha1.RunReference, planned planner.Move) (*protection.Refusal, error) {
	return r.StartBecause(ctx, run, planned, "")
}

// StartBecause is Start with the figure that justifies the move, for its record.
func (r *Reconciler) StartBecause(ctx context.Context, run v1alpha1.RunReference, planned planner.Move,
	why string) (*protection.Refusal, error) {
	r.gate.Lock()
	defer r.gate.Unlock()
	pod, snapshot := planned.Pod, r.Store.Snapshot()
	if refusal := r.Caps.CheckInOrder(snapshot, pod, planned.Order, nil); refusal != nil {
		return refusal, nil
	}
	move := &v1alpha1.PodMove{
		// The name allows one move for each pod, even if two evictors should ever run at once.
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: string(pod.UID), Labels: map[string]string{v1alpha1.RequestUIDLabel: string(run.UID)}},
		Spec:       v1alpha1.PodMoveSpec{PodName: pod.Name, PodUID: pod.UID, TargetNode: planned.To, Order: planned.Order},
	}
	switch earlier := snapshot.Move(move.Namespace, move.Name); {
	case earlier == nil:
	case !earlier.Finished() || len(earlier.Finalizers) > 0:
		// Caps.Check found no open move of this pod, so somebody is only sitting on the name.
		move.Name, move.GenerateName = "", move.Name+"-"
	default:
		if err := r.Delete(ctx, earlier); err != nil {
			return nil, err
		}
	}
	if err := r.Client.Create(ctx, move); err != nil {
		return nil, fmt.Errorf("creating the move of %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	r.Store.Put(move)
	move.Status.Request, move.Status.Why = run, why
	if other := planned.For; other != nil {
		move.Status.ClearsWayFor = v1alpha1.PodReference{Namespace: other.Namespace, Name: other.Name, UID: other.UID}
	}
	_, err := (&step{r, snapshot, move, r.Clock.Now()}).admit(ctx, pod)
	return nil, err
}

// admit fills in the status from the live pod. Nothing in it comes from the move's author, who
// could otherwise hold more room than the pod needs.
func (s *step) admit(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	in := s.input()
	by := in.SteeredBy(pod)
	// A drain only has to get a pod off its node. Any other goal has failed if the replacement is as broken.
	drains := in.Request != nil && in.Request.Spec.Drain != nil
	s.move.Status.Subject = v1alpha1.Subject{
		UID: pod.UID, Node: pod.Spec.NodeName, Controller: *pod.Owner(),
		SteeredBy: by, Steered: by == v1alpha1.SteeredByScheduler,
		SchedulerName: pod.Spec.SchedulerName, PriorityClassName: pod.Spec.PriorityClassName,
		Priority: corev1helpers.PodPriority(pod.Pod), Requests: load.List(replacement.Of(s.snapshot, pod).Requests),
		Unready: drains && !pod.Ready(), SharedClaim: ties.SharedClaim(s.snapshot, pod),
	}
	if in.Usage != nil {
		if use, known := in.Usage.Pods[pod.UID]; known {
			s.move.Status.Subject.Usage = usage.List(use)
		}
	}
	if in.Request != nil {
		s.move.Status.Goal = in.Request.Spec.Goal()
	}
	// The pod may have changed since it was planned, and the last checks will tell.
	if s.move.Status.Order = in.OrderOf(pod); s.move.Status.Order == v1alpha1.OrderStartFirst {
		s.move.Status.Subject.Borrower = borrower(s.snapshot, pod)
	}
	s.move.Status.Failures = s.failuresSoFar()
	return s.enter(ctx, v1alpha1.MoveAdmitted, s.HoldTimeout, "waiting for its turn")
}

// written handles a move with no status.
func (s *step) written(ctx context.Context) (time.Duration, error) {
	if _, ours := s.move.Labels[v1alpha1.RequestUIDLabel]; ours {
		s.gate.Lock() // Start may be between its two writes.
		defer s.gate.Unlock()
		if current := s.Store.Snapshot().Move(s.move.Namespace, s.move.Name); current == nil || current.ResourceVersion != s.move.ResourceVersion {
			return 0, nil
		}
		// A label is no proof that a request's consent applies. The request will plan again.
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, "no request admitted it")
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
	refusal, err := planner.Check(ctx, s.input(), pod, spec.TargetNode)
	if err != nil {
		return 0, err
	}
	s.gate.Lock()
	defer s.gate.Unlock()
	if refusal == nil {
		refusal = s.Caps.CheckInOrder(s.Store.Snapshot(), pod, s.input().OrderOf(pod), nil)
	}
	if refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	return s.admit(ctx, pod)
}

// admitted waits for the move's turn, and then asks the scheduler for room.
func (s *step) admitted(ctx context.Context) (time.Duration, error) {
	if refusal := s.obsolete(); refusal != nil {
		return s.cancel(ctx, refusal.Reason, refusal.Message)
	}
	if err := s.secure(ctx); err != nil {
		return 0, err
	}
	s.gate.Lock()
	defer s.gate.Unlock()
	s.snapshot = s.Store.Snapshot()
	if i := slices.IndexFunc(s.snapshot.OpenMoves, s.waitsFor); i >= 0 {
		if s.expired() {
			return s.cancel(ctx, v1alpha1.ReasonTimedOut, "the replacement of "+s.snapshot.OpenMoves[i].Spec.PodName+" had to be placed first")
		}
		return poll, nil
	}
	status := &s.move.Status
	for _, sibling := range s.snapshot.Workload(status.Subject.Controller.UID).Pods {
		if !s.move.ReplacedByName() && s.move.CanBeReplacedBy(sibling.Pod) {
			status.KnownPods = append(status.KnownPods, sibling.UID)
		}
	}
	return s.ask(ctx, s.HoldTimeout)
}

// waitsFor reports whether another move's replacement must have a node before this move goes on.
// Interchangeable siblings take turns, so that each new pod belongs to one move.
func (s *step) waitsFor(other *v1alpha1.PodMove) bool {
	siblings := other.Status.Subject.Controller.UID == s.move.Status.Subject.Controller.UID && !s.move.ReplacedByName()
	return other.UID != s.move.UID && other.AwaitsReplacement() && (siblings || s.sharesForecast(other))
}

// stuckAfter is how long a replacement may be without a node before other workloads go on without it.
const stuckAfter = 5 * time.Second

// sharesForecast reports whether both moves rest on a forecast. Those take turns too, because each
// placement changes where the default scheduler will put the next. An evacuation has no time for that.
func (s *step) sharesForecast(other *v1alpha1.PodMove) bool {
	if methodOf(s.move).holds || methodOf(other).holds || other.Status.Request.UID != s.move.Status.Request.UID {
		return false
	}
	request, theirs := s.request(), s.snapshot.ReplacementOf(other)
	stuck := theirs != nil && theirs.Spec.NodeName == "" && s.now.Sub(theirs.CreationTimestamp.Time) >= stuckAfter
	return !stuck && (request == nil || !request.Spec.Evacuates())
}
