package solver

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// This file is an ejection chain search. A pod that has no target takes a node from which a few others,
// its helpers, first step aside. Each may need helpers in turn. The number of moves is raised one at a
// time, so the chain that is found is among the shortest.

const (
	// A chain is looked for on this many nodes, those nearest to having room, and on each with this
	// many sets of pods. A helper that needs help itself gets a quarter of the nodes.
	chainNodes, chainSets = 24, 12
	// One chain may take chainWorkPerNode for each node. In a small cluster it may take more: a node's share of sharedChainWork.
	chainWorkPerNode, sharedChainWork = 5_000, planWork / 5
	// adviceWork is the budget for finding out whether helper moves would help.
	adviceWork = 4_000_000
)

// unblock makes a chain or a swap for each violation that has one, and returns how many it made.
func (a attempt) unblock(violations []goal.Violation, helpers int) (made int) {
	if helpers == 0 {
		return 0
	}
	for _, v := range violations {
		if a.Stopped() || v.Cost() == 0 {
			continue
		}
		pods := a.movable(v.Pods())
		if v.Excess() != nil {
			pods = a.byExcessRemoved(v, pods)
		}
		a.command++
		for _, pod := range pods {
			if a.chain(pod, nil, helpers) {
				made++
				break
			}
		}
	}
	return made
}

// byExcessRemoved sorts pods by how much of a node's excess each takes away, and leaves out slivers.
func (s *Solver) byExcessRemoved(v goal.Violation, pods []*cluster.Pod) []*cluster.Pod {
	if len(pods) == 0 {
		return nil
	}
	excess := v.Excess()(pods)
	relief := func(pod *cluster.Pod) (sum float64) {
		for r, amount := range s.Board.Has(pod) {
			sum += load.Share(min(amount, excess[r]), s.Board.Allocatable(v.Node)[r])
		}
		return sum
	}
	pods = slices.DeleteFunc(pods, func(pod *cluster.Pod) bool { return s.sliver(pod, v.Node, excess) })
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(relief(b), relief(a)) })
	return pods
}

// HelpersWouldMend returns for how many more nodes, workloads or pods a plan could do something if so
// many helper moves were allowed. It looks briefly, and leaves the board as it is.
func (s *Solver) HelpersWouldMend(helpers int) (count int) {
	defer s.Board.Rewind(s.Board.Mark())
	a := attempt{Solver: s, budget: &budget{limit: adviceWork}}
	violations := s.Request.Violations(s.Board)
	if len(violations) == 0 || violations[0].Drain() == nil {
		return a.unblock(violations, helpers)
	}
	for _, v := range violations {
		verdict := s.verdicts[v.Node]
		if verdict == nil || verdict.Refusal.Reason != v1alpha1.ReasonNoTarget || v.Cost() == 0 || a.outOfWork() {
			continue
		}
		if a.tryToEmpty(v, helpers, nil).Refusal == nil {
			count++
		}
	}
	return count
}

// chain moves a pod after the fewest others, and at most so many, have made way for it, or moves nothing.
func (a attempt) chain(pod, helps *cluster.Pod, helpers int) bool {
	nodes := max(len(a.Board.Nodes), 1)
	a = a.within(max(chainWorkPerNode*nodes, sharedChainWork/nodes))
	t := a.trip(pod, helps)
	if t.cannotMove() != nil || len(t.companions) > 0 || !a.Steered(pod) || a.givesUpChain() {
		return false
	}
	width := chainNodes
	if helps != nil {
		width /= 4
	}
	// A pod is refused only after a look at every node.
	return a.chainOn(t.recentCandidateNodes(helpers, width), pod, helps, helpers) ||
		a.chainOn(a.trip(pod, helps).candidateNodes(helpers, width), pod, helps, helpers)
}

func (a attempt) chainOn(candidates []candidateNode, pod, helps *cluster.Pod, helpers int) bool {
	for most := 1; most <= helpers; most++ {
		for _, c := range candidates {
			if a.givesUpChain() {
				return false
			}
			if c.least > most {
				continue
			}
			if a.clear(pod, helps, c, most) {
				return true
			}
			if helps == nil && most == 1 && a.swap(pod, c) {
				return true
			}
		}
	}
	return false
}

