package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kube-rebalancer/rebalancer/test/bench/internal/optimum"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// gpuRack returns three to five nodes of eight GPUs, partly taken by pods of one to four, and up to three
// Pending pods that fit on none.
func gpuRack(seed uint64) (optimum.Rack, *fixture.Cluster) {
	const perNode, mostPods = 8, 11
	random, c := rand.New(rand.NewPCG(seed, 3)), &fixture.Cluster{}
	rack := optimum.Rack{Free: slices.Repeat([]int{perNode}, 3+random.IntN(3))}
	for node := range rack.Free {
		c.Node(fmt.Sprint(node), fixture.Size("64", "256Gi"), fixture.HasGPUs(perNode))
	}
	for i := 0; i < 3*len(rack.Free) && len(rack.Running) < mostPods; i++ {
		if node, size := i%len(rack.Free), []int{1, 1, 1, 2, 2, 3, 4}[random.IntN(7)]; size <= rack.Free[node] {
			rack.Free[node] -= size
			rack.Running = append(rack.Running, optimum.Running{Node: node, Size: size})
			c.ReplicaSet(fmt.Sprint("serve-", i), []string{fmt.Sprint(node)}, fixture.GPUs(int64(size)), fixture.OptedIn)
		}
	}
	for i := range 1 + random.IntN(3) {
		most := slices.Max(rack.Free)
		rack.Pending = append(rack.Pending, most+1+random.IntN(perNode-most))
		c.Pending(fmt.Sprint("train-", i), fixture.GPUs(int64(rack.Pending[i])))
	}
	return rack, c
}

// BenchmarkRoom compares makeRoom with a search of every sequence of moves, on 300 small GPU clusters.
func BenchmarkRoom(b *testing.B) {
	for b.Loop() {
		var placed, possible, moves, fewest int
		for seed := range uint64(300) {
			rack, c := gpuRack(seed)
			plan, ours := newWorld(b, c.Objects, requestFor(b, `makeRoom: {}`)).plan(), 0
			for _, pod := range plan.Pending {
				if pod.Refusal == nil {
					ours++
				}
			}
			most, least := rack.MostPlaced(5)
			if placed, possible = placed+ours, possible+most; ours == most {
				moves, fewest = moves+len(plan.Moves), fewest+least
			}
		}
		b.ReportMetric(float64(possible), "possible")
		b.ReportMetric(float64(placed)/float64(possible), "placed/optimum")
		b.ReportMetric(float64(moves)/float64(fewest), "moves/optimum")
	}
}
