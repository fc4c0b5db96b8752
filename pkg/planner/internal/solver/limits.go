package solver

import (
	"math"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// limits counts a run's moves, made and planned, against spec.limits.
type limits struct {
	v1alpha1.Limits
	total               int32
	byNode, byNamespace map[string]int32
}

func newLimits(p Problem) limits {
	l := limits{Limits: p.Request.Spec.Limits, byNode: map[string]int32{}, byNamespace: map[string]int32{}}
	for _, move := range p.Made {
		l.count(move.Namespace, move.Status.Subject.Node, 1)
	}
	return l
}

// left returns how many more moves the run may make.
func (l *limits) left() int {
	if l.MovesPerRun == nil {
		return math.MaxInt
	}
	return int(*l.MovesPerRun - l.total)
}

func (l *limits) count(namespace, node string, moves int32) {
	l.total += moves
	l.byNode[node] += moves
	l.byNamespace[namespace] += moves
}

// check returns a refusal if one more move, of this pod, would pass a limit.
func (l *limits) check(pod *cluster.Pod) *protection.Refusal {
	for _, c := range [...]struct {
		field string
		limit *int32
		moves int32
	}{
		{"movesPerRun", l.MovesPerRun, l.total},
		{"movesPerNode", l.MovesPerNode, l.byNode[pod.Spec.NodeName]},
		{"movesPerNamespace", l.MovesPerNamespace, l.byNamespace[pod.Namespace]},
	} {
		if c.limit != nil && c.moves >= *c.limit {
			return protection.Refuse(v1alpha1.ReasonMoveLimit, "it would exceed limits.%s, which is %d", c.field, *c.limit)
		}
	}
	return nil
}
