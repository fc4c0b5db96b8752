package outage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

const (
	// scoringBudget bounds the pods of a cluster times the nodes that are scored for each. Up to about 40
	// nodes that is all of them. In a larger cluster it is the emptiest that pass the filters.
	scoringBudget = 50_000
	// From so many pods in a cluster, or in a workload, the emptiest node that passes is taken unscored.
	// Scoring costs several times the rest of a placement, and counts every sibling each time.
	largeCluster, largeWorkload = 5000, 500
	// scoredPerPlacement is about how many nodes can be scored in the time that the rest of a placement takes.
	scoredPerPlacement = 6
	// window is how many nodes with room are compared at a time, in search of the emptiest.
	window = 64
)

// room is what is left on a node, kept at hand so that thousands can be passed over quickly.
type room struct {
	cpu, memory, pods int64
	// emptiness is the sum of the free shares of CPU and memory, as LeastAllocated sees it.
	emptiness float64
}

func roomOf(info *framework.NodeInfo) room {
	has, used := info.Allocatable, info.Requested
	share := func(used, has int64) float64 { return 1 - float64(used)/float64(max(has, 1)) }
	return room{
		cpu: has.MilliCPU - used.MilliCPU, memory: has.Memory - used.Memory, pods: int64(has.AllowedPodNumber - len(info.Pods)),
		emptiness: share(info.NonZeroRequested.MilliCPU, has.MilliCPU) + share(info.NonZeroRequested.Memory, has.Memory),
	}
}

// The ways in which a node can lack room, and NodeResourcesFit's words for them.
const (
	lacksNothing = iota
	lacksPods
	lacksCPU
	lacksMemory
)

var lackWords = [...]string{lacksPods: "Too many pods", lacksCPU: "Insufficient cpu", lacksMemory: "Insufficient memory"}

func (r *room) lacks(cpu, memory int64) int {
	switch {
	case r.pods < 1:
		return lacksPods
	case cpu > 0 && cpu > r.cpu:
		return lacksCPU
	case memory > 0 && memory > r.memory:
		return lacksMemory
	}
	return lacksNothing
}

// attempt is one pod's search for a node. Arithmetic only spares the filters the nodes that they
// would reject: no pod is placed without their consent.
type attempt struct {
	*pass
	pod         *cluster.Pod
	probe       *simulator.Probe
	cpu, memory int64
	pool        []int
	// sample is how many nodes are compared.
	sample int

	groupOf []int
	groups  []groupVerdict
	// lacking and rejected count the nodes that were of no use, by reason.
	lacking  [len(lackWords)]int
	rejected map[string]int
}

// groupVerdict is what is known of a group of like nodes.
type groupVerdict struct {
	asked bool
	// reason is set if the whole group is rejected, and passedOver then counts its nodes.
	reason     string
	passedOver int
}

func (p *pass) newAttempt(pod *cluster.Pod) *attempt {
	probe := p.sim.ProbeUnplaced(pod)
	next := probe.Pod()
	a := &attempt{
		pass: p, pod: pod, probe: probe, cpu: next.Requests.GetMilliCPU(), memory: next.Requests.GetMemory(),
		pool: p.sim.Pool(next), sample: scoringBudget / max(len(p.of), 1), rejected: map[string]int{},
	}
	if w := p.of[pod]; len(p.of) >= largeCluster || w != nil && len(w.Pods) >= largeWorkload {
		a.sample = 1
	}
	var count int
	a.groupOf, count = p.sim.Groups()
	a.groups = make([]groupVerdict, count)
	return a
}

