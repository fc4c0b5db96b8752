package planner

import (
	"context"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/dispatch"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// A batch is picked from this many planned moves at least, and this many for each of its places.
const minLookahead, lookaheadPerPlace = 200, 4

// Batch is the part of a plan that can start now.
type Batch struct {
	// Plan may be only the start of the whole plan. Then it has just Moves, Drains, Pending and Unread.
	Plan    Plan
	Partial bool
	// Moves are valid in any order, and beside those that are open: none counts on room that another
	// frees, or on where another's pod is.
	Moves []Move
	// Unmet counts the nodes whose goal is unmet now, or the pods that wait for room. Buffer is the free
	// share of the nodes now.
	Unmet  int
	Buffer v1alpha1.Buffer
}

// NextBatch plans on the snapshot, and picks the first moves that the caps allow. It fills what the
// request's open moves leave of its batch size.
func NextBatch(ctx context.Context, in Input, caps protection.Caps) (Batch, error) {
	return ask(ctx, in, nil, func(s *solver.Solver) Batch {
		now, slots := s.Board.Mark(), int(*s.Request.Spec.BatchSize)
		s.Lookahead = max(minLookahead, lookaheadPerPlace*min(slots, caps.InFlight))
		batch := Batch{Buffer: s.Request.Buffer(s.Board)}
		s.Solve()
		if batch.Partial = s.Stopped(); batch.Partial {
			batch.Plan = planOf(s)
		} else {
			batch.Plan = conclude(s)
		}
		if batch.Unmet = batch.Plan.Unmet + len(batch.Plan.Pending); len(s.Moves()) == 0 {
			return batch
		}
		commands := s.Commands()
		s.Restart(now)
		batch.Unmet = len(unmetNodes(s)) + len(batch.Plan.Pending)
		for _, move := range in.Snapshot.OpenMoves {
			if move.Status.Request.UID == s.Request.Run.UID {
				slots--
			}
		}
		batch.Moves = movesOf(s, dispatch.Pick(s, commands, slots, caps))
		return batch
	})
}
