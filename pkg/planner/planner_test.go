package planner

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const line70 = `{load: {high: {cpu: 70, memory: 70}}}`

// request returns the request named test, with a spec in YAML.
func request(t testing.TB, spec string) *v1alpha1.RebalanceRequest {
	t.Helper()
	r := fixture.Request("test", v1alpha1.RebalanceRequestSpec{})
	if err := yaml.UnmarshalStrict([]byte(spec), &r.Spec); err != nil {
		t.Fatal(err)
	}
	return r
}

// with adds a field to a spec.
func with(field, spec string) string { return "{" + field + ", " + spec[1:] }

// forecast has a spec leave the default scheduler's pods unsteered.
func forecast(spec string) string { return with("steering: SchedulerOnly", spec) }

// inForce adds a request with an interval, named other.
func inForce(t testing.TB, c *fixture.Cluster, spec string) *v1alpha1.RebalanceRequest {
	other := fixture.Request("other", request(t, with("intervalSeconds: 60", spec)).Spec)
	c.Add(other)
	return other
}

func input(t testing.TB, c *fixture.Cluster, spec string) Input {
	t.Helper()
	return Input{Snapshot: testcluster.Snapshot(c.Objects), Profiles: testcluster.Profiles(t), Request: request(t, spec), Run: 1, Now: testcluster.Now}
}

func plan(t testing.TB, c *fixture.Cluster, spec string) Report {
	t.Helper()
	report, err := Make(t.Context(), input(t, c, spec))
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// nodes returns a cluster of plain nodes, and a large cordoned one named parked for spare replicas.
func nodes(names ...string) *fixture.Cluster {
	c := &fixture.Cluster{}
	for _, name := range names {
		c.Node(name)
	}
	c.Node("parked", fixture.Size("1000", "1000Gi"), fixture.Cordoned)
	return c
}

// one adds a workload with one pod, named app-0, on a node, and its sibling on the parked node.
func one(c *fixture.Cluster, app, node string, options ...fixture.PodOption) {
	c.ReplicaSet(app, []string{node, "parked"}, options...)
}

func wantMoves(t *testing.T, moves []Move, want ...string) {
	t.Helper()
	var got []string
	for _, move := range moves {
		got = append(got, move.Pod.Name+">"+move.To)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("moves (-want +got):\n%s", diff)
	}
}

func wantArrivals(t *testing.T, moves []Move, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, move := range moves {
		got[move.To]++
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("moves by target (-want +got):\n%s", diff)
	}
}

func wantBlocked(t *testing.T, report Report, pod string, reason v1alpha1.Reason, says string) {
	t.Helper()
	for _, b := range report.Blocked {
		if b.Pod == pod && b.Reason == reason && strings.Contains(b.Message, says) {
			return
		}
	}
	t.Errorf("want %s blocked by %s, saying %q; got %+v", pod, reason, says, report.Blocked)
}

func TestAPlanWarnsOfWhatTheInputLacks(t *testing.T) {
	c := nodes("a", "b")
	c.Owned("apps/v1", "ReplicaSet", "web", fixture.Times(8, "a"))
	report := plan(t, c, line70)
	wantArrivals(t, report.Moves, map[string]int{"b": 1})
	if got := strings.Join(report.Warnings, "\n"); len(report.Warnings) != 3 || !strings.Contains(got, "lacks Namespace default") ||
		!strings.Contains(got, "no ReplicaSets") || !strings.Contains(got, "no PodDisruptionBudgets") {
		t.Errorf("warnings: %s", got)
	}
}

func TestExplainSumsUpTheSchedulersObjections(t *testing.T) {
	c := nodes("a", "full", "full-too")
	c.Bare("x", "a", fixture.CPU("2400m"))
	c.Bare("y", "full", fixture.CPU("3900m"))
	c.Bare("z", "full-too", fixture.CPU("3900m"))
	one(c, "web", "a", fixture.CPU("800m"))
	in := input(t, c, line70)
	got, err := Explain(t.Context(), in, in.Snapshot.Pod("default", "web-0"))
	if err != nil {
		t.Fatal(err)
	}
	want := []Objection{{"Insufficient cpu", 2}, {"node(s) were unschedulable", 1}}
	if got.Refusal.Reason != v1alpha1.ReasonNoTarget || got.Feasible != 0 || !cmp.Equal(got.Objections, want) {
		t.Errorf("got %+v, refusal %+v", got, got.Refusal)
	}
}
