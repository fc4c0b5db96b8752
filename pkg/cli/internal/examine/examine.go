// Package examine calls the planner for the commands that only look, and package report prints the result.
//
// For an overview it plans one request for each topic by itself, and again with each remedy that bears on the
// plan. It then chooses those that are worth their moves and suit the autoscaler, and plays them together.
package examine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Plan plans one request. warnings are those of reading the cluster.
func Plan(ctx context.Context, in planner.Input, warnings []string) (*report.Plan, error) {
	made, err := planner.Make(ctx, in)
	if err != nil {
		return nil, err
	}
	return report.NewPlan(in, &made, warnings)
}

// Subject is a cluster to be examined. Its input has no request.
type Subject struct {
	planner.Input
	// Namespaces narrow the scope, if there are any.
	Namespaces  []string
	Autoscalers *Autoscalers
}

// examination is what one topic makes of a cluster.
type examination struct {
	*topic
	subject Subject
	finding *report.Finding
	// best is the plan that mends most and gives nothing up, and settings are those that it was made with.
	// It is nil if the topic was skipped.
	best     *report.Plan
	settings []*setting
}

// examineAll examines each topic by itself. Trades are the remedies that give something up.
func examineAll(ctx context.Context, s Subject, topics []*topic, withTrades bool) ([]*examination, error) {
	var all []*examination
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, t := range topics {
		e := &examination{topic: t, subject: s, finding: report.NewFinding(t.Topic)}
		all = append(all, e)
		if t.Skipped != "" {
			continue
		}
		group.Go(func() error {
			err := e.run(ctx, withTrades)
			if err != nil {
				return fmt.Errorf("%s: %w", strings.ToLower(e.Title), err)
			}
			return nil
		})
	}
	return all, group.Wait()
}

func (e *examination) run(ctx context.Context, withTrades bool) error {
	if e.judge() == nil {
		e.settings = usual
	}
	plain, err := e.attempt(ctx, e.settings)
	// A request of the cluster that cannot be planned must not cost the user the rest of the report.
	if errors.Is(err, report.ErrNoNodes) || err != nil && e.judge() != nil && ctx.Err() == nil {
		e.finding.Skipped = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	// A remedy is kept if it mends more than the best plan so far. One that is free then becomes part of that.
	best, better := plain, []report.Attempt(nil)
	for _, r := range remedies {
		if r.cost != "" && !withTrades || !r.bearsOn(best.Plan) {
			continue
		}
		settings := r.change(e.settings)
		retried, err := e.attempt(ctx, settings)
		if err != nil {
			return err
		}
		if retried.Plan.Mended() <= best.Plan.Mended() || !e.worth(len(retried.Plan.Moves), retried.Plan.Mended()) {
			continue
		}
		retried.Flags, retried.Cost = r.flags, r.cost
		better = append(better, retried)
		if r.cost == "" {
			best, e.settings = retried, settings
		}
	}
	e.best = best.Plan
	e.finding.Record(plain, best, better)
	return nil
}

// worth reports whether so many moves are a fair price for so much mended.
func (t *topic) worth(moves, mended int) bool {
	return moves > 0 && (t.mostMoves == 0 || moves <= t.mostMoves*mended)
}

// attempt plans the topic's request with some settings.
func (e *examination) attempt(ctx context.Context, settings []*setting) (report.Attempt, error) {
	in, request, flags := e.subject.Input, &v1alpha1.RebalanceRequest{Spec: e.goal}, e.flags
	if e.judge() != nil {
		request, flags = e.judge(), []string{"--request " + e.judge().Name}
	}
	in.Request = &v1alpha1.RebalanceRequest{Spec: *e.subject.specOf(&request.Spec, settings).WithDefaults()}
	in.Request.Name, in.Request.UID = request.Name, "planned"
	plan, err := Plan(ctx, in, nil)
	if request.Name != "" && len(validation.IsDNS1123Subdomain(request.Name)) > 0 {
		return report.Attempt{Plan: plan}, err // Such a name has no place in a command.
	}
	command := slices.Concat([]string{"kubectl rebalance run"}, flags)
	for _, s := range settings {
		command = append(command, s.flag)
	}
	if len(e.subject.Namespaces) > 0 {
		command = append(command, "-n", strings.Join(e.subject.Namespaces, ","))
	}
	return report.Attempt{Plan: plan, Command: strings.Join(command, " ")}, err
}

// specOf returns a copy of a spec with some settings and the subject's scope, as a person would write it.
func (s Subject) specOf(base *spec, settings []*setting) *spec {
	changed := base.DeepCopy()
	for _, setting := range settings {
		setting.apply(changed)
	}
	if len(s.Namespaces) > 0 {
		changed.Namespaces = s.Namespaces
	}
	return changed
}
