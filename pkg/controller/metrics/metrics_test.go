package metrics

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/pause"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func wantGauge(t *testing.T, c *fixture.Cluster, name, series string) {
	t.Helper()
	store, leading := cluster.NewStore(), make(chan struct{})
	close(leading)
	for _, obj := range c.Objects {
		store.Put(obj)
	}
	text, err := testutil.CollectAndFormat(gauges{store, leading}, expfmt.TypeTextPlain, name)
	if _, got, _ := strings.Cut(string(text), " gauge\n"); err != nil || got != series {
		t.Errorf("got %q and error %v, want %q", got, err, series)
	}
}

func TestALentPodIsOverdueWithoutAMoveThatHasTimeLeft(t *testing.T) {
	c := &fixture.Cluster{}
	c.Node("a")
	c.ReplicaSet("other", []string{"a"})
	_, pods := c.ReplicaSet("web", fixture.Times(3, "a"), fixture.Annotation(v1alpha1.LentByAnnotation, "web/uid"))
	for _, pod := range pods {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", UID: "web", Controller: new(true)}}
	}
	c.ReplicaSet("poser", []string{"a"}, fixture.Annotation(v1alpha1.LentByAnnotation, "web/uid"))
	for i, left := range []time.Duration{time.Hour, -time.Hour} {
		move := testcluster.Move(pods[i], "b", v1alpha1.MoveStarting)
		move.Status.Deadline = new(metav1.NewTime(time.Now().Add(left)))
		c.Add(move)
	}
	wantGauge(t, c, "rebalancer_lent_pods",
		"rebalancer_lent_pods{overdue=\"false\"} 1\nrebalancer_lent_pods{overdue=\"true\"} 2\n")
}

func TestAGatedPodIsOverdueAfterAMinute(t *testing.T) {
	c := &fixture.Cluster{}
	gate := func(t *corev1.PodTemplateSpec) {
		t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.SteeringGate}}
	}
	c.Pending("ungated")
	c.Pending("old", gate)
	c.Pending("new", gate).CreationTimestamp = metav1.Now()
	wantGauge(t, c, "rebalancer_gated_pods",
		"rebalancer_gated_pods{overdue=\"false\"} 1\nrebalancer_gated_pods{overdue=\"true\"} 1\n")
}

func TestViolationsAreThoseOfUnfinishedRequests(t *testing.T) {
	c := &fixture.Cluster{}
	for name, phase := range map[string]v1alpha1.RequestPhase{"mend": v1alpha1.RequestActive,
		"old": v1alpha1.RequestCompleted} {
		request := fixture.Request(name, v1alpha1.RebalanceRequestSpec{Repair: &v1alpha1.RepairGoal{}})
		request.Status.Phase, request.Status.Violations = phase, 3
		c.Add(request)
	}
	wantGauge(t, c, "rebalancer_violations", "rebalancer_violations{goal=\"Repair\",request=\"mend\"} 3\n")
}

func TestAPauseShows(t *testing.T) {
	c := &fixture.Cluster{}
	wantGauge(t, c, "rebalancer_paused", "rebalancer_paused 0\n")
	c.Add(pause.New(""))
	wantGauge(t, c, "rebalancer_paused", "rebalancer_paused 1\n")
}

func TestAPausesAgeIsThatOfItsRequest(t *testing.T) {
	store, leading := cluster.NewStore(), make(chan struct{})
	close(leading)
	wantSeries(t, gauges{store, leading}, "rebalancer_paused_seconds", "0")
	paused := pause.New("")
	paused.CreationTimestamp = metav1.NewTime(time.Now().Add(-5000 * time.Second))
	store.Put(paused)
	text, err := testutil.CollectAndFormat(gauges{store, leading}, expfmt.TypeTextPlain, "rebalancer_paused_seconds")
	if err != nil || !strings.Contains(string(text), "\nrebalancer_paused_seconds 50") {
		t.Errorf("got %q and error %v, want just over 5,000", text, err)
	}
}

func TestDrainsUnderWayIncludeEvacuationsAndSurges(t *testing.T) {
	c := &fixture.Cluster{}
	for name, phase := range map[string]string{"marked": "Draining", "empty": "Emptied", "odd": "MadeUp"} {
		c.Node(name).Annotations = map[string]string{v1alpha1.DrainAnnotation: `{"phase": "` + phase + `"}`}
	}
	for _, name := range []string{"interrupted", "evacuated"} {
		c.Node(name, fixture.Taint("aws-node-termination-handler/spot-itn", corev1.TaintEffectNoSchedule))
	}
	for _, name := range []string{"upgraded", "debugged"} {
		c.Node(name).Spec.Unschedulable = true
	}
	c.Owned("apps/v1", "DaemonSet", "logs", []string{"evacuated"})
	_, pods := c.ReplicaSet("web", []string{"upgraded", "debugged", "interrupted"})
	surge := fixture.Request("surge", v1alpha1.RebalanceRequestSpec{Surge: &v1alpha1.SurgeGoal{}})
	surge.UID = "surge"
	held := testcluster.Move(pods[0], "", v1alpha1.MoveQueued)
	held.Status.Request.UID = surge.UID
	c.Add(surge, held, fixture.Request("spot", v1alpha1.RebalanceRequestSpec{Drain: &v1alpha1.DrainGoal{Evacuate: &v1alpha1.Evacuation{}}}))
	wantGauge(t, c, "rebalancer_drain_nodes", `rebalancer_drain_nodes{phase="Draining"} 3
rebalancer_drain_nodes{phase="Emptied"} 1
rebalancer_drain_nodes{phase="Next"} 0
rebalancer_drain_nodes{phase="Resting"} 0
`)
}
