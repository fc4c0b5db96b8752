package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/metrics"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// nextBatch plans, and starts what it can. It starts no move before notBefore.
func (p *pass) nextBatch(ctx context.Context, slots planner.Slots, notBefore time.Time) (time.Duration, error) {
	// 1. Plan, and record what was found.
	stop := metrics.TimePlanning(p.spec.Goal())
	batch, err := planner.NextBatch(ctx, p.input(), slots)
	stop()
	if err != nil {
		return p.unplannable(ctx, err)
	}
	batch.Plan.Blocked = p.withoutNodePods(batch.Plan.Blocked)
	p.status.Plan, batch.Moves = nil, p.withoutUnholdable(&batch)
	if len(p.openMoves) == 0 || batch.Unmet > 0 { // A plan takes the open moves for done.
		p.recordFindings(batch.Unmet, batch.Breaches, batch.Buffer)
	}
	if !batch.Partial {
		p.recordBlocked(batch.Plan.Blocked)
	}
	p.recordReadings(&batch.Plan)
	p.status.NodesToEmpty = batch.Plan.Chosen

	// 2. Let go of the nodes and the room that the plan has no more use for.
	ended, err := p.Drains.Review(ctx, p.snapshot, p.request, &batch.Plan)
	if !ended && err == nil {
		ended, err = p.releaseRoom(ctx, p.request.UID, hopeless(&batch.Plan))
	}
	p.recordSavings(&batch.Plan)
	if ended || err != nil {
		p.planned = false
		return minPoll, err // The rest of the plan took that node, or that room, for what it was.
	}

	// 3. End the run if nothing is left to do or to wait for, or if its time is up.
	nodes, awaiting := drain.Startable(p.snapshot, p.request, batch.Plan.Drains), p.awaiting(&batch)
	if len(nodes)+len(batch.Moves)+len(p.openMoves) == 0 {
		broken, example := p.neverReady()
		if len(broken) > 0 && !p.draining() && !p.othersWait(&batch.Plan, broken) {
			return p.end(ctx, reasonReplacementNotReady, example)
		}
		if awaiting == "" {
			return p.conclude(ctx)
		}
	}
	p.open()
	if len(nodes) > 0 {
		p.extendDeadline()
	}
	p.outlastDrains()
	if len(p.openMoves) == 0 && !p.now.Before(p.status.RunDeadline.Time) {
		p.planned = false
		return p.end(ctx, reasonDeadlineExceeded, fmt.Sprintf("gave up after %s without progress: %s",
			controller.Seconds(*p.spec.ProgressDeadlineSeconds), cmp.Or(awaiting, "no move got as far as an eviction"))+p.lastSetback())
	}

	// 4. Start the drains and the moves, once the pause after the last batch is over.
	if p.now.Before(notBefore) {
		p.report(reasonWaiting, "waiting for the next batch"+p.lastSetback())
		return p.Until(notBefore), nil
	}
	if moving := len(p.openMoves) + len(batch.Moves); moving > 0 {
		p.report(reasonMoving, fmt.Sprintf("moving %d pod(s)", moving))
		return p.poll(), p.launch(ctx, nodes, &batch)
	}
	p.report(reasonWaiting, "waiting: "+cmp.Or(awaiting, "starting a drain")+p.lastSetback())
	return min(p.poll(), p.Until(p.status.RunDeadline.Time)), p.launch(ctx, nodes, &batch)
}

func (p *pass) draining() bool {
	return len(drain.NodesOf(p.snapshot, p.request, v1alpha1.DrainDraining)) > 0
}

// awaiting returns what the run has to wait for if the batch is empty, or "".
func (p *pass) awaiting(batch *planner.Batch) string {
	if draining := drain.NodesOf(p.snapshot, p.request, v1alpha1.DrainDraining); len(draining) > 0 {
		return cmp.Or(batch.Plan.Awaiting, "node "+draining[0].Name+" is being emptied")
	}
	if len(batch.Plan.Moves) > 0 && len(batch.Moves) == 0 && len(batch.Plan.Drains) == 0 {
		return "other moves must end first"
	}
	return batch.Plan.Awaiting
}

func (p *pass) poll() time.Duration {
	if p.goal.Urgent {
		return minPoll
	}
	poll := min(max(controller.Seconds(*p.spec.BatchIntervalSeconds), minPoll), maxPoll)
	if p.goal.ClosesNodes {
		poll = min(poll, max(controller.Seconds(*p.spec.Drain.SettleSeconds), minPoll))
	}
	return poll
}

// launch saves the run before it does anything in the run's name.
func (p *pass) launch(ctx context.Context, nodes []*cluster.Node, batch *planner.Batch) error {
	if err := p.save(ctx); err != nil {
		return err
	}
	if len(nodes) > 0 {
		if err := p.SetFinalizer(ctx, p.request, v1alpha1.DrainFinalizer, true); err != nil {
			return err
		}
		if err := p.Drains.Start(ctx, p.request, nodes); err != nil {
			return err
		}
	}
	if err := p.Drains.Discourage(ctx, p.request); err != nil {
		return err
	}
	err := p.holdRoom(ctx, &batch.Plan, batch.Moves)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		_, err = p.end(ctx, reasonInvalid, fmt.Sprintf("no pod is moved, since no room could be held; is steering switched off? %.700s", err))
		return err
	}
	if err != nil {
		return err
	}
	var faults []error
	for _, move := range batch.Moves {
		// A move that a cap refuses, because another request was quicker, is left for the next batch.
		if _, err := p.Moves.Start(ctx, p.run(), move); err != nil {
			faults = append(faults, err) // One namespace that refuses PodMoves must not stop the rest.
		}
	}
	return errors.Join(faults...)
}
