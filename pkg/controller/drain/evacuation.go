package drain

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
)

// This file follows the drains that leave no mark, because somebody else has closed the node: an evacuation,
// which is also what kubectl rebalance drain asks for, and a drain whose evictions a surge holds back.

// evacuationPoll is the pause between looks at a node whose last pods others may remove.
const evacuationPoll = 5 * time.Second

// Evacuator returns the request that is emptying a node without marking it, or nil.
func Evacuator(snapshot *cluster.Snapshot, node *cluster.Node, now time.Time) *v1alpha1.RebalanceRequest {
	for _, request := range snapshot.Requests {
		if !evacuates(request, node) && !surges(snapshot, request, node) {
			continue
		}
		open, _ := request.Spec.InWindow(now) // Windows that cannot be read are closed.
		if open && occupied(node) && pause.In(snapshot) == "" {
			return request
		}
	}
	return nil
}

func evacuates(request *v1alpha1.RebalanceRequest, node *cluster.Node) bool {
	if !request.InForce() || !threatens(request, node.Node) {
		return false
	}
	sources, err := request.Spec.SourceNodes()
	return err == nil && sources.Matches(labels.Set(node.Labels))
}

func threatens(request *v1alpha1.RebalanceRequest, node *corev1.Node) bool {
	return request.Spec.Evacuates() && cluster.Threatened(node, request.Spec.Drain.Evacuate)
}

func surges(snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, node *cluster.Node) bool {
	heldBack := func(move *v1alpha1.PodMove) bool {
		return move.Status.Subject.Node == node.Name && move.Status.Request.UID == request.UID && !move.Finished()
	}
	return request.Surges() && cluster.Closed(node.Node) && slices.ContainsFunc(snapshot.Moves, heldBack)
}

// occupied reports whether a node has a pod that a drain would have to move.
func occupied(node *cluster.Node) bool {
	return slices.ContainsFunc(node.Pods, func(pod *cluster.Pod) bool { return !pod.PartOfNode() })
}

// moving reports whether a move off the node is open.
func moving(snapshot *cluster.Snapshot, node string) bool {
	return slices.ContainsFunc(snapshot.OpenMoves, func(move *v1alpha1.PodMove) bool { return move.Status.Subject.Node == node })
}

// abandoned reports whether a drain's request is gone, and has left a pod that is neither moving nor terminating.
func abandoned(snapshot *cluster.Snapshot, node *cluster.Node, request *v1alpha1.RebalanceRequest) bool {
	stays := func(pod *cluster.Pod) bool { return !pod.PartOfNode() && pod.DeletionTimestamp == nil }
	return snapshot.Request(request.Name) == nil && !moving(snapshot, node.Name) && slices.ContainsFunc(node.Pods, stays)
}

// Evacuations records the start and the end of each such drain as events on its node. It changes nothing, and
// needs one worker only. A new leader announces the drains under way once more.
type Evacuations struct {
	controller.Env

	// underway has the request that began on each node. It may have been deleted since.
	underway map[string]*v1alpha1.RebalanceRequest
}

// NewEvacuations returns an Evacuations.
func NewEvacuations(env controller.Env) *Evacuations {
	return &Evacuations{Env: env, underway: map[string]*v1alpha1.RebalanceRequest{}}
}

// Watch wakes a node when it is tainted or cordoned, when that ends, and when a move off it changes. It also
// wakes the nodes that an evacuation goes by whenever that request changes.
func (e *Evacuations) Watch(wake func(types.NamespacedName)) {
	wakeNodes := func(wanted func(*corev1.Node) bool) {
		for _, node := range e.Store.Snapshot().Nodes {
			if wanted(node.Node) {
				wake(types.NamespacedName{Name: node.Name})
			}
		}
	}
	e.Store.OnChange(func(old, current runtime.Object) {
		switch obj := current.(type) {
		case *corev1.Node:
			was, _ := old.(*corev1.Node)
			if was == nil && restricted(obj) || was != nil && !equality.Semantic.DeepEqual(was.Spec, obj.Spec) {
				wake(types.NamespacedName{Name: obj.Name})
			}
		case *v1alpha1.PodMove:
			if obj.Status.Goal == v1alpha1.GoalDrain || obj.Status.Goal == v1alpha1.GoalSurge {
				wake(types.NamespacedName{Name: obj.Status.Subject.Node})
			}
		case *v1alpha1.RebalanceRequest:
			if obj.Spec.Evacuates() {
				wakeNodes(func(node *corev1.Node) bool { return threatens(obj, node) })
			}
		}
	})
	wakeNodes(restricted)
}

func restricted(node *corev1.Node) bool { return node.Spec.Unschedulable || len(node.Spec.Taints) > 0 }

// Reconcile announces what has become of one node.
func (e *Evacuations) Reconcile(_ context.Context, key types.NamespacedName) (time.Duration, error) {
	snapshot := e.Store.Snapshot()
	node, request := snapshot.Node(key.Name), e.underway[key.Name]
	switch {
	case node == nil:
	case request == nil:
		request = Evacuator(snapshot, node, e.Clock.Now())
		if request == nil {
			return 0, nil
		}
		e.underway[node.Name] = request
		tellNode(e.Events, node, request, corev1.EventTypeNormal, eventStarted, "its pods are being moved")
		return evacuationPoll, nil
	case !occupied(node) && !moving(snapshot, node.Name):
		tellNode(e.Events, node, request, corev1.EventTypeNormal, eventFinished, "it is empty")
	case !cluster.Closed(node.Node) && !threatens(request, node.Node):
		tellNode(e.Events, node, request, corev1.EventTypeNormal, eventGivenBack, "somebody put it back into service")
	case abandoned(snapshot, node, request):
		tellNode(e.Events, node, request, corev1.EventTypeWarning, eventStopped, "it was deleted, and pods are left on the node")
	default:
		return evacuationPoll, nil
	}
	delete(e.underway, key.Name)
	return 0, nil
}
