package solver

import (
	"cmp"
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file finds the nodes on which a chain is tried, much as preemption finds its candidates.

// candidateNode would be a good target if some pods left.
type candidateNode struct {
	node int
	// blockers must all leave, and short is the room that others must free on top of that.
	blockers []*cluster.Pod
	short    []int64
	// least is a lower bound on the pods that must leave, and gap is short as a share of the node.
	least int
	gap   float64
}

// nearestKey is equal for Pending pods that would put the candidates of a pool in about the same order.
type nearestKey struct {
	pool     *board.Pool
	size     float64
	priority int32
	helpers  int
	waived   waiver
}

// candidateNodes returns up to width of the nodes that so many moves might clear, the nearest to having room first.
func (t *trip) candidateNodes(helpers, width int) []candidateNode {
	if held := t.Board.HeldFor(t.pod); held != board.Nowhere {
		return t.firstViable(t.sizeUp([]int{held}, helpers), width)
	}
	all := t.sizeUp(t.pool.Nodes, helpers)
	if t.from == board.Nowhere && t.isLarge(len(t.pool.Nodes)) {
		nodes := make([]int, min(len(all), len(t.Board.Nodes)/4))
		for i := range nodes {
			nodes[i] = all[i].node
		}
		t.memory.nearest.put(t.nearestKey(helpers), nodes)
	}
	return t.firstViable(all, width)
}

func (t *trip) nearestKey(helpers int) nearestKey {
	return nearestKey{t.pool, t.Board.Size(t.asks), t.pod.Priority(), helpers, t.waived}
}

// recentCandidateNodes is candidateNodes among those that were nearest for the last Pending pod of this
// size, and have not changed since. It returns none unless it has the full width.
func (t *trip) recentCandidateNodes(helpers, width int) []candidateNode {
	if t.from != board.Nowhere || t.Board.HeldFor(t.pod) != board.Nowhere {
		return nil
	}
	nodes, changed, _ := t.memory.nearest.getWithChanges(t.nearestKey(helpers))
	if len(nodes) < width {
		return nil
	}
	since := t.Board.Clock() - len(changed)
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node int) bool { return t.Board.Version(node) > since })
	candidates := t.firstViable(t.sizeUp(nodes[:min(len(nodes), width)], helpers), width)
	if len(candidates) < width {
		return nil
	}
	return candidates
}

