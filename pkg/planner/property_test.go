package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// measure is what a goal must lower, worked out from the objects alone.
type measure func(node *corev1.Node, pods []*corev1.Pod) float64

func excessOver(line float64) measure {
	return func(node *corev1.Node, pods []*corev1.Pod) (excess float64) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			var used int64
			for _, pod := range pods {
				used += new(pod.Spec.Containers[0].Resources.Requests[name]).MilliValue()
			}
			excess += max(0, float64(used)/float64(new(node.Status.Allocatable[name]).MilliValue())-line)
		}
		return excess
	}
}

func squaredCount(targets map[string]float64) measure {
	return func(node *corev1.Node, pods []*corev1.Pod) float64 {
		return float64(len(pods)*len(pods)) / targets[node.Labels["kind"]]
	}
}

var goals = map[string]struct {
	spec    string
	measure measure
}{
	"line":         {`{load: {high: {cpu: 60, memory: 60}}}`, excessOver(0.6)},
	"default line": {`{load: {}}`, excessOver(0.5)},
	"even counts":  {`{}`, squaredCount(map[string]float64{"a": 1, "b": 1})},
	"targets": {`{nodeTargets: [{nodeSelector: {kind: a}, targetPodsPerNode: 3}, {targetPodsPerNode: 5}]}`,
		squaredCount(map[string]float64{"a": 3, "b": 5})},
	"drain": {`{drain: {from: {matchLabels: {kind: a}}, minimumBufferPercentage: 5}}`, func(node *corev1.Node, pods []*corev1.Pod) float64 {
		if node.Labels["kind"] == "a" {
			return float64(len(pods))
		}
		return 0
	}},
	"packing": {`{drain: {below: {cpu: 40}}}`, func(node *corev1.Node, pods []*corev1.Pod) float64 {
		if cluster.HasTaint(node, v1alpha1.DrainTaint) {
			return 0
		}
		return 1
	}},
}

const seeds = 40

func (m measure) total(c *fixture.Cluster) (sum float64) {
	for _, node := range testcluster.All[*corev1.Node](c.Objects) {
		sum += m(node, slices.DeleteFunc(testcluster.All[*corev1.Pod](c.Objects), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node.Name }))
	}
	return sum
}

func shuffled[T any](chance *rand.Rand, list []T) {
	chance.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func named[T interface {
	runtime.Object
	GetName() string
}](c *fixture.Cluster, name string) T {
	all := testcluster.All[T](c.Objects)
	return all[slices.IndexFunc(all, func(o T) bool { return o.GetName() == name })]
}

// carryOut applies a plan to the objects, and has the plain framework judge each move first.
func carryOut(t *testing.T, plain *testcluster.Plain, c *fixture.Cluster, report Report, steered bool) {
	t.Helper()
	moved := map[string]bool{}
	apply := func(move Move) {
		pod := named[*corev1.Pod](c, move.Pod.Name)
		feasible, best := plain.Place(c.Objects, pod)
		if pod.Spec.SchedulerName == corev1.DefaultSchedulerName && !steered {
			feasible = best
		}
		if !slices.Contains(feasible, move.To) || moved[pod.Name] || named[*corev1.Node](c, move.To).Spec.Unschedulable {
			t.Fatalf("%s goes to %s, but can go to %v; moved before: %t", pod.Name, move.To, feasible, moved[pod.Name])
		}
		pod.Spec.NodeName, moved[pod.Name] = move.To, true
	}
	moves := report.Moves
	for _, drain := range report.Drains {
		if drain.Refusal != nil {
			continue
		}
		marked(t, v1alpha1.DrainMark{Phase: v1alpha1.DrainEmptied})(named[*corev1.Node](c, drain.Node))
		for ; len(moves) > 0 && moves[0].Pod.Spec.NodeName == drain.Node; moves = moves[1:] {
			apply(moves[0])
		}
	}
	for _, move := range moves {
		if apply(move); report.Drains != nil {
			t.Fatalf("%s leaves a node that is not drained", move.Pod.Name)
		}
	}
	for _, pod := range testcluster.All[*corev1.Pod](c.Objects) {
		if cluster.HasTaint(named[*corev1.Node](c, pod.Spec.NodeName), v1alpha1.DrainTaint) {
			t.Fatalf("%s is left on the drained node %s", pod.Name, pod.Spec.NodeName)
		}
	}
}

// wantNothingLeft checks the plan that follows a plan. For load it is empty. The other goals may find
// that a pod can go on to a still better place, which the first plan could not do: it moves no pod twice.
func wantNothingLeft(t *testing.T, first, second Report, spec string) {
	t.Helper()
	again := func(m Move) bool {
		return slices.ContainsFunc(first.Moves, func(earlier Move) bool { return earlier.To == m.Pod.Spec.NodeName })
	}
	if len(second.Moves) > 0 && (request(t, spec).Spec.Load != nil || !again(second.Moves[0])) {
		wantMoves(t, second.Moves)
	}
}

func TestPlansAreLegalHelpAndConverge(t *testing.T) {
	for name, goal := range goals {
		t.Run(name, func(t *testing.T) {
			plain, total := testcluster.NewPlain(t), 0
			for seed := range uint64(seeds) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					c, spec, steered := testcluster.Random(seed), goal.spec, seed%4 > 0
					if !steered {
						spec = forecast(spec)
					}
					before, report := goal.measure.total(c), plan(t, c, spec)
					carryOut(t, plain, c, report, steered)
					// Above the floor, the default line may move a pod between two nodes that this measure counts alike.
					if after := goal.measure.total(c); len(report.Moves) > 0 && after >= before && name != "default line" {
						t.Errorf("%d moves took the measure from %g to %g", len(report.Moves), before, after)
					}
					wantNothingLeft(t, report, plan(t, c, spec), spec)
					total += len(report.Moves)
				})
			}
			if total < seeds {
				t.Errorf("only %d moves were judged", total)
			}
		})
	}
}

