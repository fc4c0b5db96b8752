// Package lowrequested is a scheduler Score plugin that favours the node which is least loaded
// once the pod is on it, where the fullest resource dominates.
package lowrequested

import (
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// Name is the plugin's name in a KubeSchedulerConfiguration.
const Name = "LowRequested"

// full is the raw score of a full node. It is large enough that one small pod shows on any node.
const full = 1e9

type plugin struct {
	resources []resource
	// meter is nil if only requests count.
	meter *Meter
}

var (
	_ fwk.PreScorePlugin  = (*plugin)(nil)
	_ fwk.ScorePlugin     = (*plugin)(nil)
	_ fwk.ScoreExtensions = (*plugin)(nil)
)

// New is the plugin's factory. It goes by requests alone, whatever the argument usage says: see Meter.
func New(_ context.Context, raw runtime.Object, _ fwk.Handle) (fwk.Plugin, error) {
	resources, _, err := parse(raw)
	if err != nil {
		return nil, err
	}
	return &plugin{resources: resources}, nil
}

func (*plugin) Name() string { return Name }

// asks is what the pod requests of each of the plugin's resources.
type asks struct{ amounts []int64 }

func (a *asks) Clone() fwk.StateData { return a }

func (p *plugin) PreScore(_ context.Context, state fwk.CycleState, pod *corev1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	p.asksOf(state, pod)
	return nil
}

// asksOf works whether or not PreScore ran, so the plugin may be enabled under score alone.
func (p *plugin) asksOf(state fwk.CycleState, pod *corev1.Pod) *asks {
	if data, err := state.Read(Name); err == nil {
		return data.(*asks)
	}
	requests, a := load.Requests(pod), &asks{make([]int64, len(p.resources))}
	for i, r := range p.resources {
		a.amounts[i] = load.Asked(requests, r.name)
	}
	state.Write(Name, a)
	return a
}

// Score returns the node's load with the pod on it. NormalizeScore turns that around.
func (p *plugin) Score(_ context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	if cluster.Departing(node.Node()) {
		return 2 * full, nil // Such a node is emptiest of all, and some pods tolerate any taint.
	}
	var overall load.Overall
	expected := p.meter.expected(node)
	for i, asked := range p.asksOf(state, pod).amounts {
		if r := &p.resources[i]; asked > 0 || !r.onDemand {
			measured, _ := expected.Of(r.name)
			used := max(load.Used(node, r.name), measured)
			overall.Add(r.scale * load.Share(used+asked, load.Allocatable(node, r.name)))
		}
	}
	return int64(full * min(overall.Value(), 1)), nil
}

func (p *plugin) ScoreExtensions() fwk.ScoreExtensions { return p }

// NormalizeScore gives the least loaded node 100, and takes from each other node the square root of
// its distance from that one: 10 for 1 point of load, 20 for 4, 50 for 25. The root, rounded up,
// keeps the smallest differences from tying. Stretching the range to 0..100 would do that too, but
// would let one small pod outweigh any preference.
//
// For a pod that asks to be spread, load gives way. A heavier PodTopologySpread would do that too, but
// it also spreads the pods that did not ask, against their load and their preferences.
func (*plugin) NormalizeScore(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	damping := 1.0
	if slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, isSoft) {
		damping = spreadDamping
	}
	least := int64(math.MaxInt64)
	for i := range scores {
		least = min(least, scores[i].Score)
	}
	const perSquaredScore = full / (fwk.MaxScore * fwk.MaxScore)
	for i := range scores {
		penalty := math.Sqrt(float64(scores[i].Score-least) / float64(perSquaredScore))
		if scores[i].Score <= full { // A departing node is not spared.
			penalty /= damping
		}
		scores[i].Score = max(fwk.MaxScore-int64(math.Ceil(penalty)), fwk.MinScore)
	}
	return nil
}

// spreadDamping is what the penalty of a pod with a ScheduleAnyway constraint is divided by.
const spreadDamping = 20

func isSoft(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable == corev1.ScheduleAnyway
}
