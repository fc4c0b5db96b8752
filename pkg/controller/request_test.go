package controller_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestBatchesKeepTheirSizeAndIntervalAcrossRestarts(t *testing.T) {
	w := newWorld(t, lopsided(10))
	w.apply(`{batchSize: 2}`)
	w.wantState("Running Reconciling: Waiting")
	for range 6 {
		w.pass(10 * time.Second)
		w.restart()
	}
	w.wantEvictionsAt(0, 0, 30, 30, 60)
	w.wantState("Completed GoalMet Ready: Completed")
	w.want("runs and evictions", []int32{w.status().RunCount, w.status().TotalPodsEvicted}, []int32{1, 5})
}

func TestAnEditTakesEffectAtTheNextBatchAndSuspendPauses(t *testing.T) {
	w := newWorld(t, lopsided(12))
	w.apply(`{batchSize: 1}`)
	w.apply(`{batchSize: 3}`)
	w.pass(40 * time.Second)
	w.apply(`{suspend: true}`)
	w.pass(time.Hour)
	w.wantState("Suspended: Suspended")
	w.apply(`{suspend: false}`)
	w.wantEvictionsAt(0, 30, 30, 30, 3640, 3640)
	w.wantState("Completed GoalMet Ready: Completed")
	w.want("evictions, with the first ones' records kept", w.status().TotalPodsEvicted, int32(6))
}

func TestACheckThatFindsNothingNewMakesNoAPIRequest(t *testing.T) {
	w := newWorld(t, lopsided(1))
	w.apply(`{intervalSeconds: 60}`)
	calls := w.calls
	w.pass(10*time.Minute + time.Second)
	w.want("writes", w.calls, calls)
	w.wantState("Active GoalMet Ready: Completed")

	w.crowd("a", "a")
	w.pass(time.Minute)
	w.wantEvictionsAt(660)
	w.want("runs", w.status().RunCount, int32(2))
}

func TestARunWaitsForWhatTimeLiftsAndThenGivesUp(t *testing.T) {
	c := lopsided(2)
	c.Budget("web", 0)
	w := newWorld(t, c)
	w.apply(`{}`)
	w.pass(899 * time.Second)
	w.wantState("Running Reconciling: Waiting")
	w.pass(time.Second)
	w.wantState("Failed Stalled: DeadlineExceeded")
	w.want("why", w.status().Blocked[0].Reason, v1alpha1.ReasonDisruptionBudget)
	w.wantEvictionsAt()
}

func TestAWorkloadCoolsDownAndItsNewPodsMustAge(t *testing.T) {
	for spec, want := range map[string]int{`cooldownSeconds: 600, minPodAgeSeconds: 0`: 600, `cooldownSeconds: 0, minPodAgeSeconds: 120`: 120} {
		w := newWorld(t, lopsided(2))
		w.apply(`{}`)
		w.apply(`{nodeTargets: [{nodeSelector: {name: a}, targetPodsPerNode: 2}, {targetPodsPerNode: 0}], protection: {allow: [Spread]}, ` + spec + `}`)
		w.pass(20 * time.Minute)
		w.wantEvictionsAt(0, want)
	}
}

func TestEvictionsWaitForAWindowAndTheWaitIsNoFailure(t *testing.T) {
	w := newWorld(t, lopsided(6))
	// It is 21:00 in Tokyo.
	w.apply(`{batchSize: 1, windows: [{start: "23:00", end: "23:01", timeZone: Asia/Tokyo}]}`)
	w.wantState("Running Reconciling: OutsideWindow")
	w.pass(27 * time.Hour)
	w.wantEvictionsAt(7200, 7230, 7200+86400)
	w.wantState("Completed GoalMet Ready: Completed")
}

func TestLimitsEndARunAndApplyAfreshToTheNext(t *testing.T) {
	w := newWorld(t, lopsided(8))
	w.apply(`{intervalSeconds: 1000, limits: {movesPerRun: 3}}`)
	w.pass(time.Minute)
	w.want("why", w.status().Blocked[0].Reason, v1alpha1.ReasonMoveLimit)
	w.pass(time.Hour)
	w.wantEvictionsAt(0, 0, 30, 1030)
}

func TestARunStopsWhenAReplacementIsNeverReady(t *testing.T) {
	for spec, c := range map[string]struct {
		state     string
		evictions []int
	}{
		`{batchSize: 1}`: {"Failed Stalled: ReplacementNotReady", []int{0}},
		// The move gives up after the grace period and ten minutes. Then the request rests for five.
		`{batchSize: 1, intervalSeconds: 10}`: {"Active Stalled: ReplacementNotReady", []int{0, 930}},
	} {
		cluster := lopsided(2)
		cluster.ReplicaSet("next", fixture.Times(4, "a"), fixture.CPU("200m"))
		w := newWorld(t, cluster)
		w.land = func(pod *corev1.Pod) { pod.Status.Conditions = nil }
		w.apply(spec)
		w.pass(929 * time.Second)
		w.wantState(c.state)
		w.pass(20 * time.Minute) // The second rest is twice as long.
		w.wantEvictionsAt(c.evictions...)
	}
}

func TestBackOffDoublesAndSurvivesPruning(t *testing.T) {
	w := newWorld(t, lopsided(2))
	w.land = func(pod *corev1.Pod) { pod.Spec.NodeName = "a" }
	w.apply(`{intervalSeconds: 30, minPodAgeSeconds: 0, cooldownSeconds: 0}`)
	w.pass(6 * time.Hour)
	// Pauses of 5, 10, 20, 40, 80 and 160 minutes, the last two longer than a move is otherwise kept.
	// The first run gives up at 900 s, so the third eviction waits for the next run.
	w.wantEvictionsAt(0, 300, 930, 2130, 4530, 9330, 18930)
	w.want("moves kept", len(w.store.Snapshot().Moves), 2)
}

func TestFinishedMovesArePruned(t *testing.T) {
	w := newWorld(t, lopsided(2))
	w.apply(`{}`)
	w.pass(time.Hour - time.Second)
	w.want("moves", len(w.store.Snapshot().Moves), 1)
	w.pass(time.Second)
	w.want("moves, and the count in status", []int{len(w.store.Snapshot().Moves), int(w.status().TotalPodsEvicted)}, []int{0, 1})
}

func TestStatusNamesTheGoal(t *testing.T) {
	w := newWorld(t, lopsided(1))
	w.apply(`{}`)
	w.want("goal", w.status().Goal, v1alpha1.GoalPodCounts)
	w.apply(`{load: {}, suspend: true}`)
	w.want("goal", w.status().Goal, v1alpha1.GoalLoad)
}
