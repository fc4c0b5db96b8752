package solver

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

const (
	// A chain is looked for on this many nodes, those nearest to having room, and on each with this
	// many sets of pods. A helper that needs help itself gets a quarter of the nodes.
	chainNodes, chainSets = 24, 6
	// chainBudget is the work that one plan may spend on chains.
	chainBudget = 200_000_000
)

// unblock makes a chain or a swap for each violation that has one, and returns how many it made.
func (s *Solver) unblock(violations []goal.Violation, helpers int) (made int) {
	if helpers == 0 {
		return 0
	}
	for _, v := range violations {
		pods := s.movable(v.Pods())
		if v.Excess != nil {
			pods = s.mostRelievingFirst(v, pods)
		}
		s.command++
		if !s.Stopped() && v.Cost() > 0 && slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return s.shortestChain(pod, helpers) }) {
			made++
		}
	}
	return made
}

func (s *Solver) shortestChain(pod *cluster.Pod, helpers int) bool {
	for most := 1; most <= helpers; most++ {
		if s.chain(pod, nil, most) {
			return true
		}
	}
	return false
}

// mostRelievingFirst puts the smaller of two pods first if either would do, and leaves out slivers.
func (s *Solver) mostRelievingFirst(v goal.Violation, pods []*cluster.Pod) []*cluster.Pod {
	if len(pods) == 0 {
		return nil
	}
	excess := v.Excess(pods)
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

// Cut reports whether the search for chains ran out of work.
func (s *Solver) Cut() bool { return s.chainWork >= chainBudget }

// HelpersWouldMend returns for how many more nodes, workloads or pods a plan could do something if so
// many helper moves were allowed. It looks briefly, and leaves the board as it is.
func (s *Solver) HelpersWouldMend(helpers int) (count int) {
	mark, spent := s.Board.Mark(), s.chainWork
	defer func() { s.Board.Rewind(mark); s.chainWork = spent }()
	s.chainWork = chainBudget - chainBudget/50
	violations := s.Request.Violations(s.Board)
	if len(violations) == 0 || violations[0].Drain == nil {
		return s.unblock(violations, helpers)
	}
	for _, v := range violations {
		if verdict := s.verdicts[v.Node]; verdict == nil || verdict.Refusal.Reason != v1alpha1.ReasonNoTarget || v.Cost() == 0 || s.Cut() {
			continue
		}
		before := s.Board.Mark()
		if s.empty(v, helpers).Refusal == nil {
			count++
		} else {
			s.Board.Rewind(before)
		}
	}
	return count
}

// chain moves a pod after at most so many others have made way for it, or moves nothing.
func (s *Solver) chain(pod, helps *cluster.Pod, helpers int) bool {
	t := s.trip(pod, helps)
	if s.Cut() || t.grounded() != nil || len(t.companions) > 0 || !s.Steered(pod) {
		return false
	}
	width := chainNodes
	if helps == nil {
		defer func(before int) { s.chainWork += s.work - before }(s.work)
	} else {
		width /= 4
	}
	for _, site := range t.sites(helpers, width) {
		if s.clear(pod, helps, site, helpers) || helps == nil && s.swap(pod, site) {
			return true
		}
	}
	return false
}

// site is a node that would be a good target if some pods left.
type site struct {
	node int
	// blockers must all leave, and short is the room that others must free on top of that.
	blockers []*cluster.Pod
	short    []int64
	// least is a lower bound on the pods that must leave, and gap is short as a share of the node.
	least int
	gap   float64
}

// sites returns up to width of the nodes that so many moves might clear, the nearest first.
func (t *trip) sites(helpers, width int) (sites []site) {
	for _, node := range t.pool(t.pod).Nodes {
		if !t.open(node) || t.price.Limit == nil && t.order(node) == goal.Never {
			continue
		}
		t.work += tripWork
		if s, ok := t.site(node); ok && s.least > 0 && s.least <= helpers {
			sites = append(sites, s)
		}
	}
	slices.SortStableFunc(sites, func(a, b site) int { return cmp.Or(a.least-b.least, cmp.Compare(a.gap, b.gap)) })
	return sites[:min(len(sites), width)]
}

func (t *trip) site(node int) (site, bool) {
	b := t.Board
	s, limit := site{node: node, short: slices.Clone(t.asks)}, b.Allocatable(node)
	if t.price.Limit != nil {
		limit = t.price.Limit(node)
	}
	s.blockers = slices.Concat(b.Repelling(t.pod, node), b.HoldingPorts(t.pod, node))
	slices.SortFunc(s.blockers, board.ByName)
	if s.blockers = slices.Compact(s.blockers); slices.ContainsFunc(s.blockers, func(pod *cluster.Pod) bool { return !t.mayStepAside(pod) }) {
		return s, false
	}
	for r := range s.short {
		if s.short[r] > 0 || t.price.Limit != nil {
			s.short[r] += b.Taken(node)[r] - limit[r]
		}
		for _, blocker := range s.blockers {
			if b.At(blocker) == node {
				s.short[r] -= b.Has(blocker)[r]
			}
		}
		if s.short[r] = max(s.short[r], 0); s.short[r] == 0 {
			continue
		}
		count, enough := t.fewestHolding(node, r, s.short[r])
		if !enough {
			return s, false
		}
		s.least, s.gap = max(s.least, count), s.gap+load.Share(s.short[r], b.Allocatable(node)[r])
	}
	s.least += len(s.blockers)
	return s, true
}

// fewestHolding returns how many of a node's pods must step aside at least to free an amount of one resource.
func (t *trip) fewestHolding(node, r int, amount int64) (count int, enough bool) {
	var held []int64
	for _, pod := range t.Board.Residents(node) {
		if t.mayStepAside(pod) {
			held = append(held, t.Board.Has(pod)[r])
		}
	}
	t.work += 10 * len(held)
	slices.Sort(held)
	for ; amount > 0 && count < len(held); count++ {
		amount -= held[len(held)-1-count]
	}
	return count, amount <= 0
}

func (s *Solver) mayStepAside(pod *cluster.Pod) bool {
	return !s.Board.Away(pod) && s.Protected(pod) == nil && s.Request.Member[s.Board.At(pod)]
}

// others returns the pods on a site that may step aside, besides its blockers.
func (s *Solver) others(at site) []*cluster.Pod {
	return slices.DeleteFunc(s.movable(s.Board.Residents(at.node)), func(other *cluster.Pod) bool {
		return !s.mayStepAside(other) || slices.Contains(at.blockers, other)
	})
}

// clear moves the fewest pods off a site and the pod onto it. A pod that cannot leave is struck from the choice.
func (s *Solver) clear(pod, helps *cluster.Pod, at site, helpers int) bool {
	mark, others := s.Board.Mark(), s.others(at)
	for range chainSets {
		chosen, whole := s.covering(others, at.short)
		if chosen = slices.Concat(at.blockers, chosen); !whole || len(chosen) > helpers {
			return false
		}
		stuck := s.stepAside(chosen, cmp.Or(helps, pod), at.node, helpers-len(chosen))
		if t := s.trip(pod, helps); stuck == nil && t.check(at.node) == nil {
			t.take(at.node)
			return true
		}
		if s.Board.Rewind(mark); stuck == nil || slices.Contains(at.blockers, stuck) {
			return false
		}
		others = slices.DeleteFunc(others, func(other *cluster.Pod) bool { return other == stuck || s.alike(other, stuck) })
	}
	return false
}

// alike reports whether two pods of one node have the same targets.
func (s *Solver) alike(a, b *cluster.Pod) bool {
	return a.Requests == b.Requests && a.LabelSet == b.LabelSet
}

// stepAside moves pods to anywhere but a node, with spare helper moves of their own, and returns the first that cannot go.
func (s *Solver) stepAside(pods []*cluster.Pod, helps *cluster.Pod, node, spare int) *cluster.Pod {
	defer func(reserved []int, usual style) { s.reserved, s.style = reserved, usual }(s.reserved, s.style)
	s.reserved, s.style.tight = append(slices.Clip(s.reserved), node), true
	for _, pod := range s.hardestFirst(pods) {
		t, before := s.trip(pod, helps), len(s.moves)
		if s.Board.Away(pod) || len(t.companions) > 0 || !s.Steered(pod) {
			return pod
		}
		if targets := t.targets(1); len(targets) > 0 {
			t.take(targets[0])
		} else if spare == 0 || !s.chain(pod, helps, spare) {
			return pod
		}
		spare -= len(s.moves) - before - 1
	}
	return nil
}

// swap trades a pod for one on a site. Whichever goes first must have real room while the other is
// still there, so that nothing is stranded if the second move is never made.
func (s *Solver) swap(pod *cluster.Pod, at site) bool {
	b := s.Board
	mark, from := b.Mark(), b.At(pod)
	if len(at.blockers) > 0 || at.least > 1 || !s.Request.Open(b, from) || s.Request.Price(b, pod).Limit == nil {
		return false
	}
	for _, other := range s.others(at) {
		if _, whole := s.covering([]*cluster.Pod{other}, at.short); !whole || !s.Steered(other) {
			continue
		}
		// As if the pod were gone: the other must leave its node under the line.
		b.Move(pod, at.node)
		price := s.Request.Price(b, other)
		tolerated := price.Tolerates(from)
		if b.Rewind(mark); !tolerated {
			continue
		}
		for _, order := range [][2]*cluster.Pod{{other, pod}, {pod, other}} {
			if s.trade(order[0], order[1]) {
				return true
			}
			b.Rewind(mark)
		}
	}
	return false
}

func (s *Solver) trade(first, second *cluster.Pod) bool {
	here, there := s.Board.At(first), s.Board.At(second)
	t := s.trip(first, second)
	if t.overshoot = there; t.check(there) != nil {
		return false
	}
	t.take(there)
	if t = s.trip(second, nil); t.check(here) != nil {
		return false
	}
	t.take(here)
	return true
}
