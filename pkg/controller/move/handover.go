package move

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file leads a replacement of the default scheduler into the room that its placeholder holds.

// turnPoll is the pause between looks at a target that has another handover under way.
const turnPoll = 100 * time.Millisecond

// handOver takes a replacement that has no node as far as it can go now.
func (s *step) handOver(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	target := s.move.Spec.TargetNode
	if !steering.Gated(pod.Pod) {
		return poll, s.standAside(ctx, pod)
	}
	if !s.Handovers.Claim(s.Store, target, pod.UID, s.now) {
		return turnPoll, nil
	}
	wait, err := s.takeTurn(ctx, pod)
	if err == nil {
		// After a fault the claim stays, since a call may have taken effect without the Store knowing.
		s.Handovers.Yield(target, pod.UID)
	}
	return wait, err
}

// standAside removes what could hinder a replacement that we no longer hold back, or never did.
func (s *step) standAside(ctx context.Context, pod *cluster.Pod) error {
	if err := s.Drop(ctx, s.placeholders()...); err != nil && !refused(err) {
		return err
	}
	if !steering.TurnedAway(pod.Pod) {
		return nil
	}
	return letGo(ctx, s.Env, pod.Pod, s.move.Spec.TargetNode)
}

// takeTurn passes the room to a gated replacement, and lifts the gate unless waiting gets the pod a better place.
func (s *step) takeTurn(ctx context.Context, pod *cluster.Pod) (time.Duration, error) {
	target := s.move.Spec.TargetNode
	prospects, err := planner.ProspectsOf(ctx, planner.Input{Snapshot: s.snapshot, Profiles: s.Profiles, Now: s.now}, s.move, pod)
	if err != nil {
		log.FromContext(ctx).Error(err, "Lifting a gate without knowing where the pod fits")
		prospects = planner.Prospects{Now: planner.FitsTarget, Later: planner.FitsTarget}
	}
	// Until it is gone, the old pod may repel its replacement, attract it, or have the only room that is left.
	waits := prospects.Later > prospects.Now
	mayGiveUp := s.move.Status.Phase == v1alpha1.MoveStarting && !s.surges()
	if prospects.Now == planner.FitsNowhere && mayGiveUp && mayPreempt(s.snapshot, pod) {
		return s.cancel(ctx, v1alpha1.ReasonNoTarget, "its replacement no longer fits on any node, and would preempt")
	}
	if waits && len(s.placeholders()) == 0 {
		return poll, nil
	}

	s.move.Status.Hold.HandoverAt = new(metav1.NewMicroTime(s.now))
	if err := s.save(ctx); err != nil {
		return 0, err
	}
	if pod.Status.NominatedNodeName != target {
		err := s.Wrote(steering.Nominate(ctx, s.Client, pod.Pod, target))
		if refused(err) {
			log.FromContext(ctx).Error(err, "Leaving a replacement to the scheduler")
		} else if err != nil {
			return 0, err
		}
	}
	err = s.Drop(ctx, s.placeholders()...)
	if err != nil && !refused(err) {
		return 0, err
	}
	if waits && err == nil {
		return poll, nil
	}
	return poll, s.Wrote(steering.Lift(ctx, s.Client, pod.Pod))
}

// mayPreempt reports whether there is any pod that the scheduler would be allowed to delete for this one.
func mayPreempt(snapshot *cluster.Snapshot, pod *cluster.Pod) bool {
	if ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return false
	}
	lower := func(other *cluster.Pod) bool { return other.Priority() < pod.Priority() }
	return slices.ContainsFunc(snapshot.Nodes, func(node *cluster.Node) bool { return slices.ContainsFunc(node.Pods, lower) })
}

// nominee returns the new sibling that is nominated to a move's target and has no node yet, or nil.
func nominee(snapshot *cluster.Snapshot, move *v1alpha1.PodMove) *cluster.Pod {
	for _, pod := range snapshot.Workload(move.Status.Subject.Controller.UID).Pods {
		if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil &&
			pod.Status.NominatedNodeName == move.Spec.TargetNode && move.CanBeReplacedBy(pod.Pod) {
			return pod
		}
	}
	return nil
}

// replacementOf returns the pod that a move follows, or nil. A sibling that a scale-up brought may
// get its node before the nominee does, and must not be taken for it.
func replacementOf(snapshot *cluster.Snapshot, move *v1alpha1.PodMove) *cluster.Pod {
	if pod := nominee(snapshot, move); pod != nil && move.AwaitsReplacement() {
		return pod
	}
	return snapshot.ReplacementOf(move)
}
