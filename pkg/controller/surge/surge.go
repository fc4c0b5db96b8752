// Package surge answers the evictions that others ask for. It holds one back, with a 429, while a move starts
// the pod's replacement, and lets every other through.
//
// Any replica answers, from its Store. It only queues the move; the leader carries it out like any other.
// Whatever goes wrong, the answer ends up as yes, so that no drain fares worse than it would without us.
package surge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const (
	// memory is how long a failure lets a pod's evictions through. Every drainer asks again sooner.
	memory = time.Minute
	// recordingTime bounds the writes that queue a move, and the undoing of one that has ended.
	recordingTime = 15 * time.Second
	// lookTimeout bounds the one call that an answer may wait for. It is well within the webhook's own timeout.
	lookTimeout = time.Second
)

// Handler is the admission handler for pods/eviction.
type Handler struct {
	Moves *move.Reconciler

	recorder recorder
}

// Handle never sets retryAfterSeconds, or client-go would retry inside the caller's one call.
func (h *Handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	// cluster-autoscaler sends policy/v1beta1, which has the same fields.
	eviction := &policyv1.Eviction{}
	if err := json.Unmarshal(request.Object.Raw, eviction); err != nil {
		return admission.Allowed("the eviction could not be read")
	}
	// kubectl drain --dry-run=server says so only in the options.
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	pod := h.Moves.Store.Pod(request.Namespace, request.Name)
	if pod == nil || ptr.Deref(request.DryRun, false) || len(options.DryRun) > 0 {
		return admission.Allowed("")
	}
	if uid := ptr.Deref(options.Preconditions, metav1.Preconditions{}).UID; uid != nil && *uid != pod.UID {
		return admission.Allowed("")
	}
	now := h.Moves.Clock.Now()
	asked := v1alpha1.AskedEviction{
		By: fmt.Sprintf("%.253s", request.UserInfo.Username), At: metav1.NewTime(now), GracePeriodSeconds: options.GracePeriodSeconds,
	}
	until := h.holdUntil(ctx, pod, asked)
	if !now.Before(until) {
		return admission.Allowed("")
	}
	response := admission.Denied("kube-rebalancer is starting this pod's replacement first; ask again, and by " +
		until.UTC().Format(time.RFC3339) + " at the latest it will no longer stand in the way")
	// Any other code would fail kubectl's drain.
	response.Result.Code, response.Result.Reason = http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests
	return response
}

// holdUntil returns until when a pod's eviction is held back. A time that has passed lets it through.
func (h *Handler) holdUntil(ctx context.Context, pod *cluster.Pod, asked v1alpha1.AskedEviction) (never time.Time) {
	snapshot, now := h.Moves.Store.Snapshot(), asked.At.Time
	if !pod.Ready() || pause.In(snapshot) != "" {
		return never
	}
	latest := latestMove(snapshot, pod)
	switch {
	case latest == nil:
	case !latest.Finished():
		return h.whileMoving(ctx, snapshot, latest, pod, asked)
	case latest.Status.Asked == nil || now.Sub(latest.EndTime()) >= memory:
	case latest.Status.Reason == v1alpha1.ReasonSlotTaken:
		// A sibling came between, which is no reason not to try again in the time that is left.
		asked.At = latest.Status.Asked.At
	case latest.Status.Reason != v1alpha1.ReasonNodeInService:
		return never
	}
	if latest != nil && len(latest.Finalizers) > 0 && now.Sub(latest.EndTime()) < recordingTime && h.closedNode(ctx, snapshot, pod) != nil {
		return latest.EndTime().Add(recordingTime) // The pod is being given back, and can be lent again in a moment.
	}
	request := planner.SurgeFor(h.Moves.Input(snapshot, nil, 0, now), pod)
	if request == nil {
		return never
	}
	node := h.closedNode(ctx, snapshot, pod)
	if node == nil {
		return never
	}
	if first := h.recorder.firstAsked(pod.UID, now); first.Before(&asked.At) {
		asked.At = first
	}
	asked.Until = metav1.NewTime(deadline(request, node, pod, &asked))
	if !now.Before(asked.Until.Time) || !h.recorder.record(ctx, h.Moves, request, pod, asked) {
		return never
	}
	return asked.Until.Time
}

// whileMoving holds an eviction back for a move that starts first, whether a surge or another request made it.
func (h *Handler) whileMoving(ctx context.Context, snapshot *cluster.Snapshot, moving *v1alpha1.PodMove, pod *cluster.Pod,
	asked v1alpha1.AskedEviction) (never time.Time) {
	now, status := asked.At.Time, &moving.Status
	if status.Phase == "" {
		return moving.CreationTimestamp.Add(recordingTime) // A replica is between its two writes.
	}
	request := snapshot.Request(status.Request.Name)
	switch {
	case status.Asked != nil:
		h.recorder.forget(pod.UID)
		asked.At = status.Asked.At
	case moving.StartsFirst():
		asked.At = h.recorder.firstAsked(pod.UID, now)
		request = planner.SurgeFor(h.Moves.Input(snapshot, nil, 0, now), move.AsOwn(moving, pod))
	default:
		return never
	}
	next := snapshot.ReplacementOf(moving)
	replaced := moving.Disrupting() && next != nil && snapshot.Workload(status.Subject.Controller.UID).Available(next, now)
	if replaced || request == nil || !request.Surges() {
		return never
	}
	node := h.closedNode(ctx, snapshot, pod)
	if node == nil {
		return never
	}
	// The machine may have been given notice since, and this caller may be less patient than the first.
	until := deadline(request, node, pod, &asked)
	if status.Asked != nil {
		return slices.MinFunc([]time.Time{until, deadline(request, node, pod, status.Asked)}, time.Time.Compare)
	}
	return until
}

// latestMove returns the move that is under way for a pod or, without one, the last that has ended.
func latestMove(snapshot *cluster.Snapshot, pod *cluster.Pod) (latest *v1alpha1.PodMove) {
	for _, m := range snapshot.Moves {
		_, ours := m.Labels[v1alpha1.RequestUIDLabel]
		beingRecorded := ours && m.Status.Phase == "" && m.Spec.PodUID == pod.UID
		if m.Namespace != pod.Namespace || m.Status.Subject.UID != pod.UID && !beingRecorded {
			continue
		}
		if !m.Finished() {
			return m
		}
		if latest == nil || m.EndTime().After(latest.EndTime()) {
			latest = m
		}
	}
	return latest
}

// closedNode returns a pod's node if it is cordoned or marked for removal, or nil. kubectl evicts at once
// after its cordon, so the API server has the last word on a node that the Store takes to be in service.
func (h *Handler) closedNode(ctx context.Context, snapshot *cluster.Snapshot, pod *cluster.Pod) *corev1.Node {
	if node := snapshot.Node(pod.Spec.NodeName); node != nil && cluster.ClosedTo(node.Node, pod) {
		return node.Node
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	node := &corev1.Node{}
	if err := h.Moves.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); err != nil || !cluster.Closed(node) {
		return nil
	}
	h.Moves.Store.Refresh(node.DeepCopy())
	return node
}
