package planner

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// hot returns a cluster in which node a is at 80%, and only moving web-0 relieves it.
func hot(options ...fixture.PodOption) *fixture.Cluster {
	c := nodes("a")
	c.Bare("fixed", "a", fixture.CPU("2400m"))
	one(c, "web", "a", append([]fixture.PodOption{fixture.CPU("800m")}, options...)...)
	return c
}

func TestOneLargePodMovesRatherThanManySmall(t *testing.T) {
	c := nodes("a", "b")
	c.ReplicaSet("small", fixture.Times(20, "a"), fixture.CPU("100m"))
	one(c, "large", "a", fixture.CPU("1500m"))
	wantMoves(t, plan(t, c, line70).Moves, "large-0>b")
}

func TestOnePodThatRelievesBothResourcesBeatsTwoLargerOnes(t *testing.T) {
	c := nodes("a", "b")
	one(c, "cpu", "a", fixture.Requests("2500m", "1Gi"))
	one(c, "memory", "a", fixture.Requests("100m", "10Gi"))
	one(c, "both", "a", fixture.Requests("600m", "2Gi"))
	wantMoves(t, plan(t, c, line70).Moves, "both-0>b")
}

func TestAmongEquallyFewTheLeastMissedPodMoves(t *testing.T) {
	priority := func(p int32) fixture.PodOption { return func(t *corev1.PodTemplateSpec) { t.Spec.Priority = &p } }
	guaranteed := func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Limits = t.Spec.Containers[0].Resources.Requests
	}
	cost := func(c string) fixture.PodOption { return fixture.Annotation(corev1.PodDeletionCost, c) }
	for name, c := range map[string]struct{ stays, goes []fixture.PodOption }{
		"priority before class":      {[]fixture.PodOption{priority(5)}, []fixture.PodOption{priority(-5), guaranteed}},
		"class before deletion cost": {[]fixture.PodOption{guaranteed, cost("-9")}, []fixture.PodOption{cost("9")}},
		"deletion cost before size":  {[]fixture.PodOption{cost("1")}, []fixture.PodOption{fixture.CPU("1600m")}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, size := nodes("a", "b"), []fixture.PodOption{fixture.CPU("1500m")}
			one(cluster, "a-stays", "a", append(size, c.stays...)...)
			one(cluster, "z-goes", "a", append(size, c.goes...)...)
			wantMoves(t, plan(t, cluster, line70).Moves, "z-goes-0>b")
		})
	}
}

func TestOneFreeSlotTakesOnePod(t *testing.T) {
	for replicas := 4; replicas <= 8; replicas++ {
		c := nodes("b")
		c.Node("a", fixture.Size("8", "16Gi"))
		c.Bare("fixed", "a", fixture.CPU("4"))
		c.Bare("busy", "b", fixture.CPU("2300m"))
		c.ReplicaSet("web", fixture.Times(replicas, "a"), fixture.CPU("500m"))
		wantArrivals(t, plan(t, c, `{load: {high: {cpu: 70}}}`).Moves, map[string]int{"b": 1})
	}
}

func TestAPodWithNowhereToGoIsPassedOver(t *testing.T) {
	c := nodes("a", "b")
	one(c, "tied", "a", fixture.CPU("2"), fixture.NodeSelector(corev1.LabelHostname, "a"))
	c.ReplicaSet("web", fixture.Times(4, "a"))
	wantArrivals(t, plan(t, c, line70).Moves, map[string]int{"b": 2})
}

// chain returns a cluster in which web-0 fits only in the room that big-0 leaves.
func chain() *fixture.Cluster {
	c := nodes("a", "b", "c")
	one(c, "big", "a", fixture.CPU("2"))
	c.Bare("x", "a", fixture.CPU("1"))
	one(c, "web", "b", fixture.CPU("1500m"))
	c.Bare("y", "b", fixture.CPU("2"))
	c.Bare("z", "c", fixture.CPU("500m"))
	return c
}

func TestANodeThatHasShedCanTakePods(t *testing.T) {
	wantMoves(t, plan(t, chain(), line70).Moves, "big-0>c", "web-0>a")
}

