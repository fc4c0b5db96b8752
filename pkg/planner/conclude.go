package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// atFault returns the pods that stay in a violation, by node and then by name.
func atFault(s *solver.Solver) (pods []*cluster.Pod) {
	for _, v := range s.Request.Violations(s.Board) {
		if v.Pending() == nil {
			pods = append(pods, v.Pods()...)
		}
	}
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(a.Spec.NodeName, b.Spec.NodeName), board.ByName(a, b))
	})
	return slices.Compact(pods)
}

// unmetNodes returns the nodes that are at fault, or have a pod that is.
func unmetNodes(s *solver.Solver) map[int]bool {
	nodes := map[int]bool{}
	for _, v := range s.Request.Violations(s.Board) {
		if v.Node == board.Nowhere {
			for _, pod := range v.Pods() {
				nodes[s.Board.At(pod)] = true
			}
		} else if !vacant(s, v) {
			nodes[v.Node] = true
		}
	}
	delete(nodes, board.Nowhere)
	return nodes
}

// vacant reports whether a node to be drained has no pod to give, and nothing keeps it from being tainted.
func vacant(s *solver.Solver, v goal.Violation) bool {
	return v.Drain() != nil && s.VerdictOn(v.Node) == nil && len(s.Board.Tenants(v.Node)) == 0
}

func movesOf(s *solver.Solver, planned []solver.Move) []Move {
	moves := make([]Move, len(planned))
	for i, move := range planned {
		moves[i] = Move{Pod: move.Pod, To: s.Board.Nodes[move.To].Name, For: move.For, Order: move.Order}
		moves[i].Downtime = !move.StartsFirst() && s.Board.Snapshot.OnlyReady(move.Pod)
	}
	return moves
}

func drainsOf(s *solver.Solver) (drains []Drain) {
	for _, v := range s.Verdicts {
		drain := Drain{Node: s.Board.Nodes[v.Node].Name, Refusal: v.Refusal, Temporary: v.Temporary, BlamesPod: v.Culprit != nil}
		if v.Culprit != nil {
			drain.Refusal = protection.Refuse(v.Refusal.Reason, "pod %s/%s: %s", v.Culprit.Namespace, v.Culprit.Name, v.Refusal.Message)
		}
		drains = append(drains, drain)
	}
	return drains
}

// planOf returns what the solver has decided so far.
func planOf(s *solver.Solver) Plan {
	plan := Plan{Moves: movesOf(s, s.Moves()), Drains: drainsOf(s), Pending: s.Placements}
	if s.Request.Kind.Packs {
		for _, node := range s.Going() {
			plan.Chosen = append(plan.Chosen, s.Board.Nodes[node].Name)
		}
	}
	for _, node := range s.Request.Unread {
		plan.Unread = append(plan.Unread, s.Board.Nodes[node].Name)
	}
	return plan
}

// concludePending lists the Pending pods that get no room as blocked, and waits for those that do.
func concludePending(s *solver.Solver, plan *Plan) {
	for _, p := range plan.Pending {
		switch pod := p.Pod; {
		case p.Refusal != nil:
			plan.Blocked = append(plan.Blocked, blockedPod(pod, p.Refusal))
			if p.Temporary {
				plan.Awaiting = solver.Describe(pod, p.Refusal)
			}
		case s.Board.HeldFor(pod) != board.Nowhere:
			plan.Awaiting = fmt.Sprintf("pod %s/%s has yet to take the room on %s", pod.Namespace, pod.Name, p.Node)
		}
	}
}

func blockedPod(pod *cluster.Pod, r *protection.Refusal) v1alpha1.BlockedPod {
	return v1alpha1.BlockedPod{
		Namespace: pod.Namespace, Pod: pod.Name, Node: pod.Spec.NodeName, Reason: r.Reason, Message: r.Message,
	}
}

// conclude reads the plan off a solved board.
func conclude(s *solver.Solver) Plan {
	plan := planOf(s)
	plan.Unmet = len(unmetNodes(s))
	concludePending(s, &plan)
	if len(plan.Unread) > 0 && !slices.Contains(s.Request.Member, true) {
		plan.Awaiting = noReadings(s)
	}
	for _, pod := range concludeListed(s, &plan) {
		refusal := s.Protected(pod)
		if refusal == nil {
			refusal = s.Stays(pod)
			if plan.Awaiting == "" && refusal.Reason == v1alpha1.ReasonNodeWaiting {
				plan.Awaiting = solver.Describe(pod, refusal)
			}
		} else if plan.Awaiting == "" && refusal.Reason.LiftedByTime() && s.Unhindered(pod) {
			plan.Awaiting = solver.Describe(pod, refusal)
		}
		if refusal != nil {
			plan.Blocked = append(plan.Blocked, blockedPod(pod, refusal))
		}
	}
	if i := slices.IndexFunc(plan.Drains, func(d Drain) bool { return d.Temporary }); i >= 0 {
		plan.Awaiting = "node " + plan.Drains[i].Node + ": " + plan.Drains[i].Refusal.Message
	}
	vacating := func(m *v1alpha1.PodMove) bool {
		return m.Status.EvictedAt != nil && s.Board.Snapshot.SubjectOf(m) != nil
	}
	if plan.Unmet+len(s.Skipped) > 0 && slices.ContainsFunc(s.Made, vacating) {
		plan.Awaiting = cmp.Or(plan.Awaiting, "evicted pods have yet to free their room")
	}
	return plan
}

// concludeListed lists the skipped moves of a reviewed plan, which answers for no other pod. For any
// other plan it returns the pods that have yet to be explained.
func concludeListed(s *solver.Solver, plan *Plan) []*cluster.Pod {
	if s.Request.Spec.Plan == nil {
		return atFault(s)
	}
	for _, skip := range s.Skipped {
		reason, message := skip.Refusal.Reason, skip.Refusal.Message
		plan.Blocked = append(plan.Blocked, v1alpha1.BlockedPod{
			Namespace: skip.Namespace, Pod: skip.Pod, Node: skip.From, Reason: reason, Message: message,
		})
		if skip.Temporary && plan.Awaiting == "" {
			plan.Awaiting = fmt.Sprintf("pod %s/%s (%s): %s", skip.Namespace, skip.Pod, reason, message)
		}
	}
	return nil
}
