package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

const (
	// repeatWindow is how far back moves count. The alert's text names it.
	repeatWindow = 6 * time.Hour
	// maxWorkloads bounds the series, of which the highest are kept.
	maxWorkloads = 20
)

// The label is not "namespace", which Prometheus gives the evictor's own.
var repeatedMoves = prometheus.NewDesc("rebalancer_repeated_moves",
	"Most times that one replica of a workload was moved in six hours, for the 20 highest above 1. Evacuations, surges and recycling do not count.",
	[]string{"workload_namespace", "workload"}, nil)

// repeats finds the workloads that keep being moved. It follows each replica from pod to replacement, because a
// plain count of moves could not tell a large workload that moved once from a small one that never rests.
//
// Finished moves are deleted sooner than the window ends, so it keeps its own list. A standby does too.
type repeats struct {
	store   *cluster.Store
	leading <-chan struct{}
	clock   clock.PassiveClock

	mu   sync.Mutex
	hops []hop // in the order in which they ended
}

// hop is one move of one replica.
type hop struct {
	at               time.Time
	pod, replacement types.UID
	workload         workload
}

// workload is as people know it, such as Deployment/web.
type workload struct{ namespace, name string }

func countRepeats(store *cluster.Store, leading <-chan struct{}, clock clock.PassiveClock) *repeats {
	r := &repeats{store: store, leading: leading, clock: clock}
	store.OnChange(func(old, current runtime.Object) {
		move := justEnded(old, current)
		if move != nil {
			r.add(move)
		}
	})
	for _, move := range store.Snapshot().Moves {
		if move.Finished() {
			r.add(move)
		}
	}
	return r
}

// byChoice reports whether a move counts. In a node upgrade, one replica may well have to leave several nodes
// in turn, so urgent moves do not. Nor do those whose request is gone, since it may have been urgent.
func byChoice(snapshot *cluster.Snapshot, move *v1alpha1.PodMove) bool {
	request := snapshot.Request(move.Status.Request.Name)
	if request == nil {
		return move.Status.Request.Name == "" // It was written by hand.
	}
	goal := planner.GoalOf(&request.Spec)
	return !goal.Urgent && !goal.Recurs
}

func (r *repeats) add(move *v1alpha1.PodMove) {
	status, snapshot := &move.Status, r.store.Snapshot()
	if status.EvictedAt == nil || !byChoice(snapshot, move) {
		return
	}
	owner := &status.Subject.Controller
	controller, known := snapshot.Workload(owner.UID).Controller.(metav1.Object)
	if known {
		owner = cmp.Or(metav1.GetControllerOfNoCopy(controller), owner)
	}
	added := hop{move.EndTime(), status.Subject.UID, status.Replacement.UID, workload{move.Namespace, owner.Kind + "/" + owner.Name}}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.hops = slices.Insert(r.hops, r.firstAfter(added.at), added)
	r.forgetOld()
}

// firstAfter returns the index of the first hop that ended after a time.
func (r *repeats) firstAfter(t time.Time) int {
	i, _ := slices.BinarySearchFunc(r.hops, t.Add(time.Nanosecond), func(h hop, t time.Time) int { return h.at.Compare(t) })
	return i
}

func (r *repeats) forgetOld() { r.hops = r.hops[r.firstAfter(r.clock.Now().Add(-repeatWindow)):] }

// longest returns the most moves of one replica, for each workload where that is more than one.
func (r *repeats) longest() map[workload]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetOld()
	movesBehind, longest := map[types.UID]int{}, map[workload]int{}
	for _, h := range r.hops {
		moves := movesBehind[h.pod] + 1
		movesBehind[h.replacement] = moves
		if moves > 1 {
			longest[h.workload] = max(longest[h.workload], moves)
		}
	}
	return longest
}

func (*repeats) Describe(out chan<- *prometheus.Desc) { out <- repeatedMoves }

func (r *repeats) Collect(out chan<- prometheus.Metric) {
	if !leads(r.leading) {
		return
	}
	longest := r.longest()
	worst := slices.SortedFunc(maps.Keys(longest), func(a, b workload) int {
		return cmp.Or(cmp.Compare(longest[b], longest[a]), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	for _, w := range worst[:min(len(worst), maxWorkloads)] {
		out <- prometheus.MustNewConstMetric(repeatedMoves, prometheus.GaugeValue, float64(longest[w]), w.namespace, w.name)
	}
}
