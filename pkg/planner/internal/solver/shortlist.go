package solver

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// Looking at every node for every pod takes time with the square of the cluster. In a large pool a pod
// looks first at a shortlist: the head of a recent ranking, and a sample of the rest. The whole pool is
// the fallback, so no target is missed; at worst one is taken that is a little less good than the best.

const (
	// large is the number of nodes, or of pods in a spread, from which the shortcuts for size are taken.
	large = 200
	// A shortlist is drawn from this many nodes of the ranking, and as many of the sample.
	shortlisted = 32
	// A ranking serves one pod for each so many of its nodes.
	nodesPerUse = 32
	// stride is a prime, so that a sample comes round to every node.
	stride = 7919
)

func (s *Solver) isLarge(count int) bool { return count >= large && !s.Board.NoShortcuts }

type rankingKey struct {
	pool    *board.Pool
	fullest bool
}

// ranking is a pool as one pod saw it, the best node first.
type ranking struct {
	nodes []option
	uses  int
	// next is where the next sample starts.
	next int
}

// ranking returns one that is recent enough to be used once more.
func (t *trip) ranking() *ranking {
	key := rankingKey{t.pool, t.prefersFullest()}
	r, known := t.memory.rankings.get(key, anyTime)
	if !known {
		r = &ranking{}
		t.memory.rankings.put(key, r)
	}
	if r.uses > 0 {
		r.uses--
		return r
	}
	r.nodes, r.uses = r.nodes[:0], len(t.pool.Nodes)/nodesPerUse
	t.spend(5 * len(t.pool.Nodes))
	for _, node := range t.pool.Nodes {
		if !t.Request.Open(t.Board, node) {
			continue
		}
		o := t.option(node, t.rank(node))
		if t.lacks(node) >= 0 {
			o.load = goal.Never
		}
		r.nodes = append(r.nodes, o)
	}
	slices.SortFunc(r.nodes, option.compare)
	return r
}

// shortlist returns some of the options of a large pool, or none. The list is valid until the next call.
func (t *trip) shortlist() []option {
	if !t.isLarge(len(t.pool.Nodes)) || t.from == board.Nowhere || t.random != nil {
		return nil
	}
	r, options, lowest, head := t.ranking(), t.memory.scratch[:0], goal.Never, 0
	for ; head < len(r.nodes) && (head < shortlisted || r.nodes[head].rank < lowest); head++ {
		options = t.consider(options, r.nodes[head].node)
		if len(options) > 0 {
			lowest = min(lowest, options[len(options)-1].rank)
		}
	}
	for i := 0; i < shortlisted && head < len(r.nodes); i++ {
		r.next = (r.next + stride) % len(r.nodes)
		if r.next >= head {
			options = t.consider(options, r.nodes[r.next].node)
		}
	}
	t.memory.scratch = options
	t.spend(head + shortlisted)
	return options
}

// mayDoBetter reports whether a node outside the shortlist may spare a pod what this one would cost it.
func (t *trip) mayDoBetter(node int) bool {
	h, rules := t.harm(node), t.rules()
	return h.loss != board.Loss{} || h.setback > 0 || rules.SoftTaints(node)+rules.Regret(node) > 0 || rules.Attracted()
}
