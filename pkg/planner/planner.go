// Package planner turns a snapshot and a request into moves. It has no client and no clock, and the
// same input gives the same plan. The evictor, its dry runs and the CLI all call it.
//
// This package is the outside of those in internal: a board keeps the cluster with the moves so far, a
// goal lists violations and prices moves, the solver finds commands, and dispatch picks what starts now.
package planner

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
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
	// Others are requests that are to count as in force beside those of the snapshot.
	Others []*v1alpha1.RebalanceRequest
	// Run numbers the request's run, whose earlier moves count towards its limits.
	Run int32
	Now time.Time
	// WebhookDown is true if no webhook gates the default scheduler's pods. The shipped install has one.
	WebhookDown bool
	// WebhookLeavesOut, if set, picks the pods for which the webhook's selectors keep it from being called.
	WebhookLeavesOut func(*corev1.Pod) bool
	// Order is that of the one move that is asked about. A request has its own, which only the plan of an
	// evacuation may have given up.
	Order v1alpha1.Order
	// StartFirstRefused, if not empty, says why the cluster lets no replacement start first.
	StartFirstRefused string
	// Usage is what the requests with load.source: Usage go by. Without it, no node has a reading.
	Usage *load.Readings
	// PriceTable, if set, gives the price per hour of a node that has no annotation for it.
	PriceTable func(*corev1.Node) (float64, bool)
	// NoShortcuts plans without any cache or approximation. It is slow, and is what tests compare plans with.
	NoShortcuts bool
}

// OrderOf returns the order in which a pod would move.
func (in Input) OrderOf(pod *cluster.Pod) v1alpha1.Order {
	order, _ := in.orderOf(pod)
	return order
}

func (in Input) orderOf(pod *cluster.Pod) (_ v1alpha1.Order, whyNotAsAsked string) {
	if in.Request == nil || GoalOf(&in.Request.Spec).Urgent && in.Order == v1alpha1.OrderEvictFirst {
		return replacement.Order(in.Snapshot, pod, in.Order)
	}
	return replacement.Order(in.Snapshot, pod, in.Request.Spec.MoveOrder())
}

// SteeredBy returns what would bring a pod's replacement to its target.
func (in Input) SteeredBy(pod *cluster.Pod) v1alpha1.SteeredBy {
	switch {
	case in.Profiles.Steers(pod.Spec.SchedulerName):
		return v1alpha1.SteeredByScheduler
	case in.WebhookDown, in.Request != nil && in.Request.Spec.Steering == v1alpha1.SteeringSchedulerOnly:
		return v1alpha1.SteeredByNothing
	case in.WebhookLeavesOut != nil && in.WebhookLeavesOut(pod.Pod), replacement.Unsteerable(in.Snapshot, pod) != "":
		// Without a gate, the replacement would be barred from the target by its own placeholder.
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
	// Chosen names the nodes that packing means to empty, also those that a partial plan has not come to.
	Chosen []string
	// Pending has the verdict on each pod that waits for room, if the goal is makeRoom.
	Pending []Placement
	// Unread names the nodes that have no fresh reading, if the goal goes by measured use.
	Unread []string
}

// Placement is the verdict on one Pending pod.
type Placement = solver.Placement

// Move is one pod and its destination.
type Move struct {
	Pod   *cluster.Pod
	To    string
	Order v1alpha1.Order
	// For is set if the pod moves only to clear the way for this one.
	For *cluster.Pod
	// Why is the figure that justifies the move. Only the moves of a Batch have it.
	Why string
	// Downtime is true if it leaves the workload with no Ready pod for a while.
	Downtime bool
}

// Summary returns the move as status and the CLI show it.
func (m Move) Summary() v1alpha1.PlannedMove {
	summary := v1alpha1.PlannedMove{Namespace: m.Pod.Namespace, Pod: m.Pod.Name, From: m.Pod.Spec.NodeName, To: m.To, Order: m.Order, Downtime: m.Downtime}
	if m.For != nil {
		summary.ClearsWayFor = m.For.Namespace + "/" + m.For.Name
	}
	return summary
}

// Drain is the verdict on one node.
type Drain struct {
	Node string
	// Refusal is nil if the node can be emptied.
	Refusal *protection.Refusal
	// Temporary is true if time alone may lift the refusal.
	Temporary bool
	// BlamesPod is false if the refusal is of the node as a whole.
	BlamesPod bool
}

// PinnedBy reports whether a blocked pod of the node stays for a reason of its own, and not only because its node does.
func (d Drain) PinnedBy(pod v1alpha1.BlockedPod) bool {
	if d.Refusal == nil || pod.Reason == v1alpha1.ReasonDrainBlocked || pod.Reason == v1alpha1.ReasonDaemonSet {
		return false
	}
	return d.BlamesPod || pod.Reason != d.Refusal.Reason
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
