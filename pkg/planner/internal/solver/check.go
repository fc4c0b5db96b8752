package solver

import (
	"cmp"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Check returns why a move may not start on the board as it stands, protections aside, or nil. The
// pods that must leave with it, for the sake of a shared volume, are returned too. With exact, every
// rule is put to the scheduler's own filters. Each check has a budget of its own.
func (s *Solver) Check(move Move, exact bool) (companions []*cluster.Pod, refusal *protection.Refusal) {
	a := attempt{Solver: s, budget: &budget{limit: planWork}, exact: exact}
	if move.MakesRoom() {
		return nil, a.checkRoom(move)
	}
	t, purpose := a.tripFor(move)
	if refusal := cmp.Or(purpose.Stay, purpose.Wait); refusal != nil {
		return nil, refusal
	}
	return t.companions, t.check(move.To)
}

// tripFor returns a move's trip, and the price of the move that it is made for, which is mostly itself.
func (a attempt) tripFor(move Move) (*trip, goal.Price) {
	t := a.trip(move.Pod, move.For)
	if !move.StartsFirst() {
		t.fallBack()
	}
	if move.For == nil {
		return t, t.price
	}
	if a.Board.Away(move.For) || !move.MakesRoom() && a.Protected(move.For) != nil {
		return t, goal.Price{Stay: protection.Refuse(v1alpha1.ReasonNoBenefit,
			"it was to make way for pod %s, which no longer needs it or cannot move", move.For.Name)}
	}
	// In a swap, either pod may be the one whose node is at fault.
	if a.Board.At(move.For) == move.To {
		t.overshoot = move.To
	}
	if t.overshoot == board.Nowhere || t.price.Stay != nil {
		return t, a.Request.Price(a.Board, move.For)
	}
	return t, t.price
}

// Start puts a move on the board as an open one, which counts towards the limits.
func (s *Solver) Start(move Move) {
	s.Board.Start(move.Pod, move.To)
	if move.MakesRoom() {
		s.Board.Hold(move.For, move.RoomOn)
	}
	s.limits.count(move.Pod.Namespace, move.Pod.Spec.NodeName, 1)
}

// Serves reports whether a pod would be well placed on a node, room and filters aside.
func (s *Solver) Serves(pod, helps *cluster.Pod, node int) bool {
	return s.Request.Member[node] && s.attempt().trip(pod, helps).judge(node, servesGoal|doesNoHarm).passed()
}
