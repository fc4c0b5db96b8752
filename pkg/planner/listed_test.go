package planner

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func summaries(moves []Move) (all []v1alpha1.PlannedMove) {
	for _, move := range moves {
		all = append(all, move.Summary())
	}
	return all
}

// asReviewed plans on a cluster with only the moves of an earlier plan.
func asReviewed(t *testing.T, c *fixture.Cluster, spec string, reviewed Report) Report {
	t.Helper()
	in := input(t, c, spec)
	in.Request.Spec.Plan = &v1alpha1.ReviewedPlan{Moves: summaries(reviewed.Moves)}
	report, err := Make(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestOnAnUnchangedClusterAReviewedPlanHoldsInFull(t *testing.T) {
	for _, spec := range []string{
		line70, withHelpers, `{}`, `{drain: {below: {cpu: 60}, minimumBufferPercentage: 0, maxHelperMoves: 1}}`,
		`{repair: {rules: [TopologySpread, PodAffinity, Duplicates]}}`, `{recycle: {olderThanSeconds: 60}}`,
	} {
		spec, moves := with("podScope: All", spec), 0
		for seed := range uint64(15) {
			c := testcluster.Random(seed)
			reviewed := plan(t, c, spec)
			again := asReviewed(t, c, spec, reviewed)
			if diff := cmp.Diff(summaries(reviewed.Moves), summaries(again.Moves)); diff != "" {
				t.Errorf("%s, seed %d skips %v (-reviewed +made):\n%s", spec, seed, again.Blocked, diff)
			}
			moves += len(again.Moves)
		}
		if moves == 0 {
			t.Errorf("%s moves nothing in any cluster", spec)
		}
	}
}

func TestAReviewedMoveThatNoLongerHoldsIsSkippedAndNoOtherMade(t *testing.T) {
	build := func() *fixture.Cluster {
		c := nodes("a", "b")
		c.ReplicaSet("web", fixture.Times(8, "a"))
		return c
	}
	reviewed := plan(t, build(), line70)
	wantMoves(t, reviewed.Moves, "web-0>b")
	for reason, change := range map[v1alpha1.Reason]func(*fixture.Cluster){
		v1alpha1.ReasonPodGone:          func(c *fixture.Cluster) { named[*corev1.Pod](c, "web-0").Spec.NodeName = "parked" },
		v1alpha1.ReasonNoTarget:         func(c *fixture.Cluster) { c.Bare("late", "b", fixture.CPU("2500m")) },
		v1alpha1.ReasonNoBenefit:        func(c *fixture.Cluster) { c.Node("a", fixture.Size("16", "16Gi")) },
		v1alpha1.ReasonDisruptionBudget: func(c *fixture.Cluster) { c.Budget("web", 0) },
	} {
		c := build()
		c.Node("fresh")
		c.Bare("more", "a")
		change(c)
		report := asReviewed(t, c, line70, reviewed)
		wantMoves(t, report.Moves)
		wantBlocked(t, report, "web-0", reason, "")
		if waits := report.Awaiting != ""; waits != reason.LiftedByTime() || len(report.Blocked) != 1 {
			t.Errorf("%s: it awaits %q, and %d pods are listed", reason, report.Awaiting, len(report.Blocked))
		}
	}
}

func TestAReviewedHelperMovesOnlyIfTheOtherPodStillCan(t *testing.T) {
	reviewed, c := plan(t, blocked(), withHelpers), blocked()
	wantMoves(t, asReviewed(t, c, withHelpers, reviewed).Moves, "small-0>c", "large-0>b")
	c.Bare("late", "b", fixture.CPU("500m"))
	report := asReviewed(t, c, withHelpers, reviewed)
	wantMoves(t, report.Moves)
	wantBlocked(t, report, "small-0", v1alpha1.ReasonNoTarget, "it moves only with pod default/large-0")
}

func TestReviewedMovesMakeRoomOnlyForAPodThatThenFits(t *testing.T) {
	build := func() *fixture.Cluster {
		c := nodes("a", "b")
		one(c, "left", "a", fixture.CPU("1500m"))
		one(c, "right", "b", fixture.CPU("1500m"))
		pending := c.Bare("large", "", fixture.CPU("3"))
		pending.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			LastTransitionTime: fixture.LongAgo,
		}}}
		return c
	}
	const spec = `{makeRoom: {}}`
	reviewed, c := plan(t, build(), spec), build()
	again := asReviewed(t, c, spec, reviewed)
	if wantMoves(t, again.Moves, "left-0>b"); len(again.Pending) != 1 || again.Pending[0].Node != "a" {
		t.Errorf("the Pending pods get %+v", again.Pending)
	}
	c.Bare("late", "a", fixture.CPU("1500m"))
	wantBlocked(t, asReviewed(t, c, spec, reviewed), "left-0", v1alpha1.ReasonNoBenefit, "would not fit even so")
}

func TestAReviewedDrainTakesOnlyItsNodesAndEachWhole(t *testing.T) {
	build := func(names ...string) *fixture.Cluster {
		c := nodes()
		c.Node("s", spot, fixture.Size("16", "64Gi"))
		for _, name := range names {
			one(c, "on-"+name, c.Node(name, onDemand).Name)
		}
		return c
	}
	spec := toSpot("minimumBufferPercentage: 0")
	reviewed, c := plan(t, build("x", "y"), spec), build("x", "y", "z")
	one(c, "late", "y")
	report := asReviewed(t, c, spec, reviewed)
	wantMoves(t, report.Moves, "on-x-0>s")
	wantBlocked(t, report, "on-y-0", v1alpha1.ReasonDrainBlocked, "late-0")
	var verdicts []string
	for _, drain := range report.Drains {
		verdicts = append(verdicts, fmt.Sprint(drain.Node, " ", drain.Refusal == nil))
	}
	if diff := cmp.Diff([]string{"x true", "y false"}, verdicts); diff != "" {
		t.Errorf("nodes, and whether each is emptied (-want +got):\n%s", diff)
	}
}