func TestNodesThatAreNoTarget(t *testing.T) {
	for name, option := range map[string]fixture.NodeOption{
		"cordoned":            fixture.Cordoned,
		"not Ready":           func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown },
		"unneeded":            fixture.Taint("DeletionCandidateOfClusterAutoscaler", corev1.TaintEffectPreferNoSchedule),
		"disrupted":           fixture.Taint("karpenter.sh/disrupted", corev1.TaintEffectNoSchedule),
		"interrupted":         fixture.Taint("aws-node-termination-handler/spot-itn", corev1.TaintEffectNoSchedule),
		"being emptied":       fixture.Taint(v1alpha1.DrainTaint, corev1.TaintEffectNoSchedule),
		"would pass the line": fixture.Size("1", "16Gi"),
	} {
		t.Run(name, func(t *testing.T) {
			c := hot(fixture.ToleratesAll)
			c.Node("b", option)
			wantBlocked(t, plan(t, c, line70), "web-0", v1alpha1.ReasonNoTarget, "")
		})
	}
}

func TestTheDefaultLine(t *testing.T) {
	for name, c := range map[string]struct {
		onA, onB int
		spec     string
		moves    int
	}{
		"is ten points above the mean of the pod's own pool": {9, 3, `{load: {}}`, 2},
		"is at least the floor":                              {5, 0, `{load: {}}`, 0},
		"follows tolerance and floor":                        {5, 0, `{load: {tolerance: "5%", floor: 5}}`, 2},
		"leaves a cluster that is evenly full alone":         {10, 8, `{load: {}}`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, pool := nodes("idle", "idle-too"), fixture.NodeLabel("pool", "x")
			cluster.Node("a", pool)
			cluster.Node("b", pool)
			cluster.Node("control", pool, fixture.Taint("control-plane", corev1.TaintEffectNoSchedule))
			cluster.ReplicaSet("web", append(fixture.Times(c.onA, "a"), fixture.Times(c.onB, "b")...), fixture.NodeSelector("pool", "x"))
			if report := plan(t, cluster, c.spec); len(report.Moves) != c.moves || report.Unmet != 0 {
				t.Errorf("%d moves leave %d nodes overloaded, want %d and none", len(report.Moves), report.Unmet, c.moves)
			}
		})
	}
}

func TestLinesOnPodsAndExtendedResources(t *testing.T) {
	gpus := func(n *corev1.Node) { n.Status.Allocatable["example.com/gpu"] = resource.MustParse("4") }
	c := nodes("plain")
	c.Node("a", gpus)
	c.Node("b", gpus)
	c.ReplicaSet("train", fixture.Times(4, "a"), fixture.CPU("10m"), func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	})
	wantArrivals(t, plan(t, c, `{load: {high: {example.com/gpu: 50}}}`).Moves, map[string]int{"b": 2})
	wantArrivals(t, plan(t, c, `{load: {high: {pods: 3}}}`).Moves, map[string]int{"b": 1})
}

func TestPodsOnTheirWayOutTakeRoomButAreNoExcess(t *testing.T) {
	c := hot(fixture.CPU("300m"))
	c.Node("b")
	c.Bare("old", "a", fixture.CPU("1")).DeletionTimestamp = testcluster.Ago(time.Second)
	wantMoves(t, plan(t, c, line70).Moves)

	c = hot()
	c.Node("b")
	c.Bare("old", "b", fixture.CPU("2500m")).DeletionTimestamp = testcluster.Ago(time.Second)
	c.Node("c")
	c.Bare("done", "c", fixture.CPU("4")).Status.Phase = corev1.PodSucceeded
	c.Bare("busy", "c", fixture.CPU("2"))
	wantMoves(t, plan(t, c, line70).Moves, "web-0>c")
}

func TestAnOpenMoveRelievesItsSourceAndCountsOnItsTarget(t *testing.T) {
	c := hot()
	c.Node("b")
	c.Node("c")
	c.Bare("fixed-too", "c", fixture.CPU("1"))
	_, pods := c.ReplicaSet("api", []string{"c", "parked"}, fixture.CPU("2500m"))
	c.Add(testcluster.Move(pods[0], "b", v1alpha1.MoveHolding))
	report := plan(t, c, line70)
	wantMoves(t, report.Moves)
	if wantBlocked(t, report, "web-0", v1alpha1.ReasonNoTarget, "2 node(s) would be over the line"); report.Unmet != 1 {
		t.Errorf("%d nodes are overloaded, want only a", report.Unmet)
	}
}

func TestSoftRulesChooseAmongTargets(t *testing.T) {
	c := hot(fixture.Prefers("disk", "fast"))
	c.Node("b")
	c.Node("c", fixture.NodeLabel("disk", "fast"))
	c.Bare("small", "c")
	wantMoves(t, plan(t, c, line70).Moves, "web-0>c")

	c = hot()
	c.Node("b", fixture.Taint("slow", corev1.TaintEffectPreferNoSchedule))
	c.Node("c")
	wantMoves(t, plan(t, c, line70).Moves, "web-0>c")
}

