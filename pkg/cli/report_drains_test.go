package cli_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// exposed has a workload for each way in which a drain can go wrong, or not.
func exposed() *fixture.Cluster {
	c, one, together := &fixture.Cluster{}, []string{"a"}, []string{"a", "a"}
	c.Node("a")
	c.Node("b")
	deploy(c, "lone", one, fixture.OptedIn, fixture.CPU("1m"))
	deploy(c, "guarded", one)
	keepOne(c, "guarded")
	deploy(c, "huddled", together)
	deploy(c, "frozen", []string{"a", "b"})
	c.Budget("frozen", 0)
	deploy(c, "recreated", one).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	c.StatefulSet("db", one)

	deploy(c, "spread", []string{"a", "b"})
	deploy(c, "paced", []string{"b", "b"})
	c.Budget("paced", 1)
	c.Owned("apps/v1", "DaemonSet", "agent", one)
	c.Owned("batch/v1", "Job", "backup", one)
	return c
}

func drainRisks(t *testing.T, c *fixture.Cluster, flags string) (risks map[string]string, command string) {
	t.Helper()
	save(t, "exposed.json", c.Objects...)
	drains := decode[struct{ Drains report.DrainRisks }](t, "report -f exposed.json "+flags).Drains
	risks = map[string]string{}
	for _, w := range drains.Workloads {
		risks[w.Name] = string(w.Effect)
		if w.SurgeRefusal != "" {
			risks[w.Name] += ", past help"
		}
	}
	return risks, drains.Command
}

func TestAReportNamesWhatADrainWouldTakeDownOrHangOn(t *testing.T) {
	workspace(t)
	got, command := drainRisks(t, exposed(), "")
	want := map[string]string{
		"lone": "Down", "huddled": "Down", "guarded": "Hangs",
		"frozen": "Hangs, past help", "recreated": "Down, past help", "db": "Down, past help",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, format := range []string{"", "-o html"} {
		text := succeed(t, "report -f exposed.json "+format)
		if !strings.Contains(text, "default/guarded: the drain hangs") || !strings.Contains(text, "drains (new)") {
			t.Errorf("report %s lacks the workload or the request:\n%s", format, text)
		}
	}
	if got, _ := drainRisks(t, exposed(), "-n other"); len(got) > 0 {
		t.Errorf("another namespace has %v", got)
	}

	// The remedy does what the report says.
	writeFile(t, "surge.yaml", succeed(t, strings.TrimPrefix(command, "kubectl rebalance ")+" drains --dry-run"))
	got, command = drainRisks(t, exposed(), "-f surge.yaml")
	want = map[string]string{"frozen": "Hangs, past help", "recreated": "Down, past help", "db": "Down, past help"}
	if diff := cmp.Diff(want, got); diff != "" || command != "" {
		t.Errorf("after the remedy, the command is %q\n%s", command, diff)
	}
}

func TestAReportIsSilentOnlyOnWhatASurgeInForceCovers(t *testing.T) {
	workspace(t)
	surge := &v1alpha1.SurgeGoal{}
	for name, test := range map[string]struct {
		spec          v1alpha1.RebalanceRequestSpec
		lone, guarded string
	}{
		"all pods":            {v1alpha1.RebalanceRequestSpec{Surge: surge, PodScope: v1alpha1.ScopeAll}, "", ""},
		"those that opted in": {v1alpha1.RebalanceRequestSpec{Surge: surge}, "", "Hangs"},
		"suspended":           {v1alpha1.RebalanceRequestSpec{Surge: surge, Suspend: true}, "Down", "Hangs"},
	} {
		c := exposed()
		c.Add(fixture.Request("drains", test.spec))
		if got, _ := drainRisks(t, c, ""); got["lone"] != test.lone || got["guarded"] != test.guarded {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
