package move

import (
	"context"
	"errors"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Webhook is what moves need to know of the webhook that gates replacements.
type Webhook interface {
	// Health returns why the webhook is down, or nil, and whether there is a verdict yet.
	Health() (known bool, down error)
	// Gates reports whether a pod of the move's controller would be gated now.
	Gates(context.Context, *v1alpha1.PodMove) bool
}

// ErrNoWebhook is why an evictor that serves no webhook steers no pod of the default scheduler.
var ErrNoWebhook = errors.New("the evictor serves no webhook")

// VerdictPoll is the pause between looks at a webhook on which there is no verdict yet.
const VerdictPoll = 100 * time.Millisecond

// WebhookHealth is Webhook.Health, also for a Reconciler without one.
func (r *Reconciler) WebhookHealth() (known bool, down error) {
	if r.Webhook == nil {
		return true, ErrNoWebhook
	}
	return r.Webhook.Health()
}

// Input returns what a new plan is made from. The request is nil for a move written by hand.
func (r *Reconciler) Input(snapshot *cluster.Snapshot, request *v1alpha1.RebalanceRequest, run int32,
	now time.Time) planner.Input {
	known, down := r.WebhookHealth()
	return planner.Input{
		Snapshot: snapshot, Profiles: r.Profiles, Request: request, Run: run, Now: now, WebhookDown: !known || down != nil,
		StartFirstRefused: r.CannotLend, Usage: r.Meter.Readings(snapshot, request), PriceTable: r.PriceTable,
	}
}

// method is one way to bring a replacement to its target. Nothing else in this package asks how a
// move is steered.
type method struct {
	// holds is true if room is held, and the eviction waits for the answer in status.hold.
	holds bool
	// gates is true if the move leaves gates and placeholders, and needs the webhook.
	gates bool
	// answer works towards that answer, and guide leads a replacement that has no node. Both are nil
	// where our scheduler does that, or nothing does.
	answer func(*step, context.Context) (time.Duration, error)
	guide  func(*step, context.Context, *cluster.Pod) error
}

func methodOf(move *v1alpha1.PodMove) method {
	switch move.Status.Subject.Steering() {
	case v1alpha1.SteeredByScheduler:
		return method{holds: true}
	case v1alpha1.SteeredByGate:
		return method{holds: true, gates: true, answer: (*step).holdByPlaceholder, guide: (*step).nominate}
	}
	return method{}
}
