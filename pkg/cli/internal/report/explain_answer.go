package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file sums up what each request in force does, and ranks those answers.

// Answer is one request's explanation in short.
type Answer struct {
	Request string        `json:"request"`
	Goal    v1alpha1.Goal `json:"goal"`
	Verdict string        `json:"verdict"`
	// To and Refusal are as in a pod's explanation.
	To      string              `json:"to,omitempty"`
	Refusal *protection.Refusal `json:"refusal,omitempty"`
	// HoldUps say what keeps the request from acting now, such as a pause.
	HoldUps []string `json:"holdUps,omitempty"`

	weight weight
}

// weight is how much an answer tells. The lowest is the one that is shown in full.
type weight int

const (
	movesNow  weight = iota // The request's own move is under way.
	moves                   // Its plan has a move.
	kept                    // Something keeps a pod in place.
	content                 // Its goal needs no move.
	uncovered               // The subject is out of its scope.
	passive                 // It moves nothing by itself.
	unplanned               // No plan was made, so the answer is all that can be shown.
)

// Compare puts the answer that tells more first.
func (a Answer) Compare(other Answer) int {
	return cmp.Or(cmp.Compare(a.weight, other.weight), cmp.Compare(len(a.HoldUps), len(other.HoldUps)))
}

// Unplanned is the answer of a request that could not be planned.
func Unplanned(request *v1alpha1.RebalanceRequest, err error) Answer {
	return Answer{Request: request.Name, Goal: request.Spec.Goal(), Verdict: "cannot be planned: " + err.Error(), weight: unplanned}
}

const onlyWhenAsked = "a surge acts only when somebody else evicts a pod from a closed node"

// inItsWords says what a protection means under the policy's goal. A surge keeps no pod in place: it only stands aside.
func (p Policy) inItsWords(refusal *protection.Refusal) *protection.Refusal {
	if refusal == nil || !p.kind.Passive {
		return refusal
	}
	return protection.Refuse(refusal.Reason, "a drain's eviction would not wait for its replacement, because %s", refusal.Message)
}

func (p Policy) answer(verdict string, w weight) Answer {
	if p.kind.Passive && w > movesNow {
		w = passive
	}
	return Answer{Request: p.Name, Goal: p.Spec.Goal(), Verdict: verdict, weight: w}
}

func weightOf(refusal *protection.Refusal) weight {
	switch {
	case refusal == nil, refusal.Reason == v1alpha1.ReasonNoBenefit:
		return content
	case refusal.Reason == v1alpha1.ReasonOutOfScope:
		return uncovered
	}
	return kept
}

// Answer sums the explanation up.
func (e *PodExplanation) Answer() Answer {
	verdict, _, detail := e.words()
	a := e.Policy.answer(verdict+detail, weightOf(e.Refusal))
	a.To, a.Refusal = e.To, e.Refusal
	switch {
	case e.To != "":
		a.weight = moves
	case e.move != nil && e.move.Status.Request.Name == e.Policy.Name:
		a.weight = movesNow
	}
	return a
}

// Answer sums the explanation up.
func (e *PendingExplanation) Answer() Answer {
	if e.Refusal != nil {
		a := e.Policy.answer(fmt.Sprintf("stays Pending (%s): %s", e.Refusal.Reason, e.Refusal.Message), weightOf(e.Refusal))
		a.Refusal = e.Refusal
		return a
	}
	a := e.Policy.answer(fmt.Sprintf("fits on %s after %s", e.To, terminal.Count(len(e.Moves), "move")), moves)
	a.To = e.To
	return a
}

// Answer sums the explanation up.
func (e *WorkloadExplanation) Answer() Answer {
	w, reasons := uncovered, []string{}
	for _, pod := range e.Pods {
		switch {
		case pod.move != nil && pod.move.Status.Request.Name == e.Policy.Name:
			w = movesNow
		case pod.To != "":
			w = min(w, moves)
		case pod.Refusal != nil:
			w, reasons = min(w, weightOf(pod.Refusal)), append(reasons, string(pod.Refusal.Reason))
		case !pod.Leaving:
			w = min(w, content)
		}
	}
	verdict := e.summary()
	if len(reasons) > 0 {
		slices.Sort(reasons)
		verdict += "; pods stay for " + strings.Join(slices.Compact(reasons), ", ")
	}
	return e.Policy.answer(verdict, w)
}

// Answer sums the explanation up.
func (e *NodeExplanation) Answer() Answer {
	w := content
	switch {
	case e.touched():
		w = moves
	case e.Refusal != nil, e.After.Unmet:
		w = kept
	case e.Outcome == outsideSelector:
		w = uncovered
	}
	a := e.Policy.answer(e.Outcome, w)
	a.Refusal = e.Refusal
	return a
}

func writeAnswers(out *terminal.Printer, answers []Answer) {
	var rows [][]terminal.Text
	for _, a := range answers {
		rows = append(rows, terminal.Row(a.Request, string(a.Goal), strings.Join(append([]string{a.Verdict}, a.HoldUps...), "; ")))
	}
	out.Table([]string{"REQUEST", "GOAL", "ANSWER"}, rows)
}
