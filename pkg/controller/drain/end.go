package drain

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// strandedAfter is how long a moved workload may have a pod without a node before the node that it
// came from goes back into service.
const strandedAfter = 10 * time.Second

// review is one look at one marked node.
type review struct {
	*Reconciler
	snapshot *cluster.Snapshot
	node     *cluster.Node
	mark     v1alpha1.DrainMark
	now      time.Time
	request  *v1alpha1.RebalanceRequest // nil if the one that made the mark is gone, or no longer drains
	goal     *v1alpha1.DrainGoal        // with defaults
	moves    []*v1alpha1.PodMove        // off the node, by the request
	plan     *planner.Plan              // nil unless the request has just planned
}

func (r *Reconciler) reviewOf(snapshot *cluster.Snapshot, node *cluster.Node,
	request *v1alpha1.RebalanceRequest) *review {
	v := &review{Reconciler: r, snapshot: snapshot, node: node, mark: v1alpha1.DrainMarkOf(node.Node), now: r.Clock.Now()}
	if request == nil || request.UID != v.mark.RequestUID || request.DeletionTimestamp != nil || request.Spec.Drain == nil {
		return v
	}
	v.request, v.goal = request, request.Spec.WithDefaults().Drain
	for _, move := range snapshot.Moves {
		if move.Status.Subject.Node == node.Name && move.Status.Request.UID == request.UID {
			v.moves = append(v.moves, move)
		}
	}
	return v
}

// end is the one place where a node's phase ends. It reports whether it did.
func (v *review) end(ctx context.Context) (bool, error) {
	next, seconds := v.next()
	if next == nil {
		return false, nil
	}
	v.strandedSince.Delete(v.node.Name)
	return true, v.enter(ctx, v.node, v.request, *next, seconds)
}

// next returns the mark that follows the node's, and for how long. It is nil while the phase lasts,
// and empty for a node that is to have none.
func (v *review) next() (*v1alpha1.DrainMark, int32) {
	none := &v1alpha1.DrainMark{}
	if v.request == nil {
		return none, 0
	}
	switch phase := v.mark.Phase; phase {
	case v1alpha1.DrainDraining, v1alpha1.DrainEmptied:
		draining := phase == v1alpha1.DrainDraining
		switch why := v.setback(); {
		case why == notRemoved:
			return &v1alpha1.DrainMark{Phase: v1alpha1.DrainResting, Message: why, NotRemovedFrom: v.circumstances()}, *v.goal.RetryAfterSeconds
		case why != "":
			return &v1alpha1.DrainMark{Phase: v1alpha1.DrainResting, RolledBack: draining, Message: why}, *v.goal.RetryAfterSeconds
		case draining && v.stopped():
			return none, 0
		case draining && v.empty():
			const message = "empty, and left for an autoscaler to remove"
			return &v1alpha1.DrainMark{Phase: v1alpha1.DrainEmptied, Message: message}, *v.goal.ReleaseAfterSeconds
		}
		return nil, 0
	case v1alpha1.DrainResting:
		if !v.expired() || v.mark.NotRemovedFrom != "" && v.mark.NotRemovedFrom == v.circumstances() {
			return nil, 0
		}
	case v1alpha1.DrainNext:
		// A plan counts on the taint, and may be about to start the next node.
		if !v.stopped() && (v.plan != nil || len(NodesOf(v.snapshot, v.request, v1alpha1.DrainDraining)) > 0) {
			return nil, 0
		}
	}
	return none, 0
}

const notRemoved = "nothing removed it after it was emptied"

// circumstances is a digest of what could make a difference to whether an emptied node is removed. Pods
// are no part of it: they come back to the node as soon as it is in service.
func (v *review) circumstances() string {
	digest := fnv.New64a()
	for _, node := range v.snapshot.Nodes {
		digest.Write([]byte(node.UID))
	}
	return fmt.Sprintf("%d-%x", v.request.Generation, digest.Sum64())
}

func (v *review) expired() bool { return !v.now.Before(v.mark.Until.Time) }

// stopped reports whether the request's run has ended, or may evict nothing for now.
func (v *review) stopped() bool {
	open, _ := v.request.Spec.InWindow(v.now) // Windows that cannot be read are closed.
	return !open || pause.In(v.snapshot) != "" || v.request.Spec.Suspend || v.request.Spec.DryRun ||
		v.request.Status.RunDeadline == nil
}

