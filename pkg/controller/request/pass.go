package request

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/metrics"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const (
	// A run that waits plans again once for each batch interval, within these bounds.
	minPoll, maxPoll = time.Second, 30 * time.Second
	maxRunBackoff    = 24 * time.Hour
)

// pass is one look at one request.
type pass struct {
	*Reconciler
	snapshot *cluster.Snapshot
	request  *v1alpha1.RebalanceRequest // a copy, whose status the pass changes
	status   *v1alpha1.RebalanceRequestStatus
	saved    *v1alpha1.RebalanceRequestStatus
	spec     *v1alpha1.RebalanceRequestSpec // with defaults
	goal     *planner.Goal
	moves    []*v1alpha1.PodMove // of all its runs
	// openMoves are those of moves that have not ended.
	openMoves []*v1alpha1.PodMove
	now       time.Time
	agenda    agenda
	edited    bool // in any field, suspend included
	planned   bool // and acted on the plan
	inWindow  bool
	// afterSave holds the events that must wait until the status they report is written.
	afterSave []func()
}

func newPass(r *Reconciler, snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, noted agenda) *pass {
	p := &pass{
		Reconciler: r, snapshot: snapshot, request: request.DeepCopy(), saved: &request.Status, spec: request.Spec.WithDefaults(),
		now: r.Clock.Now(), agenda: noted, edited: request.Status.ObservedGeneration != request.Generation,
		moves: slices.DeleteFunc(slices.Clone(snapshot.Moves), func(m *v1alpha1.PodMove) bool { return m.Status.Request.UID != request.UID }),
	}
	p.status, p.goal = &p.request.Status, planner.GoalOf(p.spec)
	p.openMoves = slices.DeleteFunc(slices.Clone(p.moves), func(m *v1alpha1.PodMove) bool { return !m.Open() })
	return p
}

// advance does the next thing, and returns how long to wait before looking again.
func (p *pass) advance(ctx context.Context) (time.Duration, error) {
	if p.finished() {
		return p.prune(ctx)
	}

	// 1. Take note of what has happened since the last pass.
	p.countEvictions()
	var err error
	p.inWindow, err = p.spec.InWindow(p.now)
	if p.edited || p.wasPaused() {
		p.extendDeadline()
	}
	if p.edited && (p.revised() || p.status.FailedRuns == 0) { // Suspending is no way out of a back-off.
		p.status.NextRunTime = nil
	}

	// 2. Stop if the request may not act now, or has no runs.
	paused := pause.In(p.snapshot)
	switch {
	case err != nil:
		return p.end(ctx, reasonInvalid, err.Error())
	case pause.Is(p.request):
		return 0, p.pause(ctx, reasonSuspended, paused)
	case p.spec.Suspend:
		return 0, p.pause(ctx, reasonSuspended, "suspended")
	case paused != "" && !p.spec.DryRun:
		return 0, p.pause(ctx, reasonPaused, paused)
	case !p.inWindow && !p.spec.DryRun:
		return p.untilNextMinute(), p.pause(ctx, reasonOutsideWindow, "waiting for a window to open")
	case p.goal.Passive:
		return p.stand(ctx)
	}

	// 3. Wait for the open moves if no more may start, and then end a run that has had a setback.
	slots := p.slots()
	reason, message := p.setback()
	if len(p.openMoves) > 0 && (slots.Free <= 0 || p.spec.DryRun || reason != "") {
		p.report(reasonMoving, fmt.Sprintf("moving %d pod(s)", len(p.openMoves)))
		return p.poll(), nil
	}
	if reason != "" {
		return p.end(ctx, reason, message)
	}

	// 4. Wait until a plan is due. An open run plans at once, to end without a pause if nothing is left.
	next := p.nextStart()
	if p.now.Before(next) && !p.running() {
		if p.edited || p.wasPaused() {
			p.report(reasonWaiting, "waiting for the next run")
		}
		return p.Until(next), nil
	}
	if p.Moves.Meter.Warming(p.spec) {
		p.extendDeadline()
		p.report(reasonWaiting, fmt.Sprintf("collecting readings: a node must be over the line for %s", p.spec.Load.Sustained()))
		return minPoll, nil
	}

	// 5. Plan, and act on the plan.
	if err := p.readNodeOrders(ctx); err != nil {
		return 0, err
	}
	p.planned, p.agenda.checkedAt, p.agenda.checkedPods = true, p.now, p.podsDue()
	p.note(p.request.Name, func(a *agenda) { a.idleUntil, a.checkedAt, a.checkedPods = time.Time{}, p.now, p.agenda.checkedPods })
	if p.spec.DryRun {
		return p.rehearse(ctx)
	}
	return p.nextBatch(ctx, slots, next)
}

