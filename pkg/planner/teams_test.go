package planner

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// freeze gives an app a Deployment that is frozen.
func freeze(c *fixture.Cluster, app string) *fixture.Cluster {
	deployment := c.DeploymentOf(named[*appsv1.ReplicaSet](c, app))
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, v1alpha1.FrozenUntilAnnotation, "2030-01-01T00:00:00Z")
	return c
}

func TestAFrozenPodClearsTheWayForNoOther(t *testing.T) {
	wantMoves(t, plan(t, freeze(blocked(), "small"), withHelpers).Moves)

	c, _ := fragmented()
	report := plan(t, freeze(c, "small"), makeRoom)
	wantMoves(t, report.Moves)
	if got := report.Blocked[0]; got.Reason != v1alpha1.ReasonOutsideWindow || !strings.Contains(got.Message, "Deployment small") {
		t.Errorf("the Pending pod has %+v", got)
	}
}

func TestAnEvacuationLiftsNoFreezeOnANodeThatStays(t *testing.T) {
	const evacuation = `{drain: {evacuate: {taints: [doomed]}, maxHelperMoves: 2}}`
	doomed := func() *fixture.Cluster {
		c := nodes("b", "c")
		c.Node("a", fixture.Taint("doomed", corev1.TaintEffectNoSchedule))
		c.Bare("on-b", "b", fixture.CPU("1"))
		c.Bare("on-c", "c", fixture.CPU("2"))
		one(c, "large", "a", fixture.CPU("2500m"))
		one(c, "small", "b", fixture.CPU("1"))
		return c
	}
	wantMoves(t, plan(t, freeze(doomed(), "large"), evacuation).Moves, "small-0>c", "large-0>b")
	wantMoves(t, plan(t, freeze(doomed(), "small"), evacuation).Moves)
}

func TestAFreezeStopsADrainAndAReviewedPlanButNoEvacuation(t *testing.T) {
	const from = `from: {matchLabels: {kubernetes.io/hostname: a}}`
	frozen := func(options ...fixture.NodeOption) *fixture.Cluster {
		c := nodes("b", "c")
		c.Node("a", options...)
		one(c, "web", "a")
		return freeze(c, "web")
	}
	for _, spec := range []string{
		`{drain: {` + from + `}}`,
		`{drain: {below: {cpu: 50}, ` + from + `}}`,
		`{plan: {noGoal: true, moves: [{namespace: default, pod: web-0, from: a, to: b}]}}`,
	} {
		report := plan(t, frozen(), spec)
		if len(report.Moves) > 0 || len(report.Blocked) != 1 || report.Blocked[0].Reason != v1alpha1.ReasonOutsideWindow {
			t.Errorf("%s: %d moves, and blocked: %+v", spec, len(report.Moves), report.Blocked)
		}
	}
	evacuation := `{drain: {evacuate: {taints: [node.kubernetes.io/unschedulable]}, ` + from + `}}`
	wantMoves(t, plan(t, frozen(fixture.Cordoned), evacuation).Moves, "web-0>b")
}

func TestAPlanWarnsOfMarksThatItCannotSee(t *testing.T) {
	c := nodes("a")
	one(c, "web", "a")
	c.OwnNamespace()
	c.DeploymentOf(named[*appsv1.ReplicaSet](c, "web"))
	warns := func() bool {
		return slices.ContainsFunc(plan(t, c, line70).Warnings, func(w string) bool { return strings.Contains(w, "lacks Deployment default/web:") })
	}
	if warns() {
		t.Error("it warns although it has the Deployment")
	}
	c.Objects = c.Objects[:len(c.Objects)-1]
	if !warns() {
		t.Error("it does not warn")
	}
}

func TestAMoveWithoutATargetGetsOneThatHarmsNothing(t *testing.T) {
	zoned := func(options ...fixture.PodOption) *fixture.Cluster {
		c := &fixture.Cluster{}
		c.Node("a1", fixture.Zone("a"))
		c.Node("a2", fixture.Zone("a"))
		c.Node("b1", fixture.Zone("b"))
		c.Node("b2", fixture.Zone("b"))
		c.Bare("load", "a2", fixture.CPU("2"))
		c.ReplicaSet("web", []string{"a1", "b1"}, options...)
		return c
	}
	for want, c := range map[string]*fixture.Cluster{
		"a2":            zoned(), // b2 is emptier, but would put both pods in one zone.
		"Spread":        zoned(fixture.CPU("3")),
		"NoTarget":      zoned(fixture.NodeSelector(corev1.LabelHostname, "a1")),
		"OptedOut":      zoned(fixture.Label(v1alpha1.OptInLabel, "false")),
		"OutsideWindow": freeze(zoned(), "web"),
	} {
		in := input(t, c, `{}`)
		in.Request = nil
		got, refusal, err := ChooseTarget(t.Context(), in, in.Snapshot.Pod("default", "web-0"))
		if refusal != nil {
			got += string(refusal.Reason)
		}
		if got != want || err != nil {
			t.Errorf("got %s (%v, %v), want %s", got, refusal, err, want)
		}
	}
}
