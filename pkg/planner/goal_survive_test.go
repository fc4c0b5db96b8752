package planner

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const (
	drainOld        = `{drain: {from: {matchLabels: {kind: on-demand}}, minimumBufferPercentage: 0}}`
	drainOldSurvive = `{drain: {from: {matchLabels: {kind: on-demand}}, minimumBufferPercentage: 0, survive: [topology.kubernetes.io/zone]}}`
)

// twoZones has nodes of 4 CPUs in the zones that their names start with. Those that end in "-old" are to be drained.
func twoZones(names string) *fixture.Cluster {
	c := nodes()
	for name := range strings.FieldsSeq(names) {
		node := c.Node(name, fixture.Zone(name[:1]))
		if strings.HasSuffix(name, "-old") {
			onDemand(node)
		}
	}
	return c
}

func TestSurviveKeepsTheRoomThatALostZoneNeeds(t *testing.T) {
	c := twoZones("a1 a2-old a3-old b1 b2")
	c.ReplicaSet("web", []string{"a1", "a2-old", "a3-old", "b1", "b2"}, fixture.CPU("1"))
	wantDrained(t, plan(t, c, drainOld), "a2-old", "a3-old")
	// The five pods need two nodes in zone a, and the second drain knows of the first.
	report := plan(t, c, drainOldSurvive)
	wantDrained(t, report, "a2-old")
	wantBlocked(t, report, "web-2", v1alpha1.ReasonClusterBuffer, "the loss of topology.kubernetes.io/zone=b would leave default/web with 4 of 5 pods")
}

func TestSurviveDoesNotCountOnAnEmptyNodeThatIsAboutToGo(t *testing.T) {
	c := twoZones("a1 a2-old b1 b2")
	c.Node("a3-old", fixture.Zone("a"), onDemand).CreationTimestamp = *testcluster.Ago(0) // It is too new to be drained first.
	c.ReplicaSet("web", []string{"a1", "a2-old", "b1", "b1", "b2"}, fixture.CPU("1"))
	wantDrained(t, plan(t, c, drainOld), "a2-old")
	wantBlocked(t, plan(t, c, drainOldSurvive), "web-1", v1alpha1.ReasonClusterBuffer, "would leave default/web with 4 of 5 pods")
}

func TestSurviveDoesNotCountOnAnEmptyNodeThatASlowAutoscalerMayYetRemove(t *testing.T) {
	c := twoZones("a1 a2-old b1 b2")
	c.Node("a3", fixture.Zone("a"), marked(t, v1alpha1.DrainMark{Phase: v1alpha1.DrainResting, NotRemovedFrom: "digest"}))
	c.ReplicaSet("web", []string{"a1", "a2-old", "b1", "b1", "b2"}, fixture.CPU("1"))
	const pack = `{drain: {below: {cpu: 30}, from: {matchLabels: {kind: on-demand}}, minimumBufferPercentage: 0`
	wantDrained(t, plan(t, c, pack+`}}`), "a2-old")
	wantBlocked(t, plan(t, c, pack+`, survive: [topology.kubernetes.io/zone]}}`), "web-1", v1alpha1.ReasonClusterBuffer, "with 4 of 5 pods")
}

func TestSurviveGoesByRulesAndNotBySums(t *testing.T) {
	c := twoZones("a1 a2-old b1")
	c.ReplicaSet("web", []string{"a2-old", "b1"}, fixture.Apart("web", corev1.LabelHostname))
	wantDrained(t, plan(t, c, drainOld), "a2-old")
	wantBlocked(t, plan(t, c, drainOldSurvive), "web-0", v1alpha1.ReasonClusterBuffer, "anti-affinity")
}

func TestSurviveDoesNotAskForMoreThanThereIsToday(t *testing.T) {
	c := twoZones("a1 a2-old b1")
	c.ReplicaSet("pinned", []string{"b1"}, fixture.NodeSelector(corev1.LabelTopologyZone, "b"))
	c.Pending("huge", fixture.CPU("9"))
	c.ReplicaSet("web", []string{"a2-old", "b1"})
	wantDrained(t, plan(t, c, drainOldSurvive), "a2-old")
}

func TestSurviveLetsADrainThatHasBegunFinish(t *testing.T) {
	c := twoZones("a1 b1")
	c.Node("a2-old", fixture.Zone("a"), onDemand, marked(t, v1alpha1.DrainMark{
		Phase: v1alpha1.DrainDraining, RequestUID: input(t, c, drainOldSurvive).Request.UID, Since: fixture.LongAgo,
	}))
	c.ReplicaSet("web", []string{"a2-old", "b1"}, fixture.Apart("web", corev1.LabelHostname))
	wantMoves(t, plan(t, c, drainOldSurvive).Moves, "web-0>a1")
}

func TestSurviveRefusesAKeyThatNoNodeHas(t *testing.T) {
	_, err := Make(t.Context(), input(t, twoZones("a1 b1"), `{drain: {survive: [rack]}}`))
	if err == nil || !strings.Contains(err.Error(), `spec.drain.survive: no node has the label "rack"`) {
		t.Errorf("got %v", err)
	}
}

func TestPackingLeavesEachZoneEnoughToSurviveTheOther(t *testing.T) {
	const names = "a1 a2 a3 a4 b1 b2 b3 b4"
	c := twoZones(names)
	c.ReplicaSet("web", strings.Fields(names), fixture.CPU("1"))
	kept := map[byte]int{'a': 4, 'b': 4}
	for _, drain := range plan(t, c, `{drain: {below: {cpu: 50}, minimumBufferPercentage: 0, survive: [topology.kubernetes.io/zone]}}`).Drains {
		if drain.Refusal == nil {
			kept[drain.Node[0]]--
		}
	}
	if kept['a'] != 2 || kept['b'] != 2 {
		t.Errorf("the eight pods need two nodes in each zone, and it keeps %d and %d", kept['a'], kept['b'])
	}
}
