package solver

import (
	"cmp"
	"slices"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// Looking at every node for every pod takes time with the square of the cluster. In a large pool a pod
// looks first at a shortlist: the head of a recent ranking, and a sample of the rest. The whole pool is
// the fallback, so no target is missed; at worst one is taken that is a little less good than the best.

const (
	// largePool is the size from which a pool has a ranking.
	largePool = 200
	// A shortlist is drawn from this many nodes of the ranking, and as many of the sample.
	shortlisted = 32
	// A ranking serves one pod for each so many of its nodes.
	nodesPerUse = 32
	// A survey keeps one site for each so many nodes.
	nodesPerSite = 4
	// stride is a prime, so that a sample comes round to every node.
	stride = 7919
)

type rankingKey struct {
	pool  *board.Pool
	tight bool
}

// ranking is a pool as one pod saw it, the best node first.
type ranking struct {
	nodes []rankedNode
	uses  int
	// next is where the next sample starts.
	next int
}

type rankedNode struct {
	node        int
	order, load float64
}

func (t *trip) rank(r *ranking, pool *board.Pool) {
	r.nodes, r.uses = r.nodes[:0], len(pool.Nodes)/nodesPerUse
	t.work += 5 * len(pool.Nodes)
	for _, node := range pool.Nodes {
		if !t.Request.Open(t.Board, node) {
			continue
		}
		c := t.candidate(node, t.order(node))
		if t.Board.Lacks(node, t.needs) >= 0 {
			c.load = goal.Never
		}
		r.nodes = append(r.nodes, rankedNode{node, c.order, c.load})
	}
	slices.SortFunc(r.nodes, func(a, b rankedNode) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.load, b.load), a.node-b.node)
	})
}

// shortlist returns some of the candidates of a large pool, or none. The list is valid until the next call.
func (t *trip) shortlist() []candidate {
	pool := t.pool(t.pod)
	if len(pool.Nodes) < largePool || t.from == board.Nowhere || t.style.chance != nil {
		return nil
	}
	key := rankingKey{pool, t.tight()}
	r := t.rankings[key]
	if r == nil {
		r = &ranking{}
		t.rankings[key] = r
	}
	if r.uses--; r.uses < 0 {
		t.rank(r, pool)
	}
	list, lowest, head := t.scratch[:0], goal.Never, 0
	consider := func(node int) {
		if c, ok := t.consider(node); ok {
			list, lowest = append(list, c), min(lowest, c.order)
		}
	}
	for ; head < len(r.nodes) && (head < shortlisted || r.nodes[head].order < lowest); head++ {
		consider(r.nodes[head].node)
	}
	for i := 0; i < shortlisted && head < len(r.nodes); i++ {
		if r.next = (r.next + stride) % len(r.nodes); r.next >= head {
			consider(r.nodes[r.next].node)
		}
	}
	t.scratch, t.work = list, t.work+head+shortlisted
	return list
}

// mayDoBetter reports whether a node outside the shortlist may spare a pod what this one would cost it.
func (t *trip) mayDoBetter(node int) bool {
	h := t.harm(node)
	return h.loss != board.Loss{} || h.setback > 0 || t.rules.SoftTaints(node)+t.rules.Regret(node) > 0 || t.rules.Attracted()
}

// siteKey is equal for Pending pods that would put the sites of a pool in about the same order.
type siteKey struct {
	pool     *board.Pool
	size     float64
	priority int32
	helpers  int
	waived   waiver
}

func (t *trip) siteKey(helpers int) siteKey {
	return siteKey{t.pool(t.pod), t.Board.Size(t.asks), corev1helpers.PodPriority(t.pod.Pod), helpers, t.waived}
}

// survey is the sites of a large pool as one Pending pod saw them, the nearest first.
type survey struct {
	nodes []int
	// clock is the board's at that time.
	clock int
}

func newSurvey(b *board.Board, sites []site) *survey {
	s := &survey{clock: b.Clock()}
	for _, site := range sites[:min(len(sites), len(b.Nodes)/nodesPerSite)] {
		s.nodes = append(s.nodes, site.node)
	}
	return s
}

// unchanged returns up to most of the first nodes, less those that a move has touched since. The survey may be nil.
func (s *survey) unchanged(b *board.Board, most int) []int {
	if s == nil {
		return nil
	}
	s.nodes = slices.DeleteFunc(s.nodes, func(node int) bool { return b.Version(node) > s.clock })
	return s.nodes[:min(len(s.nodes), most)]
}
