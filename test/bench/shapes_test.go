package bench

import (
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/test/bench/internal/scenario"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// requestFor returns a request that may move any pod, with a goal in YAML.
func requestFor(b *testing.B, goal string) *v1alpha1.RebalanceRequest {
	request := loadRequest(0, 0)
	request.Spec.Load = nil
	check(b, yaml.UnmarshalStrict([]byte(goal), &request.Spec))
	return request
}

type shapeRow struct {
	name, goal string
	scenario.Shape
}

func shapeRows() []shapeRow {
	const (
		line   = `load: {high: {cpu: 70, memory: 70}}`
		pack   = `drain: {below: {cpu: 50, memory: 50}}`
		drain  = `drain: {from: {matchLabels: {capacity: spot}}}`
		counts = `{}`
	)
	one, wide := func(int) int { return math.MaxInt }, func(nodes int) int { return nodes / 2 }
	everywhere := func(nodes int) int { return nodes }
	spread := func(app string) fixture.PodOption { return fixture.Spread(app, corev1.LabelTopologyZone) }
	apart := func(app string) fixture.PodOption { return fixture.Apart(app, corev1.LabelHostname) }
	type shape = scenario.Shape
	return []shapeRow{
		{"load", line, shape{OnDemand: 84, Spot: 10, Stock: true}},
		{"load-forecast", line + "\nsteering: SchedulerOnly", shape{OnDemand: 84, Spot: 10, Stock: true}},
		{"load-one-spread", line, shape{OnDemand: 84, Spot: 10, Replicas: one, Rule: spread}},
		{"load-one-soft", line, shape{OnDemand: 84, Spot: 10, Replicas: one, Rule: scenario.RatherApart}},
		{"usage", `load: {source: Usage, high: {cpu: 70}}`, shape{OnDemand: 84, Spot: 10}},
		{"counts", counts, shape{OnDemand: 84, Spot: 10}},
		{"counts-wide-apart", counts, shape{OnDemand: 60, Spot: 20, Replicas: wide, Rule: apart}},
		{"counts-full", counts, shape{OnDemand: 110, Spot: 110, Rule: apart}},
		{"pack", pack, shape{OnDemand: 45, Spot: 35}},
		{"pack-wide-apart", pack, shape{OnDemand: 45, Spot: 35, Replicas: wide, Rule: apart}},
		{"drain", drain, shape{OnDemand: 40, Spot: 60}},
		{"drain-forecast", drain + "\nsteering: SchedulerOnly", shape{OnDemand: 40, Spot: 60, Stock: true}},
		{"drain-disks", drain, shape{OnDemand: 40, Spot: 60, Disks: true}},
		{"repair", `repair: {}`, shape{OnDemand: 60, Spot: 60, Outage: true, Rule: spread}},
		{"repair-one", `repair: {}`, shape{OnDemand: 60, Spot: 60, Outage: true, Replicas: one, Rule: spread}},
		{"repair-wide-apart", `repair: {rules: [PodAffinity, Duplicates]}`, shape{OnDemand: 60, Spot: 60, Replicas: wide, Rule: apart}},
		{"share", `share: {nodes: {matchLabels: {capacity: spot}}, percent: 35}`, shape{OnDemand: 70, Spot: 20}},
		{"share-everywhere", `share: {nodes: {matchLabels: {capacity: spot}}, percent: 35}`, shape{OnDemand: 60, Spot: 60, Replicas: everywhere, Rule: apart}},
		{"recycle", "recycle: {olderThanSeconds: 60}\nnodeSelector: {matchLabels: {capacity: spot}}", shape{OnDemand: 60, Spot: 60}},
		{"room", `makeRoom: {}`, shape{OnDemand: 80, Spot: 80, Pending: 100, PendingShare: 35}},
		{"room-hopeless", `makeRoom: {}`, shape{OnDemand: 80, Spot: 80, Pending: 100, PendingShare: 35, Hopeless: 200}},
	}
}

// BenchmarkShapes makes a whole plan for each goal, on clusters that are awkward for it, at each size.
// It compares the CPU time with that at the first.
//
// In the slowest plans, the largest cost is the scheduler's plugins checking each move. The repair goal also spends
// much on listing violations and pricing pods, and drain-disks on finding volumes. Allocations grow as the cluster
// does, so growth beyond that probably comes from the processor's caches. drain-forecast is slower in a small
// cluster, where it forecasts up to its limit.
func BenchmarkShapes(b *testing.B) {
	for _, row := range shapeRows() {
		var first time.Duration
		for _, nodes := range sizes(b) {
			b.Run(fmt.Sprint(row.name, "/", nodes), func(b *testing.B) {
				w, moves := newWorld(b, row.Build(nodes), requestFor(b, row.goal)), 0
				if w.request.Spec.ByUsage() {
					w.useWhatIsRequested()
				}
				spent := timed(b, func() { moves = len(w.plan().Moves) })
				if b.ReportMetric(float64(moves), "moves"); first == 0 {
					first = spent
				}
				b.ReportMetric(float64(spent)/float64(first), "cpu/first")
			})
		}
	}
}

func (w *world) useWhatIsRequested() {
	w.usage = &load.Readings{Nodes: map[string]load.NodeUse{}, Pods: map[types.UID]load.Use{}}
	for _, node := range w.store.Snapshot().Nodes {
		use := load.Use{MilliCPU: node.Info.Requested.MilliCPU}
		w.usage.Nodes[node.Name] = load.NodeUse{Least: use, Most: use, Sustained: use}
		for _, pod := range node.Pods {
			w.usage.Pods[pod.UID] = load.Use{MilliCPU: pod.Requests.GetMilliCPU()}
		}
	}
}