// sizeUp returns the candidates among some nodes, the nearest first.
func (t *trip) sizeUp(nodes []int, helpers int) (candidates []candidateNode) {
	blockers, asked := t.Board.Blockers(t.pod), isAnother|isOpen
	if t.price.Limit == nil { // With a limit, pods that leave can change what the goal makes of a node.
		asked |= servesGoal
	}
	for _, node := range nodes {
		if !t.judge(node, asked).passed() {
			continue
		}
		t.spend(sizeUpWork)
		c, ok := t.candidateNode(node, blockers)
		if ok && c.least > 0 && c.least <= helpers {
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, func(a, b candidateNode) int {
		return cmp.Or(a.least-b.least, cmp.Compare(a.gap, b.gap), a.node-b.node)
	})
	return candidates
}

// firstViable returns the first candidates that nothing but other pods keeps the pod from.
func (t *trip) firstViable(candidates []candidateNode, width int) (viable []candidateNode) {
	for _, c := range candidates {
		if len(viable) == width {
			break
		}
		t.spend(filterWork)
		if !t.rules().Skews(t.from, c.node) && !t.filters()[0].Hopeless(c.node) {
			viable = append(viable, c)
		}
	}
	return viable
}

func (t *trip) candidateNode(node int, blockers func(int) []*cluster.Pod) (candidateNode, bool) {
	b, purpose := t.Board, cmp.Or(t.helps, t.pod)
	c, limit := candidateNode{node: node, short: make([]int64, len(t.asks))}, b.Allocatable(node)[:b.Requested]
	if t.price.Limit != nil {
		limit = t.price.Limit(node)
	}
	if blockers != nil {
		t.spend(sizeUpWork)
		c.blockers = blockers(node)
	}
	if slices.ContainsFunc(c.blockers, func(pod *cluster.Pod) bool { return !t.mayStepAside(pod, purpose) }) {
		return c, false
	}
	for r := range limit {
		if t.asks[r] > 0 || t.price.Limit != nil {
			c.short[r] = t.asks[r] + b.Taken(node)[r] - limit[r]
		}
		for _, blocker := range c.blockers {
			if b.At(blocker) == node {
				c.short[r] -= b.Has(blocker)[r]
			}
		}
		c.short[r] = max(c.short[r], 0)
		if c.short[r] == 0 {
			continue
		}
		count, enough := t.freeable(node, purpose).fewestHolding(r, c.short[r])
		if !enough {
			return c, false
		}
		c.least, c.gap = max(c.least, count), c.gap+load.Share(c.short[r], b.Allocatable(node)[r])
	}
	c.least += len(c.blockers)
	return c, true
}

// freeable has, for each resource, what the pods on a node that may step aside hold of it, the largest first.
type freeable [][]int64

// freeableKey has all that decides which of a node's pods may step aside.
type freeableKey struct {
	node     int
	priority int32
	waived   waiver
}

func (a *attempt) freeable(node int, purpose *cluster.Pod) freeable {
	key := freeableKey{node, math.MaxInt32, a.waived}
	if purpose.Spec.NodeName == "" {
		key.priority = purpose.Priority()
	}
	held, known := a.memory.freeable.get(key, a.Board.Version(node))
	if known {
		return held
	}
	held = make(freeable, len(a.Board.Resources))
	a.spend(30 * len(a.Board.Residents(node)))
	for _, pod := range a.Board.Residents(node) {
		if a.mayStepAside(pod, purpose) {
			for r, amount := range a.Board.Has(pod) {
				held[r] = append(held[r], amount)
			}
		}
	}
	for _, amounts := range held {
		slices.SortFunc(amounts, func(a, b int64) int { return cmp.Compare(b, a) })
	}
	a.memory.freeable.put(key, held)
	return held
}

// fewestHolding returns how many pods must step aside at least to free an amount of one resource.
func (f freeable) fewestHolding(r int, amount int64) (count int, enough bool) {
	for ; amount > 0 && count < len(f[r]); count++ {
		amount -= f[r][count]
	}
	return count, amount <= 0
}

func (a *attempt) mayStepAside(pod, purpose *cluster.Pod) bool {
	if a.Board.Away(pod) || !a.Request.Member[a.Board.At(pod)] {
		return false
	}
	refusal := a.standsFirm(pod, purpose)
	return refusal == nil || a.waives(refusal)
}

var outranks = protection.Refuse(v1alpha1.ReasonPriority, "its priority is above that of the Pending pod")

// standsFirm returns why a pod does not make way for another, or nil.
func (s *Solver) standsFirm(pod, purpose *cluster.Pod) *protection.Refusal {
	if purpose.Spec.NodeName == "" && pod.Priority() > purpose.Priority() && !pod.PartOfNode() {
		return outranks
	}
	return s.Protected(pod)
}

// waiver says which refusals a chain may pass over.
type waiver int

const (
	waiveNone waiver = iota
	waivePassing
	waiveAll
)

func (a *attempt) waives(r *protection.Refusal) bool {
	return a.waived == waivePassing && r.Reason.LiftedByTime() || a.waived == waiveAll && r.Reason != v1alpha1.ReasonDaemonSet
}

// victims returns the pods on a candidate that may step aside, besides its blockers.
func (a attempt) victims(at candidateNode, purpose *cluster.Pod) []*cluster.Pod {
	a.spend(sizeUpWork * len(a.Board.Residents(at.node)))
	return a.leastMissed(a.Board.Residents(at.node), func(other *cluster.Pod) bool {
		return a.mayStepAside(other, purpose) && !slices.Contains(at.blockers, other)
	})
}
