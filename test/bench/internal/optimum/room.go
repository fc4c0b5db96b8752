package optimum

// Rack is a cluster of at most 8 nodes and 16 pods, in which only GPUs count.
type Rack struct {
	// Free is what each node has left.
	Free []int
	// Running pods may each move once. Pending has the size of each pod that waits.
	Running []Running
	Pending []int
}

// Running is a pod on a node.
type Running struct{ Node, Size int }

// MostPlaced returns how many Pending pods can get room in at most so many moves each, and the fewest
// moves that do it. It tries every sequence in which each move has room at the time.
func (r Rack) MostPlaced(movesPerPod int) (placed, moves int) {
	// Where a moved pod went shows in the free room alone, since it does not move again.
	type state struct {
		moved uint16
		free  [8]int8
	}
	var start state
	total := 0
	for node, free := range r.Free {
		start.free[node], total = int8(free), total+free
	}
	seen, level, atMost := map[state]bool{start: true}, []state{start}, fitting([]int8{int8(total)}, r.Pending)
	for depth := 0; depth <= movesPerPod*atMost && len(level) > 0 && placed < atMost; depth++ {
		var next []state
		for _, s := range level {
			if fit := fitting(s.free[:len(r.Free)], r.Pending); fit > placed && depth <= movesPerPod*fit {
				placed, moves = fit, depth
			}
			for i, pod := range r.Running {
				for to := 0; to < len(r.Free) && s.moved&(1<<i) == 0; to++ {
					after := s
					after.moved |= 1 << i
					after.free[pod.Node] += int8(pod.Size)
					if after.free[to] -= int8(pod.Size); to != pod.Node && after.free[to] >= 0 && !seen[after] {
						seen[after], next = true, append(next, after)
					}
				}
			}
		}
		level = next
	}
	return placed, moves
}

// fitting returns the most of the pods that the free room takes.
func fitting(free []int8, pods []int) (most int) {
	if len(pods) == 0 {
		return 0
	}
	most = fitting(free, pods[1:])
	for node := range free {
		if size := int8(pods[0]); free[node] >= size {
			free[node] -= size
			most = max(most, 1+fitting(free, pods[1:]))
			free[node] += size
		}
	}
	return most
}
