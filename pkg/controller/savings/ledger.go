package savings

import (
	"math"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/boot"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
)

// boughtFor is how long before a drain one of its targets may have joined, and be taken to have come for its pods.
const boughtFor = time.Hour

// ledger updates one request's record. Nobody can tell why a node joins, so it errs low: any node that
// joins takes the place of as much CPU as it brings. A cluster that shrinks each night and grows each
// morning therefore saves only during the night.
type ledger struct {
	*v1alpha1.RealizedSavings
	snapshot *cluster.Snapshot
	request  *v1alpha1.RebalanceRequest
	prices   price.Lookup
	now      time.Time
	// successors are those of every request.
	successors sets.Set[types.UID]
}

// update returns the new record, which is nil for a request that has emptied no node.
func (l *ledger) update() *v1alpha1.RealizedSavings {
	before := l.request.Status.RealizedSavings
	if before == nil {
		before = &v1alpha1.RealizedSavings{}
	}
	l.RealizedSavings = before.DeepCopy()
	l.followEmptied()
	l.addEmptied()
	l.Successors = slices.DeleteFunc(l.Successors, func(s v1alpha1.SuccessorNode) bool { return l.node(s.Node, s.UID) == nil })
	l.addSuccessors()
	if l.RemovedNodes == 0 && len(l.Emptied) == 0 {
		return nil
	}
	stale := v1alpha1.Amount(l.Hourly) != 0 && l.now.Sub(l.AsOf.Time) >= refresh
	if stale || !equality.Semantic.DeepEqual(l.RealizedSavings, before) {
		l.addUp()
	}
	return l.RealizedSavings
}

// node returns nil if the node has gone, even if another has its name.
func (l *ledger) node(name string, uid types.UID) *cluster.Node {
	node := l.snapshot.Node(name)
	if node == nil || node.UID != uid {
		return nil
	}
	return node
}

// followEmptied counts the nodes that have gone, and forgets those that are in use again.
func (l *ledger) followEmptied() {
	var left []v1alpha1.EmptiedNode
	for _, emptied := range l.Emptied {
		node := l.node(emptied.Node, emptied.UID)
		if node == nil {
			l.countRemoved(emptied.Capacity)
		} else if l.vacated(node) {
			left = append(left, emptied)
		}
	}
	l.Emptied = left
}

func (l *ledger) countRemoved(gone v1alpha1.Capacity) {
	l.RemovedNodes++
	if gone.Hourly == "" {
		l.UnpricedNodes++
	}
	if l.Unreplaced == nil {
		l.Unreplaced = &v1alpha1.Capacity{Since: gone.Since}
	}
	l.Unreplaced.MilliCPU += gone.MilliCPU
	l.Unreplaced.Hourly = exact(v1alpha1.Amount(l.Unreplaced.Hourly) + v1alpha1.Amount(gone.Hourly))
}

// addEmptied notes a node as soon as its last pods have moves, since Karpenter may remove it the moment that they
// have left. A node that was empty anyway is no saving of the request's.
func (l *ledger) addEmptied() {
	for _, node := range drain.NodesOf(l.snapshot, l.request, v1alpha1.DrainDraining, v1alpha1.DrainEmptied) {
		if slices.ContainsFunc(l.Emptied, func(e v1alpha1.EmptiedNode) bool { return e.UID == node.UID }) {
			continue
		}
		moves := l.movesOff(node)
		if len(moves) == 0 || !l.vacated(node) {
			continue
		}
		capacity := v1alpha1.Capacity{MilliCPU: node.Status.Allocatable.Cpu().MilliValue(), Since: l.replaceableSince(node, moves)}
		if hourly, known := price.Of(node.Node, l.prices); known {
			capacity.Hourly = exact(hourly)
		}
		l.Emptied = append(l.Emptied, v1alpha1.EmptiedNode{Node: node.Name, UID: node.UID, Capacity: capacity})
	}
}

