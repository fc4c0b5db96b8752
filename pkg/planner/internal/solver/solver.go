// Package solver finds the moves that mend a goal's violations. Covering, joint placement, chains and
// pruning are written once here, and know no goal by name.
//
// A Solver has the plan so far. An attempt is a way of searching, a trip is one pod's search for a
// target, and trip.judge is the one definition of a good target.
package solver

import (
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
)

// Problem is one request on a board, among the others that are in force.
type Problem struct {
	Board   *board.Board
	Request *goal.Request
	Rivals  []*goal.Request
	// Steered reports whether a pod's replacement can be brought to a node of our choice.
	Steered func(*cluster.Pod) bool
	// CanSurge reports whether a pod's replacement is asked to start first, and its workload allows that.
	CanSurge func(*cluster.Pod) bool
	// StartFirstRefused, if not empty, is why no pod may start first.
	StartFirstRefused string
	// Made are the run's moves so far, which count towards its limits.
	Made []*v1alpha1.PodMove
}

// Solver makes moves on a Problem's board.
type Solver struct {
	Problem
	// Lookahead is the number of moves after which solving may stop.
	Lookahead int
	// Verdicts has one for each node that a drain selects, in the order they would be drained.
	Verdicts []*Verdict
	// Placements has one for each Pending pod that was tried, in that order.
	Placements []Placement
	// Skipped has the moves of a reviewed plan that do not hold.
	Skipped []Skip

	verdicts map[int]*Verdict // by node
	moves    []Move           // replaced or appended to, never changed
	command  int              // the number of the command being made
	limits   limits
	memory   memory
	budget   budget
}

// Move is one planned move, by node index.
type Move struct {
	Pod      *cluster.Pod
	From, To int
	Order    v1alpha1.Order
	// For is set if the move only clears the way for this pod.
	For *cluster.Pod
	// RoomOn is the node that is cleared, if For is a Pending pod.
	RoomOn int
	// Loss says what spread the move gives up, if any.
	Loss    string
	command int
}

// StartsFirst reports whether the replacement comes while the pod is still there.
func (m Move) StartsFirst() bool { return m.Order == v1alpha1.OrderStartFirst }

// MakesRoom reports whether the move is for the sake of a Pending pod.
func (m Move) MakesRoom() bool { return m.For != nil && m.For.Spec.NodeName == "" }

// Command is moves that are only worth making together: one move, a chain, or a node's drain. They
// are in order, and each passes every check with only the earlier ones made.
type Command struct {
	Moves []Move
	// After lists the earlier commands that free room on one of its targets.
	After []int
}

// New returns a Solver that has made no move. It tells the board which nodes the goal means to empty.
func New(p Problem) *Solver {
	if emptier, empties := p.Request.Goal.(goal.Emptier); empties {
		for _, node := range emptier.Going() {
			p.Board.SetGoing(node, true)
		}
	}
	return &Solver{
		Problem: p, Lookahead: math.MaxInt, verdicts: map[int]*Verdict{},
		limits: newLimits(p), memory: newMemory(p.Board), budget: budget{limit: planWork},
	}
}

// Solve makes the moves, by the method that the shape of the violations calls for.
func (s *Solver) Solve() {
	a, violations := s.attempt(), s.Request.Violations(s.Board)
	if s.Request.Spec.Plan != nil {
		a.makeListed(violations)
		return
	}
	if len(violations) == 0 {
		return
	}
	switch violations[0].Shape.(type) {
	case *goal.Drain:
		if a.Request.Kind.Packs {
			a.pack(violations)
		} else {
			a.drainDearest(violations)
		}
	case goal.Pending:
		a.placePending(violations)
	case goal.Stepwise, goal.Excess:
		a.lowerCost(amongNodes(violations))
	default:
		panic("a goal has listed a violation without a Shape")
	}
}

// lowerCost makes a first plan, improves it, and then tries chains for what is left.
func (a attempt) lowerCost(atFault nodeSet) {
	start := a.Board.Mark()
	troubled := a.settle(atFault)
	if len(a.moves) > 0 && !a.Stopped() {
		a.improve(start, atFault, troubled)
	}
	for !a.Stopped() && a.unblock(a.violations(atFault), a.Request.HelperMoves) > 0 {
		a.settle(atFault)
	}
}

