package solver

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// Verdict says whether a node can be emptied.
type Verdict struct {
	Node int
	// Refusal is nil if it can. Culprit is the pod to blame, if there is one.
	Refusal *protection.Refusal
	Culprit *cluster.Pod
	// Temporary is true if time alone may lift the refusal.
	Temporary bool
}

// VerdictOn returns the verdict on a node, or nil.
func (s *Solver) VerdictOn(node int) *Verdict { return s.verdicts[node] }

// drainDearest empties the nodes in the goal's order, which with prices is the dearest first. If that
// leaves some, it also tries them by price for the room that they need, and keeps whichever saves more.
func (a attempt) drainDearest(violations []goal.Violation) {
	b, start := a.Board, a.Board.Mark()
	thrifty := slices.Clone(violations)
	value := func(v goal.Violation) float64 {
		if v.Drain().Underway {
			return goal.Never
		}
		return b.HourlyRate(v.Node) / max(b.Size(b.Settled(v.Node)), goal.Epsilon)
	}
	slices.SortStableFunc(thrifty, func(x, y goal.Violation) int { return cmp.Compare(value(y), value(x)) })
	same, all := slices.EqualFunc(violations, thrifty, func(x, y goal.Violation) bool { return x.Node == y.Node }), 0.0
	for _, v := range violations {
		all += b.HourlyRate(v.Node)
	}
	a.drainAll(violations)
	first := a.outcome(violations)
	if same || a.Stopped() || first.worth > all-goal.Epsilon {
		return
	}
	a.Restart(start)
	a.drainAll(thrifty)
	if a.worth(violations) <= first.worth+goal.Epsilon {
		a.restore(start, first)
	}
}

// outcome is a plan that has been set aside while another is tried.
type outcome struct {
	verdicts []*Verdict
	moves    []Move
	worth    float64
}

func (s *Solver) outcome(violations []goal.Violation) *outcome {
	return &outcome{slices.Clone(s.Verdicts), slices.Clone(s.moves), s.worth(violations)}
}

// worth returns that of the nodes that can be emptied.
func (s *Solver) worth(violations []goal.Violation) (sum float64) {
	for _, v := range violations {
		if s.Board.Closed(v.Node) {
			sum += v.Drain().Worth
		}
	}
	return sum
}

// restore goes back to the mark that an outcome started from, and makes its moves again.
func (s *Solver) restore(start board.Mark, o *outcome) {
	s.Restart(start)
	s.Verdicts = o.verdicts
	for _, v := range o.verdicts {
		s.verdicts[v.Node] = v
		if v.Refusal == nil {
			s.Board.Close(v.Node)
		}
	}
	s.remake(o.moves)
}

// drainAll empties nodes one after another, each whole or not at all.
func (a attempt) drainAll(violations []goal.Violation) {
	for _, v := range violations {
		if v.Drain().Discouraged {
			a.Board.Discourage(v.Node)
		}
	}
	violations = slices.Clone(violations)
	// One node's moves can lift the rules that kept another's pods from a place, so go round again.
	for before := -1; before < len(a.moves); violations = slices.DeleteFunc(violations, a.decided) {
		before = len(a.moves)
		for _, v := range violations {
			if a.Stopped() && !v.Drain().Underway {
				return
			}
			if v.Cost() > 0 {
				a.decide(v, nil)
			}
			a.keepIfStuck(v)
		}
	}
	// A node that could not be emptied may have taken pods since, and be wanted as it is.
	due := amongNodes(a.Request.Violations(a.Board))
	a.Verdicts = slices.DeleteFunc(a.Verdicts, func(v *Verdict) bool {
		if v.Refusal != nil && !due[v.Node] {
			delete(a.verdicts, v.Node)
		}
		return a.verdicts[v.Node] == nil
	})
}

// keepIfStuck lets a node that packing chose take pods like any other, if it cannot be emptied after all.
func (s *Solver) keepIfStuck(v goal.Violation) {
	verdict := s.verdicts[v.Node]
	stuck := !s.Board.Closed(v.Node) && (v.Cost() == 0 || !verdict.Temporary)
	if stuck && s.Request.Kind.Packs && !v.Drain().Underway {
		s.Board.SetGoing(v.Node, false)
	}
}

