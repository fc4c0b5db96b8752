package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

var optedInPods = &v1alpha1.Selector{MatchLabels: v1alpha1.Labels{v1alpha1.OptInLabel: "true"}}

func TestPodCounts(t *testing.T) {
	for _, scheduler := range []string{fixture.SchedulerName, "default-scheduler"} {
		// The label is on the pods alone, so replacements lack it and must still count.
		labelled := func(e *env, nodes []string) {
			_, pods := e.ReplicaSet("web", nodes, fixture.CPU("100m"), fixture.Scheduler(scheduler))
			for _, pod := range pods {
				pod.Labels[v1alpha1.OptInLabel] = "true"
			}
			e.load()
		}
		t.Run("even on "+scheduler, func(t *testing.T) {
			e := newEnv(t)
			a, b, c := e.node("a"), e.node("b"), e.node("c")
			labelled(e, fixture.Times(12, a))
			request := e.request(v1alpha1.RebalanceRequestSpec{Selector: optedInPods})
			e.awaitPhase(request, v1alpha1.RequestCompleted)
			e.wantEqual("pods by node", e.podsPerNode(), map[string]int{a: 4, b: 4, c: 4})
			e.wantEqual("evictions, seen and reported", []int{len(e.evicted()), int(request.Status.TotalPodsEvicted)}, []int{8, 8})
		})
		t.Run("targets of 7 and 5 on "+scheduler, func(t *testing.T) {
			e := newEnv(t)
			standard := fixture.NodeLabel("hardware", "standard")
			a, b := e.node("a", standard), e.node("b", standard)
			big := e.node("big", fixture.NodeLabel("hardware", "high-memory"), fixture.Size("16", "64Gi"))
			labelled(e, append(fixture.Times(10, a), fixture.Times(7, b)...))
			request := e.request(v1alpha1.RebalanceRequestSpec{Selector: optedInPods, NodeTargets: []v1alpha1.NodeTarget{
				{NodeSelector: v1alpha1.Labels{"hardware": "high-memory"}, TargetPodsPerNode: 7},
				{NodeSelector: v1alpha1.Labels{"hardware": "standard"}, TargetPodsPerNode: 5},
			}})
			e.awaitPhase(request, v1alpha1.RequestCompleted)
			e.wantEqual("pods by node", e.podsPerNode(), map[string]int{a: 5, b: 5, big: 7})
			e.wantLandedAsPlanned(7)
		})
	}
}

func TestADryRunShowsWhatTheRealRunThenDoes(t *testing.T) {
	e := newEnv(t)
	a, b := e.node("a"), e.node("b")
	e.node("c")
	e.node("d", fixture.Size("8", "16Gi"))
	e.ReplicaSet("api", []string{a, a, b}, fixture.CPU("900m"))
	e.ReplicaSet("web", []string{a, a, a, a, b, b, b, b, b, b})
	e.Bare("pinned", e.node("stuck"), fixture.CPU("3500m"))
	e.load()
	spec := cpuLine(60)
	spec.DryRun = true
	request := e.request(spec)
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	plan, blocked := request.Status.Plan, request.Status.Blocked
	e.wantEqual("totals, PodMoves and evictions", []int{int(plan.TotalMoves), int(plan.TotalBlocked), len(e.moves()), len(e.evicted())}, []int{3, 1, 0, 0})

	e.update(request, func() { request.Spec.DryRun = false })
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	var made []v1alpha1.PlannedMove
	for _, move := range e.moves() {
		made = append(made, v1alpha1.PlannedMove{
			Namespace: move.Namespace, Pod: move.Spec.PodName, From: move.Status.Subject.Node, To: move.Status.Replacement.Node,
			Order: v1alpha1.OrderEvictFirst,
		})
	}
	if diff := cmp.Diff(plan.Moves, made, cmpopts.SortSlices(func(x, y v1alpha1.PlannedMove) bool { return x.Pod < y.Pod })); diff != "" {
		t.Errorf("moves (-dry +real):\n%s", diff)
	}
	e.wantEqual("blocked pods", request.Status.Blocked, blocked)
}

func TestRequestsSideBySideShareAWorkloadsCap(t *testing.T) {
	e := newEnv(t)
	hot := e.node("hot")
	e.node("b")
	e.node("c")
	e.ReplicaSet("web", fixture.Times(6, hot), fixture.CPU("600m"), fixture.Annotation(sandbox.ReadyDelay, "300ms"))
	e.load()
	requests := []*v1alpha1.RebalanceRequest{e.request(cpuLine(45)), e.request(cpuLine(45))}
	for _, request := range requests {
		e.awaitPhase(request, v1alpha1.RequestCompleted)
	}
	e.awaitPods("web", map[string]int{hot: 3, e.Namespace + "-b": 2, e.Namespace + "-c": 1})
	e.wantEqual("evictions, and fewest Ready", []int{len(e.evicted()), e.minReady("web")}, []int{3, 5})
}

