package planner

import (
	"slices"
	"testing"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestPodCounts(t *testing.T) {
	const (
		sevenAndFive = `{nodeTargets: [{nodeSelector: {size: big}, targetPodsPerNode: 7}, {nodeSelector: {size: small}, targetPodsPerNode: 5}]}`
		noneOnSmall  = `{nodeTargets: [{nodeSelector: {size: small}, targetPodsPerNode: 0}, {targetPodsPerNode: 2}]}`
	)
	for name, c := range map[string]struct {
		spec          string
		before, after [3]int // on big, small and a node with no label
	}{
		"even":                                {`{}`, [3]int{12, 0, 0}, [3]int{4, 4, 4}},
		"even, with a remainder":              {`{}`, [3]int{0, 1, 7}, [3]int{2, 3, 3}},
		"one apart is even":                   {`{}`, [3]int{3, 2, 2}, [3]int{3, 2, 2}},
		"targets":                             {sevenAndFive, [3]int{0, 12, 0}, [3]int{7, 5, 0}},
		"a node with no target is left alone": {sevenAndFive, [3]int{0, 5, 9}, [3]int{0, 5, 9}},
		"a surplus is shared in proportion":   {sevenAndFive, [3]int{0, 24, 0}, [3]int{14, 10, 0}},
		"a surplus of one is not passed on":   {sevenAndFive, [3]int{7, 6, 0}, [3]int{7, 6, 0}},
		"a shortage moves only the excess":    {sevenAndFive, [3]int{0, 7, 0}, [3]int{2, 5, 0}},
		"the first target wins, and 0 is 0":   {noneOnSmall, [3]int{3, 4, 3}, [3]int{5, 0, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, names := nodes("plain"), []string{"big", "small", "plain"}
			cluster.Node("big", fixture.NodeLabel("size", "big"))
			cluster.Node("small", fixture.NodeLabel("size", "small"))
			cluster.ReplicaSet("web", slices.Concat(fixture.Times(c.before[0], "big"), fixture.Times(c.before[1], "small"), fixture.Times(c.before[2], "plain")), fixture.CPU("10m"))
			// Pods out of scope do not count.
			cluster.ReplicaSet("other", fixture.Times(6, "big"), fixture.CPU("0"), fixture.DefaultScheduler)
			cluster.Owned("apps/v1", "DaemonSet", "agent", []string{"small"}, fixture.CPU("0"))
			report, got, fewest := plan(t, cluster, c.spec), c.before, 0
			for _, move := range report.Moves {
				got[slices.Index(names, move.Pod.Spec.NodeName)]--
				got[slices.Index(names, move.To)]++
			}
			for i := range got {
				fewest += max(0, c.before[i]-c.after[i])
			}
			if got != c.after || len(report.Moves) != fewest || report.Unmet != 0 {
				t.Errorf("%d moves give %v with %d nodes unmet, want %d to give %v", len(report.Moves), got, report.Unmet, fewest, c.after)
			}
		})
	}
}

func TestCountsAreEvenAmongTheNodesThatThePodsCanUse(t *testing.T) {
	c, pool := nodes("elsewhere"), fixture.NodeLabel("pool", "x")
	c.Node("a", pool)
	c.Node("b", pool)
	c.ReplicaSet("web", append(fixture.Times(6, "a"), fixture.Times(9, "parked")...), fixture.NodeSelector("pool", "x"))
	report := plan(t, c, `{}`)
	if wantArrivals(t, report.Moves, map[string]int{"b": 3}); len(report.Blocked) > 0 {
		t.Errorf("blocked: %v", report.Blocked)
	}
}

func TestProtectedPodsCountButStay(t *testing.T) {
	c := nodes("a", "b")
	c.ReplicaSet("pinned", fixture.Times(4, "a"), fixture.Annotation(v1alpha1.EvictableAnnotation, "false"))
	c.ReplicaSet("web", []string{"a", "a", "parked"})
	report := plan(t, c, `{}`)
	wantMoves(t, report.Moves, "web-0>b", "web-1>b")
	wantBlocked(t, report, "pinned-0", v1alpha1.ReasonOptedOut, "")
}
