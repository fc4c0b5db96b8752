package planner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func standing(spec string) string { return with("intervalSeconds: 60", spec) }

// together plays requests that are named r0, r1 and so on.
func together(t *testing.T, in Input, removed bool, specs ...string) *Course {
	t.Helper()
	var requests []*v1alpha1.RebalanceRequest
	for i, spec := range specs {
		requests = append(requests, fixture.Request(fmt.Sprint("r", i), request(t, spec).Spec))
	}
	in.Request = nil
	course, err := Together(t.Context(), in, requests, func(*corev1.Node) bool { return removed })
	if err != nil {
		t.Fatal(err)
	}
	return course
}

func podsByNode(snapshot *cluster.Snapshot) map[string]int {
	counts := map[string]int{}
	for _, node := range snapshot.Nodes {
		counts[node.Name] = len(node.Pods)
	}
	return counts
}

// busyTurns names the request of each turn that moved a pod.
func busyTurns(course *Course) (names []string) {
	for _, turn := range course.Turns {
		if len(turn.Moves) > 0 {
			names = append(names, turn.Request.Name)
		}
	}
	return names
}

func wantSame(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func lopsided() *fixture.Cluster {
	c := &fixture.Cluster{}
	for _, name := range []string{"a", "b", "c"} {
		c.Node(name, fixture.Size("10", "40Gi"), fixture.NodeLabel("name", name))
	}
	c.Owned("apps/v1", "DaemonSet", "agent", []string{"a", "b", "c"}, fixture.CPU("10m"))
	c.ReplicaSet("web", slices.Concat(fixture.Times(7, "a"), []string{"b", "c"}), fixture.CPU("1"))
	return c
}

func TestRequestsTakeTurnsByRankOnTheClusterThatTheOthersLeft(t *testing.T) {
	const drainC = `{drain: {from: {matchLabels: {name: c}}}}`
	in := input(t, lopsided(), `{}`)
	course := together(t, in, true, standing(`{}`), standing(drainC))
	wantSame(t, "turns", busyTurns(course), []string{"r1", "r0"})
	wantSame(t, "pods, with one agent each", podsByNode(course.End.Snapshot), map[string]int{"a": 6, "b": 5})
	wantSame(t, "at rest", course.AtRest, true)
	wantSame(t, "the cluster that was passed in", podsByNode(in.Snapshot), map[string]int{"a": 8, "b": 2, "c": 2})

	kept := together(t, in, false, standing(`{}`), standing(drainC))
	wantSame(t, "pods if nothing removes the node", podsByNode(kept.End.Snapshot), map[string]int{"a": 6, "b": 5, "c": 1})
}

func TestARequestWithoutAnIntervalHasOneTurnAndASuspendedOneNone(t *testing.T) {
	const oneAtATime = `{limits: {movesPerRun: 1}}`
	for spec, turns := range map[string]int{oneAtATime: 1, standing(oneAtATime): 4, standing(with("suspend: true", oneAtATime)): 0} {
		course := together(t, input(t, lopsided(), `{}`), false, spec)
		wantSame(t, spec, []any{len(busyTurns(course)), course.AtRest}, []any{turns, true})
	}
}

func TestACourseThatIsCutShortIsNotAtRest(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	c.Node("b")
	c.ReplicaSet("web", fixture.Times(2*MostTurns+2, "a"), fixture.CPU("10m"))
	course := together(t, input(t, c, `{}`), false, standing(`{limits: {movesPerRun: 1}}`))
	wantSame(t, "turns and rest", []any{len(course.Turns), course.AtRest}, []any{MostTurns, false})
}

func TestARequestThatCannotBePlannedStopsNoOther(t *testing.T) {
	course := together(t, input(t, lopsided(), `{}`), true, standing(`{drain: {below: {cpu: 50}, survive: [rack]}}`), standing(`{}`))
	wantSame(t, "fault", fmt.Sprint(course.Faults), `map[r0:spec.drain.survive: no node has the label "rack"]`)
	wantSame(t, "pods", podsByNode(course.End.Snapshot), map[string]int{"a": 4, "b": 4, "c": 4})
}

func TestAReplacementIsNewAndAPendingPodTakesItsRoom(t *testing.T) {
	c := lopsided()
	for _, pod := range testcluster.All[*corev1.Pod](c.Objects) {
		pod.CreationTimestamp = *testcluster.Ago(48 * time.Hour)
	}
	recycled := together(t, input(t, c, `{}`), false, standing(`{recycle: {olderThanSeconds: 3600}}`))
	wantSame(t, "turns of recycling", []any{len(busyTurns(recycled)), recycled.AtRest}, []any{1, true})

	c.Pending("large", fixture.CPU("9500m"))
	placed := together(t, input(t, c, `{}`), false, standing(`{makeRoom: {}}`))
	wantSame(t, "turns and Pending pods", []int{len(busyTurns(placed)), len(placed.End.Snapshot.Pending)}, []int{1, 0})
}

func TestAMovedPodTakesItsUseAlong(t *testing.T) {
	c, used := lopsided(), func(milliCPU int64) load.NodeUse {
		use := load.Use{MilliCPU: milliCPU}
		return load.NodeUse{Least: use, Most: use, Sustained: use}
	}
	in := input(t, c, `{}`)
	in.Usage = &load.Readings{Nodes: map[string]load.NodeUse{"a": used(7700), "b": used(1100), "c": used(6500)}, Pods: map[types.UID]load.Use{}}
	for _, pod := range testcluster.All[*corev1.Pod](c.Objects) {
		in.Usage.Pods[pod.UID] = load.Use{MilliCPU: 1100}
	}
	course := together(t, in, false, standing(`{load: {source: Usage, high: {cpu: 70}}}`))
	wantSame(t, "readings", course.End.Usage.Nodes, map[string]load.NodeUse{"a": used(6600), "b": used(2200), "c": used(6500)})
	wantSame(t, "the readings that were passed in", in.Usage.Nodes["a"], used(7700))
}
