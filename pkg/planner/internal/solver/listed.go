package solver

import (
	"cmp"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file makes the moves of a reviewed plan, and searches for none.

// Skip is a listed move that does not hold now.
type Skip struct {
	v1alpha1.PlannedMove
	Refusal *protection.Refusal
	// Temporary is true if time alone may lift the refusal.
	Temporary bool
}

// listed is a command of the plan, without the moves that the run has made.
type listed struct {
	moves []v1alpha1.PlannedMove
	// node is the one that its pods leave, helpers aside, and pod the namespace/name of the last to move or start.
	node, pod string
}

func nameOf(m v1alpha1.PlannedMove) string { return m.Namespace + "/" + m.Pod }

// listedCommands groups the moves: a helper goes with the pod that it makes way for, and a drain's by node.
func (s *Solver) listedCommands() (commands []*listed) {
	byName, made, byKey := map[string]v1alpha1.PlannedMove{}, map[string]bool{}, map[string]*listed{}
	for _, m := range s.Request.Spec.Plan.Moves {
		byName[nameOf(m)] = m
	}
	for _, move := range s.Made {
		made[move.Namespace+"/"+move.Spec.PodName] = true
	}
	for _, m := range s.Request.Spec.Plan.Moves {
		root, key := m, nameOf(m)
		for hops := 0; root.ClearsWayFor != "" && hops < maxHops; hops++ {
			key, root = root.ClearsWayFor, byName[root.ClearsWayFor]
		}
		c := &listed{node: root.From, pod: key}
		if s.Request.Kind.ClosesNodes {
			key = root.From
		}
		if byKey[key] == nil {
			byKey[key] = c
			commands = append(commands, byKey[key])
		}
		if !made[nameOf(m)] {
			byKey[key].moves = append(byKey[key].moves, m)
		}
	}
	return commands
}

// maxHops ends a circle of pods that make way for each other, which only an edited plan has.
const maxHops = 16

// makeListed makes each listed command whole or not at all.
func (a attempt) makeListed(violations []goal.Violation) {
	drains := map[string]*goal.Violation{}
	for i, v := range violations {
		if v.Drain() != nil {
			drains[a.Board.Nodes[v.Node].Name] = &violations[i]
		}
	}
	commands := a.listedCommands()
	if a.Request.Kind.Subject == goal.PendingPods {
		a.Board.Vacate()
	}
	for _, underway := range []bool{true, false} { // Drains under way have first claim on the room.
		for _, c := range commands {
			drain := drains[c.node]
			if underway != (drain != nil && drain.Drain().Underway) || a.Stopped() && !underway {
				continue
			}
			mark := a.Board.Mark()
			verdict := a.makeCommand(c, drain)
			if verdict.Refusal != nil {
				a.Board.Rewind(mark)
			}
			a.skip(c, verdict)
		}
	}
}

// skip notes those of a command's moves that were not made.
func (s *Solver) skip(c *listed, verdict Verdict) {
	for _, m := range c.moves {
		pod, refusal := s.listedPod(m), verdict.Refusal
		switch {
		case pod == nil:
			s.Skipped = append(s.Skipped, Skip{m, gone(m), false})
		case refusal != nil && verdict.Culprit != nil && verdict.Culprit != pod:
			together := protection.Refuse(refusal.Reason, "it moves only with %s", Describe(verdict.Culprit, refusal))
			s.Skipped = append(s.Skipped, Skip{m, together, verdict.Temporary})
		case refusal != nil:
			s.Skipped = append(s.Skipped, Skip{m, refusal, verdict.Temporary})
		}
	}
}

func gone(m v1alpha1.PlannedMove) *protection.Refusal {
	return protection.Refuse(v1alpha1.ReasonPodGone, "pod %s is no longer on %s, or is leaving it", nameOf(m), m.From)
}

func (a attempt) makeCommand(c *listed, drain *goal.Violation) Verdict {
	empties := a.Request.Kind.ClosesNodes
	switch {
	case empties && (drain == nil || drain.Cost() == 0):
		return Verdict{Refusal: protection.Refuse(v1alpha1.ReasonNoBenefit, "node %s is no longer to be emptied", c.node)}
	case empties:
		a.decide(*drain, c)
		return *a.VerdictOn(drain.Node)
	case a.Request.Kind.Subject == goal.PendingPods:
		return a.makeRoomAsListed(c)
	}
	return a.makeMoves(c)
}

// makeRoomAsListed makes room for a Pending pod by the listed moves, if it still needs them and then fits.
func (a attempt) makeRoomAsListed(c *listed) Verdict {
	refuse := func(why string) Verdict { return Verdict{Refusal: needless(c.pod, why)} }
	pod, before := a.named(c.pod), len(a.moves)
	if pod == nil || pod.Spec.NodeName != "" {
		return refuse("that is no longer Pending")
	}
	if stay := a.Request.Price(a.Board, pod).Stay; stay != nil {
		return refuse(stay.Message)
	}
	a.Board.Release(pod)
	if len(c.moves) > 0 && a.trip(pod, nil).hasTarget() {
		return refuse("it fits without that")
	}
	verdict := a.makeMoves(c)
	if verdict.Refusal != nil {
		return verdict
	}
	if !a.arrive(pod, 0) {
		return refuse("it would not fit even so")
	}
	a.Placements = append(a.Placements, a.placed(pod, before))
	return Verdict{}
}

func (a attempt) makeMoves(c *listed) (verdict Verdict) {
	a.command++
	for _, m := range c.moves {
		pod := a.listedPod(m)
		if pod == nil {
			return Verdict{Refusal: gone(m)}
		}
		if refusal := a.Protected(pod); refusal != nil {
			return Verdict{Culprit: pod, Refusal: refusal, Temporary: refusal.Reason.LiftedByTime()}
		}
		if refusal := a.makeMove(pod, m); refusal != nil {
			return Verdict{Culprit: pod, Refusal: refusal}
		}
	}
	return verdict
}

// emptyAsListed empties a node by the listed moves. A pod that has left by itself is no obstacle, but
// one that has come is.
func (a attempt) emptyAsListed(node int, c *listed) *Verdict {
	for _, m := range c.moves {
		pod := a.listedPod(m)
		if pod == nil {
			continue
		}
		if refusal := a.makeMove(pod, m); refusal != nil {
			return &Verdict{Culprit: pod, Refusal: refusal}
		}
	}
	if left := a.Board.Tenants(node); len(left) > 0 {
		return &Verdict{Culprit: left[0], Refusal: protection.Refuse(v1alpha1.ReasonDrainBlocked,
			"it is on the node, and the plan has no move for it")}
	}
	return nil
}

// listedPod returns the pod of a listed move, or nil if it is not where the plan found it.
func (s *Solver) listedPod(m v1alpha1.PlannedMove) *cluster.Pod {
	if node := s.Board.Snapshot.Node(m.From); node != nil {
		for _, pod := range node.Pods {
			if pod.Name == m.Pod && pod.Namespace == m.Namespace && s.Board.At(pod) != board.Nowhere {
				return pod
			}
		}
	}
	return nil
}

func (a attempt) makeMove(pod *cluster.Pod, m v1alpha1.PlannedMove) *protection.Refusal {
	to, exists := a.Board.Sim.Index(m.To)
	move := Move{Pod: pod, To: to, For: a.named(m.ClearsWayFor), Order: cmp.Or(m.Order, v1alpha1.OrderStartFirst)}
	switch {
	case a.Board.Away(pod):
		return protection.Refuse(v1alpha1.ReasonAlreadyMoved, "the plan lists it twice")
	case !exists:
		return protection.Refuse(v1alpha1.ReasonNoTarget, "there is no node %s", m.To)
	case move.For == nil && m.ClearsWayFor != "":
		return protection.Refuse(v1alpha1.ReasonNoBenefit, "it was to make way for pod %s, which is gone", m.ClearsWayFor)
	case move.For != nil && a.standsFirm(pod, move.For) != nil:
		return a.standsFirm(pod, move.For)
	case m.Order == v1alpha1.OrderStartFirst && !a.StartsFirst(pod):
		return a.CheckOrder(pod, true)
	}
	t, purpose := a.tripFor(move)
	if refusal := cmp.Or(purpose.Stay, t.check(to)); refusal != nil { // Dispatching heeds purpose.Wait.
		return refusal
	}
	t.take(to)
	return nil
}

// named returns the pod, with a node or without, that is given as namespace/name.
func (s *Solver) named(name string) *cluster.Pod {
	namespace, name, ok := strings.Cut(name, "/")
	if !ok {
		return nil
	}
	for _, pod := range s.Board.Snapshot.Pending {
		if pod.Namespace == namespace && pod.Name == name {
			return pod
		}
	}
	return s.Board.Snapshot.Pod(namespace, name)
}
