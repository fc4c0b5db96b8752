package goal

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
)

// line is the share of each resource above which a node is overloaded.
type line = shares

// limit returns the most of a resource that a node may have in use. The nudge keeps 70% of 4000
// from rounding down to 2799.
func (l line) limit(r int, allocatable int64) float64 {
	if l[r] == Never {
		return Never
	}
	return l[r] * float64(allocatable) * (1 + 1e-12)
}

// holds reports whether used plus asks, which may be nil, is at or under the line on every resource.
func (l line) holds(used, asks, allocatable []int64) bool {
	for r, amount := range used {
		if asks != nil {
			amount += asks[r]
		}
		if amount > 0 && float64(amount) > l.limit(r, allocatable[r]) {
			return false
		}
	}
	return true
}

// over returns how much of a resource must leave for used to be at the line.
func (l line) over(r int, used, allocatable int64) int64 {
	if limit := l.limit(r, allocatable); float64(used) > limit && allocatable > 0 {
		return used - int64(limit)
	}
	return 0
}

// excess returns what stands above the line, in nodes, once sign times a row, which may be nil, is added.
func (l line) excess(used, row []int64, sign int64, allocatable []int64) (sum float64) {
	for r, amount := range used {
		if row != nil {
			amount += sign * row[r]
		}
		sum += load.Share(l.over(r, amount, allocatable[r]), allocatable[r])
	}
	return sum
}

// lower returns the line that a node must be under to be under both.
func (l line) lower(other line) line {
	if l == nil || &l[0] == &other[0] {
		return other
	}
	lowest := slices.Clone(l)
	for r := range lowest {
		lowest[r] = min(l[r], other[r])
	}
	return lowest
}

// Lines draws a load request's line. Without high, it depends on the nodes that a pod could use.
type Lines struct {
	request *Request
	// floor is the lowest that any pod's line can be. With high it is every pod's line.
	floor    line
	relative bool

	epoch  int
	byPool map[*board.Pool]line
	byNode []nodeLine
}

type nodeLine struct {
	line    line
	version int
}

// NewLines returns the lines of a request with a load goal.
func NewLines(b *board.Board, r *Request) *Lines {
	l := &Lines{request: r, floor: r.sharesOf(b, r.Spec.Load.High), relative: len(r.Spec.Load.High) == 0}
	if l.relative {
		for i := range board.Basics {
			l.floor[r.Gauge(b, i)] = float64(*r.Spec.Load.Floor) / 100
		}
	}
	l.redraw(b)
	return l
}

// redraw forgets the means. Moves within a pool leave its mean as it is, but pools overlap.
func (l *Lines) redraw(b *board.Board) {
	if l.relative {
		l.epoch, l.byPool, l.byNode = b.Epoch(), map[*board.Pool]line{}, make([]nodeLine, len(b.Nodes))
	}
}

func (l *Lines) of(b *board.Board, pod *cluster.Pod) line {
	if !l.relative {
		return l.floor
	}
	return l.above(b, l.request.Pool(b, pod))
}

// above returns the line over the mean of a pool's schedulable nodes or, if it has none, of all.
func (l *Lines) above(b *board.Board, pool *board.Pool) line {
	if l.epoch != b.Epoch() {
		l.redraw(b)
	}
	if drawn := l.byPool[pool]; drawn != nil {
		return drawn
	}
	drawn := slices.Clone(l.floor)
	open := func(node int) bool { return l.request.Open(b, node) }
	for resource := range board.Basics {
		r := l.request.Gauge(b, resource)
		if mean, found := b.Mean(pool.Nodes, open, r); found {
			drawn[r] = min(max(drawn[r], mean+float64(*l.request.Spec.Load.Tolerance)/100), 1)
		} else if pool != b.Everything {
			drawn[r] = l.above(b, b.Everything)[r]
		}
	}
	l.byPool[pool] = drawn
	return drawn
}

// At returns the line that a node is judged by: the lowest among its in-scope pods or, if it has
// none, among its other pods.
func (l *Lines) At(b *board.Board, node int) line {
	if !l.relative {
		return l.floor
	}
	if known := l.byNode[node]; known.line != nil && known.version == b.Version(node) && l.epoch == b.Epoch() {
		return known.line
	}
	var inScope, others line
	var counted []*board.Pool
	var latest *cluster.Pod
	for _, pod := range b.Residents(node) {
		if latest != nil && b.PlainlyOnePool(pod, latest) {
			continue
		}
		pool := l.request.Pool(b, pod)
		switch {
		case slices.Contains(counted, pool), pod.PartOfNode():
		case l.request.Guard.InScope(pod):
			inScope, counted, latest = inScope.lower(l.above(b, pool)), append(counted, pool), pod
		case inScope == nil:
			others = others.lower(l.above(b, pool))
		}
	}
	if inScope == nil {
		inScope = others
	}
	if inScope == nil {
		inScope = l.above(b, b.Everything)
	}
	l.byNode[node] = nodeLine{inScope, b.Version(node)}
	return inScope
}
