package planner

import (
	"context"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// A batch is picked from this many planned moves at least, and this many for each of its places.
const minLookahead, lookaheadPerPlace = 200, 4

// Batch is the part of a plan that can start now.
type Batch struct {
	// Plan may be only the start of the whole plan. Then it has just Moves and Drains.
	Plan    Plan
	Partial bool
	// Moves are valid in any order: none counts on room that another frees, and none changes where
	// another's pod may run.
	Moves []Move
	// Unmet counts the nodes whose goal is unmet now, and Buffer is the free share of the nodes now.
	Unmet  int
	Buffer v1alpha1.Buffer
}

// NextBatch plans on the snapshot, and picks the first moves that the batch size and the caps allow.
func NextBatch(ctx context.Context, in Input, caps protection.Caps) (Batch, error) {
	return withGoal(ctx, in, nil, func(g goal) Batch {
		b := g.position()
		now, places := b.fork(), int(*b.spec.BatchSize)
		b.lookahead = max(minLookahead, lookaheadPerPlace*min(places, caps.InFlight))
		batch := Batch{Buffer: b.buffer()}
		solved := g.solve()
		if batch.Partial = solved.position().done(); batch.Partial {
			batch.Plan = Plan{Moves: solved.position().plannedMoves(), Drains: drainsOf(solved)}
		} else {
			batch.Plan = conclude(solved)
		}
		batch.Unmet = batch.Plan.Unmet
		if steps := solved.position().moves; len(steps) > 0 {
			present, _ := newGoal(now) // It was built from the same spec a moment ago.
			batch.Unmet = len(unmetNodes(present))
			batch.Moves = pick(present, steps, places, caps)
		}
		return batch
	})
}

// pick puts each move that it takes on the board as an open one, whose pod keeps its room.
func pick(g goal, steps []step, places int, caps protection.Caps) (moves []Move) {
	b := g.position()
	var picked, inFlight []*cluster.Pod
	for _, move := range b.Snapshot.OpenMoves {
		for _, pod := range []*cluster.Pod{b.Snapshot.SubjectOf(move), b.Snapshot.ReplacementOf(move)} {
			if pod != nil {
				inFlight = append(inFlight, pod)
			}
		}
	}
	for _, s := range steps {
		entangled := func(other *cluster.Pod) bool { return simulator.Entangled(s.pod, other) }
		if caps.Check(b.Snapshot, s.pod, picked) != nil || slices.ContainsFunc(inFlight, entangled) || vet(g, s.pod, s.to) != nil {
			continue
		}
		b.leave(s.pod)
		b.expect(s.pod, s.to)
		g.moved(s.from, s.to)
		picked, inFlight = append(picked, s.pod), append(inFlight, s.pod)
		if moves = append(moves, Move{Pod: s.pod, To: b.nodes[s.to].Name}); len(moves) == places {
			break
		}
	}
	return moves
}

func drainsOf(g goal) []Drain {
	if d, ok := g.(*drainGoal); ok {
		return d.drains
	}
	return nil
}