func TestAnUnsteeredPodMovesOnlyIfEveryFavouriteHelps(t *testing.T) {
	c := hot(fixture.DefaultScheduler, fixture.OptedIn)
	c.Node("b")
	wantMoves(t, plan(t, c, forecast(line70)).Moves, "web-0>b")
	c.Node("twin", fixture.NodeLabel("off", "limits"))
	report := plan(t, c, forecast(`{load: {high: {cpu: 70}}, nodeSelector: {matchExpressions: [{key: "off", operator: DoesNotExist}]}}`))
	wantBlocked(t, report, "web-0", v1alpha1.ReasonUnsteerable, "twin")

	c = hot(fixture.DefaultScheduler, fixture.OptedIn, fixture.Prefers(corev1.LabelHostname, "a"))
	c.Node("b")
	wantBlocked(t, plan(t, c, forecast(line70)), "web-0", v1alpha1.ReasonUnsteerable, "set schedulerName")
	wantMoves(t, plan(t, c, line70).Moves, "web-0>b")
}

func TestTheForecastAllowsForTheSchedulersSample(t *testing.T) {
	// With the source and the idle node, 98 busy ones make the 100 that are always scored.
	for busy, want := range map[int][]string{98: {"web-0>idle"}, 99: nil} {
		c := hot(fixture.DefaultScheduler, fixture.OptedIn)
		c.Node("idle")
		for i := range busy {
			c.Bare(fmt.Sprint("busy", i), c.Node(fmt.Sprint("n", i)).Name, fixture.CPU("2500m"))
		}
		wantMoves(t, plan(t, c, forecast(line70)).Moves, want...)
	}
}

func TestPodsOfGKEsPackingProfileMoveOnlyIfSteered(t *testing.T) {
	c := hot(fixture.Scheduler("gke.io/optimize-utilization-scheduler"))
	c.Node("b")
	wantBlocked(t, plan(t, c, line70), "web-0", v1alpha1.ReasonOutOfScope, "opted in")
	wantMoves(t, plan(t, c, with("podScope: All", line70)).Moves, "web-0>b")
	wantBlocked(t, plan(t, c, forecast(with("podScope: All", line70))), "web-0", v1alpha1.ReasonUnsteerable, "cannot be foreseen")
}

func TestOnlyNodesUnderTheLowLineReceive(t *testing.T) {
	c := hot()
	c.Node("b")
	c.Bare("busy", "b", fixture.CPU("1"))
	wantMoves(t, plan(t, c, `{load: {high: {cpu: 70}, low: {cpu: 26}}}`).Moves, "web-0>b")
	wantBlocked(t, plan(t, c, `{load: {high: {cpu: 70}, low: {cpu: 25}}}`), "web-0", v1alpha1.ReasonNoTarget, "low line")
}

func TestLimitsCapARunAndCountItsEarlierMoves(t *testing.T) {
	for limit, want := range map[string]int{"movesPerRun: 4": 3, "movesPerNode: 2": 3, "movesPerNamespace: 1": 1} {
		c := nodes("a", "b", "c", "d")
		_, pods := c.ReplicaSet("web", fixture.Times(10, "a"))
		c.Namespace = "other"
		c.ReplicaSet("api", fixture.Times(10, "b"))
		earlier := testcluster.Move(pods[0], "c", v1alpha1.MoveSucceeded)
		earlier.Status.Request = v1alpha1.RunReference{Name: "test", UID: request(t, "{}").UID, Run: 1}
		c.Add(earlier)
		report := plan(t, c, `{load: {high: {cpu: 70}}, limits: {`+limit+`}}`)
		if summary := Summarize(report.Blocked); len(report.Moves) != want || len(summary) != 1 || summary[0].Reason != v1alpha1.ReasonMoveLimit {
			t.Errorf("%s: %d moves, want %d; blocked: %v", limit, len(report.Moves), want, summary)
		}
	}
}

func TestARunWaitsOnlyForAPodThatCouldThenMove(t *testing.T) {
	c := hot()
	c.Budget("web", 0)
	if got := plan(t, c, line70).Awaiting; got != "" {
		t.Errorf("with no target, it waits for: %s", got)
	}
	c.Node("b")
	if plan(t, c, line70).Awaiting == "" {
		t.Error("with a target, it does not wait for the budget")
	}
}
