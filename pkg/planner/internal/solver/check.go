package solver

import (
	"cmp"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Check returns why a move may not start on the board as it stands, protections aside, or nil. The
// pods that must leave with it, for the sake of a shared volume, are returned too.
func (s *Solver) Check(move Move) (companions []*cluster.Pod, refusal *protection.Refusal) {
	if move.MakesRoom() {
		return nil, s.checkRoom(move)
	}
	t := s.trip(move.Pod, move.For)
	purpose := t.price
	if move.For != nil {
		if s.Board.Away(move.For) || s.Protected(move.For) != nil {
			return nil, protection.Refuse(v1alpha1.ReasonNoBenefit, "it was to make way for pod %s, which no longer needs it or cannot move", move.For.Name)
		}
		// In a swap, either pod may be the one whose node is at fault.
		if s.Board.At(move.For) == move.To {
			t.overshoot = move.To
		}
		if t.overshoot == board.Nowhere || purpose.Stay != nil {
			purpose = s.Request.Price(s.Board, move.For)
		}
	}
	if refusal := cmp.Or(purpose.Stay, purpose.Wait); refusal != nil {
		return nil, refusal
	}
	return t.companions, t.check(move.To)
}

// Start puts a move on the board as an open one, which counts towards the limits.
func (s *Solver) Start(move Move) {
	if s.Board.Start(move.Pod, move.To); move.MakesRoom() {
		s.Board.Hold(move.For, move.Room)
	}
	s.limits.count(move.Pod.Namespace, move.Pod.Spec.NodeName, 1)
}

// Serves reports whether a pod would be well placed on a node, room and filters aside.
func (s *Solver) Serves(pod, helps *cluster.Pod, node int) bool {
	return s.Request.Member[node] && s.trip(pod, helps).serves(node) == nil
}
