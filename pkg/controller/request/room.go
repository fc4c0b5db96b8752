package request

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/keeper"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file has what only makeRoom needs: it wakes early, and holds room before it evicts.

// leastRest is the time between two checks that Pending pods bring about, however many are created.
const leastRest = 5 * time.Second

// orSooner returns a time, or the earlier one at which a pod that no check has seen is due for room.
func (p *pass) orSooner(t time.Time) time.Time {
	if p.goal.Subject != planner.PendingPods || p.status.FailedRuns > 0 {
		return t
	}
	for _, pod := range p.snapshot.Pending {
		due, unschedulable := p.dueForRoom(pod)
		if unschedulable && !p.agenda.checkedPods.Has(pod.UID) {
			t = slices.MinFunc([]time.Time{t, later(due, p.agenda.checkedAt.Add(leastRest))}, time.Time.Compare)
		}
	}
	return t
}

func (p *pass) dueForRoom(pod *cluster.Pod) (due time.Time, unschedulable bool) {
	since, unschedulable := room.UnschedulableSince(pod)
	return since.Add(controller.Seconds(*p.spec.MakeRoom.PendingSeconds)), unschedulable
}

// podsDue returns the Pending pods that a plan made now deals with. Their times could not tell that afterwards,
// because a pod may reach the cache long after it became unschedulable.
func (p *pass) podsDue() sets.Set[types.UID] {
	if p.goal.Subject != planner.PendingPods {
		return nil
	}
	pods := sets.New[types.UID]()
	for _, pod := range p.snapshot.Pending {
		due, unschedulable := p.dueForRoom(pod)
		// The condition has whole seconds, so the pod may have turned up as much later.
		if unschedulable && !due.Add(time.Second).After(p.now) {
			pods.Insert(pod.UID)
		}
	}
	return pods
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// podChanged wakes the requests that make room when a pod has become unschedulable.
func (r *Reconciler) podChanged(was, pod *cluster.Pod, wake func(string)) {
	if _, unschedulable := room.UnschedulableSince(pod); !unschedulable {
		return
	}
	if was != nil {
		if _, already := room.UnschedulableSince(was); already {
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, a := range r.agendas {
		if a.makesRoom {
			wake(name)
		}
	}
}

// withoutUnholdable leaves out the moves that make room where none can be held just now.
func (p *pass) withoutUnholdable(batch *planner.Batch) []planner.Move {
	moves := batch.Moves
	for _, placement := range batch.Plan.Pending {
		if keeper.MustWait(p.snapshot, placement.Pod, placement.Node) {
			moves = slices.DeleteFunc(moves, func(m planner.Move) bool { return m.For == placement.Pod || m.Pod.Spec.NodeName == placement.Node })
		}
	}
	return moves
}

// holdRoom holds the room that moves are about to make, for each pod that counts on it.
func (p *pass) holdRoom(ctx context.Context, plan *planner.Plan, moves []planner.Move) error {
	var leaving []*cluster.Pod
	for _, m := range plan.Moves {
		leaving = append(leaving, m.Pod)
	}
	for _, m := range p.snapshot.OpenMoves {
		if pod := p.snapshot.SubjectOf(m); pod != nil {
			leaving = append(leaving, pod)
		}
	}
	for _, placement := range plan.Pending {
		own := func(m planner.Move) bool { return m.For == placement.Pod }
		fromThere := func(m planner.Move) bool { return m.Pod.Spec.NodeName == placement.Node }
		if !slices.ContainsFunc(moves, own) && (slices.ContainsFunc(plan.Moves, own) || !slices.ContainsFunc(moves, fromThere)) {
			continue
		}
		if err := p.SetFinalizer(ctx, p.request, v1alpha1.DrainFinalizer, true); err != nil {
			return err
		}
		if err := p.Rooms.Hold(ctx, p.request.UID, placement.Pod, placement.Node, leaving); err != nil {
			return err
		}
	}
	return nil
}

// releaseRoom lets go of the room that a request holds for the pods that useless picks, and reports whether there was any.
func (r *Reconciler) releaseRoom(ctx context.Context, request types.UID, useless func(*cluster.Pod) bool) (released bool, _ error) {
	for _, hold := range room.Held(r.Store.Snapshot()) {
		if hold.Request == request && useless(hold.Pod) {
			if err := r.Rooms.Release(ctx, hold.Pod.UID); err != nil {
				return released, err
			}
			released = true
		}
	}
	return released, nil
}

// hopeless picks the pods for which a plan sees no way to their room.
func hopeless(plan *planner.Plan) func(*cluster.Pod) bool {
	return func(pod *cluster.Pod) bool {
		return slices.ContainsFunc(plan.Pending, func(p planner.Placement) bool {
			return p.Pod.UID == pod.UID && p.Refusal != nil && !p.Temporary
		})
	}
}
