package e2e

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestEvenCountsAndPackingComeToRest(t *testing.T) {
	e := newEnv(t)
	nodes := []string{e.node("a"), e.node("b"), e.node("c"), e.node("d")}
	e.ReplicaSet("web", slices.Repeat(nodes, 4), fixture.CPU("250m"))
	e.load()
	// No autoscaler takes the emptied nodes away, and they soon go back into service.
	packing := e.request(v1alpha1.RebalanceRequestSpec{IntervalSeconds: 1, Drain: &v1alpha1.DrainGoal{
		Below: v1alpha1.Thresholds{"cpu": 30}, ReleaseAfterSeconds: new(int32(1)), RetryAfterSeconds: new(int32(1)),
	}})
	counts := e.request(v1alpha1.RebalanceRequestSpec{IntervalSeconds: 1})
	e.awaitRequest(packing, func() error {
		status := &packing.Status
		done := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionGoalMet) && status.RunDeadline == nil
		tainted := slices.ContainsFunc(nodes, func(name string) bool { return len(e.getNode(name).Spec.Taints) > 0 })
		return expect(done && status.TotalPodsEvicted > 0 && !tainted, "packing: %s", status.Message)
	})
	e.awaitRequest(counts, func() error {
		status := &counts.Status
		return expect(meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionConflict) && status.RunDeadline == nil, "counts: %s", status.Message)
	})
	e.awaitAllReady(16)
	// Counts may have lifted the other nodes over packing's line, but may not have filled an emptied one.
	if pods := e.podsPerNode(); len(pods) > 3 {
		t.Errorf("every node is in use: %v", pods)
	}
	replacements := map[string]bool{}
	for _, move := range e.moves() {
		replacements[move.Status.Replacement.Name] = true
	}
	if again := slices.DeleteFunc(e.evicted(), func(pod string) bool { return !replacements[pod] }); len(again) > 0 {
		t.Errorf("these pods had been moved once already: %v", again)
	}
}

func TestAChainIsCarriedOutInOrder(t *testing.T) {
	e := newEnv(t)
	a, b, c := e.node("a"), e.node("b"), e.node("c")
	for node, cpu := range map[string]string{a: "2300m", b: "1", c: "2"} {
		e.Bare("on-"+node, node, fixture.CPU(cpu))
	}
	e.ReplicaSet("large", []string{a}, fixture.CPU("1600m"), fixture.OptedIn)
	e.ReplicaSet("small", []string{b}, fixture.CPU("700m"), fixture.OptedIn)
	e.load()
	request := e.request(v1alpha1.RebalanceRequestSpec{Load: &v1alpha1.LoadGoal{High: v1alpha1.Thresholds{"cpu": 70}, MaxHelperMoves: 1}})
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	e.wantEqual("evictions", e.evicted(), []string{"small-0", "large-0"})
	e.wantEqual("the small pod", e.podsPerNode("small"), map[string]int{c: 1})
	e.wantEqual("the large pod", e.podsPerNode("large"), map[string]int{b: 1})
}