func (v *review) empty() bool {
	settled := v.now.Sub(v.mark.Since.Time) >= controller.Seconds(*v.goal.SettleSeconds)
	return settled && !occupied(v.node) && !slices.ContainsFunc(v.moves, (*v1alpha1.PodMove).Open)
}

// setback returns why a tainted node must go back into service and rest, or "".
func (v *review) setback() string {
	switch {
	case !slices.ContainsFunc(v.node.Spec.Taints, isHard):
		return "somebody removed the taint"
	case v.mark.Phase == v1alpha1.DrainEmptied && v.expired():
		return notRemoved
	case v.mark.Phase == v1alpha1.DrainEmptied:
		return v.stranded()
	case v.expired():
		return fmt.Sprintf("it was not empty after %s", controller.Seconds(*v.goal.TimeoutSeconds))
	}
	return cmp.Or(v.stranded(), v.derailed(), v.infeasible())
}

// derailed returns what has gone wrong with the drain's moves, or "".
func (v *review) derailed() string {
	for _, move := range v.moves {
		target, pod := v.snapshot.Node(move.Spec.TargetNode), move.Namespace+"/"+move.Spec.PodName
		switch status := &move.Status; {
		case status.Phase == v1alpha1.MoveFailed && !move.EndTime().Before(v.mark.Since.Time):
			return fmt.Sprintf("the move of pod %s failed: %s", pod, status.Message)
		case move.Open() && (target == nil || !cluster.Usable(target.Node)):
			return fmt.Sprintf("the target of pod %s, %s, went away", pod, move.Spec.TargetNode)
		}
	}
	return ""
}

// infeasible returns why the plan no longer finds the drain possible, or "". While pods are on their
// way off the node, each counts in two places, so the verdict waits.
func (v *review) infeasible() string {
	if v.plan == nil || slices.ContainsFunc(v.moves, (*v1alpha1.PodMove).Open) {
		return ""
	}
	i := slices.IndexFunc(v.plan.Drains, func(d planner.Drain) bool { return d.Node == v.node.Name })
	if i < 0 {
		return "the request no longer selects it"
	}
	switch refusal := v.plan.Drains[i].Refusal; {
	case refusal == nil, v.plan.Drains[i].Temporary:
		return ""
	case len(v.node.Terminating) > 0 && refusal.Reason == v1alpha1.ReasonNoTarget:
		return "" // A pod that is still terminating may be all that repels the next.
	default:
		return string(refusal.Reason) + ": " + refusal.Message
	}
}

// stranded returns a message if a workload that was moved off the node has had a pod without a node
// for a while. The taint may be what keeps that pod from running.
func (v *review) stranded() string {
	for _, move := range v.moves {
		pods := v.snapshot.Workload(move.Status.Subject.Controller.UID).Pods
		i := slices.IndexFunc(pods, func(pod *cluster.Pod) bool { return pod.Spec.NodeName == "" && !v.awaitsPredecessor(pod) })
		if i < 0 || move.Status.EvictedAt == nil {
			continue
		}
		if since, _ := v.strandedSince.LoadOrStore(v.node.Name, v.now); v.now.Sub(since.(time.Time)) < strandedAfter {
			return ""
		}
		return fmt.Sprintf("pod %s/%s has no node", pods[i].Namespace, pods[i].Name)
	}
	v.strandedSince.Delete(v.node.Name)
	return ""
}

// awaitsPredecessor reports whether a pod may well be waiting for the one that it replaces to go,
// from this node or, in an open move, from any.
func (v *review) awaitsPredecessor(pod *cluster.Pod) bool {
	sibling := func(other *cluster.Pod) bool { return other.ControllerUID() == pod.ControllerUID() }
	replaced := func(move *v1alpha1.PodMove) bool {
		return move.AwaitsReplacement() && move.CanBeReplacedBy(pod.Pod) && v.snapshot.SubjectOf(move) != nil
	}
	return slices.ContainsFunc(v.node.Terminating, sibling) || slices.ContainsFunc(v.snapshot.OpenMoves, replaced)
}
