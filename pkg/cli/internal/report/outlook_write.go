package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// change is one figure of the cluster, now and once the requests have come to rest.
type change struct{ Title, Before, After string }

// Changes compares the two scenes. It leaves out the risks that neither has.
func (o *Outlook) Changes() []change {
	compare := func(title string, figure func(*Scene) string) change {
		return change{title, figure(o.Before), figure(o.After)}
	}
	changes := []change{
		compare("Nodes", func(s *Scene) string { return fmt.Sprint(s.Nodes) }),
		compare("Free CPU, memory", func(s *Scene) string { return fmt.Sprintf("%d%%, %d%%", s.Buffer.CPU, s.Buffer.Memory) }),
		compare("Fullest node", func(s *Scene) string { return fmt.Sprint(s.Fullest.Resource, " ", s.Fullest) }),
	}
	if o.Before.Spend != nil && o.After.Spend != nil {
		changes = append(changes, compare("Spend a month", func(s *Scene) string { return fmt.Sprintf("%.2f", s.Spend.Monthly) }))
	}
	after := riskGroupsOf(o.After.Risks)
	for i, before := range riskGroupsOf(o.Before.Risks) {
		if before.Shifts && len(before.Risks)+len(after[i].Risks) > 0 {
			changes = append(changes, change{before.Title, fmt.Sprint(len(before.Risks)), fmt.Sprint(len(after[i].Risks))})
		}
	}
	return changes
}

// Brim is the load, in percent, past which a node has too little room left for a pod that grows or surges.
const Brim = 90

// drawbacks continues a sentence with what would be worse at the end than it is now, or is empty.
func (o *Outlook) drawbacks() string {
	var worse []string
	// A Pending pod that gets to run can then be lost, which is no worse than never running.
	samePods := o.After.pending >= o.Before.pending
	after := riskGroupsOf(o.After.Risks)
	for i, before := range riskGroupsOf(o.Before.Risks) {
		if samePods && before.Grave && len(after[i].Risks) > len(before.Risks) {
			worse = append(worse, fmt.Sprintf("%s go from %d to %d", midSentence(before.Title), len(before.Risks), len(after[i].Risks)))
		}
	}
	if fullest := o.After.Fullest; fullest.Percent > max(o.Before.Fullest.Percent, Brim) {
		worse = append(worse, fmt.Sprint("the fullest node ends at ", fullest.Resource, " ", fullest))
	}
	if len(worse) == 0 {
		return ""
	}
	return ". Weigh this first: " + strings.Join(worse, ", and ")
}

// End is the title of the second scene.
func (o *Outlook) End() string {
	if o.AtRest {
		return "At rest"
	}
	return fmt.Sprintf("After %d runs", planner.MostTurns)
}

// Caveats say where the outlook is not the whole story.
func (o *Outlook) Caveats() (caveats []string) {
	if o.unremoved > 0 {
		caveats = append(caveats, fmt.Sprintf("Nothing was seen that would remove %s, which would go back into service. %s",
			terminal.Count(o.unremoved, "emptied node"), HiddenAutoscaler))
	}
	if !o.AtRest {
		caveats = append(caveats, fmt.Sprintf("Pods would still be moving after %d runs of each request, which is as far as this looks.", planner.MostTurns))
	}
	return caveats
}

// HiddenAutoscaler is the hint for a cluster in which none was seen.
const HiddenAutoscaler = "If cluster-autoscaler runs out of sight, as on GKE and AKS, add --cluster-autoscaler."

// Write prints the moves, and then what they come to.
func (o *Outlook) Write(out *terminal.Printer, wide bool) {
	var moves, stays [][]terminal.Text
	for _, move := range o.Moves {
		moves = append(moves, terminal.Row(move.Request, move.Namespace+"/"+move.Pod, move.From, move.To, noteOn(move.PlannedMove)))
	}
	for _, part := range o.Requests {
		for _, s := range part.Blocked {
			stays = append(stays, terminal.Row(part.Name, string(s.Reason), fmt.Sprint(s.Pods), s.Example))
		}
	}
	if len(moves) > 0 {
		out.Table([]string{"REQUEST", "MOVE", "FROM", "TO", "NOTE"}, moves)
		out.Line()
	}
	if len(stays) > 0 && wide {
		out.Table([]string{"REQUEST", "STAYS BECAUSE", "PODS", "EXAMPLE"}, stays)
		out.Line()
	}
	o.writeTotals(out)
	out.Line()
	out.Line(terminal.Bold.Of(o.Headline()))
	for _, caveat := range o.Caveats() {
		out.Linef("%s", caveat)
	}
	if len(stays) > 0 && !wide {
		out.Line(terminal.Dim.Of("-o wide says why other pods stay, and a plan of one request alone says what to try."))
	}
}

// Headline sums the outlook up.
func (o *Outlook) Headline() string {
	text := fmt.Sprintf("%s by %s.", terminal.Count(len(o.Moves), "move"), terminal.Count(len(o.Requests), "request"))
	if o.Savings() != "" {
		text += " " + o.Savings() + "."
	}
	return text
}

// writeTotals prints what each request does, and the cluster before and after if a pod moves.
func (o *Outlook) writeTotals(out *terminal.Printer) {
	var parts, changes [][]terminal.Text
	for _, part := range o.Requests {
		parts = append(parts, terminal.Row(part.Label(), fmt.Sprint(part.Moves), part.Outcome))
	}
	out.Table([]string{"REQUEST", "MOVES", "OUTCOME"}, parts)
	if len(o.Moves) == 0 {
		return
	}
	for _, c := range o.Changes() {
		changes = append(changes, terminal.Row(c.Title, c.Before, c.After))
	}
	out.Line()
	out.Table([]string{"CLUSTER", "NOW", strings.ToUpper(o.End())}, changes)
}

// Label is the request's name, marked if it is a recommendation.
func (p *Part) Label() string {
	if p.New {
		return p.Name + " (new)"
	}
	return p.Name
}

// Charts returns the load of the nodes now, with those that go marked, and at the end, on the same scale.
func (o *Outlook) Charts() []chart {
	removed, states := sets.New(o.RemovedNodes...), slices.Clone(o.Before.states)
	for i, name := range o.Before.names {
		states[i].Unmet = removed.Has(name)
	}
	before, after := chartOf("Now", states), chartOf(o.End(), o.After.states)
	after.Width = before.Width
	return []chart{before, after}
}

// WriteHTML writes one page that loads nothing and runs no script.
func (o *Outlook) WriteHTML(w io.Writer) error {
	return writePage(w, "outlook.html", struct {
		*Outlook
		stamp
	}{o, stampOf("Rebalancing plan", o.time)})
}