func TestOpposedRequestsStopTradingPodsAndSaySo(t *testing.T) {
	e := newEnv(t)
	a, b := e.node("a", fixture.NodeLabel("side", "a")), e.node("b", fixture.NodeLabel("side", "b"))
	e.ReplicaSet("web", []string{a, a, b, b})
	e.load()
	favour := func(onA, onB int32) *v1alpha1.RebalanceRequest {
		return e.request(v1alpha1.RebalanceRequestSpec{IntervalSeconds: 1, NodeTargets: []v1alpha1.NodeTarget{
			{NodeSelector: v1alpha1.Labels{"side": "a"}, TargetPodsPerNode: onA}, {NodeSelector: v1alpha1.Labels{"side": "b"}, TargetPodsPerNode: onB},
		}})
	}
	first := favour(3, 1)
	e.awaitMove(v1alpha1.MoveSucceeded)
	second := favour(1, 3)
	e.awaitRequest(second, func() error {
		conflict := meta.FindStatusCondition(second.Status.Conditions, v1alpha1.ConditionConflict)
		return expect(conflict != nil && conflict.Status == metav1.ConditionTrue && strings.Contains(conflict.Message, first.Name), "the condition is %v", conflict)
	})
	e.wantEqual("evictions", len(e.evicted()), 1)
	e.wantEqual("phase", second.Status.Phase, v1alpha1.RequestActive)
}

func TestKubectlShowsTheDocumentedColumns(t *testing.T) {
	e := newEnv(t)
	request := e.request(v1alpha1.RebalanceRequestSpec{IntervalSeconds: 300})
	e.awaitPhase(request, v1alpha1.RequestActive)
	body, err := e.Clientset.CoreV1().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), "rebalancerequests", request.Name).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(e.ctx)
	e.must(err)
	var table metav1.Table
	e.must(json.Unmarshal(body, &table))
	var columns []string
	for _, column := range table.ColumnDefinitions {
		if column.Priority == 0 {
			columns = append(columns, strings.ToUpper(column.Name))
		}
	}
	e.wantEqual("columns", columns, []string{"NAME", "PHASE", "INTERVAL", "RUNS", "EVICTED", "LASTRUN", "AGE", "GOAL"})
	e.wantEqual("cells", fmt.Sprint(table.Rows[0].Cells[1:5]), "[Active 300 1 0]")
}

func TestTheAPIServerRefusesBadValuesByName(t *testing.T) {
	e := newEnv(t)
	for spec, field := range fixture.InvalidSpecs {
		object := &unstructured.Unstructured{}
		e.must(yaml.Unmarshal([]byte(fixture.RequestYAML(spec)), object))
		err := e.Client.Create(e.ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v, want an error that names %s", spec, err, field)
		}
	}
}

// example reads one of the shipped examples.
func (e *env) example(name string) *unstructured.Unstructured {
	e.t.Helper()
	text, err := os.ReadFile(e.inCheckout(filepath.Join("docs", "examples", name)))
	e.must(err)
	object := &unstructured.Unstructured{}
	e.must(yaml.UnmarshalStrict(text, object))
	return object
}

func TestEveryExampleApplies(t *testing.T) {
	e := newEnv(t)
	files, err := os.ReadDir(e.inCheckout("docs/examples"))
	e.must(err)
	applied := 0
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "spot-fallback") {
			continue // The fallback's own test applies these.
		}
		if err := e.Client.Create(e.ctx, e.example(file.Name()), client.DryRunAll, client.FieldValidation("Strict")); err != nil {
			t.Errorf("%s: %v", file.Name(), err)
		}
		applied++
	}
	if applied == 0 {
		t.Error("found no example")
	}
}

func TestNodesJoiningCauseOneRunOfTheOptedInPods(t *testing.T) {
	e := newSerialEnv(t)
	old := e.node("old")
	e.ReplicaSet("web", fixture.Times(3, old), fixture.OptedIn)
	e.ReplicaSet("other", fixture.Times(3, old), fixture.DefaultScheduler)
	e.load()
	template := filepath.Join(t.TempDir(), "template.yaml")
	e.must(os.WriteFile(template, []byte(fixture.RequestYAML(fmt.Sprintf("{namespaces: [%s], batchIntervalSeconds: 0, minPodAgeSeconds: 0}", e.Namespace))), 0o600))
	e.kill(sandbox.Evictor)
	e.start(sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--node-triggers", "--node-trigger-quiet-period=3s", "--node-trigger-template=" + template}})
	// Its answer to a request shows that the evictor leads, and so knows the nodes it started with.
	e.awaitPhase(e.request(v1alpha1.RebalanceRequestSpec{DryRun: true}), v1alpha1.RequestCompleted)

	for i := range 10 {
		e.node(fmt.Sprint("new-", i))
	}
	e.load()
	e.eventually(func() error {
		created := slices.DeleteFunc(e.ownRequests(), func(r v1alpha1.RebalanceRequest) bool { return r.Labels[v1alpha1.AutoCreatedLabel] != "true" })
		return expect(len(created) == 1 && created[0].Finished(), "%d requests were created, want one that finishes", len(created))
	})
	e.wantLandedAsPlanned(2)
	e.wantEqual("pods that never opted in", e.podsPerNode("other"), map[string]int{old: 3})
}
