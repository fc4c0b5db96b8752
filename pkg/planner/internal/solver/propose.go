package solver

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/binpack"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// This file puts the board into the terms of package binpack, and reads its answer.

// proposal is nodes to empty, and a target for each of their pods. None of it has been checked.
type proposal struct {
	nodes   []int
	targets map[*cluster.Pod]int
}

// choose proposes the nodes to empty, among those that are not to be kept. It leaves the board as it is.
func (a attempt) choose(violations []goal.Violation, kept nodeSet) proposal {
	start := a.Board.Mark()
	defer a.Restart(start)
	// The drains under way are not open to choice, so the rest is chosen as if they had ended.
	a.drainAll(slices.DeleteFunc(slices.Clone(violations), func(v goal.Violation) bool { return !underway(v) }))
	ending := slices.Clone(a.moves)
	protected := func(pod *cluster.Pod) bool { return a.Protected(pod) != nil }
	m := a.model(slices.DeleteFunc(slices.Clone(violations), func(v goal.Violation) bool {
		terms := v.Drain()
		return kept[v.Node] || terms.Underway || terms.Wait != nil || terms.Bar != nil || v.Cost() == 0 ||
			slices.ContainsFunc(a.Board.Tenants(v.Node), protected)
	}))
	proposed := m.read(binpack.Choose(&m.Problem))
	for _, move := range ending {
		proposed.targets[move.Pod] = move.To
	}
	return proposed
}

// fit proposes targets for the pods of nodes that have been chosen.
func (a attempt) fit(chosen []goal.Violation) proposal {
	m, emptied := a.model(chosen), make([]bool, len(a.Board.Nodes))
	for _, v := range chosen {
		emptied[v.Node] = true
	}
	return m.read(binpack.Fit(&m.Problem, emptied))
}

// model has a bin for each node, and an item for each pod of the nodes that may be emptied.
type model struct {
	binpack.Problem
	pods   [][]*cluster.Pod // as the items of each bin
	pools  map[*board.Pool]int
	groups map[types.UID]int
}

func (s *Solver) model(candidates []goal.Violation) *model {
	b, packer := s.Board, s.Request.Goal.(goal.Packer)
	m := &model{pods: make([][]*cluster.Pod, len(b.Nodes)), pools: map[*board.Pool]int{}, groups: map[types.UID]int{}}
	m.Bins, m.MostEmptied = make([]binpack.Bin, len(b.Nodes)), packer.Dispensable(b)
	m.Buffer = float64(*s.Request.Spec.Drain.MinimumBufferPercentage) / 100
	for node := range b.Nodes {
		bin := &m.Bins[node]
		bin.Used = b.Taken(node)[:b.Requested]
		if packer.Buffers(b, node) {
			bin.Size = b.Allocatable(node)[:b.Requested]
		}
		if packer.Takes(b, node) {
			bin.Limit = s.limit(node)
		}
	}
	for _, v := range s.Request.Violations(b) {
		m.Bins[v.Node].Later = v.Drain().Worth
	}
	for _, v := range candidates {
		bin := &m.Bins[v.Node]
		bin.Worth, m.pods[v.Node] = v.Drain().Worth, b.Tenants(v.Node)
		for _, pod := range m.pods[v.Node] {
			bin.Items = append(bin.Items, binpack.Item{Size: b.Asks(pod)[:b.Requested], Pool: m.pool(s.pool(pod)), Group: m.group(s, pod)})
		}
	}
	return m
}

// limit returns the most that a node in use may hold under the lines of the requests that bind this one.
func (s *Solver) limit(node int) []int64 {
	b := s.Board
	limit := slices.Clone(b.Allocatable(node)[:b.Requested])
	for _, rival := range s.Rivals {
		if !rival.Kind.HasLine || rival.Rank > s.Request.Rank || !rival.Member[node] {
			continue
		}
		residents := b.Residents(node)
		i := slices.IndexFunc(residents, func(pod *cluster.Pod) bool { return !pod.PartOfNode() })
		if i < 0 {
			continue
		}
		for r, most := range rival.Price(b, residents[i]).Limit(node)[:b.Requested] {
			limit[r] = min(limit[r], most)
		}
	}
	return limit
}

func (m *model) pool(pool *board.Pool) int {
	number, known := m.pools[pool]
	if !known {
		number = len(m.Pools)
		m.pools[pool], m.Pools = number, append(m.Pools, pool.Nodes)
	}
	return number
}

func (m *model) group(s *Solver, pod *cluster.Pod) int {
	b, controller := s.Board, pod.ControllerUID()
	if number, known := m.groups[controller]; known {
		return number
	}
	group := binpack.Group{Apart: len(pod.Info.RequiredAntiAffinityTerms) > 0 && b.Rules(pod).RepelsByNode()}
	for _, sibling := range b.Snapshot.Workload(controller).Pods {
		if node := b.At(sibling); node != board.Nowhere {
			group.Bins = append(group.Bins, node)
			group.Split = group.Split || node != group.Bins[0]
		}
	}
	group.Split = group.Split && !s.Request.Allows(v1alpha1.ReasonSpread)
	m.groups[controller], m.Groups = len(m.Groups), append(m.Groups, group)
	return m.groups[controller]
}

func (m *model) read(packing binpack.Packing) proposal {
	proposed := proposal{targets: map[*cluster.Pod]int{}}
	for node, targets := range packing.Targets {
		if targets != nil {
			proposed.nodes = append(proposed.nodes, node)
		}
		for i, to := range targets {
			proposed.targets[m.pods[node][i]] = to
		}
	}
	return proposed
}