// givesUpChain reports whether the attempt is out of work, and notes that if the plan may be the worse for it.
func (a *attempt) givesUpChain() bool {
	if a.outOfWork() && a.waived == waiveNone {
		a.budget.chainsCut = true
	}
	return a.outOfWork()
}

// clear moves the fewest pods off a candidate and the pod onto it. A pod that cannot leave is struck from the choice.
func (a attempt) clear(pod, helps *cluster.Pod, at candidateNode, helpers int) bool {
	purpose := cmp.Or(helps, pod)
	mark, before, victims := a.Board.Mark(), len(a.moves), a.victims(at, purpose)
	for range chainSets {
		chosen, whole := a.covering(victims, at.short)
		chosen = slices.Concat(at.blockers, chosen)
		if !whole || len(chosen) > helpers {
			return false
		}
		stuck := a.stepAside(chosen, purpose, at.node, helpers-len(chosen))
		if stuck == nil && a.trip(pod, helps).takeIfGood(at.node) {
			return true
		}
		// If others went before it, a pod like it may still have a place.
		first := len(a.moves) == before
		a.Board.Rewind(mark)
		if stuck == nil || slices.Contains(at.blockers, stuck) {
			return false
		}
		victims = slices.DeleteFunc(victims, func(other *cluster.Pod) bool { return other == stuck || first && a.alike(other, stuck) })
	}
	return false
}

// alike reports whether two pods of one node have the same targets.
func (s *Solver) alike(a, b *cluster.Pod) bool {
	return a.Class() == b.Class() && slices.Equal(s.Board.Asks(a), s.Board.Asks(b))
}

// stepAside moves pods to anywhere but a node, with spare helper moves of their own, and returns the first that cannot go.
func (a attempt) stepAside(pods []*cluster.Pod, helps *cluster.Pod, node, spare int) *cluster.Pod {
	a.reserved, a.tight = append(slices.Clip(a.reserved), node), true
	for _, pod := range a.hardestFirst(pods) {
		t, before := a.trip(pod, helps), len(a.moves)
		if a.Board.Away(pod) || len(t.companions) > 0 || !a.Steered(pod) {
			return pod
		}
		moved := t.takeBest()
		if !moved && spare > 0 {
			moved = a.chain(pod, helps, spare)
		}
		if !moved {
			return pod
		}
		spare -= len(a.moves) - before - 1
	}
	return nil
}

// swap trades a pod for one on a candidate. Whichever goes first must have real room while the other is
// still there, so that nothing is stranded if the second move is never made.
func (a attempt) swap(pod *cluster.Pod, at candidateNode) bool {
	b := a.Board
	mark, from := b.Mark(), b.At(pod)
	if len(at.blockers) > 0 || at.least > 1 || a.Request.Price(b, pod).Limit == nil || !a.Request.Open(b, from) {
		return false
	}
	for _, other := range a.victims(at, pod) {
		_, whole := a.covering([]*cluster.Pod{other}, at.short)
		if !whole || !a.Steered(other) {
			continue
		}
		// As if the pod were gone: the other must leave its node under the line.
		b.Move(pod, at.node)
		price := a.Request.Price(b, other)
		tolerated := price.Tolerates(from)
		b.Rewind(mark)
		if tolerated && (a.trade(other, pod) || a.trade(pod, other)) {
			return true
		}
	}
	return false
}

// trade moves two pods to each other's nodes in the given order, or moves neither.
func (a attempt) trade(first, second *cluster.Pod) bool {
	mark, here, there := a.Board.Mark(), a.Board.At(first), a.Board.At(second)
	t := a.trip(first, second)
	t.overshoot = there
	traded := t.takeIfGood(there) && a.trip(second, nil).takeIfGood(here)
	if !traded {
		a.Board.Rewind(mark)
	}
	return traded
}
