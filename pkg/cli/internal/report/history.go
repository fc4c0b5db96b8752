package report

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// PastMove is one row of history.
type PastMove struct {
	Time        metav1.Time        `json:"time"`
	Namespace   string             `json:"namespace"`
	Pod         string             `json:"pod"`
	Request     string             `json:"request,omitempty"`
	Goal        v1alpha1.Goal      `json:"goal,omitempty"`
	Why         string             `json:"why,omitempty"`
	AskedBy     string             `json:"askedBy,omitempty"`
	Order       v1alpha1.Order     `json:"order,omitempty"`
	From        string             `json:"from,omitempty"`
	Planned     string             `json:"planned"`
	Actual      string             `json:"actual,omitempty"`
	Replacement string             `json:"replacement,omitempty"`
	Phase       v1alpha1.MovePhase `json:"phase,omitempty"`
	Reason      v1alpha1.Reason    `json:"reason,omitempty"`
	Message     string             `json:"message,omitempty"`
	// SecondsToReady is absent unless the replacement became Ready.
	SecondsToReady *int64 `json:"secondsToReady,omitempty"`
}

// PastMoveOf presents a move, which need not have ended.
func PastMoveOf(move *v1alpha1.PodMove) PastMove {
	status := &move.Status
	past := PastMove{
		Time: move.CreationTimestamp, Namespace: move.Namespace, Pod: move.Spec.PodName,
		Request: status.Request.Name, Goal: status.Goal, Why: status.Why, Order: status.Order,
		From: status.Subject.Node, Planned: move.Spec.TargetNode, Actual: status.Replacement.Node,
		Replacement: status.Replacement.Name, Phase: status.Phase, Reason: status.Reason, Message: status.Message,
	}
	if status.Asked != nil {
		past.AskedBy = status.Asked.By
	}
	if took, ready := move.TimeToReady(); ready {
		past.SecondsToReady = new(int64(took / time.Second))
	}
	return past
}

// SortMoves puts the oldest first.
func SortMoves(moves []PastMove) {
	slices.SortFunc(moves, func(x, y PastMove) int {
		return cmp.Or(x.Time.Compare(y.Time.Time), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Pod, y.Pod))
	})
}

// WriteHistory prints moves as a table.
func WriteHistory(out *terminal.Printer, history []PastMove, now time.Time, wide bool) {
	if len(history) == 0 {
		out.Linef("No moves are on record. The evictor's log has those that it no longer keeps.")
		return
	}
	header := []string{"AGE", "POD", "FROM", "PLANNED", "ACTUAL", "READY IN", "OUTCOME", "WHY"}
	if wide {
		header = append(header, "REQUEST", "ORDER", "MESSAGE")
	}
	var rows [][]terminal.Text
	for _, m := range history {
		took, why := "", m.Why
		if m.SecondsToReady != nil {
			took = duration.HumanDuration(time.Duration(*m.SecondsToReady) * time.Second)
		}
		switch {
		case m.AskedBy != "":
			why = "eviction asked for by " + m.AskedBy
		case m.Request == "":
			why = "written by hand"
		}
		planned := m.Planned
		if planned == "" && m.Phase != v1alpha1.MoveQueued { // A surge that finds no target leaves the choice to the scheduler.
			planned = "(any)"
		}
		cells := []string{
			duration.HumanDuration(now.Sub(m.Time.Time)), m.Namespace + "/" + m.Pod, m.From, planned, m.Actual, took,
			cmp.Or(string(m.Reason), string(m.Phase)), why, m.Request, string(m.Order), m.Message,
		}[:len(header)]
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		rows = append(rows, terminal.Row(cells...))
	}
	out.Table(header, rows)
}
