package solver

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// trip answers "is this a good target?" for one pod, when planning, in the last check and when
// judging where a replacement landed. It is valid until the board changes.
type trip struct {
	attempt
	pod   *cluster.Pod
	from  int
	pool  *board.Pool
	price goal.Price
	// helps is the pod that this one makes way for, or nil if the move must serve the goal by itself.
	helps *cluster.Pod
	// overshoot is the node, if any, that may end up worse until the other half of a swap has left it.
	overshoot int
	// These are the last resorts: the pod's own node is a target, or it is evicted first although it was to start first.
	inPlace, evictsFirst bool

	// needs is the room that a target must have, which includes that of the companions.
	asks, needs []int64
	// companions share a one-node volume with the pod and have yet to leave with it. anchor is such a
	// pod that is not leaving, or has left.
	companions []*cluster.Pod
	anchor     *cluster.Pod

	// The rest is filled in once there is a node to judge.
	knownRules *board.Rules
	stakes     *stakes
	// probes ask the filters: first as the scheduler will see the cluster, and then as it will be left.
	probes []*simulator.Probe
	// spreadByTally is true if they leave its spread to the board's counts.
	spreadByTally bool
}

func (a attempt) trip(pod, helps *cluster.Pod) *trip {
	b := a.Board
	t := &trip{
		attempt: a, pod: pod, from: b.At(pod), pool: a.pool(pod), price: a.Request.Price(b, pod),
		helps: helps, overshoot: board.Nowhere, asks: b.Asks(pod),
	}
	t.needs = t.asks
	for _, other := range b.Sharers(pod) {
		if !t.follows(other) || a.Protected(other) != nil {
			t.anchor = other
			continue
		}
		t.companions, t.needs = append(t.companions, other), plus(t.needs, b.Asks(other), 1)
	}
	return t
}

func plus(amounts, more []int64, sign int64) []int64 {
	sum := slices.Clone(amounts)
	for r, amount := range more {
		sum[r] += sign * amount
	}
	return sum
}

// follows reports whether another pod is to leave the same node too.
func (t *trip) follows(other *cluster.Pod) bool {
	return t.price.Empties && t.Board.At(other) == t.from && !t.Board.Away(other)
}

func (t *trip) rules() *board.Rules {
	if t.knownRules == nil {
		t.knownRules = t.Board.Rules(t.pod)
	}
	return t.knownRules
}

// cannotMove returns why the pod stays whatever the target, protections aside, or nil.
func (t *trip) cannotMove() *protection.Refusal {
	if t.helps == nil && t.price.Stay != nil {
		return t.price.Stay
	}
	if t.from == board.Nowhere {
		return nil
	}
	if refusal := t.limits.check(t.pod); refusal != nil && !t.waives(refusal) {
		return refusal
	}
	if refusal := t.undoneAnywhere(); refusal != nil {
		return refusal
	}
	switch {
	case t.anchor != nil && t.Board.At(t.anchor) == t.from:
		return protection.Refuse(v1alpha1.ReasonSharedVolume, "it shares a volume that only one node can mount with pod %s", t.anchor.Name)
	case len(t.companions) > 0 && !t.Steered(t.pod):
		return protection.Refuse(v1alpha1.ReasonUnsteerable, "it must land with pod %s, whose volume it shares", t.companions[0].Name)
	case len(t.companions) > 0:
		// None of the replacements can start until all have left.
		if refusal := (protection.Caps{InFlight: math.MaxInt, WorkloadPercent: 100}).Check(t.Board.Snapshot, t.pod, v1alpha1.OrderEvictFirst, t.companions); refusal != nil {
			return protection.Refuse(v1alpha1.ReasonSharedVolume,
				"it shares a one-node volume with pod %s, and their budget does not let them leave at once", t.companions[0].Name)
		}
	}
	return nil
}

// checks is a set of the conditions that a good target meets.
type checks uint8

const (
	isAnother     checks = 1 << iota // It is not the pod's own node, unless that is the last resort.
	isOpen                           // The request may send pods there.
	servesGoal                       // The goal accepts it.
	hasRoom                          // The pod fits, with its companions.
	passesFilters                    // The scheduler would put the pod there.
	isInPool                         // The pod's image would run there.
	doesNoHarm                       // No other pod or request, and no spread, suffers.
	lasts                            // Karpenter would not undo the move.

	arithmetic = isAnother | isOpen | servesGoal | hasRoom
	allChecks  = arithmetic | passesFilters | isInPool | doesNoHarm | lasts
)

// finding is what judge makes of a node.
type finding struct {
	// failed is the first check that the node fails, or 0.
	failed checks
	// rank is the goal's. The lower it is, the better.
	rank float64
	// lacking is the column of the resource for which it fails hasRoom.
	lacking int
	// objection says, in the scheduler's words, why it fails passesFilters.
	objection string
}

func (f finding) passed() bool { return f.failed == 0 }

// judge is the one definition of a good target. A search runs the cheap checks on many nodes and the
// dear ones on few, so the caller says which to run.
func (t *trip) judge(node int, asked checks) (f finding) {
	if asked&isAnother != 0 && node == t.from && !t.inPlace {
		return finding{failed: isAnother}
	}
	if asked&isOpen != 0 && (!t.Request.Open(t.Board, node) || node != t.overshoot && slices.Contains(t.reserved, node)) {
		return finding{failed: isOpen}
	}
	if asked&servesGoal != 0 {
		f.rank = t.rank(node)
		if f.rank == goal.Never {
			return finding{failed: servesGoal}
		}
	}
	if asked&hasRoom != 0 {
		if r := t.lacks(node); r >= 0 {
			return finding{failed: hasRoom, lacking: r}
		}
	}
	if asked&passesFilters != 0 {
		if objection := t.objection(node); objection != "" {
			return finding{failed: passesFilters, objection: objection}
		}
	}
	if asked&isInPool != 0 && !t.pool.Has(node) {
		return finding{failed: isInPool}
	}
	if asked&doesNoHarm != 0 && t.bars(t.harm(node)) {
		return finding{failed: doesNoHarm}
	}
	if asked&lasts != 0 && t.undone(node) != board.Nowhere {
		return finding{failed: lasts}
	}
	return f
}

