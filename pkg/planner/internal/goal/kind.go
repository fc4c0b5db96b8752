package goal

import (
	"fmt"
	"math"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Kinds has every goal, from the highest rank down.
var Kinds = []*Kind{
	evacuationKind, makeRoomKind, repairKind, shareKind, drainKind, loadKind, packingKind, countsKind, recycleKind, surgeKind,
}

// Kind is what a goal says of itself, in its own file. Code that treats goals differently goes by these traits.
// It names a goal only to read or write that goal's own fields.
type Kind struct {
	// Name is the field of the spec. Kinds that share one tell by asked which of them a spec means.
	Name  v1alpha1.Goal
	asked func(*spec) bool
	build func(*board.Board, *Request) (Goal, error)
	// thresholds, if set, returns those of the spec, whose resources the board must count.
	thresholds func(*spec) []v1alpha1.Thresholds

	// Subject is what it objects to.
	Subject Subject
	// HasLine is true if it holds each node's load against a line, and CountsPods if it goes by their number.
	HasLine, CountsPods bool
	// Empties is true if a pod has only to leave its node, and so need not be Ready before or after.
	// Prices and the cluster's buffer then matter too.
	Empties bool
	// ClosesNodes is true if it taints each node, and empties it whole or not at all.
	ClosesNodes bool
	// Packs is true if it is judged by the nodes left in use.
	Packs bool
	// Urgent is true if the pods are lost unless they move. Its runs then wait for no batch, cooldown or rollout.
	Urgent bool
	// Passive is true if it moves a pod only when somebody else asks to evict it. Its requests have no runs.
	Passive bool
	// Recurs is true if it replaces one replica again and again on purpose.
	Recurs bool

	Words
}

// Leeway returns what the protections let the goal do.
func (k *Kind) Leeway() protection.Leeway {
	return protection.Leeway{Urgent: k.Urgent, TakesUnready: k.Empties, Decided: k.Passive}
}

// Subject is what a goal's violations are, and so what its reports count.
type Subject int

// The subjects.
const (
	Nodes Subject = iota + 1
	Workloads
	Pods
	PendingPods
)

// Words is how plans and statuses speak of a goal. With HasLine, Aim and Idle may use {line} and {fullest},
// which stand for the line as it was drawn and the load of the fullest node.
type Words struct {
	// Aim puts a spec, with its defaults, into words.
	Aim func(*spec) string
	// Line, for a goal with HasLine, says how a spec draws it, if there is more to say than its figures.
	Line func(*spec) string
	// Figure is the title of what a plan lowers, where that is not UnmetNodes.
	Figure string
	// UnmetNodes is the title of the nodes at fault. Unmet and Met are what becomes of one.
	UnmetNodes, Unmet, Met string
	// Idle is the advice if there is nothing to do, and Remedies replace the usual advice for a reason to stay.
	Idle     string
	Remedies map[v1alpha1.Reason]string
}

// KindOf returns the goal that a spec asks for. Without one, it is that of moves which somebody wrote.
func KindOf(s *spec) *Kind {
	name := s.Goal()
	i := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Name == name && (k.asked == nil || k.asked(s)) })
	if i < 0 {
		return byHandKind
	}
	return Kinds[i]
}

func percent(share float64) string { return fmt.Sprint(math.Round(share*1000)/10, "%") }

func plural(n int32, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
