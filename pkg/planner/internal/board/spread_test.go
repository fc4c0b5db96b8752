package board

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
)

// The simulator's own tests compare its probes with the plain framework.
func TestTheTalliesGiveTheVerdictOfTheSpreadFilter(t *testing.T) {
	profiles, refused := testcluster.Profiles(t), 0
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		b := New(t.Context(), Setup{Snapshot: testcluster.Snapshot(testcluster.Random(seed).Objects), Profiles: profiles})
		var pods []*cluster.Pod
		for _, node := range b.Nodes {
			pods = append(pods, node.Pods...)
		}
		for _, pod := range pods {
			if slices.ContainsFunc(b.Rules(pod).Spreads, func(s Spread) bool { return s.Hard }) && b.KnowsSpread(pod) {
				refused += compareSpread(t, b, pod, seed)
			}
			switch node := r.IntN(len(b.Nodes)); r.IntN(12) {
			case 0, 1, 2:
				b.Move(pod, node)
			case 3:
				b.Start(pod, node)
			case 4:
				b.Close(node)
			}
		}
	}
	if refused < 1000 {
		t.Errorf("spread alone decided only %d times", refused)
	}
}

// compareSpread asks with the pod gone, and with it still there.
func compareSpread(t *testing.T, b *Board, pod *cluster.Pod, seed uint64) (refused int) {
	t.Helper()
	for _, from := range []int{b.At(pod), Nowhere} {
		probe, rules := b.Sim.Probe, b.Rules(pod)
		if from == Nowhere {
			probe = b.Sim.ProbeBeside
		}
		whole, rest := probe(pod), probe(pod)
		rest.WithoutSpread()
		for node := range b.Nodes {
			if rest.Objection(node) != "" {
				continue
			}
			got, want := rules.Outside(node) || rules.Skews(from, node), whole.Objection(node)
			if got != (want != "") {
				t.Fatalf("seed %d: %s from %d to %d is refused: %t, but the filter says %q", seed, pod.Name, from, node, got, want)
			}
			if got {
				refused++
			}
		}
	}
	return refused
}