func TestPlansLeaveTheInputAloneAndIgnoreItsOrder(t *testing.T) {
	outcome := func(report Report) (moves []v1alpha1.PlannedMove, blocked []v1alpha1.BlockedPod) {
		for _, move := range report.Moves {
			moves = append(moves, move.Summary())
		}
		return moves, report.Blocked
	}
	state := func(s *cluster.Snapshot) (objects []runtime.Object, infos []string) {
		for obj := range s.Objects() {
			objects = append(objects, obj.DeepCopyObject())
		}
		for _, node := range s.Nodes {
			infos = append(infos, fmt.Sprint(node.Info.Node().Spec, node.Info.String()))
		}
		return objects, infos
	}
	for name, goal := range goals {
		for seed := range uint64(seeds / 8) {
			c := testcluster.Random(seed)
			in := input(t, c, goal.spec)
			objects, infos := state(in.Snapshot)
			report, err := Make(t.Context(), in)
			if objectsAfter, infosAfter := state(in.Snapshot); err != nil || !equality.Semantic.DeepEqual(objects, objectsAfter) || !slices.Equal(infos, infosAfter) {
				t.Fatalf("%s, seed %d: planning changed the snapshot, or failed: %v", name, seed, err)
			}
			shuffled(rand.New(rand.NewPCG(seed, 3)), c.Objects)
			moves, blocked := outcome(report)
			if movesAgain, blockedAgain := outcome(plan(t, c, goal.spec)); !cmp.Equal(moves, movesAgain) || !cmp.Equal(blocked, blockedAgain) {
				t.Fatalf("%s, seed %d: the order of the objects changed the plan:\n%s", name, seed, cmp.Diff(moves, movesAgain))
			}
		}
	}
}

func TestTheMovesOfABatchAreLegalInAnyOrder(t *testing.T) {
	plain, judged := testcluster.NewPlain(t), 0
	for seed := range uint64(seeds) {
		c := testcluster.Random(seed)
		moves := batch(t, c, `{batchSize: 20, load: {high: {cpu: 50}}}`, protection.Caps{InFlight: 20, WorkloadPercent: 100}).Moves
		shuffled(rand.New(rand.NewPCG(seed, 4)), moves)
		for _, move := range moves {
			pod := named[*corev1.Pod](c, move.Pod.Name)
			if feasible, _ := plain.Place(c.Objects, pod); !slices.Contains(feasible, move.To) {
				t.Fatalf("seed %d: %s goes to %s, but can go to %v", seed, pod.Name, move.To, feasible)
			}
			// The old pod keeps its room, as it does while it terminates.
			replacement := pod.DeepCopy()
			replacement.UID, replacement.Spec.NodeName = pod.UID+"-new", move.To
			c.Add(replacement)
			judged++
		}
	}
	if judged < seeds {
		t.Errorf("only %d moves were judged", judged)
	}
}
