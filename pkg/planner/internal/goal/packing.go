package goal

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

var packingKind = &Kind{
	Name: v1alpha1.GoalDrain, build: newPacking, Subject: Nodes, Empties: true, ClosesNodes: true, Packs: true,
	thresholds: func(s *spec) []v1alpha1.Thresholds { return []v1alpha1.Thresholds{s.Drain.Below} },
	Words:      emptyingWords("Nodes in use", "No node that could be removed is under --below on every resource; nodes shows their load."),
}

const (
	// smallestCoin is the least difference in price that outweighs any difference in load.
	smallestCoin = 1e-4
	// moveShare is what a move is taken to cost, as a share of the median price of a node. So of two
	// plans, one with 20 more moves must save a tenth of such a node more.
	moveShare = 0.005
	// leastPerMove is the least that emptying a node must save per hour for each move: a cent for two dozen.
	leastPerMove = 0.01 / 24
	// lastResort ranks a target after all that a price could.
	lastResort = 1e12
)

// packing empties the nodes that are under a line onto others in use. Its cost is the nodes in use.
type packing struct {
	emptying
	inUse []bool // before the plan
	// going are the idle nodes, and those that the run has chosen.
	going []int
	// typical is the median price of a node in use, or 0 if none has a price.
	typical float64
}

func newPacking(b *board.Board, r *Request) (Goal, error) {
	g, below := &packing{inUse: make([]bool, len(b.Nodes))}, r.sharesOf(b, r.Spec.Drain.Below)
	var prices []float64
	for node := range b.Nodes {
		g.inUse[node] = b.InUse(node)
		if g.inUse[node] && b.HourlyRate(node) > 0 {
			prices = append(prices, b.HourlyRate(node))
		}
	}
	if len(prices) > 0 {
		slices.Sort(prices)
		g.typical = prices[(len(prices)-1)/2]
	}
	chosen, filled := r.soFar(b)
	var err error
	g.emptying, err = newEmptying(b, r, func(node int) bool {
		allocatable := b.Allocatable(node)
		for r, share := range below {
			if share != Never && allocatable[r] == 0 {
				return false // It is not at 0% of a resource that it lacks.
			}
		}
		// Emptying a node that no autoscaler will remove would save nothing.
		return removable(b, node) && g.inUse[node] && !filled.Has(b.Nodes[node].Name) && below.exceed(b.Settled(node), allocatable)
	})
	if err != nil {
		return nil, err
	}
	for node, n := range b.Nodes {
		g.idle[node] = g.aboutToGo(b, node)
		if g.idle[node] || chosen.Has(n.Name) && g.due(b, node) {
			g.going = append(g.going, node)
		}
	}
	return g, nil
}

// soFar returns the nodes that the open run, or its reviewed plan, has chosen to empty, and those that it has moved pods to.
func (r *Request) soFar(b *board.Board) (chosen, filled sets.Set[string]) {
	chosen, filled = sets.New[string](), sets.New[string]()
	request := b.Snapshot.Request(r.Run.Name)
	if request != nil && request.UID == r.Run.UID && request.Status.RunCount == r.Run.Run {
		chosen.Insert(request.Status.NodesToEmpty...)
	}
	if r.Spec.Plan != nil {
		for _, move := range r.Spec.Plan.Moves {
			if move.ClearsWayFor == "" {
				chosen.Insert(move.From)
			}
		}
	}
	for _, move := range b.Snapshot.Moves {
		if move.MadeBy(r.Run) && move.Status.EvictedAt != nil {
			filled.Insert(move.Spec.TargetNode)
		}
	}
	return chosen, filled
}

func (g *packing) Going() []int { return g.going }

func (g *packing) Takes(b *board.Board, node int) bool { return g.accepts(node) && g.Open(b, node) }

func (g *packing) accepts(node int) bool { return g.to[node] && !g.young[node] && g.inUse[node] }

func (g *packing) Dispensable(b *board.Board) int {
	return int(g.inService(b) - g.Spec.Drain.KeepNodes)
}

// due reports whether a node is still to be emptied. It is not once it takes a pod.
func (g *packing) due(b *board.Board, node int) bool {
	return g.selected[node] && (!b.Receiving(node) || g.underway(node))
}

func (g *packing) Violations(b *board.Board) []Violation {
	violations := g.violations(b, func(node int) bool { return g.due(b, node) })
	for _, v := range violations {
		terms, hourly, moves := v.Drain(), b.HourlyRate(v.Node), len(b.Tenants(v.Node))
		terms.Worth = g.worth(b, v.Node, moves)
		if terms.Bar == nil && !terms.Underway && hourly > 0 && hourly <= leastPerMove*float64(moves) {
			terms.Bar = protection.Refuse(v1alpha1.ReasonNoBenefit, "emptying the node would take %d moves to save %g an hour", moves, hourly)
		}
	}
	return violations
}

// worth is a node's price in typical nodes, less what its moves cost. It is always above 0, and of two
// nodes that are otherwise alike, the less loaded is worth a trifle more.
func (g *packing) worth(b *board.Board, node, moves int) float64 {
	saved := 1.0
	if g.typical > 0 {
		saved = max(b.HourlyRate(node)/g.typical, moveShare)
	}
	// The moves take up to half of the price in full, and ever less of the rest.
	cost := moveShare * float64(moves)
	left := saved - cost
	if cost > saved/2 {
		left = saved * saved / (4 * cost)
	}
	return left * (1 - 1e-5*min(b.LoadWith(node, nil), 1))
}

func (g *packing) Price(b *board.Board, pod *cluster.Pod) Price {
	from, asks := b.At(pod), b.Asks(pod)
	p := g.price(b, from)
	p.Tight, p.Unfit = true, "are empty, "+p.Unfit
	last := from != board.Nowhere && !slices.ContainsFunc(b.Residents(from), func(other *cluster.Pod) bool {
		return other != pod && !other.PartOfNode()
	})
	p.Change = func(to int) float64 { return one(g.Member[to] && !b.InUse(to)) - one(last && g.Member[from]) }
	p.Order = func(to int) float64 {
		switch {
		case !g.accepts(to):
			return Never
		case !g.due(b, to):
			return 0
		}
		// Only if no other will do is a node given up that could still go: the cheapest, and then the
		// fullest. One that was chosen comes last.
		return 2 + one(b.Going(to))*lastResort + b.HourlyRate(to)/smallestCoin - min(b.LoadWith(to, asks), 1)
	}
	return p
}
