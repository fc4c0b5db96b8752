package planner

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// Every board tracks these resources first, in this order.
const (
	cpu = iota
	memory
	pods
	basics
)

// setting is what stays the same while a plan is made.
type setting struct {
	Input
	spec      *v1alpha1.RebalanceRequestSpec
	run       v1alpha1.RunReference
	guard     *protection.Guard
	resources []corev1.ResourceName

	nodes       []*cluster.Node
	member      []bool // within the request's nodeSelector
	allocatable table

	// lookahead is the number of moves after which planning may stop.
	lookahead int
	// vacating is true while a pod that this run evicted is still on its node.
	vacating bool

	refusals map[*cluster.Pod]*protection.Refusal
	scratch  []ranked
	// work is a measure of the time spent, in nodes looked at, that does not depend on the machine.
	work int
}

// board is the cluster with the moves planned so far. It does the arithmetic, so that the scheduler
// framework need only be asked about the nodes that would do.
type board struct {
	*setting
	sim *simulator.Simulator
	// taken is the room in use on each node. settled leaves out the pods on their way off it, which
	// take room but are no part of its excess. Both count the pods on their way to it.
	taken, settled table
	usable, open   []bool // could take pods; may take them from this request
	leaving        map[*cluster.Pod]bool
	arrivals       []arrival
	incoming       map[int][]*cluster.Pod // by node: the pods of planned and open moves

	moves  []step
	limits limits
}

// step is a planned move, by node index.
type step struct {
	pod      *cluster.Pod
	from, to int
}

// arrival is the replacement of an open move. Its pod is nil once the evicted pod is gone.
type arrival struct {
	pod  *cluster.Pod
	move *v1alpha1.PodMove
	node int
}

// table has a row for each node and a column for each resource.
type table struct {
	cells []int64
	width int
}

func (t table) row(node int) []int64 { return t.cells[node*t.width : (node+1)*t.width] }
func (t table) clone() table         { return table{slices.Clone(t.cells), t.width} }

func (t table) add(node int, amounts []int64, sign int64) {
	for r, amount := range amounts {
		t.cells[node*t.width+r] += sign * amount
	}
}

func newBoard(ctx context.Context, in Input, ignore func(*v1alpha1.PodMove) bool) (*board, error) {
	s, err := newSetting(in)
	if err != nil {
		return nil, err
	}
	b := &board{
		setting: s, sim: simulator.New(ctx, in.Snapshot, in.Profiles), taken: s.allocatable.clone(),
		usable: make([]bool, len(s.nodes)), open: make([]bool, len(s.nodes)),
		leaving: map[*cluster.Pod]bool{}, incoming: map[int][]*cluster.Pod{}, limits: newLimits(s, ignore),
	}
	for i, node := range b.nodes {
		b.usable[i] = cluster.Usable(node.Node)
		b.open[i] = b.member[i] && b.usable[i]
		for r, name := range b.resources {
			b.taken.row(i)[r] = load.Used(node.Info, name)
		}
	}
	b.settled = b.taken.clone()
	for _, node := range b.nodes {
		for _, pod := range node.Terminating {
			b.leave(pod)
		}
	}
	for _, move := range in.Snapshot.OpenMoves {
		if ignore == nil || !ignore(move) {
			b.follow(move)
		}
	}
	return b, nil
}

func newSetting(in Input) (s *setting, err error) {
	s = &setting{
		Input: in, nodes: in.Snapshot.Nodes, lookahead: math.MaxInt,
		refusals: map[*cluster.Pod]*protection.Refusal{},
	}
	spec := &v1alpha1.RebalanceRequestSpec{PodScope: v1alpha1.ScopeAll, MinPodAgeSeconds: new(int32(0)), CooldownSeconds: new(int32(0))}
	if in.Request != nil {
		spec, s.run = &in.Request.Spec, v1alpha1.RunReference{Name: in.Request.Name, UID: in.Request.UID, Run: in.Run}
	}
	s.spec = spec.WithDefaults()
	if s.guard, err = protection.NewGuard(in.Snapshot, in.Profiles, s.spec, s.run, in.Now); err != nil {
		return nil, err
	}
	if s.member, err = s.matching(s.spec.NodeSelector); err != nil {
		return nil, fmt.Errorf("spec.nodeSelector: %w", err)
	}
	s.resources = s.trackedResources()
	s.allocatable = table{make([]int64, len(s.nodes)*len(s.resources)), len(s.resources)}
	for i, node := range s.nodes {
		for r, name := range s.resources {
			s.allocatable.row(i)[r] = load.Allocatable(node.Info, name)
		}
	}
	s.vacating = slices.ContainsFunc(in.Snapshot.Moves, func(m *v1alpha1.PodMove) bool {
		return m.MadeBy(s.run) && m.Status.EvictedAt != nil && in.Snapshot.SubjectOf(m) != nil
	})
	return s, nil
}

func (s *setting) matching(selector *v1alpha1.Selector) ([]bool, error) {
	compiled, err := selector.Compile()
	if err != nil {
		return nil, err
	}
	matches := make([]bool, len(s.nodes))
	for i, node := range s.nodes {
		matches[i] = compiled.Matches(labels.Set(node.Labels))
	}
	return matches, nil
}

// trackedResources adds to the basics whatever a threshold that matters here names.
func (s *setting) trackedResources() []corev1.ResourceName {
	var thresholds []v1alpha1.Thresholds
	if l := s.spec.Load; l != nil {
		thresholds = append(thresholds, l.High, l.Low)
	}
	if d := s.spec.Drain; d != nil {
		thresholds = append(thresholds, d.Below)
		for _, request := range s.loadRequests() {
			thresholds = append(thresholds, request.Spec.Load.High)
		}
	}
	basic, named := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}, sets.New[corev1.ResourceName]()
	for _, t := range thresholds {
		for name := range t {
			named.Insert(corev1.ResourceName(name))
		}
	}
	return append(basic, sets.List(named.Delete(basic...))...)
}

