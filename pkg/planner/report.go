package planner

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Report is a whole plan, with what a person needs to judge it.
type Report struct {
	Plan
	Before, After Survey
	// Selected has the indexes of the nodes in use that a drain would empty if it could.
	Selected []int
	// InScope counts the pods that the request is about.
	InScope int
	// Warnings say what could not be checked, and what the plan gives up.
	Warnings []string
	// HelpersWouldMend counts the nodes or workloads that maxHelperMoves: 2 would do more for, at least.
	// It is 0 if the request allows helper moves already.
	HelpersWouldMend int
	// KeptByOrder counts the pods that would have a target if they were evicted first.
	KeptByOrder int
}

// Survey is the state of the nodes as a request sees them.
type Survey struct {
	// Resources are CPU, memory, pods, and any other that the request has a threshold for.
	Resources []corev1.ResourceName
	// Nodes are in the order of Snapshot.Nodes.
	Nodes []NodeState
	// Breaches are the violations that are about a workload or a pod, not a node.
	Breaches []Breach
	Buffer   v1alpha1.Buffer
}

// Breach is one violation of a goal by a workload or a pod.
type Breach struct {
	// Rule is a rule of repair, or Share, Age, Restarts or Pending.
	Rule string
	// Pods are those whose moves could mend it.
	Pods []*cluster.Pod
}

// NodeState is one node in a Survey.
type NodeState struct {
	Name string
	// Load has the share of each resource that is requested or, if the goal goes by that, used, where 1
	// is full. Pods on their way off the node are left out, and pods on their way to it are counted.
	Load []float64
	// Unread is true if the goal goes by measured use and the node has no fresh reading. Load is then by requests.
	Unread bool
	// Line has the line for each resource, or +Inf for one without. It is nil unless the goal is load.
	Line []float64
	Pods int
	// InScope counts those of Pods that the request is about. InUse is true if any is not part of the node.
	InScope int
	InUse   bool
	// Unmet is true if the node is overloaded, has too many pods, or is still to be emptied.
	Unmet bool
	// Usable is true if the node is Ready, schedulable and not going away.
	Usable bool
}

// adviceHelpers is the number of helper moves that HelpersWouldMend is worked out for.
const adviceHelpers = 2

// Make returns the whole plan for a request.
func Make(ctx context.Context, in Input) (Report, error) {
	return ask(ctx, in, nil, func(s *solver.Solver) Report {
		report := Report{Before: survey(s)}
		report.InScope, report.Warnings = audit(s)
		s.Solve()
		report.Plan, report.After, report.Warnings = conclude(s), survey(s), append(report.Warnings, caveats(s)...)
		if s.Request.Kind.ClosesNodes {
			// Packing passes over a node once it takes pods, so only the plan tells which were to go.
			for node := range report.Before.Nodes {
				if report.Before.Nodes[node].Unmet && report.Before.Nodes[node].InUse {
					report.Selected = append(report.Selected, node)
				}
				report.Before.Nodes[node].Unmet = report.Before.Nodes[node].Unmet && s.VerdictOn(node) != nil
			}
		}
		if s.Request.Spec.Order == v1alpha1.OrderStartFirst {
			report.KeptByOrder = len(slices.DeleteFunc(atFault(s), func(pod *cluster.Pod) bool { return !s.KeptByOrder(pod) }))
		}
		if report.Unmet > 0 && s.Request.Spec.HelperMoves() != nil && s.Request.HelperMoves == 0 {
			report.HelpersWouldMend = s.HelpersWouldMend(adviceHelpers)
		}
		return report
	})
}

// Look returns the state of the nodes without planning.
func Look(ctx context.Context, in Input) (Survey, error) { return ask(ctx, in, nil, survey) }

