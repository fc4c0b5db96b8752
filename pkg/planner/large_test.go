package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// The planner takes shortcuts in large pools and for large workloads, which the small random clusters never reach.

// wide returns 240 nodes, a few with no zone, and workloads of over 200 pods that crowd the first of them.
func wide(seed uint64) *fixture.Cluster {
	r, c := rand.New(rand.NewPCG(seed, 6)), &fixture.Cluster{}
	var names []string
	for i := range 240 {
		node := c.Node(fmt.Sprintf("n%03d", i), fixture.NodeLabel("kind", []string{"a", "b", "b"}[r.IntN(3)]))
		if names = append(names, node.Name); r.IntN(20) > 0 {
			fixture.Zone(fmt.Sprint(i % 3))(node)
		}
	}
	for app, rule := range map[string]fixture.PodOption{
		"zoned": fixture.Spread("zoned", corev1.LabelTopologyZone), "level": fixture.Spread("level", corev1.LabelHostname),
		"apart": fixture.Apart("apart", corev1.LabelHostname), "shy": fixture.Apart("zoned", corev1.LabelHostname),
	} {
		r := rand.New(rand.NewPCG(seed, uint64(app[0])))
		homes := make([]string, 220)
		for i := range homes {
			homes[i] = names[r.IntN(60+2*i/3)]
		}
		c.ReplicaSet(app, homes, fixture.CPU("300m"), rule)
	}
	return c
}

func TestPlansForLargeClustersAreLegal(t *testing.T) {
	plain := testcluster.NewPlain(t)
	for seed, spec := range []string{
		`{load: {high: {cpu: 50}}}`, `{}`, `{repair: {}}`, `{drain: {from: {matchLabels: {kind: a}}}}`,
	} {
		c := wide(uint64(seed))
		report := plan(t, c, with("limits: {movesPerRun: 80}", spec))
		if carryOut(t, plain, c, report, true); len(report.Moves) < 20 {
			t.Errorf("%s: only %d moves were judged", spec, len(report.Moves))
		}
	}
}

func TestAPodOfALargeClusterHasNoTargetOnlyIfTheFiltersAgree(t *testing.T) {
	plain, c, judged := testcluster.NewPlain(t), wide(7), 0
	for _, node := range testcluster.All[*corev1.Node](c.Objects) {
		if node.Labels[corev1.LabelTopologyZone] == "2" {
			fixture.Cordoned(node)
		}
	}
	report := plan(t, c, `{recycle: {olderThanSeconds: 1}, protection: {allow: [Spread]}}`)
	for _, move := range report.Moves {
		named[*corev1.Pod](c, move.Pod.Name).Spec.NodeName = move.To
	}
	for i, blocked := range report.Blocked {
		if blocked.Reason != v1alpha1.ReasonNoTarget || i%5 > 0 {
			continue
		}
		feasible, _ := plain.Place(c.Objects, named[*corev1.Pod](c, blocked.Pod))
		if judged++; slices.ContainsFunc(feasible, func(node string) bool { return node != blocked.Node }) {
			t.Fatalf("%s stays as %s, but can go to %v", blocked.Pod, blocked.Message, feasible)
		}
	}
	if judged < 10 {
		t.Errorf("only %d pods were judged", judged)
	}
}

func TestCountsEndEvenInTheFewestMovesInALargeCluster(t *testing.T) {
	c := &fixture.Cluster{}
	for i := range 400 {
		if name := c.Node(fmt.Sprintf("n%03d", i)).Name; i < 100 {
			c.ReplicaSet(name, fixture.Times(12, name), fixture.CPU("10m"))
		}
	}
	report := plan(t, c, `{}`)
	if len(report.Moves) != 900 || slices.ContainsFunc(report.After.Nodes, func(n NodeState) bool { return n.Pods != 3 }) {
		t.Errorf("%d moves, want 900 that leave three pods on each node", len(report.Moves))
	}
}

func TestAnUnsteeredPodOfALargeClusterMovesOnlyIfEverySampleWouldDo(t *testing.T) {
	for bad, says := range map[int]string{0: "", 600: "may put it on"} {
		c := &fixture.Cluster{}
		c.Node("going", fixture.Taint("aws-node-termination-handler/spot-itn", corev1.TaintEffectNoSchedule))
		c.ReplicaSet("web", fixture.Times(2, "going"), fixture.DefaultScheduler, fixture.OptedIn)
		for i := range 700 {
			c.Node(fmt.Sprintf("n%03d", i), fixture.NodeLabel("takes", fmt.Sprint(i >= bad)))
		}
		report := plan(t, c, forecast(`{drain: {evacuate: {}, to: {matchLabels: {takes: "true"}}}}`))
		if says == "" && len(report.Moves) != 2 || says != "" && (len(report.Moves) > 0 || !strings.Contains(report.Blocked[0].Message, says)) {
			t.Errorf("with %d nodes that would not do: %d moves, blocked %v", bad, len(report.Moves), report.Blocked)
		}
	}
}

// Each pod of three cores fits after one move, but for the last, which needs two.
func TestPendingPodsOfALargeClusterGetRoomInTheFewestMoves(t *testing.T) {
	const easy = 40
	c := &fixture.Cluster{}
	var halves, quarters []string
	for i := range 240 {
		name := c.Node(fmt.Sprintf("n%03d", i)).Name
		if i%(240/easy) == 0 {
			halves = append(halves, name)
		} else {
			quarters = append(quarters, name, name)
			c.Bare(name, name, fixture.CPU("750m"))
		}
	}
	c.ReplicaSet("half", halves, fixture.CPU("1250m"))
	c.ReplicaSet("quarter", quarters, fixture.CPU("1"))
	for i := range easy + 1 {
		c.Pending(fmt.Sprintf("large-%02d", i), fixture.CPU("3"))
	}
	report := plan(t, c, makeRoom)
	if len(report.Moves) != easy+2 || len(report.Blocked) > 0 {
		t.Errorf("%d moves, and blocked: %v", len(report.Moves), report.Blocked)
	}
}