// rank ranks a node as the goal does, or is Never if the pod would not serve the goal there.
func (t *trip) rank(node int) float64 {
	switch {
	case node == t.overshoot:
		return 0
	case t.helps == nil:
		return t.price.Rank(node)
	case t.price.Tolerates(node):
		return 0
	}
	return goal.Never
}

// lacks returns the column of a resource that a node has too little of, or -1.
func (t *trip) lacks(node int) int {
	if t.inPlace && node == t.from && !t.startsFirst() { // The replacement gets the pod's room.
		return t.Board.Lacks(node, plus(t.needs, t.Board.Has(t.pod), -1))
	}
	return t.Board.Lacks(node, t.needs)
}

// objection returns why the scheduler's filters reject a node, or "".
func (t *trip) objection(node int) string {
	t.spend(filterWork)
	for _, probe := range t.filters() {
		if objection := probe.Objection(node); objection != "" {
			return objection
		}
	}
	if t.spreadByTally && (t.rules().Outside(node) || t.rules().Skews(t.from, node) ||
		t.startsFirst() && t.rules().Skews(board.Nowhere, node)) {
		return podtopologyspread.ErrReasonConstraintsNotMatch
	}
	return ""
}

func (t *trip) filters() []*simulator.Probe {
	if t.probes != nil {
		return t.probes
	}
	if t.startsFirst() {
		t.probes = append(t.probes, t.Board.Sim.ProbeBeside(t.pod))
	}
	t.probes = append(t.probes, t.Board.Sim.Probe(t.pod))
	t.spend(probeWork * len(t.probes))
	if !t.exact && t.Steered(t.pod) && t.spreadIsDear() && t.Board.KnowsSpread(t.pod) {
		for _, probe := range t.probes {
			t.spreadByTally = probe.WithoutSpread()
		}
	}
	return t.probes
}

// spreadIsDear reports whether the scheduler's filter, which counts every sibling anew for each move,
// would be much of a plan's time.
func (t *trip) spreadIsDear() bool {
	return slices.ContainsFunc(t.rules().Spreads, func(s board.Spread) bool { return s.Hard && t.isLarge(max(s.Total, len(t.Board.Nodes))) })
}

func (s *Solver) insufficient(r int) string {
	if r == board.Pods {
		return "Too many pods"
	}
	return "Insufficient " + string(s.Board.Resources[r])
}

const foreign = "node(s) have another operating system or architecture"

// check returns why the pod should not be sent to a node, protections aside, or nil.
func (t *trip) check(node int) *protection.Refusal {
	if refusal := t.cannotMove(); refusal != nil {
		return refusal
	}
	t.inPlace = node == t.from && t.price.InPlace && t.helps == nil
	if t.Steered(t.pod) {
		return t.word(t.judge(node, allChecks), node)
	}
	// For any other pod it is where it would land that must serve the goal and do no harm.
	refusal := t.word(t.judge(node, allChecks&^(servesGoal|doesNoHarm)), node)
	if refusal == nil {
		_, refusal = t.landing(node)
	}
	return refusal
}

// word returns a finding as a refusal, which is nil if the node has passed.
func (t *trip) word(f finding, node int) *protection.Refusal {
	name := t.Board.Nodes[node].Name
	switch f.failed {
	case isAnother:
		return protection.Refuse(v1alpha1.ReasonNoBenefit, "it is on %s already", name)
	case isOpen:
		if t.Request.IsUnread(node) {
			return protection.Refuse(v1alpha1.ReasonNoReading, "%s has no fresh reading", name)
		}
		return protection.Refuse(v1alpha1.ReasonNoTarget, "%s is cordoned, not Ready, going away or not selected", name)
	case servesGoal:
		return protection.Refuse(v1alpha1.ReasonNoTarget, "it would no longer serve the goal on %s", name)
	case hasRoom:
		return protection.Refuse(v1alpha1.ReasonNoTarget, "%s cannot take it: %s", name, t.insufficient(f.lacking))
	case passesFilters, isInPool:
		return protection.Refuse(v1alpha1.ReasonNoTarget, "%s cannot take it: %s", name, cmp.Or(f.objection, foreign))
	case doesNoHarm:
		return t.wordHarm(t.harm(node), node)
	case lasts:
		return t.wordUndone(t.undone(node))
	}
	return nil
}

// take plans the move to a node that has been checked.
func (t *trip) take(node int) {
	move := Move{Pod: t.pod, To: node, For: t.helps, Order: v1alpha1.OrderEvictFirst}
	if t.startsFirst() {
		move.Order = v1alpha1.OrderStartFirst
	}
	if loss := t.harm(node).loss; loss != (board.Loss{}) {
		move.Loss = loss.String()
	}
	t.make(move)
}

// takeIfGood plans the move to a node if that passes every check, and reports whether it did.
func (t *trip) takeIfGood(node int) bool {
	good := t.check(node) == nil || t.fallBack() && t.check(node) == nil
	if good {
		t.take(node)
	}
	return good
}
