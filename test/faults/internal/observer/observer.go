// Package observer judges the promises of docs/safety.md from the API server's events alone. It
// imports nothing from the product, so a mistake there cannot be repeated here.
//
// All kinds live in one etcd, whose revisions put their events in one order. The observer replays
// them in that order, and so knows the whole cluster as it was at the instant of each eviction.
package observer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Promise is one of the promises of docs/safety.md.
type Promise string

// The promises.
const (
	Budget      Promise = "no budget exceeded"
	Protection  Promise = "no protected pod evicted"
	Destination Promise = "no eviction without a checked destination"
	Cap         Promise = "no workload over its cap"
	Pending     Promise = "no pod left Pending"
	Leftover    Promise = "no hold, gate, loan or taint outlives its purpose"
	Convergence Promise = "it converges"
	Bystander   Promise = "no bystander preempted"
	Available   Promise = "no replica lost to a move that starts first"
)

// Violation is one broken promise.
type Violation struct {
	Promise Promise
	// About is the namespace/name of a pod, or the name of a node.
	About   string
	Message string
}

func (v Violation) String() string { return fmt.Sprintf("[%s] %s: %s", v.Promise, v.About, v.Message) }

// Report is the verdict on all that has happened.
type Report struct {
	// Violations can never be made good.
	Violations []Violation
	// Unsettled would be violations if the cluster stayed as it is: they must end once the faults do.
	Unsettled []Violation
	// Evictions counts by namespace.
	Evictions map[string]int
	// StartedFirst counts those of Evictions whose pod was lent to its Deployment.
	StartedFirst map[string]int
	// Outcomes counts the moves that have ended.
	Outcomes map[Outcome]int
}

// Outcome is where and how a move ended.
type Outcome struct{ Namespace, Phase, Reason string }

// Observer follows one cluster.
type Observer struct {
	feeds []*feed

	mu      sync.Mutex
	backlog []event
	judge   *judge
	// judged is a time before which every event has been applied.
	judged time.Time
}

// Start follows the cluster until ctx ends. workloadPercent is the cap that the evictor must keep.
func Start(ctx context.Context, config *rest.Config, workloadPercent int) (*Observer, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	o := &Observer{judge: newJudge(workloadPercent)}
	for _, kind := range kinds {
		f := &feed{kind: kind, client: client.Resource(kind.resource)}
		if _, err := f.catchUp(ctx); err != nil {
			return nil, err
		}
		go f.follow(ctx)
		o.feeds = append(o.feeds, f)
	}
	return o, nil
}

// Report judges everything that happened before the call.
func (o *Observer) Report(ctx context.Context) (Report, error) {
	called := time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.judged.After(called) { // Callers that waited for the lock together share one replay.
		if err := o.replay(ctx); err != nil {
			return Report{}, err
		}
	}
	j := o.judge
	return Report{
		Violations: slices.Clone(j.violations), Unsettled: j.unsettled(o.judged),
		Evictions: maps.Clone(j.evictions), StartedFirst: maps.Clone(j.startedFirst), Outcomes: maps.Clone(j.outcomes),
	}, nil
}

func (o *Observer) replay(ctx context.Context) error {
	started := time.Now()
	var complete []int64
	for _, f := range o.feeds {
		revision, err := f.await(ctx)
		if err != nil {
			return err
		}
		complete, o.backlog = append(complete, revision), append(o.backlog, f.take()...)
	}
	slices.SortStableFunc(o.backlog, func(a, b event) int { return cmp.Compare(a.revision, b.revision) })
	// Past this revision, one kind may have an event that another still lacks the cause of.
	for cut := slices.Min(complete); len(o.backlog) > 0 && o.backlog[0].revision <= cut; o.backlog = o.backlog[1:] {
		o.judge.apply(o.backlog[0])
	}
	o.judged = started
	return nil
}
