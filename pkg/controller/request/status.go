package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// The reasons of the Ready, Reconciling and Stalled conditions.
const (
	reasonMoving              = "Moving"
	reasonWaiting             = "Waiting"
	reasonSuspended           = "Suspended"
	reasonPaused              = "Paused"
	reasonOutsideWindow       = "OutsideWindow"
	reasonCompleted           = "Completed"
	reasonDeadlineExceeded    = "DeadlineExceeded"
	reasonReplacementNotReady = "ReplacementNotReady"
	reasonDrainRolledBack     = "DrainRolledBack"
	reasonWebhookDown         = "WebhookUnreachable"
	reasonInvalid             = "Invalid"
)

// maxListed bounds each list in status.
const maxListed = 100

// report sets the phase, the message and the conditions that follow from what the request is doing.
func (p *pass) report(reason, message string) {
	// A budget that stays spent is nothing wrong with a request that will simply look again.
	failed := slices.Contains([]string{reasonReplacementNotReady, reasonDrainRolledBack, reasonWebhookDown, reasonInvalid}, reason) ||
		reason == reasonDeadlineExceeded && !p.continuous()
	switch {
	case reason == reasonSuspended:
		p.status.Phase = v1alpha1.RequestSuspended
	case p.continuous():
		p.status.Phase = v1alpha1.RequestActive
	case failed:
		p.status.Phase = v1alpha1.RequestFailed
	case reason == reasonCompleted:
		p.status.Phase = v1alpha1.RequestCompleted
	default:
		p.status.Phase = v1alpha1.RequestRunning
	}
	p.status.Message = message
	ready := p.status.Phase == v1alpha1.RequestCompleted || p.continuous() && !failed
	p.setCondition(v1alpha1.ConditionReady, ready, reason, message)
	p.setCondition(v1alpha1.ConditionReconciling, p.status.Phase == v1alpha1.RequestRunning, reason, message)
	p.setCondition(v1alpha1.ConditionStalled, failed, reason, message)
}

func (p *pass) setCondition(kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: p.request.Generation, LastTransitionTime: *p.at(0),
	})
}

func (p *pass) stalled() bool {
	return meta.IsStatusConditionTrue(p.saved.Conditions, v1alpha1.ConditionStalled)
}

// wasPaused reports whether the time since the last pass should not count against the deadline.
func (p *pass) wasPaused() bool {
	ready := meta.FindStatusCondition(p.saved.Conditions, v1alpha1.ConditionReady)
	return ready != nil && (ready.Reason == reasonOutsideWindow || ready.Reason == reasonPaused) &&
		p.inWindow && pause.In(p.snapshot) == ""
}

func (p *pass) recordFindings(unmet, breaches int, buffer v1alpha1.Buffer) {
	p.recordSteering()
	p.status.UnmetNodes, p.status.Violations, p.status.Buffer = int32(unmet), int32(cmp.Or(breaches, unmet)), nil
	if p.goal.Subject == planner.PendingPods {
		p.status.UnmetNodes = 0 // They are pods.
	}
	if p.goal.Empties {
		p.status.Buffer = &buffer
	}
	switch {
	case breaches > 0:
		p.setCondition(v1alpha1.ConditionGoalMet, false, "Unmet", fmt.Sprintf("%d violation(s) are left", breaches))
	case unmet == 0:
		p.setCondition(v1alpha1.ConditionGoalMet, true, "Met", "every node meets the goal")
	default:
		p.setCondition(v1alpha1.ConditionGoalMet, false, "Unmet", fmt.Sprintf("%d node(s) do not meet the goal", unmet))
	}
	p.recordSelection()
}

// recordSteering says whether the default scheduler's pods go where they are sent, or only where
// that scheduler is forecast to put them.
func (p *pass) recordSteering() {
	const forecast = "pods of the default scheduler move only where it would put them anyway: "
	_, down := p.Moves.WebhookHealth()
	refusal := p.placeholderRefusal()
	switch {
	case p.spec.Steering == v1alpha1.SteeringSchedulerOnly:
		p.setCondition(v1alpha1.ConditionSteering, false, "SchedulerOnly", forecast+"the request asks for that")
	case errors.Is(down, move.ErrNoWebhook):
		p.setCondition(v1alpha1.ConditionSteering, false, "WebhookOff", forecast+down.Error())
	case down != nil:
		p.setCondition(v1alpha1.ConditionSteering, false, "WebhookUnreachable", fmt.Sprintf("%s%.900s", forecast, down))
	case refusal != "":
		p.setCondition(v1alpha1.ConditionSteering, false, "PlaceholderRefused",
			"no room can be held for pods of the default scheduler, so only an evacuation moves them: "+refusal)
	default:
		p.setCondition(v1alpha1.ConditionSteering, true, "WebhookReached", "pods of the default scheduler are steered")
	}
}

