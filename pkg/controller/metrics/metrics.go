// Package metrics defines the evictor's Prometheus metrics. Every label has a closed set of values,
// but for a request's name, which goes with the request, and the names of a few workloads.
package metrics

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

var (
	// Moves counts the moves that ended.
	Moves = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "rebalancer_moves_total", Help: "Moves that ended, by outcome and reason.",
	}, []string{"outcome", "reason"})
	// Replacements counts where replacements landed.
	Replacements = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "rebalancer_replacements_total", Help: "Replacements that got a node, by whether it was the planned one.",
	}, []string{"as_planned"})
	planning = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rebalancer_planning_duration_seconds", Help: "Time to plan a batch or a dry run.", Buckets: prometheus.ExponentialBuckets(0.001, 3, 11),
	}, []string{"goal"})

	inFlight   = prometheus.NewDesc("rebalancer_moves_in_flight", "Moves that are open.", nil, nil)
	blocked    = prometheus.NewDesc("rebalancer_blocked_pods", "Pods that stay on nodes whose goal is unmet, summed over unfinished requests.", []string{"reason"}, nil)
	overloaded = prometheus.NewDesc("rebalancer_overloaded_nodes", "Nodes above the line, by the unfinished load request that counts the most.", nil, nil)
	stalled    = prometheus.NewDesc("rebalancer_requests_stalled", "Requests whose last run gave up.", nil, nil)
	buffer     = prometheus.NewDesc("rebalancer_buffer_ratio", "Share of the schedulable nodes that no pod requests.", []string{"resource"}, nil)

	paused     = prometheus.NewDesc("rebalancer_paused", "1 while all evictions are paused, and else 0.", nil, nil)
	pausedFor  = prometheus.NewDesc("rebalancer_paused_seconds", "How long all evictions have been paused, and else 0.", nil, nil)
	drains     = prometheus.NewDesc("rebalancer_drain_nodes", "Nodes by the phase of their drain.", []string{"phase"}, nil)
	violations = prometheus.NewDesc("rebalancer_violations",
		"Nodes, workloads or pods that are not as an unfinished request wants them.", []string{"request", "goal"}, nil)
	lent = prometheus.NewDesc("rebalancer_lent_pods",
		"Pods that are lent to their Deployment, by whether they should be back or evicted by now.", []string{"overdue"}, nil)
	gated = prometheus.NewDesc("rebalancer_gated_pods",
		"Pods that have our scheduling gate, by whether it should have been lifted by now.", []string{"overdue"}, nil)
)

// TimePlanning starts the clock on a plan, and returns the function that stops it.
func TimePlanning(goal v1alpha1.Goal) (stop func()) {
	timer := prometheus.NewTimer(planning.WithLabelValues(string(goal)))
	return func() { timer.ObserveDuration() }
}

// Register adds the metrics to a registry. The gauges appear once leading is closed, so that a
// standby replica does not double them.
func Register(registry prometheus.Registerer, store *cluster.Store, leading <-chan struct{}) {
	// A counter that first appears at 1 shows no increase, so those that alerts watch start at 0.
	Replacements.WithLabelValues("true")
	Replacements.WithLabelValues("false")
	Moves.WithLabelValues(string(v1alpha1.MoveSucceeded), string(v1alpha1.ReasonLandedAsPlanned))
	Moves.WithLabelValues(string(v1alpha1.MoveCancelled), string(v1alpha1.ReasonSchedulerUnavailable))
	for _, reason := range []v1alpha1.Reason{v1alpha1.ReasonBackOnSource, v1alpha1.ReasonLandedBadly,
		v1alpha1.ReasonNeverReady, v1alpha1.ReasonEvictionRefused,
		v1alpha1.ReasonStartFirstRefused, v1alpha1.ReasonReplacementRefused, v1alpha1.ReasonUnsteerable} {
		Moves.WithLabelValues(string(v1alpha1.MoveFailed), string(reason))
	}
	registry.MustRegister(Moves, Replacements, planning, gauges{store, leading}, savings{store, leading},
		countByRequest(store, leading, clock.RealClock{}), countRepeats(store, leading, clock.RealClock{}))
}

// leads reports whether the channel is closed.
func leads(leading <-chan struct{}) bool {
	select {
	case <-leading:
		return true
	default:
		return false
	}
}

