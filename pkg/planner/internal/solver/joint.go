package solver

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// This file places several pods, all or none, by depth-first search with backtracking. After a failure it
// starts again, with the pod that got stuck first.

// A search is made in so many orders. It tries so many nodes for each pod, and takes so many steps
// beyond one for each pod.
const jointRounds, jointBranches, spareSteps = 4, 6, 200

// placeAll moves every one of the pods, with at most so many helper moves, or none of them.
func (a attempt) placeAll(pods []*cluster.Pod, helpers int) (first *Verdict) {
	pods = a.hardestFirst(pods)
	for round := range jointRounds + min(helpers, 1) {
		j := joint{steps: len(pods) + spareSteps, fewestLeft: len(pods) + 1}
		a.tight = round > 0
		if round == jointRounds {
			j.helpers = helpers // They are a last resort.
		}
		if j.place(a, pods) {
			return nil
		}
		first, a.proposed = cmp.Or(first, j.stuck), nil
		i := slices.Index(pods, j.stuck.Culprit)
		pods = slices.Concat(pods[i:i+1], pods[:i], pods[i+1:])
	}
	return first
}

// joint is the state of the search in one order.
type joint struct {
	steps, helpers int
	// stuck names the pod that had no place at the furthest point reached.
	stuck      *Verdict
	fewestLeft int
}

func (j *joint) place(a attempt, left []*cluster.Pod) bool {
	for i, pod := range left {
		j.steps--
		t, rest := a.trip(pod, nil), slices.Concat(left[:i], left[i+1:])
		if targets := t.targets(1); len(targets) > 0 {
			return j.try(t, targets[0], rest) || j.backtrack(a.withinFirstHalf(), pod, targets[0], rest)
		}
		if len(left) < j.fewestLeft {
			j.stuck, j.fewestLeft = &Verdict{Culprit: pod, Refusal: a.whyStuck(pod)}, len(left)
		}
		if j.withHelpers(a, pod, rest) {
			return true
		}
		if !a.mayFollow(pod) {
			return false
		}
	}
	return len(left) == 0
}

// try moves a pod to a node and places the rest, or moves nothing.
func (j *joint) try(t *trip, node int, rest []*cluster.Pod) bool {
	mark := t.Board.Mark()
	t.take(node)
	placed := j.place(t.attempt, rest)
	if !placed {
		t.Board.Rewind(mark)
	}
	return placed
}

// backtrack tries a pod on its next few targets, after the best has left the rest no place.
func (j *joint) backtrack(a attempt, pod *cluster.Pod, best int, rest []*cluster.Pod) bool {
	mayGoOn := func() bool { return j.steps >= 0 && !a.outOfWork() }
	if !mayGoOn() {
		return false
	}
	t := a.trip(pod, nil)
	return slices.ContainsFunc(t.targets(jointBranches), func(node int) bool { return node != best && mayGoOn() && j.try(t, node, rest) })
}

func (j *joint) withHelpers(a attempt, pod *cluster.Pod, rest []*cluster.Pod) bool {
	mark, before, helpers := a.Board.Mark(), len(a.moves), j.helpers
	if helpers == 0 || !a.chain(pod, nil, helpers) {
		return false
	}
	j.helpers -= len(a.moves) - before - 1
	if j.place(a, rest) {
		return true
	}
	j.helpers = helpers
	a.Board.Rewind(mark)
	return false
}

// mayFollow reports whether a pod may find a place once others have moved. The default scheduler's
// choice, too, changes as they do.
func (a attempt) mayFollow(pod *cluster.Pod) bool {
	return simulator.Dependent(pod) || !a.Steered(pod) && a.trip(pod, nil).unforeseeable() == nil
}

func (a attempt) whyStuck(pod *cluster.Pod) *protection.Refusal {
	return cmp.Or(a.trip(pod, nil).explain(), protection.Refuse(v1alpha1.ReasonNoTarget, "no node can take it while other moves are under way"))
}