// placeholderRefusal returns why the cluster refused a placeholder in the latest run that asked for any, or "".
// A refusal may go by a pod's size, so one that is granted in the same run does not hide it.
func (p *pass) placeholderRefusal() (refusal string) {
	var latest int32
	for _, move := range p.moves {
		status := &move.Status
		if status.Subject.SteeredBy != v1alpha1.SteeredByGate || !status.Hold.Answered() || status.Request.Run < latest {
			continue
		}
		if status.Request.Run > latest {
			latest, refusal = status.Request.Run, ""
		}
		refusal = cmp.Or(refusal, status.Hold.Refusal)
	}
	return refusal
}

func (p *pass) recordBlocked(blocked []v1alpha1.BlockedPod) {
	p.noteOutsideWindow(blocked)
	p.status.Blocked, p.status.Skipped = planner.Summarize(blocked), nil
	if p.spec.Plan != nil {
		p.status.Skipped = blocked[:min(len(blocked), maxListed)]
	}
	if i := slices.IndexFunc(p.status.Blocked, func(b v1alpha1.BlockedSummary) bool { return b.Reason == v1alpha1.ReasonConflict }); i >= 0 {
		p.setCondition(v1alpha1.ConditionConflict, true, "OpposedGoals", p.status.Blocked[i].Example)
	} else {
		p.setCondition(v1alpha1.ConditionConflict, false, "None", "no other request keeps a pod in place")
	}
}

func (p *pass) recordPlan(plan *planner.Plan) {
	summary := &v1alpha1.PlanSummary{
		TotalMoves: int32(len(plan.Moves)), TotalBlocked: int32(len(plan.Blocked)), Blocked: plan.Blocked[:min(len(plan.Blocked), maxListed)],
	}
	for _, move := range plan.Moves[:min(len(plan.Moves), maxListed)] {
		summary.Moves = append(summary.Moves, move.Summary())
	}
	p.status.Plan = summary
}

func (p *pass) recordDrains() {
	p.status.Drains = nil
	if !p.running() {
		p.status.NodesToEmpty = nil
	}
	var nodes []*cluster.Node
	if p.goal.Empties {
		nodes = drain.NodesOf(p.Store.Snapshot(), p.request, v1alpha1.DrainDraining, v1alpha1.DrainEmptied, v1alpha1.DrainResting)
	}
	p.recordRemoval(nodes)
	for _, node := range nodes[:min(len(nodes), maxListed)] {
		mark := v1alpha1.DrainMarkOf(node.Node)
		p.status.Drains = append(p.status.Drains, v1alpha1.NodeDrain{Node: node.Name, Phase: mark.Phase, Message: mark.Message})
	}
}

// recordRemoval says so if any of the request's nodes was emptied in vain.
func (p *pass) recordRemoval(nodes []*cluster.Node) {
	i := slices.IndexFunc(nodes, func(node *cluster.Node) bool { return v1alpha1.DrainMarkOf(node.Node).NotRemovedFrom != "" })
	if i < 0 {
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha1.ConditionNodesRemoved)
		return
	}
	p.setCondition(v1alpha1.ConditionNodesRemoved, false, "NothingRemovesNodes", fmt.Sprintf(
		"nothing removes the nodes that this request empties: %s went back into service, and is not emptied again until a node joins or leaves, "+
			"or the request is edited. Check the autoscaler, or raise drain.releaseAfterSeconds.", nodes[i].Name))
}

func listBlocked(blocked []v1alpha1.BlockedSummary) string {
	parts := make([]string, len(blocked))
	for i, b := range blocked {
		parts[i] = fmt.Sprintf("%d %s", b.Pods, b.Reason)
		if b.Reason == v1alpha1.ReasonUnsteerable {
			parts[i] += " (see the Steering condition, or set their schedulerName to rebalance-scheduler)"
		}
	}
	return strings.Join(parts, ", ")
}

// save writes the status if it changed.
func (p *pass) save(ctx context.Context) error {
	p.observe()
	p.recordDrains()
	if !p.unchanged() {
		if err := p.UpdateStatus(ctx, p.request); err != nil {
			return fmt.Errorf("saving the status: %w", err)
		}
		p.saved = p.status.DeepCopy()
	}
	for _, announce := range p.afterSave {
		announce()
	}
	p.afterSave = nil
	return nil
}
