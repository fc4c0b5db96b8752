package solver

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Placement says whether a Pending pod gets room.
type Placement struct {
	Pod *cluster.Pod
	// Node is where it gets room, and Refusal why it gets none.
	Node    string
	Refusal *protection.Refusal
	// Temporary is true if time alone may lift the refusal.
	Temporary bool
}

// placePending gives each Pending pod a node, after a chain if need be. It counts on the room of pods that
// are leaving; whether a move can start now is for dispatch to say.
func (a attempt) placePending(violations []goal.Violation) {
	a.Board.Vacate()
	// A refusal holds for a pod's siblings until another pod is placed or, in a large cluster, for the whole plan.
	lastPlaced := anyTime
	for _, v := range violations {
		if a.Stopped() {
			return
		}
		pod := v.Pending()
		typical := len(pod.Spec.Volumes) == 0 && a.Board.HeldFor(pod) == board.Nowhere &&
			a.helpersLeft(pod) == a.Request.HelperMoves && a.Request.Price(a.Board, pod).Stay == nil
		p, known := a.memory.unplaced.get(pod.Class(), lastPlaced)
		if !known || !typical {
			p = a.makeRoomFor(pod)
		}
		if p.Refusal != nil && typical {
			a.memory.unplaced.put(pod.Class(), p)
		}
		if p.Refusal == nil && !a.isLarge(len(a.Board.Nodes)) {
			lastPlaced = a.Board.Clock()
		}
		p.Pod = pod
		a.Placements = append(a.Placements, p)
	}
}

func (a attempt) makeRoomFor(pod *cluster.Pod) Placement {
	if stay := a.Request.Price(a.Board, pod).Stay; stay != nil {
		return Placement{Refusal: stay, Temporary: stay.Reason == v1alpha1.ReasonNodeWaiting}
	}
	mark, before := a.Board.Mark(), len(a.moves)
	a.command++
	a.Board.Release(pod)
	if !a.arrive(pod, a.helpersLeft(pod)) {
		defer a.Board.Rewind(mark)
		return a.whyPending(pod)
	}
	return a.placed(pod, before)
}

// placed returns the Placement of a pod that has arrived, and has the moves made for it since an index name its node.
func (s *Solver) placed(pod *cluster.Pod, since int) Placement {
	for i := since; i < len(s.moves); i++ {
		s.moves[i].RoomOn = s.Board.At(pod)
	}
	return Placement{Pod: pod, Node: s.Board.Nodes[s.Board.At(pod)].Name}
}

// arrive puts a Pending pod on a node, after at most so many others have made way.
func (a attempt) arrive(pod *cluster.Pod, helpers int) bool {
	return a.trip(pod, nil).takeBest() || helpers > 0 && a.chain(pod, nil, helpers)
}

// helpersLeft counts the moves already made for a pod, or one whose room keeps being taken would never run out.
func (s *Solver) helpersLeft(pod *cluster.Pod) int {
	left := s.Request.HelperMoves
	for _, move := range s.Made {
		if move.Status.ClearsWayFor.UID == pod.UID {
			left--
		}
	}
	return left
}

// whyPending looks again with fewer and fewer refusals in force, and names the one that was in the way.
func (a attempt) whyPending(pod *cluster.Pod) Placement {
	lenient := a.withinFirstHalf()
	for _, try := range []struct {
		waived  waiver
		helpers int
	}{
		{waivePassing, a.helpersLeft(pod)},
		{waiveAll, 2 * a.Request.HelperMoves},
	} {
		mark, before := a.Board.Mark(), len(a.moves)
		lenient.waived = try.waived
		if lenient.arrive(pod, try.helpers) {
			node, moves := a.Board.At(pod), slices.Clone(a.moves[before:])
			a.Board.Rewind(mark)
			return a.blame(pod, a.Board.Nodes[node].Name, moves)
		}
	}
	now := cmp.Or(a.trip(pod, nil).explain(), notWorthIt)
	refusal := protection.Refuse(v1alpha1.ReasonNoTarget, "%s; no moves were found that would change that", now.Message)
	return Placement{Refusal: refusal}
}

// blame names what forbids the moves that would make room for a pod on a node. A lasting refusal comes before a passing one.
func (s *Solver) blame(pod *cluster.Pod, node string, moves []Move) (p Placement) {
	for _, move := range moves {
		r := s.standsFirm(move.Pod, pod)
		if r == nil && move.Loss != "" && !s.Request.Allows(v1alpha1.ReasonSpread) {
			r = lessSpread
		}
		if r != nil && (p.Refusal == nil || p.Temporary && !r.Reason.LiftedByTime()) {
			p.Refusal = protection.Refuse(r.Reason, "it would fit on %s but for %s", node, Describe(move.Pod, r))
			p.Temporary = r.Reason.LiftedByTime()
		}
	}
	p.Refusal = cmp.Or(p.Refusal, protection.Refuse(v1alpha1.ReasonMoveLimit,
		"it would fit on %s after %d move(s), more than maxMovesPerPod or the request's limits leave", node, len(moves)))
	return p
}

func needless(pod, why string) *protection.Refusal {
	return protection.Refuse(v1alpha1.ReasonNoBenefit, "it was to make room for pod %s, but %s", pod, why)
}

// checkRoom returns why a move that makes room for a Pending pod may not start, or nil. The pod must
// still need it, and must pass every filter once this move and those still to come are made.
func (a attempt) checkRoom(move Move) *protection.Refusal {
	b, pod, name := a.Board, move.For, move.For.Namespace+"/"+move.For.Name
	if stay := a.Request.Price(b, pod).Stay; stay != nil {
		return needless(name, stay.Message)
	}
	if move.RoomOn == board.Nowhere {
		return needless(name, "the room is no longer held")
	}
	if refusal := cmp.Or(a.standsFirm(move.Pod, pod), a.trip(move.Pod, pod).check(move.To)); refusal != nil {
		return refusal
	}
	defer b.Rewind(b.Mark())
	b.Vacate()
	b.Release(pod)
	if a.trip(pod, nil).hasTarget() {
		return needless(name, "it fits without that")
	}
	a.make(move)
	a.waived = waivePassing
	if !a.arrive(pod, a.helpersLeft(pod)-1) {
		return needless(name, "it would not fit even so")
	}
	return nil
}

// Fits reports whether a Pending pod could run on the node that is held for it, as that is now.
func (s *Solver) Fits(pod *cluster.Pod) bool {
	defer s.Board.Rewind(s.Board.Mark())
	s.Board.Release(pod)
	node := s.Board.HeldFor(pod)
	return node != board.Nowhere && s.attempt().trip(pod, nil).judge(node, hasRoom|passesFilters).passed()
}
