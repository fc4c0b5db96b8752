package solver

import (
	"cmp"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file keeps the goals that spread pods from fighting Karpenter, which packs them. A consolidating
// NodePool is a rival that cannot be overruled: it empties any node whose pods fit on the others. That is
// forecast as Karpenter works it out, by first-fit decreasing.

// besideKarpenter reports whether the request spreads pods in a cluster that has NodePools.
func (s *Solver) besideKarpenter() bool {
	kind := s.Request.Kind
	return (kind.HasLine || kind.CountsPods) && len(s.Board.Snapshot.OfKind("NodePool")) > 0
}

// yieldsToKarpenter is false for load by measured use. A node that is really busy is worth relieving, if only for a while.
func (s *Solver) yieldsToKarpenter() bool { return s.besideKarpenter() && !s.Request.Spec.ByUsage() }

// ratherNot reports whether a request that does not yield should still prefer another target.
func (t *trip) ratherNot(to int) bool {
	return t.Request.Spec.ByUsage() && t.besideKarpenter() && t.emptiableNow(to)
}

// undone returns the target or the source if Karpenter could empty it after the move, or else board.Nowhere.
func (t *trip) undone(to int) int {
	if !t.yieldsToKarpenter() || t.from == board.Nowhere || t.from == to {
		return board.Nowhere
	}
	// The pod can go back to the room that it leaves, so it does not save a target that could be emptied without it.
	if t.goesByPresent() && t.Board.Usable(t.from) && t.pool.Has(t.from) && t.emptiableNow(to) {
		return to
	}
	after := hypothesis{t.Board, t.pod, t.from, to}
	for _, node := range [...]int{to, t.from} {
		if after.emptiable(node) {
			return node
		}
	}
	return board.Nowhere
}

// undoneAnywhere spares a large cluster the look at each target, if the source could be emptied as it is.
func (t *trip) undoneAnywhere() *protection.Refusal {
	if !t.yieldsToKarpenter() || !t.goesByPresent() || !t.emptiableNow(t.from) {
		return nil
	}
	return t.wordUndone(t.from)
}

func (t *trip) goesByPresent() bool { return !t.exact && t.isLarge(len(t.Board.Nodes)) }

// emptiableNow judges a node without the move. In a large cluster the answer stands until the node itself
// changes, since moves between other nodes leave as much room free as there was.
func (t *trip) emptiableNow(node int) bool {
	notBefore := t.Board.Clock()
	if t.goesByPresent() {
		notBefore = t.Board.Version(node)
	}
	emptiable, known := t.memory.emptiable.get(node, notBefore)
	if !known {
		emptiable = hypothesis{Board: t.Board, from: board.Nowhere, to: board.Nowhere}.emptiable(node)
		t.memory.emptiable.put(node, emptiable)
	}
	return emptiable
}

func (t *trip) wordUndone(node int) *protection.Refusal {
	emptied := t.Board.Nodes[node]
	return protection.Refuse(v1alpha1.ReasonConflict,
		"Karpenter would undo the move: NodePool %s consolidates, and all that %s would then hold fits on other nodes",
		emptied.Labels[cluster.NodePoolLabel], emptied.Name)
}

// hypothesis is the board with one more move, or with none if pod is nil. Making that move on the board
// would outdate the trip that asks.
type hypothesis struct {
	*board.Board
	pod      *cluster.Pod
	from, to int
}

// placed is a pod that a hypothesis has on another node than the board has.
type placed struct {
	pod  *cluster.Pod
	node int
}

// emptiable reports whether Karpenter may disrupt a node, and would find room for all of its pods.
func (h hypothesis) emptiable(node int) bool {
	if h.Snapshot.Consolidator(h.Nodes[node].Node, h.Now) == nil {
		return false
	}
	pods := slices.DeleteFunc(slices.Clone(h.Residents(node)), func(pod *cluster.Pod) bool { return pod == h.pod })
	var elsewhere []placed
	if node == h.to {
		pods = append(pods, h.pod)
	} else if h.pod != nil {
		elsewhere = append(elsewhere, placed{h.pod, h.to})
	}
	if slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return h.Snapshot.StopsKarpenter(pod, h.Now) }) {
		return false
	}
	pods = slices.DeleteFunc(pods, (*cluster.Pod).PartOfNode)
	slices.SortStableFunc(pods, func(x, y *cluster.Pod) int { return cmp.Compare(h.Size(h.Asks(y)), h.Size(h.Asks(x))) })
	for _, pod := range pods {
		to := h.firstFit(pod, node, elsewhere)
		if to == board.Nowhere {
			return false
		}
		elsewhere = append(elsewhere, placed{pod, to})
	}
	return true
}

// firstFit returns the first node but the emptied one that could take a pod, or board.Nowhere.
func (h hypothesis) firstFit(pod *cluster.Pod, emptied int, elsewhere []placed) int {
	asks := h.Asks(pod)
	var admits func(node int) bool
	// Karpenter does not know which architectures an image has.
	for _, node := range h.Pool(pod, true).Nodes {
		if node == emptied || !h.Usable(node) || !h.hasRoom(node, asks, elsewhere) {
			continue
		}
		if admits == nil {
			admits = h.rulesOf(pod, emptied, elsewhere)
		}
		if admits(node) {
			return node
		}
	}
	return board.Nowhere
}

func (h hypothesis) hasRoom(node int, asks []int64, elsewhere []placed) bool {
	used, allocatable := h.Settled(node), h.Allocatable(node)
	if node == h.from {
		used = plus(used, h.Has(h.pod), -1)
	}
	fits := func() bool {
		for r, amount := range asks[:h.Requested] {
			if amount > 0 && used[r]+amount > allocatable[r] {
				return false
			}
		}
		return true
	}
	if !fits() {
		return false
	}
	for _, other := range elsewhere {
		if other.node == node {
			used = plus(used, h.Asks(other.pod), 1)
		}
	}
	return fits()
}

// rulesOf returns the test of a pod's required affinity, anti-affinity and spread, host ports and volumes.
func (h hypothesis) rulesOf(pod *cluster.Pod, emptied int, elsewhere []placed) func(node int) bool {
	at, rules, blockers := h.At(pod), h.Rules(pod), h.Blockers(pod)
	stays := func(other *cluster.Pod) bool { return other != h.pod && h.At(other) != emptied }
	outOfReach := func(int) bool { return false }
	if pod.HasClaim() {
		outOfReach = h.Sim.Probe(pod).Hopeless
	}
	return func(node int) bool {
		lonely := func(term board.Term) bool { return term.Lonely(at, node) }
		clashes := func(other placed) bool {
			return h.repels(placed{pod, node}, other) || h.repels(other, placed{pod, node})
		}
		return !rules.Skews(at, node) && !slices.ContainsFunc(rules.Required, lonely) && !slices.ContainsFunc(elsewhere, clashes) &&
			(blockers == nil || !slices.ContainsFunc(blockers(node), stays)) && !outOfReach(node)
	}
}

// repels reports whether the required anti-affinity of one pod objects to another.
func (h hypothesis) repels(one, other placed) bool {
	return slices.ContainsFunc(one.pod.Info.RequiredAntiAffinityTerms, func(term fwk.AffinityTerm) bool {
		return h.Topology(term.TopologyKey).Together(one.node, other.node) && h.Matches(term, other.pod)
	})
}
