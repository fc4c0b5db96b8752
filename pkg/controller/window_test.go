package controller_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// pairs returns a cluster with so many workloads, of which one pod each has to leave node a.
func pairs(workloads int) *fixture.Cluster {
	c := &fixture.Cluster{}
	c.Node("a", fixture.NodeLabel("name", "a"))
	c.Node("b")
	c.Node("parked", fixture.Cordoned)
	for i := range workloads {
		c.ReplicaSet(fmt.Sprint("web", i), []string{"a", "parked"}, fixture.CPU("100m"))
	}
	return c
}

const emptyA = `nodeTargets: [{nodeSelector: {name: a}, targetPodsPerNode: 0}, {targetPodsPerNode: 50}]`

// stick keeps the replacements of the nth evictions, from 0, from becoming Ready. It returns their names.
func (w *world) stick(nth ...int) *[]string {
	var names []string
	w.land = func(pod *corev1.Pod) {
		if slices.Contains(nth, len(w.evictions)) {
			pod.Status.Conditions, names = nil, append(names, pod.Name)
		}
	}
	return &names
}

func TestAFreeSlotIsFilledAtOnceOnlyWithoutAnInterval(t *testing.T) {
	for interval, want := range map[string][]int{"0": {0, 0, 20, 20, 20}, "1": {0, 0, 41, 41, 42}} {
		w := newWorld(t, pairs(5))
		slow := w.stick(0, 1)
		w.apply(`{batchSize: 2, batchIntervalSeconds: ` + interval + `, ` + emptyA + `}`)
		for _, name := range *slow {
			w.pass(20 * time.Second)
			w.makeReady(name)
		}
		w.pass(time.Minute)
		w.wantEvictionsAt(want...)
		w.wantState("Completed GoalMet Ready: Completed")
	}
}

func TestAReplacementThatIsNeverReadyStopsOnlyItsWorkload(t *testing.T) {
	w := newWorld(t, pairs(3))
	w.stick(0)
	w.apply(`{batchSize: 1, batchIntervalSeconds: 0, ` + emptyA + `}`)
	w.pass(time.Hour)
	w.wantEvictionsAt(0, 630, 630)
	w.wantState("Failed GoalMet Stalled: ReplacementNotReady")
}

func TestALateWorkloadKeepsOneSlotAndLosesNoMorePods(t *testing.T) {
	c := pairs(0)
	c.ReplicaSet("broken", fixture.Times(16, "a"), fixture.CPU("100m"))
	w := newWorld(t, c)
	w.stick(0, 1)
	w.apply(`{batchSize: 2, batchIntervalSeconds: 0, minPodAgeSeconds: 0, protection: {allow: [Spread]}, ` + emptyA + `}`)
	w.crowd("a", "a")
	w.pass(10 * time.Minute)
	w.wantEvictionsAt(0, 0, 120, 120)
	w.want("Ready pods of the late workload", w.store.Snapshot().Workload("ReplicaSet.default.broken").Ready, 14)
}

func TestAWindowStopsWhenOneWorkloadAfterAnotherIsNeverReady(t *testing.T) {
	w := newWorld(t, pairs(5))
	w.stick(0, 1, 2, 3, 4)
	w.apply(`{batchSize: 1, batchIntervalSeconds: 0, ` + emptyA + `}`)
	w.pass(time.Hour)
	w.wantEvictionsAt(0, 630, 1260)
	w.wantState("Failed Stalled: ReplacementNotReady")
}

func TestNothingThatIsStuckDelaysAnEvacuation(t *testing.T) {
	// The second notice comes while the move is young, late, and failed.
	for _, after := range []int{1, 60, 640} {
		c := costly("b")
		c.Node("a")
		c.ReplicaSet("stuck", fixture.Times(3, "a"))
		w := newWorld(t, c)
		w.land = func(pod *corev1.Pod) {
			if pod.Labels["app"] == "stuck" {
				pod.Status.Conditions = nil
			}
		}
		w.apply(`{batchSize: 1, intervalSeconds: 3600, drain: {evacuate: {}}}`)
		w.interrupt("a")
		w.pass(time.Duration(after) * time.Second)
		w.interrupt("b")
		w.pass(0)
		w.want("pods on the second node", len(w.store.Snapshot().Node("b").Pods), 0)
	}
}

func TestALateReplacementGivesItsSlotToTheRestOfTheEvacuation(t *testing.T) {
	w := newWorld(t, pairs(3))
	w.stick(0)
	w.interrupt("a")
	w.apply(`{batchSize: 1, drain: {evacuate: {}}}`)
	w.pass(time.Minute)
	w.wantEvictionsAt(0, 30, 30)
}

func TestARequestSaysWhyPodsOfTheDefaultSchedulerAreNotSteered(t *testing.T) {
	for spec, want := range map[string]string{`{}`: "WebhookOff", `{steering: SchedulerOnly}`: "SchedulerOnly"} {
		w := newWorld(t, lopsided(2, fixture.DefaultScheduler, fixture.OptedIn))
		w.apply(spec)
		w.want("reason", meta.FindStatusCondition(w.status().Conditions, v1alpha1.ConditionSteering).Reason, want)
		w.want("steered by", w.store.Snapshot().Moves[0].Status.Subject.SteeredBy, v1alpha1.SteeredByNothing)
	}
}
