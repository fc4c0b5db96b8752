package planner

import (
	"context"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Check returns why a pod should not be evicted now to go to a target, or nil. It applies what
// planning applies: the protections, the goal, the other requests and the scheduler's filters. The
// pod's own open move, if it has one, is left out of account.
func Check(ctx context.Context, in Input, pod *cluster.Pod, target string) (*protection.Refusal, error) {
	var helps v1alpha1.PodReference
	if own := in.Snapshot.OpenMoveOf(pod); own != nil {
		helps = own.Status.ClearsWayFor
	}
	forecast := in.SteeredBy(pod) == v1alpha1.SteeredByNothing
	ignore := func(move *v1alpha1.PodMove) bool {
		// A move that waits for its turn comes after this one, and is checked then. The default scheduler
		// will not see it. The pods of a shared volume, though, go only if all do.
		subject := &move.Status.Subject
		later := move.Status.Phase == v1alpha1.MoveAdmitted && subject.SharedClaim == ""
		return subject.UID == pod.UID || later && (forecast || subject.Controller.UID == pod.ControllerUID())
	}
	return ask(ctx, in, ignore, func(s *solver.Solver) *protection.Refusal {
		if pod.DeletionTimestamp != nil || in.Snapshot.Node(pod.Spec.NodeName) == nil {
			return protection.Refuse(v1alpha1.ReasonPodGone, "it is terminating or has no node")
		}
		if refusal := s.Protected(pod); refusal != nil {
			return refusal
		}
		order := in.OrderOf(pod)
		if refusal := s.CheckOrder(pod, order == v1alpha1.OrderStartFirst); refusal != nil {
			return refusal
		}
		to, ok := s.Board.Sim.Index(target)
		if !ok {
			return protection.Refuse(v1alpha1.ReasonNoTarget, "there is no node %s", target)
		}
		move := solver.Move{Pod: pod, To: to, Order: order, For: find(in.Snapshot, helps)}
		if move.For == nil && helps.UID != "" {
			return protection.Refuse(v1alpha1.ReasonNoBenefit, "it was to make way for pod %s, which is gone", helps.Name)
		}
		move.RoomOn = s.Board.HeldFor(move.For)
		companions, refusal := s.Check(move, true)
		if refusal == nil && len(companions) > 0 {
			return protection.Refuse(v1alpha1.ReasonSharedVolume, "pod %s shares its volume, and is not moving with it", companions[0].Name)
		}
		return refusal
	})
}

func find(snapshot *cluster.Snapshot, reference v1alpha1.PodReference) *cluster.Pod {
	if reference.UID == "" {
		return nil
	}
	if pod := snapshot.Pod(reference.Namespace, reference.Name); pod != nil && pod.UID == reference.UID {
		return pod
	}
	return room.Pending(snapshot, reference.UID)
}

// Fits reports whether a Pending pod passes every filter on the node that is held for it, as that is now.
func Fits(ctx context.Context, in Input, pod *cluster.Pod) (bool, error) {
	return ask(ctx, in, nil, func(s *solver.Solver) bool { return s.Fits(pod) })
}

// Helps reports whether a move's replacement serves the goal on the node where it landed, and does no harm there.
func Helps(ctx context.Context, in Input, move *v1alpha1.PodMove, replacement *cluster.Pod) (bool, error) {
	// A move whose pod is not evicted yet will be checked again, with this replacement where it is.
	undecided := func(other *v1alpha1.PodMove) bool { return !other.Disrupting() }
	return ask(ctx, in, undecided, func(s *solver.Solver) bool {
		landed, there := s.Board.Sim.Index(replacement.Spec.NodeName)
		source, stillThere := s.Board.Sim.Index(move.Status.Subject.Node)
		if !there || !stillThere || landed == source {
			return there && !stillThere
		}
		// Put it back, and ask whether that move would be made.
		s.Board.Move(replacement, source)
		return s.Serves(replacement, find(in.Snapshot, move.Status.ClearsWayFor), landed)
	})
}
