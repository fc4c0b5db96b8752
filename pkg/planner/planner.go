// Package planner turns a snapshot and a request into moves. It has no client and no clock, and the
// same input gives the same plan. The evictor, its dry runs and the CLI all call it.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/profile"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Input is all that a plan depends on.
type Input struct {
	Snapshot *cluster.Snapshot
	Profiles profile.Profiles
	// Request is the policy. Nil stands for a move written by hand: any pod is in scope, the default
	// protections apply, and there is no goal.
	Request *v1alpha1.RebalanceRequest
	// Run numbers the request's run, whose earlier moves count towards its limits.
	Run int32
	Now time.Time
	// WebhookDown is true if no webhook gates the default scheduler's pods. The shipped install has one.
	WebhookDown bool
}

// SteeredBy returns what would bring a pod's replacement to its target.
func (in Input) SteeredBy(pod *cluster.Pod) v1alpha1.SteeredBy {
	switch {
	case in.Profiles.Steers(pod.Spec.SchedulerName):
		return v1alpha1.SteeredByScheduler
	case in.WebhookDown, in.Request != nil && in.Request.Spec.Steering == v1alpha1.SteeringSchedulerOnly:
		return v1alpha1.SteeredByNothing
	}
	return v1alpha1.SteeredByGate
}

// Plan is what a request would do.
type Plan struct {
	// Moves are in an order in which they can be carried out.
	Moves []Move
	// Blocked lists every pod that stays on a node whose goal is unmet.
	Blocked []v1alpha1.BlockedPod
	// Unmet counts those nodes.
	Unmet int
	// Awaiting says what time may yet make possible, or is empty if waiting would not help.
	Awaiting string
	// Drains has the verdict on each node that a drain selects, in the order they would be drained.
	Drains []Drain
}

// Move is one pod and its destination.
type Move struct {
	Pod *cluster.Pod
	To  string
	// For is set if the pod moves only to clear the way for this one.
	For *cluster.Pod
}

// Summary returns the move as status and the CLI show it.
func (m Move) Summary() v1alpha1.PlannedMove {
	return v1alpha1.PlannedMove{Namespace: m.Pod.Namespace, Pod: m.Pod.Name, From: m.Pod.Spec.NodeName, To: m.To}
}

// Drain is the verdict on one node.
type Drain struct {
	Node string
	// Refusal is nil if the node can be emptied.
	Refusal *protection.Refusal
	// Temporary is true if time alone may lift the refusal.
	Temporary bool
}

// goal is what a request is for. Its methods judge the board as it stands.
type goal interface {
	// solve makes the moves, and returns the goal on the board that has them.
	solve() goal
	position() *board
	// moved tells the goal that a pod in its scope has left one node for another.
	moved(from, to int)
	// unmet reports whether a node is not yet as the goal wants it.
	unmet(node int) bool
	// needless returns why taking a pod off its node would not help, or nil.
	needless(pod *cluster.Pod) *protection.Refusal
	// helps reports whether a pod would serve the goal on another node, room and rules aside.
	helps(pod *cluster.Pod, to int) bool
	// stays returns why an unprotected pod is still on an unmet node. For a protected pod, nil means
	// that nothing else is in its way.
	stays(pod *cluster.Pod) *protection.Refusal
}

func newGoal(b *board) (goal, error) {
	switch {
	case b.Request == nil:
		return byHand{b}, nil
	case b.spec.Load != nil:
		return newLoadGoal(b), nil
	case b.spec.Drain != nil:
		return newDrainGoal(b)
	}
	return newCountGoal(b), nil
}

// withGoal sets up the board, less the open moves that ignore picks, and runs a query on it.
func withGoal[T any](ctx context.Context, in Input, ignore func(*v1alpha1.PodMove) bool, query func(goal) T) (result T, err error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	b, err := newBoard(ctx, in, ignore)
	if err != nil {
		return result, err
	}
	g, err := newGoal(b)
	if err != nil {
		return result, err
	}
	if answer := query(g); b.sim.Err() == nil {
		return answer, nil
	}
	return result, b.sim.Err()
}

func unmetNodes(g goal) (nodes []int) {
	for node := range g.position().nodes {
		if g.unmet(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// conclude reads the plan off a solved board.
func conclude(g goal) Plan {
	b := g.position()
	plan := Plan{Moves: b.plannedMoves(), Drains: drainsOf(g)}
	for _, node := range unmetNodes(g) {
		plan.Unmet++
		for _, pod := range b.staying(node) {
			refusal := b.protected(pod)
			if refusal == nil {
				refusal = g.stays(pod)
			} else if plan.Awaiting == "" && refusal.Reason.LiftedByTime() && g.stays(pod) == nil {
				plan.Awaiting = describe(pod, refusal)
			}
			if refusal != nil {
				plan.Blocked = append(plan.Blocked, v1alpha1.BlockedPod{
					Namespace: pod.Namespace, Pod: pod.Name, Node: b.nodes[node].Name, Reason: refusal.Reason, Message: refusal.Message,
				})
			}
		}
	}
	if i := slices.IndexFunc(plan.Drains, func(d Drain) bool { return d.Temporary }); i >= 0 {
		plan.Awaiting = "node " + plan.Drains[i].Node + ": " + plan.Drains[i].Refusal.Message
	}
	if plan.Unmet > 0 && b.vacating {
		plan.Awaiting = cmp.Or(plan.Awaiting, "evicted pods have yet to free their room")
	}
	return plan
}

// describe names the pod in its refusal, for where the refusal is shown without it.
func describe(pod *cluster.Pod, r *protection.Refusal) string {
	return fmt.Sprintf("pod %s/%s (%s): %s", pod.Namespace, pod.Name, r.Reason, r.Message)
}

// Summarize counts blocked pods by reason, the most frequent first.
func Summarize(blocked []v1alpha1.BlockedPod) []v1alpha1.BlockedSummary {
	var summaries []v1alpha1.BlockedSummary
	for _, pod := range blocked {
		i := slices.IndexFunc(summaries, func(s v1alpha1.BlockedSummary) bool { return s.Reason == pod.Reason })
		if i < 0 {
			i = len(summaries)
			summaries = append(summaries, v1alpha1.BlockedSummary{Reason: pod.Reason, Example: pod.Namespace + "/" + pod.Pod + ": " + pod.Message})
		}
		summaries[i].Pods++
	}
	slices.SortFunc(summaries, func(a, b v1alpha1.BlockedSummary) int {
		return cmp.Or(cmp.Compare(b.Pods, a.Pods), cmp.Compare(a.Reason, b.Reason))
	})
	return summaries
}
