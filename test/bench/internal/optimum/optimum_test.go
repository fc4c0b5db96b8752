package optimum

import (
	"math/bits"
	"math/rand/v2"
	"testing"
)

// clusterOf has a node of 100 by 100, with its line at 50, for each list of movable pods.
func clusterOf(nodes ...[]Amount) *Cluster {
	c := &Cluster{}
	for node, pods := range nodes {
		c.AddNode(Amount{100, 100}, Amount{50, 50})
		for _, asks := range pods {
			c.AddPod(Pod{node, asks, true})
		}
	}
	return c
}

func TestFewestAgreesWithTryingEverySubset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		asks, total := make([]Amount, 1+random.IntN(9)), Amount{}
		for i := range asks {
			asks[i] = Amount{random.Int64N(10), random.Int64N(10)}
			total[0], total[1] = total[0]+asks[i][0], total[1]+asks[i][1]
		}
		need, want := Amount{random.Int64N(total[0] + 1), random.Int64N(total[1] + 1)}, len(asks)
		for members := range uint(1) << len(asks) {
			var sum Amount
			for i, a := range asks {
				if members>>i&1 == 1 {
					sum[0], sum[1] = sum[0]+a[0], sum[1]+a[1]
				}
			}
			if sum[0] >= need[0] && sum[1] >= need[1] {
				want = min(want, bits.OnesCount(members))
			}
		}
		if got := fewest(asks, need); got != want {
			t.Fatalf("fewest(%v, %v) = %d, want %d", asks, need, got, want)
		}
	}
}

func TestLowerBoundCountsOnlyWhatMovablePodsMakeUp(t *testing.T) {
	c := clusterOf([]Amount{{5, 0}, {5, 0}, {0, 5}}, []Amount{{30, 10}, {20, 20}, {10, 30}}, []Amount{{50, 50}})
	c.AddPod(Pod{Node: 0, Asks: Amount{70, 0}})
	// Node 0 can shed 10 of its 30 points, in two moves. Node 1 sheds 10 of each resource in one.
	if got, want := c.LowerBound(), (Bound{Moves: 3, Removable: 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBest(t *testing.T) {
	for name, test := range map[string]struct {
		cluster *Cluster
		want    Outcome
	}{
		"nothing is overloaded":             {clusterOf([]Amount{{50, 50}}, nil), Outcome{}},
		"no pod fits elsewhere":             {clusterOf([]Amount{{30, 0}, {30, 0}}, []Amount{{21, 0}}), Outcome{Excess: 10}},
		"one large pod rather than two":     {clusterOf([]Amount{{10, 0}, {10, 0}, {20, 0}, {30, 0}}, nil), Outcome{Moves: 1}},
		"two small pods fill the room best": {clusterOf([]Amount{{15, 0}, {10, 0}, {10, 0}, {40, 0}}, []Amount{{30, 0}}), Outcome{5, 2}},
		"a relieved node takes another pod": {clusterOf([]Amount{{40, 0}, {40, 20}}, []Amount{{0, 30}, {0, 30}}, []Amount{{0, 25}}), Outcome{Moves: 2}},
	} {
		if got := test.cluster.Best(); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestMoveRefusesWhatDoesNotHelp(t *testing.T) {
	c := clusterOf([]Amount{{30, 0}, {30, 0}, {0, 10}}, []Amount{{21, 0}}, nil)
	if c.Move(0, 1) == nil {
		t.Error("a move overloaded its target")
	}
	if c.Move(2, 2) == nil {
		t.Error("a pod without CPU relieved a node of CPU")
	}
	if err := c.Move(0, 2); err != nil || c.Overloaded() != 0 {
		t.Errorf("a good move gave %v and left %d nodes overloaded", err, c.Overloaded())
	}
	if c.Move(1, 2) == nil {
		t.Error("a pod left a node that was under the line")
	}
}

// Six GPUs are free, two on each node. The pod of three fits after the pod of one has made way.
func TestMostPlacedFindsAChain(t *testing.T) {
	rack := Rack{Free: []int{2, 2, 2}, Running: []Running{{0, 3}, {1, 1}, {2, 4}}, Pending: []int{5}}
	for movesPerPod, want := range map[int][2]int{1: {0, 0}, 2: {1, 2}} {
		if placed, moves := rack.MostPlaced(movesPerPod); [2]int{placed, moves} != want {
			t.Errorf("with %d moves each: %d placed in %d moves, want %v", movesPerPod, placed, moves, want)
		}
	}
}
