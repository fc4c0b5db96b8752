// Package move admits PodMoves and carries each through its states, which v1alpha1.MovePhase draws.
package move

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/meter"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Options apply to all moves, whichever request made them.
type Options struct {
	Caps protection.Caps
	// HoldTimeout bounds the wait for a move's turn, and then for the scheduler's answer.
	HoldTimeout time.Duration
	// ReadyTimeout is how long after the grace period a replacement must be Ready.
	ReadyTimeout time.Duration
	// Backoff is a workload's rest after one failed move. It doubles with each further one.
	Backoff time.Duration
	// Retention is how long a finished move is kept at least.
	Retention time.Duration
	// Placeholders is what the pods that hold room are made from.
	Placeholders steering.Template
}

// Reconciler drives moves.
type Reconciler struct {
	controller.Env
	Options
	// Core is a client of the core API group, for evictions.
	Core rest.Interface
	// Webhook is nil if the evictor serves none.
	Webhook Webhook
	// CannotLend, if not empty, says why no replacement can start first.
	CannotLend string
	// Meter and PriceTable are what plans know of measured use and of prices. Either may be nil.
	Meter      *meter.Meter
	PriceTable price.Lookup
	// Handovers is shared with whatever else passes held room on to a pod.
	Handovers Handovers

	decisions decisions
	// ungatedSince has, by a move's name, the time.Time since which its dry runs have come back without our gate.
	ungatedSince sync.Map
}

// step is one look at one move.
type step struct {
	*Reconciler
	snapshot *cluster.Snapshot
	move     *v1alpha1.PodMove // a copy, whose status the step may change and save
	now      time.Time
	// admittedAs is the replacement as it came back from the step's dry run, or nil.
	admittedAs *corev1.Pod
}

var states = map[v1alpha1.MovePhase]func(*step, context.Context) (time.Duration, error){
	"":                     (*step).written,
	v1alpha1.MoveQueued:    (*step).queued,
	v1alpha1.MoveAdmitted:  (*step).admitted,
	v1alpha1.MoveHolding:   (*step).holding,
	v1alpha1.MoveStarting:  (*step).starting,
	v1alpha1.MoveEvicting:  (*step).evicting,
	v1alpha1.MoveEvicted:   (*step).evicted,
	v1alpha1.MoveSucceeded: (*step).prune,
	v1alpha1.MoveFailed:    (*step).prune,
	v1alpha1.MoveCancelled: (*step).prune,
}

const foreignStatus = "its status was not written by this evictor"

// Reconcile takes a move one state further, if it can.
func (r *Reconciler) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	snapshot := r.Store.Snapshot()
	move := snapshot.Move(key.Namespace, key.Name)
	if move == nil || !move.Open() {
		r.ungatedSince.Delete(key)
	}
	if move == nil {
		return 0, nil
	}
	s := &step{Reconciler: r, snapshot: snapshot, move: move.DeepCopy(), now: r.Clock.Now()}
	state, known := states[move.Status.Phase]
	strays := move.Status.Phase == v1alpha1.MoveStarting && !move.StartsFirst()
	if !known || strays || move.Open() && move.Status.Deadline == nil {
		return s.cancel(ctx, v1alpha1.ReasonRequestStopped, foreignStatus)
	}
	return state(s, ctx)
}

// Watch wakes a move when it changes, and the open ones when their pods, a request or another move do.
func (r *Reconciler) Watch(wake func(types.NamespacedName)) {
	var mu sync.Mutex
	open := map[types.NamespacedName]*v1alpha1.Subject{}
	onChange := func(old, current runtime.Object) {
		mu.Lock()
		defer mu.Unlock()
		var only types.UID
		if move, ok := controller.Changed[*v1alpha1.PodMove](old, current); ok {
			key := client.ObjectKeyFromObject(move)
			wake(key)
			if current != nil && move.Open() {
				open[key] = &move.Status.Subject
			} else {
				delete(open, key)
			}
		} else if pod, ok := controller.Changed[*cluster.Pod](old, current); ok && pod.ControllerUID() != "" {
			only = pod.ControllerUID()
		} else if _, ok := controller.Changed[*v1alpha1.RebalanceRequest](old, current); !ok {
			return
		}
		for key, subject := range open {
			if only == "" || only == subject.Controller.UID || subject.Borrower != nil && only == subject.Borrower.UID {
				wake(key)
			}
		}
	}
	r.Store.OnChange(onChange)
	for _, move := range r.Store.Snapshot().Moves {
		onChange(nil, move)
	}
}

// poll bounds the wait for what wakes no move, such as a change to a controller's replicas.
const poll = 2 * time.Second

func (s *step) expired() bool { return !s.now.Before(s.move.Status.Deadline.Time) }

// enter saves the move in a phase that runs out after a while. Saving wakes the move again.
func (s *step) enter(ctx context.Context, phase v1alpha1.MovePhase, within time.Duration, message string) (time.Duration, error) {
	status := &s.move.Status
	status.Phase, status.Message, status.Deadline = phase, message, new(metav1.NewTime(s.now.Add(within)))
	return 0, s.save(ctx)
}

func (s *step) save(ctx context.Context) error {
	if err := s.UpdateStatus(ctx, s.move); err != nil {
		return fmt.Errorf("saving the move as %s: %w", s.move.Status.Phase, err)
	}
	return nil
}

// request returns the request that made the move, or nil if it was written by hand or the request is gone.
func (s *step) request() *v1alpha1.RebalanceRequest {
	reference := s.move.Status.Request
	if request := s.snapshot.Request(reference.Name); request != nil && request.UID == reference.UID && request.DeletionTimestamp == nil {
		return request
	}
	return nil
}

// urgent reports whether the pod is going whatever we do.
func (s *step) urgent() bool {
	request := s.request()
	return request != nil && planner.GoalOf(&request.Spec).Urgent
}

func (s *step) workload() *cluster.Workload {
	return s.snapshot.Workload(s.move.Status.Subject.Controller.UID)
}

// orphaned reports whether the move, or its request, has been deleted.
func (s *step) orphaned() bool {
	return s.move.DeletionTimestamp != nil || s.move.Status.Request.UID != "" && s.request() == nil
}

// input returns what the move is checked against. Once admitted, it stays steered as it was then.
func (s *step) input() planner.Input {
	in := s.Input(s.snapshot, s.request(), s.move.Status.Request.Run, s.now)
	in.Order = s.move.Spec.Order
	if s.move.Open() {
		in.WebhookDown = !methodOf(s.move).gates
	}
	return in
}
