package goal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
)

var evacuationKind = &Kind{
	Name: v1alpha1.GoalDrain, build: newEvacuation, Subject: Nodes, Empties: true, Urgent: true,
	asked: (*spec).Evacuates,
	Words: emptyingWords("", "No selected node with pods carries an interruption taint. To empty a node without one, use --drain alone."),
}

// evacuation moves what it can off the nodes that are being taken away. Its cost is the pods on them.
type evacuation struct {
	selection
	threatened []bool
}

func newEvacuation(b *board.Board, r *Request) (Goal, error) {
	s, err := newSelection(b, r)
	if err != nil {
		return nil, err
	}
	g := &evacuation{s, make([]bool, len(b.Nodes))}
	for node, n := range b.Nodes {
		g.threatened[node] = s.from[node] && cluster.Threatened(n.Node, r.Spec.Drain.Evacuate)
	}
	return g, nil
}

func (g *evacuation) Violations(b *board.Board) (violations []Violation) {
	for node, threatened := range g.threatened {
		if threatened && len(b.Tenants(node)) > 0 {
			why := "node interrupted"
			if n := b.Nodes[node]; n.Spec.Unschedulable && !cluster.Departing(n.Node) {
				why = "node cordoned"
			}
			violations = append(violations, Violation{
				Shape: Stepwise{}, Node: node, Pods: func() []*cluster.Pod { return b.Tenants(node) },
				Cost: func() float64 { return float64(len(b.Tenants(node))) },
				Why:  func(*cluster.Pod, int) string { return why },
			})
		}
	}
	return violations
}

func (g *evacuation) Price(b *board.Board, pod *cluster.Pod) Price {
	from := b.At(pod)
	p := Price{Unfit: "are not where the drain sends pods", Overrides: true, CacheKey: true, Empties: from != board.Nowhere && g.threatened[from]}
	// A node that is evacuated only for its cordon will still be there later.
	forCordons, home := slices.Equal(g.Spec.Drain.Evacuate.Taints, []v1alpha1.Key{corev1.TaintNodeUnschedulable}), b.Home(pod)
	p.CanWait = forCordons && home != board.Nowhere && !cluster.Departing(b.Nodes[home].Node)
	relief := one(p.Empties)
	if !p.Empties {
		p.Stay = notDrained
	}
	p.Change = func(to int) float64 { return one(g.threatened[to]) - relief }
	p.Order = func(to int) float64 { return onlyIf(g.to[to] && !g.threatened[to]) }
	return p
}
