package goal

import (
	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
)

var drainKind = &Kind{
	Name: v1alpha1.GoalDrain, build: newDrain, Subject: Nodes, Empties: true, ClosesNodes: true,
	asked: func(s *spec) bool { return len(s.Drain.Below) == 0 },
	Words: emptyingWords("", "No node in service matches --drain; compare it with kubectl get nodes --show-labels."),
}

// drain empties the from nodes, each whole or not at all. Its cost is the pods on them.
type drain struct{ emptying }

func newDrain(b *board.Board, r *Request) (Goal, error) {
	e, err := newEmptying(b, r, func(int) bool { return true })
	if err != nil {
		return nil, err
	}
	for node, from := range e.from {
		e.to[node] = e.to[node] && !from
		e.idle[node] = from && e.aboutToGo(b, node)
	}
	return &drain{e}, nil
}

func (g *drain) Going() []int { return marked(g.selected) }

func (g *drain) Violations(b *board.Board) []Violation {
	violations := g.violations(b, func(node int) bool { return g.selected[node] })
	for _, v := range violations {
		// The evictor leaves a node that has a mark of its own as it is.
		v.Drain().Discouraged = g.Spec.Drain.DiscourageOthers && g.marks[v.Node].Phase == ""
	}
	return violations
}

func (g *drain) Price(b *board.Board, pod *cluster.Pod) Price {
	from := b.At(pod)
	p, relief := g.price(b, from), one(from != board.Nowhere && g.from[from])
	p.Change = func(to int) float64 { return one(g.from[to]) - relief }
	p.Order = func(to int) float64 { return onlyIf(g.to[to] && !g.young[to]) }
	return p
}
