package goal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

var countsKind = &Kind{
	Name: v1alpha1.GoalPodCounts, build: newCounts, Subject: Nodes, CountsPods: true,
	Words: Words{
		Aim: countsAim, UnmetNodes: "Nodes with too many pods", Unmet: "too many pods", Met: "relieved",
		Idle: "Pod counts already meet the goal. To go by requests instead, use --high.",
	},
}

func countsAim(s *spec) string {
	var targets []string
	for _, target := range s.NodeTargets {
		where := &v1alpha1.Selector{MatchLabels: target.NodeSelector}
		targets = append(targets, plural(target.TargetPodsPerNode, "pod")+" on each node"+where.Phrase(" with "))
	}
	return cmp.Or(strings.Join(targets, "; "), "an even number of pods on each node")
}

// noTarget is the target of a node that the goal leaves alone.
const noTarget = -1

// counts brings the number of in-scope pods on each node to its target. A node's fill is its count
// over its target. Only a node that is over its target gives, and a pod goes only where it leaves
// the receiver at most at its target, or no fuller than the giver. So a surplus is shared in
// proportion, a shortage moves nothing more than it must, and no move swaps one imbalance for
// another. Even counts are the case of a target of one everywhere.
//
// Each pod over a node's target costs the fill that it brings the node to.
type counts struct {
	*Request
	target []int
	// known has each node's count, as of a version of the node.
	known []counted
	// emptiest has each pool's emptiest node, as of a time on the board's clock.
	emptiest map[*board.Pool]struct{ node, clock int }
}

type counted struct {
	count, version int
	residents      []*cluster.Pod
}

func newCounts(b *board.Board, r *Request) (Goal, error) {
	g := &counts{Request: r, target: make([]int, len(b.Nodes)), known: make([]counted, len(b.Nodes))}
	g.emptiest = map[*board.Pool]struct{ node, clock int }{}
	selectors := make([]labels.Selector, len(r.Spec.NodeTargets))
	for i, t := range r.Spec.NodeTargets {
		selectors[i] = labels.SelectorFromValidatedSet(t.NodeSelector.Set())
	}
	for node, n := range b.Nodes {
		g.known[node].version, g.target[node] = -1, 1
		first := slices.IndexFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(n.Labels)) })
		switch {
		case !r.Member[node], first < 0 && len(selectors) > 0:
			g.target[node] = noTarget
		case first >= 0:
			g.target[node] = int(r.Spec.NodeTargets[first].TargetPodsPerNode)
		}
		if g.target[node] > 0 && !b.Usable(node) {
			g.target[node] = noTarget // A node that is out of service gives only for a target of 0.
		}
	}
	return g, nil
}

// count looks only at the pods that have left or come. Residents keep their order.
func (g *counts) count(b *board.Board, node int) int {
	known := &g.known[node]
	if known.version == b.Version(node) {
		return known.count
	}
	arrived := b.Residents(node)
	for _, pod := range known.residents {
		if len(arrived) > 0 && arrived[0] == pod {
			arrived = arrived[1:]
		} else if g.Guard.InScope(pod) {
			known.count--
		}
	}
	for _, pod := range arrived {
		if g.Guard.InScope(pod) {
			known.count++
		}
	}
	known.version, known.residents = b.Version(node), b.Residents(node)
	return known.count
}

// forbidden is the fill of a node that is to have no pod: more than that of any other.
const forbidden = 1e6

// fill returns a node's count, changed by delta, over its target.
func (g *counts) fill(b *board.Board, node, delta int) float64 {
	if g.target[node] <= 0 {
		return forbidden
	}
	return float64(g.count(b, node)+delta) / float64(g.target[node])
}

// last returns the cost of a node's last pod, once its count is changed by delta.
func (g *counts) last(b *board.Board, node, delta int) float64 {
	if node == board.Nowhere || g.target[node] == noTarget || g.count(b, node)+delta <= g.target[node] {
		return 0
	}
	return g.fill(b, node, delta)
}

// ceiling returns the highest fill that a pod from this node may bring another to.
func (g *counts) ceiling(b *board.Board, from int) float64 { return max(1, g.fill(b, from, -1)) }

// wants reports whether a pool has a node that one more pod would leave at or under a fill.
func (g *counts) wants(b *board.Board, pool *board.Pool, ceiling float64) bool {
	emptiest, known := g.emptiest[pool]
	if len(pool.Nodes) > 0 && (!known || emptiest.clock != b.Clock() && g.fill(b, emptiest.node, 1) > ceiling) {
		emptiest.clock = b.Clock()
		emptiest.node = slices.MinFunc(pool.Nodes, func(x, y int) int { return cmp.Compare(g.fill(b, x, 1), g.fill(b, y, 1)) })
		g.emptiest[pool] = emptiest
	}
	return len(pool.Nodes) > 0 && g.fill(b, emptiest.node, 1) <= ceiling
}

func (g *counts) Violations(b *board.Board) (violations []Violation) {
	for node := range b.Nodes {
		wanted := func(pod *cluster.Pod) bool {
			return g.wants(b, g.Pool(b, pod), g.ceiling(b, node)) && !b.Away(pod) && g.Guard.InScope(pod)
		}
		if g.last(b, node, 0) > 0 && slices.ContainsFunc(b.Residents(node), wanted) {
			violations = append(violations, Violation{
				Shape: Stepwise{}, Node: node, Pods: func() []*cluster.Pod { return b.Staying(node) },
				Cost: func() float64 { return g.last(b, node, 0) },
				Why: func(_ *cluster.Pod, to int) string {
					return fmt.Sprintf("%d pods on the node, and %d on the target", g.count(b, node), g.count(b, to))
				},
			})
		}
	}
	return violations
}

var evenEnough = protection.Refuse(v1alpha1.ReasonNoBenefit, "no node that it could use is short of pods compared with its own")

func (g *counts) Price(b *board.Board, pod *cluster.Pod) Price {
	from := b.At(pod)
	if !g.Guard.InScope(pod) || from == board.Nowhere {
		return Price{Stay: evenEnough, Change: nothing}
	}
	relief, ceiling := g.last(b, from, 0), g.ceiling(b, from)
	p := Price{Unfit: "have their share of pods", Change: func(to int) float64 { return g.last(b, to, 1) - relief }}
	p.Order = func(to int) float64 {
		if fill := g.fill(b, to, 1); fill <= ceiling && fill != forbidden {
			return fill
		}
		return Never
	}
	p.CacheKey = ceiling
	if relief == 0 || g.target[from] != 0 && !g.wants(b, g.Pool(b, pod), ceiling) {
		p.Stay = evenEnough
	}
	return p
}
