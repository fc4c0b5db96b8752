// Package request runs RebalanceRequests. A run plans on fresh state whenever it may start moves.
// It ends when the plan is empty and nothing is worth waiting for.
package request

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/keeper"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/move"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Reconciler drives requests.
type Reconciler struct {
	controller.Env
	Moves  *move.Reconciler
	Drains *drain.Reconciler
	// Rooms is needed only for the goal makeRoom.
	Rooms *keeper.Keeper

	mu      sync.Mutex
	wake    func(types.NamespacedName)
	agendas map[string]agenda
}

// agenda is what may be forgotten in a restart: at worst, a request is checked early or on time.
type agenda struct {
	// hurries counts the calls to Hurry, and served is that count as it was when the last pass that
	// planned and saved began. While they differ, the request runs without waiting for its interval.
	hurries, served int
	// overtaken has the moves that were open when a node was last interrupted. It is replaced, not changed.
	overtaken sets.Set[types.UID]
	// idleUntil follows a check that found nothing new, and so wrote nothing.
	idleUntil time.Time
	// checkedPods are the Pending pods that were due for room when it last planned.
	checkedPods sets.Set[types.UID]
	// checkedAt is when it last planned, and makesRoom is true if a Pending pod is to wake it.
	checkedAt time.Time
	makesRoom bool
	// outsideWindow has, by controller, a pod that the last plan left to its team's window. It is replaced, not changed.
	outsideWindow map[types.UID]*cluster.Pod
}

// Reconcile takes a request's run one step further.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	// The agenda is read first, so that the snapshot has whatever the request was hurried for.
	noted := r.note(key.Name, func(*agenda) {})
	snapshot := r.Store.Snapshot()
	request := snapshot.Request(key.Name)
	switch {
	case request == nil:
		r.note(key.Name, nil)
		return 0, nil
	case request.DeletionTimestamp != nil:
		if _, err := r.Drains.Review(ctx, snapshot, request, nil); err != nil {
			return 0, err
		}
		if _, err := r.releaseRoom(ctx, request.UID, func(*cluster.Pod) bool { return true }); err != nil {
			return 0, err
		}
		return 0, r.SetFinalizer(ctx, request.DeepCopy(), v1alpha1.DrainFinalizer, false)
	}
	if known, _ := r.Moves.WebhookHealth(); !known {
		return move.VerdictPoll, nil // A plan made now could wrongly find that pods cannot be steered.
	}
	makesRoom := planner.GoalOf(&request.Spec).Subject == planner.PendingPods
	if makesRoom != noted.makesRoom {
		r.note(key.Name, func(a *agenda) { a.makesRoom = makesRoom })
		snapshot = r.Store.Snapshot() // with any pod that came too early to wake it
	}
	p := newPass(r, snapshot, request, noted)
	wait, err := p.advance(ctx)
	if err != nil {
		return 0, err
	}
	if err := p.save(ctx); err != nil {
		return 0, err
	}
	if p.planned {
		r.note(key.Name, func(a *agenda) { a.served = noted.hurries })
		if wait > 0 && makesRoom {
			wait = r.Until(p.orSooner(p.now.Add(wait)))
		}
	}
	if wait > 0 && p.awaitsTeams() {
		wait = min(wait, p.untilNextMinute())
	}
	return wait, nil
}

// Hurry makes a request with an interval run now, unless it is backing off.
func (r *Reconciler) Hurry(name string) {
	r.note(name, func(a *agenda) { a.hurries++ })
	r.Wake(name)
}

// Wake has a request looked at, as any change to it does.
func (r *Reconciler) Wake(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wake != nil {
		r.wake(types.NamespacedName{Name: name})
	}
}

// note changes a request's agenda, or with nil forgets it, and returns it as it was.
func (r *Reconciler) note(name string, change func(*agenda)) agenda {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.agendas[name]
	if change == nil {
		delete(r.agendas, name)
		return before
	}
	if r.agendas == nil {
		r.agendas = map[string]agenda{}
	}
	after := before
	change(&after)
	r.agendas[name] = after
	return before
}

// Watch wakes a request when its spec, its moves or its nodes change or a pause begins or ends, and
// hurries evacuations.
func (r *Reconciler) Watch(wake func(types.NamespacedName)) {
	r.mu.Lock()
	r.wake = wake
	r.mu.Unlock()
	byName := func(name string) {
		if name != "" {
			wake(types.NamespacedName{Name: name})
		}
	}
	r.Store.OnChange(func(old, current runtime.Object) {
		if request, ok := controller.Changed[*v1alpha1.RebalanceRequest](old, current); ok {
			// Its own status writes must not wake it, or a message that changes would make it spin.
			if was, _ := old.(*v1alpha1.RebalanceRequest); was == nil || current == nil || was.UID != request.UID || was.Generation != request.Generation {
				byName(request.Name)
			}
			was, _ := old.(*v1alpha1.RebalanceRequest)
			if is, _ := current.(*v1alpha1.RebalanceRequest); pause.Is(was) != pause.Is(is) {
				for _, other := range r.Store.Snapshot().Requests {
					byName(other.Name)
				}
			}
		} else if move, ok := controller.Changed[*v1alpha1.PodMove](old, current); ok {
			if current == nil && (move.Open() || move.Status.Asked != nil) || current != nil && (move.Finished() || move.Status.EvictedAt != nil) {
				byName(move.Status.Request.Name)
			}
		} else if pod, ok := current.(*cluster.Pod); ok {
			was, _ := old.(*cluster.Pod)
			r.podChanged(was, pod, byName)
		} else if node, ok := controller.Changed[*corev1.Node](old, current); ok {
			was, _ := old.(*corev1.Node)
			r.nodeChanged(was, node, current == nil, byName)
		}
	})
	snapshot := r.Store.Snapshot()
	for _, request := range snapshot.Requests {
		byName(request.Name)
	}
	for _, node := range snapshot.Nodes {
		r.nodeChanged(nil, node.Node, false, byName) // It may have been interrupted while no evictor led.
	}
}

func (r *Reconciler) nodeChanged(was, node *corev1.Node, gone bool, wake func(string)) {
	if was == nil {
		was = &corev1.Node{}
	}
	if before, after := v1alpha1.DrainMarkOf(was), v1alpha1.DrainMarkOf(node); gone || before.Phase != after.Phase {
		wake(before.Request)
		wake(after.Request)
	}
	sameTaints := slices.EqualFunc(was.Spec.Taints, node.Spec.Taints, func(a, b corev1.Taint) bool { return a.Key == b.Key })
	if sameTaints && was.Spec.Unschedulable == node.Spec.Unschedulable {
		return
	}
	snapshot := r.Store.Snapshot()
	for _, request := range snapshot.Requests {
		if request.Spec.Evacuates() && cluster.Threatened(node, request.Spec.Drain.Evacuate) && !cluster.Threatened(was, request.Spec.Drain.Evacuate) {
			open := sets.New[types.UID]()
			for _, move := range snapshot.OpenMoves {
				open.Insert(move.UID)
			}
			r.note(request.Name, func(a *agenda) { a.overtaken = open })
			r.Hurry(request.Name)
		}
	}
}
