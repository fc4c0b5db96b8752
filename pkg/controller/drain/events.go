package drain

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// The reasons of the events on a node.
const (
	eventStarted   = "DrainStarted"
	eventBlocked   = "DrainBlocked"
	eventFinished  = "DrainFinished"
	eventStopped   = "DrainStopped"
	eventGivenBack = "DrainGivenBack"
)

const (
	// repeatAfter is when a cause that lasts is told again. The API server drops an event after an hour.
	repeatAfter = 30 * time.Minute
	// maxCauses bounds one request's events in that time about drains that have not begun. A packing may
	// refuse thousands of nodes.
	maxCauses = 100
)

// tellNode records an event that kubectl describe node shows. The request is nil if it is gone.
func tellNode(recorder events.EventRecorder, node *cluster.Node, request *v1alpha1.RebalanceRequest,
	eventType, reason, note string) {
	tellNodeOf("Drain", recorder, node, request, eventType, reason, note)
}

// tellNodeOf names the action. The recorder takes events that differ only in their note for one, and keeps the first note.
func tellNodeOf(action string, recorder events.EventRecorder, node *cluster.Node, request *v1alpha1.RebalanceRequest,
	eventType, reason, note string) {
	var related runtime.Object
	if request != nil {
		related, note = request, "RebalanceRequest "+request.Name+": "+note
	}
	recorder.Eventf(node.Node, related, eventType, reason, action, "%.900s", note)
}

// announce tells the node, which is as it was before, and the request that the node has a new mark.
func (r *Reconciler) announce(node *cluster.Node, request *v1alpha1.RebalanceRequest, mark v1alpha1.DrainMark) {
	eventType, reason := corev1.EventTypeNormal, "Node"+string(mark.Phase)
	if mark.RolledBack {
		eventType, reason = corev1.EventTypeWarning, "DrainRolledBack"
	}
	if mark.Message != "" {
		r.Events.Eventf(request, node.Node, eventType, reason, "Drain", "Node %s: %.800s", node.Name, mark.Message)
	}
	was := v1alpha1.DrainMarkOf(node.Node)
	switch {
	case mark.Phase == v1alpha1.DrainDraining:
		tellNode(r.Events, node, request, eventType, eventStarted, mark.Message)
	case mark.Phase == v1alpha1.DrainEmptied:
		tellNode(r.Events, node, request, eventType, eventFinished, mark.Message)
	case was.Phase == v1alpha1.DrainDraining || was.Phase == v1alpha1.DrainEmptied:
		why := cmp.Or(mark.Message, "the request was stopped or paused, or its window closed")
		if request == nil {
			why = fmt.Sprintf("RebalanceRequest %s is gone, or drains no longer", was.Request)
		}
		tellNode(r.Events, node, request, eventType, eventGivenBack, "back in service: "+why)
	}
}

// cause is why a request cannot empty a node.
type cause struct {
	request types.UID
	node    string
	reason  v1alpha1.Reason
}

// toldCauses remembers when each cause was last announced.
type toldCauses struct {
	sync.Mutex
	at map[cause]time.Time
}

// obstacle is a cause, with its details.
type obstacle struct {
	cause
	message  string
	underway bool
}

// announceBlocked tells each node that a plan cannot empty why that is. While a pod is on its way off a node,
// the others may only be waiting for it, so that node is told nothing yet.
func (r *Reconciler) announceBlocked(snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, plan *planner.Plan) {
	r.told.Lock()
	defer r.told.Unlock()
	now, recent := r.Clock.Now(), 0
	for told, at := range r.told.at {
		if now.Sub(at) >= repeatAfter {
			delete(r.told.at, told)
		} else if told.request == request.UID {
			recent++
		}
	}
	for _, o := range obstacles(snapshot, request, plan) {
		_, told := r.told.at[o.cause]
		if told || !o.underway && recent >= maxCauses || moving(snapshot, o.node) {
			continue
		}
		r.told.at[o.cause] = now
		recent++
		eventType := corev1.EventTypeNormal
		if o.underway {
			eventType = corev1.EventTypeWarning
		}
		tellNodeOf("Drain/"+string(o.reason), r.Events, snapshot.Node(o.node), request, eventType, eventBlocked, string(o.reason)+": "+o.message)
	}
}

// obstacles returns the plan's refusals. An evacuation judges no node as a whole, so there they are its pods'.
func obstacles(snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, plan *planner.Plan) []obstacle {
	var found []obstacle
	for _, verdict := range plan.Drains {
		if verdict.Refusal == nil {
			continue
		}
		mark := v1alpha1.DrainMarkOf(snapshot.Node(verdict.Node).Node)
		if mark.Phase == v1alpha1.DrainResting {
			continue // It was told why when it was given back.
		}
		underway := mark.RequestUID == request.UID && mark.Phase == v1alpha1.DrainDraining
		found = append(found, obstacle{cause{request.UID, verdict.Node, verdict.Refusal.Reason}, verdict.Refusal.Message, underway})
	}
	if !request.Spec.Evacuates() {
		return found
	}
	for _, pod := range plan.Blocked {
		if snapshot.Node(pod.Node) != nil {
			message := fmt.Sprintf("pod %s/%s: %s", pod.Namespace, pod.Pod, pod.Message)
			found = append(found, obstacle{cause{request.UID, pod.Node, pod.Reason}, message, true})
		}
	}
	return found
}
