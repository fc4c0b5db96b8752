package request

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// This file opens and ends runs. A run is open while status.runDeadline is set.

func (p *pass) continuous() bool { return p.spec.IntervalSeconds > 0 || p.goal.Passive }
func (p *pass) running() bool    { return p.status.RunDeadline != nil }

// run returns the open run, or the one that would open next.
func (p *pass) run() v1alpha1.RunReference {
	run := v1alpha1.RunReference{Name: p.request.Name, UID: p.request.UID, Run: p.status.RunCount}
	if !p.running() {
		run.Run++
	}
	return run
}

func (p *pass) open() {
	if p.running() {
		return
	}
	p.status.RunCount++
	p.status.LastRunTime, p.status.RunDeadline = p.at(0), p.at(controller.Seconds(*p.spec.ProgressDeadlineSeconds))
	p.status.LastEvictedCount, p.status.NextRunTime = 0, nil
}

// at returns a time from now as status stores it, in whole seconds.
func (p *pass) at(after time.Duration) *metav1.Time {
	return new(metav1.NewTime(p.now.Add(after)).Rfc3339Copy())
}

func (p *pass) extendDeadline() {
	if p.running() {
		p.status.RunDeadline = p.at(controller.Seconds(*p.spec.ProgressDeadlineSeconds))
	}
}

// outlastDrains keeps the run open for as long as a node that it is emptying has time left.
func (p *pass) outlastDrains() {
	for _, node := range drain.NodesOf(p.snapshot, p.request, v1alpha1.DrainDraining) {
		if until := v1alpha1.DrainMarkOf(node.Node).Until; until.After(p.status.RunDeadline.Time) {
			p.status.RunDeadline = &until
		}
	}
}

// countEvictions derives the run's count from its moves, so that none is counted twice or lost in a
// restart. The deadline runs from when the latest of them allows the next batch.
func (p *pass) countEvictions() {
	if !p.running() {
		return
	}
	var evicted int32
	for _, move := range p.moves {
		if !move.MadeBy(p.run()) || move.ReplacingSince() == nil {
			continue
		}
		if move.Status.EvictedAt != nil {
			evicted++
		}
		deadline := move.EndTime().Add(controller.Seconds(*p.spec.BatchIntervalSeconds) + controller.Seconds(*p.spec.ProgressDeadlineSeconds))
		// An eviction that did not help is no progress, or such a run would never end.
		// But when moves are continuous, other workloads must not pay for the time that a stuck one held its slot.
		counts := move.Finished() && move.Status.EvictedAt != nil && move.Status.Phase != v1alpha1.MoveFailed ||
			p.sliding() && move.Status.Reason == v1alpha1.ReasonNeverReady
		deadline = deadline.Truncate(time.Second)
		if counts && deadline.After(p.status.RunDeadline.Time) {
			p.status.RunDeadline = new(metav1.NewTime(deadline))
		}
	}
	if more := evicted - p.status.LastEvictedCount; more > 0 {
		p.status.LastEvictedCount, p.status.TotalPodsEvicted = evicted, p.status.TotalPodsEvicted+more
	}
}

// conclude ends a run that has nothing left to do. A periodic check that opened no run and found
// nothing new is no run at all, and costs no API request.
func (p *pass) conclude(ctx context.Context) (time.Duration, error) {
	p.recordDrains()
	if p.status.NextRunTime != nil && !p.hurried() && !p.stalled() && !p.wasPaused() && p.unchanged() {
		interval := controller.Seconds(p.spec.IntervalSeconds)
		p.note(p.request.Name, func(a *agenda) { a.idleUntil = p.now.Add(interval) })
		return interval, nil
	}
	p.open()
	message := fmt.Sprintf("evicted %d pod(s)", p.status.LastEvictedCount)
	if p.spec.DryRun {
		message = fmt.Sprintf("a real run would move %d pod(s)", p.status.Plan.TotalMoves)
	}
	if blocked := p.status.Blocked; len(blocked) > 0 && p.spec.Plan != nil {
		message += "; moves of the plan were skipped: " + listBlocked(blocked)
	} else if len(blocked) > 0 {
		stay := "; pods stay on nodes whose goal is unmet: "
		if p.goal.Subject == planner.PendingPods {
			stay = "; pods stay Pending: "
		}
		message += stay + listBlocked(blocked)
	}
	return p.end(ctx, reasonCompleted, message)
}

func (p *pass) unchanged() bool { return equality.Semantic.DeepEqual(p.status, p.saved) }

// end closes the run, for a good reason or a bad one.
func (p *pass) end(ctx context.Context, reason, message string) (time.Duration, error) {
	p.open()
	wait := controller.Seconds(p.spec.IntervalSeconds)
	if reason == reasonReplacementNotReady && p.halted() {
		// Whatever broke one replacement may break the next workload's too.
		wait = max(wait, controller.Doubled(p.Moves.Backoff, p.status.FailedRuns, maxRunBackoff))
		p.status.FailedRuns++
	} else {
		p.status.FailedRuns = 0
	}
	p.status.RunDeadline = nil
	if err := p.reviewDrains(ctx); err != nil {
		return 0, err
	}
	p.report(reason, message)
	eventType := corev1.EventTypeNormal
	if reason != reasonCompleted {
		eventType = corev1.EventTypeWarning
	}
	if !p.spec.DryRun && (!p.continuous() || p.status.LastEvictedCount > 0 || eventType == corev1.EventTypeWarning) {
		p.afterSave = append(p.afterSave, func() {
			p.Events.Eventf(p.request, nil, eventType, reason, "Run", "Run %d: %.900s", p.status.RunCount, message)
		})
	}
	if !p.continuous() {
		return minPoll, nil // to be pruned, if a trigger made it
	}
	p.status.NextRunTime = p.at(wait)
	if p.hurried() && !p.planned {
		return minPoll, nil
	}
	return wait, nil
}
