package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Explanation is what one request does with a pod, a workload or a node.
type Explanation interface {
	Write(*terminal.Printer)
	// Answer sums it up in one line.
	Answer() Answer
	// Surroundings returns the part that the caller fills in.
	Surroundings() *Background
}

// Background is the part of an explanation that does not come from its one plan.
type Background struct {
	// Assumed says in what way the request that was planned is not one in force, if no flag chose it.
	Assumed string `json:"assumed,omitempty"`
	// Answers has one for each request in force, if no flag chose one.
	Answers []Answer `json:"answers,omitempty"`
	// Marks are those of the workload and of its namespace.
	Marks []protection.Say `json:"marks,omitempty"`
	// RecentMoves are the workload's moves that are under way, and the last that have ended.
	RecentMoves []PastMove `json:"recentMoves,omitempty"`
	// Unseen says what could not be read, and what is therefore not known.
	Unseen []string `json:"unseen,omitempty"`

	now time.Time
}

// Surroundings returns the Background of the explanation that embeds it.
func (b *Background) Surroundings() *Background { return b }

// lastMoves is how many of a workload's ended moves are shown.
const lastMoves = 5

// AddWorkload adds the marks and the moves of the workload that has these pods, of which there is one at least.
func (b *Background) AddWorkload(in planner.Input, pods []*cluster.Pod) error {
	in.Request = nil // No request has a say in what a mark means.
	guard, err := in.Guard()
	if err != nil {
		return err
	}
	b.now, b.Marks = in.Now, guard.Says(pods[0])
	for _, source := range in.Snapshot.MarkSources(pods[0]) {
		if source.Object == nil {
			b.Unseen = append(b.Unseen, fmt.Sprintf("%s, which may have an opt-out, windows or a freeze", source))
		}
	}
	var ended, open []PastMove
	for _, move := range in.Snapshot.Moves {
		switch {
		case !movesOneOf(in.Snapshot, move, pods):
		case move.Finished():
			ended = append(ended, PastMoveOf(move))
		default:
			open = append(open, PastMoveOf(move))
		}
	}
	SortMoves(ended)
	SortMoves(open)
	b.RecentMoves = append(ended[max(len(ended)-lastMoves, 0):], open...)
	return nil
}

// movesOneOf reports whether a move is of the workload that has these pods, in any of its revisions.
func movesOneOf(snapshot *cluster.Snapshot, move *v1alpha1.PodMove, pods []*cluster.Pod) bool {
	if move.Namespace != pods[0].Namespace {
		return false
	}
	owner := &move.Status.Subject.Controller
	if owner.UID == "" { // It was not admitted, and so has only the pod's name.
		return slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Name == move.Spec.PodName })
	}
	if slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.ControllerUID() == owner.UID }) {
		return true
	}
	if controller, ok := snapshot.Workload(owner.UID).Controller.(metav1.Object); ok {
		owner = cmp.Or(metav1.GetControllerOfNoCopy(controller), owner)
	}
	return WorkloadName{move.Namespace, owner.Kind, owner.Name} == WorkloadOf(snapshot, pods[0])
}

// writeHeadline prints the verdict, after what it assumes and before the answer of each request.
func (b *Background) writeHeadline(out *terminal.Printer, headline ...terminal.Text) {
	if b.Assumed != "" {
		out.Linef("%s", b.Assumed)
		out.Line()
	}
	out.Line(headline...)
	out.Line()
	if len(b.Answers) > 1 || len(b.Answers) == 1 && b.Answers[0].weight == unplanned {
		writeAnswers(out, b.Answers)
		out.Line()
	}
}

func (b *Background) write(out *terminal.Printer) {
	if len(b.Marks) > 0 {
		var rows [][]terminal.Text
		for _, mark := range b.Marks {
			effect := terminal.Plain.Of(mark.Effect)
			if mark.Reason != "" {
				effect = terminal.Yellow.Sprintf("%s (%s)", mark.Effect, mark.Reason)
			}
			rows = append(rows, append(terminal.Row(mark.On, fmt.Sprintf("%s: %.200q", mark.Key, mark.Value)), effect))
		}
		out.Line()
		out.Table([]string{"SET ON", "MARK", "EFFECT"}, rows)
	}
	if len(b.RecentMoves) > 0 {
		out.Line()
		out.Linef("The workload's latest moves:")
		WriteHistory(out, b.RecentMoves, b.now, false)
	}
	if len(b.Unseen) > 0 {
		out.Line()
		out.Linef("Not seen:")
	}
	for _, line := range b.Unseen {
		out.Linef("  - %s", line)
	}
}
