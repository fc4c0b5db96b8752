package solver

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// stakes is what others have to lose by a pod's move.
type stakes struct {
	pins   []board.Pin
	rivals []rivalPrice
	// together has the answers of beganTogether.
	together map[*board.Tally]bool
}

type rivalPrice struct {
	name    string
	change  func(to int) float64
	binding bool
}

func (t *trip) atStake() *stakes {
	if t.stakes != nil {
		return t.stakes
	}
	b := t.Board
	t.stakes = &stakes{pins: slices.DeleteFunc(b.Pins(t.pod), func(pin board.Pin) bool {
		return t.follows(pin.Dependant) || t.price.Empties && cluster.Departing(b.Nodes[b.At(pin.Dependant)].Node)
	})}
	for _, rival := range t.Rivals {
		t.stakes.rivals = append(t.stakes.rivals, rivalPrice{rival.Run.Name, rival.Price(b, t.pod).Change, rival.Rank <= t.Request.Rank})
	}
	return t.stakes
}

// harm is what a move does that its goal and the filters do not see. The zero value is none.
type harm struct {
	parts    *cluster.Pod // from a pod that needs it
	conflict *rivalPrice  // with a request that this one may not set back
	loss     board.Loss
	// gathers is true if it would be a loss, had the workload not begun in one place.
	gathers bool
	// setback is what it costs the requests of lower rank.
	setback float64
}

func (t *trip) harm(node int) (h harm) {
	if t.anchor != nil && t.Board.At(t.anchor) != node {
		h.parts = t.anchor
	}
	// The scheduler would place a Pending pod whatever the harm, and a replacement in place changes nothing.
	if t.from == board.Nowhere || t.from == node {
		return h
	}
	stakes := t.atStake()
	for _, pin := range stakes.pins {
		if !pin.Together(t.from, node) {
			h.parts = pin.Dependant
		}
	}
	for i := range stakes.rivals {
		rival := &stakes.rivals[i]
		change := rival.change(node)
		switch {
		case change <= goal.Epsilon:
		case rival.binding:
			h.conflict = rival
		default:
			h.setback += change
		}
	}
	h.loss = t.rules().Loses(t.from, node, func(tally *board.Tally) bool {
		excused := t.price.Relocates && t.beganTogether(tally)
		h.gathers = h.gathers || excused
		return excused
	})
	if (h.loss.OneNode || h.loss.OneZone) && t.lastOfAll() {
		h.loss.OneNode, h.loss.OneZone = false, false
	}
	return h
}

// beganTogether reports whether all the pods of a tally were in this pod's domain when the run began.
// They then had no spread to lose.
func (t *trip) beganTogether(tally *board.Tally) bool {
	together, known := t.stakes.together[tally]
	if known {
		return together
	}
	// Each move that the run has made out of the domain accounts for one pod elsewhere.
	b, elsewhere := t.Board, 0
	for _, move := range t.Made {
		subject := &move.Status.Subject
		source := b.IndexOf(subject.Node)
		if subject.Controller.UID == t.pod.ControllerUID() && tally.Together(source, t.from) &&
			!tally.Together(source, b.IndexOf(move.Spec.TargetNode)) {
			elsewhere--
		}
	}
	together = !slices.ContainsFunc(tally.Pods, func(pod *cluster.Pod) bool {
		if tally.Domain(b.At(pod)) != board.Nowhere && !tally.Together(b.Home(pod), t.from) {
			elsewhere++
		}
		return elsewhere > 0
	})
	if t.stakes.together == nil {
		t.stakes.together = map[*board.Tally]bool{}
	}
	t.stakes.together[tally] = together
	return together
}

// lastOfAll reports whether all of a helper's siblings have left its node for the same pod's sake. Its
// workload was on one node then, so it loses nothing by being on one again.
func (t *trip) lastOfAll() bool {
	if t.helps == nil {
		return false
	}
	left, controller := t.rules().Nodes.Total-1, t.pod.ControllerUID()
	for _, move := range t.Made {
		if s := &move.Status; s.ClearsWayFor.UID == t.helps.UID && s.Subject.Controller.UID == controller &&
			s.Subject.Node == t.pod.Spec.NodeName {
			left--
		}
	}
	for i := len(t.moves) - 1; i >= 0 && t.moves[i].command == t.command; i-- {
		if move := t.moves[i]; move.For == t.helps && move.Pod.ControllerUID() == controller && move.From == t.from {
			left--
		}
	}
	return left == 0
}

// bars reports whether the harm rules the move out.
func (t *trip) bars(h harm) bool {
	return h.parts != nil || h.conflict != nil || h.loss != board.Loss{} && !t.mayLoseSpread()
}

func (t *trip) mayLoseSpread() bool {
	return t.price.Overrides && (t.helps == nil || t.price.Stay == nil) || t.Request.Allows(v1alpha1.ReasonSpread) ||
		t.waives(lessSpread)
}

var lessSpread = protection.Refuse(v1alpha1.ReasonSpread, "its workload would be less spread out")

// wordHarm words a harm that bars the move to a node.
func (t *trip) wordHarm(h harm, node int) *protection.Refusal {
	name := t.Board.Nodes[node].Name
	switch {
	case h.parts != nil:
		return protection.Refuse(v1alpha1.ReasonNoTarget, "on %s it would be parted from pod %s/%s, which needs it", name, h.parts.Namespace, h.parts.Name)
	case h.conflict != nil:
		return protection.Refuse(v1alpha1.ReasonConflict, "on %s it would work against request %s", name, h.conflict.name)
	default:
		return protection.Refuse(v1alpha1.ReasonSpread, "on %s it would %s", name, h.loss)
	}
}
