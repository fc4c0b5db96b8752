package bench

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// cpuTime is what this process has used. Other work on the machine changes it less than wall time.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timed is the benchmark's loop. It reports wall and CPU time in milliseconds, and returns the latter.
func timed(b *testing.B, operation func()) time.Duration {
	b.ReportAllocs()
	runtime.GC() // of what setting up left behind
	start := cpuTime(b)
	for b.Loop() {
		operation()
	}
	spent := (cpuTime(b) - start) / time.Duration(b.N)
	b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms/op")
	b.ReportMetric(1000*spent.Seconds(), "cpu-ms/op")
	b.ReportMetric(0, "ns/op")
	return spent
}

// BenchmarkPlan makes a whole plan for a cluster that has been read already.
func BenchmarkPlan(b *testing.B) {
	each(b, large(b), func(b *testing.B, s subject) {
		w, moves := s.world(b), 0
		timed(b, func() { moves = len(w.plan().Moves) })
		b.ReportMetric(float64(moves), "moves")
	})
}

// BenchmarkBatch is the evictor's step in a run: take in a batch's worth of changed pods, make a
// snapshot, and choose the next batch.
func BenchmarkBatch(b *testing.B) {
	each(b, large(b), func(b *testing.B, s subject) { timeBatches(s.world(b)) })
}

// BenchmarkStockPods is BenchmarkBatch for pods of the default scheduler, steered and not.
func BenchmarkStockPods(b *testing.B) {
	each(b, large(b), func(b *testing.B, s subject) {
		for _, steering := range []v1alpha1.Steering{v1alpha1.SteeringAny, v1alpha1.SteeringSchedulerOnly} {
			request := loadRequest(s.line, s.line)
			request.Spec.Steering = steering
			b.Run(string(steering), func(b *testing.B) { timeBatches(newWorld(b, s.scheduledBy(b, stock), request)) })
		}
	})
}

func timeBatches(w *world) {
	batch := w.nextBatch()
	timed(w.B, func() {
		for _, move := range batch.Moves {
			w.put(move.Pod, move.To)
			w.put(move.Pod, move.Pod.Spec.NodeName) // so that the work never runs out
		}
		batch = w.nextBatch()
	})
	w.ReportMetric(float64(len(batch.Moves)), "moves")
}

// BenchmarkIdleCheck is the evictor's step once the plan has been carried out: take in a few changed
// pods, make a snapshot, and find nothing to move. Some nodes may still be above the line.
func BenchmarkIdleCheck(b *testing.B) {
	each(b, large(b), func(b *testing.B, s subject) {
		b.Run("fixed-line", func(b *testing.B) { idleCheck(s.world(b)) })
		b.Run("default-line", func(b *testing.B) {
			w := s.world(b)
			w.request.Spec.Load = &v1alpha1.LoadGoal{}
			idleCheck(w)
		})
	})
}

func idleCheck(w *world) {
	const changedPods = 10
	for _, move := range w.plan().Moves {
		w.put(move.Pod, move.To)
	}
	nodes, next, unmet := w.store.Snapshot().Nodes, 0, 0
	timed(w.B, func() {
		for range changedPods {
			if next = (next + 1) % len(nodes); len(nodes[next].Pods) > 0 {
				w.put(nodes[next].Pods[0], nodes[next].Name)
			}
		}
		batch := w.nextBatch()
		if unmet = batch.Unmet; len(batch.Plan.Moves) > 0 {
			w.Fatalf("a second plan has %d moves", len(batch.Plan.Moves))
		}
	})
	w.ReportMetric(float64(unmet), "overloaded")
}