// decided reports whether another look at a node could not come out differently.
func (s *Solver) decided(v goal.Violation) bool {
	verdict := s.verdicts[v.Node]
	open := []v1alpha1.Reason{v1alpha1.ReasonNoTarget, v1alpha1.ReasonUnsteerable, v1alpha1.ReasonSpread}
	return verdict == nil || verdict.Refusal == nil || !slices.Contains(open, verdict.Refusal.Reason)
}

// decide empties a node if it can, and records the verdict.
func (a attempt) decide(v goal.Violation, reviewed *listed) {
	verdict := a.tryToEmpty(v, a.Request.HelperMoves, reviewed)
	if earlier := a.verdicts[v.Node]; earlier != nil {
		a.Verdicts = slices.DeleteFunc(a.Verdicts, func(other *Verdict) bool { return other == earlier })
	}
	a.Verdicts, a.verdicts[v.Node] = append(a.Verdicts, &verdict), &verdict
}

// tryToEmpty empties a node whole, or leaves the board as it is. It searches unless it is given reviewed moves.
func (a attempt) tryToEmpty(v goal.Violation, helpers int, reviewed *listed) Verdict {
	mark := a.Board.Mark()
	verdict := a.empty(v.Node, v.Drain(), helpers, reviewed)
	verdict.Node = v.Node
	if verdict.Refusal != nil {
		a.Board.Rewind(mark)
	}
	return verdict
}

// empty closes a node and moves its pods, as one command, or says what is in the way. It looks for
// lasting obstacles first, so that nobody waits for a drain that could not happen anyway.
func (a attempt) empty(node int, terms *goal.Drain, helpers int, reviewed *listed) (passing Verdict) {
	if terms.Bar != nil {
		return Verdict{Refusal: terms.Bar}
	}
	tenants := a.Board.Tenants(node)
	slices.SortFunc(tenants, board.ByName)
	for _, pod := range tenants {
		refusal := a.Protected(pod)
		if refusal != nil && !refusal.Reason.LiftedByTime() {
			return Verdict{Culprit: pod, Refusal: refusal}
		}
		if refusal != nil && passing.Refusal == nil {
			passing = Verdict{Culprit: pod, Refusal: refusal, Temporary: true}
		}
	}
	a.command++
	a.Board.Close(node)
	if refusal := terms.Floor(); refusal != nil {
		return Verdict{Refusal: refusal}
	}
	thin := terms.Buffer(tenants)
	// A pod that fits nowhere says more than the buffer does, and spares the search.
	stuck := a.unplaceable(a.hardestFirst(tenants), thin != nil, helpers)
	if stuck == nil && thin == nil && reviewed != nil {
		stuck = a.emptyAsListed(node, reviewed)
	} else if stuck == nil && thin == nil {
		stuck = a.placeAll(tenants, helpers)
	}
	if stuck == nil && thin == nil && !terms.Underway {
		thin = terms.Survive()
	}
	switch {
	case stuck != nil && thin != nil:
		both := protection.Refuse(stuck.Refusal.Reason, "%s; also, %s", stuck.Refusal.Message, thin.Message)
		return Verdict{Culprit: stuck.Culprit, Refusal: both, Temporary: terms.RoomIsComing}
	case stuck != nil:
		return Verdict{Culprit: stuck.Culprit, Refusal: stuck.Refusal, Temporary: terms.RoomIsComing}
	case thin != nil:
		return Verdict{Refusal: thin, Temporary: terms.RoomIsComing}
	case terms.Wait != nil:
		return Verdict{Refusal: terms.Wait, Temporary: true}
	}
	return passing
}

// unplaceable returns a pod that has no target even if it goes first. It tries all, or only the hardest.
func (a attempt) unplaceable(pods []*cluster.Pod, all bool, helpers int) *Verdict {
	for i, pod := range pods {
		if i > 0 && !all || helpers > 0 {
			break
		}
		a.draft = i > 0 && len(pod.Spec.Volumes) == 0
		if simulator.Dependent(pod) || a.trip(pod, nil).hasTarget() {
			continue
		}
		if refusal := a.whyStuck(pod); refusal.Reason != v1alpha1.ReasonUnsteerable {
			return &Verdict{Culprit: pod, Refusal: refusal}
		}
	}
	return nil
}
