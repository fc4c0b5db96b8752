package goal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

var loadKind = &Kind{
	Name: v1alpha1.GoalLoad, build: newLoad, Subject: Nodes, HasLine: true,
	thresholds: func(s *spec) []v1alpha1.Thresholds { return []v1alpha1.Thresholds{s.Load.High, s.Load.Low} },
	Words: Words{
		Aim: func(*spec) string { return "no node above {line}" }, Line: howLineIsDrawn,
		UnmetNodes: "Overloaded nodes", Unmet: "overloaded", Met: "relieved",
		Idle: "No node is above the line, and the fullest is at {fullest}. " +
			"Draw a lower line with --high, or even out pod counts with --even.",
		Remedies: map[v1alpha1.Reason]string{v1alpha1.ReasonNoTarget: "raise the line, or add nodes that the pods can use."},
	},
}

func howLineIsDrawn(s *spec) string {
	if len(s.Load.High) > 0 {
		return ""
	}
	return fmt.Sprintf(" (the mean plus %d points, and at least %d%%)", *s.Load.Tolerance, *s.Load.Floor)
}

// loadGoal brings nodes to or under the line. Its cost is what stands above the line, in nodes.
type loadGoal struct {
	*Request
	lines *Lines
	low   shares
	// passing has the nodes whose measured use has not been over the line for long enough.
	passing map[int]bool
}

func newLoad(b *board.Board, r *Request) (Goal, error) {
	g := &loadGoal{Request: r, lines: NewLines(b, r), passing: map[int]bool{}}
	if len(r.Spec.Load.Low) > 0 {
		g.low = r.sharesOf(b, r.Spec.Load.Low)
	}
	for node := 0; r.Spec.ByUsage() && node < len(b.Nodes); node++ {
		if r.Member[node] && g.lines.At(b, node).holds(b.Sustained(node), nil, b.Allocatable(node)) {
			g.passing[node] = true
		}
	}
	return g, nil
}

func (g *loadGoal) Violations(b *board.Board) (violations []Violation) {
	g.lines.redraw(b)
	for node := range b.Nodes {
		if g.cost(b, node, nil, 0) > 0 && !g.passing[node] {
			violations = append(violations, Violation{
				Node: node, Pods: func() []*cluster.Pod { return b.Staying(node) },
				Cost:  func() float64 { return g.cost(b, node, nil, 0) },
				Why:   func(*cluster.Pod, int) string { return g.why(b, node) },
				Shape: Excess(func(pods []*cluster.Pod) []int64 { return g.excess(b, node, pods) }),
			})
		}
	}
	slices.SortStableFunc(violations, func(x, y Violation) int { return cmp.Compare(b.LoadWith(y.Node, nil), b.LoadWith(x.Node, nil)) })
	return violations
}

// why names the resource that is furthest over the line.
func (g *loadGoal) why(b *board.Board, node int) string {
	line := func(r int) float64 { return g.lines.At(b, node)[g.Gauge(b, r)] }
	worst := 0
	for r := range b.Named {
		if g.Load(b, node, r)-line(r) > g.Load(b, node, worst)-line(worst) {
			worst = r
		}
	}
	return fmt.Sprintf("node at %s %s, over the line of %s", b.Resources[worst], percent(g.Load(b, node, worst)), percent(line(worst)))
}

// cost returns a node's excess once sign times a row is added.
func (g *loadGoal) cost(b *board.Board, node int, row []int64, sign int64) float64 {
	settled, allocatable := b.Settled(node), b.Allocatable(node)
	if !g.Member[node] || sign <= 0 && g.lines.floor.holds(settled, nil, allocatable) {
		return 0
	}
	return g.lines.At(b, node).excess(settled, row, sign, allocatable)
}

// excess measures from the lowest line of the pods.
func (g *loadGoal) excess(b *board.Board, node int, pods []*cluster.Pod) []int64 {
	var lowest line
	for _, pod := range pods {
		lowest = lowest.lower(g.lines.of(b, pod))
	}
	excess := make([]int64, len(b.Resources))
	for r, used := range b.Settled(node) {
		excess[r] = lowest.over(r, used, b.Allocatable(node)[r])
	}
	return excess
}

var (
	noRelief = protection.Refuse(v1alpha1.ReasonNoBenefit, "its node is not over the line on any resource that it requests")
	tooBrief = protection.Refuse(v1alpha1.ReasonNoBenefit, "its node has not been over the line for load.sustainedSeconds")
)

func (g *loadGoal) Price(b *board.Board, pod *cluster.Pod) Price {
	from, asks, own := b.At(pod), b.Asks(pod), g.lines.of(b, pod)
	var relief float64
	// A line that is drawn anew is another slice, so what was cached under the old one is not used.
	p := Price{Unfit: "would be over the line", Stay: noRelief, CacheKey: &own[0]}
	if from != board.Nowhere && g.Member[from] {
		has, settled, allocatable := b.Has(pod), b.Settled(from), b.Allocatable(from)
		relief = g.cost(b, from, nil, 0) - g.cost(b, from, has, -1)
		if relief > 0 && own.excess(settled, has, -1, allocatable) < own.excess(settled, nil, 0, allocatable) {
			p.Stay = nil
			if g.passing[from] {
				p.Stay = tooBrief
			}
		}
	}
	p.Change = func(to int) float64 {
		if !g.Member[to] {
			return -relief
		}
		return own.lower(g.lines.At(b, to)).excess(b.Settled(to), asks, 1, b.Allocatable(to)) - g.cost(b, to, nil, 0) - relief
	}
	// The target must end under the pod's line, and under that of the pods which are there.
	p.Order = func(to int) float64 {
		taken, allocatable := b.Taken(to), b.Allocatable(to)
		if g.low != nil && !g.low.exceed(taken, allocatable) || !g.lines.floor.holds(taken, asks, allocatable) &&
			(!g.lines.relative || !own.holds(taken, asks, allocatable) || !g.lines.At(b, to).holds(taken, asks, allocatable)) {
			return Never
		}
		// Whatever the line leaves out, measured use must stay within the node.
		for r := b.Requested; r < len(asks) && g.Spec.ByUsage(); r++ {
			if taken[r]+asks[r] > allocatable[r] {
				return Never
			}
		}
		return 0
	}
	p.Limit = func(node int) []int64 {
		limit, lowest := slices.Clone(b.Allocatable(node)), own.lower(g.lines.At(b, node))
		for r, allocatable := range limit {
			limit[r] -= lowest.over(r, allocatable, allocatable)
		}
		if !g.Spec.ByUsage() {
			return limit[:b.Requested]
		}
		return limit
	}
	if g.low != nil {
		p.Unfit += " or are not under the low line"
	}
	return p
}