func count[T any](list []T, matches func(T) bool) (n int) {
	for _, item := range list {
		if matches(item) {
			n++
		}
	}
	return n
}

func (p *pass) hurried() bool { return p.agenda.hurries != p.agenda.served }

// nextStart returns the earliest time for the next batch or, between runs, for the next check. It
// follows from the moves and the status, so it holds across restarts.
func (p *pass) nextStart() (next time.Time) {
	for _, move := range p.moves {
		var pause time.Duration
		if !p.sliding() {
			pause = controller.Seconds(*p.spec.BatchIntervalSeconds)
		}
		if move.Status.EvictedAt == nil {
			pause = max(pause, minPoll) // What cancelled it may well do so again.
		}
		if !move.Open() {
			next = later(next, move.EndTime().Add(pause))
		}
	}
	if p.running() || p.teamRelented() {
		return next
	}
	if p.status.NextRunTime != nil && (!p.hurried() || p.status.FailedRuns > 0 && !p.goal.Urgent) {
		next = later(next, p.orSooner(later(p.status.NextRunTime.Time, p.agenda.idleUntil)))
	}
	return next
}

// setback returns why the open run must stop, if it must.
func (p *pass) setback() (reason, message string) {
	if !p.running() {
		return "", ""
	}
	if _, example := p.neverReady(); p.halted() {
		return reasonReplacementNotReady, example
	}
	if p.continuous() {
		return "", "" // Each node has its own timer, and one that rests delays no other.
	}
	for _, node := range drain.NodesOf(p.snapshot, p.request, v1alpha1.DrainResting) {
		if mark := v1alpha1.DrainMarkOf(node.Node); mark.RolledBack && !mark.Since.Before(p.status.LastRunTime) {
			return reasonDrainRolledBack, fmt.Sprintf("the drain of %s was rolled back: %s", node.Name, mark.Message)
		}
	}
	return "", ""
}

// lastSetback describes the run's latest move if that did not succeed.
func (p *pass) lastSetback() string {
	if len(p.moves) == 0 {
		return ""
	}
	last := slices.MaxFunc(p.moves, func(a, b *v1alpha1.PodMove) int { return a.EndTime().Compare(b.EndTime()) })
	if !last.MadeBy(p.run()) || last.Open() || last.Status.Phase == v1alpha1.MoveSucceeded {
		return ""
	}
	return fmt.Sprintf("; the last move, of %s/%s, ended with %s: %s", last.Namespace, last.Spec.PodName, last.Status.Reason, last.Status.Message)
}

func (p *pass) input() planner.Input {
	return p.Moves.Input(p.snapshot, p.request, p.run().Run, p.now)
}

// rehearse is a dry run.
func (p *pass) rehearse(ctx context.Context) (time.Duration, error) {
	if err := p.reviewDrains(ctx); err != nil {
		return 0, err
	}
	stop := metrics.TimePlanning(p.spec.Goal())
	report, err := planner.Make(ctx, p.input())
	stop()
	if err != nil {
		return p.unplannable(ctx, err)
	}
	report.Blocked = p.withoutNodePods(report.Blocked)
	unmet := count(report.Before.Nodes, func(n planner.NodeState) bool { return n.Unmet })
	p.recordFindings(unmet, len(report.Before.Breaches), report.Before.Buffer)
	p.recordBlocked(report.Blocked)
	p.recordPlan(&report.Plan)
	p.recordReadings(&report.Plan)
	p.recordSavings(&report.Plan)
	return p.conclude(ctx)
}

func (p *pass) unplannable(ctx context.Context, err error) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, err
	}
	return p.end(ctx, reasonInvalid, "cannot plan: "+err.Error())
}

// pause stops the request without ending its run. Its nodes go back into service meanwhile.
func (p *pass) pause(ctx context.Context, reason, message string) error {
	p.report(reason, message)
	return p.reviewDrains(ctx)
}

// reviewDrains has the nodes follow the request at once, so that its status is not ahead of them.
func (p *pass) reviewDrains(ctx context.Context) error {
	_, err := p.Drains.Review(ctx, p.Store.Snapshot(), p.request, nil)
	return err
}

// prune deletes a finished request that a node trigger made.
func (p *pass) prune(ctx context.Context) (time.Duration, error) {
	if p.request.Labels[v1alpha1.AutoCreatedLabel] != "true" || p.status.LastRunTime == nil {
		return 0, nil
	}
	until := p.status.LastRunTime.Time
	for _, c := range p.status.Conditions {
		if c.LastTransitionTime.After(until) {
			until = c.LastTransitionTime.Time
		}
	}
	until = until.Add(p.Moves.Retention)
	if p.now.Before(until) {
		return p.Until(until), nil
	}
	return 0, p.Delete(ctx, p.request)
}
