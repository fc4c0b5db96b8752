package optimum

// Rack is a small cluster in which only GPUs count.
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
	type state [16]int8 // where each pod is
	var start state
	for i, pod := range r.Running {
		start[i] = int8(pod.Node)
	}
	seen, level := map[state]bool{start: true}, []state{start}
	for depth := 0; depth <= movesPerPod*len(r.Pending) && len(level) > 0 && placed < len(r.Pending); depth++ {
		var next []state
		for _, s := range level {
			free := append([]int(nil), r.Free...)
			for i, pod := range r.Running {
				free[pod.Node] += pod.Size
				free[s[i]] -= pod.Size
			}
			if fit := fitting(free, r.Pending); fit > placed && depth <= movesPerPod*fit {
				placed, moves = fit, depth
			}
			for i, pod := range r.Running {
				for to := 0; to < len(free) && int(s[i]) == pod.Node; to++ {
					after := s
					if after[i] = int8(to); free[to] >= pod.Size && !seen[after] {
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
func fitting(free, pods []int) (most int) {
	if len(pods) == 0 {
		return 0
	}
	most = fitting(free, pods[1:])
	for node := range free {
		if free[node] >= pods[0] {
			free[node] -= pods[0]
			most = max(most, 1+fitting(free, pods[1:]))
			free[node] += pods[0]
		}
	}
	return most
}
