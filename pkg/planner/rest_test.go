package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// contender is a request that may be in force beside others, with its rank and a measure of its cost.
type contender struct {
	spec string
	rank int
	// cost is nil where it cannot be told from one node.
	cost measure
	// overrides is true if the goal is worth a loss of spread.
	overrides bool
}

func podsOn(kind string) measure {
	return func(node *corev1.Node, pods []*corev1.Pod) float64 {
		if node.Labels["kind"] != kind {
			return 0
		}
		return float64(len(pods))
	}
}

var contenders = []contender{
	{`{repair: {maxHelperMoves: 1}}`, 1, nil, true},
	{`{repair: {rules: [PreferredTopologySpread, PreferredNodeAffinity, PreferredPodAffinity, Duplicates]}}`, 1, nil, false},
	{`{share: {nodes: {matchLabels: {kind: a}}, percent: 70, minElsewhere: 1}}`, 2, nil, true},
	{`{drain: {from: {matchLabels: {kind: a}}, minimumBufferPercentage: 5}}`, 3, podsOn("a"), true},
	{`{drain: {from: {matchLabels: {kind: b}}, maxHelperMoves: 1}}`, 3, podsOn("b"), true},
	{`{load: {high: {cpu: 60, memory: 60}}}`, 4, excessOver(0.6), false},
	{`{load: {high: {cpu: 45, memory: 45}, maxHelperMoves: 2}}`, 4, excessOver(0.45), false},
	{`{load: {}}`, 4, nil, false},
	{`{drain: {below: {cpu: 40}}}`, 5, func(_ *corev1.Node, pods []*corev1.Pod) float64 { return float64(min(len(pods), 1)) }, true},
	{`{}`, 6, nil, false},
	{`{nodeTargets: [{nodeSelector: {kind: a}, targetPodsPerNode: 2}, {targetPodsPerNode: 6}]}`, 6, nil, false},
}

// spreadOf measures a pod's workload from the objects alone: its nodes, its zones, and how far its
// plain zone constraints are past their maxSkew.
func spreadOf(c *fixture.Cluster, pod *corev1.Pod) (nodes, zones, past int) {
	onNode, inZone := map[string]int{}, map[string]int{}
	for _, other := range testcluster.All[*corev1.Pod](c.Objects) {
		if other.Labels["app"] == pod.Labels["app"] {
			onNode[other.Spec.NodeName]++
			inZone[named[*corev1.Node](c, other.Spec.NodeName).Labels[corev1.LabelTopologyZone]]++
		}
	}
	nodes, zones = len(onNode), len(inZone)
	if inZone[""] > 0 {
		zones = 0 // not known
	}
	rules := pod.Spec.TopologySpreadConstraints
	if len(rules) != 1 || rules[0].TopologyKey != corev1.LabelTopologyZone || rules[0].LabelSelector.MatchLabels["app"] != pod.Labels["app"] ||
		rules[0].MinDomains != nil || rules[0].NodeTaintsPolicy != nil && *rules[0].NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor || pod.Spec.NodeSelector != nil {
		return nodes, zones, 0
	}
	counts := map[string]int{}
	for _, node := range testcluster.All[*corev1.Node](c.Objects) {
		if zone := node.Labels[corev1.LabelTopologyZone]; labels.Set(node.Labels).Has(corev1.LabelTopologyZone) {
			counts[zone] = inZone[zone]
		}
	}
	all := slices.Collect(maps.Values(counts))
	return nodes, zones, max(0, slices.Max(append(all, 0))-slices.Min(append(all, 1000))-1)
}

// carryOutAmong applies a plan move by move, and checks each against the plain framework and the guards.
// Emptied nodes go straight back into service, as they do where there is no autoscaler.
func carryOutAmong(t *testing.T, plain *testcluster.Plain, c *fixture.Cluster, own contender, all []contender, report Report) {
	t.Helper()
	drains := slices.DeleteFunc(slices.Clone(report.Drains), func(d Drain) bool { return d.Refusal != nil })
	for _, move := range report.Moves {
		pod := named[*corev1.Pod](c, move.Pod.Name)
		for source := cmp.Or(move.For, move.Pod).Spec.NodeName; slices.ContainsFunc(drains, func(d Drain) bool { return d.Node == source }); drains = drains[1:] {
			fixture.Taint(v1alpha1.DrainTaint, corev1.TaintEffectNoSchedule)(named[*corev1.Node](c, drains[0].Node))
		}
		if feasible, _ := plain.Place(c.Objects, pod); !slices.Contains(feasible, move.To) {
			t.Fatalf("%s: %s goes to %s, but can go to %v", own.spec, pod.Name, move.To, feasible)
		}
		binding := slices.DeleteFunc(slices.Clone(all), func(o contender) bool { return o.spec == own.spec || o.rank > own.rank || o.cost == nil })
		var before []float64
		for _, other := range binding {
			before = append(before, other.cost.total(c))
		}
		nodes, zones, past := spreadOf(c, pod)
		pod.Spec.NodeName = move.To
		for i, other := range binding {
			if after := other.cost.total(c); after > before[i]+1e-3 { // The planner's line is in whole millicores.
				t.Fatalf("%s: moving %s takes the cost of %s from %g to %g", own.spec, pod.Name, other.spec, before[i], after)
			}
		}
		if n, z, p := spreadOf(c, pod); !own.overrides && (nodes > 1 && n == 1 || zones > 1 && z == 1 || p > past) {
			t.Fatalf("%s: moving %s takes nodes, zones and skew from %v to %v", own.spec, pod.Name, []int{nodes, zones, past}, []int{n, z, p})
		}
	}
	for _, node := range testcluster.All[*corev1.Node](c.Objects) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.DrainTaint })
	}
}

func TestAnySetOfRequestsComesToRestAndDoesNoHarm(t *testing.T) {
	const rounds = 12
	plain, judged := testcluster.NewPlain(t), 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c, chance, chosen := testcluster.Random(seed), rand.New(rand.NewPCG(seed, 5)), slices.Clone(contenders)
			shuffled(chance, chosen)
			chosen = chosen[:2+chance.IntN(3)]
			var requests []*v1alpha1.RebalanceRequest
			for i, r := range chosen {
				requests = append(requests, fixture.Request(fmt.Sprint("r", i), request(t, with("intervalSeconds: 60", r.spec)).Spec))
				c.Add(requests[i])
			}
			for range rounds {
				before := judged
				for i, own := range chosen {
					in := input(t, c, `{}`)
					in.Request = requests[i]
					report, err := Make(t.Context(), in)
					if err != nil {
						t.Fatal(err)
					}
					carryOutAmong(t, plain, c, own, chosen, report)
					judged += len(report.Moves)
				}
				if judged == before {
					return
				}
			}
			t.Errorf("pods still move after %d rounds of %v", rounds, chosen)
		})
	}
	if judged < 5*seeds {
		t.Errorf("only %d moves were judged", judged)
	}
}
