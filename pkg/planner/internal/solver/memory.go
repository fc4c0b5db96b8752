package solver

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// memory is all that the solver keeps to save time. Nothing ever clears it. Each entry has the board's
// clock from when it was stored, and its reader says which changes since then would make it stale.
type memory struct {
	// These depend on the snapshot alone.
	permits cache[*cluster.Pod, permit]
	qos     cache[fwk.Resource, int]
	// witnesses have a place in the pool of a node that could take a pod of the class, or board.Nowhere.
	witnesses cache[class, int]
	// explanations say why a class has no target, and strays why it might land badly.
	explanations cache[explanationKey, *protection.Refusal]
	strays       cache[class, *protection.Refusal]
	// unplaced has the verdicts on Pending pods that get no room.
	unplaced cache[cluster.Class, Placement]
	freeable cache[freeableKey, freeable]
	// emptiable has the nodes that Karpenter could consolidate.
	emptiable cache[int, bool]
	// These only say which nodes to look at first. Each is checked when it is looked at.
	rankings cache[rankingKey, *ranking]
	nearest  cache[nearestKey, []int]
	// scratch is reused for the list of one trip's options.
	scratch []option
}

func newMemory(b *board.Board) (m memory) {
	m.permits.board, m.qos.board, m.witnesses.board, m.explanations.board, m.strays.board = b, b, b, b, b
	m.unplaced.board, m.freeable.board, m.rankings.board, m.nearest.board, m.emptiable.board = b, b, b, b, b
	return m
}

// cache stores nothing on a board that takes no shortcuts.
type cache[K comparable, V any] struct {
	board   *board.Board
	entries map[K]entry[V]
}

type entry[V any] struct {
	value V
	clock int
}

// anyTime accepts an entry however old it is.
const anyTime = 0

func (c *cache[K, V]) put(key K, value V) {
	if c.board.NoShortcuts {
		return
	}
	if c.entries == nil {
		c.entries = map[K]entry[V]{}
	}
	c.entries[key] = entry[V]{value, c.board.Clock()}
}

// get returns a value unless it was stored before a time on the board's clock, such as a node's version.
func (c *cache[K, V]) get(key K, notBefore int) (value V, found bool) {
	e, found := c.entries[key]
	if !found || e.clock < notBefore {
		return value, false
	}
	return e.value, true
}

// getWithChanges returns a value of any age, and the nodes that have changed since it was stored.
func (c *cache[K, V]) getWithChanges(key K) (value V, changed []int, found bool) {
	e, found := c.entries[key]
	return e.value, c.board.ChangedSince(e.clock), found
}

// class is equal for pods that have room, and would serve the goal, on the same nodes.
type class struct {
	pool        *board.Pool
	cpu, memory int64
	price       any
	// rules narrows it to the pods with these rules, unless it is nil.
	rules *board.Rules
}

// class returns false if more than a class decides which nodes arithmetic accepts for the pod.
func (t *trip) class() (_ class, ok bool) {
	ok = t.price.CacheKey != nil && t.helps == nil && len(t.reserved) == 0 && len(t.companions) == 0 && !t.inPlace &&
		!slices.ContainsFunc(t.asks[board.Basics:], func(amount int64) bool { return amount > 0 })
	return class{pool: t.pool, cpu: t.asks[board.CPU], memory: t.asks[board.Memory], price: t.price.CacheKey}, ok
}

// classHasNoTarget reports whether arithmetic, or anti-affinity by node, rules out every node for the pod's class.
func (t *trip) classHasNoTarget() bool {
	class, ok := t.class()
	if !ok {
		return false
	}
	witness := t.witness(class, 0)
	if witness != board.Nowhere && len(t.pod.Info.RequiredAntiAffinityTerms) > 0 && t.rules().RepelsByNode() {
		class.rules = t.rules()
		witness = t.witness(class, witness)
	}
	return witness == board.Nowhere
}

// witness returns a place in the pool of a node that could take a pod of the class, or board.Nowhere. It
// starts at the last one that it found. If it found none, only a node that has changed since can be one.
func (t *trip) witness(c class, start int) int {
	accepts := func(node int) bool {
		return t.judge(node, isOpen|servesGoal|hasRoom).passed() && (c.rules == nil || !c.rules.Forbid(board.Nowhere, node))
	}
	nodes := c.pool.Nodes
	last, changed, known := t.memory.witnesses.getWithChanges(c)
	if known && last == board.Nowhere && len(changed) < len(nodes) && !slices.ContainsFunc(changed, accepts) {
		nodes = nil
	} else if known && last != board.Nowhere {
		start = last
	}
	found := board.Nowhere
	for i := 0; i < len(nodes) && found == board.Nowhere; i++ {
		place := (start + i) % len(nodes)
		if accepts(nodes[place]) {
			found = place
		}
	}
	t.memory.witnesses.put(c, found)
	return found
}
