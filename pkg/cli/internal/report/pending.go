package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Placed is a Pending pod and the node on which it gets room.
type Placed struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Node      string `json:"node"`
}

func (p *Plan) pendingAdvice() []string {
	pending := 0
	for _, pod := range p.in.Snapshot.Pending {
		if _, unschedulable := room.UnschedulableSince(pod); unschedulable {
			pending++
		}
	}
	if pending == 0 || p.Policy.kind.Subject == planner.PendingPods {
		return nil
	}
	return []string{fmt.Sprintf("The scheduler has no node for %s; --make-room shows whether moves would help.",
		terminal.Count(pending, "Pending pod"))}
}

func (p *Plan) writePlaced(out *terminal.Printer) {
	var rows [][]terminal.Text
	for _, placed := range p.Placed {
		rows = append(rows, terminal.Row(placed.Namespace+"/"+placed.Pod, placed.Node))
	}
	if len(rows) > 0 {
		out.Line()
		out.Table([]string{"PENDING", "GETS ROOM ON"}, rows)
	}
}

// PendingExplanation is what explain prints for a pod that has no node.
type PendingExplanation struct {
	Namespace string              `json:"namespace"`
	Pod       string              `json:"pod"`
	Requests  corev1.ResourceList `json:"requests"`
	Scheduler string              `json:"scheduler"`
	// To is where it gets room once Moves are made, and Refusal why it gets none.
	To      string                 `json:"to,omitempty"`
	Moves   []v1alpha1.PlannedMove `json:"moves"`
	Refusal *protection.Refusal    `json:"refusal,omitempty"`
	// Feasible counts the nodes that pass the scheduler's filters now.
	Feasible   int                 `json:"feasibleNodes"`
	Objections []planner.Objection `json:"objections"`
	Advice     []string            `json:"advice"`
	Policy     Policy              `json:"policy"`
	Background
}

// NewPendingExplanation presents the part of a makeRoom plan that concerns one pod.
func NewPendingExplanation(in planner.Input, made *planner.Report, pod *cluster.Pod, why *planner.Explanation) *PendingExplanation {
	e := &PendingExplanation{
		Namespace: pod.Namespace, Pod: pod.Name, Requests: load.List(pod.Requests), Scheduler: pod.Spec.SchedulerName,
		Moves: []v1alpha1.PlannedMove{}, Feasible: why.Feasible, Objections: orEmpty(why.Objections), Advice: []string{},
		Policy: policyOf(in, nil), Refusal: protection.Refuse(v1alpha1.ReasonNoBenefit, "%s", whyNotWaiting(pod)),
	}
	for _, placement := range made.Pending {
		if placement.Pod == pod {
			e.To, e.Refusal = placement.Node, placement.Refusal
		}
	}
	for _, move := range made.Moves {
		// It may also count on room that is made for a pod ahead of it.
		if move.For == pod || e.Feasible == 0 && move.Pod.Spec.NodeName == e.To {
			e.Moves = append(e.Moves, move.Summary())
		}
	}
	if e.Refusal != nil {
		e.Advice = podAdvice(in, pod, e.Refusal)
	}
	return e
}

func whyNotWaiting(pod *cluster.Pod) string {
	switch _, unschedulable := room.UnschedulableSince(pod); {
	case len(pod.Spec.SchedulingGates) > 0:
		return "it has the scheduling gate " + pod.Spec.SchedulingGates[0].Name
	case unschedulable:
		return "it has not waited for pendingSeconds, or is the replacement of a move that is under way"
	}
	return "no scheduler has found it unschedulable"
}

// Write prints the explanation.
func (e *PendingExplanation) Write(out *terminal.Printer) {
	verdict := terminal.Green.Sprintf("is Pending, and fits on %s after %s", e.To, terminal.Count(len(e.Moves), "move"))
	if e.Refusal != nil {
		verdict = append(terminal.Yellow.Sprintf("stays Pending (%s)", e.Refusal.Reason), terminal.Plain.Of(": "+e.Refusal.Message)...)
	}
	e.writeHeadline(out, terminal.Bold.Sprintf("%s/%s ", e.Namespace, e.Pod), verdict)
	e.Policy.write(out)
	var requests []string
	for name, amount := range e.Requests {
		requests = append(requests, fmt.Sprint(name, " ", &amount))
	}
	slices.Sort(requests)
	out.Linef("Pod:     requests %s; placed by %s", cmp.Or(strings.Join(requests, ", "), "nothing"), e.Scheduler)
	writeObjections(out, e.Feasible, e.Objections, "node")
	writeMoves(out, e.Moves)
	e.write(out)
	writeAdvice(out, e.Advice)
}