// movesOff returns the request's moves that have taken a pod off a node, or are about to.
func (l *ledger) movesOff(node *cluster.Node) (moves []*v1alpha1.PodMove) {
	for _, move := range l.snapshot.Moves {
		status := &move.Status
		if status.Request.UID == l.request.UID && status.Subject.Node == node.Name && (move.Open() || status.EvictedAt != nil) {
			moves = append(moves, move)
		}
	}
	return moves
}

// vacated reports whether every pod that is not part of a node has left it, or is on its way.
func (l *ledger) vacated(node *cluster.Node) bool {
	return !slices.ContainsFunc(node.Pods, func(pod *cluster.Pod) bool {
		return !pod.PartOfNode() && pod.DeletionTimestamp == nil && l.snapshot.OpenMoveOf(pod) == nil
	})
}

// replaceableSince returns when the drain began or, if earlier, when a node joined for its pods, as a spot node
// does before an on-demand one is drained. A target that came up together with the node is not such a one.
func (l *ledger) replaceableSince(node *cluster.Node, moves []*v1alpha1.PodMove) metav1.Time {
	began := v1alpha1.DrainMarkOf(node.Node).Since
	since := began
	for _, move := range moves {
		target := l.snapshot.Node(move.Spec.TargetNode)
		if target == nil {
			continue
		}
		joined := target.CreationTimestamp
		if joined.Before(&since) && began.Sub(joined.Time) <= boughtFor && joined.Sub(node.CreationTimestamp.Time) > boot.Timeout {
			since = joined
		}
	}
	return since
}

// addSuccessors gives the unreplaced capacity to the nodes that have joined, the earliest first.
func (l *ledger) addSuccessors() {
	if l.Unreplaced == nil {
		return
	}
	joined := slices.DeleteFunc(slices.Clone(l.snapshot.Nodes), func(node *cluster.Node) bool {
		return node.CreationTimestamp.Before(&l.Unreplaced.Since) || l.successors.Has(node.UID)
	})
	slices.SortStableFunc(joined, func(a, b *cluster.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, node := range joined {
		if l.Unreplaced != nil && !node.Status.Allocatable.Cpu().IsZero() {
			l.countJoined(node)
		}
	}
}

func (l *ledger) countJoined(node *cluster.Node) {
	gone, cpu := l.Unreplaced, node.Status.Allocatable.Cpu().MilliValue()
	replaced := v1alpha1.Amount(gone.Hourly) * min(float64(cpu)/float64(max(gone.MilliCPU, 1)), 1)
	gone.MilliCPU -= cpu
	gone.Hourly = exact(v1alpha1.Amount(gone.Hourly) - replaced)
	if gone.MilliCPU <= 0 {
		l.Unreplaced = nil
	}
	hourly, known := price.Of(node.Node, l.prices)
	if !known {
		hourly = replaced
		l.UnpricedNodes++
	}
	l.JoinedNodes++
	l.Successors = append(l.Successors, v1alpha1.SuccessorNode{Node: node.Name, UID: node.UID, Saves: exact(replaced - hourly)})
	l.successors.Insert(node.UID)
}

// addUp brings the total up to now at the old rate, and then sets the new one.
func (l *ledger) addUp() {
	l.Total, l.AsOf = exact(l.TotalAt(l.now)), metav1.NewTime(l.now)
	var hourly float64
	if l.Unreplaced != nil {
		hourly = v1alpha1.Amount(l.Unreplaced.Hourly)
	}
	for _, successor := range l.Successors {
		hourly += v1alpha1.Amount(successor.Saves)
	}
	l.Hourly, l.Monthly = price.Format(rounded(hourly, 1e4)), price.Format(rounded(hourly*price.HoursPerMonth, 100))
}

// exact writes an amount that further sums are made from.
func exact(amount float64) string { return strconv.FormatFloat(rounded(amount, 1e6), 'f', -1, 64) }

// rounded rounds to so many parts of a unit, and never returns a negative zero.
func rounded(amount, parts float64) float64 {
	whole := math.Round(amount * parts)
	if whole == 0 {
		return 0
	}
	return whole / parts
}
