package controller_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestSuspendingAndResumingDoesNotRerunAFinishedRequest(t *testing.T) {
	w := newWorld(t, lopsided(2))
	w.apply(`{cooldownSeconds: 0, minPodAgeSeconds: 0}`)
	w.crowd("a", "a")
	for _, edit := range []string{`{suspend: true}`, `{suspend: false}`} {
		w.apply(edit)
		w.restart()
		w.pass(time.Minute)
	}
	w.wantEvictionsAt(0)
	w.wantState("Completed GoalMet Ready: Completed")

	w.apply(`{suspend: true, batchSize: 2}`)
	w.wantState("Suspended GoalMet: Suspended")
	w.apply(`{suspend: false}`)
	w.wantEvictionsAt(0, 120)
}

func TestSuspendingKeepsARequestsBackOffAndCounts(t *testing.T) {
	w := newWorld(t, lopsided(2))
	w.land = func(pod *corev1.Pod) { pod.Status.Conditions = nil }
	w.apply(`{intervalSeconds: 10}`)
	w.pass(640 * time.Second)
	before := w.status()
	w.want("failed runs", before.FailedRuns, int32(1))
	w.apply(`{suspend: true}`)
	w.apply(`{suspend: false}`)
	after := w.status()
	w.want("runs, failed runs, evictions and the next run",
		[]any{after.RunCount, after.FailedRuns, after.TotalPodsEvicted, after.NextRunTime},
		[]any{before.RunCount, before.FailedRuns, before.TotalPodsEvicted, before.NextRunTime})
	w.wantState("Active Ready: Waiting")
}

func TestAnEvacuationThatIsResumedActsOnWhatHappenedMeanwhile(t *testing.T) {
	w := newWorld(t, costly("a", "b"))
	w.apply(hourlyEvacuation)
	w.interrupt("a")
	w.pass(time.Minute)
	w.apply(`{suspend: true}`)
	w.interrupt("b")
	w.pass(time.Minute)
	w.apply(`{suspend: false}`)
	w.wantEvictionsAt(0, 0, 120, 120, 120) // One pod of a had gone to b, to keep its workload on two nodes.
	w.want("evictions in status", w.status().TotalPodsEvicted, int32(5))
}

func TestSuspendingLeavesAnEmptiedNodeTainted(t *testing.T) {
	w := newWorld(t, costly("a"))
	w.apply(drainEvery30s(""))
	w.pass(time.Minute)
	w.apply(`{suspend: true}`)
	w.pass(time.Minute)
	w.wantNode("a", emptied)
}
