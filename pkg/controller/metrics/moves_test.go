package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// wantSeries compares the labels and values of one metric.
func wantSeries(t *testing.T, c prometheus.Collector, name string, want ...string) {
	t.Helper()
	text, err := testutil.CollectAndFormat(c, expfmt.TypeTextPlain, name)
	var got []string
	for line := range strings.Lines(string(text)) {
		series, found := strings.CutPrefix(line, name)
		if found {
			got = append(got, strings.TrimSpace(series))
		}
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}

// ended returns a move of the nth pod in a replica's line, which the next one replaced n minutes after Now.
// Its request is named after the goal.
func ended(app, replica string, n int, goal v1alpha1.Goal) *v1alpha1.PodMove {
	uid := func(n int) types.UID { return types.UID(fmt.Sprint(app, replica, n)) }
	at := testcluster.Now.Add(time.Duration(n) * time.Minute)
	return &v1alpha1.PodMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: string(uid(n))},
		Status: v1alpha1.PodMoveStatus{
			Phase: v1alpha1.MoveSucceeded, Goal: goal, EvictedAt: new(metav1.NewTime(at)), FinishedAt: new(metav1.NewMicroTime(at)),
			Request:     v1alpha1.RunReference{Name: string(goal)},
			Subject:     v1alpha1.Subject{UID: uid(n), Controller: metav1.OwnerReference{Kind: "ReplicaSet", Name: app, UID: types.UID(app)}},
			Replacement: v1alpha1.Replacement{UID: uid(n + 1)},
		},
	}
}

func TestARequestsMovesAreCountedOnceAndGoWithIt(t *testing.T) {
	const name = "rebalancer_request_moves_total"
	store, leading := cluster.NewStore(), make(chan struct{})
	clock := clocktesting.NewFakePassiveClock(testcluster.Now)
	counter := countByRequest(store, leading, clock)
	request := fixture.Request("mend", v1alpha1.RebalanceRequestSpec{Repair: &v1alpha1.RepairGoal{}})
	request.UID = "mend"
	store.Put(request)
	end := func(n int) {
		move := ended("web", "a", n, v1alpha1.GoalRepair)
		move.Status.Request = v1alpha1.RunReference{Name: request.Name, UID: request.UID}
		store.Put(move)
	}
	end(0) // Another replica leads, and counts this one.
	wantSeries(t, counter, name)

	close(leading)
	end(1)
	end(1)
	wantSeries(t, counter, name, `{goal="Repair",outcome="Cancelled",request="mend"} 0`,
		`{goal="Repair",outcome="Failed",request="mend"} 0`, `{goal="Repair",outcome="Succeeded",request="mend"} 1`)

	store.Delete(request)
	end(2)
	wantSeries(t, counter, name, `{goal="Repair",outcome="Succeeded",request=""} 1`, `{goal="Repair",outcome="Succeeded",request="mend"} 1`)
	clock.SetTime(testcluster.Now.Add(afterlife))
	wantSeries(t, counter, name, `{goal="Repair",outcome="Succeeded",request=""} 1`)
}

func TestOnlyAReplicaThatMovesAgainIsARepeat(t *testing.T) {
	const name = "rebalancer_repeated_moves"
	store, leading := cluster.NewStore(), make(chan struct{})
	close(leading)
	set, _ := (&fixture.Cluster{Namespace: "shop"}).ReplicaSet("web-abc", nil)
	set.UID = "web-abc"
	set.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Controller: new(true)}}
	store.Put(set)
	for name, spec := range map[string]v1alpha1.RebalanceRequestSpec{
		"Load": {Load: &v1alpha1.LoadGoal{}}, "Drain": {Drain: &v1alpha1.DrainGoal{}}, "Surge": {Surge: &v1alpha1.SurgeGoal{}},
		"Recycle": {Recycle: &v1alpha1.RecycleGoal{}}, "Evacuation": {Drain: &v1alpha1.DrainGoal{Evacuate: &v1alpha1.Evacuation{}}},
	} {
		store.Put(fixture.Request(name, spec))
	}
	// These ended before the evictor started. By name, the later one comes first.
	store.Put(ended("web-abc", "a", 9, v1alpha1.GoalLoad))
	store.Put(ended("web-abc", "a", 10, v1alpha1.GoalDrain))
	clock := clocktesting.NewFakePassiveClock(testcluster.Now.Add(time.Hour))
	gauge := countRepeats(store, leading, clock)
	store.Delete(ended("web-abc", "a", 9, v1alpha1.GoalLoad))
	store.Put(ended("web-abc", "a", 11, "")) // This one was written by hand.
	for n := range 50 {
		store.Put(ended("large", fmt.Sprint(n, "-"), 0, v1alpha1.GoalLoad))
		store.Put(ended("upgraded", "a", n, v1alpha1.GoalSurge))
		store.Put(ended("evacuated", "a", n, "Evacuation"))
		store.Put(ended("drained", "a", n, "Deleted"))
		store.Put(ended("recycled", "a", n, v1alpha1.GoalRecycle))
	}
	wantSeries(t, gauge, name, `{workload="Deployment/web",workload_namespace="shop"} 3`)

	for n := range 2 * maxWorkloads {
		store.Put(ended(fmt.Sprint("app", n), "a", 0, v1alpha1.GoalLoad))
		store.Put(ended(fmt.Sprint("app", n), "a", 1, v1alpha1.GoalLoad))
	}
	text, err := testutil.CollectAndFormat(gauge, expfmt.TypeTextPlain, name)
	if err != nil || strings.Count(string(text), "{") != maxWorkloads || !strings.Contains(string(text), "Deployment/web") {
		t.Errorf("want the %d highest, got error %v and:\n%s", maxWorkloads, err, text)
	}

	clock.SetTime(testcluster.Now.Add(repeatWindow + 9*time.Minute))
	wantSeries(t, gauge, name, `{workload="Deployment/web",workload_namespace="shop"} 2`)
	clock.SetTime(testcluster.Now.Add(repeatWindow + time.Hour))
	wantSeries(t, gauge, name)
}
