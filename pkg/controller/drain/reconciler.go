package drain

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const poll = time.Second

// Reconciler runs each marked node's own timer. It needs one worker only.
type Reconciler struct {
	controller.Env

	strandedSince sync.Map // node name to time.Time
	told          toldCauses
}

// NewReconciler returns a Reconciler.
func NewReconciler(env controller.Env) *Reconciler {
	return &Reconciler{Env: env, told: toldCauses{at: map[cause]time.Time{}}}
}

// Watch wakes the nodes that have a mark or one of our taints.
func (r *Reconciler) Watch(wake func(types.NamespacedName)) {
	r.Store.OnChange(func(old, current runtime.Object) {
		if node, ok := controller.Changed[*corev1.Node](old, current); ok && Marked(node) {
			wake(types.NamespacedName{Name: node.Name})
		}
	})
	for _, node := range r.Store.Snapshot().Nodes {
		if Marked(node.Node) {
			wake(types.NamespacedName{Name: node.Name})
		}
	}
}

// Reconcile ends a node's phase when its work is done, its time is up or its request is gone.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	snapshot := r.Store.Snapshot()
	node := snapshot.Node(key.Name)
	if node == nil || !Marked(node.Node) {
		r.strandedSince.Delete(key.Name)
		return 0, nil
	}
	v := r.reviewOf(snapshot, node, snapshot.Request(v1alpha1.DrainMarkOf(node.Node).Request))
	if ended, err := v.end(ctx); ended || err != nil {
		return 0, err
	}
	if v.mark.Phase == v1alpha1.DrainResting && v.expired() {
		return time.Minute, nil // It rests until something changes.
	}
	if v.mark.Phase == v1alpha1.DrainResting {
		return min(r.Until(v.mark.Until.Time), time.Minute), nil
	}
	return poll, nil
}

// Review does for all of a request's nodes, at once, what their timers would do. The request may
// be ahead of the snapshot, and the plan, which may be nil, was made on the snapshot. It reports
// whether the phase of any node ended.
func (r *Reconciler) Review(ctx context.Context, snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest,
	plan *planner.Plan) (ended bool, err error) {
	if plan != nil && request.Spec.Drain != nil {
		r.announceBlocked(snapshot, request, plan)
	}
	for _, node := range NodesOf(snapshot, request) {
		v := r.reviewOf(snapshot, node, request)
		v.plan = plan
		over, err := v.end(ctx)
		if err != nil {
			return ended, err
		}
		ended = ended || over
	}
	return ended, nil
}
