// Package dispatch picks the moves of a plan that can start now: those whose commands wait for no other,
// as far as the caps allow. They are valid in any order, and beside the moves that are open.
package dispatch

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

type dispatcher struct {
	*solver.Solver
	caps    protection.Caps
	started []solver.Move
	pods    []*cluster.Pod // of started
}

// Slots is what a request may start now.
type Slots struct {
	protection.Caps
	// Free is how many moves it may add to its open ones.
	Free int
	// Barred are the controllers none of whose pods may start to move.
	Barred sets.Set[types.UID]
}

// candidate is a move that waits for no other. turn counts the moves that leave its node before it.
type candidate struct {
	solver.Move
	command solver.Command
	turn    int
}

// Pick returns the moves for the free slots. The Solver must have made none, and gets them as open moves.
func Pick(s *solver.Solver, commands []solver.Command, slots Slots) []solver.Move {
	leaving := map[int]int{}
	for _, flight := range s.Board.Flights {
		leaving[flight.From]++
	}
	var candidates []candidate
	for _, command := range commands {
		for _, move := range command.Moves {
			// A command that has ended is in no fresh plan, so all of After are still to come.
			if len(command.After) == 0 && !slots.Barred.Has(move.Pod.ControllerUID()) {
				candidates = append(candidates, candidate{move, command, leaving[move.From]})
				leaving[move.From]++
			}
		}
	}
	if s.Request.Kind.Urgent {
		// Every node's time is running out, so they take turns.
		slices.SortStableFunc(candidates, func(a, b candidate) int { return a.turn - b.turn })
	}
	d := &dispatcher{Solver: s, caps: slots.Caps}
	for i := 0; i < len(candidates) && len(d.started) < slots.Free; i++ {
		d.try(candidates[i].Move, candidates[i].command)
	}
	return d.started
}

// try starts a move, and with it those of the pods that share its volume, even past the free slots.
func (d *dispatcher) try(move solver.Move, command solver.Command) {
	if d.Board.Away(move.Pod) || d.capped(move, d.pods) || !d.commutes(move) {
		return
	}
	companions, refusal := d.Check(move, false)
	if refusal != nil {
		return
	}
	group, pods := []solver.Move{move}, append(slices.Clip(d.pods), move.Pod)
	for _, other := range command.Moves {
		if slices.Contains(companions, other.Pod) && !d.capped(other, pods) {
			group, pods = append(group, other), append(pods, other.Pod)
		}
	}
	if len(group) <= len(companions) {
		return
	}
	for _, m := range group {
		d.Start(m)
	}
	d.started, d.pods = append(d.started, group...), pods
}

func (d *dispatcher) capped(move solver.Move, beside []*cluster.Pod) bool {
	return d.caps.Check(d.Board.Snapshot, move.Pod, move.Order, beside) != nil
}

// commutes reports whether a move and those under way are valid whichever ends first. Room and
// anti-affinity need no thought: both a pod and its replacement count until the move has ended.
func (d *dispatcher) commutes(move solver.Move) bool {
	flights := []board.Flight{{Pod: move.Pod, From: move.From, To: move.To}}
	for _, f := range d.Board.Flights {
		if !simulator.Entangled(move.Pod, f.Pod) {
			continue
		}
		if len(move.Pod.Info.RequiredAffinityTerms)+len(f.Pod.Info.RequiredAffinityTerms) > 0 {
			return false
		}
		// A pod that starts first counts twice in a spread until its move has ended.
		if move.StartsFirst() && slices.ContainsFunc(d.Board.Rules(move.Pod).Spreads, func(s board.Spread) bool { return s.Hard }) {
			return false
		}
		if !f.Landed {
			flights = append(flights, f)
		}
	}
	if len(flights) == 1 {
		return true
	}
	for i, f := range flights {
		for _, spread := range d.Board.Rules(f.Pod).Spreads {
			if spread.Hard && !d.spreadHolds(spread, flights, i) {
				return false
			}
		}
	}
	return true
}

// spreadHolds reports whether one flight passes a hard constraint in the worst order: after the others'
// pods have left every other domain and their replacements have come to its own, and before the reverse.
func (d *dispatcher) spreadHolds(spread board.Spread, flights []board.Flight, own int) bool {
	me := flights[own]
	count, lost := spread.At(me.To), map[int]int{}
	for i, f := range flights {
		// The tally has every flight but the first at its end.
		done := i > 0
		switch {
		case !slices.Contains(spread.Pods, f.Pod):
		case spread.Together(f.From, f.To) && (i == own || takeTurns(f.Pod, me.Pod)):
		case done:
			if spread.Together(f.From, me.To) && !spread.Together(f.To, me.To) {
				count++
			}
			lost[spread.Domain(f.To)]++
		default:
			if spread.Together(f.To, me.To) && !spread.Together(f.From, me.To) {
				count++
			}
			lost[spread.Domain(f.From)]++
		}
	}
	least := spread.Floor()
	for domain, pods := range lost {
		if domain != board.Nowhere && domain != spread.Domain(me.To) {
			least = min(least, spread.At(spread.Samples[domain])-pods)
		}
	}
	return count-least <= spread.MaxSkew
}

// takeTurns reports whether the evictor has one pod's replacement bound before it evicts the other.
func takeTurns(a, b *cluster.Pod) bool {
	return a.Owner() != nil && a.ControllerUID() == b.ControllerUID() && a.Owner().Kind != "StatefulSet"
}
