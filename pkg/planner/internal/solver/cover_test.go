package solver

import (
	"math/bits"
	"math/rand/v2"
	"testing"
)

// Counting up through the subsets meets those that avoid the last items first, which is the order
// that smallestCover promises among equally few.
func TestSmallestCoverEqualsExhaustiveSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		items, need := make([][]int64, 1+r.IntN(10)), []int64{1 + r.Int64N(30), r.Int64N(30)}
		var all [2]int64
		for i := range items {
			items[i] = []int64{1 + r.Int64N(9), r.Int64N(10)}
			all[0], all[1] = all[0]+items[i][0], all[1]+items[i][1]
		}
		want := uint(1)<<len(items) - 1
		for subset := range want {
			var sum [2]int64
			for i, item := range items {
				if subset>>i&1 == 1 {
					sum[0], sum[1] = sum[0]+item[0], sum[1]+item[1]
				}
			}
			if sum[0] >= min(need[0], all[0]) && sum[1] >= min(need[1], all[1]) && bits.OnesCount(subset) < bits.OnesCount(want) {
				want = subset
			}
		}
		var got uint
		chosen, _ := smallestCover(items, need)
		for _, i := range chosen {
			got |= 1 << i
		}
		if got != want {
			t.Fatalf("items %v, need %v: got %b, want %b", items, need, got, want)
		}
	}
}