// choose returns the node that the scheduler would bind the pod to, or nowhere.
func (a *attempt) choose() int {
	home, hasHome := a.sim.Index(cmp.Or(a.homes[a.pod.UID], a.pod.Status.NominatedNodeName))
	if hasHome && a.Up(home) && a.probe.Objection(home) == "" {
		return home
	}
	if a.pod.PartOfNode() {
		a.pool = []int{home}
		return nowhere
	}
	var feasible []int
	candidates := make([]int, 0, window)
	for scanned := 0; scanned < len(a.pool) && len(feasible) < a.sample; {
		candidates, scanned = a.nextWindow(candidates[:0], scanned)
		for len(candidates) > 0 && len(feasible) < a.sample {
			var node int
			node, candidates = a.takeEmptiest(candidates)
			if a.passes(node) {
				feasible = append(feasible, node)
			}
		}
	}
	a.Work += len(feasible) / scoredPerPlacement
	a.cursor += window // As the scheduler does, the next search starts further on.
	if len(feasible) == 0 {
		return nowhere
	}
	return a.probe.Best(feasible)
}

// nextWindow goes on through the pool until it has a window's worth of nodes that may do.
func (a *attempt) nextWindow(candidates []int, scanned int) ([]int, int) {
	for at := a.start() + scanned; scanned < len(a.pool) && len(candidates) < window; at, scanned = at+1, scanned+1 {
		if at >= len(a.pool) {
			at -= len(a.pool)
		}
		node := a.pool[at]
		if a.nodes[node].status != up {
			continue
		}
		lack, group := a.nodes[node].room.lacks(a.cpu, a.memory), &a.groups[a.groupOf[node]]
		switch {
		case lack != lacksNothing:
			a.lacking[lack]++
		case group.reason != "":
			group.passedOver++
		default:
			candidates = append(candidates, node)
		}
	}
	return candidates, scanned
}

// start returns the place in the pool at which a search begins.
func (a *attempt) start() int {
	if len(a.pool) <= window {
		return 0
	}
	return a.cursor % len(a.pool)
}

func (a *attempt) takeEmptiest(nodes []int) (node int, rest []int) {
	best := 0
	for i, other := range nodes {
		if a.nodes[other].room.emptiness > a.nodes[nodes[best]].room.emptiness {
			best = i
		}
	}
	node = nodes[best]
	return node, slices.Delete(nodes, best, best+1)
}

// passes asks the filters, unless they have rejected the node's whole group.
func (a *attempt) passes(node int) bool {
	group := &a.groups[a.groupOf[node]]
	if group.reason != "" {
		group.passedOver++
		return false
	}
	objection := a.probe.Objection(node)
	if objection == "" {
		return true
	}
	a.rejected[objection]++
	if !group.asked {
		group.asked, group.reason = true, a.probe.GroupObjection(a.groupOf[node])
	}
	return false
}

// explain words a search that found no node, as the scheduler's event would.
func (a *attempt) explain() string {
	if a.pod.PartOfNode() {
		return "" // It is never shown.
	}
	reasons := maps.Clone(a.outsidePool())
	for reason, count := range a.rejected {
		reasons[reason] += count
	}
	for lack, count := range a.lacking {
		reasons[lackWords[lack]] += count
	}
	for _, group := range a.groups {
		reasons[group.reason] += group.passedOver
	}
	var parts []string
	total := 0
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		if count := reasons[reason]; count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", reason))
			total += count
		}
	}
	if total == 0 {
		return "not placed: no node is left"
	}
	return fmt.Sprintf("not placed: 0/%d nodes are available: %s", total, strings.Join(parts, ", "))
}

// outsidePool counts by reason the nodes that a search does not look at.
func (a *attempt) outsidePool() map[string]int {
	placement := a.probe.Pod().Placement
	if reasons, known := a.excluded[placement]; known {
		return reasons
	}
	reasons, pool := map[string]int{}, a.pool
	for node, n := range a.nodes {
		inPool := len(pool) > 0 && pool[0] == node
		if inPool {
			pool = pool[1:]
		}
		if n.status == lost {
			reasons["node(s) were lost"]++
		} else if n.status == up && !inPool {
			reasons[a.probe.Objection(node)]++
		}
	}
	a.excluded[placement] = reasons
	return reasons
}
