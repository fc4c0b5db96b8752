package planner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/replacement"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// ask sets up the input as a problem, less the open moves that ignore picks, and runs a query on it.
func ask[T any](ctx context.Context, in Input, ignore func(*v1alpha1.PodMove) bool, query func(*solver.Solver) T) (result T, err error) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	if ignore == nil {
		ignore = func(*v1alpha1.PodMove) bool { return false }
	}
	problem, err := in.problem(ctx, ignore)
	if err != nil {
		return result, err
	}
	answer := query(solver.New(problem))
	if problem.Board.Sim.Err() == nil {
		return answer, nil
	}
	return result, problem.Board.Sim.Err()
}

// policy returns the spec to go by, and the run. A move written by hand has no run.
func (in Input) policy() (*v1alpha1.RebalanceRequestSpec, *v1alpha1.RunReference) {
	if in.Request != nil {
		return &in.Request.Spec, &v1alpha1.RunReference{Name: in.Request.Name, UID: in.Request.UID, Run: in.Run}
	}
	return &v1alpha1.RebalanceRequestSpec{
		PodScope: v1alpha1.ScopeAll, Order: in.Order,
		MinPodAgeSeconds: new(int32(0)), CooldownSeconds: new(int32(0)),
	}, nil
}

// Guard returns the protections of the input's request, for questions that need no board.
func (in Input) Guard() (*protection.Guard, error) {
	spec, run := in.policy()
	guard, err := protection.NewGuard(in.Snapshot, in.Profiles, spec.WithDefaults(), ptr.Deref(run, v1alpha1.RunReference{}), in.Now)
	if err == nil && run != nil {
		guard.Leeway = GoalOf(spec).Leeway()
	}
	return guard, err
}

func (in Input) problem(ctx context.Context, ignore func(*v1alpha1.PodMove) bool) (p solver.Problem, err error) {
	spec, run := in.policy()
	kind, rivals := GoalOf(spec), in.rivals()
	setup := board.Setup{
		Snapshot: in.Snapshot, Profiles: in.Profiles, Now: in.Now, Resources: goal.Resources(spec),
		Open:        slices.DeleteFunc(slices.Clone(in.Snapshot.OpenMoves), ignore),
		NoShortcuts: in.NoShortcuts, ByUse: spec.ByUsage(), Pending: kind.Subject == PendingPods,
	}
	if spec.ByUsage() || slices.ContainsFunc(rivals, func(r *v1alpha1.RebalanceRequest) bool { return r.Spec.ByUsage() }) {
		setup.Usage = cmp.Or(in.Usage, &load.Readings{})
	}
	for i := 0; kind.Empties && i < len(in.Snapshot.Nodes); i++ {
		hourly, _ := price.Of(in.Snapshot.Nodes[i].Node, in.PriceTable)
		setup.Prices = append(setup.Prices, hourly)
	}
	for _, rival := range rivals {
		setup.Resources = append(setup.Resources, goal.Resources(&rival.Spec)...)
	}
	p.Board = board.New(ctx, setup)
	p.Request, err = goal.NewRequest(p.Board, in.Profiles, spec, run)
	if err != nil {
		return p, err
	}
	for _, rival := range rivals {
		// A request that cannot be planned moves nothing, so it binds nobody.
		r, err := p.Request.Rival(p.Board, in.Profiles, rival)
		if err == nil {
			p.Rivals = append(p.Rivals, r)
		}
	}
	p.Steered = func(pod *cluster.Pod) bool {
		return pod.Spec.NodeName == "" || in.SteeredBy(pod) != v1alpha1.SteeredByNothing
	}
	p.CanSurge = func(pod *cluster.Pod) bool {
		order, _ := replacement.Order(in.Snapshot, pod, spec.MoveOrder())
		return order == v1alpha1.OrderStartFirst
	}
	p.StartFirstRefused = in.StartFirstRefused
	for _, move := range in.Snapshot.Moves {
		// A Pending pod starts a run early, so the limits of makeRoom hold for each interval.
		lately := kind.Subject == PendingPods && move.Status.Request.UID == p.Request.Run.UID &&
			in.Now.Sub(move.EndTime()) < time.Duration(spec.IntervalSeconds)*time.Second
		if (move.MadeBy(p.Request.Run) || lately) && (move.Open() || move.Status.EvictedAt != nil) && !ignore(move) {
			p.Made = append(p.Made, move)
		}
	}
	return p, nil
}

// rivals returns the other requests that have an interval or a run under way. A move written by hand
// happens once, and has none.
func (in Input) rivals() []*v1alpha1.RebalanceRequest {
	return slices.DeleteFunc(slices.Concat(in.Snapshot.Requests, in.Others), func(r *v1alpha1.RebalanceRequest) bool {
		running := r.Spec.IntervalSeconds > 0 || r.Status.RunDeadline != nil || r.Status.Phase == v1alpha1.RequestRunning
		return in.Request == nil || r.Name == in.Request.Name || !r.InForce() || !running
	})
}
