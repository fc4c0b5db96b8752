package goal

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file has what the goals under spec.drain share.

func emptyingWords(figure, idle string) Words {
	return Words{
		Aim: emptyingAim, Figure: figure, UnmetNodes: "Nodes to empty", Unmet: "not emptied", Met: "emptied", Idle: idle,
		Remedies: map[v1alpha1.Reason]string{
			v1alpha1.ReasonNodeWaiting: "wait, or for a node that is only young, lower --min-node-age.",
		},
	}
}

func emptyingAim(s *spec) string {
	goal := s.Drain
	nodes, onto := "empty the nodes"+goal.From.Phrase(" with "), goal.To.Phrase(" onto those with ")
	if goal.Evacuate != nil {
		return nodes + " that are being taken away" + onto
	}
	var limits []string
	for _, resource := range slices.Sorted(maps.Keys(goal.Below)) {
		limits = append(limits, fmt.Sprintf("%s %d%%", resource, goal.Below[resource]))
	}
	if limits != nil {
		nodes += " under " + strings.Join(limits, ", ")
	}
	return fmt.Sprintf("%s%s, and keep %d%% free", nodes, onto, *goal.MinimumBufferPercentage)
}

var notDrained = protection.Refuse(v1alpha1.ReasonNoBenefit, "its node is not being drained")

// selection is the nodes that from and to select.
type selection struct {
	*Request
	from, to []bool
}

func newSelection(b *board.Board, r *Request) (s selection, err error) {
	from, err := matching(b, r.Spec.Drain.From)
	if err != nil {
		return s, fmt.Errorf("spec.drain.from: %w", err)
	}
	to, err := matching(b, r.Spec.Drain.To)
	if err != nil {
		return s, fmt.Errorf("spec.drain.to: %w", err)
	}
	for node := range from {
		from[node] = from[node] && r.Member[node]
	}
	return selection{r, from, to}, nil
}

// emptying is the terms on which nodes are tainted and emptied whole: timers, floor and buffer.
type emptying struct {
	selection
	marks []v1alpha1.DrainMark
	// selected nodes are to be emptied, and young ones may not take pods yet.
	selected, young []bool
	// idle nodes are empty, and will take no pod. An autoscaler is about to remove them.
	idle []bool
	// draining lists the nodes that any request is emptying.
	draining []int
	survival *survival
}

// newEmptying selects the from nodes that no drain has begun on and that wanted accepts, and those under way.
func newEmptying(b *board.Board, r *Request, wanted func(node int) bool) (e emptying, err error) {
	if e.selection, err = newSelection(b, r); err != nil {
		return e, err
	}
	count := len(b.Nodes)
	e.marks, e.selected, e.young = make([]v1alpha1.DrainMark, count), make([]bool, count), make([]bool, count)
	e.idle = make([]bool, count)
	for node, n := range b.Nodes {
		e.marks[node] = v1alpha1.DrainMarkOf(n.Node)
		phase := e.marks[node].Phase
		if phase == v1alpha1.DrainDraining {
			e.draining = append(e.draining, node)
		}
		begun := phase == v1alpha1.DrainDraining || phase == v1alpha1.DrainEmptied
		e.selected[node] = e.from[node] && (e.underway(node) || !begun && wanted(node))
		ready, _ := cluster.ReadySince(n.Node)
		e.young[node] = within(b, ready, r.Spec.Drain.MinTargetReadySeconds)
	}
	e.survival, err = newSurvival(b, r.Spec.Drain.Survive)
	return e, err
}

// removable reports whether an autoscaler would remove a node that is empty.
func removable(b *board.Board, node int) bool {
	return b.Usable(node) && !cluster.NeverRemoved(b.Nodes[node].Node)
}

// aboutToGo reports whether a node is empty, and nothing says that it will stay.
func (e *emptying) aboutToGo(b *board.Board, node int) bool {
	return !b.InUse(node) && removable(b, node) && e.marks[node].NotRemovedFrom == ""
}

// Buffers implements Packer.
func (e *emptying) Buffers(b *board.Board, node int) bool { return e.Open(b, node) && !e.idle[node] }

