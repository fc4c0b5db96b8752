package planner

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const withHelpers = `{load: {high: {cpu: 70, memory: 70}, maxHelperMoves: 2}}`

// blocked returns a cluster in which only b can take the large pod, once its small one has gone to c.
func blocked() *fixture.Cluster {
	c := nodes("a", "b", "c")
	for node, cpu := range map[string]string{"a": "2", "b": "1", "c": "2"} {
		c.Bare("on-"+node, node, fixture.CPU(cpu))
	}
	one(c, "large", "a", fixture.CPU("1600m"))
	one(c, "small", "b", fixture.CPU("700m"))
	return c
}

func TestAHelperMoveClearsTheWayOnlyIfAllowed(t *testing.T) {
	if report := plan(t, blocked(), line70); len(report.Moves) > 0 || report.HelpersWouldMend != 1 {
		t.Errorf("%d moves; helpers would mend %d nodes", len(report.Moves), report.HelpersWouldMend)
	}
	got := batch(t, blocked(), withHelpers, defaultCaps)
	wantMoves(t, got.Plan.Moves, "small-0>c", "large-0>b")
	if wantMoves(t, got.Moves, "small-0>c"); got.Moves[0].For.Name != "large-0" {
		t.Errorf("the helper moves for %s", got.Moves[0].For.Name)
	}
}

func TestAHelperMoveIsCalledOffOnceItIsOfNoUse(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fixture.Cluster)
		want   v1alpha1.Reason
	}{
		"as planned":            {func(*fixture.Cluster) {}, ""},
		"the node has cooled":   {func(c *fixture.Cluster) { c.Node("a", fixture.Size("8", "16Gi")) }, v1alpha1.ReasonNoBenefit},
		"the other must stay":   {func(c *fixture.Cluster) { c.Budget("large", 0) }, v1alpha1.ReasonNoBenefit},
		"its target has filled": {func(c *fixture.Cluster) { c.Bare("late", "c") }, v1alpha1.ReasonNoTarget},
	} {
		cluster := blocked()
		move, large := testcluster.Move(named[*corev1.Pod](cluster, "small-0"), "c", v1alpha1.MoveHolding), named[*corev1.Pod](cluster, "large-0")
		move.Status.ClearsWayFor = v1alpha1.PodReference{Namespace: large.Namespace, Name: large.Name, UID: large.UID}
		cluster.Add(move)
		c.change(cluster)
		in := input(t, cluster, withHelpers)
		refusal, err := Check(t.Context(), in, in.Snapshot.Pod("default", "small-0"), "c")
		if err != nil || (refusal == nil) != (c.want == "") || refusal != nil && refusal.Reason != c.want {
			t.Errorf("%s: got %v, %v; want %q", name, refusal, err, c.want)
		}
	}
}

func TestAHelperMayNeedHelpItself(t *testing.T) {
	c := blocked()
	c.Bare("more", "a", fixture.CPU("300m")) // No swap would relieve it.
	c.Bare("on-d", c.Node("d").Name, fixture.CPU("2500m"))
	one(c, "tiny", "c", fixture.CPU("300m"))
	wantMoves(t, plan(t, c, `{load: {high: {cpu: 70}, maxHelperMoves: 1}}`).Moves)
	wantMoves(t, plan(t, c, withHelpers).Moves, "tiny-0>d", "small-0>c", "large-0>b")
}

func TestASwapNeedsRealRoomForItsFirstHalf(t *testing.T) {
	build := func(fixed string) *fixture.Cluster {
		c := nodes("a", "b")
		c.Bare("on-a", "a", fixture.CPU(fixed))
		c.Bare("on-b", "b", fixture.CPU("500m"))
		one(c, "large", "a", fixture.CPU("2200m"))
		one(c, "small", "b", fixture.CPU("1400m"))
		return c
	}
	const swap = `{load: {high: {cpu: 90}, maxHelperMoves: 1}}`
	wantMoves(t, plan(t, build("1600m"), swap).Moves) // 4,100m on b, or 5,200m on a.

	c := build("1600m")
	c.Node("b", fixture.Size("4100m", "16Gi"))
	got := batch(t, c, swap, defaultCaps)
	wantMoves(t, got.Plan.Moves, "large-0>b", "small-0>a")
	wantMoves(t, got.Moves, "large-0>b")
}

func TestADrainMayClearTheWay(t *testing.T) {
	c := nodes()
	c.Node("od", onDemand)
	c.Node("s1", spot)
	c.Node("s2", spot)
	c.Bare("fixed", "s2", fixture.CPU("2"))
	one(c, "large", "od", fixture.CPU("3"))
	one(c, "small", "s1", fixture.CPU("1500m"))
	if report := plan(t, c, toSpot("minimumBufferPercentage: 0")); len(report.Moves) > 0 || report.HelpersWouldMend != 1 {
		t.Errorf("%d moves; helpers would mend %d nodes", len(report.Moves), report.HelpersWouldMend)
	}
	got := batch(t, c, toSpot("minimumBufferPercentage: 0, maxHelperMoves: 1"), defaultCaps)
	wantMoves(t, got.Plan.Moves, "small-0>s2", "large-0>s1")
	wantMoves(t, got.Moves) // The node is not tainted yet.
}