func (s *setting) loadRequests() []*v1alpha1.RebalanceRequest {
	return slices.DeleteFunc(slices.Clone(s.Snapshot.Requests), func(r *v1alpha1.RebalanceRequest) bool { return r.Spec.Load == nil || !r.InForce() })
}

// asks returns a pod's row.
func (s *setting) asks(pod *cluster.Pod) []int64 {
	row := make([]int64, len(s.resources))
	for r, name := range s.resources {
		row[r] = load.Asked(pod.Requests, name)
	}
	return row
}

func (s *setting) protected(pod *cluster.Pod) *protection.Refusal {
	refusal, known := s.refusals[pod]
	if !known {
		refusal = s.guard.Check(pod)
		s.refusals[pod] = refusal
	}
	return refusal
}

func (b *board) position() *board { return b }

// moved is for the goals that keep no count of their own.
func (*board) moved(_, _ int) {}

func (b *board) fork() *board {
	f := *b
	f.sim, f.taken, f.settled = b.sim.Fork(), b.taken.clone(), b.settled.clone()
	f.usable, f.open, f.incoming = slices.Clone(b.usable), slices.Clone(b.open), maps.Clone(b.incoming)
	f.leaving, f.arrivals, f.moves, f.limits = maps.Clone(b.leaving), slices.Clone(b.arrivals), slices.Clone(b.moves), b.limits.clone()
	return &f
}

// follow puts an open move on the board: its pod is leaving, and its replacement counts on the
// target until it has a node of its own.
func (b *board) follow(move *v1alpha1.PodMove) {
	subject := b.Snapshot.SubjectOf(move)
	if subject != nil && b.Snapshot.Node(subject.Spec.NodeName) != nil {
		b.leave(subject)
	}
	target, exists := b.sim.Index(move.Spec.TargetNode)
	if replacement := b.Snapshot.ReplacementOf(move); !exists || replacement != nil && replacement.Spec.NodeName != "" {
		return
	}
	b.arrivals = append(b.arrivals, arrival{subject, move, target})
	if subject == nil {
		subject = cluster.NewPod(cluster.StandIn(move))
	}
	b.expect(subject, target)
}

func (b *board) leave(pod *cluster.Pod) {
	if !b.leaving[pod] {
		b.leaving[pod] = true
		b.settled.add(b.sim.Where(pod), b.asks(pod), -1)
	}
}

func (b *board) expect(pod *cluster.Pod, node int) {
	b.sim.Expect(pod.Pod, node)
	b.incoming[node] = append(slices.Clip(b.incoming[node]), pod)
	b.taken.add(node, b.asks(pod), 1)
	b.settled.add(node, b.asks(pod), 1)
}

// staying returns the pods that were on a node, are not on their way off it and have no move planned.
func (b *board) staying(node int) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(b.nodes[node].Pods), func(pod *cluster.Pod) bool { return b.leaving[pod] })
}

// move plans a move, as if it were carried out to its end.
func (b *board) move(pod *cluster.Pod, to int) {
	s := step{pod, b.sim.Where(pod), to}
	b.shift(pod, s.from, to)
	b.leaving[pod] = true
	b.limits.count(pod.Namespace, pod.Spec.NodeName, 1)
	b.moves, b.incoming[to] = append(b.moves, s), append(slices.Clip(b.incoming[to]), pod) // Clip: forks share these lists.
}

// rewind takes back all but the first n moves.
func (b *board) rewind(n int) {
	for _, s := range slices.Backward(b.moves[n:]) {
		b.shift(s.pod, s.to, s.from)
		delete(b.leaving, s.pod)
		b.incoming[s.to] = b.incoming[s.to][:len(b.incoming[s.to])-1]
		b.limits.count(s.pod.Namespace, s.pod.Spec.NodeName, -1)
	}
	b.moves = b.moves[:n]
}

func (b *board) shift(pod *cluster.Pod, from, to int) {
	asks := b.asks(pod)
	b.sim.Move(pod, to)
	for _, t := range []table{b.taken, b.settled} {
		t.add(from, asks, -1)
		t.add(to, asks, 1)
	}
}

// done reports whether planning should stop short of the goal.
func (b *board) done() bool { return len(b.moves) >= b.lookahead || b.sim.Err() != nil }

func (b *board) plannedMoves() []Move {
	moves := make([]Move, len(b.moves))
	for i, s := range b.moves {
		moves[i] = Move{Pod: s.pod, To: b.nodes[s.to].Name}
	}
	return moves
}

// loadWith returns a node's overall load once asks are added to it.
func (b *board) loadWith(node int, asks []int64) float64 {
	var overall load.Overall
	taken, allocatable := b.taken.row(node), b.allocatable.row(node)
	for r := range basics {
		overall.Add(load.Share(taken[r]+asks[r], allocatable[r]))
	}
	return overall.Value()
}

// under reports whether a node's load, as a table has it, is under every threshold.
func (b *board) under(t table, node int, thresholds v1alpha1.Thresholds) bool {
	for r, name := range b.resources {
		if percent, ok := thresholds[string(name)]; ok && b.allocatable.row(node)[r] > 0 && 100*t.row(node)[r] >= int64(percent)*b.allocatable.row(node)[r] {
			return false
		}
	}
	return true
}
