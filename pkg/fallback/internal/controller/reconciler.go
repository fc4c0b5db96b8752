// Package controller runs the SpotFallbacks: it adds a machine for each threatened spot node, asks the evictor to move pods,
// and takes back what it added.
//
// Two state tables drive it: phases.go decides what a fallback needs, and additions.go gets and gives back one machine.
// All state is in the SpotFallback's status. group.go holds the rules that make a crash at any point harmless.
package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/fallback/internal/nodegroup"
)

const (
	// finalizer keeps a SpotFallback, and so the record of what it added, until that has been given back.
	finalizer = "kore.boring.io/added-machines"
	// providerLag is how long a provider's reads are assumed to trail its writes at most. It also paces the checks while
	// a machine is coming or going.
	providerLag = 10 * time.Second
)

// Reconciler reconciles SpotFallbacks.
type Reconciler struct {
	// Client must not read from a cache: a stale status could repeat a step.
	Client client.Client
	// Nodes may.
	Nodes client.Reader
	// Open returns the group that a spec names.
	Open    func(context.Context, v1alpha1.NodeGroup) (nodegroup.Group, error)
	Events  events.EventRecorder
	Metrics *Metrics
	Clock   clock.PassiveClock
}

// pass is one reconciliation of one SpotFallback. It never waits, so no fallback holds up another.
type pass struct {
	*Reconciler
	object *v1alpha1.SpotFallback
	spec   *v1alpha1.SpotFallbackSpec
	// status is the working copy of object.Status.
	status *v1alpha1.SpotFallbackStatus
	now    time.Time
	log    logr.Logger

	nodes          nodeIndex
	spot, onDemand *group
	requests       map[string]*v1alpha1.RebalanceRequest
	// onSave holds events and counts until what they report has been stored.
	onSave []func()
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := &v1alpha1.SpotFallback{}
	if err := r.Client.Get(ctx, request.NamespacedName, object); apierrors.IsNotFound(err) {
		r.Metrics.forget(request.Name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("reading the SpotFallback: %w", err)
	}
	p := &pass{Reconciler: r, object: object, spec: object.Spec.DeepCopy(), status: object.Status.DeepCopy(), now: r.Clock.Now(), log: log.FromContext(ctx)}
	if err := p.run(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.nextCheck()}, nil
}

func (p *pass) run(ctx context.Context) error {
	if err := p.readCluster(ctx); err != nil {
		return err
	}
	ready, err := p.readGroups(ctx)
	if err != nil {
		return err
	}
	if ready {
		if err := p.work(ctx); err != nil {
			return err
		}
	}
	p.prune()
	if err := p.save(ctx); err != nil {
		return err
	}
	p.Metrics.report(p.object.Name, p.status, ready)
	return p.setFinalizer(ctx, len(p.unfinished()) > 0)
}

func (p *pass) work(ctx context.Context) error {
	uncovered := p.openFallbacks()
	if !p.spec.DryRun {
		for _, f := range p.unfinished() {
			if err := p.discardDead(ctx, f); err != nil {
				return fmt.Errorf("fallback %s: %w", f.ID, err)
			}
			if err := p.advance(ctx, f); err != nil {
				return fmt.Errorf("fallback %s: %w", f.ID, err)
			}
		}
		if err := p.save(ctx); err != nil {
			return err
		}
		if err := p.syncRequests(ctx); err != nil {
			return err
		}
	}
	p.reportCanGrow()
	p.reportCovered(uncovered)
	return nil
}

// advance takes a fallback as far as it can go now.
func (p *pass) advance(ctx context.Context, f *v1alpha1.Fallback) error {
	for {
		before := positionOf(f)
		for _, g := range []*group{p.spot, p.onDemand} {
			if a := g.addition(f); a != nil {
				if err := additionSteps[a.State](p, ctx, place{a, f, g}); err != nil {
					return err
				}
			}
		}
		if err := phaseSteps[f.Phase](p, ctx, f); err != nil {
			return err
		}
		if positionOf(f) == before {
			return nil
		}
	}
}

// position is where a fallback stands in both tables.
type position struct {
	phase          v1alpha1.FallbackPhase
	spot, onDemand v1alpha1.AdditionState
}

func positionOf(f *v1alpha1.Fallback) position {
	return position{f.Phase, stateOf(f.Spot), stateOf(f.OnDemand)}
}

func stateOf(a *v1alpha1.Addition) v1alpha1.AdditionState {
	if a == nil {
		return ""
	}
	return a.State
}

// save stores the status. It fails if anyone else has written the object, which also stops a leader that has been replaced.
func (p *pass) save(ctx context.Context) error {
	p.status.ObservedGeneration, p.status.Open = p.object.Generation, p.countOpen()
	if !equality.Semantic.DeepEqual(&p.object.Status, p.status) {
		p.status.DeepCopyInto(&p.object.Status)
		if err := p.Client.Status().Update(ctx, p.object); err != nil {
			return fmt.Errorf("recording the status: %w", err)
		}
	}
	for _, report := range p.onSave {
		report()
	}
	p.onSave = nil
	return nil
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	patch := client.MergeFromWithOptions(p.object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change := controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(p.object, finalizer) {
		return nil
	}
	if err := p.Client.Patch(ctx, p.object, patch); err != nil {
		return fmt.Errorf("setting the finalizer: %w", err)
	}
	return nil
}

func (p *pass) deleting() bool { return p.object.DeletionTimestamp != nil }

func (p *pass) nextCheck() time.Duration {
	for _, f := range p.unfinished() {
		for _, a := range []*v1alpha1.Addition{f.Spot, f.OnDemand} {
			if a != nil && a.State != v1alpha1.AdditionInUse && a.State != v1alpha1.AdditionDraining {
				return p.lag()
			}
		}
	}
	return seconds(p.spec.CheckIntervalSeconds)
}

func (p *pass) lag() time.Duration { return min(providerLag, seconds(p.spec.CheckIntervalSeconds)) }

func (p *pass) passed(since time.Time, wait int32) bool {
	return !p.now.Before(since.Add(seconds(wait)))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func (p *pass) inform(f *v1alpha1.Fallback, reason, format string, args ...any) {
	p.event(corev1.EventTypeNormal, f, reason, fmt.Sprintf(format, args...))
}

func (p *pass) warn(f *v1alpha1.Fallback, reason, format string, args ...any) {
	p.event(corev1.EventTypeWarning, f, reason, fmt.Sprintf(format, args...))
}

// event gives the fallback's ID as the action, or the recorder would merge the events of different fallbacks.
func (p *pass) event(kind string, f *v1alpha1.Fallback, reason, note string) {
	id := f.ID
	p.onSave = append(p.onSave, func() {
		p.log.Info(reason, "fallback", id, "note", note)
		p.Events.Eventf(p.object, nil, kind, reason, id, "%s: %.900s", id, note)
	})
}