// gauges reads the state at each scrape, so that none outlives its request.
type gauges struct {
	store   *cluster.Store
	leading <-chan struct{}
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{inFlight, blocked, overloaded, stalled, buffer, paused, pausedFor, drains, violations, lent, gated} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	if !leads(g.leading) {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	snapshot := g.store.Snapshot()
	var hot, stuck, stopped int32
	var stoppedFor time.Duration
	pods := map[v1alpha1.Reason]int32{v1alpha1.ReasonNoTarget: 0, v1alpha1.ReasonDisruptionBudget: 0}
	for _, request := range snapshot.Requests {
		if meta.IsStatusConditionTrue(request.Status.Conditions, v1alpha1.ConditionStalled) {
			stuck++
		}
		if pause.Is(request) {
			stopped, stoppedFor = 1, max(time.Since(request.CreationTimestamp.Time), 0)
		}
		if request.Finished() || request.Spec.Suspend {
			continue
		}
		gauge(violations, float64(request.Status.Violations), request.Name, string(request.Spec.Goal()))
		if planner.GoalOf(&request.Spec).HasLine {
			hot = max(hot, request.Status.UnmetNodes)
		}
		for _, b := range request.Status.Blocked {
			pods[b.Reason] += b.Pods
		}
	}
	gauge(inFlight, float64(len(snapshot.OpenMoves)))
	for overdue, count := range lentPods(snapshot, time.Now()) {
		gauge(lent, float64(count), strconv.FormatBool(overdue))
	}
	for overdue, count := range gatedPods(snapshot, time.Now()) {
		gauge(gated, float64(count), strconv.FormatBool(overdue))
	}
	gauge(overloaded, float64(hot))
	gauge(paused, float64(stopped))
	gauge(pausedFor, stoppedFor.Seconds())
	for phase, count := range drainNodes(snapshot, time.Now()) {
		gauge(drains, float64(count), string(phase))
	}
	gauge(stalled, float64(stuck))
	for reason, count := range pods {
		gauge(blocked, float64(count), string(reason))
	}
	if survey, err := planner.Look(context.Background(), planner.Input{Snapshot: snapshot, Now: time.Now()}); err == nil {
		gauge(buffer, float64(survey.Buffer.CPU)/100, "cpu")
		gauge(buffer, float64(survey.Buffer.Memory)/100, "memory")
	}
}

// drainNodes counts the nodes in each phase. One that is being evacuated has no mark, and counts as Draining.
func drainNodes(snapshot *cluster.Snapshot, now time.Time) map[v1alpha1.DrainPhase]int {
	counts := map[v1alpha1.DrainPhase]int{
		v1alpha1.DrainNext: 0, v1alpha1.DrainDraining: 0, v1alpha1.DrainEmptied: 0, v1alpha1.DrainResting: 0,
	}
	for _, node := range snapshot.Nodes {
		phase := v1alpha1.DrainMarkOf(node.Node).Phase
		if drain.Evacuator(snapshot, node, now) != nil {
			phase = v1alpha1.DrainDraining
		}
		_, known := counts[phase]
		if known {
			counts[phase]++
		}
	}
	return counts
}

// lentPods counts them by whether they are overdue: without an open move that has time left.
func lentPods(snapshot *cluster.Snapshot, now time.Time) map[bool]int {
	counts := map[bool]int{false: 0, true: 0}
	for _, node := range snapshot.Nodes {
		for _, pod := range node.Pods {
			inTime := func(move *v1alpha1.PodMove) bool {
				return move.Status.Subject.UID == pod.UID && move.Status.Deadline != nil && now.Before(move.Status.Deadline.Time)
			}
			if owner := pod.Owner(); lending.Lent(pod) && owner != nil && owner.Kind == "Deployment" {
				counts[!slices.ContainsFunc(snapshot.OpenMoves, inTime)]++
			}
		}
	}
	return counts
}

// gatedPods counts them by whether they are overdue. A gate has reason to stay only while the pod that
// is being replaced terminates. Otherwise it is lifted within a second or two.
func gatedPods(snapshot *cluster.Snapshot, now time.Time) map[bool]int {
	const ample = time.Minute
	counts := map[bool]int{false: 0, true: 0}
	for _, pod := range snapshot.Pending {
		awaitsPredecessor := func(move *v1alpha1.PodMove) bool {
			old := snapshot.SubjectOf(move)
			return move.CanBeReplacedBy(pod.Pod) && old != nil && old.DeletionTimestamp != nil
		}
		if steering.Gated(pod.Pod) {
			counts[now.Sub(pod.CreationTimestamp.Time) > ample && !slices.ContainsFunc(snapshot.OpenMoves, awaitsPredecessor)]++
		}
	}
	return counts
}
