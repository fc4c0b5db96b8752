package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

var requestMoves = prometheus.NewDesc("rebalancer_request_moves_total",
	"Moves that ended, by request. That is empty for a move written by hand, or one that outlasted its request.",
	[]string{"request", "goal", "outcome"}, nil)

// afterlife is how long a deleted request keeps its series. kubectl rebalance drain deletes its request as soon
// as the last move ends, and that move must still be scraped.
const afterlife = 10 * time.Minute

// byRequest counts the moves of each request until that has been deleted for a while. It is a metric of its own,
// so that no sum over rebalancer_moves_total falls when a request is deleted.
type byRequest struct {
	store   *cluster.Store
	leading <-chan struct{}
	clock   clock.PassiveClock

	mu        sync.Mutex
	counts    map[requestSeries]int
	deletedAt map[string]time.Time
}

type requestSeries struct {
	request string
	goal    v1alpha1.Goal
	outcome v1alpha1.MovePhase
}

func countByRequest(store *cluster.Store, leading <-chan struct{}, clock clock.PassiveClock) *byRequest {
	c := &byRequest{store: store, leading: leading, clock: clock, counts: map[requestSeries]int{}, deletedAt: map[string]time.Time{}}
	store.OnChange(c.observe)
	return c
}

func (c *byRequest) observe(old, current runtime.Object) {
	gone, wasRequest := old.(*v1alpha1.RebalanceRequest)
	if wasRequest && current == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.deletedAt[gone.Name] = c.clock.Now()
		c.forgetDeleted()
		return
	}
	move := justEnded(old, current)
	if move == nil || !leads(c.leading) {
		return
	}
	// The request is looked up under the lock, so that a deletion cannot come between that and the count.
	c.mu.Lock()
	defer c.mu.Unlock()
	series := requestSeries{goal: move.Status.Goal, outcome: move.Status.Phase}
	request := c.store.Snapshot().Request(move.Status.Request.Name)
	if request != nil && request.UID == move.Status.Request.UID {
		series.request = request.Name
	}
	c.counts[series]++
}

// forgetDeleted drops the series of the requests whose afterlife is over, unless another has taken the name.
func (c *byRequest) forgetDeleted() {
	for name, at := range c.deletedAt {
		if c.clock.Since(at) < afterlife {
			continue
		}
		delete(c.deletedAt, name)
		if c.store.Snapshot().Request(name) == nil {
			maps.DeleteFunc(c.counts, func(series requestSeries, _ int) bool { return series.request == name })
		}
	}
}

// justEnded returns the move that a change in the Store has ended, or nil.
func justEnded(old, current runtime.Object) *v1alpha1.PodMove {
	was, _ := old.(*v1alpha1.PodMove)
	move, _ := current.(*v1alpha1.PodMove)
	if move == nil || !move.Finished() || was != nil && was.Finished() {
		return nil
	}
	return move
}

func (*byRequest) Describe(out chan<- *prometheus.Desc) { out <- requestMoves }

func (c *byRequest) Collect(out chan<- prometheus.Metric) {
	if !leads(c.leading) {
		return
	}
	// A counter that first appears at 1 shows no increase, so each request's start at 0.
	counts := map[requestSeries]int{}
	for _, request := range c.store.Snapshot().Requests {
		if request.Spec.DryRun {
			continue
		}
		for _, outcome := range []v1alpha1.MovePhase{v1alpha1.MoveSucceeded, v1alpha1.MoveFailed, v1alpha1.MoveCancelled} {
			counts[requestSeries{request.Name, request.Spec.Goal(), outcome}] = 0
		}
	}
	c.mu.Lock()
	c.forgetDeleted()
	maps.Copy(counts, c.counts)
	c.mu.Unlock()
	for series, count := range counts {
		out <- prometheus.MustNewConstMetric(requestMoves, prometheus.CounterValue, float64(count),
			series.request, string(series.goal), string(series.outcome))
	}
}