type nodeSet map[int]bool

func amongNodes(violations []goal.Violation) nodeSet {
	nodes := nodeSet{}
	for _, v := range violations {
		nodes[v.Node] = true
	}
	return nodes
}

// violations returns those that the plan may work on. A node sheds load only if it was at fault before
// the plan, because a line that follows the mean shifts a little as pods move between pools.
func (s *Solver) violations(atFault nodeSet) []goal.Violation {
	return slices.DeleteFunc(s.Request.Violations(s.Board), func(v goal.Violation) bool { return v.Excess() != nil && !atFault[v.Node] })
}

// settle goes round until nothing moves, since one move can make room for another or lift a rule. It
// returns the nodes that could not shed the pods first chosen.
func (a attempt) settle(atFault nodeSet) (troubled []int) {
	for before := -1; before < len(a.moves) && !a.Stopped(); {
		before = len(a.moves)
		violations := a.violations(atFault)
		if len(violations) > 0 && violations[0].Excess() != nil {
			troubled = append(troubled, a.coverAll(violations)...)
		} else {
			a.stepAll(violations)
		}
	}
	return troubled
}

// Restart takes back all that Solve has done since a mark.
func (s *Solver) Restart(to board.Mark) {
	s.Board.Rewind(to)
	s.Verdicts, s.Placements, s.Skipped = nil, nil, nil
	clear(s.verdicts)
}

// Stopped reports whether solving has ended, or should, short of the goal.
func (s *Solver) Stopped() bool { return len(s.moves) >= s.Lookahead || s.Board.Sim.Err() != nil }

// Moves returns the moves made, in an order in which they can be carried out.
func (s *Solver) Moves() []Move { return s.moves }

// Commands returns the moves made, grouped.
func (s *Solver) Commands() (commands []Command) {
	vacatedBy := map[int][]int{}
	for i, move := range s.moves {
		if i == 0 || move.command != s.moves[i-1].command {
			commands = append(commands, Command{})
		}
		number := len(commands) - 1
		c := &commands[number]
		c.Moves = append(c.Moves, move)
		for _, earlier := range vacatedBy[move.To] {
			if earlier != number && !slices.Contains(c.After, earlier) {
				c.After = append(c.After, earlier)
			}
		}
		if move.From != move.To {
			vacatedBy[move.From] = append(vacatedBy[move.From], number)
		}
	}
	return commands
}

// make plans a move as part of the present command.
func (s *Solver) make(move Move) {
	move.From, move.command = s.Board.At(move.Pod), s.command
	s.Board.Move(move.Pod, move.To)
	if move.From != board.Nowhere { // A Pending pod costs no eviction.
		s.record(append(s.moves, move), move.Pod, 1)
	}
}

// remake makes the moves of an earlier plan again, on the board that it started from.
func (s *Solver) remake(moves []Move) {
	for _, move := range moves {
		s.command = move.command
		s.make(move)
	}
}

// withdraw takes the moves that are picked out of the plan, from the last back to the given one. Later
// moves may have counted on them.
func (s *Solver) withdraw(first int, picked func(Move) bool) {
	kept := len(s.moves)
	for _, move := range slices.Backward(s.moves[first:]) {
		if picked(move) {
			s.Board.Return(move.Pod)
			s.record(s.moves, move.Pod, -1)
			kept--
		}
	}
	if kept < len(s.moves) {
		s.moves = slices.DeleteFunc(slices.Clone(s.moves), func(move Move) bool { return !s.Board.Away(move.Pod) })
	}
}

// record replaces the list of moves and counts a pod's move, until the board is rewound.
func (s *Solver) record(moves []Move, pod *cluster.Pod, sign int32) {
	before := s.moves
	s.moves = moves
	s.limits.count(pod.Namespace, pod.Spec.NodeName, sign)
	s.Board.OnRewind(func() {
		s.moves = before
		s.limits.count(pod.Namespace, pod.Spec.NodeName, -sign)
	})
}

func (s *Solver) pool(pod *cluster.Pod) *board.Pool {
	return s.Request.Pool(s.Board, s.Board.Next(pod))
}
