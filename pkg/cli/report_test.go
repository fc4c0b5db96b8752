package cli_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

type option struct {
	Command string
	Moves   int
}

func TestEachCommandOfAReportPlansWhatTheReportSays(t *testing.T) {
	workspace(t)
	saveOtherClusters(t)
	scratch := fixture.Volume("data", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	karpenter := drifted(fixture.LaunchedBy("general"))
	karpenter.Add(fixture.NodePool("general", "WhenEmpty"))
	save(t, "karpenter.json", karpenter.Objects...)
	save(t, "pinned.json", shop(fixture.DefaultScheduler, scratch).Objects...)
	commands, advised := 0, 0
	for _, file := range []string{"stock.json", "pinned.json", "outage.json", "gpus.json", "busy.json", "zones.json", "karpenter.json"} {
		for _, f := range decode[struct {
			Findings []struct {
				option
				Advice []option
			}
		}](t, "report -f "+file).Findings {
			for _, o := range append(f.Advice, f.option) {
				flags, ok := strings.CutPrefix(o.Command, "kubectl rebalance run ")
				if !ok {
					continue
				}
				if got := decode[plan](t, "plan -f "+file+" "+flags); len(got.Moves) != o.Moves {
					t.Errorf("%s: %s makes %d moves, and the report says %d", file, flags, len(got.Moves), o.Moves)
				}
				commands += min(o.Moves, 1)
			}
			advised += len(f.Advice)
		}
	}
	if commands < 10 || advised == 0 {
		t.Errorf("only %d commands move a pod, with %d pieces of advice", commands, advised)
	}
}

func TestNamesInAReportStayText(t *testing.T) {
	workspace(t)
	const hostile = "<script>\x1b[2J$(id)"
	c := &fixture.Cluster{Namespace: hostile}
	c.Node(hostile, fixture.NodeLabel("capacity", "on-demand"))
	c.Node("b", fixture.NodeLabel("karpenter.sh/capacity-type", "$(id)"), fixture.NodeLabel("cloud.google.com/gke-spot", "true"))
	c.ReplicaSet(hostile, fixture.Times(9, hostile))
	c.Pending(hostile, fixture.CPU("9"))
	save(t, "hostile.json", c.Objects...)
	text, page := succeed(t, "report -f hostile.json"), succeed(t, "report -f hostile.json -o html")
	if strings.Contains(text+page, "\x1b") || strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;") {
		t.Errorf("got\n%s\n%s", text, page)
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "kubectl rebalance run") && strings.Contains(line, "$(") {
			t.Errorf("a command has text from the cluster: %s", line)
		}
	}
	if _, stderr, err := execute("", "report -f hostile.json -n a;b"); err == nil || !strings.Contains(stderr, "no namespace's name") {
		t.Errorf("got %v, %s", err, stderr)
	}
}

func TestAClusterWithAServiceDownIsNotCalledHealthy(t *testing.T) {
	workspace(t)
	c := &fixture.Cluster{}
	c.Node("idle")
	c.Node("dead").Status.Conditions[0].Status = corev1.ConditionUnknown
	c.ReplicaSet("web", fixture.Times(2, "dead"))
	save(t, "down.json", c.Objects...)
	text, page := succeed(t, "report -f down.json"), succeed(t, "report -f down.json -o html")
	wantAll(t, text, "1 node not Ready, and 1 workload with no replica running.", "default/web (dead is not Ready)")
	wantAll(t, page, "default/web (dead is not Ready)")
	if strings.Contains(text+page, "Healthy") {
		t.Errorf("got\n%s\n%s", text, page)
	}
}