func survey(s *solver.Solver) Survey {
	b, unmet := s.Board, unmetNodes(s)
	out := Survey{Resources: b.Resources[:b.Named], Nodes: make([]NodeState, len(b.Nodes)), Buffer: s.Request.Buffer(b)}
	for _, v := range s.Request.Violations(b) {
		if v.Node == board.Nowhere {
			out.Breaches = append(out.Breaches, Breach{v.Rule, v.Pods()})
		}
	}
	var lines *goal.Lines
	if s.Request.Kind.HasLine {
		lines = goal.NewLines(b, s.Request)
	}
	for node := range b.Nodes {
		state := NodeState{Name: b.Nodes[node].Name, Pods: int(b.Settled(node)[board.Pods]), Unmet: unmet[node], Usable: b.Usable(node)}
		for r := range out.Resources {
			state.Load = append(state.Load, s.Request.Load(b, node, r))
			if lines != nil {
				state.Line = append(state.Line, lines.At(b, node)[s.Request.Gauge(b, r)])
			}
		}
		state.Unread, state.InUse = s.Request.IsUnread(node), b.InUse(node)
		for _, pod := range b.Residents(node) {
			if s.Request.Guard.InScope(pod) {
				state.InScope++
			}
		}
		out.Nodes[node] = state
	}
	return out
}

// Explanation is why one pod moves or stays.
type Explanation struct {
	// To is where the plan sends the pod, or is empty.
	To string
	// Refusal is why it stays. It is nil if the pod moves, or is on its way off its node already.
	Refusal *protection.Refusal
	Steered bool
	// Order is how it would move, and OrderCause is why, if the request asks for the other.
	Order      v1alpha1.Order
	OrderCause string
	// Feasible counts the other nodes that pass the scheduler's filters now, and Objections sums up the rest.
	Feasible   int
	Objections []Objection
}

// Objection is one of the scheduler's reasons, and how many nodes it rules out.
type Objection struct {
	Cause string `json:"cause"`
	Nodes int    `json:"nodes"`
}

// Objections returns how many nodes pass the scheduler's filters for a Pending pod now, and why the rest do not.
func Objections(ctx context.Context, in Input, pod *cluster.Pod) (Explanation, error) {
	return ask(ctx, in, nil, func(s *solver.Solver) (e Explanation) {
		s.Board.Release(pod)
		e.Feasible, e.Objections = in.objections(s.Board, pod)
		return e
	})
}

// Explain plans, and tells what becomes of a pod that is on a node.
func Explain(ctx context.Context, in Input, pod *cluster.Pod) (Explanation, error) {
	return ask(ctx, in, nil, func(s *solver.Solver) Explanation {
		b, e := s.Board, Explanation{Steered: s.Steered(pod)}
		e.Order, e.OrderCause = in.orderOf(pod)
		e.Feasible, e.Objections = in.objections(b, pod)
		if b.Away(pod) {
			return e
		}
		s.Solve()
		switch {
		case b.Away(pod):
			e.To = b.Nodes[b.At(pod)].Name
			evictedFirst := func(m solver.Move) bool { return m.Pod == pod && !m.StartsFirst() }
			if e.Order == v1alpha1.OrderStartFirst && slices.ContainsFunc(s.Moves(), evictedFirst) {
				e.Order, e.OrderCause = v1alpha1.OrderEvictFirst, "a second copy cannot start, and its node is going"
			}
		case s.Protected(pod) != nil && !unsampled(s, pod):
			e.Refusal = s.Protected(pod)
		case slices.Contains(atFault(s), pod):
			e.Refusal = s.Stays(pod)
		default:
			e.Refusal = protection.Refuse(v1alpha1.ReasonNoBenefit, "%s meets the goal without moving it", subjects[s.Request.Kind.Subject])
		}
		return e
	})
}

// unsampled reports whether a pod lacks a reading only because its node is well, so that none was needed.
func unsampled(s *solver.Solver, pod *cluster.Pod) bool {
	return s.Protected(pod).Reason == v1alpha1.ReasonNoReading && s.Request.Member[s.Board.At(pod)] &&
		!slices.Contains(atFault(s), pod)
}

// objections asks the filters about every other node. It has no answer for a scheduler that is not known.
func (in Input) objections(b *board.Board, pod *cluster.Pod) (feasible int, all []Objection) {
	if in.Profiles.For(pod.Spec.SchedulerName) == nil {
		return 0, nil
	}
	probe, counts := b.Sim.Probe(pod), map[string]int{}
	for node := range b.Nodes {
		if node != b.Sim.Where(pod) {
			counts[probe.Objection(node)]++
		}
	}
	for _, cause := range solver.Objections(counts) {
		if cause != "" {
			all = append(all, Objection{cause, counts[cause]})
		}
	}
	return counts[""], all
}

// subjects names what meets a goal, as seen from a pod that need not move.
var subjects = map[goal.Subject]string{Nodes: "its node", Workloads: "its workload", Pods: "its workload", PendingPods: "the plan"}