func marked(marks []bool) (nodes []int) {
	for node, marked := range marks {
		if marked {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func within(b *board.Board, since time.Time, seconds *int32) bool {
	return *seconds > 0 && b.Now.Before(since.Add(time.Duration(*seconds)*time.Second))
}

// underway reports whether this request has tainted a node and is emptying it.
func (e *emptying) underway(node int) bool {
	return e.marks[node].Phase == v1alpha1.DrainDraining && e.marks[node].RequestUID == e.Run.UID
}

// violations puts the drains under way first, since their pods have first claim on the room, then the
// dearest, and then the least loaded.
func (e *emptying) violations(b *board.Board, due func(node int) bool) (violations []Violation) {
	roomIsComing := false
	for node, young := range e.young {
		roomIsComing = roomIsComing || young && e.to[node] && e.Open(b, node)
	}
	for node := range b.Nodes {
		cost := func() float64 { return one(due(node) && !b.Closed(node)) }
		if cost() == 0 {
			continue
		}
		violations = append(violations, Violation{
			Node: node, Cost: cost, Pods: func() []*cluster.Pod { return b.Staying(node) },
			Why: func(*cluster.Pod, int) string {
				return fmt.Sprintf("node being emptied, at cpu %s and memory %s",
					percent(e.Load(b, node, board.CPU)), percent(e.Load(b, node, board.Memory)))
			},
			Shape: &Drain{
				Underway: e.underway(node), Worth: b.HourlyRate(node), Bar: e.inVain(b, node), Wait: e.notYet(b, node),
				RoomIsComing: roomIsComing,
				Survive:      func() *protection.Refusal { return e.survival.check(e.idle) },
				Floor:        func() *protection.Refusal { return e.floor(b, node) },
				Buffer:       func(tenants []*cluster.Pod) *protection.Refusal { return e.buffer(b, node, tenants) },
			},
		})
	}
	slices.SortStableFunc(violations, func(x, y Violation) int {
		return cmp.Or(
			cmp.Compare(one(y.Drain().Underway), one(x.Drain().Underway)), cmp.Compare(b.HourlyRate(y.Node), b.HourlyRate(x.Node)),
			cmp.Compare(b.LoadWith(x.Node, nil), b.LoadWith(y.Node, nil)))
	})
	return violations
}

// price fills in what does not depend on the target, for a pod on a node.
func (e *emptying) price(b *board.Board, node int) Price {
	p := Price{Unfit: "are not where the drain sends pods, or have not been Ready for long enough", Relocates: true, CacheKey: true}
	p.Empties = node != board.Nowhere && e.selected[node]
	switch {
	case !p.Empties:
		p.Stay = notDrained
	case !e.underway(node) || within(b, e.marks[node].Since.Time, e.Spec.Drain.SettleSeconds):
		p.Wait = notDrained
	}
	return p
}

// inVain returns a refusal for a node that was emptied before and not removed. The evictor clears that mark
// once something has changed. A request that is newer than the mark is such a change too.
func (e *emptying) inVain(b *board.Board, node int) *protection.Refusal {
	mark := &e.marks[node]
	if mark.NotRemovedFrom == "" {
		return nil
	}
	if request := b.Snapshot.Request(e.Run.Name); request != nil && mark.Since.Before(&request.CreationTimestamp) {
		return nil
	}
	return protection.Refuse(v1alpha1.ReasonNoBenefit,
		"nothing removed the node when request %s had emptied it, so it is not emptied again until a node joins or leaves, or that request is edited", mark.Request)
}

func (e *emptying) notYet(b *board.Board, node int) *protection.Refusal {
	mark, minAge := &e.marks[node], e.Spec.Drain.MinNodeAgeSeconds
	switch {
	case e.underway(node):
	case mark.Phase == v1alpha1.DrainResting && b.Now.Before(mark.Until.Time):
		return protection.Refuse(v1alpha1.ReasonNodeWaiting, "the node went back into service (%s) and is not drained again until %s",
			mark.Message, mark.Until.UTC().Format(time.RFC3339))
	case within(b, b.Nodes[node].CreationTimestamp.Time, minAge):
		return protection.Refuse(v1alpha1.ReasonNodeWaiting, "the node joined less than %s ago", time.Duration(*minAge)*time.Second)
	case b.Receiving(node):
		return protection.Refuse(v1alpha1.ReasonNodeWaiting, "a pod is being moved onto the node")
	}
	return nil
}

func (e *emptying) floor(b *board.Board, node int) *protection.Refusal {
	keep := e.Spec.Drain.KeepNodes
	if keep == 0 || e.underway(node) {
		return nil
	}
	left := e.inService(b)
	if left < keep {
		return protection.Refuse(v1alpha1.ReasonNodeFloor, "keepNodes is %d, and only %d would stay in service", keep, left)
	}
	return nil
}

// inService counts the from nodes that keepNodes goes by.
func (e *emptying) inService(b *board.Board) (count int32) {
	for node, from := range e.from {
		// A drain taints an idle node in its turn, so that one stays if the floor is reached first.
		if from && b.Usable(node) && (!e.idle[node] || e.selected[node]) {
			count++
		}
	}
	return count
}

// buffer returns a refusal if the nodes that the tenants could use would be left with too little,
// once they hold these pods and those that other drains have yet to move.
func (e *emptying) buffer(b *board.Board, node int, tenants []*cluster.Pod) *protection.Refusal {
	reach := slices.Repeat([]bool{len(tenants) == 0}, len(b.Nodes))
	var seen []*board.Pool
	for _, pod := range tenants {
		if pool := e.Pool(b, pod); !slices.Contains(seen, pool) {
			seen = append(seen, pool)
			for _, other := range pool.Nodes {
				reach[other] = true
			}
		}
	}
	reached := func(other int) bool { return reach[other] && e.Member[other] && !e.idle[other] }
	sum := b.SumOf(b.Everything.Nodes, reached)
	if sum.Empty() {
		return protection.Refuse(v1alpha1.ReasonClusterBuffer, "no schedulable node would be left")
	}
	for _, pod := range tenants {
		sum.Add(b.Asks(pod))
	}
	for _, other := range e.draining {
		for _, pod := range b.Tenants(other) {
			if other != node && slices.ContainsFunc(e.Pool(b, pod).Nodes, reached) {
				sum.Add(b.Asks(pod))
			}
		}
	}
	tightest := slices.MinFunc([]int{board.CPU, board.Memory, board.Pods}, func(x, y int) int { return cmp.Compare(sum.Free(x), sum.Free(y)) })
	if least := *e.Spec.Drain.MinimumBufferPercentage; sum.Free(tightest) < float64(least) {
		return protection.Refuse(v1alpha1.ReasonClusterBuffer, "without the node, %s would be at %.0f%%, and %d%% must stay free",
			[]string{"CPU", "memory", "pod slots"}[tightest], math.Ceil(100-sum.Free(tightest)), least)
	}
	return nil
}
