package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func testChartRequests(e *env) {
	want := func(want map[string]string) {
		e.t.Helper()
		e.eventually(func() error {
			got := map[string]string{}
			for _, request := range e.ownRequests() {
				got[request.Name] = fmt.Sprintf("%s %d %s", request.Spec.Goal(), *request.Spec.BatchSize, request.Status.Phase)
			}
			return expect(maps.Equal(got, want), "the requests are %v, want %v", got, want)
		})
	}
	e.helmInstall(sandbox.Chart, "--set-json",
		`requests={"kept": {"repair": {}, "intervalSeconds": 600}, "edited": {"batchSize": 2}, "dropped": {"load": {}}}`)
	e.startReleased(sandbox.Evictor)
	want(map[string]string{"kept": "Repair 5 Active", "edited": "PodCounts 2 Completed", "dropped": "Load 5 Completed"})

	e.runKubectl("patch", "rbr", "kept", "--type=merge", "--patch", `{"spec": {"batchSize": 9, "repair": null, "suspend": true}}`)
	e.runKubectl("delete", "rbr", "edited")
	want(map[string]string{"kept": "Repair 5 Suspended", "edited": "PodCounts 2 Suspended", "dropped": "Load 5 Completed"})
	e.eventually(func() error {
		text, err := e.asAdmin(e.kubectlPath(), "describe", "rbr", "kept")
		return expect(strings.Contains(text, "An edit was undone"), "no event says why (error: %v):\n%s", err, text)
	})
	e.kill(sandbox.Evictor)

	e.create(fixture.Request("theirs", v1alpha1.RebalanceRequestSpec{}))
	e.helmInstall(sandbox.Chart, "--set-json",
		`requests={"kept": {"repair": {}, "intervalSeconds": 600, "batchSize": 3}, "edited": {}, "theirs": {"batchSize": 1}}`)
	e.startReleased(sandbox.Evictor)
	want(map[string]string{"kept": "Repair 3 Suspended", "edited": "PodCounts 5 Completed", "theirs": "PodCounts 5 Completed"})
	e.kill(sandbox.Evictor)
}

// template renders the chart with a values file.
func (e *env) template(values string) (string, error) {
	e.t.Helper()
	path := filepath.Join(e.t.TempDir(), "values.yaml")
	e.must(os.WriteFile(path, []byte(values), 0o600))
	text, err := e.Helm(e.ctx, "template", "rebalancer", sandbox.Chart, "--values", path, "--show-only", "templates/config.yaml")
	return string(text), err
}

func TestChartRefusesABadRequestByName(t *testing.T) {
	e := newEnv(t)
	for spec, want := range map[string]string{
		`{lod: {}}`:                              "'/requests/hot': additional properties 'lod' not allowed",
		`{load: {hihg: {cpu: 80}}}`:              "'/requests/hot/load': additional properties 'hihg' not allowed",
		`{load: {high: {cpu: 800}}}`:             "/requests/hot/load/high/cpu",
		`{load: {high: {mem: 80}}}`:              "'mem' does not match pattern",
		`{drain: {from: null}}`:                  "/requests/hot/drain/from",
		`{podScope: all, repair: {}}`:            "/requests/hot/podScope",
		`{intervalSeconds: 10m, repair: {}}`:     "/requests/hot/intervalSeconds",
		`{drain: {}}`:                            "'/requests/hot/drain': missing property 'from'",
		`{recycle: {}}`:                          "'/requests/hot/recycle': missing property 'restarts'",
		`{load: {}, surge: {}}`:                  "requests.hot sets load and surge, but a request has one goal",
		`{repair: null, makeRoom: {}}`:           "requests.hot sets repair and makeRoom",
		`{drain: {evacuate: {}}, repair: {}}`:    "requests.hot sets drain and repair",
		`{recycle: {restarts: 5}, makeRoom: {}}`: "requests.hot sets recycle and makeRoom",
	} {
		_, err := e.template("requests: {hot: " + spec + "}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want an error with %q", spec, err, want)
		}
	}
	for _, spec := range []string{"{lod: {}}", "{intervalSeconds: 60}"} {
		_, err := e.template("evictor: {nodeTriggers: {spec: " + spec + "}}")
		if err == nil || !strings.Contains(err.Error(), "/evictor/nodeTriggers/spec") {
			t.Errorf("the node trigger's spec %s: %v", spec, err)
		}
	}
}

// The requests are the examples, and those that a release has stored. Each is then given a second goal.
func TestChartTakesEveryValidRequestAndCountsEveryGoal(t *testing.T) {
	e := newEnv(t)
	paths, err := filepath.Glob(e.inCheckout("docs/examples/*.yaml"))
	e.must(err)
	values, byGoal := "requests:\n  gone:\n  bare: {repair: null, nodeTargets: [], batchSize: null}\n", map[v1alpha1.Goal]string{}
	for i, path := range append(paths, e.inCheckout("test/compat/testdata/c24a5de/stored/requests.yaml")) {
		text, err := os.ReadFile(path)
		e.must(err)
		for j, document := range strings.Split(string(text), "\n---\n") {
			var request v1alpha1.RebalanceRequest
			e.must(yaml.Unmarshal([]byte(document), &request.TypeMeta))
			if request.Kind != "RebalanceRequest" {
				continue
			}
			e.must(yaml.Unmarshal([]byte(document), &request))
			spec, err := json.Marshal(request.Spec)
			e.must(err)
			values += fmt.Sprintf("  r%d-%d: %s\n", i, j, spec)
			if request.Spec.Goal() != v1alpha1.GoalPodCounts || len(request.Spec.NodeTargets) > 0 {
				byGoal[request.Spec.Goal()] = string(spec)
			}
		}
	}
	rendered, err := e.template(values)
	e.must(err)
	if !strings.Contains(rendered, "repair: null") {
		t.Errorf("a goal with no value is lost:\n%s", rendered)
	}

	delete(byGoal, v1alpha1.GoalNone)
	delete(byGoal, v1alpha1.GoalSurge)
	e.wantEqual("goals among the examples", len(byGoal) >= 7, true)
	for goal, spec := range byGoal {
		_, err := e.template(`requests: {two: {"surge": {}, ` + spec[1:] + "}")
		if err == nil || !strings.Contains(err.Error(), "has one goal") {
			t.Errorf("%s beside a surge: %v", goal, err)
		}
	}
}
