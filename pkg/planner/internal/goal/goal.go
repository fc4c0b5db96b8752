// Package goal says what each kind of request is for. A goal lists its violations and prices a move.
// It searches nothing: package solver does that for all of them.
package goal

import (
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Goal judges a board as it stands, and never changes it.
type Goal interface {
	// Violations lists what is not as the goal wants it, the most urgent first.
	Violations(*board.Board) []Violation
	// Price says what moving a pod, which may be any pod, would do. It holds until the board changes.
	Price(*board.Board, *cluster.Pod) Price
}

// Caveated is a Goal that may have to judge by less than it needs.
type Caveated interface {
	// Caveats says what the goal had to assume.
	Caveats(*board.Board) []string
}

// Emptier is a Goal that empties nodes whole.
type Emptier interface {
	// Going lists the nodes that it takes to be on their way out, before anything is planned.
	Going() []int
}

// Packer is an Emptier that leaves it to the solver which of its nodes go.
type Packer interface {
	Emptier
	// Takes reports whether a node may take pods, and Buffers whether its room counts towards the buffer.
	Takes(b *board.Board, node int) bool
	Buffers(b *board.Board, node int) bool
	// Dispensable returns how many nodes may go.
	Dispensable(*board.Board) int
}

type spec = v1alpha1.RebalanceRequestSpec

// Never is the order of a node that a goal does not accept.
var Never = math.Inf(1)

// Epsilon is the largest change in cost that is only rounding.
const Epsilon = 1e-9

// Price is what a goal makes of moving one pod.
type Price struct {
	// Change returns what the move to a node adds to the goal's cost. Other goals go by this alone.
	Change func(to int) float64
	// Stay is why taking the pod off its node cannot lower the cost.
	Stay *protection.Refusal
	// Relief, if the goal gives it, puts the pod ahead of others that could mend the same violation.
	Relief float64
	// Wait is why a move that is planned may not start yet.
	Wait *protection.Refusal
	// Order ranks the targets of the goal's own moves, the lowest first, or is Never. Among equals the
	// pod's preferences decide. Without it, targets are ranked by Change.
	Order func(to int) float64
	// Unfit completes "3 node(s) ..." for those that Order rules out.
	Unfit string
	// Limit is set if Order rules nodes out by their load alone. It returns the most that a node may hold.
	Limit func(node int) []int64
	// CacheKey, if set, is equal for the pods that Order treats alike, given equal requests and pools.
	// For one key, whether Order accepts a node may change only when that node does.
	CacheKey any
	// Tight prefers the fullest target to the emptiest.
	Tight bool
	// Overrides is true if the move is worth a loss of spread.
	Overrides bool
	// Relocates is true if a workload that was in one place when the run began may end in one again.
	Relocates bool
	// Empties is true if all the pods on its node are to leave.
	Empties bool
	// CanWait is true if an urgent move can afford to wait for the end of a rollout.
	CanWait bool
	// InPlace is true if a replacement on the pod's own node serves the goal too. That is the last resort.
	InPlace bool
}

// Rank returns the order of a target for a move that must lower the cost.
func (p *Price) Rank(to int) float64 {
	if p.Order != nil {
		return p.Order(to)
	}
	if change := p.Change(to); change < -Epsilon {
		return change
	}
	return Never
}

// Tolerates reports whether a move that only clears the way for another may end on a node.
func (p *Price) Tolerates(to int) bool {
	return p.Change(to) <= Epsilon && (p.Order == nil || p.Order(to) != Never)
}

// staying returns a Violation's Pods for a fixed list.
func staying(b *board.Board, pods ...*cluster.Pod) func() []*cluster.Pod {
	return func() []*cluster.Pod { return slices.DeleteFunc(slices.Clone(pods), b.Away) }
}

// onlyIf is the Order of a goal to which all the targets that it accepts are alike.
func onlyIf(accepted bool) float64 {
	if accepted {
		return 0
	}
	return Never
}

func nothing(int) float64 { return 0 }

func one(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

var byHandKind = &Kind{
	Name: v1alpha1.GoalNone, Subject: Nodes, build: func(*board.Board, *Request) (Goal, error) { return byHand{}, nil },
	Words: Words{
		Aim:        func(*spec) string { return "the listed moves, for their own sake" },
		UnmetNodes: "Nodes at fault", Idle: "None of the listed moves is left.",
	},
}

// byHand is the goal of a move that somebody wrote: any other node will do, and there is nothing to plan.
type byHand struct{}

func (byHand) Violations(*board.Board) []Violation { return nil }

func (byHand) Price(*board.Board, *cluster.Pod) Price {
	return Price{Change: func(int) float64 { return -1 }, Overrides: true}
}
