package goal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/boot"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

var makeRoomKind = &Kind{
	Name: v1alpha1.GoalMakeRoom, build: newMakeRoom, Subject: PendingPods,
	Words: Words{
		Aim: func(s *spec) string {
			return fmt.Sprintf("room for each pod that has been Pending for %s, in at most %s",
				time.Duration(*s.MakeRoom.PendingSeconds)*time.Second, plural(*s.MakeRoom.MaxMovesPerPod, "move"))
		},
		Figure: "Pending pods", Met: "makes room", Idle: "No pod has been unschedulable for that long.",
		Remedies: map[v1alpha1.Reason]string{v1alpha1.ReasonMoveLimit: "raise --max-moves-per-pod, --max-moves, or the request's limits."},
	},
}

// makeRoom gets Pending pods a node. Its cost is those pods. Any other pod moves only to clear the way.
type makeRoom struct {
	*Request
	// awaited has the pods that a node which is still starting will take.
	awaited map[*cluster.Pod]string
}

func newMakeRoom(b *board.Board, r *Request) (Goal, error) {
	g := &makeRoom{r, map[*cluster.Pod]string{}}
	r.HelperMoves = int(*r.Spec.MakeRoom.MaxMovesPerPod)
	waiting := g.waiting(b)
	for node, n := range b.Nodes {
		if len(waiting) == 0 || !boot.UnderWay(n.Node, b.Now) {
			continue
		}
		started, free := boot.Afterwards(n.Node), promised(b, node)
		for _, pod := range waiting {
			left := slices.Clone(free)
			for r := range left {
				left[r] -= b.Asks(pod)[r]
			}
			if g.awaited[pod] == "" && slices.Min(left) >= 0 && board.Admits(started, pod) {
				g.awaited[pod], free = n.Name, left
			}
		}
	}
	return g, nil
}

// promised returns the room that a starting node will have. A device plugin reports its resource
// late, so for those the node is taken to be like the others of its instance type.
func promised(b *board.Board, node int) []int64 {
	free, kinds := slices.Clone(b.Allocatable(node)[:b.Requested]), b.Topology(corev1.LabelInstanceTypeStable)
	for r := range free {
		for other := 0; free[r] == 0 && other < len(b.Nodes); other++ {
			if kinds.Together(node, other) {
				free[r] = b.Allocatable(other)[r]
			}
		}
		free[r] -= b.Taken(node)[r]
	}
	return free
}

// waiting returns the pods that have been unschedulable for long enough and have no place on the board:
// the highest priority first, then those that room is held for, then the longest waiting.
func (g *makeRoom) waiting(b *board.Board) (pods []*cluster.Pod) {
	replacements := map[*cluster.Pod]bool{}
	for _, move := range b.Snapshot.OpenMoves {
		replacements[b.Snapshot.ReplacementOf(move)] = true
	}
	since := map[*cluster.Pod]time.Time{}
	for _, pod := range b.Snapshot.Pending {
		at, unschedulable := room.UnschedulableSince(pod)
		if unschedulable && !within(b, at, g.Spec.MakeRoom.PendingSeconds) && !b.Away(pod) && !replacements[pod] {
			pods, since[pod] = append(pods, pod), at
		}
	}
	slices.SortStableFunc(pods, func(x, y *cluster.Pod) int {
		return cmp.Or(
			cmp.Compare(y.Priority(), x.Priority()),
			cmp.Compare(one(b.HeldFor(x) == board.Nowhere), one(b.HeldFor(y) == board.Nowhere)), since[x].Compare(since[y]))
	})
	return pods
}

func (g *makeRoom) Violations(b *board.Board) (violations []Violation) {
	for _, pod := range g.waiting(b) {
		violations = append(violations, Violation{
			Shape: Pending{pod}, Node: board.Nowhere, Rule: "Pending", Pods: staying(b, pod),
			Cost: func() float64 { return one(!b.Away(pod)) },
		})
	}
	return violations
}

var notInTheWay = protection.Refuse(v1alpha1.ReasonNoBenefit, "no Pending pod needs its room")

func (g *makeRoom) Price(b *board.Board, pod *cluster.Pod) Price {
	if b.At(pod) != board.Nowhere {
		return Price{Stay: notInTheWay, Change: nothing, Order: nothing}
	}
	held := b.HeldFor(pod)
	order, ordered := b.Snapshot.NodeOrders[pod.UID]
	p := Price{
		Stay: g.Guard.CheckPending(pod), Tight: true, Change: func(int) float64 { return -1 },
		Order: func(to int) float64 { return one(to != held) },
	}
	nominated := pod.Status.NominatedNodeName
	switch {
	case p.Stay != nil, held != board.Nowhere:
	case nominated != "":
		p.Stay = protection.Refuse(v1alpha1.ReasonNoBenefit, "it has been promised room on %s already", nominated)
	case g.awaited[pod] != "":
		p.Stay = protection.Refuse(v1alpha1.ReasonNodeWaiting, "node %s is starting, and will have room for it", g.awaited[pod])
	case ordered && b.Now.Before(order.At.Add(boot.Timeout)):
		p.Stay = protection.Refuse(v1alpha1.ReasonNodeWaiting, "%s has ordered a node for it", order.By)
	}
	return p
}
