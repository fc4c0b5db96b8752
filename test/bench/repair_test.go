package bench

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

const repairPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: bench
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true, minReplicas: 2}
      - name: RemovePodsViolatingNodeAffinity
        args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}
      - name: RemovePodsViolatingTopologySpreadConstraint
        args: {constraints: [DoNotSchedule, ScheduleAnyway]}
    plugins:
      deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}
      balance: {enabled: [RemovePodsViolatingTopologySpreadConstraint]}
`

var repairRules = []v1alpha1.RepairRule{
	v1alpha1.RuleTopologySpread, v1alpha1.RulePreferredTopologySpread, v1alpha1.RulePreferredNodeAffinity,
}

// breaches are clusters with a broken rule that moves can mend only in part, or not at all.
var breaches = []struct {
	name  string
	build func(*fixture.Cluster)
}{
	// Zone c should take four pods, and has room for one.
	{"full-zone", func(c *fixture.Cluster) {
		threeZones(c)
		c.Bare("batch", "c", fixture.CPU("7"))
		c.ReplicaSet("web", slices.Repeat([]string{"a", "b"}, 6), fixture.CPU("1"), byZone)
	}},
	// Zone c is down, and the others are uneven. The scheduler still counts c, so it can place no replacement.
	{"outage", func(c *fixture.Cluster) {
		threeZones(c, fixture.Taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule), func(node *corev1.Node) {
			node.Status.Conditions[0].Status = corev1.ConditionUnknown
		})
		c.ReplicaSet("web", slices.Repeat([]string{"a", "a", "b"}, 4), fixture.CPU("1"), byZone)
	}},
	// The pods prefer spot, whose only node is full.
	{"full-spot", func(c *fixture.Cluster) {
		threeZones(c, fixture.NodeLabel("capacity", "spot"))
		c.Bare("batch", "c", fixture.CPU("8"))
		c.ReplicaSet("web", slices.Repeat([]string{"a", "b"}, 6), fixture.CPU("1"), fixture.Prefers("capacity", "spot"))
	}},
}

var byZone = fixture.Spread("web", corev1.LabelTopologyZone)

// threeZones adds the nodes a, b and c. The options are for c.
func threeZones(c *fixture.Cluster, options ...fixture.NodeOption) {
	size := fixture.Size("8", "32Gi")
	c.Node("a", size, fixture.Zone("a"))
	c.Node("b", size, fixture.Zone("b"))
	c.Node("c", append(options, size, fixture.Zone("c"))...)
}

// BenchmarkRepair gives each tool ten passes over each breach. All pods are the default scheduler's.
func BenchmarkRepair(b *testing.B) {
	m := newMeter(b)
	for _, breach := range breaches {
		s := subject{name: breach.name, read: func() ([]runtime.Object, error) {
			var c fixture.Cluster
			breach.build(&c)
			return c.Objects, nil
		}}
		b.Run(s.name+"/descheduler", func(b *testing.B) {
			deschedulerBinary(b)
			for b.Loop() {
				t := newTrial(b, s, stock)
				command := deschedulerWith(b, t.sandbox, repairPolicy)
				t.tenPasses(func(int) { m.run(b, command) })
			}
		})
		b.Run(s.name+"/kube-rebalancer", func(b *testing.B) {
			for b.Loop() {
				t := newTrial(b, s, stock)
				start(b, t.sandbox, sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--node-triggers=false"}})
				t.tenPasses(func(pass int) {
					t.carryOut(fixture.Request(fmt.Sprint("pass-", pass), v1alpha1.RebalanceRequestSpec{
						Repair: &v1alpha1.RepairGoal{Rules: repairRules}, PodScope: v1alpha1.ScopeAll,
						BatchIntervalSeconds: new(int32), MinPodAgeSeconds: new(int32), CooldownSeconds: new(int32),
					}))
				})
			}
		})
	}
}

func (t *trial) tenPasses(run func(pass int)) {
	for pass := range 10 {
		run(pass)
		t.settle()
	}
	inZoneC := 0
	for _, pod := range t.now {
		if pod.Spec.NodeName == "c" && pod.Labels["app"] == "web" {
			inZoneC++
		}
	}
	t.ReportMetric(float64(t.evictions()), "evictions")
	t.ReportMetric(float64(inZoneC), "arrived")
	t.ReportMetric(float64(t.pending()), "pending")
	t.ReportMetric(0, "ns/op")
}
