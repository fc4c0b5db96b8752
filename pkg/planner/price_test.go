package planner

import (
	"testing"

	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func TestPackingSavesTheMostMoney(t *testing.T) {
	const pack = `{drain: {below: {cpu: 60}, minimumBufferPercentage: 0}}`
	for name, c := range map[string]struct {
		large string
		want  []string
	}{
		"the dearest node goes first":       {"0.60", []string{"large-0>full"}},
		"unless two cheaper ones save more": {"0.40", []string{"small1-0>full", "small2-0>full"}},
	} {
		t.Run(name, func(t *testing.T) {
			// Only the full node takes pods: the large one, or both small ones.
			cluster, toFull := nodes(), fixture.NodeSelector("takes", "pods")
			cluster.Node("full", fixture.Size("8", "16Gi"), fixture.NodeLabel("takes", "pods"))
			cluster.Bare("x", "full", fixture.CPU("6"))
			for app, node := range map[string][2]string{"large": {c.large, "2"}, "small1": {"0.25", "900m"}, "small2": {"0.25", "900m"}} {
				cluster.Node(app, fixture.Price(node[0]))
				one(cluster, app, app, fixture.CPU(node[1]), toFull)
			}
			wantMoves(t, plan(t, cluster, pack).Moves, c.want...)
		})
	}
}

func TestADrainTakesTheDearestNodeFirst(t *testing.T) {
	c := nodes("spot")
	for node, hourly := range map[string]string{"cheap": "0.1", "dear": "0.2"} {
		c.Node(node, fixture.Price(hourly), fixture.NodeLabel("old", "yes"))
		one(c, node, node)
	}
	wantMoves(t, plan(t, c, `{drain: {from: {matchLabels: {old: "yes"}}}}`).Moves, "dear-0>spot", "cheap-0>spot")
}
