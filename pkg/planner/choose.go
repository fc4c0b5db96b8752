package planner

import (
	"context"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// ChooseTarget returns the best node for a move written by hand that names none, or why the pod stays.
// The move must still pass Check, like one that names its node.
func ChooseTarget(ctx context.Context, in Input, pod *cluster.Pod) (target string, refusal *protection.Refusal, err error) {
	refusal, err = ask(ctx, in, nil, func(s *solver.Solver) *protection.Refusal {
		if pod.DeletionTimestamp != nil || in.Snapshot.Node(pod.Spec.NodeName) == nil {
			return protection.Refuse(v1alpha1.ReasonPodGone, "it is terminating or has no node")
		}
		if s.Board.Away(pod) {
			return protection.Refuse(v1alpha1.ReasonMoveLimit, "another PodMove is moving it already")
		}
		if refusal := s.Protected(pod); refusal != nil {
			return refusal
		}
		placed := s.Place(pod)
		if !placed {
			return s.Stays(pod)
		}
		move := s.Moves()[slices.IndexFunc(s.Moves(), func(m solver.Move) bool { return m.Pod == pod })]
		node := s.Board.Nodes[move.To].Name
		// Whoever names a node accepts what that does to the spread. Here nobody has.
		if move.Loss != "" && !s.Request.Allows(v1alpha1.ReasonSpread) {
			return protection.Refuse(v1alpha1.ReasonSpread, "on the best node, %s, it would %s; to accept that, name the node", node, move.Loss)
		}
		target = node
		return nil
	})
	return target, refusal, err
}
